"""Where a command's result goes."""

import argparse
import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import product
from pathlib import Path
from tempfile import mkstemp

from sailir_core.api import FORMATS, Result, Target, export_numbered
from sailir_core.api.front_ends import check_writable, first_writable, home, write_pieces, writing
from sailir_core.cli.terminal import note
from sailir_core.errors import InputError


def format_of(arguments: argparse.Namespace) -> str:
    suffix = arguments.output.suffix.replace(".wl", ".m") if arguments.output else None
    return arguments.format or next((name for name in arguments.formats if FORMATS[name] == suffix), "text")


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[Path]) -> None:
    """Before the work, so that none is lost to a mistyped path."""
    taken = {os.path.realpath(path) for path in inputs}
    for path in filter(None, outputs):
        check_writable(path)
        if os.path.realpath(path) in taken and not path.is_char_device():
            raise InputError("this run already reads or writes this file; choose another name", str(path))
        taken.add(os.path.realpath(path))


def emit(pieces: Iterable[str], output: Path | None) -> None:
    if output:
        with writing(output) as file:
            write_pieces(file, pieces)
    else:
        sys.stdout.writelines(pieces)
        sys.stdout.flush()


@contextmanager
def rescuing(result: Result, format: str, problems: Mapping[str, int]) -> Iterator[None]:
    """If the block cannot write the result, it is saved where there is room, as JSON if its format cannot hold it."""
    try:
        yield
    except BrokenPipeError:
        raise
    except (OSError, InputError):
        for kind, folder in product([format, "json"] if result.reductions else [], [home() / "results", None]):
            with suppress(OSError, InputError):
                note(f"the result is saved as {_save(export_numbered(result, kind, problems), folder, FORMATS[kind])}")
                break
        raise


def _save(pieces: Iterable[str], folder: Path | None, suffix: str) -> str:
    """Under a new name, in that folder or else among the temporary files."""
    descriptor, name = mkstemp(suffix, "sailir-result-", folder and first_writable(folder))
    try:
        with open(descriptor, "w", encoding="utf-8") as file:
            file.writelines(pieces)
    except BaseException:
        os.unlink(name)
        raise
    return name


def status_of(result: Result, others: Iterable[Target] = ()) -> int:
    """`others` have failed too, beside the result."""
    failed = [*dict.fromkeys([*(r.target for r in result.reductions if r.status == "failed"), *others])]
    if failed:
        total = len({*failed, *(reduction.target for reduction in result.reductions)})
        note(f"{len(failed)} of {total} targets failed: {', '.join(map(str, failed[:10]))}")
    return 1 if failed else 0
