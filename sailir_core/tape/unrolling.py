"""A tape as one circuit, in which nothing is computed twice, and what does not depend on d comes first.

Registers with equal residues at a random point are taken to be equal, which halves the steps or better. Most of the
rest find syzygies, which hold no d, so they are run once for all the samples that differ only in d.
"""

from typing import NamedTuple

import numpy as np

from sailir_core.arithmetic.kernels import kernel, lean
from sailir_core.arithmetic.lanes import Integers
from sailir_core.arithmetic.montgomery import Modulus, dot, invert
from sailir_core.arithmetic.rational import Point, Rational
from sailir_core.family.integral import MAX_LINES
from sailir_core.tape.black_box import BlackBox, Joined, Quotients
from sailir_core.tape.circuit import (
    ADDS_PRODUCTS,
    INVERSE,
    INVERTS,
    KIND,
    LOAD,
    LOADS,
    MINUS_ONE,
    ONE,
    OPERAND,
    RESULT,
    ZERO,
    CircuitBox,
    by_depth,
)
from sailir_core.tape.graph import SUM, Assembled
from sailir_core.tape.replay import FACTOR, SOURCE, SUM_IN, Replay, Schedule, slots_of
from sailir_core.tape.tape import Tape

NUMBERING_BITS = 63
BYTES_PER_ROW = 48  # while the circuit is written, and while it is run
REACH = 256  # No index plus its offset is larger.


class Numbered(NamedTuple):
    """A circuit that is being written, with a hash table of its registers by their residues."""

    rows: np.ndarray
    residues: np.ndarray
    varies: np.ndarray  # [register]: whether it is computed from the variable
    table: np.ndarray  # Its length is a power of two, and -1 is a free place.
    used: np.ndarray  # one number: how many registers there are so far
    modulus: Modulus


def unrolled(tape: Tape, point: Point, variable: str) -> BlackBox:
    """The tape's box, quick where only that variable changes. The point must be random, with a prime of NUMBERING_BITS.

    Two different values then pass for one in about one of 30,000 of the largest tapes, so check the outcome.
    Plans that are replayed many times would make the circuit far larger than the tape, and then that is kept.
    A Laporta tape gains least, since most of its steps are new and hold d, so it may take less memory.
    """
    circuits, uses = tape.graph.recurrences.assembled, np.zeros(len(tape.graph.recurrences) + 1, np.int64)
    edges = 0
    for block in tape.graph.walk(True):
        uses += np.bincount(block.recurrences % len(uses), minlength=len(uses))
        edges += len(block.children)
    replayed = (uses * ~circuits.shared)[:-1] @ np.diff(circuits.starts)
    if replayed > 2 * (len(circuits.steps) + edges):
        return tape.box
    memory = tape.graph.memory // (1 if len(circuits.steps) else 8)
    try:
        writer = _Writer(point, tape.field.symbols.index(variable), memory // BYTES_PER_ROW)
        outputs = writer.registers(tape.box)
    except OverflowError:
        return tape.box
    varying = np.array([*map(writer.varies, writer.functions)], np.bool_)
    rows, functions = writer.circuit.rows[: writer.circuit.used[0]], Quotients(writer.functions)
    del writer
    return CircuitBox(*by_depth(rows, outputs, varying), functions, varying, tape.graph.check)


class _Writer:
    """Raises OverflowError past `most` registers."""

    def __init__(self, point: Point, variable: int, most: int) -> None:
        self.point, self.variable, self.most, self.functions = point, variable, most, list[Rational]()
        rows, residues, varies = np.empty((0, 4), np.int32), np.empty(0, np.int64), np.empty(0, np.bool_)
        self.circuit = Numbered(rows, residues, varies, rows.ravel(), np.zeros(1, np.int64), Modulus.of(point.prime))
        self._make_room(4 * REACH)
        self._integers, self._loaded = _begin(self.circuit), dict[int, int]()

    def registers(self, box: BlackBox) -> Integers:
        """Of a box's functions."""
        if not len(box):
            return np.empty(0, np.int64)
        if isinstance(box, Quotients):
            return np.array([*map(self._load, box.functions)])
        if isinstance(box, Joined):
            return np.append(self.registers(box.first), self.registers(box.second))
        if isinstance(box, CircuitBox):
            steps, places, source, *_ = box.assembled
            inputs, held = self.registers(source), _held(int(steps[:, RESULT].max(initial=MINUS_ONE)) + 1)
            self._make_room(len(steps))
            _perform(self.circuit, steps, np.ones(MAX_LINES + 1, np.int8), inputs, self._integers, held)
            return held[places]
        assert isinstance(box, Replay)
        schedules, size, outputs, source, circuits = box.scheduled
        inputs, values, current = self.registers(source), _held(size), np.full(1, SUM)
        both = _held(circuits.registers), _held(circuits.shared_registers)
        for schedule in (Schedule(*stored.get()) for stored in schedules):
            box.graph.check()
            numbers = schedule.recurrences
            runs = numbers[(numbers != SUM) & (~circuits.shared[numbers] | (numbers != np.append(SUM, numbers[:-1])))]
            self._make_room(len(schedule.moves) + int(np.diff(circuits.starts)[runs].sum()))
            _replay(self.circuit, schedule, circuits, inputs, self._integers, both, current, values)
        return values[outputs]

    def varies(self, function: Rational) -> bool:
        return any(part.degrees()[self.variable] > 0 for part in (function.numerator, function.denominator))

    def _load(self, function: Rational) -> int:
        if id(function) not in self._loaded:
            self._make_room(1)
            before, residue = self.circuit.used[0], self.circuit.modulus.encode([function.at(self.point)])[0]
            row = len(self.functions), LOAD, MAX_LINES, 0
            self._loaded[id(function)] = _enter(self.circuit, residue, self.varies(function), *row)
            self.functions += [function] * (self.circuit.used[0] - before)
        return self._loaded[id(function)]

    def _make_room(self, more: int) -> None:
        circuit, used = self.circuit, int(self.circuit.used[0])
        if used + more // 2 > self.most:  # About half of the rows turn out to be old ones.
            raise OverflowError
        if used + more > len(circuit.rows):  # Pages that are never written take no memory.
            longer = [np.empty((4 * (used + more), *array.shape[1:]), array.dtype) for array in circuit[:3]]
            for new, old in zip(longer, circuit[:3], strict=True):
                new[:used] = old[:used]
            circuit = Numbered._make([*longer, *circuit[3:]])
        if 3 * (used + more) > 2 * len(circuit.table):
            circuit = circuit._replace(table=np.full(1 << (2 * (used + more)).bit_length(), -1, np.int32))
            _index(circuit)
        self.circuit = circuit


def _held(count: int) -> Integers:
    """For each register of a run, the row that it holds. The constants are their own."""
    return np.arange(max(count, MINUS_ONE + 1))


@lean
def _place(circuit: Numbered, residue: int) -> int:
    """In the table: that of the register with this residue, or the free one for it."""
    place = residue & len(circuit.table) - 1
    while circuit.table[place] >= 0 and circuit.residues[circuit.table[place]] != residue:
        place = place + 1 & len(circuit.table) - 1
    return place


@lean
def _index(circuit: Numbered) -> None:
    for register in range(circuit.used[0]):
        circuit.table[_place(circuit, circuit.residues[register])] = register


@lean
def _enter(circuit: Numbered, residue: int, varies: bool, a: int, b: int, c: int, d: int) -> int:
    """The register with this residue. This row becomes it if there is none, or only one that varies needlessly."""
    place, rows = _place(circuit, residue), circuit.rows
    if circuit.table[place] < 0 or circuit.varies[circuit.table[place]] > varies:
        new = circuit.table[place] = circuit.used[0]
        circuit.used[0], circuit.residues[new], circuit.varies[new] = new + 1, residue, varies
        rows[new, 0], rows[new, 1], rows[new, 2], rows[new, 3] = a, b, c, d
    return int(circuit.table[place])


@lean
def _sum(circuit: Numbered, a: int, b: int, c: int, d: int) -> int:
    """The register of a b + c d."""
    if c == ZERO and (a == ONE or b == ONE):
        return a + b - ONE
    own, varies = circuit.residues, circuit.varies[a] | circuit.varies[b] | circuit.varies[c] | circuit.varies[d]
    return _enter(circuit, dot(own[a], own[b], own[c], own[d], circuit.modulus), varies, a, b, c, d)


@kernel
def _begin(circuit: Numbered) -> Integers:
    """Writes the constants, and gives the registers of the integers, from zero up and from the end down."""
    for residue in (0, circuit.modulus.one, circuit.modulus.prime - circuit.modulus.one):
        _enter(circuit, residue, False, 0, 0, 0, 0)
    integers = np.zeros(2 * REACH + 1, np.int64)
    for integer in range(1, REACH + 1):
        integers[integer] = _sum(circuit, integers[integer - 1], ONE, ONE, ONE)
        integers[-integer] = _sum(circuit, integers[integer], MINUS_ONE, ZERO, ZERO)
    return integers


@lean
def _perform(
    circuit: Numbered, steps: np.ndarray, indices: np.ndarray, inputs: Integers, integers: Integers, held: Integers
) -> None:
    """As `circuit.run`, with rows in place of residues."""
    for step in range(len(steps)):
        kind, a, b, c = steps[step, KIND], steps[step, OPERAND], steps[step, OPERAND + 1], steps[step, OPERAND + 2]
        if kind == LOADS:
            row = _sum(circuit, inputs[a], integers[indices[b] + np.int32(c)], ZERO, ZERO)
        elif kind == INVERTS:
            residue = invert(circuit.residues[held[a]], circuit.modulus)
            row = _enter(circuit, residue, circuit.varies[held[a]], held[a], INVERSE, ZERO, ZERO)
        else:
            d = held[steps[step, OPERAND + 3]] if kind == ADDS_PRODUCTS else ONE
            row = _sum(circuit, held[a], held[b], held[c], d)
        held[steps[step, RESULT]] = row


@lean
def _replay(
    circuit: Numbered,
    schedule: Schedule,
    circuits: Assembled,
    inputs: Integers,
    integers: Integers,
    held: tuple[Integers, Integers],
    current: Integers,
    values: Integers,
) -> None:
    """As that of `replay`. `held` has the registers of a plan, and those of the shared circuit that is `current`."""
    for rule, number in enumerate(schedule.recurrences):
        factors = inputs if number == SUM else held[int(circuits.shared[number])]
        if number != SUM and number != current[0]:
            steps = circuits.steps[circuits.starts[number] : circuits.starts[number + 1]]
            _perform(circuit, steps, schedule.indices[rule], inputs, integers, factors)
            current[0] = number if circuits.shared[number] else current[0]
        for move in schedule.moves[schedule.starts[rule] : schedule.starts[rule + 1]]:
            total, addend = slots_of(move[SUM_IN])
            values[total] = _sum(circuit, factors[move[FACTOR]], values[move[SOURCE]], values[addend], ONE)
