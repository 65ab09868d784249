"""A sector's masters, by a Laporta solve on its maximal cut. No plan has a say in them."""

from collections.abc import Iterator
from itertools import combinations_with_replacement, count, product

import numpy as np

from sailir_core.episode.exact import MAX_TERMS
from sailir_core.episode.sector import Sector
from sailir_core.episode.span import build, eliminate, useful
from sailir_core.family.integral import Indices, corner_of, dots_of, rank_of


def level(mask: int, size: int, dots: int, rank: int) -> Iterator[Indices]:
    """The integrals of a sector with just these dots and this rank."""
    corner = corner_of(mask, size)
    lines, numerators = ([i for i in range(size) if corner[i] == kind] for kind in (1, 0))
    for raised, lowered in product(
        combinations_with_replacement(lines, dots), combinations_with_replacement(numerators, rank)
    ):
        yield tuple(index + raised.count(i) - lowered.count(i) for i, index in enumerate(corner))


def settle(sector: Sector) -> tuple[Indices, ...]:
    """The integrals that no identity lowers, lowest first.

    Being lowered is a proof, so a sector without masters is settled by the first few seeds. Not being lowered is
    evidence: it must hold with seeds one dot and one rank above every master, and not change as the seeds last grew.
    """
    dots, rank, before = 0, 2, None
    for _ in count():
        left = _unlowered(sector, dots, rank)
        if left is None:
            break
        enough = all(dots_of(master) < dots and rank_of(master) < rank for master in left)
        if not left or (enough and left == before):
            return left
        before = tuple(master for master in left if dots_of(master) < max(dots, 1))
        dots, rank = (dots + 1, rank) if any(dots_of(master) >= dots for master in left) else (dots, rank + 1)
    # Too large to settle: what still stands well inside the seeds is kept, and the rest will be reported as failed.
    return tuple(master for master in before or () if rank_of(master) < rank - 1 and not dots_of(master))


def _unlowered(sector: Sector, dots: int, rank: int) -> tuple[Indices, ...] | None:
    """Which low integrals the seeds up to these dots and rank leave standing. None if there are too many seeds."""
    size, identities = sector.family.size, len(sector.terms.starts) - 1
    seeds = [i for d in range(dots + 1) for s in range(rank + 1) for i in level(sector.mask, size, d, s)]
    if len(seeds) * len(sector.terms.up) > MAX_TERMS:
        return None
    probes = [i for s in range(rank + 1) for i in level(sector.mask, size, 0, s)]
    probes += [i for d in range(1, max(dots, 1) + 1) for i in level(sector.mask, size, d, 0)]
    system = build(sector.terms, sector.numbers, sector.layout, sector.excess(np.array(seeds)), np.zeros(size, int))
    rows = np.arange(len(seeds) * identities)
    sources, _ = eliminate(system, useful(system, rows, len(system.keys)), sector.numbers.modulus, False)
    lowered = set(map(tuple, sector.unpack(system.keys[sources >= 0]).tolist()))
    return tuple(sorted(set(probes) - lowered, key=sector.order.key))
