"""An amplitude as it comes out of diagrams: polynomials in scalar products, over propagators."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from flint import fmpz_mpoly
from flint.utils.flint_exceptions import DomainError

from sailir_core.amplitude.propagators import Loops, Propagator
from sailir_core.arithmetic.rational import Field, Rational
from sailir_core.family.family import Line

LinePowers = dict[Propagator, int]  # all are positive


class LoopProducts:
    """Functions of the scalar products that hold a loop momentum, and after them of the coefficients' symbols."""

    def __init__(self, loops: Loops, scalars: Field) -> None:
        self.loops, self.scalars, self.count = loops, scalars, len(loops.pairs)
        momenta = loops.family.momenta
        self.field = Field([*(f"{momenta[i]}.{momenta[j]}" for i, j in loops.pairs), *scalars.symbols])
        self.of_pair = dict(zip(loops.pairs, map(self.field.symbol, self.field.symbols), strict=False))
        self.of_propagator = cache(lambda propagator: self.of_line(propagator.line))
        self.up_to_sign = cache(lambda propagator: frozenset([own := self.of_propagator(propagator), -own]))

    def of_line(self, line: Line) -> Rational:
        terms = (self.of_pair[pair] * self.field.of(factor) for pair, factor in line.products.items())
        return sum(terms, self.field.of(line.constant))

    def holds_loops(self, polynomial: fmpz_mpoly) -> bool:
        return max(polynomial.degrees()[: self.count], default=0) > 0

    def split(self, polynomial: fmpz_mpoly) -> dict[tuple[int, ...], fmpz_mpoly]:
        """The coefficient of each monomial of the scalar products."""
        parts, count = defaultdict[tuple[int, ...], dict](dict), self.count
        for powers, number in zip(polynomial.monoms(), polynomial.coeffs(), strict=True):
            parts[powers[:count]][powers[count:]] = number
        return {tuple(map(int, powers)): self.scalars.ring.from_dict(part) for powers, part in parts.items()}


class IntegrandTerm(NamedTuple):
    """The denominator holds no loop momentum. It is not cancelled, which in so many variables would be slow."""

    numerator: fmpz_mpoly
    denominator: fmpz_mpoly
    powers: LinePowers


class Amplitude(NamedTuple):
    name: str
    products: LoopProducts
    terms: Sequence[IntegrandTerm]


def cancelled(term: IntegrandTerm, products: LoopProducts) -> IntegrandTerm | None:
    """Without the propagators that divide its numerator. None if that removes a cut."""
    if len({*map(products.up_to_sign, term.powers)}) < len(term.powers):
        return term  # They pinch, and which of them went would change the result.
    (above, below, _), powers = term, {}
    for propagator, power in term.powers.items():
        line = products.of_propagator(propagator)
        try:
            while power and len(above) >= min(len(line.numerator), 2):
                above, power = above / line.numerator * line.denominator, power - 1
        except DomainError:
            pass
        if power:
            powers[propagator] = power
        elif propagator.cut:
            return None
    return IntegrandTerm(above, below, powers)
