"""A tape's coefficients at rational points: as residues, or exactly from as many primes as each point needs."""

from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from functools import lru_cache
from itertools import compress, islice

import numpy as np

from sailir_core.arithmetic.lanes import PRIME_LIMIT, Integers
from sailir_core.arithmetic.rational import digest, prime_below, residue
from sailir_core.reconstruct.rational_numbers import Lifter
from sailir_core.tape.black_box import share
from sailir_core.tape.tape import NO_VALUE, Tape

FIRST_PRIMES = 4
GROWTH = 3  # each further round adds a third to the primes
TRIES = 2  # Where a step divides by zero at this many primes, it does so exactly.

TapePoint = Sequence[Fraction]  # a value for each of the tape's symbols


def residues_at(tape: Tape, points: Sequence[TapePoint], prime: int, threads: int = 1) -> Integers:
    """[point, coefficient]. A point that has no residue, or at which a step divides by zero, gets NO_VALUE."""
    exists = np.array([all(x.denominator % prime for x in point) for point in points], np.bool_)
    table = np.array([residue(x, prime) for point in compress(points, exists) for x in point], np.int64)
    values = np.full((len(points), len(tape.box)), NO_VALUE)
    values[exists] = tape.evaluate(table.reshape(-1, len(tape.field.symbols)), prime, threads)
    return values


class Rationals:
    """For one batch of points after another. Each starts with as many primes as most points of the last one needed."""

    def __init__(self, tape: Tape, threads: int, check: Callable[[], None]) -> None:
        """`check` is called often, and raises to cancel."""
        self.tape, self.threads, self.check, self.needed = tape, threads, check, FIRST_PRIMES

    def __call__(self, points: Sequence[TapePoint]) -> list[list[Fraction] | None]:
        """None for a point at which a step divides by zero."""
        if not len(self.tape.box):
            return [[] for _ in points]
        found: list[list[Fraction] | None] = [None] * len(points)
        known = {number: dict[int, Integers]() for number in range(len(points))}  # by point and prime
        primes = _primes([hex(x.numerator) + hex(x.denominator) for point in points for x in point])
        used, more, sizes, lifter = 0, TRIES, [], lru_cache(2)(Lifter)
        while known:
            self._sample(points, known, [*islice(primes, more)])
            used += more
            for number, own in list(known.items()):
                self.check()
                if own and used >= self.needed and (numbers := _lifted(own, lifter)):
                    found[number] = numbers
                    sizes.append(_primes_for(numbers))
                if not own or found[number]:
                    del known[number]
            more = max(self.needed - used, used // GROWTH, 2)
        self.needed = int(np.quantile(sizes, 0.9)) if sizes else self.needed
        return found

    def _sample(self, points: Sequence[TapePoint], known: dict[int, dict[int, Integers]], primes: list[int]) -> None:
        waiting, tables = [points[number] for number in known], dict[int, Integers]()

        def worker(some: Iterator[int]) -> None:
            for prime in some:
                self.check()
                tables[prime] = residues_at(self.tape, waiting, prime)

        share(worker, primes, self.threads)
        for prime in primes:
            for own, row in zip(known.values(), tables[prime], strict=True):
                if row[0] != NO_VALUE:
                    own[prime] = row


def _primes(seed: object) -> Iterator[int]:
    """They depend on the user's numbers, so that none of those can be chosen to vanish at them."""
    prime = PRIME_LIMIT - digest(seed) % 2**44
    while True:
        yield (prime := prime_below(prime))


def _lifted(residues: dict[int, Integers], lifter: Callable[[tuple[int, ...]], Lifter]) -> list[Fraction] | None:
    """From all the primes but the last, which only confirms."""
    (*primes, fresh), (*rows, expected) = residues, residues.values()
    if not primes or not (lifted := lifter(tuple(primes))(np.array(rows, float))):
        return None
    pairs, below = zip(lifted.numerators, expected.tolist(), strict=True), lifted.denominator % fresh
    if not below or any((above - value * below) % fresh for above, value in pairs):
        return None
    return [Fraction(above, lifted.denominator) for above in lifted.numerators]


def _primes_for(numbers: list[Fraction]) -> int:
    """Enough for the longest, with a margin and the prime that confirms."""
    return max(x.numerator.bit_length() + x.denominator.bit_length() for x in numbers) // 49 + 3
