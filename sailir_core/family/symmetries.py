"""Classes of equivalent sectors, within a family and across families. One sector stands for each."""

from collections import defaultdict
from collections.abc import Callable, Container, Hashable, Iterable, Iterator
from functools import cache
from itertools import chain

import numpy as np

from sailir_core.family.family import Family
from sailir_core.family.momentum_maps import MomentumMap, momentum_map
from sailir_core.family.renamings import Polynomial, Renaming, mark_of, marked
from sailir_core.family.sectors import sectors

Place = tuple[Family, int]  # a sector of a family


def by_family(some: Iterable[Place]) -> dict[Family, list[int]]:
    grouped = defaultdict(list)
    for family, sector in some:
        grouped[family].append(sector)
    return grouped


def is_listed(family: Family, sector: int) -> bool:
    """Whether it is a top sector or lies below one."""
    return any(not sector & ~top for top in family.top_sectors)


class Symmetries:
    """A class's first sector is one that is listed, if any is; then by family, and then by mask.

    What a family sets to zero can make more of its integrals zero, so it is joined only to families that set the same
    ones to zero. Those `apart` are joined to none. Other families than these have no symmetries.
    """

    def __init__(self, families: Iterable[Family] = (), apart: Container[Family] = ()) -> None:
        self.families, self.apart = [*families], apart
        self._position = {family: number for number, family in enumerate(self.families)}
        self._kinds = {
            family: family if family in apart else {mark_of(family, s) for s in sectors(family).dropped}
            for family in self._position
        }
        self._alike: dict[tuple[bool, np.uint64], list[Place]] = {}  # listed or not, by mark
        self._polynomial, self._mark, self.onto = cache(Polynomial), cache(mark_of), cache(self._onto)

    def prepare(self, places: Iterable[Place], listed: bool = True) -> None:
        """Looks for sectors like these. That takes as long for many as for one."""
        marks = {self._mark(*place) for place in places if place[0] in self._position}
        if not (found := {mark: set[Place]() for mark in marks if (listed, mark) not in self._alike}):
            return
        wanted = np.array([*found], np.uint64)
        for family in self._position:
            for top in family.top_sectors if listed else [(1 << family.size) - 1]:
                for sector, mark in marked(family, top, wanted):
                    found[mark].add((family, sector))
        for mark, own in found.items():
            self._alike[listed, mark] = sorted(own, key=lambda place: (self._position[place[0]], place[1]))

    def reached(
        self, tops: Iterable[Place], report: Callable[[int, int], None] = lambda done, total: None
    ) -> list[Place]:
        """The non-zero sectors that a sweep from these ones may meet."""
        reached, new = dict[Place, MomentumMap | None](), [*tops]
        while new:
            below = [
                (f, s) for f, own in by_family(new).items() for s in sectors(f).below(*own) if (f, s) not in reached
            ]
            self.prepare(below)
            for done, place in enumerate(below):
                report(done, len(below))
                reached[place] = self.onto(*place)
            new = [first for place in below if (first := self.representative(*place)) not in reached]
        return [*reached]

    def like(self, family: Family, sector: int) -> Iterator[Place]:
        """The sector itself, and the listed ones that are equivalent to it."""
        yield family, sector
        self.prepare([(family, sector)])
        for place in self._alike[True, self._mark(family, sector)] if family in self._position else ():
            if self._are_equal(place, (family, sector)):
                yield place

    def representative(self, family: Family, sector: int) -> Place:
        """The sector in which this one's integrals are lowered."""
        return found.renaming.image_sector if (found := self.onto(family, sector)) else (family, sector)

    def one_of_each(self, places: Iterable[Place]) -> list[Place]:
        """Without those that are equivalent to one before."""
        kept = defaultdict[Hashable, list[Place]](list)
        for place in places:
            alike = kept[self._polynomial(*place).colours() if place[0] in self._position else place]
            alike += [] if any(self._are_equal(place, other) for other in alike) else [place]
        return [*chain(*kept.values())]

    def _are_equal(self, place: Place, other: Place) -> bool:
        return self._kinds[place[0]] == self._kinds[other[0]] and any(self._renamings(place, other))

    def _onto(self, family: Family, sector: int) -> MomentumMap | None:
        """Onto the first equivalent sector that a change of the momenta reaches, unless that is this one."""
        for other in self._earlier(family, sector):
            if self.onto(*other):
                continue
            if found := next(filter(None, map(momentum_map, self._renamings((family, sector), other))), None):
                return found
        return None

    def relating(self, family: Family, sector: int) -> list[Renaming]:
        """For a representative: one renaming onto an earlier sector, or else enough to generate those onto itself."""
        place = family, sector
        for other in self._earlier(*place):
            if found := next(self._renamings(place, other), None):
                return [found]
        return _generators(self._renamings(place, place)) if family in self._position else []

    def _earlier(self, family: Family, sector: int) -> Iterator[Place]:
        """The sectors before it that may be equivalent."""
        for listed in (True, False) if family in self._position else ():
            self.prepare([(family, sector)], listed)
            for other, mask in self._alike[listed, self._mark(family, sector)]:
                if (other, mask) == (family, sector):
                    return
                if self._kinds[other] == self._kinds[family] and not sectors(other).is_zero(mask):
                    yield other, mask

    def _renamings(self, source: Place, image: Place) -> Iterator[Renaming]:
        return self._polynomial(*source).renamings(self._polynomial(*image))


def _generators(group: Iterable[Renaming]) -> list[Renaming]:
    """One for each first line that is moved, and each line that it can become."""
    moving = ((next((pair for pair in each.lines if pair[0] != pair[1]), None), each) for each in group)
    return [*{pair: each for pair, each in moving if pair}.values()]
