"""Rational numbers with a common denominator, from their residues modulo several primes."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import accumulate
from math import gcd, prod
from operator import mul
from typing import Any

import numpy as np

from sailir_core.arithmetic.kernels import kernel
from sailir_core.arithmetic.lanes import PRIME_LIMIT, Integers, Residues, centred, muladd

MANY = 32
BASE_DIGITS, BASE = 8, 10**8  # Numbers are printed from limbs of this many decimal digits.
HALF = 2**25  # A Garner digit is split here, so that the products of its halves with limbs can be summed in 63 bits.


def fractions(value: Any, modulus: Any) -> Iterator[tuple[Any, Any, Any]]:
    """Euclid's algorithm, on integers or on polynomials: the fractions that equal the value, with falling numerator.

    Each is a numerator, a denominator, and a quotient that is about the modulus over their product.
    """
    above, below, before, denominator = modulus, value % modulus, modulus * 0, modulus**0
    while below:
        quotient, rest = divmod(above, below)
        yield below, denominator, quotient
        above, below, before, denominator = below, rest, denominator, before - quotient * denominator


def denominator_of(value: int, modulus: int, margin: int) -> int | None:
    """That of a fraction with this residue, if one has numerator times denominator below about modulus / margin."""
    if not value % modulus:
        return 1
    size = modulus.bit_length() // 32 + 1
    limbs = np.frombuffer(b"".join(x.to_bytes(4 * size, "little") for x in (modulus, value % modulus)), "<u4")
    if not _has_quotient(limbs.astype(np.int64).reshape(2, size), min(margin, 2**30)):
        return None
    return next((abs(denominator) for _, denominator, quotient in fractions(value, modulus) if quotient > margin), None)


@kernel
def _has_quotient(pair: Integers, least: int) -> bool:
    """Whether Euclid's algorithm meets one of about that size or more. Most tries fail, and this fails quickly.

    `pair` is [number, limb], with the larger number first, in limbs of 32 bits from the lowest. It is overwritten.
    """
    above, below, top = pair[0], pair[1], pair.shape[1] - 1
    while True:
        while not above[top]:
            top -= 1
        large = small = 0.0
        for limb in range(top, max(top - 3, -1), -1):
            large, small = large * 2**32 + above[limb], small * 2**32 + below[limb]
        if large > 0.99 * least * small:
            return bool(below.any())
        quotient, carry = max(int(large / small - 0.001), 1), 0  # If it is one short, the next turn makes up for it.
        for limb in range(top + 1):
            carry += above[limb] - quotient * below[limb]
            above[limb], carry = carry & 2**32 - 1, carry >> 32
        limb = top
        while limb and above[limb] == below[limb]:
            limb -= 1
        if above[limb] < below[limb]:
            above, below = below, above


class Lifter:
    """The common denominator is found on a few of the numbers, so the rest need only half the usual primes."""

    def __init__(self, primes: Sequence[int]) -> None:
        self.primes, self.modulus = primes, prod(primes)
        self.margin = 2 ** min(10 + 3 * len(primes), 32)  # odds against a false find, which the caller rejects
        self._moduli = np.array(primes, float)
        self._inverses = np.array([[centred(pow(q, -1, p), p) if q != p else 0 for q in primes] for p in primes], float)

    def __call__(self, residues: Residues) -> "Lifted | None":
        """Takes a row for each prime. Works from the last column, where a polynomial's smallest numbers tend to be."""
        denominator, digits, before = 1, np.empty(residues.shape, np.int64), residues.shape[1]
        while (large := self.expand(residues, denominator, self.margin, digits)) >= 0:
            more = large < before and denominator_of(self.number(digits[:, large].tolist()), self.modulus, self.margin)
            if not more:  # Among many numbers, it is no chance if all are below a quarter of the modulus.
                if residues.shape[1] < MANY or self.expand(residues, denominator, 4, digits) >= 0:
                    return None
                break
            denominator, before = denominator * more, large
        return Lifted(self, residues, digits, denominator)

    def expand(self, residues: Residues, factor: int, margin: int, digits: Integers) -> int:
        """As `_digits`, of the residues times a factor."""
        scale = np.array([factor % prime for prime in self.primes], float)
        return _digits(residues, scale, self._moduli, self._inverses, margin, digits)

    def number(self, digits: Any) -> Any:
        number = digits[-1]
        for place in range(len(digits) - 2, -1, -1):
            number = number * self.primes[place] + digits[place]
        return number

    @cached_property
    def limbs(self) -> Integers:
        """[half of a digit, limb]: what that half is worth, lowest limb first."""
        worths = [x * half for x in accumulate(self.primes[:-1], mul, initial=1) for half in (1, HALF)]
        limbs, left = [], np.array(worths, object)
        for _ in range(2 * len(self.primes)):  # A prime is below BASE^2.
            limbs.append(left % BASE)
            left //= BASE
        return np.array(limbs, np.int64).T.copy()


class Lifted:
    """Whole numbers over a denominator. Making Python's integers of their digits is slow, and holds the GIL."""

    def __init__(self, lifter: Lifter, residues: Residues, digits: Integers, denominator: int) -> None:
        self.lifter, self._residues, self.digits, self.denominator = lifter, residues, digits, denominator

    @cached_property
    def numerators(self) -> list[int]:
        digits = self.digits
        return list((digits[0] if len(digits) == 1 else self.lifter.number(digits.astype(object))).tolist())

    @property
    def certain(self) -> bool:
        """Whether a whole prime was to spare, so that more primes will give the same."""
        spare = self.lifter.modulus // self.lifter.primes[-1]
        return not self.digits[-1].any() and max(map(abs, self.numerators)) * self.denominator < spare

    def numerator(self, column: int) -> int:
        return int(self.lifter.number(self.digits[:, column].tolist()))

    def modulo(self, modulus: int) -> Residues:
        """The numerators, modulo any number below PRIME_LIMIT."""
        return _modulo(self.digits, np.array([p % modulus for p in self.lifter.primes], float), float(modulus))

    def content(self) -> int:
        """The greatest common divisor of the numerators."""
        count = self.digits.shape[1]
        multiple = gcd(*map(self.numerator, {0, count // 3, count // 2, count - 1}))
        if multiple >= PRIME_LIMIT // 4:
            return gcd(multiple, *self.numerators)
        return multiple if multiple == 1 else gcd(multiple, int(np.gcd.reduce(self.modulo(multiple).astype(np.int64))))

    def digits_over(self, divisor: int) -> Integers:
        """Those of the numerators over one of their common divisors."""
        if abs(divisor) == 1:
            return self.digits * divisor
        digits, factor = np.empty_like(self.digits), self.denominator * pow(divisor, -1, self.lifter.modulus)
        self.lifter.expand(self._residues, factor, 1, digits)
        return digits


@kernel
def _digits(
    residues: Residues, scale: Residues, primes: Residues, inverses: Residues, margin: int, digits: np.ndarray
) -> int:
    """Garner's signed digits of each scaled column, from the last. Stops at one that is not small, and returns it.

    `residues` and `digits` are [prime, column], `scale` is [prime], and `inverses[p, q]` is 1/q modulo p.
    """
    for column in range(residues.shape[1] - 1, -1, -1):
        for row in range(len(primes)):
            digit = muladd(residues[row, column], scale[row], 0.0, primes[row])
            for lower in range(row):
                digit = muladd(digit - digits[lower, column], inverses[row, lower], 0.0, primes[row])
            digits[row, column] = digit - primes[row] * np.rint(digit / primes[row])
        if abs(digits[-1, column]) > primes[-1] / margin:
            return column
    return -1


@kernel
def _modulo(digits: Integers, primes: Residues, modulus: float) -> Residues:
    """[column], from Garner's digits [prime, column] and the primes' own residues."""
    residues = np.zeros(digits.shape[1])
    for row in range(len(digits) - 1, -1, -1):
        for column in range(len(residues)):
            residues[column] = muladd(residues[column], primes[row], float(digits[row, column]), modulus)
    return residues
