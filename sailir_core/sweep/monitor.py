"""A run's side of a `Watch`: its counts, progress and notes, the episodes that it shows, and stopping at once."""

import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextvars import copy_context
from typing import TypeVar

from sailir_core.episode.plan import EXACT, Plan
from sailir_core.episode.steps import Episode
from sailir_core.errors import Cancelled
from sailir_core.sweep.watch import Event, Note, Progress, Stats, Watch, peak_mb

REPORT_SECONDS = 0.2
GRACE_SECONDS = 1  # for a run that was stopped to store its plans
WATCHING_SHARE = 0.04  # of a run's time may go on writing out episodes; the rest are written when it ends

T = TypeVar("T")


class Monitor:
    def __init__(self, watch: Watch | None = None) -> None:
        self.watch, self.notes = watch or Watch(), list[str]()
        self.episodes_left = 0  # to show; none until the targets' turn comes
        self.began = self._reported = time.perf_counter()
        self._counts: Counter[str] = Counter()
        self._unwritten: list[Callable[[], Episode]] = []
        self._lock, self._writing, self._stopped = threading.RLock(), 0.0, False

    def run(self, work: Callable[[], T]) -> T:
        """Does the work in another thread, since Ctrl-C and a cancellation would have to wait for a kernel's end."""
        outcome = Future[T]()

        def attempt() -> None:
            try:
                value = work()
                for write in self._unwritten:
                    self.check()
                    self.tell(write())
                outcome.set_result(value)
            except BaseException as error:
                outcome.set_exception(error)

        threading.Thread(target=copy_context().run, args=[attempt], daemon=True).start()
        try:
            while wait([outcome], REPORT_SECONDS).not_done:
                self.check()
        except BaseException:
            self._stopped = True
            wait([outcome], GRACE_SECONDS)
            raise
        return outcome.result()

    def check(self) -> None:
        if self._stopped or self.watch.cancel.is_set():
            raise Cancelled

    def tell(self, event: Event) -> None:
        if not self._stopped:
            self.watch.tell(event)

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)
            self.tell(Note(text))

    def count(self, episodes: int = 0, found: Plan | None = None, reused: int = 0) -> None:
        with self._lock:
            self._counts["episodes"] += episodes
            self._counts["plans_from_book"] += reused
            if found:
                self._counts["plans_from_exact" if found.finder == EXACT else "plans_from_model"] += 1

    def stats(self) -> Stats:
        return Stats(**self._counts, seconds=round(time.perf_counter() - self.began, 4), peak_mb=peak_mb())

    def report(self, stage: str, done: int, total: int, frontier: int | Callable[[], int] = 0) -> None:
        """Call it often: it stops a cancelled run, and now and then tells the caller."""
        self.check()
        with self._lock:
            if self.watch.on_event and (now := time.perf_counter()) - self._reported > REPORT_SECONDS:
                self._reported = now
                self.tell(Progress(stage, done, total, frontier() if callable(frontier) else frontier, self.stats()))

    def show(self, write: Callable[[], Episode]) -> None:
        with self._lock:
            if self.episodes_left <= 0:
                return
            self.episodes_left -= 1
            began = time.perf_counter()
            if self._writing > WATCHING_SHARE * (began - self.began):
                return self._unwritten.append(write)
            self.tell(write())
            self._writing += time.perf_counter() - began
