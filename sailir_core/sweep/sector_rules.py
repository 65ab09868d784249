"""One sector's plans during a run: compiled, in order of preference, and added to when an integral needs it."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from sailir_core.episode.exact_search import search
from sailir_core.episode.plan import FROZEN_TIERS, TIERS, Plan, Tier
from sailir_core.episode.program import Program, compile_plan
from sailir_core.episode.sector import Numbers, Sector
from sailir_core.family.integral import Indices, corner_of, lines_of
from sailir_core.sweep.book import Book
from sailir_core.sweep.sector_kernel import ACTIONS, COLUMNS, FIRST_OUTPUT, LAST_OUTPUT, TIER, USES, Programs
from sailir_core.tape.spill import MappedSpill

PATTERNS = 65521  # families of more than 15 lines fold their index patterns onto this many
SMALL_CIRCUIT = 1 << 16  # bytes


class SectorRules:
    """Once its circuits fill `memory` bytes, further large ones go to disk."""

    def __init__(self, sector: Sector, book: Book, memory: int) -> None:
        self.sector, self._book, self._memory = sector, book, memory
        self.size, self.spill = 0, MappedSpill()
        self._tiers = FROZEN_TIERS if sector.order.frozen else TIERS
        self.page, self._borrowed = book.page(sector.mask, sector.order), book.borrowed(sector.mask, sector.order)
        self.programs: list[Program] = []
        self._from_book = set(map(id, self.page.plans + self._borrowed.plans))
        self._reused: set[int] = set()
        self._hopeless: set[Indices] = set()  # without their frozen indices
        self._table: Programs | None = None

    @property
    def table(self) -> Programs:
        if self._table is None:
            page = self._borrowed.merged(self.page)
            compiled = (compile_plan(self.sector, plan) for plan in page.plans)
            self.programs = [self._stored(program) for program in compiled if program]
            explored = np.zeros(min(1 << self.sector.family.size, PATTERNS), np.bool_)
            explored[list(page.explored)] = True
            self._table = self._extended(_no_programs(self.sector, explored), self.programs)
        return self._table

    def _stored(self, program: Program) -> Program:
        rows = program.circuit.rows
        self.size += rows.nbytes
        if self.size <= self._memory or rows.nbytes < SMALL_CIRCUIT:
            return program
        return replace(program, circuit=program.circuit._replace(rows=self.spill.put(rows)))

    def release(self) -> None:
        """Forgets the programs. They are compiled again if the sector is swept again."""
        self._table, self.programs, self.size, self.spill = None, [], 0, MappedSpill()

    def adopt(self, plan: Plan) -> None:
        """One that was found before the sector's sweep."""
        self.release()
        self.page.plans.append(plan)
        self._book.touch(self.sector.mask, self.sector.order)

    def plan_for(self, target: Indices) -> Plan | None:
        """The one that a sweep prefers."""
        table, excess = self.table, self.sector.excess(target)
        holds = ((table.boxes[:, 0] <= excess) & (excess <= table.boxes[:, 1])).tolist()
        return next((self.programs[number].plan for number in table.preference if all(holds[number])), None)

    def is_from_book(self, plan: Plan) -> bool:
        return id(plan) in self._from_book

    def newly_reused(self) -> int:
        """How many plans of earlier runs have had their first replay since the last call."""
        before = len(self._reused)
        for program, uses in zip(self.programs, self._table.headers[:, USES] if self._table else (), strict=True):
            if uses and self.is_from_book(program.plan):
                self._reused.add(id(program.plan))
        return len(self._reused) - before

    def explore(
        self, target: Indices, find: Callable[[Sector, Indices, Tier], Program | None], below: int = len(TIERS)
    ) -> Program | None:
        """Looks for a plan in the tiers before `below`, and marks the target's pattern as explored."""
        pattern = sum(1 << line for line, index in enumerate(target) if index not in (0, 1)) % len(self.table.explored)
        frozen = self.sector.order.frozen
        shape = tuple(index for line, index in enumerate(target) if not frozen >> line & 1)
        tiers = () if shape in self._hopeless else self._tiers
        program = next(filter(None, (find(self.sector, target, tier) for tier in tiers[:below])), None)
        if program:
            self._add(program)
            self.page.plans.append(program.plan)
        elif below >= len(tiers):
            self._hopeless.add(shape)
        self.table.explored[pattern] = True
        self.page.explored.add(pattern)
        self._book.touch(self.sector.mask, self.sector.order)
        return program

    def single_dots(self) -> list[Indices]:
        """The corner with a dot on each line for which no plan has been looked for."""
        corner, explored = corner_of(self.sector.mask, self.sector.family.size), self.table.explored
        lines = (line for line in lines_of(self.sector.mask) if not explored[(1 << line) % len(explored)])
        return [(*corner[:line], 2, *corner[line + 1 :]) for line in lines]

    def detour(self, target: Indices, numbers: Numbers) -> Program | None:
        """A plan whose pivots do not vanish at the user's point. It serves this run only."""
        for tier in self._tiers:
            plan = search(self.sector, target, tier, numbers)
            if plan and (program := compile_plan(self.sector, plan, numbers)):
                self._add(program)
                return program
        return None

    def _add(self, program: Program) -> None:
        table = self.table
        self.programs.append(self._stored(program))
        self._table = self._extended(table, self.programs[-1:])

    def _extended(self, table: Programs, new: list[Program]) -> Programs:
        if not new:
            return table
        headers, start = [], len(table.outputs)
        for program in new:
            rows, operations, inversion, outputs, *_ = program.circuit
            marks = rows.ctypes.data, operations, inversion, len(rows), start, start + len(outputs)
            headers.append((*marks, program.tier, program.plan.length))
            start += len(outputs)
        boxes, bits = np.array([program.box for program in new]), 1 << np.arange(self.sector.family.size)
        added = np.column_stack(
            [headers, (boxes[:, 1] == 0) @ bits, (boxes[:, 0] > 0) @ bits, [[0] * (COLUMNS - USES)] * len(new)]
        )
        every, longest = np.concatenate([table.headers, added]), max(len(program.circuit.rows) for program in new)
        most = int((every[:, LAST_OUTPUT] - every[:, FIRST_OUTPUT]).max())
        return table._replace(
            keys=np.empty((most, table.keys.shape[1]), np.int64),
            children=np.empty((2, most), np.int64),
            headers=every,
            preference=np.lexsort((every[:, ACTIONS], every[:, TIER])),
            boxes=np.concatenate([table.boxes, boxes]),
            outputs=np.concatenate([table.outputs, *(program.circuit.outputs for program in new)]),
            shifts=np.concatenate([table.shifts, *(program.circuit.shifts for program in new)]),
            registers=np.empty((longest, 2), np.int64) if longest > len(table.registers) else table.registers,
        )


def _no_programs(sector: Sector, explored: np.ndarray) -> Programs:
    size, words = sector.family.size, len(sector.layout.needed)
    return Programs(
        headers=np.empty((0, COLUMNS), np.int64),
        preference=np.empty(0, np.int64),
        boxes=np.empty((0, 2, size), np.int64),
        outputs=np.empty(0, np.int64),
        shifts=np.empty((0, words), np.int64),
        explored=explored,
        registers=np.empty((3, 2), np.int64),
        indices=np.ones(size + 1, np.int64),
        keys=np.empty((0, words), np.int64),
        children=np.empty((2, 0), np.int64),
    )
