"""Cuts a request for samples into pieces for other machines. How it is cut changes the time and no sample."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sailir_core.arithmetic.lanes import LANES, Integers, Residues, batch_of
from sailir_core.reconstruct.samples import ROW_BYTES, Samples, file_batch
from sailir_core.tape.black_box import BlackBox
from sailir_core.tape.remote_executor import Workers

LEAST_SECONDS, MOST_SECONDS = 0.1, 2.0  # of a piece. They shorten towards the end, so that workers finish together.
MOST_BYTES = 16 << 20  # of an answer, unless one batch has more
# A request stays here if that is quicker than a round trip, and its answers' way back.
ROUND_TRIP_SECONDS, BYTES_PER_SECOND = 0.3, 100e6
WAKE_SECONDS = 0.2

_last = threading.local()


class SamplePiece(NamedTuple):
    """Block b of the box's functions is wanted at the rising point numbers from starts[b] to starts[b + 1]."""

    box: BlackBox
    prime: int
    points: Residues
    starts: Integers
    wanted: Integers


def sampled(piece: SamplePiece) -> tuple[Residues, float]:
    """What a worker runs: a row for each of the wanted, and the seconds that a batch took."""
    box, prime, points, starts, wanted = piece
    if getattr(_last, "box", None) is not box or _last.prime != prime:
        _last.box, _last.prime, _last.evaluate = box, prime, box.evaluator(prime)
    rows, blocks, firsts = np.zeros((len(wanted), LANES)), np.arange(len(starts) - 1), range(0, len(points), LANES)
    began = time.thread_time()
    for first in firsts:
        file_batch(_last.evaluate(batch_of(points, first)), first, blocks, starts, wanted, rows)
    return rows, (time.thread_time() - began) / len(firsts)


@dataclass
class Pace:
    """The CPU time of a batch, as last measured here or on a worker."""

    seconds: float = 1e-6

    def measured(self, seconds: float) -> None:
        self.seconds = max(seconds, Pace.seconds)


class Pieces:
    """Those of one request. `finish` is given the batches whose samples are in, and `report` raises to cancel."""

    def __init__(
        self,
        workers: Workers | None,
        pace: Pace,
        samples: Samples,
        finish: Callable[[range], None],
        report: Callable[[], None],
    ) -> None:
        self._workers, self._pace, self._samples, self._finish, self._report = workers, pace, samples, finish, report
        self._running: dict[Future[tuple[Residues, float]], tuple[SamplePiece, range, Integers]] = {}
        self._repays, self._total, self._lock = False, 0, threading.Lock()
        self._left = 0  # batches that are neither done nor handed out

    def repay(self, threads: int) -> bool:
        """Whether the rest of the request is worth handing out. Once it is, it stays so."""
        with self._lock:
            if self._workers and not self._repays:
                self._total = self._left = int(np.count_nonzero(~self._samples.done))
                sending = self._samples.rows.nbytes / len(self._samples.done) / BYTES_PER_SECOND
                self._repays = self._left * (self._pace.seconds / threads - sending) > ROUND_TRIP_SECONDS
            return self._repays

    def hand_out(self, box: BlackBox, blocks: Integers, runs: Iterable[range]) -> None:
        """The box has the functions of these blocks."""
        assert self._workers
        runs, fitting = deque(runs), max(MOST_BYTES // (len(blocks) * LANES * ROW_BYTES), 1)
        while runs:
            while len(self._running) >= 2 * (slots := self._workers.slots()):  # A worker has its next piece at hand.
                self._collect()
            seconds = min(max(self._left * self._pace.seconds / (2 * slots), LEAST_SECONDS), MOST_SECONDS)
            # The first batch of a run is dear, so a run is cut only if workers would otherwise be idle.
            most = min(-(-self._total // slots), fitting)
            batches = _joined(runs, int(min(seconds / self._pace.seconds, most)), most)
            piece, rows = self._piece(box, blocks, batches)
            self._running[self._workers.submit(sampled, piece)] = piece, batches, rows
            self._left -= len(batches)

    def wait(self) -> None:
        while self._running:
            self._collect()

    def _piece(self, box: BlackBox, blocks: Integers, batches: range) -> tuple[SamplePiece, Integers]:
        """With the numbers of its rows among the samples'."""
        samples, first, end = self._samples, batches.start * LANES, batches.stop * LANES
        firsts, ends = (np.searchsorted(self._keys, blocks * self._stride + point) for point in (first, end))
        starts = np.append(0, np.cumsum(ends - firsts))
        rows = np.arange(starts[-1]) + np.repeat(firsts - starts[:-1], ends - firsts)
        return SamplePiece(box, samples.prime, samples.points[first:end], starts, samples.wanted[rows] - first), rows

    @property
    def _stride(self) -> int:
        return len(self._samples.done) * LANES

    @cached_property
    def _keys(self) -> Integers:
        """Of the samples' rows: rising numbers, made of the block and the point."""
        starts = self._samples.starts
        return np.repeat(np.arange(len(starts) - 1) * self._stride, np.diff(starts)) + self._samples.wanted

    def _collect(self) -> None:
        self._report()
        for future in wait(self._running, WAKE_SECONDS, FIRST_COMPLETED).done:
            _, batches, rows = self._running.pop(future)
            self._samples.rows[rows], seconds = future.result()
            self._pace.measured(seconds)
            self._samples.touched(len(rows))
            self._finish(batches)


def _joined(runs: deque[range], enough: int, most: int) -> range:
    """Takes the first run, or the start of it, and those that follow on while they fit."""
    batches = runs.popleft()
    if len(batches) > most:
        runs.appendleft(batches[most:])
        return batches[:most]
    while runs and runs[0].start == batches.stop and len(batches) + len(runs[0]) <= enough:
        batches = range(batches.start, runs.popleft().stop)
    return batches
