"""Exact coefficients: rebuilt from samples of a confirmed tape, and as limits where the user's point is special."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from fractions import Fraction
from math import inf
from typing import Any, cast

from sailir_core.arithmetic.factored import Factored
from sailir_core.arithmetic.laurent import LaurentExpander
from sailir_core.arithmetic.rational import Field, Point, Rational
from sailir_core.errors import Pole, Singular
from sailir_core.family.integral import Sum, Target
from sailir_core.reconstruct.functions import rational_functions
from sailir_core.reconstruct.sampling import Sampler
from sailir_core.reduction.confirmation import confirmed, persistently
from sailir_core.reduction.problem import Problem
from sailir_core.reduction.special_values import point_text, pole
from sailir_core.tape.circuit import CircuitBox

STEP = "(step)"  # the parameter of a line through a special point; no user's symbol has such a name
DIRECTIONS = 5  # tried for such a line, since it may itself be special
SLOPES = 65537  # Larger ones would make the numbers to rebuild longer.

Functions = dict[Target, Factored] | None
Solved = list[dict[Target, Rational] | None]


def exact_coefficients(
    problem: Problem,
    at: Mapping[str, Fraction | Rational],
    field: Field | None = None,
    expand: tuple[str, int] | None = None,
) -> Solved:
    """For each target, its coefficients as functions of the symbols that `at` leaves open, or None if it failed.

    They, and any function in `at`, belong to `field`: the kinematics' own, or that with more symbols.
    With `expand`, a symbol and an order, each is a `Series` through that order, even if that leaves it no term.
    """
    field = field or problem.topology.kinematics.field
    solved = _functions(problem, at, field, expand)
    if not expand:
        return solved
    series = LaurentExpander(field, *expand)
    for terms in filter(None, solved):
        problem.session.monitor.check()
        terms |= {master: series(value) for master, value in terms.items()}
    return solved


def unconfirmed_coefficients(problem: Problem, at: Mapping[str, Any], field: Field) -> Sequence[Functions]:
    """For a caller that confirms by a sweep all that it makes of them. It takes no limits, and raises Singular."""
    return _along(problem, field, {name: field(0) + value for name, value in at.items()}, sweeps=False)


def _functions(problem: Problem, at: Mapping[str, Any], field: Field, expand: tuple[str, int] | None) -> Solved:
    kinematics = problem.topology.kinematics
    with suppress(Singular):
        return cast(Solved, _along(problem, field, {name: field(0) + value for name, value in at.items()}, expand))
    if any(isinstance(master, Sum) for master in problem.vanishing):
        # A relation that says nothing at the point would, in the limit, set its derivative to zero.
        raise Pole(f"with these extra relations, a step divides by zero at {point_text(at)}; leave a symbol open")
    # The unit is only a scale, unless the kinematics hold numbers, and moving it would make the limit far dearer.
    for moving in filter(None, ([name for name in at if name != kinematics.unit], list(at))):
        found: list[Solved] = []
        for direction in range(DIRECTIONS):
            slopes = (
                Point.generic(moving, SLOPES, (problem.seed, at, direction)).values if moving[1:] else {moving[0]: 1}
            )
            with suppress(Singular):
                found.append(_limits(problem, at, field, slopes))
            if len(found) == min(len(moving), 2):
                # With several symbols, a limit can depend on the direction. Such a coefficient has no value.
                for target, terms, others in zip(problem.targets, found[0], found[-1], strict=True):
                    if terms != others:
                        raise pole(target, at)
                problem.session.monitor.note(f"A step divides by zero at {point_text(at)}, so the result is a limit.")
                return found[0]
    raise Pole(
        f"a step divides by zero at {point_text(at)} and all around it; leave a symbol open, or change the basis"
    )


def _limits(problem: Problem, at: Mapping[str, Any], field: Field, slopes: Mapping[str, int]) -> Solved:
    wider, line = Field((*field.symbols, STEP)), {}
    for name, value in at.items():
        start = field(0) + value
        start = Rational(*(part.project_to_context(wider.ring) for part in (start.numerator, start.denominator)))
        line[name] = slopes.get(name, 0) * wider.symbol(STEP) + start

    def limit(target: Target, coefficient: Factored) -> Rational:
        parts = [field.ring.constant(n) for n in coefficient.constant.as_integer_ratio()]
        for factor, power in coefficient.factors:
            parts[power < 0] *= factor.polynomial.subs({STEP: 0}).project_to_context(field.ring) ** abs(power)
        if parts[1].is_zero():
            raise pole(target, at)
        return Rational(*parts)

    solved: Solved = []
    for target, terms in zip(problem.targets, _along(problem, wider, line), strict=True):
        problem.session.monitor.report("reconstruct", len(solved), len(problem.targets))
        solved.append(None if terms is None else {m: value for m, c in terms.items() if (value := limit(target, c))})
    return solved


def _along(
    problem: Problem,
    field: Field,
    fixed: Mapping[str, Rational],
    expand: tuple[str, int] | None = None,
    sweeps: bool = True,
) -> Sequence[Functions]:
    """The coefficients with some symbols replaced by functions of the field's others.

    With `expand`, they need be right only through that order.
    """
    dimensions, points = problem.topology.kinematics.dimensions, 200 * 3 ** (len(field.symbols) - len(fixed))

    def attempt(seed: int) -> list[Functions]:
        box, names, terms, witness, expected, fingerprint = confirmed(
            problem, field, fixed, points, seed, True, sweeps
        )[1:]
        functions, order = [], expand[1] if expand and [expand[0]] == names[:1] else None
        if len(box):
            session, name = problem.session, f"{fingerprint} {dict(dimensions)}"
            cost = (True, len(box.outer.rows)) if isinstance(box.outer, CircuitBox) else (False, inf)
            with Sampler(name, seed, session.threads, session.monitor.report, session.workers, *cost) as sampler:
                functions = rational_functions(box, names, field, dimensions, witness, expected, sampler, order)
        return [None if own is None else {master: functions[n] for master, n in own.items()} for own in terms]

    return persistently(attempt)
