"""The basis: each sector's masters, less those that relations eliminate, with the user's preferred ones put in."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import count, product

from sailir_core.arithmetic.elimination import Modular
from sailir_core.basis.magic_relations import random_relation
from sailir_core.basis.relations import BasisChange, Relation, integrals_in
from sailir_core.basis.scope import Scope
from sailir_core.basis.symmetry_relations import symmetry_relations
from sailir_core.family.family import Topology
from sailir_core.family.integral import Combination, Integral, Target
from sailir_core.family.momentum_maps import MomentumMap
from sailir_core.family.order import Order
from sailir_core.family.pinches import is_regular, regular_below
from sailir_core.family.renamings import Renaming
from sailir_core.family.sectors import sectors
from sailir_core.family.symmetries import Place, Symmetries, by_family, is_listed
from sailir_core.sweep.events import SectorKnown
from sailir_core.sweep.reduce_sums import reduce_sums, unlowered
from sailir_core.sweep.session import Session

DRAWS = 2  # of a sector's magic relations, in one sweep
PINCHED = (
    "In some subsectors of {}, cut or linear lines pinch, so those integrals need a regulator. Their identities hold "
    "formally, and may take finite masters of this family out of the rules."
)
OUTSIDE = (
    "Sector {} of {} lies below no top sector, and relates masters that do. Runs without it have a larger basis, "
    "unless it is listed among the top sectors."
)


def combination(topology: Topology, target: Target) -> Combination:
    if isinstance(target, Integral):
        return {target: topology.kinematics.field(1)}
    total: Combination = {}
    for integral, coefficient in target.terms:
        total[integral] = total[integral] + coefficient if integral in total else coefficient
    return total


def places(topology: Topology, integrals: Iterable[Integral]) -> list[Place]:
    """The distinct sectors of some integrals."""
    return list({(topology.families[integral.family], integral.sector): None for integral in integrals})


class Basis:
    """Chosen at the generic point, for integrals in the sectors `tops` and below."""

    def __init__(
        self, session: Session, topology: Topology, tops: list[Place], symmetric: bool, definitions: list[Relation]
    ) -> None:
        self.topology, self._point = topology, topology.kinematics.generic_point
        self._change = BasisChange(Modular(self._point.prime))
        self._pivots: dict[Relation, Integral] = {}
        self._is_whole = True  # No relation was passed over for want of a plan.
        self._position = {name: number for number, name in enumerate(topology.families)}
        given = [*tops, *places(topology, (integral for relation in definitions for integral in relation.terms))]
        self.pinched = [f for f, own in by_family(given).items() if regular_below(f, *own) != sectors(f).below(*own)]
        for family in self.pinched:
            session.monitor.note(PINCHED.format(family.name))
        self.symmetries = Symmetries(topology.families.values() if symmetric else (), self.pinched)
        monitor, guide = session.monitor, session.plans.guide
        monitor.has_basis = monitor.has_swept = False
        for family, own in by_family(given).items() if monitor.is_detailed else ():
            for sector in reversed(sectors(family).below(*own)):
                monitor.tell(SectorKnown(family.name, sector))
        monitor.report("masters", 0, 0)
        by_episodes = guide.begin(session.plans, topology, self.symmetries) if guide else ()
        self.session, self._tops = session._replace(symmetries=self.symmetries, by_episodes=by_episodes), tops
        scope = Scope(self.session, given)
        self._eliminate(symmetry_relations(self.session, topology, scope.holders))
        if scope.magic:
            self._eliminate_magic(scope.magic, scope.name())
        for source, pivot in self._magic_pivots():
            if is_listed(*places(topology, [pivot])[0]) and not is_listed(*source):
                session.monitor.note(OUTSIDE.format(source[1], source[0].name))
        self._eliminate(definitions)
        self._replaced = {relation.equals: pivot for relation, pivot in self._pivots.items()}
        for definition in definitions:
            if definition not in self._pivots:
                reason = "it is zero, or depends on earlier ones"
                session.monitor.note(f"The preferred master {definition.equals} is dropped: {reason}.")
        if monitor.is_detailed:
            self._tell_masters()
        monitor.has_basis = True

    def _tell_masters(self) -> None:
        held = {place: list[str]() for place in self.symmetries.reached(self._tops)}
        for master in self.masters():
            [place] = places(self.topology, [self._standing_for(master)])
            held.setdefault(place, []).append(str(master))
        for (family, sector), names in held.items():
            self.session.monitor.tell(SectorKnown(family.name, sector, masters=tuple(names)))

    def spoiled(self, finite: Iterable[Place]) -> Integral | None:
        """A master below these sectors, which exist, that the formal identities of a pinched sector eliminate."""
        reached = set(self.symmetries.reached(finite))
        for (family, sector), pivot in self._magic_pivots():
            if places(self.topology, [pivot])[0] in reached and not is_regular(family, sector):
                return pivot
        return None

    def _magic_pivots(self) -> Iterator[tuple[Place, Integral]]:
        """Each with the sector whose identities eliminate it."""
        for relation, pivot in self._pivots.items():
            if relation.instances:
                yield places(self.topology, [relation.instances[0].seed])[0], pivot

    def key(self, master: Integral) -> tuple[int, ...]:
        """Among equivalent masters, listed ones are lower, and then those of earlier families."""
        lines, *rest = Order.plain(len(master.indices)).key(master.indices)
        is_outside = not is_listed(self.topology.families[master.family], master.sector)
        return lines, is_outside, self._position[master.family], *rest

    def relations(self) -> dict[Relation, Integral]:
        """Those that integrals of the wanted sectors may need, each with its pivot, in the order of elimination."""
        # By sectors, since which masters a sum reaches on the way depends on the plans.
        reached = set(self.symmetries.reached(self._tops))
        while True:
            kept = {r: pivot for r, pivot in self._pivots.items() if places(self.topology, [pivot])[0] in reached}
            met = {*places(self.topology, (i for relation in kept for i in relation.terms))}
            if not (new := {*self.symmetries.reached(met - reached)} - reached):
                return kept
            reached |= new

    def symmetries_used(self, relations: Iterable[Relation]) -> list[Renaming]:
        """Those of some relations, and those that take a wanted sector with masters to the one that stands for it."""
        masters, first = self.session.plans.masters, self.symmetries.representative
        maps = (
            self.symmetries.onto(*place) for place in self.symmetries.reached(self._tops) if masters(*first(*place))
        )
        used = filter(None, [*maps, *(relation.symmetry for relation in relations)])
        return [*{each.renaming if isinstance(each, MomentumMap) else each: None for each in used}]

    def masters(self) -> tuple[Target, ...]:
        """Every master that integrals of the wanted sectors reduce to."""
        firsts = (place for place in self.symmetries.reached(self._tops) if not self.symmetries.onto(*place))
        own = (Integral(f.name, indices) for f, sector in firsts for indices in self.session.plans.masters(f, sector))
        return self.ordered({master for each in own for master in self._change.in_basis({each: 1})})

    def ordered(self, masters: Iterable[Target]) -> tuple[Target, ...]:
        """Highest first."""
        return tuple(sorted(masters, key=lambda master: self.key(self._standing_for(master)))[::-1])

    def _standing_for(self, master: Target) -> Integral:
        """A named sum stands where the master that it replaces would."""
        return master if isinstance(master, Integral) else self._replaced[master]

    def _eliminate(self, relations: list[Relation]) -> None:
        """Solves each relation that says something new for its highest master."""
        swept = reduce_sums(self.session, self.topology, [relation.terms for relation in relations], self._point)
        failed = unlowered(self.session, self.topology, swept)
        for relation, terms in zip(relations, swept, strict=True):
            if integrals_in(row := self._change.reduced(terms)) and failed.isdisjoint(terms):
                self._pivots[relation] = max(integrals_in(row), key=self.key)
                self._change.solve_relation(relation, row, self._pivots[relation])
        self._is_whole &= not failed

    def _eliminate_magic(self, magic: list[Place], scope: str) -> None:
        """A sector has given all its relations once a draw says nothing new. Few do, and the book keeps which."""

        def eliminated(pairs: Iterable[Sequence[int]]) -> dict[tuple[int, int], Relation]:
            new = {(number, draw): random_relation(*magic[number], draw) for number, draw in pairs}
            self._eliminate([*new.values()])
            return new

        plans, some = self.session.plans, [*range(len(magic))]
        known = plans.magic_draws(*magic[0], scope)
        drawn = eliminated(known or ())
        # With other plans than last time, a draw may leave less.
        if known is not None and all(relation in self._pivots for relation in drawn.values()):
            return
        for first in count(max((draw + 1 for _, draw in drawn), default=0), DRAWS):
            drawn |= eliminated(product(some, range(first, first + DRAWS)))
            if not (some := [number for number in some if drawn[number, first + DRAWS - 1] in self._pivots]):
                break
        if self._is_whole:
            plans.keep_draws(*magic[0], scope, [[*pair] for pair, each in drawn.items() if each in self._pivots])
