"""Kernels: functions that Numba compiles, and their cache on disk.

Numba's own cache looks at one source file, and numbers its entries, so it misses a change in a kernel that is called,
and two kinds of CPU can take each other's entry. Here an entry is named by a hash of all that went into it.
"""

import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache, cached_property, partial
from hashlib import sha256
from itertools import takewhile
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
from llvmlite.binding import parse_assembly
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.registry import CPUDispatcher
from numba.core.runtime import rtsys
from numba.core.serialize import dumps
from platformdirs import user_cache_path

from sailir_core.storage import first_writable, home, write_atomically

PACKAGE = Path(__file__).parents[1]
BUILT = PACKAGE / "compiled"  # when the package was built

Signature = tuple[Any, ...]  # of Numba's types


class Kernel(CPUDispatcher):
    def __init__(self, function: FunctionType, **options: Any) -> None:
        options |= {"nopython": True, "nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
        super().__init__(function, targetoptions=options)
        self._cache = _Cache(function)

    @cached_property
    def _callee(self) -> "_Callee":
        return _Callee(self.py_func, targetoptions=self.targetoptions | {"no_cpython_wrapper": True})

    @property
    def _numba_type_(self) -> Any:
        return numba.types.Dispatcher(self._callee)

    def entry_name(self, signature: Signature) -> str:
        return self._cache.name(signature, self.targetctx.codegen())


class _Callee(CPUDispatcher):
    """A kernel as other kernels call it: with no wrapper for Python, and not compiled again for each constant."""

    def get_call_template(self, arguments: Signature, named: Any) -> Any:
        return super().get_call_template([*map(numba.types.unliteral, arguments)], named)


@cache
def folders() -> list[Path]:
    """Those that are read, up to the first that can be written."""
    chosen = [Path(numba.config.CACHE_DIR)] if numba.config.CACHE_DIR else []
    own = [base / "kernels" for base in (*chosen, PACKAGE / "__pycache__", user_cache_path("sailir"), home())]
    writable = first_writable(*own)
    return [BUILT, *takewhile(lambda folder: folder != writable, own), writable]


class _Cache(NullCache):
    def __init__(self, function: FunctionType) -> None:
        self.function = function

    def name(self, signature: Signature, codegen: Any) -> str:
        tools = sys.version, numba.__version__, np.__version__, _source(__name__)
        parts = tools, codegen.magic_tuple(), [*map(_layout, signature)], _code(self.function)
        return f"{self.function.__name__}-{sha256(repr(parts).encode()).hexdigest()[:32]}"

    def load_overload(self, signature: Signature, context: Any) -> Any:
        name = self.name(signature, context.codegen())
        for folder in folders():
            with suppress(OSError):
                content = (folder / name).read_bytes()
                if sha256(content[32:]).digest() == content[:32]:
                    rtsys.initialize(context)  # all that compiled code needs; a full refresh takes 0.2 s
                    return CompileResult._rebuild(context, *pickle.loads(content[32:]))
        return None

    def save_overload(self, signature: Signature, result: Any) -> None:
        if not result.library.has_dynamic_globals:  # Their addresses hold in this process only.
            content, name = dumps(_to_load(result)), self.name(signature, result.codegen)
            with suppress(OSError):
                write_atomically(folders()[-1] / name, sha256(content).digest() + content)


def _to_load(result: Any) -> tuple[Any, ...]:
    """What Numba would store, less two things that are slow to load and that a call from Python does not need."""
    (name, kind, (machine_code, _)), *parts, environments = result._reduce()
    # The bitcode serves for linking, and to look the entry point up. Other kernels link to the `_Callee`.
    bitcode = parse_assembly(f'define void @"{result.fndesc.llvm_cpython_wrapper_name}"() {{ ret void }}').as_bitcode()
    # Each inlined function leaves an environment, which imports its module.
    code = result.library.get_llvm_str()
    used = [environment for environment in environments if code.count(environment.env_name) > 1]
    return (name, kind, (machine_code, bitcode)), *parts, used


def _layout(kind: Any) -> Any:
    """A Numba type, with the field names of the named tuples in it."""
    members = kind.types if isinstance(kind, numba.types.BaseTuple) else ()
    return str(kind), getattr(kind, "fields", ()), [*map(_layout, members)]


@cache
def _source(module: str) -> str:
    return sha256(Path(sys.modules[module].__file__ or "").read_bytes()).hexdigest()


@cache
def _code(function: FunctionType) -> list[str]:
    """The source files of a function and of all that it uses, and the values of the constants among those."""
    parts, used = [], [function]
    for thing in used:
        parts += [thing.__module__, _source(thing.__module__)]
        names = _names(thing.__code__) if isinstance(thing, FunctionType) else []
        spaces = [thing.__globals__] if names else []
        for space in spaces:
            for value in (space[name] for name in names if name in space):
                value = getattr(value, "__wrapped__", value)
                if isinstance(value, ModuleType):
                    if _is_ours(value.__name__) and not any(vars(value) is other for other in spaces):
                        spaces.append(vars(value))
                elif not isinstance(value, FunctionType | type):
                    parts.append(repr(value.tolist() if isinstance(value, np.ndarray) else value))
                elif value not in used and _is_ours(value.__module__):
                    used.append(value)  # type: ignore[arg-type]
    return parts


def _is_ours(module: str) -> bool:
    return module.startswith(PACKAGE.name)


def _names(code: CodeType) -> list[str]:
    return [*code.co_names, *(name for part in code.co_consts if isinstance(part, CodeType) for name in _names(part))]


kernel: Callable[[Any], Any] = Kernel
# For kernels that allocate nothing. Without reference counts, passing them arrays costs nothing.
lean: Callable[[Any], Any] = partial(Kernel, _nrt=False)
# For lean kernels to which passing arrays would take as long as their work.
inlined: Callable[[Any], Any] = partial(Kernel, _nrt=False, forceinline=True)
