"""Targets and their basis, ready to be solved at any point."""

from collections.abc import Collection, Iterator, Sequence
from functools import cache

from sailir_core.arithmetic.elimination import Modular
from sailir_core.arithmetic.rational import Point, Rational, Values, digest
from sailir_core.basis.basis import Basis, combination, places
from sailir_core.basis.relations import BasisChange, Relation
from sailir_core.errors import InputError, Pole
from sailir_core.family.family import Topology
from sailir_core.family.integral import Combination, Sum, Target
from sailir_core.family.pinches import is_regular, regular_below
from sailir_core.family.sectors import sectors
from sailir_core.family.symmetries import Place, by_family
from sailir_core.reduction.weights import factored_out, split
from sailir_core.sweep.recording import MasterResidues
from sailir_core.sweep.reduce_sums import RECORDING_COST, reduce_sums, unlowered
from sailir_core.sweep.session import Session

Solution = list[dict[Target, int] | None]  # each target's residues by master, or None if it failed
SPOILED = (
    "in a subsector of some targets, cut or linear lines pinch, and its formal identities would falsify the rules of "
    "others, which are finite and need {}; reduce the two kinds in separate runs"
)


class Problem:
    """`sums` are the targets written out. `relations` take the masters of single sectors to the basis.

    Symbols that only sums hold are `defined` by the family's, or else they go into weights, which only a caller that
    asks for the parts `apart` puts back. Then a target is listed once for each part. To any other caller, such a
    problem only tells which masters occur.
    """

    def __init__(
        self,
        session: Session,
        topology: Topology,
        targets: Sequence[Target],
        symmetries: bool = True,
        preferred: Sequence[Target] = (),
        vanishing: Collection[Target] = (),
        defined: Values | None = None,
        apart: bool = False,
    ) -> None:
        self.topology, self.vanishing, self._apart = topology, set(vanishing), apart
        self.seed = digest(topology.kinematics.seed, [target.terms for target in targets if isinstance(target, Sum)])
        self.targets, self.sums = list[Target](), list[Combination]()
        self.weights, self.master_weights = dict[int, Rational](), dict[Target, Rational]()
        for target in targets:
            self._add(target, defined or {})
        definitions = [self._definition(master, defined or {}) for master in preferred]
        tops = places(topology, (integral for terms in self.sums for integral in terms))
        if topology.kinematics.null_vectors:  # Then whatever lies above a pinched sector is pinched too.
            tops = _regular(topology, tops, [*self.sums, *(relation.terms for relation in definitions)])
        self.basis = Basis(session, topology, tops, symmetries, definitions)
        if self.basis.pinched and (master := self.basis.spoiled(_finite(topology, self.sums))):
            raise InputError(SPOILED.format(master))
        self.session, self.relations = self.basis.session, self.basis.relations()

    def _add(self, target: Target, defined: Values) -> None:
        terms, field = combination(self.topology, target), self.topology.kinematics.field
        parts = split(target, terms, field, defined) if isinstance(target, Sum) else [(None, terms)]
        if parts[1:] and not self._apart:
            mixed = (
                (i, x * (digest(self.seed, n) % 2**60)) for n, (_, own) in enumerate(parts) for i, x in own.items()
            )
            parts = [(parts[0][0], combination(self.topology, Sum("", tuple(mixed))))]
        for weight, own in parts:
            if weight:
                self.weights[len(self.sums)] = weight
            self.targets.append(target)
            self.sums.append(own)

    def _definition(self, master: Target, defined: Values) -> Relation:
        terms = combination(self.topology, master)
        weight, terms = factored_out(master, terms, self.topology.kinematics.field, defined)
        if weight:
            self.master_weights[master] = weight
        return Relation(terms, equals=master)

    def check_weights(self) -> None:
        """Before coefficients are given out."""
        if not self._apart and (weights := [*self.weights.values(), *self.master_weights.values()]):
            names = sorted({name for weight in weights for name in weight.used})
            raise InputError(f"only `reduce` and `derive` can carry {', '.join(names)} along")

    def solve(self, point: Point) -> Solution:
        """At a special point, raises ArithmeticError."""
        if point != self.topology.kinematics.generic_point:
            self.check_weights()
        # Many sums are recorded in any case, and the relations then share their layers.
        along = [relation.terms for relation in self.relations] if len(self.sums) > RECORDING_COST else []
        swept = reduce_sums(self.session, self.topology, [*self.sums, *along], point)
        relations = [swept.pop() for _ in along][::-1]
        return self.trimmed(self.in_basis(swept, point, relations or None))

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
