"""Self-supervised training data: states, each with the actions that are known to lead to the end.

A *scrambled* trajectory is the paper's: mix random identities into the masters, then take them out again.
A *solved* one lowers a random integral along the shortest plan known, with random detours.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache, partial
from random import Random

import numpy as np

from sailir_core.arithmetic.rational import Point
from sailir_core.beam.features import view
from sailir_core.beam.policies import FEWEST_TERMS
from sailir_core.beam.search import beam_search
from sailir_core.beam.search_space import ANY_SEED, SearchSpace
from sailir_core.beam.search_state import States
from sailir_core.beam.selection import Beam
from sailir_core.classifier.architecture import SHOWN_ACTIONS
from sailir_core.classifier.inputs import Inputs, encode
from sailir_core.episode.exact_search import search
from sailir_core.episode.plain_episode import IdentitiesAt, Seeded, seeded, substitute
from sailir_core.episode.plan import FROZEN_TIERS, TIERS, Plan, Tier
from sailir_core.episode.sector import Sector
from sailir_core.family.family import Family
from sailir_core.family.integral import Indices, corner_of, dots_of, lines_of, sector_of
from sailir_core.family.order import Order
from sailir_core.family.sectors import sectors
from sailir_core.masters.sector_masters import settle

SCRAMBLE_STEPS = (5, 25)
ORDERINGS = 12  # of each sector
DETOUR = 0.1  # the chance of one at each step
UNTIERED = 0.2  # the share of solved trajectories that are episodes of the strategy `paper`, with every seed open
LONGEST_PLAN, LONGEST_UNTIERED = 100, 24


class RandomIntegrals:
    """Draws sectors and integrals of one family. `point` is that of a paper model."""

    def __init__(self, family: Family, point: Point | None = None) -> None:
        self.family, self.point = family, point
        self.masks = sectors(family).below(*family.top_sectors)
        self.sector = lru_cache(None)(self._sector)
        self.masters = lru_cache(None)(lambda mask: settle(family, mask).integrals)

    def _sector(self, mask: int, ordering: int) -> Sector:
        """Half of the orderings are plain, a quarter have random tie-breaks, and the rest are those of high ranks."""
        size, random = self.family.size, Random(ordering * mask)
        order, numerators = Order.plain(size), [*lines_of((1 << size) - 1 & ~mask)]
        if ordering >= ORDERINGS - 3 and len(numerators) > 1:
            light, other = (1 << line for line in random.sample(numerators, 2))
            order = Order.along(range(size), mask, light)._replace(frozen=other if ordering == ORDERINGS - 1 else 0)
        elif ordering >= ORDERINGS // 2:
            order = Order(tuple(random.sample(range(size), size)))
        return Sector(self.family, mask, order)

    def draw(self, random: Random) -> tuple[Sector, Tier, Plan]:
        """An integral as a sweep meets them, mostly with few dots and numerators, and a plan in the lowest tier."""
        while True:
            sector = self.sector(random.choice(self.masks), random.randrange(ORDERINGS))
            share = [random.choice((0.2, 0.5, 0.8)), random.choice((0, 0.15, 0.3, 0.6))]
            target = tuple(
                index + (2 * index - 1) * random.choice((1, 1, 1, 2, 2, 3, 5)) * (random.random() < share[index])
                for index in corner_of(sector.mask, self.family.size)
            )
            if target in self.masters(sector.mask):
                continue
            for tier in FROZEN_TIERS if sector.order.frozen else TIERS:
                if plan := search(sector, target, tier):
                    return sector, tier, plan


def solved(source: RandomIntegrals, preset: str, random: Random) -> Iterator[Inputs]:
    sector, tier, exact = source.draw(random)
    if random.random() < UNTIERED:
        new_space = partial(SearchSpace, sector, exact.origin, ANY_SEED, "weight", source.masters(sector.mask))
        plans = _naive_plans(new_space(), LONGEST_UNTIERED)
    else:
        new_space = partial(SearchSpace, sector, exact.origin, tier)
        # Subsectors inherit the height of the seeds, so a shorter plan counts only if they are no higher.
        naive = _naive_plans(new_space(), min(2 * exact.length - 2, LONGEST_PLAN))
        plans = [exact, *(plan for plan in naive if _height(sector, plan) <= _height(sector, exact))]
    if plans and (plan := min(plans, key=lambda plan: plan.length)).length <= LONGEST_PLAN:
        space = new_space()  # Those searches may have filled their pool.
        rows = [space.row(*seeded(action, plan.origin)) for action in plan.actions]
        yield from _follow(space, space.start(), rows, preset, random)


def _naive_plans(space: SearchSpace, steps: int) -> list[Plan]:
    """Without their detours, these are often shorter than exact search's."""
    return [plan for width in (1, 4) if (plan := beam_search(space, FEWEST_TERMS, Beam(width), steps).plan)]


def _height(sector: Sector, plan: Plan) -> tuple[int, int]:
    seeds = (seeded(action, plan.origin).seed for action in plan.actions)
    return max((dots_of(seed), sector.order.rank(seed)) for seed in seeds)


def scrambled(source: RandomIntegrals, preset: str, random: Random) -> Iterator[Inputs]:
    family, sector = source.family, source.sector(random.choice(source.masks), 0)
    start = source.masters(sector.mask) or (corner_of(sector.mask, family.size),)
    point = source.point or family.kinematics.generic_point
    expression, actions = scramble(IdentitiesAt(family, point, lambda i: sector_of(i) == sector.mask), start, random)
    terms = sorted(expression.keys() - set(start), key=sector.order.key)
    if not terms:
        return
    # The portable model meets only terms at or above an episode's origin, so here too the lower ones are dropped.
    terms = terms[0 if preset == "paper" else len(terms) // 2 :]
    space = SearchSpace(sector, terms[0], ANY_SEED, "none" if preset == "paper" else "order", start, source.point)
    rows = [space.row(*action) for action in actions]
    yield from _follow(space, space.start({term: expression[term] for term in terms}), rows, preset, random)


def scramble(
    equations: IdentitiesAt, start: Sequence[Indices], random: Random
) -> tuple[dict[Indices, int], list[Seeded]]:
    """A random sum of the `start` integrals, after random identities were mixed in, and those identities."""
    prime, actions = equations.prime, list[Seeded]()
    expression = {integral: random.randrange(1, prime) for integral in start}
    steps = random.randint(*SCRAMBLE_STEPS)
    for _ in range(10 * steps):
        if not expression or len(actions) == steps:
            break
        action = Seeded(random.randrange(len(equations.identities)), random.choice(list(expression)))
        row = equations.row(action)
        if row.keys().isdisjoint(expression):
            continue
        drawn = random.choice(list(row))
        share = -expression[drawn] * pow(row[drawn], -1, prime) if drawn in expression else 1
        expression = substitute(expression | {(): share}, {(): row}, prime)
        actions.append(action)
    return expression, actions


def _follow(space: SearchSpace, state: States, rows: list[int], preset: str, random: Random) -> Iterator[Inputs]:
    """Eliminates the expression with `rows`. The paper's label is the earliest that fits; ours is all that do."""
    paper = preset == "paper"
    while len(terms := state.obstacles()):
        valid = set(space.valid(state, terms[0]).tolist())
        right = [row for row in rows if row in valid][: 1 if paper else None]
        if not right:  # only where a coefficient vanishes by accident, or the pool is full
            return
        seen = view(space, state, np.array([[0, terms[0]]]), SHOWN_ACTIONS[preset])
        shown = seen.rows[0].tolist()
        if any(labels := [row in right for row in shown]):
            yield encode(preset, seen) | {"labels": np.array(labels)}
        detour = not paper and random.random() < DETOUR
        state = space.play(state, [(0, terms[0], random.choice(shown if detour else right))])
