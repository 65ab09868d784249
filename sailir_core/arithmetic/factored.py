"""A rational function kept as a product, as reconstruction finds it and results are written."""

from contextlib import suppress
from fractions import Fraction
from functools import cache, cached_property
from math import prod
from typing import Any

from flint import fmpq_mpoly, fmpq_mpoly_ctx, fmpz_mpoly, fmpz_mpoly_ctx, fmpz_poly, nmod_poly

from sailir_core.arithmetic.rational import Point, Rational, residue

LONG = 64  # Numerators of more terms seldom shrink: factoring them saved 2% of the text and tripled the writing time.
SIEVE = (41, 43, 53, 59, 61, 67, 71, 73)  # primes


class Factor:
    """One object for all the coefficients that have it, so that work on it can be remembered."""

    parts: list[tuple[str, int]] | None = None  # as it is written, with their powers; none if that is whole and long

    def __init__(self, polynomial: fmpz_mpoly) -> None:
        self._polynomial, self.length = polynomial, len(polynomial)

    @property
    def polynomial(self) -> fmpz_mpoly:
        return self._polynomial

    def text(self) -> str:
        return str(self._polynomial).replace(" ", "")


FactorPowers = tuple[tuple[Factor, int], ...]


class Factored(Rational):
    """A non-zero constant times powers of primitive polynomials with positive leading coefficients.

    Reconstruction makes them coprime, and those with negative powers irreducible. The coefficients of a result share
    them, which takes far less memory than their products would: they are multiplied out only when asked for.
    """

    text = ""  # once it has been written, but for a long numerator; equal coefficients of a result are one object

    def __init__(self, ring: fmpz_mpoly_ctx, constant: Fraction, factors: FactorPowers) -> None:
        self.ring, self.constant, self.factors = ring, constant, factors

    @cached_property
    def _expanded(self) -> Rational:
        return Rational(self._product(self.constant.numerator, 1), self._product(self.constant.denominator, -1))

    @property
    def numerator(self) -> fmpz_mpoly:
        return self._expanded.numerator

    @property
    def denominator(self) -> fmpz_mpoly:
        return self._expanded.denominator

    def _product(self, start: int, sign: int) -> fmpz_mpoly:
        powers = (factor.polynomial ** abs(power) for factor, power in self.factors if power * sign > 0)
        return prod(powers, start=self.ring.constant(start))

    @property
    def symbols(self) -> tuple[str, ...]:
        return _names(self.ring)

    def __bool__(self) -> bool:
        return True

    def at(self, point: Point) -> int:
        values, prime = [point.values[name] for name in self.symbols], point.prime
        parts: list[Any] = [self.constant.numerator, self.constant.denominator]
        for factor, power in self.factors:
            parts[power < 0] *= pow(int(factor.polynomial(*values)), abs(power), prime)
        return parts[0] * residue(Fraction(1, parts[1]), prime) % prime


@cache
def _names(ring: fmpz_mpoly_ctx) -> tuple[str, ...]:
    return ring.names()


def primitive_part(polynomial: fmpz_mpoly) -> tuple[int, fmpz_mpoly]:
    """The content, with the sign of the leading number, and what is left."""
    content, rest = polynomial.primitive()
    return (int(content), rest) if rest.leading_coefficient() > 0 else (-int(content), -rest)


def irreducible_factors(polynomial: fmpz_mpoly) -> tuple[int, list[tuple[fmpz_mpoly, int]]]:
    """The content, and the primitive factors with their powers."""
    if _is_irreducible_in_a_symbol(polynomial) or _is_irreducible_on_a_line(polynomial):  # as nearly all numerators are
        content, primitive = primitive_part(polynomial)
        return content, [(primitive, 1)]
    with suppress(OverflowError):  # as python-flint raises while sorting factors that have large coefficients
        content, factors = polynomial.factor()
        return int(content), factors
    ring = polynomial.context()
    content, factors = fmpq_mpoly(polynomial, fmpq_mpoly_ctx.from_context(ring)).factor()
    return int(content.p), [(ring.from_dict({powers: c.p for powers, c in f.terms()}), n) for f, n in factors]


def _is_irreducible_in_a_symbol(polynomial: fmpz_mpoly) -> bool:
    """It is a*x + b, where a and b have no factor in common."""
    degrees = polynomial.degrees()
    return 1 in degrees and polynomial.gcd(polynomial.derivative(degrees.index(1))).is_constant()


def _is_irreducible_on_a_line(polynomial: fmpz_mpoly) -> bool:
    """With its whole degree. Then it is irreducible. It shows in the degrees of the factors modulo a few primes."""
    if len(polynomial) < 3:
        return False
    if len(restricted := polynomial.compose(*_line(polynomial.context().nvars()))) <= polynomial.total_degree():
        return False
    line = fmpz_poly(restricted.coeffs())
    possible = (1 << line.degree()) - 2  # a bit for each degree that a proper factor may have
    for prime in SIEVE:
        if possible and (image := nmod_poly(line, prime)).degree() == line.degree():
            sums = 1
            for factor, power in image.factor()[1]:
                for _ in range(power):
                    sums |= sums << factor.degree()
            possible &= sums
    return not possible


@cache
def _line(size: int) -> list[fmpz_mpoly]:
    step = fmpz_mpoly_ctx.get(("x",)).gen(0)
    return [step * (2 * n * n + 1) + (3 + 4 * n**3 + n) for n in range(size)]
