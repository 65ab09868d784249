"""From what a user submitted to what the engine takes. Every worker of a reduction reads it alike."""

from collections.abc import Sized
from dataclasses import dataclass, replace
from functools import partial
from pathlib import PurePath

from sailir_core import api
from sailir_core.api.front_ends import budget_mb
from webapp import limits
from webapp.jobs.piece_queue import PieceQueue


@dataclass(frozen=True)
class Submission:
    """The targets come from a list, from a Kira job and the lists that it names, or from `derive_by`."""

    files: tuple[str, str]
    options: api.Options
    at: str
    symbols: str
    points: str
    preferred: str
    targets: str
    job_file: str
    job_lists: dict[str, str]
    derive_by: str
    keep_scale: bool
    certificate: bool
    tape: bool
    workers: int | None
    queue: PieceQueue  # through which they share it
    eager_bytes: int  # of JSON, up to which every format is written at once


def read(submission: Submission, job_paths: dict[str, str]) -> api.Request:
    """Notes in `job_paths` where a job expects each upload."""
    options = submission.options
    request = api.read_request(
        api.parse_family(*submission.files),
        replace(options, max_memory_mb=options.max_memory_mb or budget_mb(limits.MAX_JOB_MB)),
        [] if submission.job_file else [(submission.targets, "targets")],
        at=(submission.at, None),
        preferred=(submission.preferred, "preferred masters"),
        read_job=partial(_read_job, submission, job_paths) if submission.job_file else None,
        keep_scale=submission.keep_scale,
        symbols=(submission.symbols, None),
    )
    check_count(request.targets)
    return request


def check_count(targets: Sized) -> None:
    if len(targets) > limits.MAX_TARGETS:
        raise api.InputError(f"There are {len(targets):,} targets; the limit is {limits.MAX_TARGETS:,}.")


def is_inside(path: PurePath) -> bool:
    return not path.is_absolute() and ".." not in path.parts


def _read_job(submission: Submission, paths: dict[str, str], topology: api.Topology) -> api.Job:
    def read_list(path: str) -> str:
        """An upload has a name but no folder."""
        name = path if path in submission.job_lists else PurePath(path).name.removesuffix(".gz")
        if name not in submission.job_lists:
            raise api.InputError(f"the job names the file {path}, which was not uploaded with it")
        if PurePath(paths.setdefault(name, path)) != PurePath(path):
            raise api.InputError(f"the job names two files called {name}; rename one")
        return submission.job_lists[name]

    job = api.parse_job(submission.job_file, topology, read_list)
    if job.further_keys:
        raise api.InputError(f"{job.further_keys[0]} is not supported on the site: run this job with `sailir-kira`")
    if not all(is_inside(path) for path in [job.results or PurePath(), *(export.path for export in job.exports)]):
        raise api.InputError("on the site, a job can write only inside its own folder: remove alt_dir")
    return job
