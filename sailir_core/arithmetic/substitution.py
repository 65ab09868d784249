"""Changing the variables of factored functions, and adding their products, without ever expanding a denominator."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from fractions import Fraction
from functools import cache, lru_cache
from itertools import permutations
from math import lcm, prod
from typing import NamedTuple

from flint import fmpq_mpoly, fmpq_mpoly_ctx, fmpz_mpoly
from flint.utils.flint_exceptions import DomainError

from sailir_core.arithmetic.factored import Factor, Factored, irreducible_factors, primitive_part
from sailir_core.arithmetic.rational import Field, Rational, cleared

SHORT = 8  # Numerators of up to this many terms are factored too.


class Product(NamedTuple):
    constant: Fraction
    powers: Counter[Factor]  # of irreducible factors, each of which is one object
    rest: fmpz_mpoly


class Products:
    """Its results share their irreducible factors, as those of a reconstruction do."""

    def __init__(self, field: Field) -> None:
        self.field, self.one, self._factors = field, field.ring.constant(1), dict[str, Factor]()
        self.polynomial = cache(lambda factor: factor.polynomial)  # A long one would be read from its text each time.
        self._power = cache(lambda factor, power: factor.polynomial**power)

    def factored(self, polynomial: fmpz_mpoly, whole: bool) -> Product:
        """Only a short one is factored, unless that is asked for."""
        if not whole and len(polynomial) > SHORT:
            return Product(Fraction(1), Counter(), polynomial)
        content, parts = irreducible_factors(polynomial)
        powers = {self._factors.setdefault(str(part), Factor(part)): power for part, power in parts}
        return Product(Fraction(content), Counter(powers), self.one)

    def total(self, pairs: Sequence[tuple[Product, Product]]) -> Factored | None:
        """The sum of the pairs' products, in lowest terms. None if it is zero."""
        constants, powers = [a.constant * b.constant for a, b in pairs], [a.powers.copy() for a, _ in pairs]
        for own, (_, b) in zip(powers, pairs, strict=True):
            own.update(b.powers)
        common = {f: min(own[f] for own in powers) for f in dict.fromkeys(f for own in powers for f in own)}
        below, rest = lcm(*(constant.denominator for constant in constants)), self.one * 0
        for constant, own, (a, b) in zip(constants, powers, pairs, strict=True):
            raised = (self._power(f, own[f] - least) for f, least in common.items() if own[f] > least)
            rest += prod(raised, start=b.rest * int(constant * below)) * a.rest
        if rest.is_zero():
            return None
        # A factor can divide the sum only if two terms lack it, or if the other function of a pair may have it.
        for factor, least in common.items() if not rest.is_constant() else ():
            lacking = [pair for pair, own in zip(pairs, powers, strict=True) if own[factor] == least]
            if lacking[1:] or any(a.powers[factor] < 0 and len(b.rest) > 1 for a, b in permutations(lacking[0])):
                with suppress(DomainError):
                    while True:
                        rest /= factor.polynomial
                        common[factor] += 1
        content, rest = primitive_part(rest)
        factors = [(factor, power) for factor, power in common.items() if power]
        factors += [] if rest.is_constant() else [(Factor(rest), 1)]
        return Factored(self.field.ring, Fraction(content, below), tuple(factors))


class Substitution:
    """Puts polynomials in place of some symbols. Raises ZeroDivisionError if a denominator vanishes."""

    def __init__(self, products: Products, values: Mapping[str, Rational]) -> None:
        self.products, field = products, products.field
        self._values = [values.get(name, field.symbol(name)) for name in field.symbols] if values else []
        self._image = lru_cache(512)(self._factor_image)  # Denominators recur, and long numerators should not stay.

    def __call__(self, function: Factored) -> Product:
        constant, powers, rest = function.constant, Counter[Factor](), self.products.one
        for factor, power in function.factors:
            image = self._image(factor, power < 0)
            if image.constant != 1:
                constant *= image.constant**power
            for part, times in image.powers.items():
                powers[part] += times * power
            if not image.rest.is_one():
                rest = image.rest**power if rest.is_one() else rest * image.rest**power
        return Product(constant, powers, rest)

    def _factor_image(self, factor: Factor, whole: bool) -> Product:
        polynomial, below = self.products.polynomial(factor), 1
        if not all(value.denominator.is_one() for value in self._values):
            wider = fmpq_mpoly_ctx.from_context(ring := polynomial.context())
            values = (fmpq_mpoly(x.numerator, wider) / x.denominator.leading_coefficient() for x in self._values)
            below, [polynomial] = cleared(ring, fmpq_mpoly(polynomial, wider).compose(*values).to_dict())
        elif self._values:
            polynomial = polynomial.compose(*(value.numerator for value in self._values))
        image = self.products.factored(polynomial, whole)
        return image._replace(constant=image.constant / below)
