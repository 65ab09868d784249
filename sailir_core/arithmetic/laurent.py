"""The Laurent series of many factored functions, whose denominators are never multiplied out."""

from contextlib import suppress
from fractions import Fraction
from functools import cache, reduce
from math import prod
from operator import itemgetter

from flint import fmpz_mpoly
from flint.utils.flint_exceptions import DomainError

from sailir_core.arithmetic.factored import Factor, Factored, FactorPowers, primitive_part
from sailir_core.arithmetic.rational import Field, Rational
from sailir_core.arithmetic.series import Series, by_powers
from sailir_core.arithmetic.substitution import Product, Products

Orders = list[fmpz_mpoly]  # a power series, whose first term is not zero


class LaurentExpander:
    """Through one order of a variable. Functions that are one object give one series."""

    def __init__(self, field: Field, variable: str, order: int) -> None:
        self.field, self.variable, self.order, self._products = field, variable, order, Products(field)
        self._known: dict[int, tuple[Rational, Series]] = {}
        self._shared, self._inverse = cache(self._orders), cache(self._inverted)
        self._irreducible = cache(lambda factor: self._products.factored(self._shared(factor)[1][0], True))

    def __call__(self, function: Rational) -> Series:
        if not isinstance(function, Factored):
            return Series.of(function, self.variable, self.order)
        if id(function) not in self._known:
            self._known[id(function)] = function, Series(self.field, self.variable, self._terms(function))
        return self._known[id(function)][1]

    def _terms(self, function: Factored) -> dict[int, Rational]:
        lowest, sides, powers, above, below = 0, [*function.constant.as_integer_ratio()], dict[Factor, int](), [], []
        for factor, power in function.factors:
            # Reconstruction shares the poles and the shortest zeros among all functions.
            is_shared = power < 0 or factor.length <= 2
            first, orders = self._shared(factor) if is_shared else self._orders(factor)
            lowest += first * power
            if power < 0 or (is_shared and not orders[1:]):
                sides[power < 0] *= _raise(powers, self._irreducible(factor), power)
                below += [(factor, power)] * (len(orders) > 1)
            else:
                above += [orders] * power
        if (count := self.order + 1 - lowest) <= 0:
            return {}
        one, terms = self._products.one, dict[int, Rational]()
        unit, inverse = self._inverse(tuple(below), count)
        numerator = reduce(lambda a, b: _times(a, b, count), above or [[one]])[:count]
        if not unit.is_one():
            numerator = [x * unit**n for n, x in enumerate(numerator)]
        for power, polynomial in enumerate(_times(numerator, inverse, count), lowest):
            if not polynomial.is_zero():
                terms[power] = self._term(polynomial, sides, dict(powers))
            if not unit.is_one():
                sides[1] *= prod(_raise(powers, self._irreducible(factor), -1) for factor, _ in below)
        return terms

    def _term(self, polynomial: fmpz_mpoly, sides: list[int], powers: dict[Factor, int]) -> Factored:
        """The product of a polynomial, a numerator and denominator, and powers, in lowest terms."""
        content, rest = primitive_part(polynomial)
        if len(rest) > 1:
            for factor in [factor for factor, power in powers.items() if power < 0]:
                with suppress(DomainError):
                    while True:
                        rest /= factor.polynomial
                        powers[factor] += 1
        elif not rest.is_one():
            _raise(powers, self._products.factored(rest, True), 1)
            rest = self._products.one
        factors = [*filter(itemgetter(1), powers.items()), *([] if rest.is_one() else [(Factor(rest), 1)])]
        return Factored(self.field.ring, Fraction(content * sides[0], sides[1]), tuple(factors))

    def _orders(self, factor: Factor) -> tuple[int, Orders]:
        """Its lowest power of the variable, and its terms from there on."""
        found = by_powers(factor.polynomial, self.variable)
        return min(found), [found.get(n, self._products.one * 0) for n in range(min(found), max(found) + 1)]

    def _inverted(self, factors: FactorPowers, count: int) -> tuple[fmpz_mpoly, Orders]:
        """The product u of the factors' first terms; and their powers over those terms, with u times the variable
        in its place, which makes every term a polynomial.
        """
        one = self._products.one
        unit, series = (
            prod((self._shared(factor)[1][0] for factor, _ in factors), start=one),
            [one] + [one * 0] * (count - 1),
        )
        for factor, power in factors:
            orders = self._shared(factor)[1]
            higher = [x * unit**n / orders[0] for n, x in enumerate(orders[1:count], 1)]
            for _ in range(-power):
                for n in range(1, count):
                    series[n] -= sum(x * earlier for x, earlier in zip(higher, series[n - 1 :: -1], strict=False))
        return unit, series


def _raise(powers: dict[Factor, int], base: Product, power: int) -> int:
    """Adds the factors of a power, and gives its constant, or that of the inverse."""
    for factor, times in base.powers.items():
        powers[factor] = powers.get(factor, 0) + times * power
    return int(base.constant.numerator ** abs(power))


def _times(a: Orders, b: Orders, count: int) -> Orders:
    orders = range(min(len(a) + len(b) - 1, count))
    return [sum(a[j] * b[n - j] for j in range(max(n + 1 - len(b), 0), min(n + 1, len(a)))) for n in orders]
