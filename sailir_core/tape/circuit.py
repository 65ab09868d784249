"""The instruction set. Plans, syzygies and changes of basis all become circuits.

A circuit is an int32 array with a row for each register, and a row reads only earlier ones. The first three registers
hold 0, 1 and -1, whatever their rows say. The others are:

    (a, b, c, d)                  a b + c d
    (a, INVERSE, 0, 0)            1/a
    (input, LOAD, line, offset)   that input, times the sum of the line's index and the offset

A line past the family's last has the index one.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sailir_core.arithmetic.kernels import kernel, lean
from sailir_core.arithmetic.lanes import LANES, Integers, Residues, invert, load, muladd, new_rows, store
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


@kernel
def assemble(rows: np.ndarray, outputs: Integers) -> tuple[np.ndarray, Integers]:
    """The steps that lead to some registers of a circuit, and where they leave each. A load's `b` is left out."""
    steps, count, loaded = np.zeros((len(rows), OPERAND + 4), np.int64), 0, np.zeros(len(rows), np.bool_)
    for row in range(FIRST_LOAD, len(rows) + len(outputs)):
        a, b, c, d = outputs[max(row - len(rows), 0)], ONE, ZERO, ZERO
        if row < len(rows):
            a, b, c, d = np.int64(rows[row, 0]), rows[row, 1], rows[row, 2], rows[row, 3]
        if b == LOAD:
            continue
        for operand in (a, np.int64(b), np.int64(c), np.int64(d)):  # Each load is made as late as possible.
            if operand >= FIRST_LOAD and rows[operand, 1] == LOAD and not loaded[operand]:
                _write(steps[count], LOADS, operand, rows[operand, 0], rows[operand, 2], rows[operand, 3], 0)
                loaded[operand], count = True, count + 1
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
    register, free = np.full(len(rows), -1), list(range(len(rows), FIRST_LOAD - 1, -1))
    register[:FIRST_LOAD] = np.arange(FIRST_LOAD)
    for output in outputs:
        if register[output] < 0:
            register[output] = free.pop()
    places, needed = register[outputs], np.zeros(len(steps), np.bool_)
    for number in range(count - 1, -1, -1):
        step = steps[number]
        if register[step[RESULT]] < 0:
            continue
        needed[number], step[RESULT] = True, register[step[RESULT]]
        free.append(step[RESULT])
        for place in range(OPERAND, OPERAND + _REGISTERS_READ[step[KIND]]):
            if register[step[place]] < 0:
                register[step[place]] = free.pop()
            step[place] = register[step[place]]
    return steps[needed].astype(np.uint32), places


@lean
def _write(step: np.ndarray, kind: int, result: int, a: int, b: int, c: int, d: int) -> None:
    step[KIND], step[RESULT] = kind, result
    step[OPERAND], step[OPERAND + 1], step[OPERAND + 2], step[OPERAND + 3] = a, b, c, d


def by_depth(rows: np.ndarray, outputs: Integers) -> tuple[np.ndarray, Integers]:
    """The same circuit, with inversions that do not depend on each other side by side."""
    order = np.argsort(_depths(rows), kind="stable")
    rows, renamed = rows[order], np.append(np.argsort(order), INVERSE)
    operations = rows[:, 1] != LOAD
    rows[operations] = renamed[rows[operations]]
    return rows, renamed[outputs]


@kernel
def _depths(rows: np.ndarray) -> Integers:
    """Of a circuit's registers: odd for inversions and even for others. The inversions of one depth are independent."""
    depths = np.zeros(len(rows), np.int64)
    for row in range(FIRST_LOAD, len(rows)):
        a, b, c, d = rows[row, 0], rows[row, 1], rows[row, 2], rows[row, 3]
        if b != LOAD:
            depth = max(depths[a], depths[max(b, ZERO)], depths[c], depths[d])
            depths[row] = depth + depth % 2 + (b == INVERSE)
    return depths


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
    for step in range(len(steps)):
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
    """Some registers of a circuit whose inputs are the functions of another box."""

    rows: np.ndarray
    outputs: Integers
    inputs: BlackBox

    def __len__(self) -> int:
        return len(self.outputs)

    def select(self, functions: Integers) -> "CircuitBox":
        return replace(self, outputs=self.outputs[functions])

    def evaluator(self, prime: int) -> Evaluator:
        if not len(self):
            return lambda points: points[:0]
        steps, places, source = self._assembled
        held, inputs = new_registers(int(steps[:, RESULT].max(initial=MINUS_ONE)) + 1), source.evaluator(prime)

        def evaluate(points: Residues) -> Residues:
            if not run(steps, inputs(points), held, float(prime)):
                raise Unlucky
            return held[places]

        return evaluate

    @cached_property
    def _assembled(self) -> tuple[np.ndarray, Integers, BlackBox]:
        steps, places = assemble(self.rows, self.outputs)
        loads = steps[:, KIND] == LOADS
        read, steps[loads, OPERAND] = np.unique(steps[loads, OPERAND], return_inverse=True)
        return steps, places, self.inputs.select(read.astype(np.int64))
