"""The basis: each sector's masters, less those that relations eliminate, with the user's preferred ones put in."""

from collections.abc import Iterable, Sequence

from sailir_core.episode.masters import level
from sailir_core.family.family import Topology
from sailir_core.family.integral import Combination, Integral, Target, corner_of
from sailir_core.family.order import Order
from sailir_core.family.sectors import sectors
from sailir_core.family.symmetries import Place, Symmetries
from sailir_core.reduction.hidden import random_relations, telling
from sailir_core.reduction.relations import Elimination, Relation, integrals_in, named
from sailir_core.reduction.session import Session
from sailir_core.reduction.sums import Residues, reduce_sums
from sailir_core.reduction.watch import Note

# So that separate runs share one basis, a family's top sectors are looked at even if no target lies in them,
# unless they have more lines than this: the top sector that Kira assumes by default has all of them.
MAX_LINES_SEEDED, MAX_LINES_MAPPED = 8, 12
MAX_SPANNING_DOTS = 6


def combination(topology: Topology, target: Target) -> Combination:
    if isinstance(target, Integral):
        return {target: topology.kinematics.field(1)}
    total: Combination = {}
    for integral, coefficient in target.terms:
        total[integral] = total[integral] + coefficient if integral in total else coefficient
    return total


class Basis:
    """Chosen at the generic point, for integrals in the sectors `tops` and below."""

    def __init__(
        self, session: Session, topology: Topology, tops: Iterable[Place], symmetric: bool, preferred: Sequence[Target]
    ) -> None:
        self.session, self.topology = session, topology
        self._point = topology.kinematics.generic_point
        self._elimination = Elimination(self._point.prime)
        self._solved: dict[Integral, tuple[Relation, list[Integral]]] = {}  # with the pivots that it needs
        self._position = {name: number for number, name in enumerate(topology.families)}
        self._wanted = self._below(tops)
        definitions = [Relation(combination(topology, master), equals=master) for master in preferred]
        scope = self._widened([*self._wanted, *places(topology, (i for d in definitions for i in d.terms))])
        if symmetric:
            scope = self._eliminate_symmetric(scope)
        for family in topology.families.values():
            if found := telling(session, family, [sector for owner, sector in scope if owner is family]):
                relations = random_relations(family, found)
                while self._eliminate([next(relations)]):
                    pass
        kept = self._eliminate(definitions)
        for definition in definitions:
            if definition not in kept:
                reason = "it is zero, or depends on earlier ones"
                session.watch.tell(Note(f"The preferred master {definition.equals} is dropped: {reason}."))

    def key(self, master: Integral) -> tuple[int, ...]:
        """Masters of earlier families are lower than equivalent ones of later families."""
        lines, *rest = Order.plain(len(master.indices)).key(master.indices)
        return lines, self._position[master.family], *rest

    def relations(self) -> list[tuple[Relation, Integral]]:
        """Those that integrals of the wanted sectors may need, each with its pivot, in the order of elimination."""
        needed = set(self._sector_masters(self._wanted))
        for pivot, rule in self._elimination.rules.items():
            if pivot in needed:
                needed.update(integrals_in(rule))
        for pivot, (_, used) in reversed(self._solved.items()):
            if pivot in needed:
                needed.update(used)
        return [(relation, pivot) for pivot, (relation, _) in self._solved.items() if pivot in needed]

    def masters(self) -> tuple[Target, ...]:
        """Every master that integrals of the wanted sectors reduce to."""
        rows = (self._elimination.reduce({master: 1})[0] for master in self._sector_masters(self._wanted))
        return self.ordered({master for row in rows for master in named(row)})

    def ordered(self, masters: Iterable[Target]) -> tuple[Target, ...]:
        """Highest first. A named sum stands where the master that it replaces would."""
        replaced = {relation.equals: pivot for pivot, (relation, _) in self._solved.items()}
        return tuple(sorted(masters, key=lambda m: self.key(m if isinstance(m, Integral) else replaced[m]))[::-1])

    def _below(self, tops: Iterable[Place]) -> list[Place]:
        distinct = set(tops)
        return [
            (family, sector)
            for family in self.topology.families.values()
            for sector in sectors(family).below(*(top for owner, top in distinct if owner is family))
        ]

    def _widened(self, some: list[Place]) -> list[Place]:
        declared = [
            (family, top)
            for family in {family for family, _ in some}
            for top in family.top_sectors
            if family.magic_relations or top.bit_count() <= MAX_LINES_SEEDED
        ]
        return self._below(some + declared)

    def _sector_masters(self, scope: list[Place]) -> list[Integral]:
        masters = []
        for done, (family, sector) in enumerate(scope):
            self.session.report("masters", done, len(scope))
            masters += [Integral(family.name, indices) for indices in self.session.shelf(family, sector).page.masters]
        return masters

    def _reduce(self, sums: Sequence[Combination]) -> list[Residues]:
        return reduce_sums(self.session, self.topology, sums, self._point)

    def _eliminate(self, relations: list[Relation]) -> list[Relation]:
        """Solves each relation that says something new for its highest master, and gives those."""
        kept = []
        for relation, terms in zip(relations, self._reduce([relation.terms for relation in relations]), strict=True):
            row, used = self._elimination.reduce(terms)
            if integrals_in(row) and self.session.unlowered.isdisjoint(terms):
                pivot = max(integrals_in(row), key=self.key)
                self._elimination.solve(relation, row, pivot)
                self._solved[pivot] = relation, used
                kept.append(relation)
        return kept

    def _eliminate_symmetric(self, scope: list[Place]) -> list[Place]:
        """Gives the scope, grown by the sectors that it is mapped onto."""
        families = self.topology.families
        declared = [(f, top) for f in families.values() for top in f.top_sectors if top.bit_count() <= MAX_LINES_MAPPED]
        symmetries = Symmetries(self._below(scope + declared))
        while True:
            holders = places(self.topology, self._sector_masters(scope))
            maps = {place: found for place in holders if (found := list(symmetries.of(*place)))}
            images = (found[0](corner_of(sector, family.size)) for (family, sector), found in maps.items())
            grown = self._widened(scope + places(self.topology, images))
            if grown == scope:
                break
            scope = grown
        one = self.topology.kinematics.field(1)
        self._eliminate(
            [
                Relation({integral: one, symmetry(integral.indices): -one}, symmetry)
                for place, spanning in self._spanning(list(maps)).items()
                for symmetry in maps[place]
                for integral in spanning
                if symmetry(integral.indices) != integral
            ]
        )
        return scope

    def _spanning(self, holders: list[Place]) -> dict[Place, list[Integral]]:
        """For each sector, integrals without numerators that are as good as its masters, up to subsectors."""
        found: dict[Place, list[Integral]] = {place: [] for place in holders}
        blocks = {place: Elimination(self._point.prime) for place in holders}
        for dots in range(MAX_SPANNING_DOTS + 1):
            short = [place for place in holders if len(found[place]) < len(self.session.shelf(*place).page.masters)]
            tried = [(p, Integral(p[0].name, indices)) for p in short for indices in level(p[1], p[0].size, dots, 0)]
            reduced = self._reduce([combination(self.topology, integral) for _, integral in tried])
            for (place, integral), terms in zip(tried, reduced, strict=True):
                row, _ = blocks[place].reduce({m: c for m, c in terms.items() if m.sector == place[1]})
                if row:
                    blocks[place].solve(Relation({}), row, integrals_in(row)[0])
                    found[place].append(integral)
        return found


def places(topology: Topology, integrals: Iterable[Integral]) -> list[Place]:
    """The distinct sectors of some integrals."""
    return list({(topology.families[integral.family], integral.sector): None for integral in integrals})
