"""The threads that work on sectors. One that hands a piece of its sector to a worker makes way for the next sector."""

import threading
import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from typing import Any, Protocol, TypeVar

from sailir_core.errors import Cancelled
from sailir_core.sweep.monitor import REPORT_SECONDS, Monitor
from sailir_core.tape.remote_executor import Workers

LEAST_SECONDS = 0.015  # of a piece, on average. To send it and take its answer costs about a quarter of that.
START_SECONDS = 2  # for a worker to load its kernels and derive the identities. So much is first done here.
MOST_SECONDS, RECENT = 0.25, 32  # A time counts as at most that, since it may be that of loading kernels.

T = TypeVar("T")
_own = threading.local()


class SectorPiece(Protocol):
    def answer(self) -> Any:
        """What a worker runs. It needs nothing but the family."""


def answered(piece: SectorPiece) -> tuple[Any, float]:
    """With the seconds that it took."""
    began = time.thread_time()
    return piece.answer(), time.thread_time() - began


def shared(piece: SectorPiece, here: Callable[[], T], from_answer: Callable[[Any], T]) -> T:
    """By a worker, if this is one of the `sector_threads` and that repays the round trip."""
    sharing: _Sharing | None = getattr(_own, "sharing", None)
    return sharing.outcome(piece, here, from_answer) if sharing else here()


@contextmanager
def sector_threads(threads: int, workers: Workers | None, monitor: Monitor) -> Iterator[Callable[..., Iterator[Any]]]:
    """Gives a `map`."""
    with _Sharing(threads, workers, monitor) if workers else ThreadPoolExecutor(threads) as pool:
        yield pool.map if workers or threads > 1 else map


class _Cost:
    """Of one kind of piece, as measured here and on workers."""

    def __init__(self) -> None:
        self._recent, self._total, self.repays = deque[float](maxlen=RECENT), 0.0, False

    def measured(self, seconds: float) -> None:
        self._recent.append(min(seconds, MOST_SECONDS))
        self._total += self._recent[-1]
        self.repays = self._total >= START_SECONDS and sum(self._recent) >= LEAST_SECONDS * len(self._recent)


class _Sharing(Executor):
    """Only `threads` threads have a turn, and compute, so the cores and memory in use are those of a local run."""

    def __init__(self, threads: int, workers: Workers, monitor: Monitor) -> None:
        self._free, self._workers, self._monitor = threads, workers, monitor
        self._waiting = deque[Callable[[], None] | threading.Event]()  # sectors, behind threads that have their answer
        self._lock, self._unfinished, self._is_closed = threading.Lock(), set[Future[Any]](), False
        self._costs, self._away = defaultdict[type, _Cost](_Cost), set[Future[Any]]()

    def submit(self, work: Callable[..., Any], /, *arguments: Any, **_: Any) -> Future[Any]:
        def run() -> None:
            try:
                if future.set_running_or_notify_cancel():
                    future.set_result(work(*arguments))
            except BaseException as error:
                future.set_exception(error)
            self._unfinished.discard(future)

        self._unfinished.add(future := Future[Any]())
        self._waiting.append(run)
        self._offer_turn()
        return future

    def shutdown(self, *_: Any, **__: Any) -> None:
        self._is_closed = True
        wait(self._unfinished.copy())

    def outcome(self, piece: SectorPiece, here: Callable[[], T], from_answer: Callable[[Any], T]) -> T:
        cost, began = self._costs[type(piece)], time.thread_time()
        if cost.repays and self._waiting and len(self._away) < 2 * self._workers.slots():
            answer, seconds = self._awaited(self._workers.submit(answered, piece))
            outcome = from_answer(answer)
        else:
            outcome, seconds = here(), time.thread_time() - began
        with self._lock:
            cost.measured(seconds)
        return outcome

    def _awaited(self, answer: Future[T]) -> T:
        self._away.add(answer)
        self._offer_turn(freed=1)
        try:
            while wait([answer], REPORT_SECONDS).not_done:
                self._monitor.check()
                if self._is_closed:
                    raise Cancelled
            return answer.result()
        finally:
            self._away.discard(answer)
            self._waiting.appendleft(turn := threading.Event())
            self._offer_turn()
            turn.wait()

    def _offer_turn(self, freed: int = 0) -> None:
        with self._lock:
            self._free += freed
            if self._free:
                self._free -= 1
                threading.Thread(target=self._use_turn).start()

    def _use_turn(self) -> None:
        _own.sharing = self
        while True:
            with self._lock:
                if not self._waiting:
                    self._free += 1
                    return
                first = self._waiting.popleft()
            if isinstance(first, threading.Event):
                return first.set()
            first()
