"""Products of long polynomials modulo a prime, by number-theoretic transforms in lanes.

FLINT's take any prime, but hold the GIL and are many times slower.
"""

from collections.abc import Iterator
from functools import lru_cache
from itertools import count

import numpy as np
from flint import fmpz

from sailir_core.arithmetic.kernels import kernel
from sailir_core.arithmetic.lanes import (
    LANES,
    PRIME_LIMIT,
    Residues,
    load,
    load_from,
    minus,
    muladd,
    new_rows,
    products,
    spread,
    store,
)

ROOT_ORDER = 2**20
MAX_LENGTH = ROOT_ORDER // 2 * LANES


def transform_primes(skipped: int) -> Iterator[int]:
    """Those that have roots of unity of ROOT_ORDER, downwards from the limit, after that many candidates."""
    candidates = range(PRIME_LIMIT - ROOT_ORDER * (skipped + 1) + 1, 0, -ROOT_ORDER)
    return (number for number in candidates if fmpz(number).is_prime())


def cyclic(a: Residues, b: Residues, length: int, prime: int) -> Residues:
    """Products modulo x^length - 1, for a power of two from LANES to MAX_LENGTH, and one of the `transform_primes`.

    The last axis has the powers, lowest first, and is cut off at that length. The others are broadcast.
    """
    shape, padded = np.broadcast_shapes(a.shape[:-1], b.shape[:-1]), []
    for factor in (a[..., :length], b[..., :length]):
        padded.append(new_rows(int(np.prod(shape)) * length // LANES))
        padded[-1].reshape(*shape, length)[..., : factor.shape[-1]] = factor
    rows = length // LANES
    _multiply(*padded, *_roots(rows, prime), float(pow(rows, -1, prime)), float(prime))
    return padded[0].reshape(*shape, length)


def reciprocal(series: Residues, length: int, prime: int) -> Residues:
    """That many terms, a power of two, of one over a series that begins with 1. It takes Newton's iteration."""
    found = np.ones(1)
    while (known := len(found)) < length:
        size = max(2 * known, LANES)
        error = cyclic(series[: 2 * known], found, size, prime)[known : 2 * known]
        found = np.append(found, -cyclic(error, found, size, prime)[:known])
    return found


@lru_cache(maxsize=32)
def _roots(size: int, prime: int) -> tuple[Residues, Residues]:
    """Roots of unity and their inverses, at most half the prime. The squares of entries 2n and 2n + 1 are ± entry n."""
    if size == 1:
        return np.ones(1), np.ones(1)
    non_square = next(number for number in count(2) if pow(number, prime // 2, prime) != 1)
    root = pow(non_square, (prime - 1) // (2 * size), prime)
    tables = []
    for lower, factor in zip(_roots(size // 2, prime), (root, pow(root, -1, prime)), strict=True):
        higher = products(lower, np.full_like(lower, factor), float(prime))
        tables.append(np.append(lower, higher - prime * np.rint(higher / prime)))
    return tables[0], tables[1]


@kernel
def _multiply(a: Residues, b: Residues, roots: Residues, inverses: Residues, scale: float, prime: float) -> None:
    """Multiplies a by b, which is spoilt. Both are [row, lane], with one polynomial in each `len(roots)` rows.

    A remainder by x^2h - r^2 is split into those by x^h - r and x^h + r, down to single rows, which are multiplied term
    by term. Going depth first keeps the work in the cache. `scale` is one over the rows of a polynomial.
    """
    size, twice = len(roots), np.empty((2, LANES))
    for row in range(len(a)):
        own = row % size
        half = (own & -own if own else size) // 2
        while half:
            root = roots[own // (2 * half)]
            for rows in (a, b):
                for low in range(row, row + half):
                    x, y = load(rows, low), load(rows, low + half)
                    store(rows, low, muladd(y, root, x, prime))
                    store(rows, low + half, muladd(y, -root, x, prime))
            half //= 2
        store(twice, 1, muladd(load(b, row), scale, 0.0, prime))
        store(twice, 0, muladd(load(twice, 1), muladd(roots[own], roots[own], 0.0, prime), 0.0, prime))
        total = spread(0.0)
        for power in range(LANES):
            total = muladd(load_from(twice, LANES - power), a[row, power], total, prime)
        store(a, row, total)
        half = 1
        while own & half:
            inverse = inverses[own // (2 * half)]
            for low in range(row + 1 - 2 * half, row + 1 - half):
                x, y = load(a, low), load(a, low + half)
                store(a, low, muladd(x, 1.0, y, prime))
                store(a, low + half, muladd(minus(x, y), inverse, 0.0, prime))
            half *= 2
