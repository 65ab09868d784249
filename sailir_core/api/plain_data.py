"""Pieces of work and their answers as a line of JSON followed by arrays. Only the classes listed here can be in them.

What many pieces have in common, such as a tape, is a part of its own, named by a hash of its content.
A piece holds only that name, and a worker fetches each part once.
"""

import dataclasses
import json
import threading
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from fractions import Fraction
from functools import cache
from hashlib import sha256
from io import BytesIO
from pathlib import Path
from typing import Any, NamedTuple
from weakref import WeakValueDictionary, ref

import numpy as np
from flint import fmpz_mpoly

from sailir_core import machine
from sailir_core.arithmetic.rational import Field, Point, Rational
from sailir_core.episode.plan import Plan
from sailir_core.family.family import Family, Kinematics, Line
from sailir_core.family.order import Order
from sailir_core.reconstruct.sample_pieces import SamplePiece
from sailir_core.storage import work_folder, write_atomically
from sailir_core.sweep.sector_pieces import MastersPiece, SyzygyPiece
from sailir_core.tape.black_box import Composed, Divided, Joined, Polynomials, Quotients
from sailir_core.tape.circuit import CircuitBox
from sailir_core.tape.graph import Graph, Recurrences
from sailir_core.tape.replay import Replay
from sailir_core.tape.spill import Spill, Stored

BOXES = (CircuitBox, Composed, Divided, Joined, Polynomials, Quotients, Replay)
LEAST_PART, CHUNK_BYTES = 1 << 18, 32 << 20  # Shorter arrays are not parts, and a longer part travels in chunks.
OF_ONE_PROCESS = ("check", "lock")  # fields that stay behind

Fetch = Callable[[str], bytes]
Tree = Any  # JSON. An object has one key, which says what it stands for.

# The parts that this process has, for as long as it uses them. The last few boxes keep their tapes in use,
# and the last families all that is derived from them.
_parts = WeakValueDictionary[str, Any]()
_last_boxes, _last_families = deque[Any](maxlen=3), deque[Family](maxlen=64)
_fetching = threading.RLock()


@cache
def _classes() -> dict[str, Any]:
    from sailir_core.paper.lowering import Lowering, Outcome

    episodes = Lowering, Outcome, Family, Kinematics, Line, Order, Plan, Point
    return {kind.__name__: kind for kind in (SamplePiece, MastersPiece, SyzygyPiece, *BOXES, Graph, *episodes)}


def is_plain(box: Any) -> bool:
    return type(box) in BOXES and all(is_plain(inner) for inner in vars(box).values() if hasattr(inner, "evaluator"))


class _Sent(NamedTuple):
    value: ref[Any]
    tree: Tree
    chunks: set[str]  # with those of the parts inside it


class Parts:
    """Those that a run has put where its workers can fetch them. One that it no longer holds is dropped."""

    def __init__(self, put: Callable[[str, bytes], None], drop: Callable[[str], None]) -> None:
        self._put, self._drop, self._sent, self._chunks = put, drop, dict[int, _Sent](), set[str]()
        self._files: dict[Path, np.ndarray] = {}

    def sent(self, value: Any) -> _Sent:
        if not (known := self._sent.get(id(value))) or known.value() is not value:
            writer = _Writer(self)
            content = writer.content(writer.whole(value))
            name, firsts = sha256(content).hexdigest()[:32], range(0, len(content), CHUNK_BYTES)
            for chunk, first in zip(_chunks(name, len(firsts)), firsts, strict=True):
                if chunk not in self._chunks:
                    self._put(chunk, content[first : first + CHUNK_BYTES])
                    self._chunks.add(chunk)
                writer.chunks.add(chunk)
            known = self._sent[id(value)] = _Sent(ref(value), {"part": [name, len(firsts)]}, writer.chunks)
            _parts[name] = value  # so a piece that comes back to this process needs no copy
        return known

    def file(self, path: Path) -> np.ndarray:
        if path not in self._files:
            self._files[path] = np.fromfile(path, np.uint8)
        return self._files[path]

    def drop_unused(self) -> None:
        if unused := [key for key, sent in self._sent.items() if sent.value() is None]:
            for key in unused:
                del self._sent[key]
            used = set[str]().union(*(sent.chunks for sent in self._sent.values()))
            for chunk in self._chunks - used:
                self._drop(chunk)
            self._chunks = used


def written(value: Any, parts: Parts | None = None) -> bytes:
    """Without `parts`, it is all in one."""
    writer = _Writer(parts)
    return writer.content(writer.tree(value))


def read(content: bytes, fetch: Fetch | None = None) -> Any:
    return _Reader(fetch).read(content)


class _Writer:
    def __init__(self, parts: Parts | None) -> None:
        self.parts, self.arrays, self.chunks = parts, list[np.ndarray](), set[str]()

    def content(self, tree: Tree) -> bytes:
        (file := BytesIO()).write(json.dumps(tree, separators=(",", ":")).encode() + b"\n")
        for array in self.arrays:
            np.lib.format.write_array(file, np.ascontiguousarray(array), allow_pickle=False)
        return file.getvalue()

    def tree(self, value: Any) -> Tree:
        arrays = value.get() if isinstance(value, Stored) else [value] if isinstance(value, np.ndarray) else []
        is_part = isinstance(value, Quotients | Graph | Recurrences) or sum(a.nbytes for a in arrays) >= LEAST_PART
        return self.part(value) if is_part else self.whole(value)

    def part(self, value: Any) -> Tree:
        if not self.parts:
            return self.whole(value)
        sent = self.parts.sent(value)
        self.chunks |= sent.chunks
        return sent.tree

    def whole(self, value: Any) -> Tree:
        match value:
            case None | bool() | int() | float() | str():
                return value
            case np.generic():
                return value.item()
            case np.ndarray():
                self.arrays.append(value)
                return {"array": []}
            case Stored():
                return {"stored": [*map(self.whole, value.get())]}
            case bytes():
                return {"bytes": [value.hex()]}
            case Fraction():
                return {"fraction": [*map(hex, value.as_integer_ratio())]}
            case Field():
                return {"field": value.symbols}
            case Rational():
                return {"rational": [value.symbols, value.plain()]}
            case fmpz_mpoly():
                return {"numerator": [self.whole(Rational(value, value.context().constant(1)))]}
            case Path() if self.parts and value.is_file():
                return {"file": [self.part(self.parts.file(value))]}
            case Path():
                return {"path": [str(value)]}
            case SamplePiece() | MastersPiece() | SyzygyPiece():
                return {type(value).__name__: [self.part(value[0]), *map(self.whole, value[1:])]}
            case Polynomials():
                return {"Polynomials": [self.tree(value.polynomials)]}
            case Quotients():
                return {"Quotients": [self.tree(value.functions)]}
            case _ if _classes().get(name := type(value).__name__) is type(value):
                if isinstance(value, tuple):
                    return {name: [*map(self.tree, value)]}
                fields = (field.name for field in dataclasses.fields(value) if field.name not in OF_ONE_PROCESS)
                return {"fields": [name, self.tree({field: getattr(value, field) for field in fields})]}
            case Mapping():
                return {"dict": [*map(self.tree, value.items())]}
            case Recurrences():
                return {"recurrences": [*map(self.tree, value)]}
            case frozenset():
                return {"set": [*map(self.tree, sorted(value))]}
            case tuple() | list():
                return [*map(self.tree, value)]
        raise TypeError(f"a {type(value).__name__} cannot be sent to a worker")


class _Reader:
    def __init__(self, fetch: Fetch | None) -> None:
        self.fetch, self.spill = fetch, cache(lambda: Spill((machine.budget_mb() << 20) // 8))

    def read(self, content: bytes) -> Any:
        file = BytesIO(content)
        return self.value(json.loads(file.readline()), file)

    def value(self, tree: Tree, file: BytesIO) -> Any:
        """Arrays come in the order in which the tree has them."""
        if not isinstance(tree, dict):
            return tuple(self.value(branch, file) for branch in tree) if isinstance(tree, list) else tree
        ((kind, branches),) = tree.items()
        if kind == "file":
            return self.file(branches[0])
        values = branches if kind == "rational" else self.value(branches, file)
        match kind:
            case "part":
                return self.part(*values)
            case "array":
                return np.lib.format.read_array(file, allow_pickle=False)
            case "stored":
                return self.spill().put(*values)
            case "bytes":
                return bytes.fromhex(*values)
            case "fraction":
                return Fraction(int(values[0], 16), int(values[1], 16))
            case "field":
                return Field(values)
            case "rational":
                return Field(values[0]).from_plain(values[1])
            case "numerator":
                return values[0].numerator
            case "path":
                return Path(*values)
            case "fields":
                return _classes()[values[0]](**values[1])
            case "dict":
                return dict(values)
            case "recurrences":
                return Recurrences(values)
            case "set":
                return frozenset(values)
            case "SamplePiece" if not any(box is values[0] for box in _last_boxes.copy()):
                _last_boxes.append(values[0])
            case "MastersPiece" | "SyzygyPiece" if values[0] not in _last_families.copy():
                _last_families.append(values[0])
        return _classes()[kind](*values)

    def part(self, name: str, count: int) -> Any:
        with _fetching:
            if (value := _parts.get(name)) is None:
                assert self.fetch
                value = _parts[name] = self.read(b"".join(map(self.fetch, _chunks(name, count))))
            return value

    def file(self, part: Tree) -> Path:
        name, count = part["part"]
        if not (path := work_folder("models") / Path(name).name).exists():
            write_atomically(path, self.part(name, count).tobytes())
        return path


def _chunks(name: str, count: int) -> Iterator[str]:
    return (f"{name}-{number}" for number in range(count))
