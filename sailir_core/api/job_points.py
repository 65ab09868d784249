"""A job's `numerical_points`: its rules at many points, from one basis."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import partial
from pathlib import PurePath

from sailir_core.api.job_equations import outside_zero_sectors
from sailir_core.api.points import PointSolver
from sailir_core.api.reducing import Options, fixed_values, numbers_in
from sailir_core.api.results import reduction_of
from sailir_core.api.user_systems import run_system, system_residues
from sailir_core.errors import InputError
from sailir_core.family.family import Topology
from sailir_core.family.integral import Sum, Target
from sailir_core.formats.integral_ordering import Ordering
from sailir_core.formats.job import Job, home_of
from sailir_core.formats.numerical_points import write_points
from sailir_core.reduction.result import Coefficient, Result
from sailir_core.reduction.special_values import point_text
from sailir_core.reduction.user_system import SystemProblem, UserSystem
from sailir_core.sweep.events import Note, Stats, Watch

MAX_NAMED = 5  # special points, in the note
SPECIAL = (
    "In the basis of the other points, a coefficient has a pole or cannot be found at these, so their rules are "
    "$Failed: {}. To reduce a special point in a basis of its own, give its values with --set_value."
)

Coordinates = Mapping[str, Fraction]
RulesAtPoint = Sequence[Mapping[Target, Coefficient] | None]  # by target and master


def check_points(job: Job, topology: Topology, options: Options, watch: Watch) -> None:
    for points in job.points:
        given = {*points.symbols, *fixed_values(topology, replace(options, prime=None))}
        if missing := [symbol for symbol in topology.kinematics.field.symbols if symbol not in given]:
            raise InputError(f"the points give no value for {', '.join(missing)}", points.name)
        prime, (first, *_) = next(iter(points.by_prime.items()))
        assert prime
        for name in job.values.keys() & first.keys():
            if (job.values[name] - first[name]).numerator % prime:  # as in Kira
                reason = f"--set_value gives {name}={job.values[name]}, but the first point has {name}={first[name]}"
                raise InputError(reason, points.name)
    if unused := {name: options.at[name] for name in sorted(varied(job, options) & options.at.keys())}:
        watch.tell(Note(f"The points have their own values, so {point_text(unused)} is not used for them."))


def varied(job: Job, options: Options) -> set[str]:
    """The symbols that some point gives a value of its own."""
    every = (point for points in job.points for some in points.by_prime.values() for point in some)
    return {name for point in every for name, value in point.items() if value != options.at.get(name)}


def points_files(
    job: Job, topology: Topology, options: Options, watch: Watch, masters: Collection[Target], failed: list[Target]
) -> Iterator[tuple[PurePath, Iterable[str]]]:
    """Each file's points are solved when its turn comes. Targets that have no rule at some point join `failed`."""
    if not job.points:
        return
    ordering, homes = Ordering(topology, job.ordering), defaultdict[str, list[Target]](list)

    def height(target: Target) -> tuple[int, ...]:
        return (len(topology.families),) if isinstance(target, Sum) else ordering.key(target)

    for target in sorted(job.targets, key=height):
        homes[home_of(target, topology)] += [target] if outside_zero_sectors(topology, target) else []
    targets, special = [target for own in homes.values() for target in own], list[str]()
    unknown: RulesAtPoint = [{target: 1} if target in masters else None for target in targets]
    for points in job.points:
        shared = {name: value for name, value in options.at.items() if name not in points.symbols}
        fixed = fixed_values(topology, replace(options, at=shared, prime=None))
        solver = PointSolver(
            topology, targets, replace(options, at={**shared, **fixed}, prime=None), watch, one_basis=True
        )
        for prime, every in points.by_prime.items():
            assert prime
            for number, first in enumerate(range(0, len(every), points.per_file)):
                some = [{**numbers_in(shared), **fixed, **point} for point in every[first : first + points.per_file]]
                found = _solved(solver, some, prime)
                special += [f"{point_text(at)} modulo {prime}" for at, x in zip(some, found, strict=True) if x is None]
                solved = [dict(zip(targets, residues or unknown, strict=True)) for residues in found]
                for family, own in homes.items():
                    results = (_result(own, terms, at, prime, height) for terms, at in zip(solved, some, strict=True))
                    name = f"{str(points.name).replace('/', '')}_{prime}_{number}.m"
                    yield PurePath("results", family, name), write_points(prime, points.symbols, results)
    if special:
        more = f"; and {len(special) - MAX_NAMED} more" * (len(special) > MAX_NAMED)
        watch.tell(Note(SPECIAL.format("; ".join(special[:MAX_NAMED]) + more)))
        failed += [target for target in targets if target not in masters]


def _result(
    targets: list[Target],
    solved: Mapping[Target, Mapping[Target, Coefficient] | None],
    at: Coordinates,
    prime: int,
    height: Callable[[Target], tuple[int, ...]],
) -> Result:
    masters = sorted({master for target in targets for master in solved[target] or ()}, key=height, reverse=True)
    position = {master: number for number, master in enumerate(masters)}
    reductions = tuple(reduction_of(target, solved[target], position) for target in targets)
    return Result(tuple(masters), reductions, at, prime, (), (), None, Stats())


def _solved(solver: PointSolver, points: Sequence[Coordinates], prime: int) -> list[RulesAtPoint | None]:
    """None for a point at which the rules have no value."""
    topology, known = solver.topology, (*solver.topology.kinematics.field.symbols, *solver.topology.kinematics.carried)
    if isinstance(topology, UserSystem):
        return run_system(partial(_each, points, prime), topology, solver.targets, solver.options, solver.watch)
    results = solver.results([{name: at[name] for name in known if name in at} for at in points], prime)
    rows = ([None if r.status == "failed" else r.terms for r in result.reductions] for result in results)
    return [None if row and all(terms is None for terms in row) else row for row in rows]


def _each(points: Iterable[Coordinates], prime: int, problem: SystemProblem) -> list[RulesAtPoint | None]:
    found: list[RulesAtPoint | None] = []
    for at in points:
        try:
            found.append(system_residues(problem, at, prime))
        except InputError:
            found.append(None)
    return found
