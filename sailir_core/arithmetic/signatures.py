"""The kernels that runs call, with the types of their arguments, so that they can be compiled before they are needed.

`python -m tests.used_kernels` writes the list. It only saves time: any other kernel is compiled when it is called.
"""

import json
from contextlib import suppress
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np
from numba import from_dtype, types

from sailir_core.arithmetic.kernels import Kernel, Signature

LIST = Path(__file__).with_suffix(".jsonl")

Call = tuple[Kernel, Signature]


def listed() -> list[Call]:
    """The longest first, since those tend to take longest. Any that the code has left behind are skipped."""
    calls = []
    for line in sorted(LIST.read_text().splitlines(), key=len, reverse=True):
        with suppress(ImportError, AttributeError, TypeError):
            name, *arguments = json.loads(line)
            if isinstance(kernel := resolve_name(name), Kernel):
                calls.append((kernel, tuple(map(_read, arguments))))
    return calls


def _read(written: Any) -> Any:
    match written:
        case ["array", item, *shape]:
            return types.Array(_read(item), *shape)
        case ["record", aligned, fields]:
            return from_dtype(np.dtype([*fields.items()], align=aligned))
        case ["tuple", *members]:
            return types.BaseTuple.from_types([*map(_read, members)])
        case [name, *members]:
            named = resolve_name(name)
            return types.BaseTuple.from_types(named(*map(_read, members)), named)
    return getattr(types, written)
