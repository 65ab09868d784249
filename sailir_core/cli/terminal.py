"""Standard error: notes and the progress bar."""

import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from datetime import timedelta
from math import ceil
from pathlib import Path
from typing import Any

from numba.core import event as numba_events

from sailir_core import api
from sailir_core.api import Event, Note, Progress, Watch
from sailir_core.api.front_ends import EVENT

QUIET_SECONDS = 1.5  # a shorter run shows no bar
LOG_SECONDS = 10  # between bars, when standard error is a file
BAR = "{desc}: {percentage:3.0f}%|{bar}| {n}/{total} [{elapsed}{postfix}]"
TRAINING_BAR = BAR.replace("{elapsed}", "{elapsed}<{remaining}")  # Its totals are known from the start.
COMPILING = "Compiling kernels for this machine, which takes up to a minute. Later runs reuse them."


def note(text: str) -> None:
    print(f"sailir: {text}", file=sys.stderr)


class Terminal(numba_events.Listener):
    def __init__(self, quiet: bool, say: Callable[[str], None] = note) -> None:
        self.watch, self.say = Watch(self._show), say
        self.quiet, self.started = quiet, time.monotonic()
        self.said: set[str] = set()
        self.logged = self.started - LOG_SECONDS
        self.bar: Any = None

    def notes(self, texts: Iterable[str]) -> None:
        """Each once, though a note may come both as an event and with the result."""
        for text in texts:
            if text not in self.said:
                self.said.add(text)
                self.close()
                self.say(f"note: {text}")

    def training(self, metrics: "api.TrainMetrics") -> None:
        if metrics.stage == "epoch":
            self.close()
            hits = f"top-1 {metrics.top1:.1%}, top-5 {metrics.top5:.1%}"
            note(f"epoch {metrics.epoch}: validation loss {metrics.validation_loss:.3f}, {hits}")
        else:
            loss = "" if metrics.loss is None else f"loss={metrics.loss:.3f}"
            self._progress(metrics.stage, metrics.done, metrics.total, loss, TRAINING_BAR)

    def on_start(self, _: object) -> None:
        """Numba tells of a kernel only if its cache lacks it."""
        self.notes([COMPILING])

    def on_end(self, _: object) -> None:
        self.started = time.monotonic()

    def close(self) -> None:
        if self.bar is not None:
            self.bar.close()
        self.bar = None

    def _show(self, event: Event) -> None:
        if isinstance(event, Note):
            self.notes([event.text])
        elif isinstance(event, Progress):
            counts = f"{event.stats.episodes:,} episodes" + (f", {event.frontier:,} waiting" if event.frontier else "")
            if event.seconds_left is not None:
                counts = f"about {timedelta(seconds=ceil(event.seconds_left))} left"
            self._progress(event.stage, event.done, max(event.total, event.done, 1), counts, BAR)

    def _progress(self, stage: str, done: int, total: int, counts: str, layout: str) -> None:
        if self.quiet or (now := time.monotonic()) - self.started < QUIET_SECONDS:
            return
        from tqdm import tqdm

        if sys.stderr.isatty():
            if self.bar is None or self.bar.desc != stage:
                self.close()
                self.bar = tqdm(desc=stage, total=total, initial=done, leave=False, bar_format=layout)
            self.bar.total, self.bar.n = total, done
            self.bar.set_postfix_str(counts)
        elif now - self.logged > LOG_SECONDS:
            self.logged = now
            shape: Any = {"ncols": 100, "ascii": True, "prefix": stage, "bar_format": BAR, "postfix": counts}
            print(tqdm.format_meter(done, total, now - self.started, **shape), file=sys.stderr)


@contextmanager
def watching(quiet: bool, say: Callable[[str], None] = note) -> Iterator[Terminal]:
    listening = numba_events.install_listener
    with closing(Terminal(quiet, say)) as terminal, listening("numba:compile", terminal), listening(EVENT, terminal):
        yield terminal


@contextmanager
def logging(path: Path, silent: bool) -> Iterator[Callable[[str], None]]:
    """As Kira logs: to standard output, and to a file that the programs which call it collect."""
    lines = []

    def say(text: str) -> None:
        lines.append(f"sailir: {text}\n")
        if not silent:
            print(lines[-1], end="", flush=True)

    try:
        yield say
    finally:
        with suppress(OSError):
            path.write_text("".join(lines))
