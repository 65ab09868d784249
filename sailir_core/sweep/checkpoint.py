"""Work in progress on disk, from which a run that was cut off goes on."""

import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any
from uuid import uuid4

import numpy as np

from sailir_core.storage import keep, work_folder
from sailir_core.sweep.monitor import Monitor
from sailir_core.tape.archive import DAMAGE, read_archive, write_archive
from sailir_core.tape.spill import Spill, Stored

FORMAT_VERSION = 3
EVERY_SECONDS = 30


class Checkpoint:
    """A state that each save replaces, and a journal that only grows. It is found again by the hash of its task."""

    def __init__(self, monitor: Monitor, task: int) -> None:
        self._monitor, self._name, self._saved = monitor, f"v{FORMAT_VERSION}-{task:064x}", time.monotonic()
        self._folder, self._files, self._written = work_folder("sweeps"), list[str](), 0

    def load(self, spill: Spill) -> tuple[Any, list[Stored], list[Stored]] | None:
        """What `save` was last given by an earlier run, unless that is missing or damaged."""
        try:
            (header, files), state = read_archive(self._folder / self._name, spill)
            journal = [group for name in files for group in read_archive(self._folder / name, spill)[1]]
        except (OSError, *DAMAGE):
            return None
        keep(self._folder / self._name)
        self._files, self._written = files, len(journal)
        self._monitor.note("The run goes on from where an earlier one was cut off.")
        return header, state, journal

    def is_due(self, at_end: bool = False) -> bool:
        """A finished task is worth saving if the whole run is long, and repeating the task is not quick."""
        seconds = time.monotonic() - self._saved
        if at_end:
            return time.perf_counter() - self._monitor.began > EVERY_SECONDS and 30 * seconds > EVERY_SECONDS
        return seconds > EVERY_SECONDS

    def save(self, header: Any, state: Iterable[Sequence[np.ndarray]], journal: Sequence[Stored]) -> None:
        keep(self._folder / self._name)
        try:
            if new := journal[self._written :]:
                # Under a name of its own, since two runs of the same task may share the folder.
                write_archive(path := Path(self._folder, f"{self._name}-{uuid4().hex}"), None, (g.get() for g in new))
                self._files, self._written = [*self._files, path.name], len(journal)
            write_archive(self._folder / self._name, [header, self._files], state)
        except OSError as error:
            self._monitor.note(f"A checkpoint could not be stored in {self._folder}: {error.strerror}.")
        self._saved = time.monotonic()
