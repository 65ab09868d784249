"""Rational numbers with a common denominator, from their residues modulo several primes."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import accumulate
from math import gcd, prod
from operator import mul
from typing import Any, NamedTuple

import numpy as np

from sailir_core.arithmetic.kernels import inlined, kernel
from sailir_core.arithmetic.lanes import PRIME_LIMIT, Integers, Residues, centred, muladd

MANY = 32
PRIME_BITS = PRIME_LIMIT.bit_length() - 1
BASE_DIGITS, BASE = 8, 10**8  # Numbers are printed from limbs of this many decimal digits.
LIMB_BITS, LIMB = 27, 2**27  # Euclid's algorithm takes these, whose products with its quotients fit 63 bits.
HALF = 2**25  # A Garner digit is split here, so that the products of its halves with limbs can be summed in 63 bits.


class Garner(NamedTuple):
    """For numbers as sums of a digit times the product of the primes before it."""

    primes: Residues
    inverses: Residues  # [q, p]: 1/q modulo p
    worths: Integers  # as `Lifter._worths`, in limbs of LIMB_BITS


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
    return next((abs(denominator) for _, denominator, quotient in fractions(value, modulus) if quotient > margin), None)


@kernel
def _cofactor(pair: Integers, margin: int) -> Integers:
    """The limbs of `denominator_of`, or none. The margin is at most 2^35.

    `pair` is [number, limb]: the modulus and a smaller value, in limbs of LIMB_BITS from the lowest. It is overwritten.
    """
    above, below, top = pair[0], pair[1], pair.shape[1] - 1
    # Euclid's cofactors alternate in sign, so their sizes only add.
    before, found, used = np.zeros(len(above) + 2, np.int64), np.zeros(len(above) + 2, np.int64), 1
    found[0] = 1
    while True:
        while not above[top]:
            top -= 1
        large = small = 0.0
        for limb in range(top, max(top - 4, -1), -1):
            large, small = large * LIMB + above[limb], small * LIMB + below[limb]
        if large >= (margin + 1) * small:
            return found[: used * below.any()]
        quotient, carry = max(int(large / small - 0.001), 1), 0  # If it is one short, the next turn makes up for it.
        for limb in range(top + 1):
            carry += above[limb] - quotient * below[limb]
            above[limb], carry = carry & LIMB - 1, carry >> LIMB_BITS
        limb = 0
        while limb < used or carry:
            carry += before[limb] + quotient * found[limb]
            before[limb], carry, limb = carry & LIMB - 1, carry >> LIMB_BITS, limb + 1
        used, limb = limb, top
        while limb and above[limb] == below[limb]:
            limb -= 1
        if above[limb] < below[limb]:
            above, below, before, found = below, above, found, before


class Lifter:
    """The common denominator is found on a few of the numbers, so the rest need only half the usual primes."""

    def __init__(self, primes: Sequence[int]) -> None:
        self.primes, self.modulus = primes, prod(primes)
        self.margin = 2 ** min(10 + 3 * len(primes), 32)  # odds against a false find, which the caller rejects
        inverses = np.array([[centred(pow(q, -1, p), p) if q != p else 0 for p in primes] for q in primes], float)
        self._garner = Garner(np.array(primes, float), inverses, self._worths(LIMB))

    def __call__(self, residues: Residues) -> "Lifted | None":
        """Takes a row for each prime."""
        digits, below = np.empty(residues.shape, np.int64), np.empty((len(residues), 1), np.int64)
        if not _lift(residues, self._garner, self.margin, digits, below):
            return None
        denominator = self.number(below[:, 0].tolist()) % self.modulus
        return Lifted(self, residues, digits, denominator)

    def expand(self, residues: Residues, factor: int, digits: Integers) -> None:
        """Fills in the digits of the residues times a factor."""
        _digits(residues, np.array([factor % p for p in self.primes], float), self._garner, 1, digits)

    def number(self, digits: Any) -> Any:
        number = digits[-1]
        for place in range(len(digits) - 2, -1, -1):
            number = number * self.primes[place] + digits[place]
        return number

    @cached_property
    def limbs(self) -> Integers:
        return self._worths(BASE)

    def _worths(self, base: int) -> Integers:
        """[half of a digit, limb]: what that half is worth, lowest limb first. The last row is the modulus."""
        worths = [x * half for x in accumulate(self.primes, mul, initial=1) for half in (1, HALF)]
        limbs, left = [], np.array(worths[:-1], object)
        for _ in range(2 * len(self.primes)):  # A prime is below the base's square.
            limbs.append(left % base)
            left //= base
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
        self.lifter.expand(self._residues, factor, digits)
        return digits


@kernel
def _lift(residues: Residues, garner: Garner, margin: int, digits: Integers, below: Integers) -> bool:
    """Fills in the digits of the numerators, by [prime, column], and of their denominator, by [prime, 1].

    Works from the last column, where a polynomial's smallest numbers tend to be.
    """
    primes, worths, before = garner.primes, garner.worths, residues.shape[1]
    scale, pair = np.ones((len(primes), 1)), np.empty((2, worths.shape[1]), np.int64)
    while True:
        large = _digits(residues, scale.ravel(), garner, margin, digits)
        if large < 0:
            break
        pair[0] = worths[-1]
        in_limbs(digits, large, worths, LIMB, pair[1])
        more = _cofactor(pair, margin) if large < before else pair[0, :0]
        if not len(more):  # Among many numbers, it is no chance if all are below a quarter of the modulus.
            if residues.shape[1] < MANY or _digits(residues, scale.ravel(), garner, 4, digits) >= 0:
                return False
            break
        factor, before = np.zeros(len(primes)), large
        for limb in more[::-1]:
            for row, prime in enumerate(primes):
                factor[row] = muladd(factor[row], LIMB, limb, prime)
        for row, prime in enumerate(primes):
            scale[row, 0] = muladd(scale[row, 0], factor[row], 0.0, prime)
    _digits(scale, np.ones(len(primes)), garner, 1, below)
    return True


@kernel
def _digits(residues: Residues, scale: Residues, garner: Garner, margin: int, digits: Integers) -> int:
    """Garner's signed digits of each scaled column, from the last. Stops at one that is not small, and returns it.

    `residues` and `digits` are [prime, column], and `scale` is [prime].
    """
    primes, left = garner.primes, np.empty(len(scale))
    for column in range(residues.shape[1] - 1, -1, -1):
        for row in range(len(primes)):
            left[row] = muladd(residues[row, column], scale[row], 0.0, primes[row])
        for row in range(len(primes)):
            digits[row, column] = digit = left[row] - primes[row] * np.rint(left[row] / primes[row])
            for higher in range(np.uint64(row + 1), np.uint64(len(primes))):  # Unsigned, it takes vectors.
                left[higher] = muladd(left[higher] - digit, garner.inverses[row, higher], 0.0, primes[higher])
        if abs(digits[-1, column]) > primes[-1] / margin:
            return column
    return -1


@inlined
def in_limbs(digits: Integers, column: int, worths: Integers, base: int, limbs: Integers) -> tuple[int, int]:
    """Writes the size of a column's number, which is not zero, and gives its sign and how many limbs it has."""
    top = len(digits) - 1
    while top and not digits[top, column]:
        top -= 1
    sign, used = np.sign(digits[top, column]), 2 * top + 2
    limbs[:] = 0
    for row in range(top + 1):
        high, low = divmod(sign * digits[row, column], HALF)
        for limb in range(2 * row + 2):
            limbs[limb] += low * worths[2 * row, limb] + high * worths[2 * row + 1, limb]
    for limb in range(used - 1):
        carry, limbs[limb] = divmod(limbs[limb], base)
        limbs[limb + 1] += carry
    while not limbs[used - 1]:
        used -= 1
    return sign, used


@kernel
def _modulo(digits: Integers, primes: Residues, modulus: float) -> Residues:
    """[column], from Garner's digits [prime, column] and the primes' own residues."""
    residues = np.zeros(digits.shape[1])
    for row in range(len(digits) - 1, -1, -1):
        for column in range(len(residues)):
            residues[column] = muladd(residues[column], primes[row], float(digits[row, column]), modulus)
    return residues
