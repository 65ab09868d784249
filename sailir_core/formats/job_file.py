"""Reading Kira's job files."""

from collections.abc import Callable, Iterator
from pathlib import PurePath

from sailir_core.family.family import Topology
from sailir_core.family.integral import Integral, Sum, Target
from sailir_core.formats.equation_files import SUFFIX, parse_sums
from sailir_core.formats.export import FORMATS
from sailir_core.formats.integral_ranges import Range
from sailir_core.formats.job import AmplitudeBlock, Export, Job, home_of
from sailir_core.formats.job_targets import TargetReader, is_range
from sailir_core.formats.numerical_points import POINTS_PER_FILE, parse_points
from sailir_core.formats.target_lists import merged, parse_preferred
from sailir_core.formats.yaml_nodes import Node, parse_yaml
from sailir_core.reduction.user_system import UserSystem

EXPORTS = {"kira2math": "mathematica", "kira2form": "form", "kira2formfill": "formfill", "kira2file": "kira"}
FAMILY_JOB, SYSTEM_JOB = "reduce_sectors", "reduce_user_defined_system"
_REFUSED_JOBS = {"merge": "there is no database; add up the exports", "dgl": "use `sailir derive`"}
_BASIS = ("preferred_masters", "select_masters", "check_masters", "extra_relations")
_SELECTIONS = ("select_mandatory_list", "select_mandatory_recursively")
_OPTIONAL = ("select_optional_list", "select_optional_recursively")
_KEPT = ("select_masters_reduction", "set_zero_sectors")
_READ = (
    *("reduce", "select_integrals", "sector_selection", "identities", "integral_ordering", "alt_dir", *_BASIS, *_KEPT),
    *("input_system", "generate_input", "weight_notation", "amplitude_translate", "numerical_points", "symbols_2_nums"),
    *("insert_prefactors", "create_denominator_database"),
)
# All but `run_initiate` only say how Kira should work. FeynHelpers once wrote them beside the job, and not in it.
_METHOD = (
    *("run_symmetries", "run_initiate", "run_triangular", "run_back_substitution", "run_firefly", "run_pyred"),
    *("truncate_sp", "truncate_more", "truncate_more_dots", "iterative_reduction", "conditional", "data_file"),
    *("algebraic_reconstruction", "factor_scan", "pyred_database", "write_numerical_system"),
    *("lorenz_invariance", "reduce_automatic"),
)


def parse_job(
    text: str, topology: Topology, read: Callable[[str], str], source: str | None = None, exports: bool = True
) -> Job:
    """A Kira job file. `read` gives the text of a file that it names, or raises InputError; nothing else is opened."""
    reader = JobReader(topology, read)
    reader.job.text = text
    return reader.job_of(parse_yaml(text, source or "jobs.yaml"), exports)


def check_job_syntax(text: str) -> None:
    """Quick at any size, unlike `parse_job`: a job's ranges may hold millions of integrals."""
    parse_yaml(text, "jobs.yaml").fields("the job file", ["jobs"])


def jobs_in(root: Node) -> Iterator[tuple[str, Node, dict[str, Node]]]:
    """Each job's kind, node and keys."""
    for entry in root.fields("the job file", ["jobs"])["jobs"].items("jobs"):
        beside = entry.fields("a job", optional=[FAMILY_JOB, SYSTEM_JOB, *EXPORTS, *_REFUSED_JOBS, *_METHOD])
        for kind, node in entry.value.items() if isinstance(entry.value, dict) else ():
            if kind in _REFUSED_JOBS:
                raise node.error(f"{kind} jobs are not supported: {_REFUSED_JOBS[kind]}")
            if kind in EXPORTS:
                yield kind, node, node.fields(kind, optional=["target", "reconstruct_mass", "alt_dir"])
            elif kind not in _METHOD:
                keys = node.fields(kind, optional=[*_READ, *_METHOD])
                yield kind, node, keys | {key: beside[key] for key in _METHOD if keys[key].empty}


def results_of(keys: dict[str, Node]) -> PurePath:
    return PurePath("" if keys["alt_dir"].empty else keys["alt_dir"].text("the name of a folder"), "results")


class JobReader:
    def __init__(self, topology: Topology, read: Callable[[str], str]) -> None:
        self.topology, self.targets, self.job = topology, TargetReader(topology, read), Job()
        self.exports: dict[PurePath, Export] = {}
        self.settings: dict[str, object] = {}
        self.files: set[tuple[str, str]] = set()  # those of the basis that were read, each with its key
        self.ranges: list[tuple[Range, Node]] = []
        self.seeds: list[dict[str, Node]] = []  # of the jobs that select nothing
        self.stages: list[str] = []  # where each reduction stops

    def job_of(self, root: Node, exports: bool) -> Job:
        job, found = self.job, list(jobs_in(root))
        if not found:
            raise root.error("there is no job to do")
        for kind, node, keys in found:
            if kind not in EXPORTS:
                self._reduce(kind, node, keys)
        for kind, node, keys in found:
            if kind in EXPORTS and exports:
                self._export(kind, node, keys)
        job.source, job.exports = root.source, list(self.exports.values())
        if job.equations or job.points or not (job.exports or job.amplitudes):  # Kira then solves for its seeds.
            self.ranges += [seeds for keys in self.seeds for seeds in self.targets.seeds(keys)]
        job.stops_at_masters = not job.exports and set(self.stages) <= {"masters"}
        job.lists_first = "masters" in self.stages
        job.selects |= bool(self.ranges or job.exports or job.amplitudes) or not job.results
        job.zero_sectors &= not job.selects
        job.ranges, spans = [span for span, _ in self.ranges], []
        for span, node in self.ranges:
            self.targets.check(span, node)
            spans += [] if job.stops_at_masters else [self.targets.within(span, node)]
        with root.blamed():
            job.targets = merged([job.listed, *spans, *(export.targets for export in job.exports)])
        if isinstance(self.topology, UserSystem) and not job.selects:
            job.targets = job.listed = list(self.topology.equations.integrals)
            job.selects = True
        if set(self.stages) - {"generate_input", "amplitude_translate"}:
            job.lists = ["masters", "masters.final"] if "rules" in self.stages else ["masters"]
        self._check(root)
        return job

    def _reduce(self, kind: str, node: Node, keys: dict[str, Node]) -> None:
        job, allowed = self.job, [*_SELECTIONS, *_OPTIONAL, *_BASIS]
        selection = keys["select_integrals"].fields("select_integrals", optional=allowed)
        if _given(refused := keys["create_denominator_database"]):
            raise refused.error("create_denominator_database is not supported: no database is written")
        if kind == SYSTEM_JOB and not isinstance(self.topology, UserSystem):
            raise node.error(f"{SYSTEM_JOB} is not supported here: run this job with the command `sailir-kira`")
        if kind == FAMILY_JOB and _given(keys["input_system"]):
            raise keys["input_system"].error(f"input_system is not supported in {FAMILY_JOB}: use {SYSTEM_JOB}")
        job.results = results_of(keys)
        self._agree(node, "alt_dir", job.results)
        self._basis(keys, selection)
        job.symbolic |= not keys["symbols_2_nums"].empty and not keys["symbols_2_nums"].truth("symbols_2_nums")
        for name in keys["insert_prefactors"].items("files"):  # Denominators are found without them.
            self.targets.file(name)
        for seeds in keys["reduce"].items("ranges"):
            list(self.targets.ranges(seeds, as_targets=False))
        lists, ranges = (selection[key].items("entries") for key in _SELECTIONS)
        job.listed += [target for entry in lists for target in self.targets.listed(entry)[2]]
        self.ranges += [(span, entry) for entry in ranges for span in self.targets.ranges(entry)]
        job.selects |= bool(lists or ranges)
        self.seeds += [] if lists or ranges else [keys]
        self.stages.append(self._stage(kind, keys))
        if self.stages[-1] in ("rules", "numerical_points"):
            self._kept(node, keys)

    def _stage(self, kind: str, keys: dict[str, Node]) -> str:
        """Reads what a reduction writes in place of rules, and says where it stops."""
        job, initiate = self.job, keys["run_initiate"]
        stage = initiate.value if initiate.value in ("masters", "input") else "rules"
        if stage == "rules" and not initiate.empty and not initiate.truth("run_initiate, or masters or input"):
            job.zero_sectors = kind == FAMILY_JOB
        asked = ["run_initiate: input"] * (stage == "input")
        if _given(keys["numerical_points"]):
            self._points(keys["numerical_points"])
            asked.append("numerical_points")
        for node in keys["amplitude_translate"].items("files"):
            text, name = self.targets.file(node)
            sums = parse_sums(text, name, self.topology, comments_end=False)
            job.amplitudes += [AmplitudeBlock(name, block, each) for block, each in enumerate(sums)]
            asked.append("amplitude_translate")
        if isinstance((node := keys["generate_input"]).value, dict):
            node.fields("generate_input", ["level"])["level"].integer("a level")
        if isinstance(node.value, dict) or node.truth("generate_input"):
            asked.append("generate_input")
        if writes := {"run_initiate: input", "generate_input"}.intersection(asked):
            job.equations = True
            if kind == SYSTEM_JOB:
                raise (initiate if stage == "input" else node).error(f"{min(writes)} is not supported in {SYSTEM_JOB}")
        if writes or "amplitude_translate" in asked:
            notation = keys["weight_notation"]
            job.weights = stage != "input" and (notation.empty or notation.truth("weight_notation"))
            self._agree(notation, "weight_notation", job.weights)
        job.further_keys += asked
        return asked[0] if asked else str(stage)

    def _points(self, node: Node) -> None:
        size = POINTS_PER_FILE
        if isinstance(node.value, dict):
            node, count = node.fields("numerical_points", ["file"], ["points_per_output_file"]).values()
            if not count.empty and (size := count.integer("a number of points")) < 1:
                raise count.error("points_per_output_file must be at least 1")
        self.job.points.append(parse_points(*self.targets.file(node), self.topology.kinematics, size))

    def _kept(self, node: Node, keys: dict[str, Node]) -> None:
        entries = keys["select_masters_reduction"].items("entries")
        files = keys["set_zero_sectors"].fields("set_zero_sectors", optional=["files"])["files"].items("files")
        self._agree(node, "whether masters are set to zero", bool(entries or files))
        self.job.further_keys += [key for key, given in zip(_KEPT, (entries, files), strict=True) if given]
        for entry in entries + files:
            if isinstance(entry.value, str):
                integrals = self.targets.listed(entry)[2]
                if not integrals or any(isinstance(integral, Sum) for integral in integrals):
                    raise entry.error(f"{entry.value:.200} must list integrals, whose sectors are kept")
                self.job.kept_sectors += [integral for integral in integrals if isinstance(integral, Integral)]
                continue
            name, places = entry.pair("a file, or [family, [places of masters]]")
            family, numbers = self.targets.family(name).name, [n.integer("a place") for n in places.items("places")]
            if min(numbers, default=0) < 1:
                raise entry.error("give the places of the masters to keep, counting from 1")
            self.job.kept_masters += [(family, number) for number in numbers]

    def _basis(self, keys: dict[str, Node], selection: dict[str, Node]) -> None:
        job = self.job
        for node in self._new_files("basis", [place[key] for place in (keys, selection) for key in _BASIS[:2]]):
            text, name = self.targets.file(node)
            masters = parse_preferred(text, self.topology, name)
            for family in {home_of(master, self.topology) for master in masters}:
                self._agree(node, f"preferred_masters for {family}", name)
            with node.blamed():
                job.preferred = merged([job.preferred, masters])
        for node in self._new_files("relations", [keys["extra_relations"], selection["extra_relations"]]):
            for relation in parse_sums(*self.targets.file(node), self.topology, comments_end=True):
                job.relations.append(relation._replace(name=f"extra_relations[{len(job.relations) + 1}]"))
        for node in (keys["check_masters"], selection["check_masters"]):
            if node.truth("check_masters"):
                if "basis" not in dict(self.files):
                    raise node.error("check_masters needs preferred_masters")
                job.check_masters = True
        if not (node := keys["integral_ordering"]).empty:
            job.ordering = node.integer("an integral_ordering")
            if not 1 <= job.ordering <= 8:
                raise node.error("integral_ordering must be from 1 to 8")
            self._agree(node, "integral_ordering", job.ordering)

    def _new_files(self, key: str, nodes: list[Node]) -> Iterator[Node]:
        for node in nodes:
            if not node.empty and (file := (key, node.text("the name of a file"))) not in self.files:
                self.files.add(file)
                yield node

    def _agree(self, node: Node, key: str, value: object) -> None:
        if self.settings.setdefault(key, value) != value:
            raise node.error(f"{key} differs from an earlier one; put these jobs in separate files")

    def _export(self, kind: str, node: Node, keys: dict[str, Node]) -> None:
        restore, format = keys["reconstruct_mass"].truth("reconstruct_mass"), EXPORTS[kind]
        parts: dict[tuple[str, str], list[Target]] = {}  # by folder and file name
        for entry in keys["target"].items("targets"):
            if not is_range(entry):
                family, name, targets = self.targets.listed(entry)
                parts.setdefault((family or next(iter(self.topology.families)), name.replace("/", "")), []).extend(
                    targets
                )
                continue
            for span in self.targets.ranges(entry):
                name = "_".join(str(n.value) for n in entry.value[1:]) if isinstance(entry.value, list) else span.family
                parts.setdefault((span.family, name), []).extend(self.targets.within(span, entry))
        results = (keys["alt_dir"].empty and self.job.results) or results_of(keys)  # beside the reduction's lists
        for (family, name), targets in parts.items():
            path = results / family / f"kira_{name}{FORMATS.get(format, SUFFIX)}"
            self._agree(node, f"reconstruct_mass for {path}", restore)
            earlier = self.exports[path].targets if path in self.exports else ()
            self.targets.spend(len(earlier), node)
            with node.blamed():
                self.exports[path] = Export(path, format, tuple(merged([earlier, targets])), restore)

    def _check(self, root: Node) -> None:
        job = self.job
        written = [export.targets for export in job.exports if export.format == "kira"]
        if job.equations or written:
            for target in merged([job.preferred, *written, job.targets if job.equations else ()]):
                if isinstance(target, Sum) and "[" not in target.name:
                    raise root.error(f"a file of equations cannot hold the named sum {target}")
        if job.equations and job.is_partial:
            raise root.error("equations cannot be written with masters set to zero; put these jobs in separate files")


def _given(node: Node) -> bool:
    return not node.empty and node.value != "false"
