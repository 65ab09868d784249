"""A plan compiled for replay: a recurrence, and the box of indices in which it lowers its target.

Obstacles are shown to cancel with the open indices at random residues, which proves them zero all over the box.
So replay is an exact identity wherever the program's one inversion meets no zero, at any point and prime.
"""

from dataclasses import dataclass

import numpy as np

from sailir_core.episode.circuit import FIRST_LOAD, INVERSE, MINUS_ONE, ONE, ZERO, Circuit, emit, index_at, wire
from sailir_core.episode.field import add, dot, invert, kernel, lean, mul
from sailir_core.episode.keys import MAX_BYTE, byte_at, is_above
from sailir_core.episode.plan import TIERS, Plan
from sailir_core.episode.sector import MIDDLE, Layout, Numbers, Sector
from sailir_core.family.integral import MAX_LINES
from sailir_core.family.rational import Point

LONG = 32  # a plan with more actions seldom holds with more dots, so they are not tried
_RANDOM_INDICES = np.array([*Point.generic([f"index {line}" for line in range(MAX_LINES + 1)]).values.values()])


@dataclass(frozen=True, eq=False)
class Program:
    """Within its box, the target equals the sum of the circuit's outputs times the integrals at their shifts."""

    plan: Plan
    tier: int  # the first of TIERS that holds the plan's seeds
    circuit: Circuit
    box: np.ndarray  # [2, line]: the least and greatest excess


def compile_plan(sector: Sector, plan: Plan, numbers: Numbers | None = None) -> Program | None:
    """None if the plan does not lower its origin. Pivots are chosen to be good at `numbers`, if given."""
    layout = sector.layout
    identities = np.array([action.identity for action in plan.actions])
    offsets = np.array([action.offset for action in plan.actions])
    origin = sector.keys(np.array(plan.origin))
    circuit = wire(sector.terms, numbers or sector.numbers, layout, identities, offsets, origin)
    if not len(circuit.outputs):
        return None
    circuit, box, dots, rank = _specialise(circuit, sector.numbers, layout, offsets, origin, _RANDOM_INDICES)
    if not len(box):
        return None
    tier = next((n for n, tier in enumerate(TIERS) if dots <= tier.dots and rank <= tier.rank), len(TIERS) - 1)
    return Program(plan, tier, circuit, box)


@lean
def _evaluate(
    circuit: Circuit, numbers: Numbers, indices: np.ndarray, random: np.ndarray, values: np.ndarray, stop: int
) -> None:
    """Fills the registers before `stop`. Each index is the integer in `indices` plus the residue in `random`."""
    rows, modulus, multiples = circuit.rows, numbers.modulus, numbers.multiples
    values[ZERO], values[ONE], values[MINUS_ONE] = 0, modulus.one, modulus.prime - modulus.one
    for row in range(FIRST_LOAD, circuit.first_operation):
        coefficient, line, offset = rows[row, 0], rows[row, 1], rows[row, 2]
        spread = mul(multiples[coefficient, MIDDLE + 1], random[line], modulus)
        values[row] = add(multiples[coefficient, MIDDLE + indices[line] + offset], spread, modulus)
    for row in range(circuit.first_operation, stop):
        a, b, c, d = rows[row, 0], rows[row, 1], rows[row, 2], rows[row, 3]
        values[row] = (
            invert(values[a], modulus) if b == INVERSE else dot(values[a], values[b], values[c], values[d], modulus)
        )


@lean
def _leaves(shift: np.ndarray, layout: Layout, origin: np.ndarray, random: np.ndarray, key: np.ndarray) -> int:
    """0 if the shift may stay in the sector; else 2 if the pinned indices take it to a zero sector, and 1 if not."""
    found = 0
    for word in range(len(key)):
        key[word] = origin[word] + shift[word]
    for line, place in enumerate(layout.place):
        if not random[line] and byte_at(key, place) < 0:
            found = max(found, 2 if byte_at(layout.needed, place) == 0 else 1)
    return found


@kernel
def _specialise(
    circuit: Circuit, numbers: Numbers, layout: Layout, offsets: np.ndarray, origin: np.ndarray, residues: np.ndarray
) -> tuple[Circuit, np.ndarray, int, int]:
    """Opens one index after another while the obstacles still cancel, and pins the others to the origin's.

    Gives the circuit cut down to that box, the box, and the most dots and rank that a seed adds.
    """
    size, words = offsets.shape[1], len(origin)
    indices, random = np.empty(size + 1, np.int64), np.zeros(size + 1, np.int64)
    for line in range(size + 1):
        indices[line] = index_at(origin, layout, line)
    values, key, still = np.empty(len(circuit.rows), np.int64), origin.copy(), np.zeros(words, np.int64)
    box = np.empty((2, size), np.int64)
    if len(offsets) > LONG:
        for line in range(size):
            random[line] = residues[line] if indices[line] != 1 else 0
        _evaluate(circuit, numbers, indices, random, values, len(values))
        circuit = _pruned(circuit, numbers, values, np.arange(len(circuit.outputs)))
        values, random[:] = values[: len(circuit.rows)], 0
    outputs, shifts = circuit.outputs, circuit.shifts
    for line in range(-1, size):
        if line >= 0 and indices[line] == 1 and len(offsets) > LONG:
            continue
        random[line] = residues[line] if line >= 0 else 0
        _evaluate(circuit, numbers, indices, random, values, len(values))
        lowers = values[outputs[0]] == values[MINUS_ONE]
        for column in range(1, len(outputs)):
            if lowers and values[outputs[column]] and is_above(shifts[column], still, words):
                lowers = _leaves(shifts[column], layout, origin, random, key) > 0
        if not lowers:
            if line < 0:
                return circuit, box[:0], 0, 0
            random[line] = 0
    for line in range(size):
        box[0, line] = box[1, line] = excess = byte_at(origin, layout.place[line])
        if random[line]:
            box[0, line], box[1, line], random[line] = 0, MAX_BYTE, 0
            for action in range(len(offsets)):  # seeds stay in the sector
                box[0, line] = max(box[0, line], -layout.sign[line] * offsets[action, line])
            while box[0, line] < excess:  # and the pivots do not vanish
                indices[line] = layout.corner[line] + layout.sign[line] * box[0, line]
                _evaluate(circuit, numbers, indices, random, values, circuit.inversion)
                if values[circuit.rows[circuit.inversion, 0]]:
                    break
                box[0, line] += 1
            indices[line], random[line] = index_at(origin, layout, line), residues[line]
    _evaluate(circuit, numbers, indices, random, values, len(values))
    kept, count = np.empty(len(outputs), np.int64), 0
    for column in range(1, len(outputs)):
        kept[count] = column
        count += values[outputs[column]] != 0 and _leaves(shifts[column], layout, origin, random, key) < 2
    dots = rank = -MAX_BYTE
    for action in range(len(offsets)):
        more_dots = more_rank = 0
        for line in range(size):
            more_dots += offsets[action, line] * layout.corner[line]
            more_rank -= offsets[action, line] * (1 - layout.corner[line])
        dots, rank = max(dots, more_dots), max(rank, more_rank)
    return _pruned(circuit, numbers, values, kept[:count]), box, dots, rank


@kernel
def _pruned(circuit: Circuit, numbers: Numbers, values: np.ndarray, columns: np.ndarray) -> Circuit:
    """Only the registers that the outputs `columns` need, without those whose `values` show them always zero."""
    old, first = circuit.rows, circuit.first_operation
    needed = np.zeros(len(old), np.bool_)
    needed[circuit.inversion] = True
    for column in columns:
        needed[circuit.outputs[column]] = True
    for row in range(len(old) - 1, first - 1, -1):
        if row == circuit.inversion:
            needed[old[row, 0]] = True
        elif needed[row]:
            for a, b in ((old[row, 0], old[row, 1]), (old[row, 2], old[row, 3])):
                if values[a] and values[b]:
                    needed[a] = needed[b] = True
    rows, scratch = np.zeros((len(old), 4), np.int32), np.zeros(len(old), np.int64)
    renamed = np.zeros(len(old), np.int64)
    renamed[ONE], renamed[MINUS_ONE], rows[ZERO, 0] = ONE, MINUS_ONE, FIRST_LOAD
    loaded = FIRST_LOAD
    for row in range(FIRST_LOAD, len(old)):
        if not needed[row]:
            continue
        a, b, c, d = old[row, 0], old[row, 1], old[row, 2], old[row, 3]
        if row < first or b == INVERSE:
            new = renamed[row] = rows[ZERO, 0]
            rows[ZERO, 0] += 1
            rows[new, 0], rows[new, 1], rows[new, 2] = a if row < first else renamed[a], b, c
            loaded += row < first
        else:
            renamed[row] = emit(rows, scratch, numbers.modulus, renamed[a], renamed[b], renamed[c], renamed[d])
    outputs, shifts = np.empty(len(columns), np.int64), np.empty((len(columns), circuit.shifts.shape[1]), np.int64)
    for place, column in enumerate(columns):
        outputs[place] = renamed[circuit.outputs[column]]
        for word in range(shifts.shape[1]):
            shifts[place, word] = circuit.shifts[column, word]
    return Circuit(rows[: rows[ZERO, 0]].copy(), loaded, renamed[circuit.inversion], outputs, shifts)
