"""The polynomials behind a black box, with rational coefficients, from as many primes as each needs."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from sailir_core import machine
from sailir_core.arithmetic.lanes import PRIME_LIMIT, Integers, Residues
from sailir_core.errors import Unlucky
from sailir_core.reconstruct.interpolation import ROWS_AT_ONCE, Interpolation, degree_bounds
from sailir_core.reconstruct.rational_numbers import Lifted, Lifter
from sailir_core.reconstruct.sampling import Sampler
from sailir_core.tape.black_box import BlackBox

PRIME_BITS = PRIME_LIMIT.bit_length() - 1
THREAD_RESIDUES = 2000  # A function with fewer spends its time in Python, where threads would only wait for each other.

T = TypeVar("T")


def polynomials(
    box: BlackBox,
    variables: int,
    totals: Integers,
    sampler: Sampler,
    accept: Callable[[int, Integers, Lifted], T | None],
    monic: bool = False,
    cuts: Integers | None = None,
    bits: np.ndarray | None = None,
) -> list[T]:
    """What `accept` makes of each function's number, exponents and coefficients. It returns None for a wrong guess.

    `totals` are the total degrees. With `monic`, a function may have another constant factor for each prime.
    A function leaves out the powers of the first variable from its `cuts` on. `bits` are guesses at the length of
    their numbers, from which the sampler is told how much is left to do.
    """
    subsets, bounds = degree_bounds(box, variables, totals, sampler)
    degrees = bounds[:, :variables]
    alike = np.lexsort([*degrees.T, totals, *(degrees > 0).T])
    images: dict[int, list[Residues]] = {function: [] for function in alike.tolist()}
    guesses = np.zeros(len(box), np.int64) if bits is None else (bits // PRIME_BITS).astype(np.int64)
    found: dict[int, T] = {}
    primes: list[int] = []
    next_try, waiting = 1, alike[:0]

    def settle(function: int, exponents: Integers, image: Residues) -> None:
        if cuts is not None:
            exponents, image = (each[exponents[:, 0] < cuts[function]] for each in (exponents, image))
        if not len(image) or any(len(other) != len(image) for other in images[function][:1]):
            raise Unlucky
        images[function].append(_monic(image, prime) if monic else image)
        # Tries that fail are dear, so they are rare until the primes reach the guess.
        is_due = len(primes) >= guesses[function] or len(primes).bit_count() == 1
        if lift and is_due and (lifted := lift(np.array(images[function]))):
            if (result := accept(function, exponents, lifted)) is not None:
                found[function] = result
                del images[function]
            elif lifted.certain:
                raise Unlucky

    while images:
        primes.append(prime := sampler.fresh_prime())
        lift = Lifter(primes) if len(primes) == next_try else None
        next_try += min(1 + len(primes) // 16, (1 << len(primes).bit_length()) - len(primes)) if lift else 0
        if len(waiting) != len(images):
            waiting = np.array(list(images))
            interpolation = Interpolation(box.select(waiting), subsets, bounds[waiting], sampler)
            machine.return_memory()
        if bits is not None:
            sampler.total = sampler.done + max(int(guesses[waiting].max()) + 2 - len(primes), 1) * interpolation.samples
        long, terms = list[tuple[int, Integers, Residues]](), 0
        for function, (exponents, image) in zip(waiting.tolist(), interpolation.modulo(prime), strict=True):
            if len(image) * len(primes) < THREAD_RESIDUES:
                settle(function, exponents, image)
            else:
                long.append((function, exponents, image))
                terms += len(image)
            if long and (terms > ROWS_AT_ONCE * sampler.threads or function == waiting[-1]):
                sampler.map(lambda own: settle(*own), long)
                long, terms = [], 0
    return [found[function] for function in range(len(box))]


def _monic(image: Residues, prime: int) -> Residues:
    inverse = pow(int(image[-1]), -1, prime)
    return np.array([int(value) * inverse % prime for value in image], float)
