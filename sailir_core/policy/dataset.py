"""Draws the trajectories of a training run, on several processes, and splits them for validation."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from signal import SIG_IGN, SIGINT, signal

import numpy as np

from sailir_core.errors import InputError
from sailir_core.family.family import Family
from sailir_core.policy.architecture import Architecture
from sailir_core.policy.samples import Column, stack
from sailir_core.policy.settings import TrainSettings
from sailir_core.policy.trajectories import Ground, trajectory

VALIDATION_EVERY = 10
CHUNK = 100

Columns = dict[str, Column]


class Maker:
    def __init__(self, families: Sequence[Family], architecture: Architecture, settings: TrainSettings) -> None:
        self.grounds = [ground for family in families if (ground := Ground(family, architecture.point)).masks]
        self.preset, self.settings = architecture.preset, settings
        if not self.grounds:
            raise InputError("there is nothing to train on: every sector is zero")

    def __call__(self, numbers: range) -> tuple[Columns, np.ndarray] | None:
        """The samples of some trajectories, and which trajectory each belongs to."""
        share = 1.0 if self.preset == "paper" else self.settings.scrambled
        made = [trajectory(self.grounds, self.preset, share, self.settings.seed, number) for number in numbers]
        samples = [sample for each in made for sample in each]
        return (stack(samples), np.repeat(numbers, [len(each) for each in made])) if samples else None


def make_data(
    families: Sequence[Family], architecture: Architecture, settings: TrainSettings, report: Callable[[int], None]
) -> tuple[Columns, np.ndarray, np.ndarray]:
    """All samples, then the positions of those for training and for validation. No trajectory is on both sides."""
    total = settings.trajectories
    chunks = [range(start, min(start + CHUNK, total)) for start in range(0, total, CHUNK)]
    parts = []
    for chunk, part in zip(chunks, _made(families, architecture, settings, chunks), strict=True):
        parts += [part] if part else []
        report(chunk.stop)
    held_out = np.concatenate([numbers for _, numbers in parts] or [np.zeros(0)]) % VALIDATION_EVERY == 0
    if held_out.all() or not held_out.any():
        raise InputError(f"{total} trajectories gave too few samples to train on; ask for more")
    # Each list leaves the parts as it is joined, so that the data are not held twice.
    columns = {
        name: Column(*map(np.concatenate, zip(*(part.pop(name) for part, _ in parts), strict=True)))
        for name in list(parts[0][0])
    }
    return columns, np.flatnonzero(~held_out), np.flatnonzero(held_out)


def _made(
    families: Sequence[Family], architecture: Architecture, settings: TrainSettings, chunks: list[range]
) -> Iterator[tuple[Columns, np.ndarray] | None]:
    maker = Maker(families, architecture, settings)
    yield maker(chunks[0])  # here, so that the kernels are compiled once
    if settings.workers == 1:
        yield from map(maker, chunks[1:])
        return
    pool = ProcessPoolExecutor(settings.workers, get_context("spawn"), _start, (families, architecture, settings))
    try:
        yield from pool.map(_make, chunks[1:])
    finally:
        pool.shutdown(cancel_futures=True)


_maker: Maker


def _start(families: Sequence[Family], architecture: Architecture, settings: TrainSettings) -> None:
    global _maker
    signal(SIGINT, SIG_IGN)
    _maker = Maker(families, architecture, settings)


def _make(numbers: range) -> tuple[Columns, np.ndarray] | None:
    return _maker(numbers)
