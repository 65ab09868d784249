"""Rational functions of the dimension and the invariants, and the points at which they are evaluated."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Mapping, Sequence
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


def cleared(ring: fmpz_mpoly_ctx, *parts: Mapping[Any, fmpq]) -> tuple[int, list[fmpz_mpoly]]:
    """The common denominator of some polynomials, which are given as terms by powers, and each times that."""
    common = lcm(*(int(c.q) for part in parts for c in part.values()))
    return common, [ring.from_dict({powers: (c * common).p for powers, c in part.items()}) for part in parts]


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

    def widened(self, names: Iterable[str]) -> Field:
        """Symbols that it lacks come last, in alphabetical order."""
        return Field([*self.symbols, *new]) if (new := sorted(set(names).difference(self.symbols))) else self

    def of(self, value: Rational | int | Fraction) -> Rational:
        """The same function in this field, which must have the symbols that it holds."""
        if not isinstance(value, Rational):
            return self(value)
        if value.numerator.context() is self.ring:
            return value
        if not set(value.used).issubset(self.symbols):
            raise ValueError(f"{value} is not a function of {self.symbols}")
        return Rational(*(part.project_to_context(self.ring) for part in (value.numerator, value.denominator)))

    def holding(self, value: Rational) -> Rational:
        """The same function in this field, widened as far as it needs."""
        return self.widened(value.used).of(value)

    def from_plain(self, parts: Sequence[Any]) -> Rational:
        return Rational(*(self.ring.from_dict({tuple(powers): int(c, 16) for c, *powers in part}) for part in parts))


class Rational:
    """A quotient of integer polynomials in lowest terms, whose denominator has a positive leading coefficient.

    Arithmetic on functions of different fields gives one with the symbols of both.
    """

    __slots__ = ("denominator", "numerator")

    def __init__(self, numerator: fmpz_mpoly, denominator: fmpz_mpoly) -> None:
        if denominator.is_zero():
            raise ZeroDivisionError("division by zero")
        if not denominator.is_one():
            common = numerator.gcd(denominator)
            common = common if denominator.leading_coefficient() > 0 else -common
            if not common.is_one():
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

    @property
    def used(self) -> tuple[str, ...]:
        """The symbols on which it depends."""
        degrees = zip(self.symbols, self.numerator.degrees(), self.denominator.degrees(), strict=True)
        return tuple(name for name, above, below in degrees if above > 0 or below > 0)

    def _with(self, other: Rational | int | Fraction) -> tuple[Rational, Any]:
        """Both in one field. A number stays one, since it has a numerator and a denominator too."""
        if not isinstance(other, Rational) or self.numerator.context() is other.numerator.context():
            return self, other
        field = Field(self.symbols).widened(other.symbols)
        return field.of(self), field.of(other)

    def __add__(self, other: Rational | int | Fraction) -> Rational:
        a, b = self._with(other)
        if a.denominator == b.denominator:
            return Rational(a.numerator + b.numerator, a.denominator)
        return Rational(a.numerator * b.denominator + b.numerator * a.denominator, a.denominator * b.denominator)

    def __mul__(self, other: Rational | int | Fraction) -> Rational:
        a, b = self._with(other)
        return Rational(a.numerator * b.numerator, a.denominator * b.denominator)

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> Rational:
        return Rational(-self.numerator, self.denominator)

    def __sub__(self, other: Rational | int | Fraction) -> Rational:
        return self + -other

    def __rsub__(self, other: int | Fraction) -> Rational:
        return -self + other

    def __truediv__(self, other: Rational | int | Fraction) -> Rational:
        a, b = self._with(other)
        return Rational(a.numerator * b.denominator, a.denominator * b.numerator)

    def __rtruediv__(self, other: int | Fraction) -> Rational:
        return self**-1 * other

    def __pow__(self, power: int) -> Rational:
        above, below = (self.numerator, self.denominator) if power >= 0 else (self.denominator, self.numerator)
        return Rational(above ** abs(power), below ** abs(power))

    def __bool__(self) -> bool:
        return not self.numerator.is_zero()

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, (Rational, int, Fraction)):
            return NotImplemented
        a, b = self._with(other)
        return a.numerator == b.numerator and a.denominator == b.denominator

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

    def substituted(self, values: Values) -> Rational:
        """With some symbols replaced, all at once. Raises ZeroDivisionError at a pole."""
        if not (own := {name: values[name] for name in self.used if name in values}):
            return self
        numbers = {name: x for name, x in own.items() if not isinstance(x, Rational)}
        if len(numbers) < len(own):
            return self._composed(own)
        ring, fixed = self.numerator.context(), {name: fmpq(*x.as_integer_ratio()) for name, x in numbers.items()}
        wider = fmpq_mpoly_ctx.from_context(ring)
        parts = [fmpq_mpoly(part, wider).subs(fixed).to_dict() for part in (self.numerator, self.denominator)]
        return Rational(*cleared(ring, *parts)[1])

    def _composed(self, values: Values) -> Rational:
        """Both polynomials are multiplied by the same power of each value's denominator."""
        field = Field(self.symbols).widened(s for x in values.values() if isinstance(x, Rational) for s in x.used)
        images = [field.of(values[name]) if name in values else field.symbol(name) for name in self.symbols]
        highest = [*map(max, self.numerator.degrees(), self.denominator.degrees())]
        quotients = [place for place, x in enumerate(images) if not x.denominator.is_one()]
        arguments = [x.numerator for x in images] + [images[place].denominator for place in quotients]
        ring, parts = fmpz_mpoly_ctx.get(("x", len(arguments))), [self.numerator, self.denominator]
        if quotients:
            terms = ({(*n, *(highest[i] - n[i] for i in quotients)): c for n, c in part.terms()} for part in parts)
            parts = [*map(ring.from_dict, terms)]
        return Rational(*(part.compose(*arguments, ctx=field.ring) for part in parts))

    def at(self, point: Point) -> int:
        """The residue at a point. Raises ZeroDivisionError at a pole."""
        values, prime = [point.values[name] for name in self.symbols], point.prime
        above, below = (int(polynomial(*values) % prime) for polynomial in (self.numerator, self.denominator))
        return above * residue(Fraction(1, below), prime) % prime


Values = Mapping[str, Fraction | Rational]  # of some symbols
