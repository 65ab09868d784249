"""Where the default strategy can afford episodes for integrals that could be solved together."""

from collections.abc import Iterable
from math import comb

from sailir_core.episode.sector import terms_of
from sailir_core.family.family import Topology
from sailir_core.family.integral import Integral, Target
from sailir_core.family.sectors import sectors
from sailir_core.family.symmetries import Place

BUDGET = 20_000  # about half a second


def affordable(topology: Topology, targets: Iterable[Target]) -> set[Place]:
    """The targets' highest sectors, while the budget lasts.

    An episode leaves dots in every sector below. Each costs as its family's identities have terms, and as it has
    numerators up to the rank.
    """
    ranks: dict[Place, int] = {}
    for target in targets:
        for integral in [target] if isinstance(target, Integral) else dict(target.terms):
            place = topology.families[integral.family], integral.sector
            ranks[place] = max(ranks.get(place, 0), integral.rank)
    chosen, left = set(), BUDGET
    for family, sector in sorted(ranks, key=lambda place: -place[1].bit_count()):
        below, rank = sectors(family).below(sector), ranks[family, sector]
        left -= len(below) * (len(terms_of(family).up) + comb(rank + family.size - sector.bit_count() + 2, rank))
        if left < 0:
            break
        chosen.add((family, sector))
    return chosen
