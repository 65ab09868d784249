"""Sums of integrals with coefficients."""

import re
from collections.abc import Iterator
from fractions import Fraction
from operator import sub
from typing import NamedTuple

from sailir_core.arithmetic.limited import Powers
from sailir_core.arithmetic.rational import Rational
from sailir_core.errors import InputError
from sailir_core.family.family import Family, Pair, Topology
from sailir_core.family.integral import Combination, Indices, Integral, Sum
from sailir_core.family.numerators import in_lines, shifted
from sailir_core.formats.expression import NAME, Reader, quoted, tokens
from sailir_core.formats.integrals import IntegralReader
from sailir_core.formats.roots import simplified
from sailir_core.formats.sum_factors import ScalarReader

MAX_SHIFT = 20
_INTEGRAL = rf"{NAME}\s*+(?:\[[^\[\]]*+\]|\([-+0-9,\s]*+\))"
SHIFTED = re.compile(rf"dim\s*+[\[(]\s*+({_INTEGRAL})\s*+,\s*+d\s*+([-+]\s*+[0-9]{{1,9}}+)\s*+[\])]")


class Shifted(NamedTuple):
    """An integral in d + `by` dimensions."""

    integral: Integral
    by: int

    def __str__(self) -> str:
        return f"dim[{self.integral},d{self.by:+}]"


# A coefficient for each integral, and under None for a term that has no integral.
ParsedSum = dict[Integral | Shifted | None, Rational]


class SumReader(Reader[ParsedSum]):
    def __init__(self, topology: Topology, integrals: IntegralReader) -> None:
        self.integrals, self.scalars = integrals, ScalarReader(topology)
        self.one, self.functions = self.scalars.base(1), self.scalars.functions
        self.tokens = tokens(f"{self.scalars.call_pattern}|{SHIFTED.pattern}|{_INTEGRAL}|{self.scalars.atom_pattern}")

    def terms(self, text: str, name: str = "") -> ParsedSum:
        self.scalars.origin = name, text
        self.scalars.admit(text)
        terms = self.evaluate(text)
        if terms.pop(None, 0):
            raise InputError(f"{quoted(text.strip())} has a term without an integral")
        return terms

    def named(self, name: str, terms: ParsedSum) -> Sum:
        """In plain integrals. Its coefficients share a field, which has no further symbol that they do not hold."""
        total: Combination = {}
        try:
            for key, factor in terms.items():
                for integral, x in self._plain(key, factor) if key and factor else ():
                    total[integral] = self.scalars.add(total[integral], x) if integral in total else x
            if self.scalars.field is not self.scalars.base:
                total = {integral: simplified(x) for integral, x in total.items()}
                field = self.scalars.base.widened({symbol for x in total.values() for symbol in x.used})
                total = {integral: field.of(x) for integral, x in total.items()}
        except (InputError, ZeroDivisionError) as error:
            raise InputError(f"cannot read {quoted(name)}: {getattr(error, 'reason', 'it divides by zero')}") from None
        return Sum(name, tuple((integral, x) for integral, x in total.items() if x))

    def shifted(self, match: re.Match[str]) -> Shifted:
        integral, by = self.integrals.read(match[1]), int("".join(match[2].split()))
        if by % 2 or abs(by) > MAX_SHIFT:
            raise InputError(f"the dimension can be shifted by an even number from -{MAX_SHIFT} to {MAX_SHIFT}")
        if not self.integrals.families[integral.family].loops:
            raise InputError("the integrals of a user-defined system have no dimension to shift")
        return Shifted(integral, by)

    def atom(self, token: str) -> ParsedSum:
        if not (token[:1].isalpha() and token[-1] in "])") or self.scalars.product_pattern.fullmatch(token):
            return {None: self.scalars.atom(token)}
        return {self.shifted(match) if (match := SHIFTED.fullmatch(token)) else self.integrals.read(token): self.one}

    def add(self, a: ParsedSum, b: ParsedSum) -> ParsedSum:
        """Adds into `a`, which no one else holds."""
        for key, value in b.items():
            a[key] = self.scalars.add(a[key], value) if key in a else value
        return a

    def product(self, factors: Powers[ParsedSum]) -> ParsedSum:
        scalars = [(base[None], power) for base, power in factors if len(base) == 1 and None in base]
        factor = self.scalars.product(scalars) if scalars else self.one
        if len(scalars) == len(factors):
            return {None: factor}
        (terms, power), *others = ((base, power) for base, power in factors if any(base))
        if power != 1 or others:
            inverse = power < 0 or any(power < 0 for _, power in others)
            raise InputError("it divides by an integral" if inverse else "it multiplies two integrals")
        return {key: factor if x is self.one else self.scalars.multiply(factor, x) for key, x in terms.items()}

    def call(self, name: str, arguments: list[ParsedSum]) -> ParsedSum:
        if any(map(any, arguments)):
            raise InputError(f"an integral stands inside {name}")
        return {None: self.scalars.call(name, [argument[None] for argument in arguments])}

    def constant(self, a: ParsedSum) -> Fraction | None:
        return None if any(a) else self.scalars.constant(a[None])

    def _plain(self, key: Integral | Shifted, factor: Rational) -> Iterator[tuple[Integral, Rational]]:
        """Scalar products belong to the integrand, so they are put in before its dimension is shifted."""
        integral, by = key if isinstance(key, Shifted) else (key, 0)
        products = [] if self.scalars.field is self.scalars.base else [name for name in factor.used if "." in name]
        if not products and not by:
            yield integral, factor
            return
        family, terms = self.integrals.families[integral.family], dict[Indices, Rational]({integral.indices: factor})
        if products:
            powers = in_lines(family, factor, {name: _pair(family, name) for name in products})
            terms = {tuple(map(sub, integral.indices, own)): x for own, x in powers.items()}
        for start, x in terms.items():
            for indices, share in shifted(family, start, by // 2).items() if by else [(start, None)]:
                self.scalars.spend_on(term := self.scalars.multiply(x, share) if share else x)
                yield self.integrals.checked(Integral(family.name, indices)), term


def _pair(family: Family, product: str) -> Pair:
    if foreign := [name for name in product.split(".") if name not in family.momenta]:
        raise InputError(f"{foreign[0]} is not a loop momentum of {family.name}")
    first, second = sorted(map(family.momenta.index, product.split(".")))
    return first, second
