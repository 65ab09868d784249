"""One pass through one sector: from the integrals that reach it, to its masters and what it hands on."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from sailir_core.episode.keys import BIAS, MAX_BYTE, empty_slots
from sailir_core.episode.sector import Numbers
from sailir_core.errors import InputError, Singular
from sailir_core.family.integral import MAX_LINES, Indices, dots_of
from sailir_core.sweep import sector_kernel as kernel
from sailir_core.sweep.passes import Batch, Record
from sailir_core.sweep.sector_kernel import CHILDREN, EPISODES, FLOOR, LAST_PROGRAM, ROWS, WAITING, Frontier, Log
from sailir_core.sweep.sector_proof import NO_PROOF, SectorProof
from sailir_core.sweep.sector_rules import SectorRules
from sailir_core.sweep.session import Session
from sailir_core.tape.graph import Block

TOO_HIGH = f"the reduction passes through integrals with more than {MAX_BYTE} dots or rank"


def floor_of(dots: int, rank: int) -> int:
    return dots << 8 | rank


class SectorSweep:
    """Integrals up to a `floor`, a rank or `floor_of`, are left to a later pass. Then so is any that finds no plan."""

    def __init__(
        self,
        session: Session,
        rules: SectorRules,
        numbers: Numbers,
        lanes: int,
        record: Record,
        floor: int | None,
        masters: Sequence[Indices],
    ) -> None:
        self.session, self.rules, self.sector, self.numbers = session, rules, rules.sector, numbers
        self.words, self.record, self.final = len(self.sector.layout.needed), record, floor is None
        self.proof = SectorProof(self.sector, lanes - 1) if record == Record.PROOF else None
        rows, self.counters = np.zeros((0, self.words + lanes), np.int64), np.zeros(FLOOR + 1, np.int64)
        self.frontier = Frontier(rows, np.empty(0), np.empty((0, 2)), self.counters)
        self._resize(256)
        self.counters[FLOOR] = (BIAS >> 48) + (-1 if floor is None else floor)
        room = 256 if record.keeps_rules else 0
        self.log = Log(np.empty((room, 3), np.int64), np.empty((room, 2), np.int32), np.empty(room, np.int64))
        self.standing: list[Indices] = list(masters)  # and integrals that no plan lowers
        self._masters = len(self._rows_of(self.standing))

    def fits(self, indices: np.ndarray) -> np.ndarray:
        """Which integrals the keys of this order can hold."""
        heights = self.sector.excess(indices) @ self.sector.layout.strides[:-1].view(np.uint8)[:, -2:]
        fitting = heights.max(axis=1) <= MAX_BYTE
        if self.final and not fitting.all():
            raise InputError(TOO_HIGH)
        return fitting

    def receive(self, indices: np.ndarray, values: np.ndarray, waits: bool = True) -> np.ndarray:
        """Adds integrals of this sector to the expression, and gives their rows."""
        if self.counters[ROWS] + len(indices) > len(self.frontier.rows):
            self._resize(2 * (self.counters[ROWS] + len(indices)))
        rows, keys = np.empty(len(indices), np.int32), self.sector.keys(indices)
        kernel.receive(self.frontier, keys, values, waits, self.sector.numbers, self.numbers, rows)
        return rows

    def _rows_of(self, integrals: list[Indices]) -> np.ndarray:
        indices = np.array(integrals, np.int64).reshape(-1, self.sector.family.size)
        return self.receive(indices, np.zeros((len(integrals), 0), np.int64), waits=False)

    def run(self, hand_down: Callable[[Batch], None]) -> Iterator[bool]:
        """Lowers everything, pausing ever less often. At each pause, says whether `last` has just been lowered."""
        episodes, sector, spill = 1, self.sector, self.rules.spill
        while self.counters[WAITING]:
            before, table = self.counters[EPISODES], self.rules.table
            proof = self.proof.of(self.rules.programs) if self.proof else NO_PROOF
            outcome = kernel.advance(
                self.frontier, table, sector.layout, sector.numbers, self.numbers, self.log, proof, episodes
            )
            self.session.monitor.count(int(self.counters[EPISODES] - before))
            spill.shed()
            if outcome == kernel.PAUSED:
                episodes = min(4 * episodes, 32 if spill.maps else 4096)
            elif outcome == kernel.FULL:
                self._make_room(hand_down)
            elif outcome == kernel.PROOF_FULL and self.proof:
                self.proof.make_room(self.rules.programs[self.last()[1]].plan.length)
            elif outcome != kernel.DONE and not self._finds_plan(outcome):
                self._give_up(outcome)
            yield outcome in (kernel.PAUSED, kernel.DONE) and self.counters[EPISODES] > before

    def last(self) -> tuple[Indices, int]:
        """The integral that the kernel last looked at, and the number of the program that it chose."""
        return tuple(self.rules.table.indices[:-1].tolist()), int(self.counters[LAST_PROGRAM])

    def _finds_plan(self, outcome: int) -> bool:
        (target, number), find, program = self.last(), self.session.plans.find, None
        if outcome == kernel.NO_PLAN and dots_of(target) > 1 and (single := self.rules.single_dots()):
            # Their plans are short, and remove the dots that a longer one moves to other lines, before those spread.
            for dotted in single:
                program = self.rules.explore(dotted, find, kernel.FIRST_DOTLESS_TIER)
                self.session.monitor.count(found=program.plan if program else None)
            return True
        if outcome == kernel.NEW_PATTERN:
            program = self.rules.explore(target, find, self.rules.programs[number].tier)
        elif outcome == kernel.NO_PLAN:
            program = self.rules.explore(target, find)
        elif outcome == kernel.ACCIDENT:
            program = self.rules.detour(target, self.numbers)
        self.session.monitor.count(found=program.plan if program else None)
        return bool(program) or outcome == kernel.NEW_PATTERN

    def _give_up(self, outcome: int) -> None:
        kernel.take_highest(self.frontier, self.words)
        if self.final and outcome != kernel.NO_PLAN:
            raise Singular if outcome == kernel.ACCIDENT else InputError(TOO_HIGH)
        if self.final:
            self.standing.append(self.last()[0])

    def finish(self) -> tuple[Batch, Batch]:
        """The whole expression: the masters and what no plan lowers, if the pass is the last; and all the rest."""
        is_standing = np.zeros(self.counters[ROWS], np.bool_)
        is_standing[self._rows_of(self.standing) if self.final else []] = True
        return self._batch(is_standing), self._batch(~is_standing)

    def _batch(self, chosen: np.ndarray) -> Batch:
        rows = np.flatnonzero(chosen & (self.frontier.rows[: len(chosen), self.words] != 0)).astype(np.int32)
        keys, values = self.frontier.rows[rows, : self.words], self.frontier.rows[rows, self.words :]
        return Batch(self.sector.unpack(keys), values, rows)

    def _make_room(self, hand_down: Callable[[Batch], None]) -> None:
        rows, _, heap, counters = self.frontier
        needed = len(self.rules.programs[counters[LAST_PROGRAM]].circuit.outputs)
        if len(self.log.episodes):
            episodes, children = counters[EPISODES] + 1, counters[CHILDREN] + needed
            self.log = Log(*map(_with_room, self.log, (episodes, children, children)))
            if counters[ROWS] + needed > len(rows):
                self._resize(2 * (counters[ROWS] + needed))
            return
        # Integrals that were lowered are forgotten. Past this thread's share of memory, so are the subsectors' ones.
        kept = rows[:, self.words] != 0
        if 16 * rows.nbytes > self.session.memory_of_thread:
            inside = (rows[:, : self.words] & BIAS == BIAS).all(axis=1)
            hand_down(self._batch(~inside))
            kept &= inside
        waiting = heap[: counters[WAITING], 0]
        kept[waiting] = kept[: self._masters] = True
        waiting[:] = (np.cumsum(kept) - 1)[waiting]
        counters[ROWS] = np.count_nonzero(kept)
        rows[: counters[ROWS]] = rows[kept]
        self._resize(max(2 * (counters[ROWS] + needed), len(rows)))

    def _resize(self, capacity: int) -> None:
        old, _, waiting, counters = self.frontier
        rows, heap = np.zeros((capacity, old.shape[1]), np.int64), np.empty((capacity, 2), np.int64)
        rows[: counters[ROWS]], heap[: counters[WAITING]] = old[: counters[ROWS]], waiting[: counters[WAITING]]
        self.frontier = Frontier(rows, empty_slots(capacity), heap, counters)
        kernel.rehash(self.frontier, self.words)

    def written(self) -> list[np.ndarray]:
        """As `Pass.written`."""
        if not self.record.keeps_rules:
            return self.proof.written() if self.proof else []
        episodes, children = self.log.episodes[: self.counters[EPISODES]][::-1], self.counters[CHILDREN]
        rows, edges = episodes[:, kernel.ROW].astype(np.int32), self.log.children[:children][::-1]
        used, programs = np.unique(episodes[:, kernel.PROGRAM], return_inverse=True)
        indices = np.ones((len(rows), MAX_LINES + 1), np.int8)
        indices[:, : self.sector.family.size] = self.sector.unpack(self.frontier.rows[rows, : self.words])
        starts, values = children - np.append(episodes[:, kernel.END], 0), self.log.coefficients[:children][::-1]
        block = Block(rows, programs, indices, starts, edges[:, kernel.ROW], edges[:, kernel.OUTPUT], values)
        circuits = (self.rules.programs[number].circuit for number in used if self.record == Record.CIRCUITS)
        return [*map(np.array, block), *(array for circuit in circuits for array in (circuit.rows, circuit.outputs))]


def _with_room(array: np.ndarray, needed: int) -> np.ndarray:
    if needed <= len(array):
        return array
    larger = np.empty((2 * needed, *array.shape[1:]), array.dtype)
    larger[: len(array)] = array
    return larger
