"""Finds and reads the files that the command's arguments name."""

import argparse
import os
import re
from pathlib import Path

from sailir_core import api
from sailir_core.api import FAMILIES, KINEMATICS
from sailir_core.api.front_ends import EPS, config_of, quoted, read_text
from sailir_core.cli.terminal import note


def family_path(text: str) -> Path:
    return Path(text) if os.path.exists(text) else api.examples().get(text, Path(text))


class InputFiles:
    def __init__(self, arguments: argparse.Namespace) -> None:
        self.arguments, self.path = arguments, family_path(arguments.family)
        self.is_job = self.path.exists() and not self.path.is_dir() and self.path.name not in (FAMILIES, KINEMATICS)
        try:
            config = config_of(self.path)
        except api.InputError:
            if not self.is_job:
                raise
            config = self.path.parent / "config"  # A user-defined system needs none.
        self.folder = config.parent if config.name == "config" else config  # where Kira would run
        self.files = [config / FAMILIES, config / KINEMATICS]  # all that were read, which no output may replace

    def request(self, targets: list[str] | None = None) -> api.Request:
        """`targets` is None for a command that takes none, and empty for those of the job or the folder."""
        if targets == [] and not self.is_job:
            if not (usual := self.folder / "targets.txt").exists():
                raise api.InputError(
                    "there is nothing to reduce: name integrals, a file of them, or a job file as FAMILY"
                )
            targets = [str(usual)]
        arguments, masters = self.arguments, self.arguments.masters
        options = api.Options(
            prime=arguments.prime,
            expand=arguments.expand,
            symmetries=not arguments.no_symmetries,
            strategy=arguments.strategy,
            model=arguments.model,
            beam_width=arguments.beam_width,
            fresh_book=arguments.fresh_book,
            threads=arguments.threads,
            max_memory_mb=arguments.max_memory,
        )
        topology = api.job_topology(self.path, self.folder) if self.is_job else api.load_family(self.path)
        for text in targets or ():
            name, equals, value = text.partition("=")
            if (
                equals
                and name in (*topology.kinematics.field.symbols, EPS)
                and not ("[" in value or os.path.exists(text))
            ):
                raise api.InputError(f"{quoted(text)} is no target; join values by commas, as in --at d=41/7,s=3")
        request = api.read_request(
            topology,
            options,
            map(self._list, targets or ()),
            at=(",".join(arguments.at), "--at"),
            preferred=self._file(masters) if masters else ("", None),
            read_job=self._job if self.is_job else None,
            keep_scale=arguments.keep_scale,
            symbols=(",".join(arguments.symbols), "--symbols"),
        )
        if targets and not request.targets:
            raise api.InputError("there is no integral to reduce", ", ".join(targets))
        if masters and not request.options.preferred:
            raise api.InputError("there is no integral in this file", str(masters))
        if masters and request.job and request.job.preferred:
            note(f"{masters} replaces the job's preferred masters")
        if targets and request.job:
            note("the job gives the basis only, since targets were named; nothing is written to results/")
        return request

    def _list(self, argument: str) -> tuple[str, str | None]:
        path = Path("/dev/stdin" if argument == "-" else argument)
        is_file = os.path.exists(path) or not re.search(r"[\[({,=]|^[-0-9]+$", argument)
        return (self._file(path)[0], argument) if is_file else (argument, None)

    def _file(self, path: Path) -> tuple[str, str]:
        self.files.append(path)
        return read_text(path), str(path)

    def _job(self, topology: api.Topology) -> "api.Job":
        job, files = api.load_job(self.path, topology, self.folder, earlier_basis=not self.arguments.masters)
        self.files += files
        return job
