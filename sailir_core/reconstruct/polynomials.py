"""The polynomials behind a black box, with rational coefficients, from as many primes as each needs."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from sailir_core import machine
from sailir_core.arithmetic.lanes import LANES, Integers, Residues
from sailir_core.errors import Unlucky
from sailir_core.reconstruct.centred_numbers import lifted_around_centre
from sailir_core.reconstruct.grid import Exponents
from sailir_core.reconstruct.interpolation import ROWS_AT_ONCE, Interpolation, degree_bounds
from sailir_core.reconstruct.rational_numbers import PRIME_BITS, Lifted, Lifter
from sailir_core.reconstruct.sampling import LEAST_STAGE, Sampler
from sailir_core.tape.black_box import BlackBox

THREAD_RESIDUES = 2000  # A function with fewer spends its time in Python, where threads would only wait for each other.

T = TypeVar("T")


def polynomials(
    box: BlackBox,
    variables: int,
    totals: Integers,
    sampler: Sampler,
    accept: Callable[[int, Exponents, Lifted], T | None],
    monic: bool = False,
    cuts: Integers | None = None,
    bits: np.ndarray | None = None,
    has_all_powers: bool = False,
) -> list[T]:
    """What `accept` makes of each function's number, exponents and coefficients. It returns None for a wrong guess.

    `totals` are the total degrees. With `monic`, a function may have another constant factor for each prime.
    A function leaves out the powers of the first variable from its `cuts` on. `bits` are guesses at the length of
    their numbers, from which the sampler is told how much is left to do. `has_all_powers` is for `Interpolation`.
    """
    subsets, bounds = degree_bounds(box, variables, totals, sampler)
    degrees = bounds[:, :variables]
    alike = np.lexsort([*degrees.T, totals, *(degrees > 0).T])
    images = dict[int, Residues].fromkeys(alike.tolist(), np.empty((0, 0)))  # [prime, term]
    guesses = np.zeros(len(box), np.int64) if bits is None else (bits // PRIME_BITS).astype(np.int64)
    found, monomials = dict[int, T](), dict[int, Exponents]()
    primes: list[int] = []
    interpolation = Interpolation(box.select(alike), subsets, bounds[alike], has_all_powers, sampler)
    next_try, waiting, wasted = 1, alike, 0.0  # batches, on functions that were already found

    def settle(function: int, exponents: Exponents, image: Residues) -> None:
        if cuts is not None:
            exponents, image = (each[exponents[:, 0] < cuts[function]] for each in (exponents, image))
        if not len(image) or not np.array_equal(monomials.get(function, exponents), exponents):
            raise Unlucky
        row, monomials[function] = _monic(image, prime) if monic else image, exponents
        images[function] = np.concatenate([images[function].reshape(-1, len(row)), row[None]])
        # Tries that fail are dear, so they are rare until the primes reach the guess.
        is_due = len(primes) >= guesses[function] or len(primes).bit_count() == 1
        if lift and is_due and (lifted := lift(images[function])) and not offer(function, lifted) and lifted.certain:
            raise Unlucky

    def offer(function: int, lifted: Lifted | None) -> bool:
        if lifted and (result := accept(function, monomials[function], lifted)) is not None:
            found[function] = result
            del images[function], monomials[function]
        return function in found

    def centre(function: int) -> bool:
        assert lift
        return offer(function, lifted_around_centre(lift, monomials[function], images[function]))

    machine.return_memory()
    while images:
        primes.append(prime := sampler.fresh_prime())
        lift = Lifter(primes) if len(primes) == next_try else None
        next_try += min(1 + len(primes) // 16, (1 << len(primes).bit_length()) - len(primes)) if lift else 0
        if wasted >= LEAST_STAGE:
            kept = np.flatnonzero([function in images for function in waiting.tolist()])
            interpolation.keep(kept, [monomials[function] for function in images])
            waiting, wasted = np.array(list(images)), 0.0
            machine.return_memory()
        guess = int(guesses[list(images)].max())
        expected = 0 if bits is None else _primes_left(guess, len(primes), totals, len(found))
        long, terms = list[tuple[int, Exponents, Residues]](), 0
        for function, (exponents, image) in zip(waiting.tolist(), interpolation.modulo(prime, expected), strict=True):
            if function in found:
                continue
            if len(image) * len(primes) < THREAD_RESIDUES:
                settle(function, exponents, image)
            else:
                long.append((function, exponents, image))
                terms += len(image)
            if len(long) >= 2 * sampler.threads and terms > ROWS_AT_ONCE * sampler.threads:
                sampler.map(lambda own: settle(*own), long[::-1])  # the longest first
                long, terms = [], 0
        sampler.map(lambda own: settle(*own), long[::-1])
        # The highest function sets the cost of another prime, so the others are tried only if it needs none.
        if lift and variables and 0 < len(images) <= interpolation.samples and centre(max(images, key=totals.item)):
            sampler.map(centre, [*reversed(images)])
        wasted += (1 - len(images) / len(waiting)) * (interpolation.samples / LANES + 1)
    return [found[function] for function in range(len(box))]


def _primes_left(guess: int, taken: int, totals: Integers, found: int) -> int:
    """With the one just taken. Past the guess, numbers grow with the degree as in the functions that were found."""
    if taken > guess + 1:
        reached = int(np.sort(totals)[found - 1]) if found else 0
        guess = min(taken * int(totals.max()) // max(reached, 1), 2 * taken) - 2
    return max(guess + 2 - taken, 1)


def _monic(image: Residues, prime: int) -> Residues:
    inverse = pow(int(image[-1]), -1, prime)
    return np.array([int(value) * inverse % prime for value in image], float)
