"""Evaluates a black box at many points, in threads or on other machines, into files from which a killed run resumes."""

import mmap
import random
import time
from collections.abc import Callable, Iterator, Sequence
from hashlib import sha256
from itertools import count, groupby, pairwise, starmap, takewhile
from math import inf
from pathlib import Path
from typing import Any

import numpy as np

from sailir_core.arithmetic.convolution import transform_primes
from sailir_core.arithmetic.lanes import LANES, Integers, Residues, batch_of
from sailir_core.errors import InputError, Unlucky
from sailir_core.reconstruct.sample_pieces import Pace, Pieces
from sailir_core.reconstruct.samples import Samples, file_batch
from sailir_core.storage import discard, keep, work_folder
from sailir_core.tape.black_box import BlackBox, in_threads, share
from sailir_core.tape.remote_executor import Workers
from sailir_core.tape.spill import mapped

FORMAT_VERSION = 1
LEAST_STAGE = 8  # batches, which repay pruning a box


class Sampler:
    """The source of every random choice and every sample. With the same seed, a run asks for the same samples.

    A context manager. Its files outlast an interruption, and are found again by the name of the functions.
    A file holds the rows of all blocks, then a flag for each batch of points that is done.
    """

    def __init__(
        self,
        name: str,
        seed: int,
        threads: int,
        report: Callable[[str, int, int], None],
        workers: Workers | None = None,
        has_runs: bool = True,
        steps: float = inf,
    ) -> None:
        """`report` takes the stage, done and total. It is called often, and raises to cancel.

        `has_runs` says that a batch is cheaper if only its first variable differs from the last one's. `steps` are
        about those of the tape for one sample.
        """
        self.has_runs, self.steps = has_runs, steps
        self.threads, self._report, self._random = threads, report, random.Random(f"{seed} {name}")
        self._prefix = work_folder("samples") / f"v{FORMAT_VERSION}-{_digest(f'{seed} {name}'.encode())}"
        self._requests, self._workers, self._pace = count(), workers, Pace()
        self._primes = transform_primes(self._random.randrange(2**24))
        self.done = self.total = 0  # samples; the total is an estimate, or 0 until there is one

    def __enter__(self) -> "Sampler":
        keep(self._prefix)
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, Unlucky):
            discard(self._prefix)

    def report(self, stage: str = "reconstruct") -> None:
        """One figure for the whole run. Call it often, since it raises to cancel."""
        self._report(stage, self.done, self.total and max(self.total, self.done))

    def fresh_prime(self) -> int:
        return next(self._primes)

    def numbers(self, size: int) -> Integers:
        """Random residues, below half of any of the primes."""
        return np.array([self._random.randrange(1, 2**48) for _ in range(size)], np.int64)

    def map(self, work: Callable[[Any], Any], items: Sequence[Any] | np.ndarray) -> list[Any]:
        """For kernels that take a moment each."""

        def reporting(item: Any) -> Any:
            self.report()
            return work(item)

        return in_threads(reporting, items, self.threads)

    def sample(self, box: BlackBox, points: Residues, prime: int, needs: Sequence[Integers] = ()) -> "Samples":
        """Block b, of LANES functions in a row, is sampled at the rising point numbers needs[b], or at all."""
        needs = needs or [np.arange(len(points))] * -(-len(box) // LANES)
        wanted, starts = np.concatenate(needs), np.cumsum([0, *map(len, needs)])
        memory, rows, done = self._open(points, prime, starts)
        samples = Samples(prime, points, starts, wanted, memory, rows.reshape(-1, LANES), done)
        self.done += LANES * int(done.sum())

        def finish(some: range) -> None:
            own = done[some.start : some.stop]
            self.done += LANES * (len(own) - int(np.count_nonzero(own)))
            own[:] = True

        def worker(runs: Iterator[range]) -> None:
            evaluate = part.evaluator(prime)
            for run in takewhile(lambda _: not pieces.repay(self.threads), runs):
                began = time.thread_time()
                for batch in run:
                    self.report("sample")
                    values = evaluate(batch_of(points, batch * LANES))
                    samples.touched(file_batch(values, batch * LANES, blocks, starts, wanted, samples.rows))
                    finish(range(batch, batch + 1))
                self._pace.measured((time.thread_time() - began) / len(run))

        workers = self._workers if self._workers and self._workers.carries(box) else None
        pieces = Pieces(workers, self._pace, samples, finish, lambda: self.report("sample"))
        for part, blocks, runs in _stages(box, samples, self.threads):
            if not pieces.repay(self.threads):
                share(worker, runs, self.threads)
            if pieces.repay(self.threads):
                pieces.hand_out(part, blocks, samples.missing(runs))
        pieces.wait()
        return samples

    def _open(self, points: Residues, prime: int, starts: Integers) -> tuple[mmap.mmap, Residues, np.ndarray]:
        """The next request's file, with its residues and its flags."""
        request = _digest(repr((next(self._requests), prime)).encode(), np.ascontiguousarray(points), starts)
        residues, batches = int(starts[-1]) * LANES, -(-len(points) // LANES)
        path, size = Path(f"{self._prefix}-{request}"), 8 * residues + batches
        with path.open("a+b") as file:
            was_empty = not file.tell()
            try:
                memory = mapped(file, size)
            except OSError as error:
                if was_empty:
                    path.unlink()
                raise InputError(
                    f"{error.strerror}: the next samples need {1 + (size >> 20)} MB in {path.parent}. Those taken are "
                    "kept; make room and run again, or fix more symbols, or reduce fewer targets at once"
                ) from None
        return memory, np.frombuffer(memory, count=residues), np.frombuffer(memory, np.bool_, offset=8 * residues)


def _stages(box: BlackBox, samples: Samples, threads: int) -> Iterator[tuple[BlackBox, Integers, list[range]]]:
    """A box, the blocks that it has, and the runs that it serves and that are not done.

    Late points serve few functions, and a box of fewer functions is cheaper, though one thread must make it.
    """
    part, blocks, runs = box, np.arange(len(samples.starts) - 1), list[range]()
    for _, (first, *others) in groupby(_runs(samples.points), lambda run: (run.start // LEAST_STAGE).bit_length()):
        active = np.flatnonzero(samples.wanted[samples.starts[1:] - 1] >= first.start * LANES)
        saved = (1 - len(active) / len(blocks)) * (len(samples.done) - first.start)
        if 3 * len(active) < 2 * len(blocks) and saved >= LEAST_STAGE * threads:
            yield part, blocks, samples.missing(runs)
            functions = (active[:, None] * LANES + np.arange(LANES)).ravel()
            part, blocks, runs = box.select(functions[functions < len(box)]), active, []
        runs += [first, *others]
    yield part, blocks, samples.missing(runs)


def _runs(points: Residues) -> list[range]:
    """The batches, cut wherever more than the first variable changes. One thread takes a run, since that is quicker."""
    batches = -(-len(points) // LANES)
    follows = np.zeros(batches, np.bool_)
    if points.shape[1] > 1 and not len(points) % LANES:
        others = points[:, 1:].reshape(batches, -1)
        follows[1:] = (others[1:] == others[:-1]).all(axis=1)
    return [*starmap(range, pairwise([*np.flatnonzero(~follows).tolist(), batches]))]


def _digest(*parts: Any) -> str:
    return sha256(b"".join(sha256(part).digest() for part in parts)).hexdigest()[:24]
