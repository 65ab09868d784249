"""Exact search: eliminate over a growing ring of seeds until some mix of identities lowers the target."""

import numpy as np

from sailir_core.arithmetic.kernels import kernel, lean
from sailir_core.arithmetic.sparse import doubled, factorise, mix_of_last, useful
from sailir_core.episode.keys import byte_at, descending, pack
from sailir_core.episode.linear_system import build
from sailir_core.episode.plan import ENTRY, Plan, Tier
from sailir_core.episode.sector import Layout, Numbers, Sector, Terms
from sailir_core.family.integral import Indices

MAX_TERMS = 20_000_000  # in one search: about 400 MB


def search(sector: Sector, target: Indices, tier: Tier, regular_at: Numbers | None = None) -> Plan | None:
    """A plan with the nearest, then lowest, seeds of the tier.

    At the numbers `regular_at` it does not divide by zero, because its actions stay independent there.
    """
    if not tier.has_seeds(target):
        return None
    numbers, excess = (sector.numbers, regular_at or sector.numbers), sector.excess(target)
    seeds, mix = _search(sector.terms, *numbers, sector.layout, excess, affordable(sector, tier), bool(regular_at))
    return plan_from(sector, target, seeds, mix)


def affordable(sector: Sector, tier: Tier) -> Tier:
    return Tier(tier.dots, tier.rank, tier.reach, min(tier.seeds, MAX_TERMS // len(sector.terms.up)))


def plan_from(sector: Sector, target: Indices, seeds: np.ndarray, mix: np.ndarray) -> Plan | None:
    """The actions that have a share in a mix [row] of the `System` of some seeds."""
    table = _table(sector.layout, np.array(target), seeds, mix)
    return Plan(target, table.astype(ENTRY).tobytes()) if len(table) else None


@kernel
def _table(layout: Layout, target: np.ndarray, seeds: np.ndarray, mix: np.ndarray) -> np.ndarray:
    """A `Plan.table`, for a target given by its indices. NumPy would add a tenth to a typical search."""
    rows = [row for row in range(len(mix)) if mix[row]]
    table = np.empty((len(rows), 1 + len(target)), np.int64)
    for action, row in enumerate(rows):
        seed, table[action, 0] = divmod(row, len(mix) // len(seeds))
        for line in range(len(target)):
            table[action, 1 + line] = layout.corner[line] + layout.sign[line] * seeds[seed, line] - target[line]
    return table


@kernel
def _search(
    terms: Terms, generic: Numbers, special: Numbers, layout: Layout, target: np.ndarray, tier: Tier, regular: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The seeds [seed, line] that it took to lower a target [line], both as excess, and the mix, or else zeros."""
    count = len(terms.starts) - 1
    seeds, mix = np.empty((0, len(target)), np.int64), np.zeros(0, np.int64)
    for distance in range(tier.reach + 1):
        before = len(seeds)
        seeds = with_ring(seeds, layout, target, tier, distance)
        if len(seeds) == before:
            continue
        # The Lorentz identities come last in the list, and first here: they make the shortest plans.
        rows = np.empty(len(seeds) * count, np.int64)
        for row in range(len(rows)):
            rows[row] = row // count * count + count - 1 - row % count
        system, _ = build(terms, generic, layout, seeds, target)
        rows = useful(system, rows, 1)
        if regular:
            there, _ = build(terms, special, layout, seeds, target)
            rows = factorise(there, rows, special.modulus, np.ones(there.width, np.bool_), regular).sources
        mix = mix_of_last(system, rows, generic.modulus)
        if mix.any():
            break
    return seeds, mix


@kernel
def with_ring(seeds: np.ndarray, layout: Layout, target: np.ndarray, tier: Tier, distance: int) -> np.ndarray:
    """`seeds` [seed, line], then the tier's at `distance` steps from the target, lowest first; all as excess."""
    size, words = len(target), len(layout.needed)
    # A seed is a sorted list of steps: step i lowers the excess of index i, and step size + i raises it.
    steps, excess = np.full(distance + 1, -1, np.int64), target.copy()
    room = np.array([tier.rank, tier.dots])  # what may still be added to a numerator, and to a line
    keys = np.empty((64, words), np.int64)
    depth = found = 0
    while depth >= 0 and len(seeds) + found < tier.seeds:
        if depth == distance:
            if min(room[0], room[1]) >= 0:
                if found == len(keys):
                    keys = doubled(keys)
                pack(excess, layout.strides[:size], keys[found])
                found += 1
            depth -= 1
            continue
        step = steps[depth - 1] if depth else 0
        if steps[depth] >= 0:
            _step(steps[depth], -1, excess, room, layout)
            step = steps[depth] + 1
        while step < 2 * size:
            line = step % size
            if excess[line] > 0 if step < size else excess[line] >= target[line] and room[layout.corner[line]] > 0:
                break
            step += 1
        if step == 2 * size:
            steps[depth] = -1
            depth -= 1
        else:
            steps[depth] = step
            _step(step, 1, excess, room, layout)
            depth += 1
    order, ring = descending(keys, found, words), np.empty((found, size), np.int64)
    for row in range(found):
        for line in range(size):
            ring[row, line] = byte_at(keys[order[found - 1 - row]], layout.place[line])
    return np.concatenate((seeds, ring))


@lean
def _step(step: int, times: int, excess: np.ndarray, room: np.ndarray, layout: Layout) -> None:
    """Takes one of the steps of `with_ring`, or with `times` -1 takes it back."""
    line, change = step % len(excess), times if step >= len(excess) else -times
    excess[line] += change
    room[layout.corner[line]] -= change
