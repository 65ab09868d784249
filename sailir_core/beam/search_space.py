"""All that one beam search can reach from its origin, with the translation between its numbers and integrals."""

from collections.abc import Iterable, Mapping
from typing import Literal

import numpy as np

from sailir_core.arithmetic.rational import Point
from sailir_core.beam.equation_pool import (
    COLUMN,
    ENTRY,
    EXTENT,
    FLOOR,
    FROZEN,
    ROW,
    VALID,
    EquationPool,
    add_seed,
    column_of,
    stencil_of,
    surround,
)
from sailir_core.beam.search_state import MOVE, SUMMAND, States, advance, valid_rows
from sailir_core.episode.keys import BIAS
from sailir_core.episode.plain_episode import weight_of
from sailir_core.episode.plan import Tier
from sailir_core.episode.sector import Sector, numbers_at
from sailir_core.family.integral import MAX_EXCESS, Indices

ANY_SEED = Tier(MAX_EXCESS, MAX_EXCESS, MAX_EXCESS)

# Which integrals of the sector are dropped: those below the origin in the order, those of lower (r, s), or none.
Floor = Literal["order", "weight", "none"]


class SearchSpace:
    """An episode on one sector's maximal cut, at `point` or else the generic point.

    Subsectors, `masters` and whatever lies under the floor are left out: they cannot affect the higher terms.
    The pool has a fixed size. Once it is full, no new actions appear.
    """

    def __init__(
        self,
        sector: Sector,
        origin: Indices,
        tier: Tier = ANY_SEED,
        floor: Floor = "order",
        masters: Iterable[Indices] = (),
        point: Point | None = None,
    ) -> None:
        self.sector, self.origin, self.tier, self.floor, self.weight = sector, origin, tier, floor, weight_of(origin)
        self.stencil, numbers = stencil_of(sector), sector.numbers
        if point:
            numbers = numbers_at(sector.family, point)
            self.stencil = self.stencil._replace(multiples=numbers.multiples)
        key, size = sector.keys(np.array(origin)), 1 << 17 if tier == ANY_SEED else 1 << 14
        self.pool = EquationPool(
            extent=np.array([(0, 0, *tier[:3])], EXTENT),
            keys=np.empty((size - FLOOR, len(key)), np.int64),
            slots=np.full(2 * size, -1, np.int32),
            columns=np.empty(size, COLUMN),
            rows=np.empty(4 * size, ROW),
            entries=np.empty(32 * size, ENTRY),
            lists=np.empty((3, 4 * size), np.int64),
            modulus=numbers.modulus,
        )
        self.pool.keys[FLOOR], self.pool.keys[FROZEN], self.pool.rows["start"][0] = key, sector.layout.frozen, 0
        dropped = {"order": 0, "weight": key.nbytes - 2, "none": key.nbytes}[floor]  # of the origin's lowest bytes
        self.pool.keys[FLOOR].view(np.uint8)[:dropped] = BIAS & 255
        column_of(self.pool, self.stencil.lines, key)
        for master in masters:
            self.pool.columns["is_master"][self.column(master)] = True

    def column(self, indices: Indices) -> int:
        return column_of(self.pool, self.stencil.lines, self.sector.keys(np.array(indices)))

    def indices(self, columns: np.ndarray | list[int]) -> np.ndarray:
        return self.sector.unpack(self.pool.keys[columns]).astype(np.int64)

    def offsets(self, columns: np.ndarray) -> np.ndarray:
        return self.indices(columns) - self.origin

    def row(self, identity: int, seed: Indices) -> int:
        first = add_seed(self.pool, self.stencil, self.column(seed))
        if first < 0:
            raise MemoryError("the pool of equations is full")
        return first + identity

    def table(self, rows: np.ndarray) -> np.ndarray:
        """As `Plan.table`."""
        chosen = self.pool.rows[rows]
        return np.column_stack([chosen["identity"], self.offsets(chosen["seed"])])

    def start(self, expression: Mapping[Indices, int] | None = None) -> States:
        """One state with no history. Its expression is the origin alone, unless another is given."""
        terms = [(self.pool.modulus.one, 0)]
        if expression:
            integrals = sorted(expression, key=self.sector.order.key, reverse=True)
            values = self.pool.modulus.encode(expression[integral] for integral in integrals)
            terms = list(zip(values.tolist(), map(self.column, integrals), strict=True))
        return States(np.empty((1, 0), MOVE), np.array([[0, len(terms)]]), np.array(terms, SUMMAND))

    def valid(self, states: States, target: int) -> np.ndarray:
        """The rows that can eliminate a column from the first state."""
        surround(self.pool, self.stencil, np.array([[0, target]]))
        return self.pool.lists[VALID, : valid_rows(self.pool, states, 0, int(target))].copy()

    def play(self, states: States, actions: np.ndarray | list[tuple[int, int, int]]) -> States:
        """The state after each action, which is a state, a column, and a row that is valid for it."""
        actions, steps = np.asarray(actions, np.int64), states.moves.shape[1] + 1
        moves, starts = np.empty((len(actions), steps), MOVE), np.empty((len(actions), steps + 2), np.int64)
        room = len(actions) * 64 * (steps + 2)
        while not advance(self.pool, states, actions, new := States(moves, starts, np.empty(room, SUMMAND))):
            room *= 4
        return new
