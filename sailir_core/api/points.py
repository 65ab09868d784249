"""A reduction at many points, from one tape. Each point has a result of its own, as `reduce` would give it."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from itertools import chain, groupby, repeat
from typing import cast

from sailir_core.api.job_masters import without_notes
from sailir_core.api.reducing import Options, check_options, checked_targets, numbers_in, reduce, run, values_of
from sailir_core.api.results import filled, notes_at, outline_of
from sailir_core.api.tapes import SCALELESS, Tape, scales_of
from sailir_core.api.weighted import Coefficients, Weights
from sailir_core.arithmetic.lanes import LANES
from sailir_core.arithmetic.rational import Field, Rational, Values
from sailir_core.errors import InputError, Singular
from sailir_core.family.family import EPS, Topology
from sailir_core.family.integral import Sum, Target
from sailir_core.family.scales import Scales
from sailir_core.formats.expression import quoted
from sailir_core.formats.numerical_points import Points
from sailir_core.reconstruct.point_values import Rationals, residues_at
from sailir_core.reduction.confirmation import confirmed, persistently
from sailir_core.reduction.problem import Problem, Solution
from sailir_core.reduction.result import Coefficient, Result
from sailir_core.reduction.special_values import point_text
from sailir_core.reduction.user_system import UserSystem
from sailir_core.reduction.values import Given, ambiguous_eps, expressions_of, is_eps_ambiguous
from sailir_core.sweep.events import Stats, Watch
from sailir_core.sweep.monitor import Monitor
from sailir_core.tape import tape as arrays

FEWEST_FOR_TAPE = 3  # Recording and confirming one takes as long as two or three sweeps.
USUAL_PRIMES = 20  # for an exact point
MOST_AT_ONCE, VALUES_AT_ONCE = 128, 1 << 16  # points, and their coefficients
SINGULAR = "a step of the tape divides by zero at {}"

At = Mapping[str, Fraction]
Listed = Points | Iterable[Mapping[str, int | Fraction]]


def reduce_points(
    topology: Topology,
    targets: Iterable[Target],
    points: Listed,
    options: Options | None = None,
    watch: Watch | None = None,
) -> Iterator[Result]:
    """A result for each point in turn. Where there is none, every target has failed, and a note says why."""
    options, watch = options or Options(), watch or Watch()
    if options.expand is not None:
        raise InputError("there are no series at a list of points, since no symbol stays open")
    if isinstance(topology, UserSystem):
        raise InputError("a user-defined system takes its points from the key numerical_points of its job")
    check_options(options)
    table, kinematics = _table(points, options.prime), topology.kinematics
    targets = checked_targets(topology, targets, options.preferred)
    with_unit = topology.changed(unit=None) if kinematics.unit in table.symbols else topology
    given = values_of(with_unit, replace(options, prime=None))
    shared = {**kinematics.values, **given}
    placed = _placed(table, shared, kinematics.field.symbols, kinematics.carried)
    held = {name for t in (*targets, *options.preferred) if isinstance(t, Sum) for _, x in t.terms for name in x.used}
    if any(placed) and (left := held.intersection(kinematics.carried).difference(shared, table.symbols)):
        raise InputError(f"residues need a value for {', '.join(sorted(left))}: give it with the points, or with --at")
    if EPS in held and EPS not in kinematics.field.symbols and is_eps_ambiguous(given):
        raise ambiguous_eps(given)
    if expressions := expressions_of(given):
        placed = {prime: [cast(At, Given(at, expressions)) for at in some] for prime, some in placed.items()}
    solver = PointSolver(topology, targets, replace(options, at=numbers_in(shared)), watch)
    return _reported([(solver.results(some, prime), len(some)) for prime, some in placed.items()], watch)


def tape_results(
    tape: Tape, points: Listed, prime: int | None = None, at: At | None = None, watch: Watch | None = None
) -> Iterator[Result]:
    """As `reduce_points`, with no family at hand. So a special point can only be reported."""
    if not tape._scales:
        raise InputError("this tape was saved by an earlier release, and cannot tell special points; record it again")
    if changed := [name for name, value in (at or {}).items() if tape.at.get(name, value) != value]:
        raise InputError(f"the tape was recorded at {changed[0]}={tape.at[changed[0]]}, which cannot be changed")
    watch, field, terms = watch or Watch(), tape._arrays.field, defaultdict[Target, dict[Target, int]](dict)
    for number, (target, master) in enumerate(tape.coefficients):
        terms[target][master] = number
    rows = [None if target in tape.failed else terms[target] for target in tape.targets]
    replayer = _Replayer(tape._arrays, rows, tape._scales, tape._threads, watch)

    def results(some: list[At], prime: int | None) -> Iterator[Result]:
        for batch in _batches(some, replayer.size):
            for point, solved in zip(batch, replayer.solve(batch, prime), strict=True):
                if isinstance(solved, str):
                    yield _failed(tape.targets, point, prime, field.symbols, solved)
                else:
                    outline = Result(tape.masters, (), {}, None, (), (*tape.notes, *notes_at(point)), None, Stats())
                    yield filled(outline, zip(tape.targets, solved, strict=True), point, prime, field.symbols)

    shared = {**_with_d(dict(at or {}), field.symbols), **tape.at}
    placed = _placed(_table(points, prime), shared, field.symbols)
    return _reported([(results(some, prime), len(some)) for prime, some in placed.items()], watch)


class PointSolver:
    """Points at which the same invariants vanish share a tape. Where that does not hold, a point is reduced alone.

    With `one_basis`, a point fails if it needs a family of its own.
    """

    def __init__(
        self, topology: Topology, targets: list[Target], options: Options, watch: Watch, one_basis: bool = False
    ) -> None:
        self.topology, self.targets, self.options, self.one_basis = topology, targets, options, one_basis
        self.watch, self._tapes = without_notes(watch), dict[tuple[str, ...], "_Recorded | None"]()
        # Only the first reduction shows its sectors and episodes, since the others would repeat them.
        detailed = replace(self.watch, episodes=watch.episodes, followed=watch.followed)
        self._watches = chain([detailed], repeat(self.watch))

    def results(self, points: Sequence[At], prime: int | None) -> Iterator[Result]:
        """Each point has a value for every symbol."""
        counts = Counter(map(self._zeros, points))
        for zeros, count in counts.items():
            if count >= FEWEST_FOR_TAPE and zeros not in self._tapes:
                self._tapes[zeros] = self._record(zeros, count * (1 if prime else USUAL_PRIMES))
        size = min((tape.replayer.size for tape in self._tapes.values() if tape), default=1)
        for batch in _batches(points, size):
            found = dict[int, Result | None]()
            for zeros, group in groupby(sorted((self._zeros(at), n) for n, at in enumerate(batch)), lambda x: x[0]):
                if tape := self._tapes.get(zeros):
                    numbers = [number for _, number in group]
                    found.update(zip(numbers, tape.results([batch[n] for n in numbers], prime), strict=True))
            yield from (found.get(number) or self._alone(at, prime) for number, at in enumerate(batch))

    def _zeros(self, at: At) -> tuple[str, ...]:
        return () if self.one_basis else tuple(name for name in self.topology.kinematics.dimensions if not at[name])

    def _record(self, zeros: tuple[str, ...], samples: int) -> "_Recorded | None":
        options = replace(self.options, at={**self.options.at, **dict.fromkeys(zeros, Fraction())}, prime=None)

        def work(problem: Problem) -> _Recorded | None:
            try:
                return _Recorded(problem, self.topology, numbers_in(options.at), samples, self.watch)
            except Singular:
                return None

        try:
            return run(work, self.topology.changed(unit=None), self.targets, options, next(self._watches), apart=True)
        except InputError:
            if zeros:  # It may be the fault of these points alone.
                return None
            raise

    def _alone(self, at: At, prime: int | None) -> Result:
        symbols = self.topology.kinematics.field.symbols
        try:
            result = reduce(self.topology, self.targets, replace(self.options, at=at, prime=prime), next(self._watches))
        except InputError as error:
            return _failed(self.targets, at, prime, symbols, str(error))
        if self.one_basis and result.special:
            return _failed(self.targets, at, prime, symbols, f"the family is another one at {point_text(at)}")
        return result


class _Replayer:
    """`rows` have the number of one of the tape's coefficients for each master."""

    def __init__(self, tape: arrays.Tape, rows: Solution, scales: Scales, threads: int, watch: Watch) -> None:
        self.tape, self.rows, self.scales = replace(tape, graph=replace(tape.graph, check=watch.check)), rows, scales
        self.threads, self.rationals = threads, Rationals(self.tape, threads, watch.check)
        self.size = LANES * max(min(VALUES_AT_ONCE // (1 + len(self.tape.box)), MOST_AT_ONCE) // LANES, threads)

    def solve(self, points: Sequence[At], prime: int | None) -> Iterator[list[Coefficients] | str]:
        """For each point, the terms of each row, or why there are none."""
        field, lost = self.tape.field, [*map(self.scales.is_lost_at, points)]
        table = [[at[name] for name in field.symbols] for at, is_lost in zip(points, lost, strict=True) if not is_lost]
        found: Iterator[Sequence[Coefficient] | None]
        if prime:
            residues = (row.tolist() for row in residues_at(self.tape, table, prime, self.threads))
            found = (None if arrays.NO_VALUE in row[:1] else row for row in residues)
        else:
            found = (None if row is None else [*map(field, row)] for row in self.rationals(table))
        for at, is_lost in zip(points, lost, strict=True):
            if is_lost or (values := next(found)) is None:
                yield (SCALELESS if is_lost else SINGULAR + f" modulo {prime}" * bool(prime)).format(point_text(at))
            else:
                yield [row and {master: values[n] for master, n in row.items() if values[n]} for row in self.rows]


class _Recorded:
    """A problem's confirmed tape. Raises Singular if a step divides by zero at the shared values."""

    def __init__(self, problem: Problem, general: Topology, shared: At, samples: int, watch: Watch) -> None:
        field, session = problem.topology.kinematics.field, problem.session
        fixed = {name: field(value) for name, value in shared.items() if name in field.symbols}
        found = persistently(lambda seed: confirmed(problem, field, fixed, samples, seed))
        self.problem = problem
        self.replayer = _Replayer(found.tape, found.terms, scales_of(problem), session.threads, watch)
        self.outline = outline_of(problem, general, found.terms)

    def results(self, points: Sequence[At], prime: int | None) -> Iterator[Result | None]:
        problem, field = self.problem, self.problem.topology.kinematics.field
        for at, solved in zip(points, self.replayer.solve(points, prime), strict=True):
            problem.session.monitor.notes = notes = list(self.outline.notes)
            result = None
            with suppress(InputError):  # A weight has a pole.
                if not isinstance(solved, str):
                    weights = Weights(problem, at, field, None, prime)
                    outline = replace(self.outline, notes=(*notes, *notes_at(at)), roots=weights.roots)
                    result = filled(outline, weights.combined(solved), at, prime, field.symbols, weights.names.symbols)
            yield result


def _failed(targets: Sequence[Target], at: At, prime: int | None, symbols: Sequence[str], reason: str) -> Result:
    outline = Result((), (), {}, None, (), (f"There is no result, since {reason}.",), None, Stats())
    return filled(outline, dict.fromkeys(targets).items(), at, prime, symbols)


def _batches(points: Sequence[At], size: int) -> Iterator[Sequence[At]]:
    return (points[first : first + size] for first in range(0, len(points), size))


def _reported(blocks: list[tuple[Iterator[Result], int]], watch: Watch) -> Iterator[Result]:
    monitor, total = Monitor(watch), sum(count for _, count in blocks)
    for done, result in enumerate((result for results, _ in blocks for result in results), 1):
        monitor.report("sample", done, total)
        yield result


def _table(points: Listed, prime: int | None) -> Points:
    """With the prime in place."""
    if not isinstance(points, Points):
        listed = [{name: Fraction(*map(int, Fraction(x).as_integer_ratio())) for name, x in p.items()} for p in points]
        if not listed or any(point.keys() != listed[0].keys() for point in listed):
            raise InputError("there must be at least one point, and all must name the same symbols")
        points = Points(None, list(listed[0]), {None: listed})
    check_options(Options(prime=prime))
    if prime and (others := points.by_prime.keys() - {None, prime}):
        raise InputError(f"these points are modulo {others.pop()}, and not {prime}", points.name)
    every = [point for some in points.by_prime.values() for point in some]
    return points._replace(by_prime={prime: every}) if prime else points


def _with_d(at: dict[str, Fraction], symbols: Sequence[str]) -> dict[str, Fraction]:
    if EPS in at and EPS not in symbols and at.setdefault("d", d := 4 - 2 * at.pop(EPS)) != d:
        raise InputError(f"give a value for d or for {EPS}, but not for both")
    return at


def _placed(
    table: Points, shared: Values, symbols: Sequence[str], carried: Sequence[str] = ()
) -> dict[int | None, list[At]]:
    """The points with the shared values, which may be functions of theirs, and with d in place of eps."""
    known, functions = (*symbols, *carried), {name: x for name, x in shared.items() if isinstance(x, Rational)}
    if unknown := [name for name in (*table.symbols, *shared) if name not in (*known, EPS)]:
        raise InputError(f"unknown symbol {quoted(unknown[0])} (the symbols are {', '.join(known)})", table.name)
    given, used = {*table.symbols}, [name for x in functions.values() for name in x.used]
    if EPS in given and EPS not in symbols:
        given.add("d")
        if "d" in functions and functions["d"] != 4 - 2 * Field([EPS]).symbol(EPS):
            advice = f"give d in another symbol, as in d=3-2*ep, and write that for {EPS} in the column and in all sums"
            raise InputError(f"a column {EPS} stands for d=4-2*{EPS}; {advice}")
    needed = [name for name in (*symbols, *used) if name not in shared and name not in given]
    if missing := ", ".join(dict.fromkeys(needed)):
        raise InputError(f"there is no value for {missing}: give it with the points, or with --at", table.name)

    def placed(point: At) -> At:
        at = _with_d(dict(point), symbols)
        for name, x in shared.items():
            try:
                value = x.substituted({**point, **at}).number() or Fraction() if isinstance(x, Rational) else x
            except ZeroDivisionError:
                raise InputError(f"the value of {name} divides by zero at {point_text(point)}", table.name) from None
            if at.setdefault(name, value) != value:
                raise InputError(f"{name} is {value} for all points, but one has {name}={at[name]}", table.name)
        return {name: at[name] for name in known if name in at}

    return {prime: [*map(placed, some)] for prime, some in table.by_prime.items()}
