"""What `sailir families` does."""

import argparse
import os
import shlex
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from sailir_core.api import FAMILIES, KINEMATICS, find_families
from sailir_core.api.front_ends import FAMILIES_FILE, KINEMATICS_FILE, TARGETS_FILE, check_writable, read_text
from sailir_core.cli.inputs import family_path
from sailir_core.cli.output import emit
from sailir_core.cli.terminal import note
from sailir_core.errors import InputError


def families(arguments: argparse.Namespace) -> int:
    folder, source = arguments.output, Path("/dev/stdin" if arguments.amplitudes == "-" else arguments.amplitudes)
    given = _file(arguments.families, FAMILIES) if arguments.families else None
    if not (kinematics := _file(arguments.kinematics, KINEMATICS) if arguments.kinematics else None):
        if not given:
            raise InputError("give the legs and invariants with --kinematics FILE")
        kinematics = given.with_name(KINEMATICS)
    texts = read_text(source), read_text(kinematics), read_text(given) if given else None
    # Before the work, as far as the files' texts are known.
    _changed({KINEMATICS_FILE: texts[1], FAMILIES_FILE: texts[2], TARGETS_FILE: None}, folder, source, arguments.force)
    loops, symbols = (",".join(each).replace(",", " ").split() for each in (arguments.loops, arguments.symbols))
    found = find_families(*texts, loops, symbols, (str(source), str(kinematics), str(given)))
    for name in _changed(found.files, folder, source, arguments.force):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        emit([found.files[name]], folder / name)
    print(*found.summary, sep="\n")
    note(f"next: sailir reduce {shlex.quote(str(folder))}")
    return 0


def _file(text: str, name: str) -> Path:
    """The file itself, or the one of that name in a Kira folder or an example."""
    if not (path := family_path(text)).is_dir():
        return path
    return path / "config" / name if (path / "config").is_dir() else path / name


def _changed(files: Mapping[str, str | None], folder: Path, source: Path, force: bool) -> list[str]:
    """Those that must be written. Raises an error if one may not be."""
    names = []
    for name, text in files.items():
        if os.path.lexists(path := folder / name):
            if os.path.realpath(path) == os.path.realpath(source):
                raise InputError("this run reads this file; choose another folder", str(path))
            if text is not None and path.is_file() and _text_of(path) == text:
                continue
            if not force:
                raise InputError("this file exists; choose another folder, or replace it with --force", str(path))
        check_writable(path, make_folders=True)
        names.append(name)
    return names


def _text_of(path: Path) -> str | None:
    with suppress(InputError):
        return read_text(path)
    return None
