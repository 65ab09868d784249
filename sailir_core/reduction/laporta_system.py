"""The identities at all seeds up to some integrals."""

from collections import defaultdict
from collections.abc import Sequence
from math import comb

import numpy as np

from sailir_core.arithmetic.lanes import Integers
from sailir_core.arithmetic.rational import Rational
from sailir_core.episode.sector import coefficients, terms_of
from sailir_core.family.family import Family, Topology
from sailir_core.family.integral import Indices, Integral, level
from sailir_core.family.sectors import sectors


def seeds_up_to(
    topology: Topology, integrals: Sequence[Integral], margin: tuple[int, int], most_terms: int
) -> dict[Family, list[Indices]]:
    """In each sector, up to the dots and rank of anything at or above it. Empty if that makes too many terms."""
    levels = defaultdict(list)
    for name, family in topology.families.items():
        shapes = {(i.sector, i.dots + margin[0], i.rank + margin[1]) for i in integrals if i.family == name}
        for sector in sectors(family).below(*{top for top, _, _ in shapes}):
            above, lines = {shape[1:] for shape in shapes if shape[0] & sector == sector}, sector.bit_count()
            for dots, rank in sorted({(d, r) for most in above for d, r in np.ndindex(most[0] + 1, most[1] + 1)}):
                levels[family].append((sector, family.size, dots, rank))
                count = comb(lines + dots - 1, dots) * (comb(family.size - lines + rank - 1, rank) if rank else 1)
                most_terms -= count * len(terms_of(family).up)
            if most_terms < 0:
                return {}
    return {family: [seed for each in own for seed in level(*each)] for family, own in levels.items()}


def identities_at(family: Family, seeds: Sequence[Indices]) -> tuple[Integers, np.ndarray, Integers, list[Rational]]:
    """Each term's row, indices and factor, outside zero sectors, and the list of factors."""
    terms, steps = terms_of(family), np.eye(family.size + 1, dtype=np.int8)
    padded = np.array([(*seed, 1) for seed in seeds], np.int8)
    seed, term = np.nonzero(padded[:, terms.up[::-1]])
    term = len(terms.up) - 1 - term  # a seed's last identities make the shortest solutions, so they come first
    indices = (padded[seed] + (steps[terms.up] - steps[terms.down])[term])[:, :-1]
    masks = _masks(indices)
    alive = np.isin(masks, [mask for mask in np.unique(masks).tolist() if not sectors(family).is_zero(mask)])
    seed, term = seed[alive], term[alive]
    rows = (seed + 1) * len(terms.starts) - np.searchsorted(terms.starts, term, "right")
    loads, entries = np.unique(terms.coefficient[term] * 256 + 128 + padded[seed, terms.up[term]], return_inverse=True)
    factors = [coefficients(family)[load // 256] * (load % 256 - 128) for load in loads.tolist()]
    return rows, indices[alive], entries, factors


def _masks(indices: np.ndarray) -> np.ndarray:
    return np.packbits(np.pad(indices > 0, [(0, 0), (0, 32 - indices.shape[1])]), bitorder="little").view("<i4")
