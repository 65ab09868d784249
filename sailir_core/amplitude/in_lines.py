"""Writes the terms of an amplitude in the lines of a family, whose variables take the places of the scalar products."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache, reduce
from math import comb, lcm, prod
from operator import add

import numpy as np
from flint import fmpz_mpoly, fmpz_mpoly_ctx

from sailir_core.amplitude.integrands import LinePowers, LoopProducts
from sailir_core.amplitude.placing import Placement
from sailir_core.amplitude.propagators import Propagator
from sailir_core.arithmetic.pairwise import in_pairs
from sailir_core.arithmetic.rational import Rational
from sailir_core.errors import InputError
from sailir_core.family.family import Family
from sailir_core.family.identities import products_in_lines
from sailir_core.family.integral import Indices, sector_of
from sailir_core.family.sectors import sectors

MAX_TERMS = 20_000_000  # that one product of scalar products may become


class InLines:
    """For the diagrams that have one place."""

    def __init__(self, products: LoopProducts, place: Placement) -> None:
        self.products, self.family = products, place.family
        gram, below = _gram(products, place.family)
        scale = lcm(*(x.denominator for x in place.momenta.flat))
        whole = np.vectorize(int, [object])(place.momenta * scale)
        moved = whole @ gram @ whole.T
        self._above, self._below = [moved[pair] for pair in products.loops.pairs], below * scale**2
        self._symbols = products.field.ring.gens()[products.count :]
        self._homogeneous = fmpz_mpoly_ctx.get(("x", 1 + len(products.field.symbols)), "lex")
        self._variables = len({powers for each in self._above for powers in each.monoms()})
        self._line = cache(self._moved_line)

    def polynomial(self, polynomial: fmpz_mpoly) -> tuple[fmpz_mpoly, fmpz_mpoly]:
        """Its numerator and denominator."""
        count, monomials = self.products.count, polynomial.monoms()
        ranks = [sum(powers[:count]) for powers in monomials]
        rank = int(max(ranks))
        if comb(rank + self._variables, rank) > MAX_TERMS < max(map(self._terms, monomials)):
            raise InputError(f"a numerator of rank {rank} is too large to write in the lines of a family")
        terms = zip(monomials, ranks, polynomial.coeffs(), strict=True)
        homogeneous = self._homogeneous.from_dict({(*powers, rank - own): x for powers, own, x in terms})
        return homogeneous.compose(*self._above, *self._symbols, self._below), self._below**rank

    def _terms(self, powers: tuple[int, ...]) -> int:
        return prod(comb(int(n) + len(each), len(each)) for n, each in zip(powers, self._above, strict=False))

    def vanishes(self, powers: LinePowers) -> bool:
        return sectors(self.family).vanishes(sum(1 << self._line(each)[0] for each in powers))

    def propagators(self, powers: LinePowers, factor: Rational) -> tuple[fmpz_mpoly, fmpz_mpoly]:
        """The numerator and denominator of their product with the factor."""
        factor = self.products.field.of(factor)
        above, below = factor.numerator, factor.denominator
        for propagator, power in powers.items():
            line = self._line(propagator)[1]
            above, below = above * line.denominator**power, below * line.numerator**power
        return above, below

    def _moved_line(self, propagator: Propagator) -> tuple[int, Rational]:
        own = self.products.of_propagator(propagator)
        line = Rational(*self.polynomial(own.numerator)) / Rational(own.denominator, own.denominator**0)
        (powers,) = self.products.split(line.numerator)  # The change of momenta makes it a multiple of one line.
        return powers.index(1), line


def _gram(products: LoopProducts, family: Family) -> tuple[np.ndarray, fmpz_mpoly]:
    """The scalar products of the family's momenta, over one denominator."""
    variables, size = [*products.of_pair.values(), products.field(1)], len(family.momenta)
    values = {
        pair: reduce(add, (variables[line] * products.field.of(x) for line, x in shares.items()))
        for pair, shares in products_in_lines(family).items()
    }
    below = reduce(lambda a, b: a * b / a.gcd(b), (value.denominator for value in values.values()))
    gram = np.empty((size, size), object)
    for (i, j), value in values.items():
        gram[i, j] = gram[j, i] = value.numerator * (below / value.denominator)
    return gram, below


class Total:
    """A sum of quotients in one family's lines. Only those whose denominators differ by a monomial are added early."""

    def __init__(self, products: LoopProducts, family: Family) -> None:
        self.products, self.family = products, family
        self._quotients = defaultdict[str, list[Rational]](list)
        self._denominators: dict[str, fmpz_mpoly] = {}

    def add(self, above: fmpz_mpoly, below: fmpz_mpoly) -> None:
        monomial = below.term_content() * (1 if below.leading_coefficient() > 0 else -1)
        name = str(rest := below / monomial)
        self._denominators[name] = rest
        self._quotients[name].append(Rational(above, monomial))

    def coefficients(self) -> Iterator[tuple[Indices, Rational]]:
        """Of the integrals that are not scaleless."""
        parts = defaultdict[Indices, list[Rational]](list)
        for name, quotients in self._quotients.items():
            total = in_pairs(add, quotients)
            ((lines, below),) = self.products.split(total.denominator * self._denominators[name]).items()
            for numerators, above in self.products.split(total.numerator).items():
                indices = tuple(a - b for a, b in zip(lines, numerators, strict=True))
                if not sectors(self.family).vanishes(sector_of(indices)):
                    parts[indices].append(Rational(above, below))
        return ((indices, total) for indices, own in parts.items() if (total := in_pairs(add, own)))
