import json
import shutil
from typing import NamedTuple

import pytest

from sailir_core.cli import kira as kira_command
from sailir_core.cli import main


class Run(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)

    @property
    def rules(self):
        return {entry["target"]: entry["terms"] for entry in self.json["reductions"]}


@pytest.fixture
def sailir(capsys):
    """Runs the command in this process. Exact search keeps it quick, and no strategy changes an answer."""

    def run(command, *arguments):
        strategy = ["--strategy", "exact"] if command in ("reduce", "derive") else []
        try:
            status = main([command, *strategy, *map(str, arguments)])
        except SystemExit as stop:
            status = stop.code
        return Run(status, *capsys.readouterr())

    return run


@pytest.fixture
def kira(capsys, monkeypatch):
    """Runs `sailir-kira` in a folder, after writing some files there."""

    def run(folder, *arguments, files=None):
        for name, text in (files or {}).items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text)
        monkeypatch.chdir(folder)
        try:
            status = kira_command.main(list(arguments or ["jobs.yaml"]))
        except SystemExit as stop:
            status = stop.code
        return Run(status, *capsys.readouterr())

    return run


@pytest.fixture
def copied(tmp_path):
    """A copy of a Kira folder that a job may write to."""

    def copy(source):
        target = shutil.copytree(source, tmp_path / source.name, copy_function=shutil.copyfile)
        for path in [target, *target.rglob("*")]:
            path.chmod(0o755 if path.is_dir() else 0o644)
        return target

    return copy
