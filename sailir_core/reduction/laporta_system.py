"""The identities at all seeds up to some integrals, as one sparse system."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from math import comb

import numpy as np

from sailir_core.arithmetic.lanes import Integers
from sailir_core.arithmetic.rational import Rational
from sailir_core.episode.keys import distinct
from sailir_core.episode.sector import coefficients, terms_of
from sailir_core.family.family import Family, Topology
from sailir_core.family.integral import Indices, Integral, level
from sailir_core.family.sectors import sectors
from sailir_core.reduction.linear_equations import Equations

MARGINS = ((0, 0), (0, 1), (1, 1))  # the dots and rank that seeds may have beyond the targets', in the order tried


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
                most_terms -= count * len(terms_of(family).up) * min(lines + rank + 1, family.size) // family.size
            if most_terms < 0:
                return {}
    return {family: [seed for each in own for seed in level(*each)] for family, own in levels.items()}


def identities_at(
    topology: Topology, seeds: Mapping[Family, Sequence[Indices]], more: Iterable[Integral] = ()
) -> Equations:
    """Outside zero sectors. Their integrals, with `more` among them, are highest first."""
    families, factors = [*topology.families.values()], list[Rational]()
    width, position = 1 + max(f.size for f in families), {f.name: n for n, f in enumerate(families)}
    lengths, entries = [np.zeros(1, np.int64)], [np.empty(0, np.int64)]
    spelled = []  # an integral is spelled as its family's position, then its indices
    for family, own in seeds.items():
        counts, indices, numbers, own_factors = _terms_at(family, own)
        lengths.append(counts)
        entries.append(len(factors) + numbers)
        factors += own_factors
        spelled.append(np.pad(indices, [(0, 0), (1, width - 1 - family.size)]))
        spelled[-1][:, 0] = position[family.name]
    padded = [(position[name], *indices, *[0] * (width - 1 - len(indices))) for name, indices in more]
    found, unknowns = _highest_first(np.vstack([*spelled, np.array(padded, np.int8).reshape(-1, width)]))
    integrals = [Integral(families[n].name, tuple(indices[: families[n].size])) for n, *indices in found.tolist()]
    starts = np.cumsum(np.hstack(lengths))
    return Equations(integrals, starts, unknowns[: starts[-1]], np.hstack(entries), factors)


def _terms_at(family: Family, seeds: Sequence[Indices]) -> tuple[Integers, np.ndarray, Integers, list[Rational]]:
    """Each equation's number of terms, each term's indices and entry, and the factors that entries point to."""
    terms, steps = terms_of(family), np.eye(family.size + 1, dtype=np.int8)
    padded = np.array([(*seed, 1) for seed in seeds], np.int8)
    seed, term = np.nonzero(padded[:, terms.up[::-1]])
    term = len(terms.up) - 1 - term  # a seed's last identities make the shortest solutions, so they come first
    indices = (padded[seed] + (steps[terms.up] - steps[terms.down])[term])[:, :-1]
    masks = _masks(indices)
    alive = np.isin(masks, [mask for mask in np.unique(masks).tolist() if not sectors(family).is_zero(mask)])
    seed, term = seed[alive], term[alive]
    counts = np.bincount((seed + 1) * len(terms.starts) - np.searchsorted(terms.starts, term, "right"))
    loads, entries = np.unique(terms.coefficient[term] * 256 + 128 + padded[seed, terms.up[term]], return_inverse=True)
    factors = [coefficients(family)[load // 256] * (load % 256 - 128) for load in loads.tolist()]
    return counts[counts > 0], indices[alive], entries, factors


def _masks(indices: np.ndarray) -> np.ndarray:
    return np.packbits(np.pad(indices > 0, [(0, 0), (0, 32 - indices.shape[1])]), bitorder="little").view("<i4")


def _highest_first(spelled: np.ndarray) -> tuple[np.ndarray, Integers]:
    """The distinct integrals, and each one's position among those."""
    found, numbers = distinct(spelled)
    families, indices, masks = found[:, 0], found[:, 1:], _masks(found[:, 1:])
    dots, ranks = (indices - 1).clip(0).sum(axis=1), (-indices).clip(0).sum(axis=1)
    order = np.lexsort([*abs(indices).T, ranks, dots, masks, families, np.bitwise_count(masks)])[::-1]
    return found[order], np.argsort(order)[numbers]
