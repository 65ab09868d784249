"""A plan compiled for replay: a recurrence, and the box of indices in which it lowers its target.

Obstacles are shown to cancel with the open indices at random residues, which proves them zero all over the box.
So replay is an exact identity wherever the program's one inversion meets no zero, at any point and prime.

In the kernels, `origin` is the key of the integral that the plan was found for, and `indices` has its indices and then
a one. `values` has a residue for each register. `random` has one for each open index, and zero for an index that is
pinned to the origin's.
"""

from dataclasses import dataclass

import numpy as np

from sailir_core.arithmetic.kernels import kernel, lean
from sailir_core.arithmetic.lanes import Integers
from sailir_core.arithmetic.montgomery import add, dot, invert, mul
from sailir_core.arithmetic.rational import digest
from sailir_core.episode.compile_circuit import Circuit, Draft, append, emit, write_circuit
from sailir_core.episode.keys import MAX_BYTE, byte_at, obstructs
from sailir_core.episode.plan import TIERS, Plan
from sailir_core.episode.sector import MIDDLE, Layout, Numbers, Sector
from sailir_core.family.integral import MAX_LINES
from sailir_core.tape.circuit import FIRST_LOAD, INVERSE, LOAD, MINUS_ONE, ONE, ZERO

LONG_PLAN = 48  # A longer plan stays pinned where its origin is at the corner: opening those seldom serves.
FILLS = (300_000, 8_000_000)  # registers for an elimination; nearly all make do with the first
MAY_STAY, LEAVES, VANISHES = range(3)  # in the sector; for a subsector; in a zero sector
_RANDOM_INDICES = np.array([digest("index", line) % 2**61 for line in range(MAX_LINES + 1)])  # below any generic prime


@dataclass(frozen=True, eq=False)
class Program:
    """Within its box, the target equals the sum of the circuit's outputs times the integrals at their shifts."""

    plan: Plan
    tier: int  # the first of TIERS that holds the plan's seeds
    circuit: Circuit
    box: Integers  # [2, line]: the least and greatest excess


def compile_plan(sector: Sector, plan: Plan, numbers: Numbers | None = None) -> Program | None:
    """None if the plan does not lower its origin. Pivots are chosen to be good at `numbers`, if given."""
    layout, table, indices = sector.layout, plan.table, np.array([*plan.origin, 1])
    origin, pinned = sector.keys(indices[:-1]), (indices == layout.corner) & (len(table) > LONG_PLAN)
    pinned[-1] = True
    for fill in FILLS:
        circuit, values = write_circuit(sector.terms, numbers or sector.numbers, layout, table, origin, pinned, fill)
        if len(circuit.outputs):
            break
    else:
        return None
    _pin(circuit, layout, origin, values, pinned)
    hopeful = _RANDOM_INDICES[: len(pinned)] * ~pinned
    circuit, random = _specialise(circuit, sector.numbers, layout, origin, indices, hopeful, values)
    if not len(random):
        return None
    steps, lines = table[:, 1:] * layout.sign[:-1], layout.corner[:-1]
    box = _box(circuit, sector.numbers, layout, indices, random, steps)
    dots, rank = max((steps @ lines).tolist()), max((steps @ (1 - lines)).tolist())  # that a seed adds to the target's
    tier = next((n for n, tier in enumerate(TIERS) if dots <= tier.dots and rank <= tier.rank), len(TIERS) - 1)
    return Program(plan, tier, circuit, box)


@kernel
def _pin(circuit: Circuit, layout: Layout, origin: Integers, values: Integers, pinned: np.ndarray) -> None:
    """Marks the indices that alone keep a higher integral of the mix at the origin out of the sector."""
    key = origin.copy()
    for column, shift in enumerate(circuit.shifts):
        for word in range(len(key)):
            key[word] = origin[word] + shift[word]
        if values[circuit.outputs[column]] and obstructs(key, origin, layout.frozen):
            outside = last = 0
            for line, place in enumerate(layout.place):
                if byte_at(key, place) < 0:
                    outside, last = outside + 1, line
            pinned[last] |= outside == 1


@lean
def fill_registers(rows: np.ndarray, numbers: Numbers, indices: Integers, random: Integers, values: Integers) -> bool:
    """The first `len(values)` of a circuit over a family's coefficients. False if it meets 1/0, which gives zero.

    Each index is the integer in `indices` plus the residue in `random`.
    """
    modulus, multiples, is_regular = numbers.modulus, numbers.multiples, True
    values[ZERO], values[ONE], values[MINUS_ONE] = 0, modulus.one, modulus.prime - modulus.one
    for row in range(FIRST_LOAD, len(values)):
        a, b, c, d = rows[row, 0], rows[row, 1], rows[row, 2], rows[row, 3]
        if b >= 0:
            values[row] = dot(values[a], values[b], values[c], values[d], modulus)
        elif b == LOAD:
            spread = mul(multiples[a, MIDDLE + 1], random[c], modulus)
            values[row] = add(multiples[a, MIDDLE + indices[c] + d], spread, modulus)
        else:
            values[row] = invert(values[a], modulus)
            is_regular &= values[a] != 0
    return is_regular


@lean
def _leaves(shift: Integers, layout: Layout, origin: Integers, random: Integers, key: Integers) -> int:
    """Where the pinned indices take a shift from the origin. The shifted key is left in `key`."""
    found = MAY_STAY
    for word in range(len(key)):
        key[word] = origin[word] + shift[word]
    for line, place in enumerate(layout.place):
        if not random[line] and byte_at(key, place) < 0:
            found = max(found, VANISHES if byte_at(layout.needed, place) == 0 else LEAVES)
    return found


@lean
def _lowers(
    circuit: Circuit, layout: Layout, origin: Integers, random: Integers, values: Integers, key: Integers
) -> bool:
    """Whether the target is left, and every obstacle cancels, in the evaluated circuit."""
    outputs, shifts = circuit.outputs, circuit.shifts
    for column in range(1, len(outputs)):
        stays = values[outputs[column]] != 0 and not _leaves(shifts[column], layout, origin, random, key)
        if stays and obstructs(key, origin, layout.frozen):
            return False
    return values[circuit.outputs[0]] == values[MINUS_ONE]


@kernel
def _specialise(
    circuit: Circuit,
    numbers: Numbers,
    layout: Layout,
    origin: Integers,
    indices: Integers,
    hopeful: Integers,
    values: Integers,
) -> tuple[Circuit, Integers]:
    """Opens the indices with which the obstacles still cancel, and pins the others to the origin's.

    `hopeful` is a random residue for each index worth trying. Gives the circuit cut down, and the residues that held.
    It overwrites `values`.
    """
    key, random, values = origin.copy(), hopeful.copy(), values[: len(circuit.rows)]
    fill_registers(circuit.rows, numbers, indices, random, values)
    holds = _lowers(circuit, layout, origin, random, values, key)
    if not holds:
        candidates = [line for line in range(len(random)) if hopeful[line]]
        closed, random[:] = len(candidates), 0
        for line in candidates:
            if closed > 1:  # With all the others open, the last index is known to fail.
                random[line] = hopeful[line]
                fill_registers(circuit.rows, numbers, indices, random, values)
                holds = _lowers(circuit, layout, origin, random, values, key)
                random[line] *= holds
                closed -= holds
    if not holds:
        fill_registers(circuit.rows, numbers, indices, random, values)
        if not _lowers(circuit, layout, origin, random, values, key):
            return circuit, random[:0]
    kept = values[circuit.outputs] != 0
    for column, shift in enumerate(circuit.shifts):
        kept[column] = kept[column] and column > 0 and _leaves(shift, layout, origin, random, key) != VANISHES
    return _pruned(circuit, numbers, values, circuit.outputs[kept], circuit.shifts[kept]), random


@kernel
def _box(
    circuit: Circuit, numbers: Numbers, layout: Layout, indices: Integers, random: Integers, steps: Integers
) -> Integers:
    """Open indices reach down as far as the seeds stay in the sector and no pivot vanishes. It overwrites `indices`.

    `steps` is [action, line]: the excess that each seed adds to the target's.
    """
    values, box = np.empty(circuit.inversion, np.int64), np.empty((2, len(layout.place)), np.int64)
    for line in range(box.shape[1]):
        box[0, line] = box[1, line] = excess = abs(indices[line] - layout.corner[line])
        if random[line]:
            residue, random[line], box[0, line], box[1, line] = random[line], 0, 0, MAX_BYTE
            for action in range(len(steps)):
                box[0, line] = max(box[0, line], -steps[action, line])
            while box[0, line] < excess:
                indices[line] = layout.corner[line] + layout.sign[line] * box[0, line]
                fill_registers(circuit.rows, numbers, indices, random, values)
                if values[circuit.rows[circuit.inversion, 0]]:
                    break
                box[0, line] += 1
            random[line] = residue
    return box


@kernel
def _pruned(circuit: Circuit, numbers: Numbers, values: Integers, outputs: Integers, shifts: Integers) -> Circuit:
    """Only the registers that the mix and some of the outputs need, without those whose `values` show them always zero.

    It overwrites the old circuit and the values.
    """
    rows, first = circuit.rows, circuit.first_operation
    renamed = np.zeros(len(rows), np.int32)  # at first, whether a register is needed
    renamed[circuit.inversion] = 1
    renamed[outputs] = 1
    renamed[circuit.mix] = 1
    for row in range(len(rows) - 1, first - 1, -1):
        if row == circuit.inversion:
            renamed[rows[row, 0]] = 1
        elif renamed[row]:
            for a, b in ((rows[row, 0], rows[row, 1]), (rows[row, 2], rows[row, 3])):
                if values[a] and values[b]:
                    renamed[a] = renamed[b] = 1
    renamed[ZERO], renamed[ONE], renamed[MINUS_ONE] = ZERO, ONE, MINUS_ONE
    draft, loaded = Draft(rows, values, np.full(1, FIRST_LOAD), numbers.modulus), FIRST_LOAD
    for row in range(FIRST_LOAD, len(rows)):
        if not renamed[row]:
            continue
        a, b, c, d = rows[row, 0], rows[row, 1], rows[row, 2], rows[row, 3]
        if row < first or b == INVERSE:
            renamed[row] = append(draft, values[row], a if b == LOAD else renamed[a], b, c, d)
            loaded += b == LOAD
        else:
            renamed[row] = emit(draft, renamed[a], renamed[b], renamed[c], renamed[d])
    outputs, mix = renamed[outputs].astype(np.int64), renamed[circuit.mix].astype(np.int64)
    return Circuit(rows[: draft.used[0]].copy(), loaded, renamed[circuit.inversion] + 0, outputs, shifts, mix)
