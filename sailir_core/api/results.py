"""From each target's terms to a `Result`, for one reduction and for each of many points."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from sailir_core.api.weighted import Coefficients
from sailir_core.arithmetic.rational import Values
from sailir_core.family.family import Topology
from sailir_core.family.integral import Sum, Target
from sailir_core.formats.export.common import symbols_in
from sailir_core.reduction.problem import Problem
from sailir_core.reduction.result import Reduction, Result

MAX_PHYSICAL_DIMENSION = 6
DIVERGENT = (
    "These are the coefficients' values at d={}. Masters may diverge there, and then a term whose coefficient is zero "
    "still contributes. To expand around this dimension, leave d open."
)


def outline_of(problem: Problem, general: Topology, solved: Iterable[Iterable[Target] | None]) -> Result:
    """What holds at any point: the masters of these terms, and what the run has to say. The user gave `general`."""
    masters = problem.basis.ordered({master for terms in solved for master in terms or ()})
    symmetries, monitor = tuple(map(str, problem.basis.symmetries_used(problem.relations))), problem.session.monitor
    model = getattr(problem.session.plans.guide, "checksum", None)
    special = tuple(s for s, x in problem.topology.kinematics.values.items() if general.kinematics.values.get(s) != x)
    return Result(masters, (), {}, None, symmetries, tuple(monitor.notes), model, monitor.stats(), special=special)


def filled(
    outline: Result,
    solved: Iterable[tuple[Target, Coefficients]],
    at: Values,
    prime: int | None,
    symbols: Sequence[str],
    carried: Sequence[str] = (),
) -> Result:
    """The family has the `symbols`, and the coefficients may also hold those `carried`."""
    position = {master: number for number, master in enumerate(outline.masters)}
    reductions = tuple(reduction_of(target, terms, position) for target, terms in solved)
    used = {master for reduction in reductions for master in reduction.terms}
    masters = tuple(master for master in outline.masters if master in used)
    sums = (target for target in (*masters, *(rule.target for rule in reductions)) if isinstance(target, Sum))
    held = symbols_in([*(x for target in sums for _, x in target.terms), *at.values()])
    further = tuple(sorted({*held, *at, *carried}.difference(symbols)))
    return replace(outline, masters=masters, reductions=reductions, at=at, prime=prime, further=further)


def reduction_of(target: Target, terms: Coefficients, position: Mapping[Target, int]) -> Reduction:
    if not terms:
        return Reduction(target, "failed" if terms is None else "zero", {})
    ordered = {master: terms[master] for master in sorted(terms, key=position.__getitem__)}
    return Reduction(target, "master" if ordered == {target: 1} else "reduced", ordered)


def notes_at(at: Values) -> list[str]:
    return [DIVERGENT.format(at["d"])] if at.get("d") in range(MAX_PHYSICAL_DIMENSION + 1) else []
