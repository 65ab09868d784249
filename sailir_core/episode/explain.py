"""Writes out a plan, step by step, for people to look at."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np

from sailir_core.arithmetic.elimination import Elimination
from sailir_core.arithmetic.rational import Rational
from sailir_core.episode.exact_terms import Exact, TooLong, readable
from sailir_core.episode.plain_episode import IdentitiesAt, Seeded, State, seeded, unfold, weight_of
from sailir_core.episode.plan import Action, Deliberation
from sailir_core.episode.steps import Episode, Lowered, Option, ShownTerms, Step
from sailir_core.errors import Singular
from sailir_core.family.family import Family
from sailir_core.family.identities import identities
from sailir_core.family.integral import Indices, sector_of
from sailir_core.family.order import Order
from sailir_core.family.sectors import sectors

MAX_ACTIONS = 200


def explain_plan(family: Family, lowered: Lowered, at: Mapping[str, Fraction]) -> Episode:
    """The last expression is a true rule. Raises ValueError if the plan does not lower the integral."""
    plan, target, order = lowered.plan, lowered.integral.indices, lowered.order or Order.plain(family.size)
    assert plan
    if plan.length > MAX_ACTIONS:
        raise TooLong

    def is_obstacle(integral: Indices) -> bool:
        if lowered.order:
            return order.obstructs(integral, target)
        return weight_of(integral) >= weight_of(target) and integral not in lowered.masters

    # The maximal cut, at the generic point, decides the steps.
    cut = IdentitiesAt(family, family.kinematics.generic_point, lambda i: sector_of(i) == lowered.integral.sector)
    played = [*unfold([State(cut, {target: 1})], plan, target, order, is_obstacle)]
    equations = [_equation(family, seeded(action, target)) for _, action, _ in played]

    def expressions(exact: Exact) -> Iterator[Mapping[Indices, Any]]:
        rules, expression = Elimination[Indices](exact), {target: exact.of(family.kinematics.field(1))}
        for (top, *_), equation in zip(played, equations, strict=True):
            if not (row := rules.reduce({i: exact.of(c) for i, c in equation.items() if exact.of(c)})).get(top):
                raise Singular
            rules.solve(row, top)
            yield (expression := rules.reduce(expression))

    searched, steps = {deliberation.taken.action: deliberation for deliberation in plan.search}, []
    shift = np.subtract(weight_of(target), weight_of(plan.origin))
    for (top, action, [state]), equation, terms in zip(played, equations, readable(expressions, at), strict=True):
        step = step_of(state, order, top, action, target, searched.get(action))
        beam = tuple(entry._replace(weight=tuple((shift + entry.weight).tolist())) for entry in step.beam)
        steps.append(replace(step, expression=ordered(terms, order), beam=beam, equation=ordered(equation, order)))
    return Episode(lowered.integral, None, plan.finder, lowered.from_book, plan.origin, tuple(steps), at)


def _equation(family: Family, action: Seeded) -> dict[Indices, Rational]:
    """Without scaleless integrals."""
    totals: dict[Indices, Rational] = {}
    for term in identities(family)[action.identity].terms:
        factor, integral = term.factor(action.seed), term.shifted(action.seed)
        if factor and not sectors(family).is_zero(sector_of(integral)):
            totals[integral] = term.coefficient * factor + totals.get(integral, 0)
    return {integral: total for integral, total in totals.items() if total}


def ordered(terms: Mapping[Indices, Any], order: Order) -> ShownTerms:
    return tuple(sorted(terms.items(), key=lambda term: order.key(term[0]), reverse=True))


def step_of(
    state: State, order: Order, eliminated: Indices, action: Action, origin: Indices, search: Deliberation | None = None
) -> Step:
    """The record of the step that led to `state`."""
    names = [identity.name for identity in state.equations.identities]
    weights = [weight_of(integral) for integral in state.expression if sector_of(integral) == sector_of(origin)]
    options = [
        Option(names[choice.action.identity], seeded(choice.action, origin).seed, choice.probability)
        for choice in (search.choices if search else ())
    ]
    return Step(
        eliminated,
        names[action.identity],
        seeded(action, origin).seed,
        ordered(state.expression, order),
        max(weights, default=(0, 0)),
        tuple(options),
        search.beam if search else (),
        ordered(state.equations.row(seeded(action, origin)), order),
    )
