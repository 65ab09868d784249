"""Chooses families for diagrams, and the change of momenta that takes each diagram onto its family.

Here a diagram is a set of independent propagators. Those that are sectors of others are found first, by renamings.
Each family then starts from the largest diagram that is left, and takes in others while it has room.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache, reduce
from itertools import combinations, islice
from operator import and_
from typing import NamedTuple

import numpy as np

from sailir_core.amplitude.propagators import Loops, Propagator
from sailir_core.errors import InputError
from sailir_core.family.family import Family
from sailir_core.family.momentum_maps import momentum_map
from sailir_core.family.renamings import Polynomial, mark_of, marked
from sailir_core.family.sectors import sectors

MAX_ADDED = 2  # lines that one diagram brings to a family
MAX_RENAMINGS = 24  # tried for two sectors

Diagram = tuple[Propagator, ...]  # sorted


class Placement(NamedTuple):
    family: Family
    momenta: np.ndarray  # [old, new]: each momentum of the diagram as a sum of the family's


def placed(diagrams: Iterable[Diagram], loops: Loops, given: Sequence[Family]) -> dict[Diagram, Placement]:
    """The scaleless ones are left out, unless they lie within others. New families have no name yet."""
    within = _largest_around(sorted(diagrams, key=lambda diagram: (-len(diagram), diagram)))
    placing = Placing(loops, dict.fromkeys(within.values()))
    places = placing.onto_given(given)
    classes = placing.classes()
    tops = placing.onto_new(dict.fromkeys(top for top, _ in classes.values()))
    places |= {
        each: Placement(tops[top].family, momenta @ tops[top].momenta) for each, (top, momenta) in classes.items()
    }
    return {diagram: places[largest] for diagram, largest in within.items() if largest in places}


def _largest_around(diagrams: Sequence[Diagram]) -> dict[Diagram, Diagram]:
    """For each, the first that has its very lines and no further cut. Most need no search, and share a routing."""
    largest, found = list[Diagram](), {}
    holders = defaultdict[tuple[Propagator, int], int](int)  # a bit for each of the largest, by line and number of cuts
    for diagram in filter(None, diagrams):
        cuts = sum(each.cut for each in diagram)
        keys = [(each, cuts) for each in diagram]
        if not (common := reduce(and_, (holders[key] for key in keys))):
            common = 1 << len(largest)
            largest.append(diagram)
            holders.update({key: holders[key] | common for key in keys})
        found[diagram] = largest[(common & -common).bit_length() - 1]
    return found


class Placing:
    def __init__(self, loops: Loops, diagrams: Iterable[Diagram]) -> None:
        self.loops, self._polynomial, self._marks = loops, cache(Polynomial), cache(self._subsector_marks)
        own = {diagram: loops.family_of(diagram) for diagram in diagrams}
        self._own = {diagram: each for diagram, each in own.items() if not sectors(each).vanishes(each.top_sectors[0])}
        self._waiting = dict.fromkeys(self._own)

    def onto_given(self, given: Sequence[Family]) -> dict[Diagram, Placement]:
        """Into their top sectors if possible, and else onto any of their lines."""
        places: dict[Diagram, Placement] = {}
        if dropping := next((family.name for family in given if sectors(family).dropped), None):
            raise InputError(f"a shift could move integrals into the zero_sectors of {dropping}; add those afterwards")
        listed = [(family, top) for family in given for top in family.top_sectors]
        for family, top in [*listed, *((family, (1 << family.size) - 1) for family in given)]:
            lines = [self.loops.scaled(line, bool(family.cut >> n & 1))[1] for n, line in enumerate(family.lines)]
            scaled = replace(family, lines=tuple(each.line for each in lines))
            present = [each for n, each in enumerate(lines) if (top | family.cut) >> n & 1]
            places |= {each: Placement(family, momenta) for each, momenta in self._take(scaled, top, present).items()}
        return places

    def classes(self) -> dict[Diagram, tuple[Diagram, np.ndarray]]:
        """For each that waits, the first of which it is a sector, and the change of momenta."""
        found: dict[Diagram, tuple[Diagram, np.ndarray]] = {}
        while first := next(iter(self._waiting), None):
            del self._waiting[first]
            family = self.loops.family_of(first, complete=True)
            taken = {first: self.loops.unshifted} | self._take(family, family.top_sectors[0], first)
            found |= {each: (first, momenta) for each, momenta in taken.items()}
        return found

    def onto_new(self, diagrams: Iterable[Diagram]) -> dict[Diagram, Placement]:
        places, self._waiting = dict[Diagram, Placement](), dict.fromkeys(diagrams)
        while first := next(iter(self._waiting), None):
            del self._waiting[first]
            lines, added, taken = list[Propagator](), [*first], {first: self.loops.unshifted}
            while added:
                family = self.loops.family_of(lines := sorted(lines + added), complete=True)
                taken |= self._take(family, top := family.top_sectors[0], lines)
                added = self._further_lines(family, top, lines)
            places |= {each: Placement(family, momenta) for each, momenta in taken.items()}
        return places

    def _take(self, family: Family, top: int, lines: Sequence[Propagator]) -> dict[Diagram, np.ndarray]:
        """The waiting diagrams that are sectors below `top`, which holds these lines. They wait no longer."""
        taken = {}
        for diagram, momenta in self._shifts(family, top, 0):
            if self._lacking(diagram, momenta, lines) == []:
                taken[diagram] = momenta
                del self._waiting[diagram]
        return taken

    def _further_lines(self, family: Family, top: int, lines: Sequence[Propagator]) -> list[Propagator]:
        """Those that one more diagram needs, if there is room for any."""
        for count in range(1, 1 + min(MAX_ADDED, family.size - len(lines))):
            for diagram, momenta in self._shifts(family, top, count):
                added = self._lacking(diagram, momenta, lines) or []
                joined = [each.line for each in [*lines, *added]]
                if added and len(joined) <= family.size and len(self.loops.independent(joined)) == len(joined):
                    return added
        return []

    def _lacking(self, diagram: Diagram, momenta: np.ndarray, lines: Sequence[Propagator]) -> list[Propagator] | None:
        """The diagram's shifted lines that are not among these. None if their cuts differ."""
        moved = diagram
        if momenta is not self.loops.unshifted:
            moved = tuple(self.loops.scaled(self.loops.shifted(each.line, momenta), each.cut)[1] for each in diagram)
        if {each for each in moved if each.cut} != {each for each in lines if each.cut}:
            return None
        return [each for each in moved if each not in lines]

    def _shifts(self, family: Family, top: int, count: int) -> Iterator[tuple[Diagram, np.ndarray]]:
        """Those that take all but `count` lines of a waiting diagram into `top`. Last comes no shift, for each."""
        waiting, alike = [*self._waiting], defaultdict[np.uint64, list[int]](list)
        wanted = np.array([mark for diagram in waiting for _, mark in self._marks(diagram, count)], np.uint64)
        for sector, mark in marked(family, top, wanted) if len(wanted) else ():
            alike[mark].append(sector)
        for diagram in waiting:
            pairs = ((own, other) for own, mark in self._marks(diagram, count) for other in alike.get(mark, ()))
            for momenta in self._maps(self._own[diagram], family, pairs):
                yield diagram, momenta
                if diagram not in self._waiting:
                    break
        yield from ((diagram, self.loops.unshifted) for diagram in [*self._waiting])

    def _maps(self, source: Family, image: Family, pairs: Iterable[tuple[int, int]]) -> Iterator[np.ndarray]:
        for own, other in pairs:
            renamings = self._polynomial(source, own).renamings(self._polynomial(image, other))
            yield from (found.momenta for found in map(momentum_map, islice(renamings, MAX_RENAMINGS)) if found)

    def _subsector_marks(self, diagram: Diagram, count: int) -> list[tuple[int, np.uint64]]:
        """Of its non-zero sectors that lack so many lines."""
        own = self._own[diagram]
        masks = (own.top_sectors[0] - sum(bits) for bits in combinations([1 << n for n in range(own.size)], count))
        return [(mask, mark_of(own, mask)) for mask in masks if not sectors(own).vanishes(mask)]
