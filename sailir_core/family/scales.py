"""At which values of the invariants a sector becomes scaleless. It is told from plain data, which a tape can store."""

from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from flint import fmpq, fmpq_mpoly, fmpq_mpoly_ctx

from sailir_core.arithmetic.rational import Field, Rational
from sailir_core.family.family import Family
from sailir_core.family.sectors import exact_monomials, is_scaleless, sectors


class Monomials(NamedTuple):
    """Those of one family's U + F."""

    powers: list[list[int]]  # [monomial, line]
    factors: list[int]  # [monomial]: the number of its coefficient
    sectors: list[int]  # those that have a scale at general values


class Scales:
    def __init__(self, field: Field, coefficients: Sequence[Rational], families: Sequence[Monomials]) -> None:
        self.field, self.coefficients, self.families = field, coefficients, families
        ring = fmpq_mpoly_ctx.from_context(field.ring)
        self._numerators = [(n, fmpq_mpoly(x.numerator, ring)) for n, x in enumerate(coefficients) if x.used]
        self._loses = cache(self._is_lost_without)

    @classmethod
    def of(cls, field: Field, tops: Mapping[Family, Iterable[int]]) -> "Scales":
        """For these sectors, the families' top sectors, and all below them."""
        numbers, families = dict[Rational, int](), []
        for family, own in tops.items():
            powers = [list(powers) for powers, _ in exact_monomials(family)]
            factors = [numbers.setdefault(field.of(x), len(numbers)) for _, x in exact_monomials(family)]
            families.append(Monomials(powers, factors, sectors(family).below(*own, *family.top_sectors)))
        return cls(field, list(numbers), families)

    def plain(self) -> list[Any]:
        """For JSON."""
        return [[x.plain() for x in self.coefficients], self.families]

    @classmethod
    def from_plain(cls, field: Field, plain: Sequence[Any]) -> "Scales":
        scales = cls(field, [*map(field.from_plain, plain[0])], [Monomials(*parts) for parts in plain[1]])
        scales._loses(())  # so that damaged data fail here
        return scales

    def is_lost_at(self, at: Mapping[str, int | Fraction]) -> bool:
        values = [fmpq(at[name].numerator, at[name].denominator) for name in self.field.symbols]
        zeros = tuple(number for number, polynomial in self._numerators if not polynomial(*values))
        return bool(zeros) and self._loses(zeros)

    def _is_lost_without(self, zeros: tuple[int, ...]) -> bool:
        for family in self.families:
            powers, stays = np.array(family.powers, np.int64), ~np.isin(family.factors, zeros)
            lines = (powers > 0) @ (1 << np.arange(powers.shape[1]))
            for inside in (lines & ~sector == 0 for sector in family.sectors):
                if (inside & ~stays).any() and is_scaleless(powers[inside & stays]):
                    return True
        return False
