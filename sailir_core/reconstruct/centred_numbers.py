"""Numbers that are too long for the primes at hand may be short enough in powers of d - 3.

A numerator's zeros in d lie near its poles, so that saves about 1.4 bits for each power of d, and often the last prime.
"""

from functools import lru_cache
from math import log2, prod

import numpy as np

from sailir_core.arithmetic.kernels import kernel
from sailir_core.arithmetic.lanes import Residues, muladd, products
from sailir_core.arithmetic.rational import prime_below
from sailir_core.reconstruct.grid import Exponents, sorting_keys
from sailir_core.reconstruct.rational_numbers import PRIME_BITS, Lifted, Lifter

CENTRES = (3, 4)
MOST_FILL = 4  # terms afterwards for each one before. A polynomial that is sparser in d gains nothing.


def lifted_around_centre(lift: Lifter, exponents: Exponents, residues: Residues) -> Lifted | None:
    """As `lift(residues)`, by way of other powers of the first variable. The outcome is never certain."""
    powers, lines = exponents[:, 0], np.unique(sorting_keys(exponents.T[1:]), return_inverse=True)[1]
    shape = int(powers.max()) + 1, int(lines.max()) + 1
    if prod(shape) > MOST_FILL * len(powers):
        return None
    for centre in CENTRES:
        table = np.zeros((len(residues), *shape))
        table[:, powers, lines] = residues
        for own, prime in zip(table, lift.primes, strict=True):
            _shift(own, float(centre), float(prime))
        if short := lift(table.reshape(len(table), -1)):
            # The residues at further primes follow from these numbers, with no samples.
            longer, rows = _with_more_primes(lift, int(shape[0] * log2(1 + centre)) // PRIME_BITS + 2), [*residues]
            for prime in longer.primes[len(residues) :]:
                _shift(own := short.modulo(prime).reshape(shape), float(-centre), float(prime))
                over = np.full(len(powers), float(pow(short.denominator, -1, prime)))
                rows.append(products(own[powers, lines], over, float(prime)))
            return longer(np.array(rows))
    return None


@lru_cache(maxsize=4)
def _with_more_primes(lift: Lifter, count: int) -> Lifter:
    primes = [*lift.primes]
    for _ in range(count):
        primes.append(prime_below(min(primes)))
    return Lifter(primes)


@kernel
def _shift(table: Residues, by: float, prime: float) -> None:
    """The polynomials [power, polynomial] in x become those of x + by."""
    for lowest in range(len(table) - 1):
        for power in range(len(table) - 2, lowest - 1, -1):
            higher, own = table[power + 1], table[power]
            for place in range(len(own)):
                own[place] = muladd(higher[place], by, own[place], prime)
