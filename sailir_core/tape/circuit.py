"""The instruction set. Plans, syzygies and changes of basis all become circuits.

A circuit is an int32 array with a row for each register, and a row reads only earlier ones. The first three registers
hold 0, 1 and -1, whatever their rows say. The others are:

    (a, b, c, d)                  a b + c d
    (a, INVERSE, 0, 0)            1/a
    (input, LOAD, line, offset)   that input, times the sum of the line's index and the offset

A line past the family's last has the index one.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from threading import Lock

import numpy as np

from sailir_core.arithmetic.kernels import kernel, lean
from sailir_core.arithmetic.lanes import (
    AHEAD,
    CACHED_ROWS,
    LANES,
    Integers,
    Residues,
    invert,
    load,
    muladd,
    new_rows,
    prefetch,
    store,
)
from sailir_core.errors import Unlucky
from sailir_core.family.integral import MAX_LINES
from sailir_core.tape.black_box import BlackBox, Evaluator

ZERO, ONE, MINUS_ONE, FIRST_LOAD = range(4)
INVERSE, LOAD = -1, -2
# To be run in lanes, a circuit is assembled into steps that reuse few registers, so that those stay in the cache.
# A step is a uint32 row: one of these kinds, the register of the result, and four operands as in the circuit.
KIND, RESULT, OPERAND = range(3)
LOADS, INVERTS, ADDS_PRODUCT, ADDS_PRODUCTS = range(4)
_REGISTERS_READ = (0, 1, 3, 4)  # by kind
STEPS_AT_ONCE = 1 << 23  # which take well under a second
NO_FLAGS = np.zeros(0, np.bool_)
WINDOW = 1 << 15  # rows within which inversions are gathered. Their registers should stay in the cache.


@kernel
def assemble(rows: np.ndarray, outputs: Integers, varies: np.ndarray) -> tuple[np.ndarray, Integers]:
    """The steps that lead to some registers of a circuit, and where they leave each. A load's `b` is left out.

    The rows flagged in `varies` come last, and their steps can be run again and again: what they read is kept.
    """
    waiting, register = np.zeros(len(rows), np.bool_), np.full(len(rows), -1, np.int32)
    taken, count = FIRST_LOAD, 0
    for row in range(FIRST_LOAD):  # A kernel that assigns an array to a slice takes 30 ms longer to load.
        register[row] = row
    for output in outputs:
        if register[output] < 0:
            waiting[output], register[output], taken = True, taken, taken + 1
    for row in range(len(rows) - 1, FIRST_LOAD - 1, -1):
        count += waiting[row]
        for place in range(_operands(rows[row, 1]) * waiting[row]):
            operand = rows[row, place]
            waiting[operand] = True
            if varies[row] and not varies[operand] and register[operand] < 0:
                register[operand], taken = taken, taken + 1
    steps, count, waiting[:FIRST_LOAD] = np.zeros((count, OPERAND + 4), np.uint32), 0, False
    for row in range(FIRST_LOAD, len(rows) + len(outputs)):
        a, b, c, d = outputs[max(row - len(rows), 0)], ONE, ZERO, ZERO
        if row < len(rows):
            a, b, c, d = np.int64(rows[row, 0]), rows[row, 1], rows[row, 2], rows[row, 3]
            if b == LOAD or not waiting[row]:
                continue
        for operand in (a, np.int64(b), np.int64(c), np.int64(d)):  # Each load is made as late as possible.
            if operand >= FIRST_LOAD and rows[operand, 1] == LOAD and waiting[operand]:
                _write(steps[count], LOADS, operand, rows[operand, 0], rows[operand, 2], rows[operand, 3], 0)
                waiting[operand], count = False, count + 1
        if row < len(rows):
            if c != ZERO and (a == ONE or b == ONE):
                a, b, c, d = c, d, a, b
            if b == INVERSE:
                _write(steps[count], INVERTS, row, a, ZERO, ZERO, ZERO)
            elif c <= ONE or d == ONE:
                _write(steps[count], ADDS_PRODUCT, row, a, b, c + d - ONE if c else ZERO, ZERO)
            else:
                _write(steps[count], ADDS_PRODUCTS, row, a, b, c, d)
            count += 1
    # From the end, a register is taken at a value's last use and freed where the value is made.
    places, free, height = register[outputs].astype(np.int64), np.empty(len(rows), np.int32), 0
    for number in range(count - 1, -1, -1):
        if register[steps[number, RESULT]] < 0:  # Its only use was as a multiple of zero.
            continue
        steps[number, RESULT] = free[height] = register[steps[number, RESULT]]
        height += 1
        for place in range(OPERAND, OPERAND + _REGISTERS_READ[steps[number, KIND]]):
            operand = steps[number, place]
            if register[operand] < 0 and height:
                register[operand], height = free[height - 1], height - 1
            elif register[operand] < 0:
                register[operand], taken = taken, taken + 1
            steps[number, place] = register[operand]
        count -= 1
        for place in range(OPERAND + 4):
            steps[count, place] = steps[number, place]
    return steps[count:], places


@lean
def _operands(b: int) -> int:
    """How many of a row's first entries are registers."""
    return 0 if b == LOAD else 1 if b == INVERSE else 4


@kernel
def dependent(rows: np.ndarray, inputs: np.ndarray) -> np.ndarray:
    """Flags the registers that depend on the flagged inputs. There may be no flags at all."""
    flags = np.zeros(len(rows), np.bool_)
    for row in range(FIRST_LOAD, len(rows) if len(inputs) else 0):
        flags[row] = rows[row, 1] == LOAD and inputs[rows[row, 0]]
        for place in range(_operands(rows[row, 1])):
            flags[row] |= flags[rows[row, place]]
    return flags


@lean
def _write(step: np.ndarray, kind: int, result: int, a: int, b: int, c: int, d: int) -> None:
    step[KIND], step[RESULT] = kind, result
    step[OPERAND], step[OPERAND + 1], step[OPERAND + 2], step[OPERAND + 3] = a, b, c, d


def by_depth(rows: np.ndarray, outputs: Integers, inputs: np.ndarray = NO_FLAGS) -> tuple[np.ndarray, Integers]:
    """The same circuit, with inversions that do not depend on each other side by side.

    What depends on the flagged inputs comes last.
    """
    return _reordered(rows, outputs, _depths(rows, dependent(rows, inputs)))


@kernel
def _depths(rows: np.ndarray, late: np.ndarray) -> np.ndarray:
    """Of a circuit's registers: odd for inversions and even for others. The inversions of one depth are independent."""
    depths, deepest = np.zeros(len(rows), np.int32), 0
    for is_late in (False, True):
        count = least = 0
        for row in range(FIRST_LOAD, len(rows)):
            a, b, c, d = rows[row, 0], rows[row, 1], rows[row, 2], rows[row, 3]
            if b != LOAD and late[row] == is_late:
                least, count = least if count % WINDOW else deepest + 1, count + 1
                depth = max(least, depths[a], depths[max(b, ZERO)], depths[c], depths[d])
                depths[row] = depth + depth % 2 + (b == INVERSE)
                deepest = max(deepest, depths[row])
    return depths


@kernel
def _reordered(rows: np.ndarray, outputs: Integers, depths: np.ndarray) -> tuple[np.ndarray, Integers]:
    """Sorted by counting. Each row's depth is overwritten with its new place."""
    counts, ordered = np.bincount(depths), np.empty_like(rows)
    following = np.cumsum(counts) - counts
    for row, depth in enumerate(depths):
        depths[row] = following[depth]
        following[depth] += 1
        for place in range(4):
            entry = rows[row, place]
            ordered[depths[row], place] = depths[entry] if place < _operands(rows[row, 1]) else entry
    return ordered, depths[outputs].astype(np.int64)


def reads_indices(rows: np.ndarray) -> bool:
    return bool((rows[rows[:, 1] == LOAD, 2] < MAX_LINES).any())


@lean
def flag_needed(steps: np.ndarray, live: np.ndarray, needed: np.ndarray) -> None:
    """Flags the steps that lead to the registers flagged in `live`, which it overwrites."""
    for number in range(len(steps) - 1, -1, -1):
        needed[number], live[steps[number, RESULT]] = live[steps[number, RESULT]], False
        for place in range(OPERAND, OPERAND + _REGISTERS_READ[steps[number, KIND]] * needed[number]):
            live[steps[number, place]] = True


def new_registers(count: int, circuits: int = 1) -> Residues:
    """That many for each of some circuits, with the constants in place."""
    held = new_rows(count * circuits)
    held[ONE::count], held[MINUS_ONE::count] = 1, -1
    return held


@lean
def perform(steps: np.ndarray, indices: np.ndarray, inputs: Residues, held: Residues, prime: float) -> int:
    """Runs steps on the registers `held`, up to the first inversion, and says how many. `indices` is by line."""
    prefetching = len(steps) - AHEAD if len(held) > CACHED_ROWS else 0
    for step in range(len(steps)):
        if step < prefetching:
            for place in range(RESULT, OPERAND + 3):
                prefetch(held, steps[step + AHEAD, place])
        kind, a, b, c = steps[step, KIND], steps[step, OPERAND], steps[step, OPERAND + 1], steps[step, OPERAND + 2]
        if kind == ADDS_PRODUCT:
            value = muladd(load(held, a), load(held, b), load(held, c), prime)
        elif kind == ADDS_PRODUCTS:
            value = muladd(load(held, c), load(held, steps[step, OPERAND + 3]), 0.0, prime)
            value = muladd(load(held, a), load(held, b), value, prime)
        elif kind == LOADS:
            value = muladd(load(inputs, a), indices[b] + np.int32(c), 0.0, prime)
        else:
            return step
        store(held, steps[step, RESULT], value)
    return len(steps)


@kernel
def run(steps: np.ndarray, inputs: Residues, held: Residues, prime: float) -> bool:
    """All steps, with every index one. Inversions in a row are made as one. False if any divides by zero."""
    indices, step = np.ones(MAX_LINES + 1, np.int8), 0
    while step < len(steps):
        first = step = step + perform(steps[step:], indices, inputs, held, prime)
        while step < len(steps) and steps[step, KIND] == INVERTS:
            step += 1
        pivots = np.empty((step - first, LANES))
        for row in range(len(pivots)):
            store(pivots, row, load(held, steps[first + row, OPERAND]))
        if len(pivots) and not invert(pivots, prime):
            return False
        for row in range(len(pivots)):
            store(held, steps[first + row, RESULT], load(pivots, row))
    return True


@dataclass(frozen=True)
class CircuitBox:
    """Some registers of a circuit whose inputs are the functions of another box.

    If only the inputs flagged as `varying` differ from the last batch's, only the rows that depend on them are run.
    Those must come last.
    """

    rows: np.ndarray
    outputs: Integers
    inputs: BlackBox
    varying: np.ndarray = field(default_factory=lambda: NO_FLAGS)
    check: Callable[[], None] = lambda: None  # is called now and then, and raises to cancel
    lock: Lock = field(default_factory=Lock)

    def __len__(self) -> int:
        return len(self.outputs)

    def select(self, functions: Integers) -> "CircuitBox":
        return replace(self, outputs=self.outputs[functions])

    def evaluator(self, prime: int) -> Evaluator:
        if not len(self):
            return lambda points: points[:0]
        with self.lock:
            steps, places, source, steady, split = self.assembled
        held, inputs = new_registers(int(steps[:, RESULT].max(initial=MINUS_ONE)) + 1), source.evaluator(prime)
        # Outputs that are all made anew, and lie in their order, need no copy.
        in_place = not split and np.array_equal(places, FIRST_LOAD + np.arange(len(places)))
        found = held[FIRST_LOAD : FIRST_LOAD + len(places)] if in_place else new_rows(len(places))
        last: Residues | None = None

        def evaluate(points: Residues) -> Residues:
            nonlocal last
            given = inputs(points)
            begin, last = split * (last is not None and np.array_equal(last, given[steady])), None
            for first in range(begin, len(steps), STEPS_AT_ONCE):
                self.check()
                if not run(steps[first : first + STEPS_AT_ONCE], given, held, float(prime)):
                    raise Unlucky
            last = given[steady] if split else None
            return found if in_place else held.take(places, 0, found, "clip")

        return evaluate

    @cached_property
    def assembled(self) -> tuple[np.ndarray, Integers, BlackBox, np.ndarray, int]:
        """The steps and their places; the inputs read, and which of them are steady; the first step that varies."""
        steps, places = assemble(self.rows, self.outputs, dependent(self.rows, self.varying))
        loads = np.flatnonzero(steps[:, KIND] == LOADS)
        read, steps[loads, OPERAND] = np.unique(steps[loads, OPERAND], return_inverse=True)
        varying = self.varying[read] if len(self.varying) else np.ones(len(read), np.bool_)
        split = int(loads[varying[steps[loads, OPERAND]]].min(initial=len(steps))) if len(self.varying) else 0
        return steps, places, self.inputs.select(read.astype(np.int64)), ~varying, split
