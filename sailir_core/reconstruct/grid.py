"""Newton interpolation of polynomials, one in each lane, whose degrees in some subsets of the variables are bounded.

Such bounds allow a set of monomials that is closed under division. Its polynomials are fixed by as many samples as it
has members, at the points origin + exponents, and interpolation goes one variable at a time.
A monomial's key is its exponents as the digits of one number; variable i has the place value strides[i + 1].
A `line` is [step, lane] along one variable, and `inverses` are the `reciprocals` up to its length.
"""

from functools import lru_cache, partial
from itertools import product

import numpy as np
from numpy.typing import NDArray

from sailir_core.arithmetic.kernels import kernel
from sailir_core.arithmetic.lanes import LANES, Integers, Residues, centred, load, minus, muladd, nonzero, spread, store
from sailir_core.tape.black_box import in_threads

ROWS_IN_TURN = 1024  # Threads take turns at the lines that start in so many rows.

Exponents = NDArray[np.int16]  # [monomial, variable]


@kernel
def monomials(subsets: Integers, bounds: Integers, strides: Integers, limit: int) -> Integers:
    """The rising keys of those whose degree in subsets[s], a row of flags, is within bounds[s]; cut at the limit."""
    room, exponents, keys = bounds.copy(), np.zeros(subsets.shape[1], np.int64), [0]
    key, axis = 0, len(exponents) - 1
    while axis >= 0 and len(keys) <= limit:
        step = 1
        for subset in range(len(room)):
            if room[subset] < subsets[subset, axis]:
                step = -exponents[axis]
        for subset in range(len(room)):
            room[subset] -= step * subsets[subset, axis]
        exponents[axis] += step
        key += step * strides[axis + 1]
        if step == 1:
            keys.append(key)
        axis = len(exponents) - 1 if step == 1 else axis - 1
    return np.array(keys)


@kernel
def exponents_of(keys: Integers, strides: Integers) -> Exponents:
    exponents = np.empty((len(keys), len(strides) - 1), np.int16)
    for row, key in enumerate(keys):
        for variable in range(len(strides) - 1):
            exponents[row, variable], key = divmod(key, strides[variable + 1])
    return exponents


def sorting_keys(digits: NDArray[np.int16]) -> Integers:
    """[column]: numbers that compare as the columns of [digit, column] do, first digit first. None is negative."""
    keys = np.zeros(digits.shape[1], np.int64)
    for row in digits:
        if int(keys.max()) >> 47:  # Their ranks do as well, and leave room for 15 bits.
            keys = np.unique(keys, return_inverse=True)[1]
        keys *= int(row.max()) + 1
        keys += row
    return keys


def reciprocals(count: int, prime: int) -> Residues:
    """Of 1, 2, ... at their own index, at least up to the count."""
    return _reciprocals(1 << int(count).bit_length(), prime)


@lru_cache(maxsize=64)
def _reciprocals(count: int, prime: int) -> Residues:
    return np.array([0, *(centred(pow(number, -1, prime), prime) for number in range(1, count))], float)


@kernel
def to_newton(line: Residues, inverses: Residues, prime: float) -> None:
    """Values at consecutive whole numbers become divided differences."""
    for order in range(1, len(line)):
        for k in range(len(line) - 1, order - 1, -1):
            store(line, k, muladd(minus(load(line, k), load(line, k - 1)), inverses[order], 0.0, prime))


@kernel
def from_newton(line: Residues, origin: float, prime: float) -> None:
    """Divided differences at origin, origin + 1, ... become coefficients, lowest first."""
    for order in range(len(line) - 2, -1, -1):
        for k in range(order, len(line) - 1):
            store(line, k, muladd(load(line, k + 1), -origin - order, load(line, k), prime))


def coefficients_of(values: Residues, origin: int, prime: int) -> Residues:
    """[power, lane], in the place of each lane's values at origin, origin + 1, ..."""
    to_newton(values, reciprocals(len(values), prime), float(prime))
    from_newton(values, float(origin), float(prime))
    return values


@kernel
def degrees(line: Residues) -> Integers:
    """Each lane's last row that is not zero, or -1."""
    found, left = np.full(LANES, -1), -1
    for row in range(len(line) - 1, -1, -1):
        fresh = nonzero(load(line, row)) & left
        if fresh:
            left ^= fresh
            for lane in range(LANES):
                if fresh >> lane & 1:
                    found[lane] = row
    return found


def interpolate(
    values: Residues, keys: Integers, strides: Integers, origin: Residues, prime: int, threads: int = 1
) -> None:
    """In [key, lane], the value at origin + exponents becomes the coefficient of that monomial. The keys rise."""
    inverses = reciprocals((strides[:-1] // strides[1:]).max(initial=0), prime)
    for is_back, (stride, start) in product((False, True), zip(strides[1:], origin, strict=True)):
        along = partial(_along, values, keys, stride, start, is_back, inverses, float(prime), threads)
        in_threads(along, range(threads), threads)


@kernel
def _along(
    values: Residues,
    keys: Integers,
    stride: int,
    origin: float,
    is_back: bool,
    inverses: Residues,
    prime: float,
    parts: int,
    part: int,
) -> None:
    """`to_newton`, or else `from_newton`, on one part of the lines along a variable."""
    line, rows = np.empty((len(inverses), LANES)), np.empty(len(inverses), np.int64)
    following, is_first, ahead = np.empty(len(keys), np.int32), np.ones(len(keys), np.bool_), 0
    for row in range(len(keys)):
        while ahead < len(keys) - 1 and keys[ahead] < keys[row] + stride:
            ahead += 1
        following[row] = ahead if keys[ahead] == keys[row] + stride else -1
        if following[row] >= 0:
            is_first[ahead] = False
    for first in range(len(keys)):
        if not is_first[first] or following[first] < 0 or first // ROWS_IN_TURN % parts != part:
            continue
        length, row = 0, first
        while row >= 0:
            store(line, length, load(values, row))
            rows[length], length, row = row, length + 1, following[row]
        if is_back:
            from_newton(line[:length], origin, prime)
        else:
            to_newton(line[:length], inverses, prime)
        for k in range(length):
            store(values, rows[k], load(line, k))


@kernel
def occurring(values: Residues) -> tuple[Integers, np.ndarray, Residues]:
    """The entries of [row, lane] that are not zero, lane after lane: where each lane starts, their rows, and they."""
    starts = np.zeros(LANES + 1, np.int64)
    for row in range(len(values)):
        for lane in range(LANES):
            starts[lane + 1] += values[row, lane] != 0
    starts = np.cumsum(starts)
    places, rows, entries = starts.copy(), np.empty(starts[-1], np.int32), np.empty(starts[-1])
    for row in range(len(values)):
        for lane in range(LANES):
            if values[row, lane]:
                rows[places[lane]], entries[places[lane]] = row, values[row, lane]
                places[lane] += 1
    return starts, rows, entries


@kernel
def weighted_sum(rows: Residues, weights: Residues, prime: float) -> Residues:
    """[1, lane], from [row, lane] and a weight for each row."""
    total, result = spread(0.0), np.empty((1, LANES))
    for row in range(len(rows)):
        total = muladd(load(rows, row), weights[row], total, prime)
    store(result, 0, total)
    return result


@kernel
def monomials_at(exponents: np.ndarray, point: Residues, prime: float) -> Residues:
    """[monomial], from [monomial, variable] and [variable]."""
    values = np.ones(len(exponents))
    for variable in range(len(point)):
        powers = [1.0]
        for row in range(len(exponents)):
            while len(powers) <= exponents[row, variable]:
                powers.append(muladd(powers[-1], point[variable], 0.0, prime))
            values[row] = muladd(values[row], powers[exponents[row, variable]], 0.0, prime)
    return values


def value_at(exponents: Exponents, coefficients: Residues, point: Residues, prime: int) -> int:
    """Of the polynomial with these coefficients for [monomial, variable]."""
    return int(_dot(coefficients, monomials_at(exponents, point, float(prime)), float(prime))) % prime


@kernel
def _dot(a: Residues, b: Residues, prime: float) -> float:
    total = 0.0
    for place in range(len(a)):
        total = muladd(a[place], b[place], total, prime)
    return total
