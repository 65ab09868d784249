"""Gaussian elimination on large sparse systems, modulo a prime."""

from typing import NamedTuple

import numpy as np

from sailir_core.arithmetic.kernels import kernel, lean
from sailir_core.arithmetic.lanes import bit_count
from sailir_core.arithmetic.montgomery import Modulus, add, invert, mul, negate


class System(NamedTuple):
    """Sparse rows: each has the entries from `starts[row]` to `starts[row + 1]`. Entries of one column add up."""

    starts: np.ndarray
    columns: np.ndarray  # 32 bits each. Earlier columns are eliminated first.
    values: np.ndarray  # in Montgomery form
    width: int


class Factors(NamedTuple):
    """Pivot k is `scales[k]` times the sum of the row `sources[k]` and of row k of `used`, whose columns are earlier
    pivots. It has a one in the column that it leads, and row k of `tails` in later ones.
    """

    pivots: np.ndarray  # [column]: the pivot that leads it, or -1
    sources: np.ndarray
    scales: np.ndarray
    tails: System
    used: System


@kernel
def doubled(array: np.ndarray) -> np.ndarray:
    return np.concatenate((array, array))


@kernel
def useful(system: System, rows: np.ndarray, wanted: int) -> np.ndarray:
    """The rows left after dropping, over and over, each that alone holds some column before the last `wanted`."""
    starts, columns, width = system.starts, system.columns, system.width
    holders, total = np.zeros(width, np.int64), np.zeros(width, np.int64)  # the sum names a lone holder
    alive = np.zeros(len(starts), np.bool_)
    for row in rows:
        alive[row] = starts[row] < starts[row + 1]
        for entry in range(starts[row], starts[row + 1]):
            holders[columns[entry]] += 1
            total[columns[entry]] += row
    lone, waiting = np.empty(2 * width, np.int64), 0
    for column in range(width):
        lone[waiting] = column
        waiting += holders[column] == 1
    while waiting:
        waiting -= 1
        if holders[lone[waiting]] != 1 or lone[waiting] >= width - wanted:
            continue
        row = total[lone[waiting]]
        alive[row] = False
        for entry in range(starts[row], starts[row + 1]):
            holders[columns[entry]] -= 1
            total[columns[entry]] -= row
            lone[waiting] = columns[entry]
            waiting += holders[columns[entry]] == 1
    return rows[alive[rows]]


@kernel
def factorise(system: System, rows: np.ndarray, modulus: Modulus, wanted: np.ndarray, reduces: bool) -> Factors:
    """Takes the rows in turn, until every column flagged in `wanted` leads. It skips those that cannot help.

    With `reduces`, earlier pivots are also taken out of each tail, which repays only if that is used many times.
    """
    width = system.width
    dense, pivots = np.zeros(width, np.int64), np.full(width, -1, np.int64)
    sources, scales = np.empty(width, np.int64), np.empty(width, np.int64)
    tail_start, used_start = np.zeros(width + 1, np.int64), np.zeros(width + 1, np.int64)
    tail_column, tail_value = np.empty(4 * width, np.int32), np.empty(4 * width, np.int64)
    used_pivot, used_factor = np.empty(4 * width, np.int32), np.empty(4 * width, np.int64)
    count, missing, waiting = 0, width - 1, np.zeros(width // 64 + 1, np.int64)  # a bit for each column of `dense`
    # A row that vanishes at a random solution of the pivots adds nothing. One is found whenever that repays.
    solution, wasted, is_solved = np.zeros(width, np.int64), 0, False
    for row in rows:
        while missing >= 0 and (pivots[missing] >= 0 or not wanted[missing]):
            missing -= 1
        if missing < 0:
            break
        tail, used = tail_start[count], used_start[count]
        if wasted > tail + width:
            _solve_at_random(System(tail_start, tail_column, tail_value, missing + 1), pivots, modulus, solution)
            wasted, is_solved = 0, True
        if is_solved and not _value_at(system, row, solution, modulus):
            continue
        if tail + width > len(tail_column):
            tail_column, tail_value = doubled(tail_column), doubled(tail_value)
        if used + width > len(used_pivot):
            used_pivot, used_factor = doubled(used_pivot), doubled(used_factor)
        word, last, lead, work = len(waiting), -1, -1, 0
        for entry in range(system.starts[row], system.starts[row + 1]):
            at = system.columns[entry]
            dense[at] = add(dense[at], system.values[entry], modulus)
            waiting[at >> 6] |= 1 << (at & 63)
            word, last = min(word, at >> 6), max(last, at >> 6)
        while word <= last:
            bits = waiting[word]
            if not bits:
                word += 1
                continue
            column, waiting[word] = 64 * word + bit_count(np.uint64(~bits & bits - 1)), bits & bits - 1
            value, dense[column] = dense[column], 0
            if not value or (lead < 0 and column > missing):
                continue
            pivot = pivots[column]
            if pivot >= 0 and (reduces or lead < 0):
                factor = used_factor[used] = negate(value, modulus)
                used_pivot[used] = pivot
                used, work = used + 1, work + 2 + tail_start[pivot + 1] - tail_start[pivot]
                for entry in range(tail_start[pivot], tail_start[pivot + 1]):
                    to = np.int64(np.uint32(tail_column[entry]))  # which spares a test for a negative index
                    dense[to] = add(dense[to], mul(factor, tail_value[entry], modulus), modulus)
                    waiting[to >> 6] |= 1 << (to & 63)
                    last = max(last, int(to >> 6))
            elif lead < 0:
                lead, sources[count], scales[count] = column, row, invert(value, modulus)
            else:
                tail_column[tail], tail_value[tail] = column, mul(value, scales[count], modulus)
                tail += 1
        if lead >= 0:
            pivots[lead] = count
            count += 1
            tail_start[count], used_start[count] = tail, used
        else:
            wasted += work
    tails = System(tail_start[: count + 1], tail_column, tail_value, width)
    used_rows = System(used_start[: count + 1], used_pivot, used_factor, count)
    return Factors(pivots, sources[:count], scales[:count], tails, used_rows)


@lean
def _solve_at_random(tails: System, pivots: np.ndarray, modulus: Modulus, solution: np.ndarray) -> None:
    """Values of the columns at which every pivot vanishes. Those past the width of `tails` are zero."""
    chance = len(solution) + tails.starts[1]
    for column in range(len(solution) - 1, -1, -1):
        chance = chance * 6364136223846793005 + 1442695040888963407
        if column >= tails.width:
            solution[column] = 0
        elif pivots[column] >= 0:
            solution[column] = negate(_value_at(tails, pivots[column], solution, modulus), modulus)
        else:
            solution[column] = (chance >> 1 ^ chance >> 33) % modulus.prime


@lean
def _value_at(system: System, row: int, solution: np.ndarray, modulus: Modulus) -> int:
    total = 0
    for entry in range(system.starts[row], system.starts[row + 1]):
        total = add(total, mul(system.values[entry], solution[np.uint32(system.columns[entry])], modulus), modulus)
    return total


@kernel
def mix_of(factors: Factors, column: int, rows: int, modulus: Modulus) -> np.ndarray:
    """The share of each of the system's rows in the pivot that leads a column. All are zero if none does."""
    last, used = factors.pivots[column], factors.used
    share, mix = np.zeros(last + 1, np.int64), np.zeros(rows, np.int64)
    if last >= 0:
        share[last] = modulus.one
    for pivot in range(last, -1, -1):
        if share[pivot]:
            weight = mix[factors.sources[pivot]] = mul(share[pivot], factors.scales[pivot], modulus)
            for entry in range(used.starts[pivot], used.starts[pivot + 1]):
                earlier = used.columns[entry]
                share[earlier] = add(share[earlier], mul(weight, used.values[entry], modulus), modulus)
    return mix


@kernel
def mix_of_last(system: System, rows: np.ndarray, modulus: Modulus) -> np.ndarray:
    """The share of each row in a mix of the first few `rows` that holds only the last column, or else zeros."""
    wanted = np.zeros(system.width, np.bool_)
    wanted[-1] = True
    factors = factorise(system, rows, modulus, wanted, np.bool_(False))
    return mix_of(factors, system.width - 1, len(system.starts) - 1, modulus)


def spans(firsts: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of rows that begin at `firsts`: where these would start if they stood end to end, and their entries."""
    lengths = firsts[rows + 1] - firsts[rows]
    starts = np.concatenate([[0], np.cumsum(lengths)])
    return starts, np.arange(starts[-1]) + np.repeat(firsts[rows] - starts[:-1], lengths)
