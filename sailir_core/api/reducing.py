"""Reducing integrals, and listing masters."""

import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import suppress
from dataclasses import dataclass, field, replace
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import numpy as np
from flint import fmpz

from sailir_core import machine
from sailir_core.api.results import filled, notes_at, outline_of
from sailir_core.api.weighted import Coefficients, Weights
from sailir_core.arithmetic.compiling import compile_kernels
from sailir_core.arithmetic.rational import Field, Point, Rational, Values, residue
from sailir_core.errors import InputError, Pole
from sailir_core.family.family import Family, Topology
from sailir_core.family.integral import MAX_EXCESS, Integral, Sum, Target, corner_of
from sailir_core.family.sectors import sectors
from sailir_core.family.symmetries import Place
from sailir_core.formats.numerical_points import MAX_PRIME, MIN_PRIME
from sailir_core.reduction.crossed_coefficients import CrossedCoefficients
from sailir_core.reduction.exact_coefficients import exact_coefficients
from sailir_core.reduction.problem import Problem, Solution
from sailir_core.reduction.result import Expansion, Result
from sailir_core.reduction.special_values import families_at, point_text
from sailir_core.reduction.user_system import UserSystem
from sailir_core.reduction.values import definitions, field_at, regulator, resolved
from sailir_core.storage import home, keeping_work
from sailir_core.sweep.events import Watch
from sailir_core.sweep.monitor import Monitor
from sailir_core.sweep.plan_store import Guide, PlanStore
from sailir_core.sweep.session import Session
from sailir_core.tape.remote_executor import Workers

if TYPE_CHECKING:
    from sailir_core.paper.orchestrator import Paper

STRATEGIES = ("guided", "beam", "exact", "paper")
MAX_BEAM_WIDTH, MAX_THREADS = 1000, 1024
MAX_ORDER = 100
TRUNCATED = (
    "The coefficients are series through {0}^{1}. Where the masters have poles up to 1/{0}^k, the targets follow "
    "through an order that is lower by k."
)
DEGENERATE = "The Gram determinant of the legs vanishes, so the relations that follow are used too."
UNSOLVED = (
    "The Gram determinant of the legs vanishes, but the relations that follow are too large to find, so the masters "
    "are not independent. With numbers for some invariants in the kinematics they may be found."
)

T = TypeVar("T")


@dataclass(frozen=True)
class Options:
    at: Values = field(default_factory=dict)  # numbers, or functions of other symbols; the others stay symbolic
    prime: int | None = None  # gives residues, and needs every symbol fixed
    symmetries: bool = True
    preferred: Sequence[Target] = ()  # masters, in order of preference
    strategy: str = "guided"
    model: Path | None = None  # the shipped one by default
    beam_width: int | None = None
    fresh_book: bool = False  # search afresh; the plans found are still added to the stored book
    threads: int | None = None  # by default, every core that the process may use
    max_memory_mb: int | None = None  # for the integrals in flight; past it they go to disk
    book: Path | None = None  # the folder of plan books
    executor: Executor | None = None  # runs the jobs of the strategy `paper`, and if it is `Workers` all pieces
    vanishing: Sequence[Target] = ()  # masters that are set to zero; a preferred sum among them is a relation
    expand: int | None = None  # gives Laurent series through this power of eps; d is 4 - 2*eps unless `at` has it

    @property
    def workers(self) -> Workers | None:
        return self.executor if isinstance(self.executor, Workers) else None


def reduce(
    topology: Topology, targets: Iterable[Target], options: Options | None = None, watch: Watch | None = None
) -> Result:
    """Writes each target as a sum of masters."""
    options = options or Options()

    def work(problem: Problem) -> Result:
        at, paper, monitor = values_of(topology, options), _paper(options), problem.session.monitor
        own = {name: value for name, value in at.items() if name in topology.kinematics.field.symbols}
        field, series = field_at(problem.topology.kinematics.field, own), expansion_of(topology, options)
        weights = Weights(problem, at, field, series, options.prime)
        own = {name: field.of(x) if isinstance(x, Rational) else x for name, x in own.items()}
        crossed = CrossedCoefficients(problem, own, field)
        solved: Sequence[Coefficients]
        if options.prime:
            solved = _residues(problem, numbers_in(own), options.prime, paper.solve if paper else Problem.solve)
        else:
            expand = series and series._replace(order=series.order + weights.depth)
            solved = exact = crossed.solve(expand)
            if paper:
                paper.confirm(problem, *_at_numbers(problem, own, field, exact))
        combined = list(weights.combined(solved))
        for note in [TRUNCATED.format(*series)] if series else notes_at(at):
            monitor.note(note)
        outline = outline_of(problem, topology, (terms for _, terms in combined))
        problem.session.plans.save()  # which may add a note
        return replace(
            filled(outline, combined, at, options.prime, topology.kinematics.field.symbols, weights.names.symbols),
            notes=tuple(monitor.notes),
            model=getattr(paper, "checksum", outline.model),
            series=series,
            roots=weights.roots,
            crossings=crossed.families.crossed_masters(outline.masters),
        )

    return run(work, topology, targets, options, watch, apart=True)


def masters(topology: Topology, options: Options | None = None, watch: Watch | None = None) -> tuple[Target, ...]:
    """The masters of every family's top sectors and their subsectors, highest first."""
    tops = [(family, top) for family in topology.families.values() for top in family.top_sectors]
    return tuple(masters_below(topology, tops, options or Options(), watch))


def masters_below(topology: Topology, some: Iterable[Place], options: Options, watch: Watch | None) -> list[Target]:
    options = replace(options, strategy="exact", prime=None, expand=None)  # None of those changes the masters.
    found = run(lambda problem: problem.basis.masters(), topology, [reaching(topology, some)], options, watch)
    return [master for master in found if master not in options.vanishing]


def reaching(topology: Topology, some: Iterable[Place]) -> Sum:
    """A vanishing sum in these sectors. A basis depends on the targets only through their sectors."""
    zero = topology.kinematics.field(0)
    return Sum("(scope)", tuple((Integral(f.name, corner_of(sector, f.size)), zero) for f, sector in some))


def nonzero_sectors(family: Family) -> list[int]:
    """Among the top sectors and their subsectors, lowest first."""
    return sectors(family).below(*family.top_sectors)


def run(
    work: Callable[[Problem], T],
    topology: Topology,
    given: Iterable[Target],
    options: Options,
    watch: Watch | None,
    apart: bool = False,
) -> T:
    """What `work` makes of the targets' problem. If it raises Pole, it is given the next special family, if any."""
    if isinstance(topology, UserSystem):
        raise InputError("this needs families of integrals; a user-defined system can only be solved by its job")
    check_options(options)
    targets = checked_targets(topology, given, options.preferred)
    at, monitor = values_of(topology, options), Monitor(watch)
    defined = definitions(topology.kinematics.field, at)
    if sums := [master.terms for master in options.preferred if isinstance(master, Sum)]:
        topology = topology.seeded(sums)

    def attempts() -> T:
        threads = options.threads or (machine.processes() if options.strategy == "paper" else machine.threads())
        memory, folder = (options.max_memory_mb or machine.budget_mb()) << 20, options.book or home() / "books"
        guide = _guide(targets, options)
        plans = PlanStore(monitor, folder, guide, options.fresh_book, memory // 6 // threads, memory // 16)
        session = Session(monitor, plans, threads, memory, solves=options.strategy != "beam", workers=options.workers)
        poles = []
        compile_kernels()
        monitor.began = time.perf_counter()
        for family, note in families_at(topology, [*targets, *options.preferred], at):
            gram = DEGENERATE if family.kinematics.null_vectors else UNSOLVED
            for text in filter(None, [note, gram if family.kinematics.degenerate else None]):
                monitor.note(text)
            try:
                basis = options.symmetries, options.preferred, options.vanishing
                return work(Problem(session, family, targets, *basis, defined, apart))
            except Pole as pole:
                poles.append(pole)
            finally:
                plans.save()
        raise poles[0]

    with keeping_work():
        return monitor.run(attempts)


def without_unit(topology: Topology) -> Topology:
    """The same families, with no invariant set to one."""
    return topology.changed(unit=None)


def values_of(topology: Topology, options: Options) -> dict[str, Fraction | Rational]:
    """The user's point, with the symbol that the kinematics replace by one."""
    at, symbols = (
        resolved(topology.kinematics, options.at, options.expand is not None),
        topology.kinematics.field.symbols,
    )
    if options.prime is not None and (missing := [s for s in symbols if not isinstance(at.get(s), Fraction)]):
        kind = "a number" if at.keys() & missing else "a value"
        raise InputError(f"a result modulo a prime needs {kind} for every symbol: give {', '.join(missing)} with --at")
    return at


def fixed_values(topology: Topology, options: Options) -> dict[str, Fraction]:
    """Those values that are numbers, for the family's own symbols."""
    at = values_of(topology, options)
    if isinstance(topology, UserSystem) and (options.expand is not None or at != numbers_in(at)):
        raise InputError("a user-defined system takes only numbers as values, and gives no series")
    return {name: value for name, value in numbers_in(at).items() if name in topology.kinematics.field.symbols}


def numbers_in(at: Values) -> dict[str, Fraction]:
    return {name: value for name, value in at.items() if isinstance(value, Fraction)}


def expansion_of(topology: Topology, options: Options) -> Expansion | None:
    if options.expand is None:
        return None
    field, at = topology.kinematics.field, values_of(topology, options)
    symbol, _ = regulator(field, at)
    if symbol in at or symbol not in field_at(field, at).symbols:
        raise InputError(f"there is no {symbol} to expand in: leave d open, or give it as in d=4-2*{symbol}")
    if symbol in field.symbols:
        raise InputError(f"{symbol} is an invariant here; give d in another symbol to expand in, as in d=4-2*ep")
    return Expansion(symbol, options.expand)


def _at_numbers(
    problem: Problem, at: Values, field: Field, solved: Sequence[Mapping[Target, Rational] | None]
) -> tuple[dict[str, Fraction], Sequence[Mapping[Target, Rational] | None]]:
    """A result along some functions, at one point of them."""
    if at == numbers_in(at):
        return numbers_in(at), solved
    own, drawn = problem.topology.kinematics.field, Point.generic(field.symbols, 2**31 - 1, problem.seed).values
    point = {name: Fraction(value) for name, value in drawn.items() if name not in at}
    point |= {name: field.of(x).substituted(point).number() or Fraction() for name, x in at.items()}
    return point, [terms and {master: own.of(x.substituted(point)) for master, x in terms.items()} for terms in solved]


def _guide(targets: Sequence[Target], options: Options) -> Guide | None:
    if options.strategy not in ("guided", "beam"):
        return None
    from sailir_core.classifier.guided import Budget, Guided

    return Guided(options.model, options.beam_width, Budget(targets) if options.strategy == "guided" else None)


def _paper(options: Options) -> "Paper | None":
    if options.strategy != "paper":
        return None
    from sailir_core.paper.orchestrator import Paper

    return Paper(options.model, options.beam_width, options.executor)


def _residues(
    problem: Problem,
    at: Mapping[str, Fraction],
    prime: int,
    solve: Callable[[Problem, Point], Solution],
) -> Sequence[Mapping[Target, int] | None]:
    try:
        point = Point({name: residue(value, prime) for name, value in at.items()}, prime)
    except ZeroDivisionError as error:
        raise InputError(str(error)) from None
    with suppress(ArithmeticError):
        return solve(problem, point)
    solved: Solution = []
    for target, terms in zip(problem.targets, exact_coefficients(problem, at), strict=True):
        try:
            solved.append(None if terms is None else {m: value for m, c in terms.items() if (value := c.at(point))})
        except ZeroDivisionError:
            pole = f"a coefficient of {target} has a pole at {point_text(at)} modulo {prime}"
            raise InputError(f"{pole}; choose another point or prime") from None
    problem.session.monitor.note("A step divides by zero at this point, so the result was first found exactly.")
    return solved


def check_options(options: Options) -> None:
    prime = options.prime
    if prime is not None and not MIN_PRIME <= prime < MAX_PRIME:
        raise InputError(f"the prime must be at least {MIN_PRIME} and below 2^63")
    if prime is not None and not fmpz(prime).is_prime():
        raise InputError(f"{prime} is not a prime: it is divisible by {min(p for p, _ in fmpz(prime).factor())}")
    if options.expand is not None and not -MAX_ORDER <= options.expand <= MAX_ORDER:
        raise InputError(f"the order of a series must be from -{MAX_ORDER} to {MAX_ORDER}")
    if options.expand is not None and (prime or options.strategy == "paper"):
        raise InputError(f"a series cannot be given {'modulo a prime' if prime else 'by the strategy paper'}")
    if options.strategy not in STRATEGIES:
        raise InputError(f"unknown strategy {options.strategy}: choose from {', '.join(STRATEGIES)}")
    for name, value, most in [
        ("beam width", options.beam_width, MAX_BEAM_WIDTH),
        ("threads", options.threads, MAX_THREADS),
    ]:
        if value is not None and not 1 <= value <= most:
            raise InputError(f"the {name} must be from 1 to {most}")
    if options.max_memory_mb is not None and options.max_memory_mb < machine.MIN_MEMORY_MB:
        raise InputError(f"the memory limit must be at least {machine.MIN_MEMORY_MB} MB")


def checked_targets(topology: Topology, given: Iterable[Target], preferred: Sequence[Target]) -> list[Target]:
    """The targets, each once."""
    targets, named = list(given), dict[str, Target]()
    for target in (*targets, *preferred):
        for integral in [target] if isinstance(target, Integral) else (integral for integral, _ in target.terms):
            family, indices = topology.families.get(integral.family), integral.indices
            if family is None:
                raise InputError(f"{integral} is of an unknown family: the families are {', '.join(topology.families)}")
            if not isinstance(indices, tuple) or not all(isinstance(index, int | np.integer) for index in indices):
                raise InputError(f"the indices of an integral must be a tuple of whole numbers, and not {indices!r}")
            if len(indices) != family.size:
                raise InputError(f"{integral} has {len(indices)} indices, and {family.size} are needed")
            if integral.dots + integral.rank > MAX_EXCESS:
                raise InputError(f"{integral} is past the limit of {MAX_EXCESS} on dots plus rank")
        if named.setdefault(str(target), target) != target:
            raise InputError(f"two different targets or masters have the name {target}")
    return list(dict.fromkeys(targets))
