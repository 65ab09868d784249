"""Rational functions of the dimension and the invariants, and the points at which they are evaluated."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from math import lcm
from typing import Any

from flint import fmpq, fmpq_mpoly, fmpq_mpoly_ctx, fmpz, fmpz_mpoly, fmpz_mpoly_ctx


@dataclass(frozen=True)
class Point:
    """A residue for every symbol, modulo a prime."""

    values: Mapping[str, int]
    prime: int

    @classmethod
    def generic(cls, symbols: Sequence[str], prime: int, seed: object = 0) -> Point:
        """A point with no special relation among its values, the same in every run."""
        return cls({name: digest(seed, name) % prime for name in symbols}, prime)

    @classmethod
    def drawn(cls, symbols: Sequence[str], bits: int, seed: object) -> Point:
        """The seed picks the prime too. If it holds the user's numbers, none of them can be made to vanish here."""
        return cls.generic(symbols, prime_below(2**bits - digest(seed) % 2 ** (bits - 2)), seed)


def digest(*parts: object) -> int:
    return int.from_bytes(hashlib.sha256(" ".join(map(str, parts)).encode()).digest())


def prime_below(limit: int) -> int:
    return next(number for number in range(limit - 1, 1, -1) if fmpz(number).is_prime())


def residue(value: Fraction, prime: int) -> int:
    if value.denominator % prime == 0:
        raise ZeroDivisionError(f"{value} has no residue modulo {prime}")
    return value.numerator * pow(value.denominator, -1, prime) % prime


class Field:
    """The rational functions of some symbols. `field(3)` and `field.symbol("d")` make its elements."""

    def __init__(self, symbols: Sequence[str]) -> None:
        self.symbols = tuple(symbols)
        self.ring = fmpz_mpoly_ctx.get(self.symbols, "degrevlex")

    def __reduce__(self) -> tuple[Any, ...]:
        return Field, (self.symbols,)

    def __call__(self, value: int | Fraction) -> Rational:
        return Rational(self.ring.constant(value.numerator), self.ring.constant(value.denominator))

    def symbol(self, name: str) -> Rational:
        return Rational(self.ring.gen(self.symbols.index(name)), self.ring.constant(1))

    def from_plain(self, parts: Sequence[Any]) -> Rational:
        return Rational(*(self.ring.from_dict({tuple(powers): int(c, 16) for c, *powers in part}) for part in parts))


class Rational:
    """A quotient of integer polynomials in lowest terms, whose denominator has a positive leading coefficient."""

    __slots__ = ("denominator", "numerator")

    def __init__(self, numerator: fmpz_mpoly, denominator: fmpz_mpoly) -> None:
        if denominator.is_zero():
            raise ZeroDivisionError("division by zero")
        if not denominator.is_one():
            common = numerator.gcd(denominator)
            common = common if denominator.leading_coefficient() > 0 else -common
            numerator, denominator = numerator / common, denominator / common
        self.numerator, self.denominator = numerator, denominator

    def __reduce__(self) -> tuple[Any, ...]:
        return Field(self.symbols).from_plain, (self.plain(),)

    def plain(self) -> list[list[list[Any]]]:
        """For JSON: the terms of numerator and denominator, each as a hexadecimal coefficient and then the powers."""
        parts = self.numerator, self.denominator
        return [[[hex(c), *map(int, powers)] for powers, c in part.terms()] for part in parts]

    @property
    def symbols(self) -> tuple[str, ...]:
        return self.numerator.context().names()

    def _lift(self, other: Rational | int | Fraction) -> Rational:
        return other if isinstance(other, Rational) else Field(self.symbols)(other)

    def __add__(self, other: Rational | int | Fraction) -> Rational:
        other = self._lift(other)
        crossed = self.numerator * other.denominator + other.numerator * self.denominator
        return Rational(crossed, self.denominator * other.denominator)

    def __mul__(self, other: Rational | int | Fraction) -> Rational:
        other = self._lift(other)
        return Rational(self.numerator * other.numerator, self.denominator * other.denominator)

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> Rational:
        return Rational(-self.numerator, self.denominator)

    def __sub__(self, other: Rational | int | Fraction) -> Rational:
        return self + -other

    def __rsub__(self, other: int | Fraction) -> Rational:
        return -self + other

    def __truediv__(self, other: Rational | int | Fraction) -> Rational:
        return self * self._lift(other) ** -1

    def __rtruediv__(self, other: int | Fraction) -> Rational:
        return self**-1 * other

    def __pow__(self, power: int) -> Rational:
        above, below = (self.numerator, self.denominator) if power >= 0 else (self.denominator, self.numerator)
        return Rational(above ** abs(power), below ** abs(power))

    def __bool__(self) -> bool:
        return not self.numerator.is_zero()

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Rational | int | Fraction):
            return NotImplemented
        other = self._lift(other)
        return self.numerator == other.numerator and self.denominator == other.denominator

    def __hash__(self) -> int:
        return hash(str(self))

    def __str__(self) -> str:
        text = str(self.numerator) if self.denominator.is_one() else f"({self.numerator})/({self.denominator})"
        return text.replace(" ", "")

    __repr__ = __str__

    def number(self) -> Fraction | None:
        """Its value, if it holds no symbol."""
        if self.numerator.is_constant() and self.denominator.is_constant():
            return Fraction(int(self.numerator.leading_coefficient()), int(self.denominator.leading_coefficient()))
        return None

    def derivative(self, name: str) -> Rational:
        above, below = self.numerator, self.denominator
        return Rational(above.derivative(name) * below - above * below.derivative(name), below * below)

    def substituted(self, values: Mapping[str, Fraction]) -> Rational:
        """With some symbols fixed. Raises ZeroDivisionError at a pole."""
        if self.numerator.is_constant() and self.denominator.is_constant():
            return self
        ring, fixed = self.numerator.context(), {name: fmpq(*x.as_integer_ratio()) for name, x in values.items()}
        wider = fmpq_mpoly_ctx.from_context(ring)
        parts = [fmpq_mpoly(part, wider).subs(fixed).to_dict() for part in (self.numerator, self.denominator)]
        common = lcm(*(int(c.q) for part in parts for c in part.values()))
        return Rational(*(ring.from_dict({powers: (c * common).p for powers, c in part.items()}) for part in parts))

    def at(self, point: Point) -> int:
        """The residue at a point. Raises ZeroDivisionError at a pole."""
        values, prime = [point.values[name] for name in self.symbols], point.prime
        above, below = (int(polynomial(*values) % prime) for polynomial in (self.numerator, self.denominator))
        return above * residue(Fraction(1, below), prime) % prime
