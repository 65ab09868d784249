"""The arithmetic of a plan, written out for indices left open.

A circuit is a row per register. The first three hold 0, 1 and -1. Then come the loads (coefficient, line, offset, 0):
that coefficient times the line's index plus the offset. Every later row (a, b, c, d) holds a b + c d, except for one
row (a, -1, 0, 0), which holds 1/a.
"""

from typing import NamedTuple

import numpy as np

from sailir_core.episode.field import Modulus, dot, invert, kernel, lean
from sailir_core.episode.keys import byte_at, empty_slots, enter, is_above, is_inside
from sailir_core.episode.sector import MIDDLE, Layout, Numbers, Terms

ZERO, ONE, MINUS_ONE, FIRST_LOAD = range(4)
INVERSE = -1
MAX_FILL = 8_000_000  # registers that the elimination of one plan may use


class Circuit(NamedTuple):
    rows: np.ndarray
    first_operation: int
    inversion: int
    outputs: np.ndarray  # the register of each integral's share in the mix of the actions
    shifts: np.ndarray  # [output, word]: what to add to the target's key


@lean
def emit(rows: np.ndarray, values: np.ndarray, modulus: Modulus, a: int, b: int, c: int, d: int) -> int:
    """The register of a b + c d. The number of registers in use is kept in the row of ZERO, which needs none."""
    if not (a and b):
        a, b, c, d = c, d, ZERO, ZERO
    if not (a and b):
        return ZERO
    if not (c and d):
        if a == ONE or b == ONE:
            return a + b - ONE
        c = d = ZERO
    new = rows[ZERO, 0] + 0
    rows[ZERO, 0] += 1
    rows[new, 0], rows[new, 1], rows[new, 2], rows[new, 3] = a, b, c, d
    values[new] = dot(values[a], values[b], values[c], values[d], modulus)
    return new


@kernel
def _entries(terms: Terms, layout: Layout, identities: np.ndarray, offsets: np.ndarray) -> tuple[np.ndarray, ...]:
    """The actions' terms as (action, column, load), each column's shift, and the loads. Column 0 is the target."""
    size, words, total = offsets.shape[1], len(layout.needed), 1
    for identity in identities:
        total += terms.starts[identity + 1] - terms.starts[identity]
    entries = np.empty((total - 1, 3), np.int64)
    shifts, shift_slots, shift = np.empty((total, words), np.int64), empty_slots(total), np.zeros(words, np.int64)
    loads, load_slots, load = np.empty((total, 3), np.int64), empty_slots(total), np.empty(3, np.int64)
    seed = np.empty(words, np.int64)
    columns, loaded, filled = enter(shifts, shift_slots, shift, 0) + 1, 0, 0
    for action, identity in enumerate(identities):
        for word in range(words):
            seed[word] = 0
            for line in range(size):
                seed[word] += offsets[action, line] * layout.sign[line] * layout.strides[line, word]
        for term in range(terms.starts[identity], terms.starts[identity + 1]):
            up, down = terms.up[term], terms.down[term]
            for word in range(words):
                step = layout.sign[up] * layout.strides[up, word] - layout.sign[down] * layout.strides[down, word]
                shift[word] = seed[word] + step
            load[0], load[1], load[2] = terms.coefficient[term], up, offsets[action, up] if up < size else 0
            column, number = enter(shifts, shift_slots, shift, columns), enter(loads, load_slots, load, loaded)
            columns, loaded = max(columns, column + 1), max(loaded, number + 1)
            entries[filled, 0], entries[filled, 1], entries[filled, 2] = action, column, FIRST_LOAD + number
            filled += 1
    return entries, shifts[:columns], loads[:loaded]


@kernel
def wire(
    terms: Terms, numbers: Numbers, layout: Layout, identities: np.ndarray, offsets: np.ndarray, origin: np.ndarray
) -> tuple[Circuit, np.ndarray]:
    """The circuit that mixes the actions to cancel the obstacles at `origin`, a key, with pivots that are good there.

    Output 0 is -1, the share of the target; if no mix holds the target, there are no outputs.
    Also gives the indices that plainly cannot move from the origin's.
    """
    entries, shifts, loads = _entries(terms, layout, identities, offsets)
    actions, words, modulus = len(identities), len(origin), numbers.modulus
    # One equation for the mix per obstacle, after equation 0, which makes the target's share plus one vanish.
    equation_of, key, equations = np.full(len(shifts), -1, np.int64), np.empty(words, np.int64), 0
    for column in range(len(shifts)):
        for word in range(words):
            key[word] = origin[word] + shifts[column, word]
        if is_inside(key) and not is_above(origin, key, words):
            equation_of[column] = equations
            equations += 1
    pinned = _pinned(entries, shifts, layout, origin)
    fill = min(equations * (actions + 1) ** 2, MAX_FILL)
    rows = np.empty((FIRST_LOAD + 3 * len(entries) + (actions + 8) * (actions + 1) + fill, 4), np.int32)
    values = np.empty(len(rows), np.int64)
    first = FIRST_LOAD + len(loads)
    rows[:first] = 0
    rows[ZERO, 0], values[ZERO], values[ONE], values[MINUS_ONE] = first, 0, modulus.one, modulus.prime - modulus.one
    for load in range(len(loads)):
        coefficient, line, offset = loads[load, 0], loads[load, 1], loads[load, 2]
        rows[FIRST_LOAD + load, 0], rows[FIRST_LOAD + load, 1], rows[FIRST_LOAD + load, 2] = coefficient, line, offset
        values[FIRST_LOAD + load] = numbers.multiples[coefficient, MIDDLE + index_at(origin, layout, line) + offset]
    matrix = np.zeros((equations, actions + 1), np.int64)
    matrix[0, actions] = ONE
    for entry in range(len(entries)):
        action, equation = entries[entry, 0], equation_of[entries[entry, 1]]
        if equation >= 0:
            matrix[equation, action] = emit(
                rows, values, modulus, matrix[equation, action], ONE, entries[entry, 2], ONE
            )
    pivots = _triangulate(matrix, rows, values, modulus, first + len(entries) + fill)
    if not len(pivots):
        return Circuit(rows[:0], first, 0, np.zeros(0, np.int64), shifts[:0]), pinned
    mix, inversion = _substitute(matrix, pivots, rows, values, modulus)
    # Terms are added two at a time: `held` is the register of a factor and `partner` that of its mate.
    held, partner = np.zeros(len(shifts), np.int64), np.zeros(len(shifts), np.int64)
    for entry in range(len(entries)):
        factor, column, load = mix[entries[entry, 0]], entries[entry, 1], entries[entry, 2]
        if held[column]:
            factor, load = emit(rows, values, modulus, held[column], partner[column], factor, load), ONE
        held[column], partner[column] = factor, load
    for column in range(len(shifts)):
        held[column] = emit(rows, values, modulus, held[column], partner[column], ZERO, ZERO)
    return Circuit(rows[: rows[ZERO, 0]], first, inversion, held, shifts), pinned


@kernel
def _pinned(entries: np.ndarray, shifts: np.ndarray, layout: Layout, origin: np.ndarray) -> np.ndarray:
    """The indices that alone keep out of the sector a higher integral which only one term holds."""
    holders, key, size = np.zeros(len(shifts), np.int64), origin.copy(), len(layout.place)
    for entry in range(len(entries)):
        holders[entries[entry, 1]] += 1
    pinned = np.zeros(size + 1, np.bool_)
    pinned[size] = True
    for column in range(len(shifts)):
        if holders[column] == 1 and is_above(shifts[column], shifts[0], len(key)):
            for word in range(len(key)):
                key[word] = origin[word] + shifts[column, word]
            outside = last = 0
            for line in range(size):
                if byte_at(key, layout.place[line]) < 0:
                    outside, last = outside + 1, line
            pinned[last] |= outside == 1
    return pinned


@lean
def index_at(key: np.ndarray, layout: Layout, line: int) -> int:
    if line == len(layout.place):
        return 1
    return layout.corner[line] + layout.sign[line] * byte_at(key, layout.place[line])


@kernel
def _triangulate(matrix: np.ndarray, rows: np.ndarray, values: np.ndarray, modulus: Modulus, most: int) -> np.ndarray:
    """Eliminates without dividing, sparsest first and equation 0 last. Gives (equation, action, -pivot) in order."""
    equations, actions = matrix.shape[0], matrix.shape[1] - 1
    length, holders = np.zeros(equations, np.int64), np.zeros(actions + 1, np.int64)
    for equation in range(equations):
        for action in range(actions):
            length[equation] += matrix[equation, action] != ZERO
            holders[action] += matrix[equation, action] != ZERO
    pivots, count, waiting = np.empty((actions + 1, 3), np.int64), 0, np.ones(equations, np.bool_)
    while True:
        chosen = 0
        for equation in range(1, equations):
            if waiting[equation] and (not chosen or length[equation] < length[chosen]):
                chosen = equation
        waiting[chosen], lead = False, -1
        for action in range(actions):
            holders[action] -= matrix[chosen, action] != ZERO
            if values[matrix[chosen, action]] and (lead < 0 or holders[action] < holders[lead]):
                lead = action
        if lead < 0:
            if chosen:
                continue
            return pivots[:0]
        minus = emit(rows, values, modulus, matrix[chosen, lead], MINUS_ONE, ZERO, ZERO)
        pivots[count, 0], pivots[count, 1], pivots[count, 2] = chosen, lead, minus
        count += 1
        if not chosen:
            return pivots[:count]
        matrix[chosen, lead] = ZERO
        for equation in range(equations):
            factor = matrix[equation, lead]
            if not (waiting[equation] and factor):
                continue
            if rows[ZERO, 0] + actions > most:
                return pivots[:0]
            matrix[equation, lead] = ZERO
            length[equation] -= 1
            for action in range(actions + 1):
                old, other = matrix[equation, action], matrix[chosen, action]
                if old or other:
                    matrix[equation, action] = emit(rows, values, modulus, minus, old, factor, other)
                    length[equation] += not old
                    holders[action] += not old


@kernel
def _substitute(
    matrix: np.ndarray, pivots: np.ndarray, rows: np.ndarray, values: np.ndarray, modulus: Modulus
) -> tuple[np.ndarray, int]:
    """Each action's share in the mix. All pivots are inverted at once, through their product."""
    before = np.full(len(pivots) + 1, ONE, np.int64)
    for k in range(len(pivots)):
        before[k + 1] = emit(rows, values, modulus, before[k], pivots[k, 2], ZERO, ZERO)
    inversion = inverse = rows[ZERO, 0] + 0
    rows[ZERO, 0] += 1
    rows[inverse, 0], rows[inverse, 1], rows[inverse, 2], rows[inverse, 3] = before[-1], INVERSE, ZERO, ZERO
    values[inverse] = invert(values[before[-1]], modulus)
    mix = np.zeros(matrix.shape[1], np.int64)
    mix[-1] = ONE
    for k in range(len(pivots) - 1, -1, -1):
        total = mix[pivots[k, 1]]
        for action in range(len(mix)):
            if matrix[pivots[k, 0], action] and mix[action]:
                total = emit(rows, values, modulus, matrix[pivots[k, 0], action], mix[action], total, ONE)
        scale = emit(rows, values, modulus, inverse, before[k], ZERO, ZERO)
        mix[pivots[k, 1]] = emit(rows, values, modulus, total, scale, ZERO, ZERO)
        inverse = emit(rows, values, modulus, inverse, pivots[k, 2], ZERO, ZERO)
    return mix, inversion
