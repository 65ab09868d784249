"""What a child process does for a reduction."""

import shutil
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from sailir_core import api
from webapp.jobs.child import Report
from webapp.reductions.episodes import episode_fields
from webapp.reductions.outputs import CERTIFICATE, DOWNLOADS, JSON, KIRA, result_in, write, write_rows, write_tape
from webapp.reductions.sharing import Arguments, goes_in_parts, reduce_in_parts, with_workers
from webapp.reductions.submission import Submission, read
from webapp.reductions.viewer_events import ViewerEvents


def reduce(submission: Submission, report: Report) -> dict[str, Any]:
    viewer, workers, job_paths = ViewerEvents(report), submission.workers or 1, dict[str, str]()
    request = read(submission, job_paths)
    if workers > 1 and not goes_in_parts(request):
        request, workers = with_workers(request, submission.queue, report), 1
    viewer.follow(request.targets)
    arguments = request.prepared(viewer.watch)
    result = _solve(arguments, submission, workers, viewer)
    summary = write_rows(report.folder)
    for note in summary["notes"]:  # with those of other workers' parts
        viewer.note(note)
    viewer.show("export", api.Stats(**summary["stats"]))
    return summary | _write_downloads(submission, request, arguments, result, viewer) | {"job_paths": job_paths}


def _solve(
    arguments: Arguments, submission: Submission, workers: int, viewer: ViewerEvents
) -> Callable[[], api.Result]:
    """Writes the JSON. A result that came in parts is rebuilt from it only if a file needs that."""
    path, (topology, targets, options) = viewer.report.folder / DOWNLOADS / JSON, arguments
    path.parent.mkdir()
    if (parts := min(workers, len(targets))) > 1:
        write(path, api.packed_json(reduce_in_parts(arguments, parts, submission.queue, viewer)))
        return cache(lambda: result_in(path, topology))
    if submission.derive_by:
        result = api.derive(topology, submission.derive_by.split(","), options, viewer.watch)
    else:
        result = api.reduce(topology, targets, options, viewer.watch)
    viewer.show("export", result.stats)
    write(path, api.export_numbered(result, JSON))
    return lambda: result


def _write_downloads(
    submission: Submission,
    request: api.Request,
    arguments: Arguments,
    result: Callable[[], api.Result],
    viewer: ViewerEvents,
) -> dict[str, Any]:
    folder, missing, (topology, _, options) = viewer.report.folder, [], arguments
    downloads = folder / DOWNLOADS
    if request.job:
        (folder / KIRA).mkdir()
        api.write_job(request.job, request.topology, result(), folder / KIRA)
        Path(shutil.make_archive(str(folder / KIRA), "zip", folder / KIRA)).rename(downloads / KIRA)
    # Each format of a large result can take as long as the reduction, so those wait until someone asks.
    others = [name for name in api.FORMATS if name != JSON]
    now, later = (others, []) if (downloads / JSON).stat().st_size <= submission.eager_bytes else ([], others)
    for name in now + [CERTIFICATE] * submission.certificate:
        try:
            if name == CERTIFICATE:
                viewer.show("certify")
                api.certificate(topology, result(), options, folder / name, viewer.beside("certify"))
            else:
                write(folder / name, api.export_numbered(result(), name, request.problems))
            (folder / name).rename(downloads / name)
        except api.InputError as error:  # the result stands even if one file cannot hold it
            missing.append(error.reason)
    missing += write_tape(arguments, viewer) if submission.tape else []
    return {"missing_downloads": missing, "on_request": later, "problems": request.problems}


def export(files: tuple[str, str], format: str, problems: dict[str, int], report: Report) -> None:
    result = result_in(report.folder / JSON, api.parse_family(*files))
    write(report.folder / format, api.export_numbered(result, format, problems))


def worked_example(model: Path, report: Report) -> None:
    for policy, episode in api.worked_example(model).items():
        report.event("episode", policy=policy, **episode_fields(episode))
