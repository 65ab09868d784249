"""Running a Kira job file: its basis and scale before the reduction, and its files after."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from fractions import Fraction
from itertools import chain
from pathlib import Path, PurePath

from sailir_core.api.job_equations import EQUATIONS, Files, amplitude_files, equation_files, set_aside_equations
from sailir_core.api.job_loading import COMBINATIONS, RECORD, record_text
from sailir_core.api.job_masters import (
    Lists,
    after_earlier,
    in_order,
    kept_masters,
    masters_lists,
    ordered_basis,
    relations_at,
    solve,
    without_notes,
)
from sailir_core.api.job_points import check_points, points_files, varied
from sailir_core.api.reducing import Options, fixed_values, without_unit
from sailir_core.arithmetic.rational import Rational
from sailir_core.errors import InputError
from sailir_core.family.family import Topology
from sailir_core.family.integral import Sum, Target
from sailir_core.family.sectors import sectors
from sailir_core.formats.equation_files import write_rules
from sailir_core.formats.export import export_numbered
from sailir_core.formats.export.text import write_masters
from sailir_core.formats.integral_ordering import Ordering
from sailir_core.formats.job import Job, home_of
from sailir_core.formats.output_file import check_writable, write_keeping
from sailir_core.formats.target_lists import merged, targets_text
from sailir_core.reduction.result import Reduction, Result
from sailir_core.reduction.special_values import point_text
from sailir_core.reduction.user_system import UserSystem
from sailir_core.reduction.values import Given, expressions_of
from sailir_core.sweep.events import Note, Watch

MAX_LINES_LISTED = 16  # of a family whose zero sectors are written
PARTIAL = "The job sets some masters to zero, so the rules hold only the terms of the others."


def prepare_job(topology: Topology, job: Job, options: Options, watch: Watch | None = None) -> tuple[Topology, Options]:
    """What to give `reduce`, beside the job's targets. Preferred masters in `options` replace the job's."""
    quiet, kinematics = without_notes(watch or Watch()), topology.kinematics
    at = Given({**job.values, **options.at}, expressions_of(options.at))
    options = replace(options, preferred=tuple(options.preferred or job.preferred), at=at)
    if kinematics.unit and any(export.reconstruct_mass for export in job.exports):
        if job.relations or isinstance(topology, UserSystem) or job.values.keys() - {"d"}:
            reason = "with extra_relations, an input_system or --set_value for an invariant"
            raise InputError(f"reconstruct_mass is not supported {reason}", job.source)
        topology = without_unit(topology)
    check_points(job, topology, options, watch or Watch())
    ordering, relations = Ordering(topology, job.ordering), job.relations
    if isinstance(topology, UserSystem):
        basis = topology.basis if topology.ordering in (None, job.ordering or topology.ordering) else ()
        topology = replace(topology, key=ordering.system_key, basis=basis)
    else:
        topology = _with_values(topology, job, options)
        relations = relations_at(topology, relations, options, quiet) if relations else []
    # A relation is a master that vanishes.
    options = replace(options, preferred=(*relations, *options.preferred), vanishing=(*options.vanishing, *relations))
    if job.check_masters:
        needed = merged(masters_lists(topology, job, options, quiet)[0].values())
        if others := ", ".join(str(master) for master in needed if master not in options.preferred):
            raise InputError(f"check_masters: these masters are needed but not preferred: {others}", job.source)
    elif not ordering.is_default and not isinstance(topology, UserSystem):
        options = replace(options, preferred=ordered_basis(topology, job, options, quiet))
    return topology, options


def _with_values(topology: Topology, job: Job, options: Options) -> Topology:
    """Special values can change the masters, and what a relation says. So they go into the family."""
    left_open = {"d", *varied(job, options)} - (unit := {topology.kinematics.unit})
    values = {name: value for name, value in fixed_values(topology, options).items() if name not in left_open}
    if not values or not (job.relations or job.values.keys() & values.keys() or (job.points and values.keys() - unit)):
        return topology
    try:
        return topology.specialised(values)
    except ZeroDivisionError:
        raise InputError(f"at {point_text(values)} the propagators are dependent, or have a pole") from None


class JobRun:
    """A job, solved as far as its files need. With `all_rules`, the result also has those that it does not export."""

    def __init__(
        self, topology: Topology, job: Job, options: Options, watch: Watch | None = None, all_rules: bool = False
    ) -> None:
        self.job, self._given, self._watch = job, topology, watch or Watch()
        for text in job.notes:
            self._watch.tell(Note(text))
        self.topology, self.options = prepare_job(topology, job, options, self._watch)
        targets = job.targets if all_rules and not job.stops_at_masters else merged(e.targets for e in job.exports)
        partial = job.is_partial
        result = solve(self.topology, targets, self.options, self._watch) if targets and not partial else None
        self.masters, self.failed = Lists(), list[Target]()
        if job.lists or job.equations or partial:
            self.masters, self.failed = masters_lists(self.topology, job, self.options, self._watch, result)
        others = []
        if partial:
            self.masters = after_earlier(self.topology, job, self.masters, self.options, self._watch)
            kept = kept_masters(self.topology, job, self.masters, self.options, without_notes(self._watch))
            others = [master for master in merged(self.masters.values()) if master not in kept]
            self.options = replace(self.options, vanishing=(*self.options.vanishing, *others))
        if others:
            self._watch.tell(Note(PARTIAL))
        targets = targets or (merged(self.masters.values()) if all_rules else [])
        result = result or solve(self.topology, targets, self.options, self._watch)
        self.result = replace(result, notes=(*result.notes, *[PARTIAL] * bool(others)))
        self.failed = merged([self.failed, (rule.target for rule in result.reductions if rule.status == "failed")])

    def write(self, folder: Path) -> list[str]:
        """Finds what else the job asks for, and writes its files where Kira would. Returns a line about each."""
        job, arguments = self.job, (self.job, self.topology, self.options, without_notes(self._watch))
        lines = _write(_rule_files(job, self._given, self.result, self.masters, self.options, folder), folder)
        masters = set(merged(self.masters.values())).difference(self.options.vanishing)
        points = points_files(job, self.topology, self.options, self._watch, masters, failed := list[Target]())
        lines += _write(chain(points, amplitude_files(job, self.topology, self.options)), folder)
        if job.equations and job.results:
            if self.failed:
                raise InputError(f"no equations are written, since {self.failed[0]} was not reduced")
            files = dict(equation_files(*arguments, merged(self.masters.values())))
            lines += set_aside_equations([folder / path for path in files]) + _write(files.items(), folder)
        self.failed = merged([self.failed, failed])
        return lines


def check_job_files(job: Job, folder: Path) -> None:
    paths = [export.path for export in job.exports] + [PurePath("results", "points")] * bool(job.points)
    if job.results:
        paths += [job.results / "masters"] + [job.results.with_name(EQUATIONS) / "system"] * job.writes_input
    for path in paths:
        check_writable(folder / path, make_folders=True)


def write_job(job: Job, topology: Topology, result: Result, folder: Path) -> list[str]:
    """Writes the exports and the lists of masters where Kira would. Returns a line about each file."""
    if job.further_keys:
        raise InputError(f"{job.further_keys[0]} needs more than a reduction: use JobRun", job.source)
    masters = defaultdict[str, set[Target]](set)
    for reduction in result.reductions:
        masters[home_of(reduction.target, topology)].update(reduction.terms)
    return _write(_rule_files(job, topology, result, in_order(masters, topology, job), Options(), folder), folder)


def _write(files: Files, folder: Path) -> list[str]:
    kept = {folder / path: write_keeping(folder / path, pieces) for path, pieces in files}
    return [f"wrote {path}" + (f"; the earlier file is now {old.name}" if old else "") for path, old in kept.items()]


def _rule_files(job: Job, topology: Topology, result: Result, masters: Lists, options: Options, folder: Path) -> Files:
    yield from _exports(job, topology, result)
    if not job.results:
        return
    for home, own in masters.items():
        for name in job.lists:
            listed = own if name == "masters" else [master for master in own if master not in options.vanishing]
            yield job.results / home / name, write_masters(listed)
    if job.lists and (sums := [master for master in merged(masters.values()) if isinstance(master, Sum)]):
        yield job.results / COMBINATIONS, [targets_text(sums)]
    if "masters.final" in job.lists:
        record, kept = job.results / RECORD, (m for m in merged(masters.values()) if m not in options.vanishing)
        if job.relations or job.values or job.is_partial or isinstance(topology, UserSystem):
            yield record, [record_text(job, kept, folder / record)]
        else:
            (folder / record).unlink(missing_ok=True)
    for family in topology.families.values() if job.zero_sectors else ():
        if family.size <= MAX_LINES_LISTED:
            zeros = ",".join(str(sector) for sector in range(2**family.size) if sectors(family).is_zero(sector))
            yield job.results.with_name("sectormappings") / family.name / "trivialsector", [zeros]


def _exports(job: Job, topology: Topology, result: Result) -> Iterator[tuple[PurePath, Iterable[str]]]:
    by_target = {reduction.target: reduction for reduction in result.reductions}
    unit = None if topology.kinematics.unit in result.at else topology.kinematics.unit
    for export in job.exports:
        reductions, at = [by_target[target] for target in export.targets], result.at
        if unit and not export.reconstruct_mass and any(other.reconstruct_mass for other in job.exports):
            reductions, at = [_at_one(reduction, unit) for reduction in reductions], {**at, unit: Fraction(1)}
        own = replace(result, reductions=tuple(reductions), at=at)
        yield export.path, write_rules(own) if export.format == "kira" else export_numbered(own, export.format)


def _at_one(reduction: Reduction, unit: str) -> Reduction:
    terms = {
        master: Rational(x.numerator.subs({unit: 1}), x.denominator.subs({unit: 1})) if isinstance(x, Rational) else x
        for master, x in reduction.terms.items()
    }
    return replace(reduction, terms={master: value for master, value in terms.items() if value})
