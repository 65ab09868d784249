"""The paper's worked example: one integral of the trianglebox under a model and under the two naive policies.

The integral is scaleless, and the paper knows no zero sectors. So none is dropped here, and no master is met.
"""

from collections.abc import Callable, Iterator
from itertools import islice
from operator import sub

from sailir_core.arithmetic.rational import Point
from sailir_core.beam.policies import Policy
from sailir_core.beam.selection import Beam
from sailir_core.episode.explain import step_of
from sailir_core.episode.plain_episode import Expression, IdentitiesAt, Seeded, State, substitute, unfold, weight_of
from sailir_core.episode.plan import Action
from sailir_core.episode.sector import Sector
from sailir_core.episode.steps import Episode, Step
from sailir_core.family.family import Family
from sailir_core.family.integral import Indices, Integral, sector_of
from sailir_core.family.order import Order
from sailir_core.paper.lowering import published_search

START = (1, 0, -1, 1, 2, 0, 0)
POINT = Point({"d": 41, "m1": 1, "m2": 31, "m3": 47}, 1009)
# The paper's order, which breaks the naive policies' ties.
OPERATORS = ("dk1.k1", "dk2.k2", "dk1.p1", "dk2.p1", "dk2.k1", "dk1.k2", "dk1.p2", "dk2.p2", "LI(p1,p2)")


def in_sector(expression: Expression) -> list[Indices]:
    return [integral for integral in expression if sector_of(integral) == sector_of(START)]


def top_weight(expression: Expression) -> tuple[int, int]:
    return max(map(weight_of, in_sector(expression)), default=(0, 0))


def count_and_weight(expression: Expression) -> tuple[int, ...]:
    return len(in_sector(expression)), *top_weight(expression)


def next_target(expression: Expression) -> Indices:
    top = top_weight(expression)
    return min((i for i in in_sector(expression) if weight_of(i) == top), key=lambda i: tuple(map(abs, i)))


def greedy(
    family: Family, cost: Callable[[Expression], tuple[int, ...]]
) -> Iterator[tuple[Indices, Seeded, int, State]]:
    """Takes the cheapest valid action each time. Gives its target, the action, how many were valid, and the state."""
    state = State(IdentitiesAt(family, POINT), {START: 1})
    names = [identity.name for identity in state.equations.identities]
    while in_sector(state.expression):
        target = next_target(state.expression)
        actions = state.actions(target, [names.index(name) for name in OPERATORS])
        costs = [cost(substitute(state.expression, state.solution(target, a), POINT.prime)) for a in actions]
        action = actions[costs.index(min(costs))]
        state = state.after(target, action)
        yield target, action, len(actions), state


def episodes(family: Family, policy: Policy) -> dict[str, Episode]:
    """The naive ones are cut off where the paper's Tables 3 and 4 end. The model's has no steps if its beams fail."""
    order, integral = Order.plain(family.size), Integral(family.name, START)
    steps: dict[str, list[Step]] = {"model": []}
    if plan := published_search(Sector(family, integral.sector, order), START, policy, Beam(20)):
        searched = {deliberation.taken.action: deliberation for deliberation in plan.search}
        start = State(IdentitiesAt(family, POINT), {START: 1})
        played = unfold([start], plan, START, order, lambda i: top_weight({i: 1}) >= weight_of(START))
        steps["model"] = [step_of(state, order, top, act, START, searched.get(act)) for top, act, [state] in played]
    for name, cost, count in (("lowest-weight", top_weight, 21), ("fewest-terms", count_and_weight, 15)):
        steps[name] = [
            step_of(state, order, target, Action(action.identity, tuple(map(sub, action.seed, START))), START)
            for target, action, _, state in islice(greedy(family, cost), count)
        ]
    return {
        name: Episode(integral, POINT.prime, policy.name if name == "model" else name, False, START, tuple(taken))
        for name, taken in steps.items()
    }
