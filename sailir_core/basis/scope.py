"""The sectors that bear on the basis of some others. No basis may depend on which those others are."""

from collections.abc import Callable, Iterable
from functools import partial

from sailir_core.arithmetic.rational import digest
from sailir_core.family.family import Family
from sailir_core.family.integral import Integral
from sailir_core.family.pinches import is_regular, regular_below
from sailir_core.family.renamings import Renaming
from sailir_core.family.sectors import sectors
from sailir_core.family.symmetries import Place, is_listed
from sailir_core.sweep.events import SectorKnown
from sailir_core.sweep.sector_threads import sector_threads
from sailir_core.sweep.session import Session


class Scope:
    """It grows from some sectors: to all below them, to those that they are equal to, and to any listed sector that has
    one line more than a sector with masters and may hold a magic relation.

    `holders` are the representatives with masters, each with its renamings, and `magic` those that may hold a magic
    relation, fewest lines first.
    """

    def __init__(self, session: Session, given: Iterable[Place]) -> None:
        self._session, self.holders, self.magic = session, dict[Place, list[Renaming]](), list[Place]()
        symmetries, known, new = session.symmetries, set[Place](), [*given]
        report = partial(session.monitor.report, "masters")
        while reached := [place for place in symmetries.reached(new, report) if place not in known]:
            self._tells = session.monitor.is_detailed and not known  # only of the given sectors and those below
            known.update(reached)
            for family, sector in reached if self._tells else ():
                first = symmetries.representative(family, sector)
                equal_to = (first[0].name, first[1]) if first != (family, sector) else None
                session.monitor.tell(SectorKnown(family.name, sector, equal_to))
            firsts = [place for place in reached if not symmetries.onto(*place)]
            holders = self._where(self._has_masters, firsts)
            self.magic += self._where(self._may_be_magic, firsts)
            self.holders |= {place: symmetries.relating(*place) for place in holders}
            new = [renaming.image_sector for place in holders for renaming in self.holders[place]]
            new += [(f, top) for f in dict(reached) if _is_seeded_whole(f) for top in regular_below(f, *f.top_sectors)]
            above = [*{higher: None for place in holders for higher in self._above(place) if higher not in known}]
            magic = self._where(self._may_be_magic, symmetries.one_of_each(above))
            new += [(f, sector) for f, sector in magic if is_regular(f, sector)]
        position = {
            family: number for number, family in enumerate(dict.fromkeys([*symmetries.families, *dict(self.magic)]))
        }
        self.magic.sort(key=lambda place: (place[1].bit_count(), position[place[0]], place[1]))

    def name(self) -> str:
        """Equal for scopes whose relations are the same."""
        symmetries = self._session.symmetries
        families = [*dict.fromkeys([*symmetries.families, *dict([*self.holders]), *dict(self.magic)])]
        about = [(f.fingerprint, f.top_sectors, f in symmetries.families, f in symmetries.apart) for f in families]
        places = ([(families.index(family), sector) for family, sector in some] for some in (self.holders, self.magic))
        return f"{digest(about, *places):x}"

    def _above(self, place: Place) -> list[Place]:
        alike = self._session.symmetries.like(*place)
        above = ((f, sector | 1 << line) for f, sector in alike for line in range(f.size) if not sector >> line & 1)
        return [(f, sector) for f, sector in above if is_listed(f, sector) and sector not in f.zero_sectors]

    def _has_masters(self, place: Place) -> bool:
        (family, sector), monitor = place, self._session.monitor
        with monitor.working_on(family.name, sector):
            masters = self._session.plans.masters(family, sector)
        if self._tells:
            monitor.tell(
                SectorKnown(family.name, sector, masters=tuple(str(Integral(family.name, m)) for m in masters))
            )
        return bool(masters)

    def _may_be_magic(self, place: Place) -> bool:
        family, sector = place
        # A sector that the user drops relates masters below any higher one.
        return any(not zero & ~sector for zero in sectors(family).dropped) or self._session.plans.may_be_magic(
            family, sector
        )

    def _where(self, holds: Callable[[Place], bool], some: list[Place]) -> list[Place]:
        session, found = self._session, []
        with sector_threads(session.threads, session.workers, session.monitor) as each:
            for done, outcome in enumerate(each(holds, some)):
                session.monitor.report("masters", done, len(some))
                found += [some[done]] * outcome
        return found


def _is_seeded_whole(family: Family) -> bool:
    return family.magic_relations or bool(sectors(family).dropped)
