"""The name and shape of every weight of a classifier, against which a model file is checked."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import pairwise

from sailir_core.arithmetic.rational import Point
from sailir_core.beam.features import ACTION, STATE, TERM
from sailir_core.episode.sector import numbers_at
from sailir_core.family.family import Family
from sailir_core.family.identities import identities

SHOWN_ACTIONS = {"portable": 48, "transformer": 96, "paper": 900}  # in a view, by preset
HEADS = 4
VIEWS_OF_A_COUNT = 3
TRANSFORMER_FEATURES = 41  # the first of an action's
# The paper's prime, lookup tables and limits.
PAPER_PRIME = 1009
INDEX_RANGE = (-10, 20)
COEFFICIENT_RANGE = (-32, 31)
HISTORY, HISTORY_TERMS = 50, 20

WeightShapes = Iterator[tuple[str, tuple[int, ...]]]


@dataclass(frozen=True)
class Architecture:
    """A `portable` model serves every family. A `paper` model is tied to one family, prime and point.

    A `transformer` is a portable model of the first format, which is slower.
    """

    preset: str
    width: int
    layers: int
    family: str = ""  # its fingerprint
    indices: int = 0
    identities: int = 0
    prime: int = 0
    values: dict[str, int] = field(default_factory=dict)

    @property
    def point(self) -> Point | None:
        return Point(self.values, self.prime) if self.prime else None

    def tied_to(self, family: Family) -> "Architecture":
        return replace(self, family=family.fingerprint, indices=family.size, identities=len(identities(family)))

    def serves(self, family: Family) -> bool:
        """A paper model must be tied to this family, at a point where no identity has a pole."""
        if not self.point:
            return True
        try:
            numbers_at(family, self.point)
        except (KeyError, ZeroDivisionError):
            return False
        return self == self.tied_to(family)

    def shapes(self) -> dict[str, tuple[int, ...]]:
        return dict({"portable": self._portable, "transformer": self._transformer, "paper": self._paper}[self.preset]())

    def _portable(self) -> WeightShapes:
        width = self.width
        yield from _mlp("state", len(STATE) + len(TERM), width)
        yield from _mlp("action", len(ACTION), width)
        for layer in range(self.layers):
            yield from _mlp(f"actions.{layer}", width, width)
            yield from _mlp(f"rivals.{layer}", width, width)
        yield from _mlp("score", width, 1)

    def _transformer(self) -> WeightShapes:
        width = self.width
        for name, features in (("state", STATE), ("term", TERM), ("action", ACTION[:TRANSFORMER_FEATURES])):
            yield from _mlp(name, VIEWS_OF_A_COUNT * len(features), 2 * width, width)
        for layer in range(self.layers):
            yield from _block(f"terms.{layer}", width, 2 * width)
            yield from _block(f"actions.{layer}", width, 2 * width)
            yield from _mlp(f"rivals.{layer}", width, width)
            yield f"links.{layer}.table", (HEADS, 2)
        yield from _mlp("score", width, width, 1)

    def _paper(self) -> WeightShapes:
        width, half = self.width, self.width // 2
        for name in ("term", "key", "rule", "offset"):
            yield f"{name}.indices.table", (self.indices * (INDEX_RANGE[1] - INDEX_RANGE[0] + 1), half // 4)
            yield from _mlp(f"{name}.weight", 2, half // 4, half // 4)
            yield from _mlp(f"{name}.integral", (self.indices + 1) * (half // 4), width, half)
        for name in ("term", "rule"):
            yield f"{name}.small.table", (COEFFICIENT_RANGE[1] - COEFFICIENT_RANGE[0] + 1, half // 2)
            yield from _mlp(f"{name}.size", 4, half // 2, half // 2)
            yield from _mlp(f"{name}.coefficient", half, half, half)
        for name in ("term", "rule", "action"):
            yield from _mlp(name, width, width, width)
            yield from _norm(f"{name}.norm", width)
        for name, rows in (("summary", 1), ("positions", HISTORY), ("sector", 2 * self.indices)):
            yield f"{name}.table", (rows, width)
        yield "identity.table", (self.identities, half)
        yield from _mlp("target", half, width, width)
        yield from _mlp("substitution", half + width, 2 * width, width)
        yield from _mlp("sector", self.indices * width, width, width)
        yield from _mlp("rule.pool", width, width, 1)
        yield from _mlp("history.pool", width, width, 1)
        for layer in range(self.layers):
            yield from _block(f"terms.{layer}", width, 4 * width)
            yield from _block(f"history.{layer}", width, 4 * width)
            yield from _block(f"actions.{layer}", width, 2 * width)
        yield from _mlp("state", 4 * width, 4 * width, width)
        yield from _mlp("score", 2 * width, width, half, 1)


def _mlp(name: str, *widths: int) -> WeightShapes:
    for layer, (inputs, outputs) in enumerate(pairwise(widths)):
        yield f"{name}.{layer}.matrix", (outputs, inputs)
        yield f"{name}.{layer}.bias", (outputs,)


def _norm(name: str, width: int) -> WeightShapes:
    yield f"{name}.gain", (width,)
    yield f"{name}.bias", (width,)


def _block(name: str, width: int, hidden: int) -> WeightShapes:
    yield from _mlp(f"{name}.query", width, width)
    yield from _mlp(f"{name}.memory", width, 2 * width)
    yield from _mlp(f"{name}.mix", width, width)
    yield from _mlp(f"{name}.feed", width, hidden, width)
    yield from _norm(f"{name}.first", width)
    yield from _norm(f"{name}.second", width)
