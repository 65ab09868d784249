"""Writing a plan's circuit: Gaussian elimination on registers instead of numbers, with a single division."""

from typing import Any, NamedTuple

import numpy as np

from sailir_core.arithmetic.kernels import kernel, lean
from sailir_core.arithmetic.lanes import Integers
from sailir_core.arithmetic.montgomery import Modulus, dot, invert
from sailir_core.episode.keys import empty_slots, enter, is_inside, obstructs
from sailir_core.episode.sector import MIDDLE, Layout, Numbers, Terms, index_at
from sailir_core.tape.circuit import FIRST_LOAD, INVERSE, LOAD, MINUS_ONE, ONE, ZERO

Pivot = tuple[int, int, int, bool]  # its equation, its action, the register of minus its value, and whether it rescales


class Circuit(NamedTuple):
    """A plan's rows: the loads of the family's coefficients, then the operations, of which one is an inversion."""

    rows: np.ndarray
    first_operation: int
    inversion: int
    outputs: np.ndarray  # the register of each integral's share in the mix of the actions
    shifts: np.ndarray  # [output, word]: what to add to the target's key
    mix: np.ndarray  # [action]: the register of its share


class Draft(NamedTuple):
    """A circuit that is being written, with each register's value at one point."""

    rows: np.ndarray
    values: np.ndarray
    used: np.ndarray  # one number: how many registers there are so far
    modulus: Modulus


@lean
def append(draft: Draft, value: int, a: int, b: int, c: int, d: int) -> int:
    """A new register with this value and row."""
    new, rows = draft.used[0], draft.rows
    draft.used[0], draft.values[new] = new + 1, value
    rows[new, 0], rows[new, 1], rows[new, 2], rows[new, 3] = a, b, c, d
    return new


@lean
def emit(draft: Draft, a: int, b: int, c: int, d: int) -> int:
    """The register of a b + c d, which is an old one where zeros and ones allow it."""
    if not (a and b):
        a, b, c, d = c, d, ZERO, ZERO
    if not (a and b):
        return ZERO
    if not (c and d):
        if a == ONE or b == ONE:
            return a + b - ONE
        c = d = ZERO
    values = draft.values
    return append(draft, dot(values[a], values[b], values[c], values[d], draft.modulus), a, b, c, d)


@kernel
def _entries(terms: Terms, layout: Layout, table: Integers, origin: Integers, pinned: np.ndarray) -> Any:
    """The terms as (action, column, register), the shifts [column, word], and the loads as (coefficient, line, offset).

    Column 0 is the target. The arguments are those of `write_circuit`.
    """
    identities, offsets = table[:, 0], table[:, 1:]
    size, words, total = offsets.shape[1], len(layout.needed), 1
    for identity in identities:
        total += terms.starts[identity + 1] - terms.starts[identity]
    shifts, shift_slots, shift = np.empty((total, words), np.int64), empty_slots(total), np.zeros(words, np.int64)
    loads, load_slots, load = np.empty((total, 3), np.int64), empty_slots(total), np.empty(3, np.int64)
    seed, entries = np.empty(words, np.int64), []
    columns, loaded = enter(shifts, shift_slots, shift, 0) + 1, 0
    for action, identity in enumerate(identities):
        for word in range(words):
            seed[word] = 0
            for line in range(size):
                seed[word] += offsets[action, line] * layout.sign[line] * layout.strides[line, word]
        for term in range(terms.starts[identity], terms.starts[identity + 1]):
            up, down = terms.up[term], terms.down[term]
            if up < size and pinned[up] and index_at(origin, layout, up) + offsets[action, up] == 0:
                continue
            for word in range(words):
                step = layout.sign[up] * layout.strides[up, word] - layout.sign[down] * layout.strides[down, word]
                shift[word] = seed[word] + step
            load[0], load[1], load[2] = terms.coefficient[term], up, offsets[action, up] if up < size else 0
            column, number = enter(shifts, shift_slots, shift, columns), enter(loads, load_slots, load, loaded)
            columns, loaded = max(columns, column + 1), max(loaded, number + 1)
            entries.append((action, column, FIRST_LOAD + number))
    return entries, shifts[:columns], loads[:loaded]


@kernel
def write_circuit(
    terms: Terms, numbers: Numbers, layout: Layout, table: Integers, origin: Integers, pinned: np.ndarray, fill: int
) -> tuple[Circuit, Integers]:
    """The circuit that mixes the actions to cancel the obstacles at `origin`, a key, with pivots that are good there.

    `table` is a plan's. The circuit holds only while the indices flagged in `pinned` [line] are the origin's.
    Also gives each register's value at the origin and at `numbers`.
    Output 0 is -1, the share of the target. There are no outputs if no mix holds the target, or if the elimination
    needs more than `fill` registers.
    """
    entries, shifts, loads = _entries(terms, layout, table, origin, pinned)
    actions, words, modulus = len(table), len(origin), numbers.modulus
    # One equation for the mix per obstacle, after equation 0, which makes the target's share plus one vanish.
    equation_of, key, equations = np.full(len(shifts), -1, np.int64), np.empty(words, np.int64), 0
    for column in range(len(shifts)):
        for word in range(words):
            key[word] = origin[word] + shifts[column, word]
        if is_inside(key) and obstructs(key, origin, layout.frozen):
            equation_of[column] = equations
            equations += 1
    fill = min(fill, equations * (actions + 1) ** 2)
    rows = np.empty((FIRST_LOAD + 3 * len(entries) + (actions + 8) * (actions + 1) + fill, 4), np.int32)
    values = np.empty(len(rows), np.int64)
    first = FIRST_LOAD + len(loads)
    draft = Draft(rows, values, np.full(1, FIRST_LOAD), modulus)
    rows[:FIRST_LOAD] = 0
    values[ZERO], values[ONE], values[MINUS_ONE] = 0, modulus.one, modulus.prime - modulus.one
    for coefficient, line, offset in loads:
        value = numbers.multiples[coefficient, MIDDLE + index_at(origin, layout, line) + offset]
        append(draft, value, coefficient, LOAD, line, offset)
    matrix = np.zeros((equations, actions + 1), np.int32)
    matrix[0, actions] = ONE
    for action, column, load in entries:
        equation = equation_of[column]
        if equation >= 0:
            matrix[equation, action] = emit(draft, matrix[equation, action], ONE, load, ONE)
    pivots = _triangulate(matrix, draft, first + len(entries) + fill)
    if not len(pivots):
        return Circuit(rows[:0], first, 0, equation_of[:0], shifts[:0], equation_of[:0]), values
    mix, inversion = _substitute(matrix, pivots, draft)
    # Terms are added two at a time: `held` is the register of a factor and `partner` that of its mate.
    held, partner = np.zeros(len(shifts), np.int64), np.zeros(len(shifts), np.int64)
    for action, column, load in entries:
        factor = mix[action]
        if held[column]:
            factor, load = emit(draft, held[column], partner[column], factor, load), ONE
        held[column], partner[column] = factor, load
    for column in range(len(shifts)):
        held[column] = emit(draft, held[column], partner[column], ZERO, ZERO)
    return Circuit(rows[: draft.used[0]], first, inversion, held, shifts, mix[:-1]), values


@kernel
def _triangulate(matrix: np.ndarray, draft: Draft, most: int) -> list[Pivot]:
    """Eliminates without dividing, sparsest first and equation 0 last. Gives the pivots in order.

    `matrix` holds registers by equation and action, with the constants last. It gives no pivots if the target cannot
    be solved for within `most` registers.

    To keep a pivot out of denominators, it multiplies either the equations that hold its action, or the other actions
    of its equation (it *rescales*), whichever have fewer entries.
    """
    equations, actions = matrix.shape[0], matrix.shape[1] - 1
    # Where the waiting equations' entries are, listed both ways.
    members, length = np.empty(matrix.shape, np.int32), np.zeros(equations, np.int64)
    holders, height = np.empty((actions + 1, equations), np.int32), np.zeros(actions + 1, np.int64)
    for equation in range(equations):
        for action in range(actions + 1):
            if matrix[equation, action]:
                _enlist(members, length, equation, action)
                _enlist(holders, height, action, equation)
    pivots: list[Pivot] = []
    waiting = np.ones(equations, np.bool_)
    while True:
        chosen, shortest, lead = 0, actions + 2, -1
        for equation in range(1, equations):
            if waiting[equation] and 0 < length[equation] < shortest:
                chosen, shortest = equation, length[equation]
        waiting[chosen] = False
        for action in members[chosen, : length[chosen]]:
            _unlist(holders, height, action, chosen)
            can_lead = action < actions and draft.values[matrix[chosen, action]] != 0
            if can_lead and (lead < 0 or height[action] < height[lead]):
                lead = action
        if lead < 0:
            if chosen:
                continue
            return pivots[:0]
        minus = emit(draft, matrix[chosen, lead], MINUS_ONE, ZERO, ZERO)
        matrix[chosen, lead] = ZERO
        _unlist(members, length, chosen, lead)
        others, affected = members[chosen, : length[chosen]], holders[lead, : height[lead]]
        in_equations = in_actions = 0
        for equation in affected:
            _unlist(members, length, equation, lead)
            in_equations += length[equation]
        for action in others:
            in_actions += height[action]
        rescales = in_actions + len(others) < in_equations
        pivots.append((chosen, int(lead), minus, rescales))
        if not chosen:
            return pivots
        if draft.used[0] + min(in_actions + len(others), in_equations) + len(others) * len(affected) > most:
            return pivots[:0]
        if rescales:
            for action in others:
                for equation in holders[action, : height[action]]:
                    if not matrix[equation, lead]:
                        matrix[equation, action] = emit(draft, minus, matrix[equation, action], ZERO, ZERO)
        else:
            for equation in affected:
                for action in members[equation, : length[equation]]:
                    if not matrix[chosen, action]:
                        matrix[equation, action] = emit(draft, minus, matrix[equation, action], ZERO, ZERO)
        for equation in affected:
            factor, matrix[equation, lead] = matrix[equation, lead], ZERO
            for action in others:
                old = matrix[equation, action]
                matrix[equation, action] = emit(draft, minus, old, factor, matrix[chosen, action])
                if not old:
                    _enlist(members, length, equation, action)
                    _enlist(holders, height, action, equation)


@lean
def _enlist(lists: np.ndarray, lengths: np.ndarray, number: int, item: int) -> None:
    """List `number` is the first `lengths[number]` entries of that row of `lists`, in no order."""
    lists[number, lengths[number]] = item
    lengths[number] += 1


@lean
def _unlist(lists: np.ndarray, lengths: np.ndarray, number: int, item: int) -> None:
    lengths[number] -= 1
    for place in range(lengths[number]):
        if lists[number, place] == item:
            lists[number, place] = lists[number, lengths[number]]
            return


@kernel
def _substitute(matrix: np.ndarray, pivots: list[Pivot], draft: Draft) -> tuple[np.ndarray, int]:
    """Each action's share in the mix. The pivots are inverted at once, through their product.

    Those that rescaled actions need no inverse: where one vanishes, the mix is still a mix.
    """
    before = np.full(len(pivots) + 1, ONE, np.int64)
    for k, (_, _, minus, rescales) in enumerate(pivots):
        before[k + 1] = emit(draft, before[k], ONE if rescales else minus, ZERO, ZERO)
    value = invert(draft.values[before[-1]], draft.modulus)
    inversion = inverse = append(draft, value, before[-1], INVERSE, ZERO, ZERO)
    mix = np.zeros(matrix.shape[1], np.int64)
    mix[-1] = ONE
    for k in range(len(pivots) - 1, -1, -1):
        (equation, lead, minus, rescales), total = pivots[k], ZERO
        for action in range(len(mix)):
            if matrix[equation, action] and mix[action]:
                total = emit(draft, matrix[equation, action], mix[action], total, ONE)
                if rescales:
                    mix[action] = emit(draft, mix[action], minus, ZERO, ZERO)
        if not rescales:
            scale = emit(draft, inverse, before[k], ZERO, ZERO)
            total = emit(draft, total, scale, ZERO, ZERO)
            inverse = emit(draft, inverse, minus, ZERO, ZERO)
        mix[lead] = total
    return mix, inversion
