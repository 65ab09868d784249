"""A sector's masters, by a Laporta solve on its maximal cut, which the count of critical points tells when to stop."""

from collections.abc import Iterator
from math import comb
from typing import NamedTuple

import numpy as np

from sailir_core.arithmetic.sparse import factorise, useful
from sailir_core.episode.exact_search import MAX_TERMS, search
from sailir_core.episode.linear_system import build
from sailir_core.episode.plan import Tier
from sailir_core.episode.sector import Sector
from sailir_core.family.family import Family, per_family
from sailir_core.family.integral import Indices, dots_of, level, lines_of, rank_of
from sailir_core.family.order import Order
from sailir_core.family.sectors import sectors
from sailir_core.masters.critical_points import critical_points

MAX_HEIGHT = 12  # of the seeds' dots and rank
ABOVE = Tier(1, 1, 8, 1000)


class Masters(NamedTuple):
    integrals: tuple[Indices, ...]  # lowest first
    settled: bool  # Otherwise some may be missing, or be no masters.


@per_family
def settle(family: Family, mask: int) -> Masters:
    """The integrals that no identity lowers.

    Being lowered is a proof, so the solve gives too many, if anything. Critical points can escape to infinity, so
    they give too few, if anything. It ends where the two agree. Where the points are not isolated, not being lowered
    must hold with seeds one dot and one rank above every master, and not change as the seeds last grew.
    """
    sector, points = Sector(family, mask, Order.plain(family.size)), critical_points(family, mask)
    dots, rank, before, inner = 0, 1, tuple[Indices, ...](), tuple[Indices, ...]()

    def is_counted(some: tuple[Indices, ...]) -> bool:
        return len(some) == points if points is not None else not some

    while max(dots, rank) <= MAX_HEIGHT and (left := _unlowered(sector, dots, rank)) is not None:
        # Above a rank at which all is lowered, what stands is taken to need only higher seeds.
        for gap in {*range(1, rank + 1)} - {rank_of(master) for master in left}:
            if is_counted(below := tuple(m for m in left if rank_of(m) < gap and dots_of(m) <= max(dots - 1, 0))):
                return Masters(below, True)
        edge = [master for master in left if dots_of(master) >= dots or rank_of(master) >= rank]
        # In some sectors, integrals that only higher seeds lower stand at the seeds' edge however far it moves.
        if dots and all(search(sector, integral, ABOVE) for integral in edge):
            left, edge = tuple(master for master in left if master not in edge), []
        if not edge and (is_counted(left) or set(inner) <= set(left) <= set(before)):
            return Masters(left, points is None or is_counted(left) or len(left) in _regulated(family, mask))
        before, inner = left, tuple(m for m in left if dots_of(m) < max(dots, 1) and rank_of(m) < rank)
        is_short = rank < 2 or (any(rank_of(m) == rank for m in left if not dots_of(m)) and len(inner) < (points or 0))
        grows_dots = not is_short and any(dots_of(master) >= dots for master in edge)
        dots, rank = (dots + 1, rank) if grows_dots else (dots, rank + 1)
    return Masters(inner, False)


def _regulated(family: Family, mask: int) -> Iterator[int]:
    """Counts with a regulator on each line in turn. It brings points back from infinity, with those of a subsector."""
    for line in lines_of(mask):
        if (points := critical_points(family, mask, line)) is not None:
            lower = mask ^ 1 << line
            yield points - (0 if sectors(family).vanishes(lower) else len(settle(family, lower).integrals))


def _unlowered(sector: Sector, dots: int, rank: int) -> tuple[Indices, ...] | None:
    """Which low integrals the seeds up to these dots and rank leave standing. None if there are too many seeds."""
    size, lines, identities = sector.family.size, sector.mask.bit_count(), len(sector.terms.starts) - 1
    if comb(lines + dots, dots) * comb(size - lines + rank, rank) * len(sector.terms.up) > MAX_TERMS:
        return None
    seeds = [i for d in range(dots + 1) for s in range(rank + 1) for i in level(sector.mask, size, d, s)]
    probes = [i for s in range(rank + 1) for i in level(sector.mask, size, 0, s)]
    probes += [i for d in range(1, max(dots, 1) + 1) for i in level(sector.mask, size, d, 0)]
    system, keys = build(
        sector.terms, sector.numbers, sector.layout, sector.excess(np.array(seeds)), np.zeros(size, int)
    )
    rows = useful(system, np.arange(len(seeds) * identities), system.width)
    factors = factorise(system, rows, sector.numbers.modulus, np.ones(system.width, np.bool_), True)
    lowered = set(map(tuple, sector.unpack(keys[factors.pivots >= 0]).tolist()))
    return tuple(sorted(set(probes) - lowered, key=sector.order.key))
