"""What a child process does for a reduction."""

import json
import shutil
from collections import Counter
from collections.abc import Sized
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path, PurePath
from typing import Any

from sailir_core import api
from sailir_core.api import models as classifier
from sailir_core.api.certificates import certificate
from sailir_core.api.derive import derive
from sailir_core.api.jobs import prepare_job, without_unit, write_job
from sailir_core.formats.destination import writing
from sailir_core.formats.export import exported
from sailir_core.formats.export.fire import write_fire
from sailir_core.formats.jobs import Job
from sailir_core.formats.lists import ListReader
from sailir_core.reduction.result import Reduction, Result
from webapp import limits
from webapp.jobs.child import Report
from webapp.reductions.telling import Teller, episode_fields

ROWS, DOWNLOADS = "rows.jsonl", "downloads"
CERTIFICATE, KIRA = "certificate", "kira"  # the downloads that are not formats
# A page shows this much of one coefficient and of one target. The downloads are always whole.
COEFFICIENT_CHARACTERS, ROW_CHARACTERS = 2000, 30_000
MAX_LISTED = 1000


@dataclass(frozen=True)
class Request:
    """The targets come from a list, from a Kira job and the lists that it names, or from `derive_by`."""

    files: tuple[str, str]
    options: api.Options
    at: str
    preferred: str
    targets: str
    job_file: str
    job_lists: dict[str, str]
    derive_by: str
    keep_scale: bool
    certificate: bool


def reduce(request: Request, folder: Path, report: Report) -> dict[str, Any]:
    topology, teller = api.parse_family(*request.files), Teller(report)
    topology = without_unit(topology) if request.keep_scale else topology
    preferred = tuple(api.parse_preferred(request.preferred, topology, "preferred masters"))
    options = replace(request.options, at=api.parse_point(request.at, topology), preferred=preferred)
    reader = ListReader(topology, "targets")
    (downloads := folder / DOWNLOADS).mkdir()
    paths: dict[str, str] = {}
    if request.derive_by:
        result = derive(topology, request.derive_by.split(","), options, teller.watch)
    elif request.job_file:
        job, given = _read_job(request, topology, paths), topology
        topology, options = prepare_job(given, job, options, teller.watch)
        result = api.reduce(
            topology, job.targets or api.masters(topology, options, teller.watch), options, teller.watch
        )
        (folder / KIRA).mkdir()
        write_job(job, given, result, folder / KIRA)
        Path(shutil.make_archive(str(folder / KIRA), "zip", folder / KIRA)).rename(downloads / KIRA)
    else:
        check_count(targets := reader.targets(request.targets))
        result = api.reduce(topology, targets, options, teller.watch)

    # FIRE's tables keep the problem number that the targets came with.
    problems = {name: place for place, name in enumerate(topology.families, 1)}
    if reader.integrals.family and reader.integrals.problem:
        problems[reader.integrals.family] = int(reader.integrals.problem)
    missing = []
    for name in [*api.FORMATS, *[CERTIFICATE] * request.certificate]:
        teller.show("certify" if name == CERTIFICATE else "export", result.stats)
        try:
            if name == CERTIFICATE:
                certificate(topology, result, options, downloads / name, api.Watch(cancel=report.cancel))
            else:
                with writing(downloads / name) as file:
                    file.writelines(
                        map(str.encode, write_fire(result, problems) if name == "fire" else exported(result, name))
                    )
        except api.InputError as error:  # the result stands even if one file cannot hold it
            missing.append(error.reason)
    with (folder / ROWS).open("w") as rows:
        rows.writelines(json.dumps(_row(reduction)) + "\n" for reduction in result.reductions)
    return _summary(result) | {"missing_downloads": missing, "job_paths": paths}


def _read_job(request: Request, topology: api.Topology, paths: dict[str, str]) -> Job:
    job = api.parse_job(request.job_file, topology, partial(_read_list, request.job_lists, paths))
    check_count(job.targets)
    if not all(is_inside(path) for path in [job.results or PurePath(), *(export.path for export in job.exports)]):
        raise api.InputError("on the site, a job can write only inside its own folder: remove alt_dir")
    return job


def check_count(targets: Sized) -> None:
    if len(targets) > limits.MAX_TARGETS:
        raise api.InputError(f"There are {len(targets):,} targets; the limit is {limits.MAX_TARGETS:,}.")


def is_inside(path: PurePath) -> bool:
    return not path.is_absolute() and ".." not in path.parts


def _read_list(lists: dict[str, str], paths: dict[str, str], path: str) -> str:
    """An upload has a name but no folder. `paths` notes where the job expects each."""
    name = path if path in lists else PurePath(path).name.removesuffix(".gz")
    if name not in lists:
        raise api.InputError(f"the job names the file {path}, which was not uploaded with it")
    if PurePath(paths.setdefault(name, path)) != PurePath(path):
        raise api.InputError(f"the job names two files called {name}; rename one")
    return lists[name]


def _row(reduction: Reduction) -> dict[str, Any]:
    """Each term is its master, and its coefficient or else the length of it."""
    terms: list[tuple[str, str | int]] = []
    room = ROW_CHARACTERS
    for master, coefficient in reduction.terms.items():
        if room < 0:
            break
        text = api.coefficient_text(coefficient)
        terms.append((str(master), text if len(text) <= COEFFICIENT_CHARACTERS else len(text)))
        room -= len(str(terms[-1]))
    omitted = len(reduction.terms) - len(terms)
    return {"target": str(reduction.target), "status": reduction.status, "terms": terms, "omitted": omitted}


def _summary(result: Result) -> dict[str, Any]:
    return {
        "target_count": len(result.reductions),
        "statuses": dict(Counter(reduction.status for reduction in result.reductions)),
        "master_count": len(result.masters),
        "masters": [str(master) for master in result.masters[:MAX_LISTED]],
        "symmetry_count": len(result.symmetries),
        "symmetries": result.symmetries[:MAX_LISTED],
        "notes": result.notes[:MAX_LISTED],
        "stats": asdict(result.stats),
    }


def worked_example(model: Path, report: Report) -> None:
    for policy, episode in classifier.worked_example(model).items():
        report.event("episode", policy=policy, **episode_fields(episode))
