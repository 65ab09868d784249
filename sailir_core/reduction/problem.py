"""Targets and their basis, ready to be solved at any point."""

from collections.abc import Collection, Iterator, Sequence
from functools import cache

from sailir_core.arithmetic.elimination import Modular
from sailir_core.arithmetic.rational import Point, digest
from sailir_core.basis.basis import Basis, combination, places
from sailir_core.basis.relations import BasisChange
from sailir_core.errors import InputError, Pole
from sailir_core.family.family import Topology
from sailir_core.family.integral import Combination, Sum, Target
from sailir_core.family.pinches import is_regular, regular_below
from sailir_core.family.sectors import sectors
from sailir_core.family.symmetries import Place, by_family
from sailir_core.sweep.recording import MasterResidues
from sailir_core.sweep.session import Session
from sailir_core.sweep.sums import reduce_sums, unlowered

Solution = list[dict[Target, int] | None]  # each target's residues by master, or None if it failed
SPOILED = (
    "in a subsector of some targets, cut or linear lines pinch, and its formal identities would falsify the rules of "
    "others, which are finite and need {}; reduce the two kinds in separate runs"
)


class Problem:
    """`sums` are the targets written out. `relations` take the masters of single sectors to the basis."""

    def __init__(
        self,
        session: Session,
        topology: Topology,
        targets: Sequence[Target],
        symmetries: bool = True,
        preferred: Sequence[Target] = (),
        vanishing: Collection[Target] = (),
    ) -> None:
        self.topology, self.targets, self.vanishing = topology, targets, set(vanishing)
        self.sums = [combination(topology, target) for target in targets]
        self.seed = digest(topology.kinematics.seed, [target.terms for target in targets if isinstance(target, Sum)])
        tops = places(topology, (integral for terms in self.sums for integral in terms))
        if topology.kinematics.null_vectors:  # Then whatever lies above a pinched sector is pinched too.
            tops = _regular(topology, tops, [*self.sums, *(combination(topology, master) for master in preferred)])
        self.basis = Basis(session, topology, tops, symmetries, preferred)
        if self.basis.pinched and (master := self.basis.spoiled(_finite(topology, self.sums))):
            raise InputError(SPOILED.format(master))
        self.session, self.relations = self.basis.session, self.basis.relations()
        session.monitor.episodes_left = session.monitor.watch.episodes

    def solve(self, point: Point) -> Solution:
        """At a special point, raises ArithmeticError."""
        return self.trimmed(self.in_basis(reduce_sums(self.session, self.topology, self.sums, point), point))

    def trimmed(self, solution: Solution) -> Solution:
        """Without the masters that the user sets to zero."""
        for terms in filter(None, solution if self.vanishing else ()):
            for master in self.vanishing.intersection(terms):
                del terms[master]
        return solution

    def in_basis(
        self, swept: list[MasterResidues], point: Point, relations: list[MasterResidues] | None = None
    ) -> Solution:
        """Takes sums of single sectors' masters to the basis. The relations are swept, unless they are given so."""
        if relations is None:
            relations = reduce_sums(self.session, self.topology, [relation.terms for relation in self.relations], point)
        change = BasisChange.of(Modular(point.prime), self.relations, relations)
        if failed := unlowered(self.session, self.topology, swept):
            examples = ", ".join(map(str, sorted(failed)[:3]))
            self.session.monitor.note(f"No plan was found for some integrals that are not masters, such as {examples}.")
        solution: Solution = []
        while swept:  # Emptied as it goes: for many targets, two copies would double the run's memory.
            terms = swept.pop()
            solution.append(None if failed and not failed.isdisjoint(terms) else change.in_basis(terms))
        return solution[::-1]


def _finite(topology: Topology, sums: list[Combination]) -> Iterator[Place]:
    """The sectors of the sums in which nothing pinches."""
    exists = cache(lambda place: sectors(place[0]).is_zero(place[1]) or is_regular(*place))
    for own in (places(topology, (integral for integral, factor in terms.items() if factor)) for terms in sums):
        yield from own if all(map(exists, own)) else ()


def _regular(topology: Topology, tops: list[Place], sums: list[Combination]) -> list[Place]:
    """The sectors below the tops whose integrals exist. Raises Pole if the sums hold another."""
    needed = {(topology.families[i.family], i.sector): i for terms in sums for i, factor in terms.items() if factor}
    regular = {(f, sector) for f, own in by_family(needed).items() for sector in regular_below(f, *own)}
    for (family, sector), integral in needed.items():
        if (family, sector) not in regular and not sectors(family).is_zero(sector):
            raise Pole(f"{integral} does not exist: with these legs, cut or linear lines of it vanish or pinch")
    return [(family, sector) for family, own in by_family(tops).items() for sector in regular_below(family, *own)]
