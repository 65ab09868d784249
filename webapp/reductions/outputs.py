"""The files that a child leaves for its worker to store."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from sailir_core import api
from sailir_core.api.front_ends import read_document, result_of, write_pieces
from webapp.reductions.sharing import Arguments
from webapp.reductions.viewer_events import ViewerEvents

JSON, PACK, ROWS, DOWNLOADS = "json", "pack", "rows.jsonl", "downloads"
CERTIFICATE, KIRA, TAPE = "certificate", "kira", "tape"  # the downloads that are not formats
SUFFIXES = {KIRA: "-results.zip", **api.FORMATS, CERTIFICATE: "-certificate.jsonl", TAPE: ".tape"}
# A page shows this much of one coefficient and of one target. The downloads are always whole.
COEFFICIENT_CHARACTERS, ROW_CHARACTERS = 2000, 30_000
MAX_LISTED = 1000
OF_MASTERS = ("sums", "orders", "crossings")  # the keys of a result that say something of each


def write(path: Path, pieces: Iterable[str]) -> None:
    with path.open("wb") as file:
        write_pieces(file, pieces)


def lines_of(path: Path) -> Iterator[str]:
    with path.open(encoding="utf-8") as file:
        yield from file


def write_tape(arguments: Arguments, viewer: ViewerEvents) -> list[str]:
    """Gives the reason if there is none. The result stands even then."""
    viewer.show("record")
    try:
        api.record_tape(*arguments, viewer.beside("record")).save(viewer.report.folder / DOWNLOADS / TAPE)
    except api.InputError as error:
        return [f"there is no tape: {error.reason}"]
    return []


def result_in(path: Path, topology: api.Topology) -> api.Result:
    return result_of(read_document(path), topology)


def write_rows(folder: Path) -> dict[str, Any]:
    """Writes the JSON's targets as the results page shows them, and gives the page's summary."""
    outline, statuses = read_document(folder / DOWNLOADS / JSON), Counter[str]()
    with (folder / ROWS).open("w") as rows:
        for reduction in outline["reductions"]:
            statuses[reduction["status"]] += 1
            rows.write(json.dumps(row_of(**reduction)) + "\n")
    masters = outline["masters"][:MAX_LISTED]
    return {
        "target_count": statuses.total(),
        "statuses": dict(statuses),
        "master_count": len(outline["masters"]),
        "symmetry_count": len(outline["symmetries"]),
        "stats": outline["stats"],
        "masters": masters,
        **{name: {m: outline[name][m] for m in masters if m in outline.get(name, ())} for name in OF_MASTERS},
        **{name: outline[name][:MAX_LISTED] for name in ("symmetries", "notes")},
        **{name: outline.get(name) for name in ("at", "further", "series", "letters", "verdict")},
    }


def row_of(target: str, status: str, terms: dict[str, str]) -> dict[str, Any]:
    """Each term is its master, and its coefficient or else the length of it."""
    shown: list[tuple[str, str | int]] = []
    room = ROW_CHARACTERS
    for master, text in terms.items():
        if room < 0:
            break
        shown.append((master, text if len(text) <= COEFFICIENT_CHARACTERS else len(text)))
        room -= len(str(shown[-1]))
    return {"target": target, "status": status, "terms": shown, "omitted": len(terms) - len(shown)}
