"""Symmetries between sectors: renamings of lines that turn one Lee-Pomeransky polynomial into another.

Such a renaming equates all integrals without numerators. It keeps cut lines apart from uncut ones, and it cannot flip
the sign of a linear line, which the polynomial sees.
"""

from collections.abc import Hashable, Iterable, Iterator
from functools import cache
from typing import NamedTuple

from sailir_core.family.family import Family
from sailir_core.family.integral import Indices, Integral, lines_of
from sailir_core.family.sectors import sectors

Place = tuple[Family, int]  # a sector of a family


class Symmetry(NamedTuple):
    source: Family
    image: Family
    lines: tuple[tuple[int, int], ...]  # each line of the source sector, from zero, and the line it becomes

    def __call__(self, indices: Indices) -> Integral:
        moved = {new: indices[old] for old, new in self.lines}
        return Integral(self.image.name, tuple(moved.get(line, 0) for line in range(self.image.size)))

    def __str__(self) -> str:
        old, new = (",".join(str(line + 1) for line in lines) for lines in zip(*self.lines, strict=True))
        return f"lines {old} of {self.source.name} are lines {new} of {self.image.name}"


def canonical(family: Family, sector: int) -> tuple[Hashable, list[tuple[int, ...]]]:
    """A form that equivalent sectors share, and every order of the lines that gives it (Pak's algorithm)."""
    polynomial = sectors(family)
    rows = polynomial.monomials(sector)
    coefficients = polynomial.coefficients[rows].tolist()
    powers = {line: polynomial.powers[rows, line].tolist() for line in lines_of(sector)}
    form = []
    # Each candidate is some lines in order, with every monomial cut down to those lines.
    candidates: list[tuple[tuple[int, ...], list[tuple[int, ...]]]] = [((), [(c,) for c in coefficients])]
    for _ in powers:
        longer = [
            ((*order, line), [(*head, power) for head, power in zip(heads, powers[line], strict=True)])
            for order, heads in candidates
            for line in powers
            if line not in order
        ]
        marks = [(family.cut >> order[-1] & 1, sorted(heads)) for order, heads in longer]
        best = max(marks)
        candidates = [candidate for candidate, mark in zip(longer, marks, strict=True) if mark == best]
        form.append(best[0])
    return (tuple(form), tuple(best[1])), [order for order, _ in candidates]


class Symmetries:
    """Maps each sector onto the first equivalent one among some places."""

    def __init__(self, places: Iterable[Place]) -> None:
        self._alike: dict[Hashable, list[Place]] = {}
        self._canonical = cache(canonical)
        for place in places:
            self._alike.setdefault(_outline(*place), []).append(place)

    def of(self, family: Family, sector: int) -> Iterator[Symmetry]:
        """One symmetry onto an earlier sector if there is any, and otherwise those of the sector with itself."""
        form, orders = self._canonical(family, sector)
        for place in self._alike.get(_outline(family, sector), []):
            if place == (family, sector):
                break
            other_form, other_orders = self._canonical(*place)
            if other_form == form:
                yield Symmetry(family, place[0], tuple(sorted(zip(orders[0], other_orders[0], strict=True))))
                return
        for order in orders[1:]:
            yield Symmetry(family, family, tuple(sorted(zip(orders[0], order, strict=True))))


def _outline(family: Family, sector: int) -> Hashable:
    polynomial = sectors(family)
    return sector.bit_count(), tuple(sorted(polynomial.coefficients[polynomial.monomials(sector)].tolist()))
