"""From the texts that a user gives to what a reduction takes. The command and the site both read them here."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

from sailir_core.api.reducing import Options, without_unit
from sailir_core.arithmetic.rational import Rational
from sailir_core.errors import InputError
from sailir_core.family.family import Topology
from sailir_core.family.integral import Target
from sailir_core.formats.input_file import located
from sailir_core.formats.job import Job
from sailir_core.formats.list_syntax import plain_text
from sailir_core.formats.target_lists import ListReader, merged, parse_preferred
from sailir_core.formats.values import parse_point, with_symbols
from sailir_core.reduction.values import Given, expressions_of, parameters_of
from sailir_core.sweep.events import Watch

Text = tuple[str, str | None]  # with the name that errors give it, such as its file's


@dataclass(frozen=True)
class Request:
    topology: Topology
    options: Options
    targets: Sequence[Target]  # a job may ask for masters instead
    job: Job | None
    problems: dict[str, int]  # FIRE's number for each family

    def basis(self, targets: Sequence[Target] = (), watch: Watch | None = None) -> tuple[Topology, Options]:
        """With the job's masters and scale, if there is a job, for these targets or else for the whole family."""
        if not self.job:
            return self.topology, self.options
        from sailir_core.api.jobs import prepare_job  # Most runs have no job, and start sooner without its modules.

        return prepare_job(self.topology, _for_targets(self.job, targets), self.options, watch)

    def prepared(self, watch: Watch | None = None) -> tuple[Topology, Sequence[Target], Options]:
        """The arguments of `reduce`."""
        if not self.job:
            return self.topology, self.targets, self.options
        from sailir_core.api.job_masters import masters_lists
        from sailir_core.api.jobs import prepare_job

        topology, options = prepare_job(self.topology, self.job, self.options, watch)
        if self.job.selects and not self.job.stops_at_masters:
            return topology, self.targets, options
        return topology, merged(masters_lists(topology, self.job, options, watch or Watch())[0].values()), options


def _for_targets(job: Job, targets: Sequence[Target]) -> Job:
    """Its basis alone, for these targets or else for all the masters."""
    basis = {name: getattr(job, name) for name in ("preferred", "check_masters", "ordering", "relations", "values")}
    scale = [export._replace(targets=()) for export in job.exports if export.reconstruct_mass and not targets]
    return Job(list(targets), list(targets), **basis, exports=scale, selects=bool(targets), source=job.source)


def read_request(
    topology: Topology,
    options: Options,
    lists: Iterable[Text] = (),
    at: Text = ("", None),
    preferred: Text = ("", None),
    read_job: Callable[[Topology], Job] | None = None,
    keep_scale: bool = False,
    symbols: Text = ("", None),
) -> Request:
    """Beside lists of targets, a job gives only the basis. Preferred masters replace the job's.

    Sums may hold the `symbols`, those that a list declares, and those that are new in the values `at`.
    """
    topology = without_unit(topology) if keep_scale else topology
    with located(symbols[1]):
        topology = with_symbols(topology, symbols[0].replace(",", " ").split())
    for text, source in (lists := [*lists]):
        with located(source):
            topology = with_symbols(topology, plain_text(text, source)[1])
    with located(at[1]):
        point = parse_point(at[0], topology)
        kept = {name: x for name, x in expressions_of(options.at).items() if name not in point}
        options = replace(options, at=Given({**options.at, **point}, {**kept, **point.expressions}))
        functions = [value for value in options.at.values() if isinstance(value, Rational)]
        topology = with_symbols(topology, [*parameters_of(options.at), *point])
    job = read_job(topology) if read_job else None
    if job and (job.relations or job.points or job.equations) and (functions or options.expand is not None):
        raise InputError(
            "a job with extra relations, points or equations takes only numbers as values, and gives no series"
        )
    if chosen := parse_preferred(preferred[0], topology, preferred[1]):
        options = replace(options, preferred=tuple(chosen))
    problems, found = {name: place for place, name in enumerate(topology.families, 1)}, []
    for text, source in lists:
        reader = ListReader(topology, source)
        try:
            found.append(reader.targets(text))
        except InputError as error:
            raise (error if source else InputError(error.reason)) from None
        if reader.integrals.family and reader.integrals.problem:
            problems[reader.integrals.family] = int(reader.integrals.problem)
    if job and found:
        job = _for_targets(job, merged(found))
    return Request(topology, options, job.targets if job else merged(found), job, problems)
