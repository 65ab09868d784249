"""Writes out a plan, step by step, for people to look at."""

from collections.abc import Callable

import numpy as np

from sailir_core.arithmetic.montgomery import Modulus
from sailir_core.arithmetic.rational import Point
from sailir_core.episode.plain_episode import IdentitiesAt, State, seeded, unfold, weight_of
from sailir_core.episode.plan import EXACT, Action, Deliberation, Plan
from sailir_core.episode.sector import Sector
from sailir_core.episode.steps import Episode, Option, Step
from sailir_core.family.family import Family
from sailir_core.family.integral import Indices, Integral, sector_of
from sailir_core.family.order import Order

SYZYGIES = "syzygies"  # in place of an identity's name


def explain(
    sector: Sector,
    plan: Plan,
    target: Indices,
    point: Point,
    from_book: bool,
    is_obstacle: Callable[[Indices], bool] | None = None,
) -> Episode:
    """The last expression is a true rule for `target`. Raises ValueError if the plan does not lower it at this point.

    Unless `is_obstacle` says otherwise, the episode goes on while any integral is at or above the target.
    """
    order, start = sector.order, State(IdentitiesAt.nonzero(sector.family, point), {target: 1})
    searched = {deliberation.taken.action: deliberation for deliberation in plan.search}
    played = unfold([start], plan, target, order, is_obstacle or (lambda i: order.obstructs(i, target)))
    steps = tuple(step_of(state, order, top, action, target, searched.get(action)) for top, action, [state] in played)
    return Episode(Integral(sector.family.name, target), point.prime, plan.finder, from_book, plan.origin, steps)


def explain_rule(family: Family, target: Indices, terms: np.ndarray, values: np.ndarray, modulus: Modulus) -> Episode:
    """A rule that came from solving the target's layer, whose `terms` are rows of indices."""
    key, expression = Order.plain(family.size).key, zip(map(tuple, terms.tolist()), modulus.decode(values), strict=True)
    ordered = tuple(sorted(expression, key=lambda term: key(term[0]), reverse=True))
    weight = max((weight_of(i) for i, _ in ordered if sector_of(i) == sector_of(target)), default=(0, 0))
    step = Step(target, SYZYGIES, target, ordered, weight)
    return Episode(Integral(family.name, target), modulus.prime, EXACT, False, target, (step,))


def step_of(
    state: State, order: Order, eliminated: Indices, action: Action, origin: Indices, search: Deliberation | None = None
) -> Step:
    """The record of the step that led to `state`."""
    names = [identity.name for identity in state.equations.identities]
    expression = sorted(state.expression.items(), key=lambda term: order.key(term[0]), reverse=True)
    weights = [weight_of(integral) for integral in state.expression if sector_of(integral) == sector_of(origin)]
    options = [
        Option(names[choice.action.identity], seeded(choice.action, origin).seed, choice.probability)
        for choice in (search.choices if search else ())
    ]
    return Step(
        eliminated,
        names[action.identity],
        seeded(action, origin).seed,
        tuple(expression),
        max(weights, default=(0, 0)),
        tuple(options),
        search.beam if search else (),
    )
