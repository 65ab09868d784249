"""Writes out a plan, step by step, for people to look at."""

from operator import add

from sailir_core.episode.plan import Action, Deliberation, Plan
from sailir_core.episode.record import Episode, Option, Step
from sailir_core.episode.sector import Sector
from sailir_core.episode.state import Equations, Seeded, State, weight_of
from sailir_core.family.integral import Indices, Integral, sector_of
from sailir_core.family.order import Order
from sailir_core.family.rational import Point
from sailir_core.family.sectors import sectors


def explain(sector: Sector, plan: Plan, target: Indices, point: Point, from_book: bool) -> Episode:
    """Each step eliminates the highest integral, with the first of the plan's actions that holds it.

    The last expression is a true rule for `target`. Raises ValueError if the plan does not lower it at this point.
    """
    is_zero, key = sectors(sector.family).is_zero, sector.order.key
    state = State(Equations(sector.family, point, lambda integral: not is_zero(sector_of(integral))), {target: 1})
    searched = {deliberation.taken.action: deliberation for deliberation in plan.search}
    waiting = [action for action in plan.actions if sector_of(seeded(action, target).seed) == sector.mask]
    waiting.sort(key=lambda action: list(searched).index(action) if action in searched else 0)
    steps = []
    while state.expression and key(top := max(state.expression, key=key)) >= key(target):
        action = next((action for action in waiting if top in state.rewritten(seeded(action, target))), None)
        if action is None:
            raise ValueError(f"the plan does not lower {Integral(sector.family.name, target)}")
        waiting.remove(action)
        state = state.after(top, seeded(action, target))
        steps.append(step_of(state, sector.order, top, action, target, searched.get(action)))
    integral = Integral(sector.family.name, target)
    return Episode(integral, point.prime, plan.finder, from_book, plan.origin, tuple(steps))


def seeded(action: Action, origin: Indices) -> Seeded:
    return Seeded(action.identity, tuple(map(add, origin, action.offset)))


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
