"""Relations among the masters of the sectors that stand for their classes, from the symmetries that are left.

Those are a sector's symmetries with itself, and renamings onto another sector that no momentum map carries out.
"""

from collections.abc import Iterable, Iterator, Mapping
from itertools import count

from sailir_core.arithmetic.elimination import Elimination, Modular
from sailir_core.basis.relations import Relation
from sailir_core.family.family import Topology
from sailir_core.family.integral import Integral, level, rank_of
from sailir_core.family.momentum_maps import MomentumMap, momentum_map
from sailir_core.family.renamings import Renaming
from sailir_core.family.symmetries import Place
from sailir_core.sweep.reduce_sums import reduce_sums
from sailir_core.sweep.session import Session


def symmetry_relations(session: Session, topology: Topology, holders: Mapping[Place, list[Renaming]]) -> list[Relation]:
    field, relations, plain = topology.kinematics.field, list[Relation](), dict[Place, list[Renaming]]()
    for place, renamings in holders.items():
        masters = [Integral(place[0].name, indices) for indices in session.plans.masters(*place)]
        for renaming in renamings:
            if not (symmetry := any(master.rank for master in masters) and momentum_map(renaming)):
                plain.setdefault(place, []).append(renaming)
                continue
            relations += _mapping(symmetry, masters)
    return relations + [
        Relation({integral: field(1), renaming(integral.indices): -renaming.factor(integral.indices)}, renaming)
        for place, spanning in _spanning(session, topology, [*plain]).items()
        for renaming in plain[place]
        for integral in spanning
        if renaming(integral.indices) != integral
    ]


def map_relations(session: Session, some: Iterable[Place]) -> list[Relation]:
    """What a sweep does to the masters of those among some sectors that it maps."""
    relations = list[Relation]()
    for family, sector in some:
        if symmetry := session.symmetries.onto(family, sector):
            relations += _mapping(symmetry, [Integral(family.name, m) for m in session.plans.masters(family, sector)])
    return relations


def _mapping(symmetry: MomentumMap, integrals: list[Integral]) -> Iterator[Relation]:
    one = symmetry.renaming.source.kinematics.field(1)
    for integral in integrals:
        terms = {image: -factor for image, factor in symmetry(integral.indices).items()}
        if terms != {integral: -1}:
            yield Relation({integral: one + terms.pop(integral, 0), **terms}, symmetry)


def _spanning(session: Session, topology: Topology, holders: list[Place]) -> dict[Place, list[Integral]]:
    """For each sector, integrals without numerators that are as good as its masters, up to subsectors."""
    point, masters = topology.kinematics.generic_point, session.plans.masters
    found = {p: [Integral(p[0].name, m) for m in masters(*p) if not rank_of(m)] for p in holders}
    blocks = {place: Elimination[Integral](Modular(point.prime)) for place in holders}
    for place, own in found.items():
        for master in own:
            blocks[place].add({master: 1})

    def is_short(place: Place, dots: int) -> bool:
        if len(found[place]) >= len(masters(*place)):
            return False
        # If two further dots have brought nothing new, no more will.
        if dots > max((integral.dots for integral in found[place]), default=0) + 2:
            session.monitor.note(f"Some masters of {place[0].name}'s sector {place[1]} may be equal by symmetry.")
            return False
        return True

    for dots in count(1):
        if not (holders := [place for place in holders if is_short(place, dots)]):
            break
        tried = [(p, Integral(p[0].name, indices)) for p in holders for indices in level(p[1], p[0].size, dots, 0)]
        swept = reduce_sums(
            session, topology, [{integral: topology.kinematics.field(1)} for _, integral in tried], point
        )
        for (place, integral), terms in zip(tried, swept, strict=True):
            if blocks[place].add({master: c for master, c in terms.items() if master.sector == place[1]}):
                found[place].append(integral)
    return found
