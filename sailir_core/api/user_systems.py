"""Solving a user's own equations, with the options and results of a reduction."""

from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from typing import TypeVar

from sailir_core import machine
from sailir_core.api.reducing import Options, check_options, fixed_values
from sailir_core.api.results import reduction_of
from sailir_core.arithmetic.rational import Point, residue
from sailir_core.errors import InputError
from sailir_core.family.integral import Integral, Target
from sailir_core.reduction.result import Coefficient, Result
from sailir_core.reduction.special_values import point_text
from sailir_core.reduction.user_system import SystemProblem, UserSystem
from sailir_core.storage import keeping_work
from sailir_core.sweep.events import Watch
from sailir_core.sweep.monitor import Monitor

DEPENDENT = (
    "At {} some equations become dependent, so integrals that are reduced at general values stay as masters. The rules "
    "hold, but the masters may not be independent. Equations that are written at these values would show it."
)

T = TypeVar("T")


def run_system(
    work: Callable[[SystemProblem], T], system: UserSystem, targets: Sequence[Target], options: Options, watch: Watch
) -> T:
    check_options(options)
    monitor, at = Monitor(watch), fixed_values(system, options)

    def attempt() -> T:
        known = set(system.equations.integrals)
        if absent := [str(target) for target in targets if isinstance(target, Integral) and target not in known]:
            monitor.note(
                f"{len(absent)} of the targets, such as {absent[0]}, are in no equation, and stay as they are."
            )
        problem = SystemProblem(system, targets, options.preferred, options.vanishing, at, monitor)
        if problem.is_special():
            monitor.note(DEPENDENT.format(point_text(at)))
        return work(problem)

    with keeping_work():
        return monitor.run(attempt)


def reduce_system(system: UserSystem, targets: Sequence[Target], options: Options, watch: Watch) -> Result:
    def work(problem: SystemProblem) -> Result:
        solved: list[Mapping[Target, Coefficient]] = []
        if options.prime:
            solved += system_residues(problem, problem.at, options.prime)
        else:
            memory = (options.max_memory_mb or machine.budget_mb()) << 20
            solved += problem.exact(options.threads or machine.threads(), memory, options.workers)
        used = {master for terms in solved for master in terms}
        position = {master: n for n in problem.masters if (master := problem.names[n]) in used}
        if len(set(map(str, position))) < len(position):
            raise InputError("the equations and the preferred masters hold different combinations with one name")
        reductions = tuple(reduction_of(target, terms, position) for target, terms in zip(targets, solved, strict=True))
        for name in sorted(problem.unused):
            problem.monitor.note(
                f"No equation holds {name}, so its value changes nothing. They may be for another one."
            )
        at = {name: value for name, value in problem.at.items() if options.prime or name not in problem.unused}
        notes, stats = tuple(problem.monitor.notes), problem.monitor.stats()
        return Result(tuple(position), reductions, at, options.prime, (), notes, None, stats)

    return run_system(work, system, targets, options, watch)


def system_residues(problem: SystemProblem, at: Mapping[str, Fraction], prime: int) -> list[dict[Target, int]]:
    try:
        return problem.residues(Point({name: residue(value, prime) for name, value in at.items()}, prime))
    except ArithmeticError:
        where = f"{point_text(at)} modulo {prime}"
        raise InputError(f"a step divides by zero at {where}; choose another point or prime") from None
