"""What a child process does for a reduction at a list of points."""

import json
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

from sailir_core import api
from webapp.jobs.child import Report
from webapp.reductions.outputs import DOWNLOADS, MAX_LISTED, PACK, ROWS, lines_of, row_of, write, write_tape
from webapp.reductions.submission import Submission, read
from webapp.reductions.viewer_events import ViewerEvents

MAX_ROWS = 10_000  # for the results page, and as many again that failed
MAX_NOTES = 20


def reduce(submission: Submission, report: Report) -> dict[str, Any]:
    viewer, folder, job_paths, began = ViewerEvents(report), report.folder, dict[str, str](), time.monotonic()
    # A job's basis is found before any point has given its values.
    request = read(replace(submission, options=replace(submission.options, prime=None)), job_paths)
    points = api.read_points(submission.points, "points")
    viewer.follow(request.targets)
    topology, targets, options = request.prepared(viewer.watch)
    results = api.reduce_points(
        topology, targets, points, replace(options, prime=submission.options.prime), viewer.watch
    )
    (downloads := folder / DOWNLOADS).mkdir()
    with (folder / PACK).open("w") as pack, (folder / ROWS).open("w") as rows:
        record = _Record(pack, rows)
        write(downloads / "json", api.export_points(map(record.add, results), "json"))
    summary = record.summary(time.monotonic() - began)
    for note in summary["notes"]:
        viewer.note(note)
    viewer.show("export", api.Stats(**summary["stats"]))
    later = [name for name in api.POINT_FORMATS if name != "json"]
    if (downloads / "json").stat().st_size > submission.eager_bytes:
        (folder / PACK).rename(downloads / PACK)
    else:
        for name in later:
            write(downloads / name, api.export_points(_unpacked(folder / PACK, topology), name))
        later = []
    missing = write_tape((topology, targets, options), viewer) if submission.tape else []
    return summary | {"missing_downloads": missing, "on_request": later, "job_paths": job_paths}


def export(files: tuple[str, str], format: str, report: Report) -> None:
    write(report.folder / format, api.export_points(_unpacked(report.folder / PACK, api.parse_family(*files)), format))


def _unpacked(path: Path, topology: api.Topology) -> Iterable[api.Result]:
    return (api.unpack(json.loads(line), topology) for line in lines_of(path))


class _Record:
    """Takes the results one at a time, so that they are never all in memory. Each point's pack becomes a line."""

    def __init__(self, pack: IO[str], rows: IO[str]) -> None:
        self.pack, self.rows, self.count, self.failed_count = pack, rows, 0, 0
        self.statuses, self.shown, self.stats = Counter[str](), Counter[bool](), Counter[str]()
        self.lists = {name: dict[str, None]() for name in ("masters", "symmetries", "notes")}
        self.sums: dict[str, Any] = {}

    def add(self, result: api.Result) -> api.Result:
        self.pack.write(json.dumps(lines := [*api.pack(result)]) + "\n")
        outline, reductions = api.packed_reductions(lines)
        self.count += 1
        if any(rule.status == "failed" for rule in result.reductions):
            self.failed_count += 1
            outline["notes"] = [f"Point {self.count}: {note}" for note in outline["notes"]]
        self.statuses.update(rule.status for rule in result.reductions)
        self.stats |= Counter(outline["stats"])
        self.sums |= {name: terms for name, terms in outline["sums"].items() if name in outline["masters"]}
        for name, found in self.lists.items():
            if name != "notes" or len(found) < MAX_NOTES:
                found |= dict.fromkeys(outline[name])
        self.rows.writelines(self._rows(outline, reductions))
        return result

    def _rows(self, outline: dict[str, Any], reductions: Iterable[dict[str, Any]]) -> Iterator[str]:
        values = ", ".join(map("=".join, outline["at"].items()))
        point = f"Point {self.count}: {values}" + f" modulo {outline['prime']}" * bool(outline["prime"])
        for reduction in reductions:
            if self.shown[failed := reduction["status"] == "failed"] < MAX_ROWS:
                self.shown[failed] += 1
                yield json.dumps(row_of(**reduction) | {"point": point}) + "\n"

    def summary(self, seconds: float) -> dict[str, Any]:
        return {
            "point_count": self.count,
            "failed_point_count": self.failed_count,
            "target_count": self.statuses.total(),
            "row_count": self.shown.total(),
            "statuses": dict(self.statuses),
            "master_count": len(self.lists["masters"]),
            "symmetry_count": len(self.lists["symmetries"]),
            "stats": {name: self.stats[name] for name in vars(api.Stats())} | {"seconds": seconds},
            "sums": self.sums,
            **{name: [*found][:MAX_LISTED] for name, found in self.lists.items()},
        }
