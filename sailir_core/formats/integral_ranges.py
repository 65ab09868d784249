"""Kira's ranges of integrals: some sectors and their subsectors, up to limits on r, s and the dots."""

from collections.abc import Iterator
from itertools import combinations
from math import comb
from typing import NamedTuple

from sailir_core.family.integral import Indices, Integral, level, lines_of


class Range(NamedTuple):
    family: str
    size: int
    sector: int
    r: int
    s: int
    dots: int

    def _levels(self) -> Iterator[tuple[int, int]]:
        """Each number of lines, with the most dots that it may have."""
        for lines in range(1, min(self.sector.bit_count(), self.r) + 1):
            yield lines, min(self.r - lines, self.dots)

    @property
    def excess(self) -> int:
        return max((dots + self.s for _, dots in self._levels()), default=0)

    @property
    def total(self) -> int:
        return sum(
            comb(self.sector.bit_count(), lines) * comb(lines + dots, lines) * comb(self.size - lines + self.s, self.s)
            for lines, dots in self._levels()
        )

    def holds(self, integral: Integral) -> bool:
        inside = integral.family == self.family and integral.sector > 0 and not integral.sector & ~self.sector
        return (
            inside and integral.rank <= self.s and integral.dots <= min(self.dots, self.r - integral.sector.bit_count())
        )

    def indices(self) -> Iterator[Indices]:
        for lines, most in self._levels():
            for chosen in combinations(lines_of(self.sector), lines):
                for dots in range(most + 1):
                    for rank in range(self.s + 1 if lines < self.size else 1):
                        yield from level(sum(1 << line for line in chosen), self.size, dots, rank)
