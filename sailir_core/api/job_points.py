"""A job's `numerical_points`: its rules at many points, from one basis."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from functools import cache
from pathlib import PurePath

from sailir_core.api.job_equations import outside_zero_sectors
from sailir_core.api.reducing import Options, _reduction, _residues, fixed_values, run
from sailir_core.api.symbolic import Tape, record_tape
from sailir_core.api.user_systems import run_system, system_residues
from sailir_core.arithmetic.lanes import LANES, PRIME_LIMIT
from sailir_core.errors import InputError
from sailir_core.family.family import Topology
from sailir_core.family.integral import Sum, Target
from sailir_core.formats.integral_ordering import Ordering
from sailir_core.formats.job import Job, home_of
from sailir_core.formats.numerical_points import write_points
from sailir_core.reduction.problem import Problem
from sailir_core.reduction.result import Result
from sailir_core.reduction.user_system import UserSystem
from sailir_core.sweep.watch import Stats, Watch

Values = Mapping[str, Fraction]
Residues = Sequence[Mapping[Target, int] | None]  # by target and master


def check_points(job: Job, topology: Topology, options: Options) -> None:
    for points in job.points:
        given = {*points.symbols, *fixed_values(topology, replace(options, prime=None))}
        if missing := [symbol for symbol in topology.kinematics.field.symbols if symbol not in given]:
            raise InputError(f"the points give no value for {', '.join(missing)}", points.name)


def points_files(
    job: Job, topology: Topology, options: Options, watch: Watch
) -> Iterator[tuple[PurePath, Iterable[str]]]:
    """Each file's points are solved when its turn comes."""
    if not job.points:
        return
    ordering, homes = Ordering(topology, job.ordering), defaultdict[str, list[Target]](list)

    def height(target: Target) -> tuple[int, ...]:
        return (len(topology.families),) if isinstance(target, Sum) else ordering.key(target)

    for target in sorted(job.targets, key=height):
        homes[home_of(target, topology)] += [target] if outside_zero_sectors(topology, target) else []
    targets = [target for own in homes.values() for target in own]
    for points in job.points:
        fixed = {name: value for name, value in options.at.items() if name not in points.symbols}
        solver = _Solver(topology, targets, replace(options, at=fixed, prime=None), watch)
        for prime, every in points.by_prime.items():
            for number, first in enumerate(range(0, len(every), points.per_file)):
                some = [{**solver.fixed, **point} for point in every[first : first + points.per_file]]
                solved = [dict(zip(targets, residues, strict=True)) for residues in solver.solve(some, prime)]
                for family, own in homes.items():
                    results = (_result(own, terms, at, prime, height) for terms, at in zip(solved, some, strict=True))
                    name = f"{points.name.replace('/', '')}_{prime}_{number}.m"
                    yield PurePath("results", family, name), write_points(prime, points.symbols, results)


def _result(
    targets: list[Target],
    solved: Mapping[Target, Mapping[Target, int] | None],
    at: Values,
    prime: int,
    height: Callable[[Target], tuple[int, ...]],
) -> Result:
    masters = sorted({master for target in targets for master in solved[target] or ()}, key=height, reverse=True)
    position = {master: number for number, master in enumerate(masters)}
    reductions = tuple(_reduction(target, solved[target], position) for target in targets)
    return Result(tuple(masters), reductions, at, prime, (), (), None, Stats())


class _Solver:
    def __init__(self, topology: Topology, targets: list[Target], options: Options, watch: Watch) -> None:
        self.topology, self.rest, self.fixed = topology, (targets, options, watch), fixed_values(topology, options)
        self.tape = cache(lambda: record_tape(topology, targets, options, watch))

    def solve(self, points: Sequence[Values], prime: int) -> list[Residues]:
        if isinstance(self.topology, UserSystem):
            return run_system(lambda own: [system_residues(own, at, prime) for at in points], self.topology, *self.rest)
        points = [{symbol: at[symbol] for symbol in self.topology.kinematics.field.symbols} for at in points]
        if prime < PRIME_LIMIT and len(points) >= LANES:
            with suppress(InputError):  # At a special point, a sweep can go another way.
                return self._replayed(self.tape(), points, prime)
        return run(lambda own: [_residues(own, at, prime, Problem.solve) for at in points], self.topology, *self.rest)

    def _replayed(self, tape: Tape, points: Sequence[Values], prime: int) -> list[Residues]:
        solved: list[Residues] = []
        for values in tape.evaluate([{name: at[name] for name in tape.symbols} for at in points], prime).tolist():
            terms = defaultdict[Target, dict[Target, int]](dict)
            for (target, master), value in zip(tape.coefficients, values, strict=True):
                if value:
                    terms[target][master] = value
            solved.append([None if target in tape.failed else terms[target] for target in self.rest[0]])
        return solved
