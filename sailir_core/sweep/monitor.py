"""A run's side of a `Watch`: its counts, progress and notes, the episodes that it shows, and stopping at once."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from contextvars import copy_context
from typing import TypeVar

from sailir_core.episode.plan import EXACT, Plan
from sailir_core.episode.steps import Lowered, Way
from sailir_core.errors import Cancelled
from sailir_core.family.integral import Indices, Integral
from sailir_core.sweep.events import Event, Note, Progress, Stats, Watch, Weight, peak_mb

REPORT_SECONDS = 0.2
GRACE_SECONDS = 1  # for a run that was stopped to store its plans
PACED = ("sample", "reconstruct")  # the stages that count the same samples, at a steady pace
PACE_SECONDS = 0.5  # before that pace is trusted

T = TypeVar("T")
Reported = tuple[str, int, int, int | Callable[[], int]]


class Monitor:
    def __init__(self, watch: Watch | None = None) -> None:
        self.watch, self.notes = watch or Watch(), list[str]()
        self.is_detailed, self.episodes_left = self.watch.episodes > 0, self.watch.episodes
        self.began = self._reported = time.perf_counter()
        self.has_basis = self.has_swept = False
        self.working: set[tuple[str, int]] = set()
        self._counts: Counter[str] = Counter()
        self._shown: set[tuple[Way, str, int] | tuple[Way, Integral]] = set()
        self._last: Reported | None = None
        self._pace: tuple[float, int] | None = None  # when counting began, and at what
        self._lock, self._stopped, self._stages, self._weight = threading.RLock(), False, set[str](), (0, 0)

    def run(self, work: Callable[[], T]) -> T:
        """Does the work in another thread, since Ctrl-C and a cancellation would have to wait for a kernel's end."""
        outcome = Future[T]()

        def attempt() -> None:
            try:
                outcome.set_result(work())
            except BaseException as error:
                outcome.set_exception(error)

        threading.Thread(target=copy_context().run, args=[attempt], daemon=True).start()
        try:
            while wait([outcome], REPORT_SECONDS).not_done:
                self.check()
                with self._lock:
                    if self._last:  # A kernel may be silent for long.
                        self.report(*self._last)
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
        """Call it often: it stops a cancelled run, and tells the caller of a new stage, and else now and then."""
        self.check()
        if not self.watch.on_event:
            return
        with self._lock:
            now, before, self._last = time.perf_counter(), self._last, (stage, done, total, frontier)
            if stage not in PACED or not total:
                self._pace = None
            elif not (self._pace and before and done >= before[1] - total // 10):  # Threads report out of turn.
                self._pace = now, done
            if stage not in self._stages or now - self._reported > REPORT_SECONDS:
                self._stages.add(stage)
                self._reported, waiting = now, frontier() if callable(frontier) else frontier
                left = self._seconds_left(now, done, total)
                self.tell(Progress(stage, done, total, waiting, self.stats(), left, tuple(self.working)))

    def _seconds_left(self, now: float, done: int, total: int) -> float | None:
        began, first = self._pace or (now, done)
        if now - began < PACE_SECONDS or not first < done < total:
            return None
        return round((now - began) * (total - done) / (done - first), 1)

    @contextmanager
    def working_on(self, family: str, sector: int) -> Iterator[None]:
        self.working.add((family, sector))
        try:
            yield
        finally:
            self.working.discard((family, sector))

    def weigh(self, weight: tuple[int, int]) -> None:
        with self._lock:
            if self.is_detailed and weight != self._weight:
                self._weight = weight
                self.tell(Weight(*weight))

    def wants(self, way: Way, family: str, sector: int) -> bool:
        """Whether the caller would like an episode of this sector."""
        return self.episodes_left > 0 and (way, family, sector) not in self._shown

    def followed(self, family: str, sector: int) -> list[Indices]:
        return [i.indices for i in self.watch.followed if i.family == family and i.sector == sector]

    def lowered(self, episode: Lowered) -> None:
        way, integral = episode.way, episode.integral
        with self._lock:
            is_awaited = integral in self.watch.followed and (way, integral) not in self._shown
            if self.wants(way, integral.family, integral.sector) or (is_awaited and self.episodes_left > 0):
                self._shown |= {(way, integral.family, integral.sector), (way, integral)}
                self.episodes_left -= 1
                self.tell(episode)
