"""Exact search: eliminate over a growing ring of seeds until some mix of identities lowers the target."""

from collections.abc import Callable

import numpy as np

from sailir_core.episode.field import kernel
from sailir_core.episode.keys import byte_at, descending, pack
from sailir_core.episode.plan import Action, Plan, Tier
from sailir_core.episode.sector import Layout, Numbers, Sector, Terms
from sailir_core.episode.span import build, eliminate, useful
from sailir_core.family.integral import Indices

Finder = Callable[[Sector, Indices, Tier], Plan | None]

MAX_TERMS = 20_000_000  # in one search: about 400 MB


def search(sector: Sector, target: Indices, tier: Tier, numbers: Numbers | None = None) -> Plan | None:
    """A plan with the nearest, then lowest, seeds of the tier. It works at the generic point, or at `numbers`."""
    excess = sector.excess(target)
    seeds, mix = _search(sector.terms, numbers or sector.numbers, sector.layout, excess, *tier)
    return plan_from(sector, target, seeds, mix)


def plan_from(sector: Sector, target: Indices, seeds: np.ndarray, mix: np.ndarray) -> Plan | None:
    seed, identity = np.divmod(np.flatnonzero(mix), len(sector.terms.starts) - 1)
    offsets = (sector.indices(seeds[seed]) - target).tolist()
    actions = tuple(Action(*action) for action in zip(identity.tolist(), map(tuple, offsets), strict=True))
    return Plan(target, actions) if actions else None


@kernel
def _search(
    terms: Terms, numbers: Numbers, layout: Layout, target: np.ndarray, dots: int, rank: int, reach: int
) -> tuple[np.ndarray, np.ndarray]:
    count, most = len(terms.starts) - 1, MAX_TERMS // len(terms.up)
    seeds, mix = np.empty((0, len(target)), np.int64), np.zeros(0, np.int64)
    for distance in range(reach + 1):
        before = len(seeds)
        seeds = with_ring(seeds, layout, target, dots, rank, distance, most)
        if len(seeds) == before:
            continue
        # The Lorentz identities come last in the list, and first here: they make the shortest plans.
        rows = np.empty(len(seeds) * count, np.int64)
        for row in range(len(rows)):
            rows[row] = row // count * count + count - 1 - row % count
        system = build(terms, numbers, layout, seeds, target)
        leads, mix = eliminate(system, useful(system, rows, 1), numbers.modulus, True)
        if leads[-1]:
            break
    return seeds, mix


@kernel
def with_ring(
    seeds: np.ndarray, layout: Layout, target: np.ndarray, dots: int, rank: int, distance: int, most: int
) -> np.ndarray:
    """`seeds`, then those `distance` steps from the target that add at most `dots` and `rank`, lowest first."""
    size, words = len(target), len(layout.needed)
    # A seed is a sorted list of steps: 2 i lowers the excess of index i, and 2 i + 1 raises it.
    steps, excess = np.full(distance + 1, -1, np.int64), target.copy()
    keys = np.empty((64, words), np.int64)
    depth = found = 0
    while depth >= 0 and len(seeds) + found < most:
        if depth == distance:
            more_dots = more_rank = 0
            for line in range(size):
                more_dots += (excess[line] - target[line]) * layout.corner[line]
                more_rank += (excess[line] - target[line]) * (1 - layout.corner[line])
            if more_dots <= dots and more_rank <= rank:
                if found == len(keys):
                    keys = np.concatenate((keys, keys))
                pack(excess, layout.strides[:size], keys[found])
                found += 1
            depth -= 1
            continue
        if steps[depth] >= 0:
            excess[steps[depth] >> 1] -= 2 * (steps[depth] & 1) - 1
        step = steps[depth] + 1 if steps[depth] >= 0 else steps[depth - 1] if depth else 0
        while step < 2 * size and (excess[step >> 1] < target[step >> 1] if step & 1 else excess[step >> 1] == 0):
            step += 1
        if step == 2 * size:
            steps[depth] = -1
            depth -= 1
        else:
            steps[depth] = step
            excess[step >> 1] += 2 * (step & 1) - 1
            depth += 1
    order, grown = descending(keys, found, words), np.empty((len(seeds) + found, size), np.int64)
    for row in range(len(grown)):
        for line in range(size):
            if row < len(seeds):
                grown[row, line] = seeds[row, line]
            else:
                grown[row, line] = byte_at(keys[order[len(grown) - 1 - row]], layout.place[line])
    return grown
