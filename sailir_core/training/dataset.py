"""Draws the trajectories of a training run, on several processes, and splits them for validation."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from random import Random
from zipfile import BadZipFile

import numpy as np

from sailir_core.classifier.inputs import Inputs, Ragged, stack
from sailir_core.classifier.model_file import Model
from sailir_core.errors import InputError
from sailir_core.family.family import Family
from sailir_core.storage import replacing
from sailir_core.training.process_pool import workers
from sailir_core.training.settings import Report, TrainMetrics, TrainSettings
from sailir_core.training.trajectories import RandomIntegrals, scrambled, solved

VALIDATION_EVERY = 10
CHUNK = 100

# All samples, then the positions of those for training and for validation.
Data = tuple[dict[str, Ragged], np.ndarray, np.ndarray]


class TrajectoryMaker:
    def __init__(self, families: Sequence[Family], model: Model, settings: TrainSettings) -> None:
        self.sources = [RandomIntegrals(family, model.architecture.point) for family in families]
        self.preset, self.settings = model.architecture.preset, settings

    def __call__(self, numbers: range) -> tuple[dict[str, Ragged], np.ndarray] | None:
        """The samples of some trajectories, and their numbers. Each depends on the seed and its number alone."""
        made = [self.trajectory(Random(f"{self.settings.seed} {number}")) for number in numbers]
        samples = [sample for each in made for sample in each]
        return (stack(samples), np.repeat(numbers, [len(each) for each in made])) if samples else None

    def trajectory(self, random: Random) -> list[Inputs]:
        [source] = random.choices(self.sources, [len(source.masks) ** 0.5 for source in self.sources])
        is_scrambled = random.random() < self.settings.scrambled or self.preset == "paper"
        return list((scrambled if is_scrambled else solved)(source, self.preset, random))


def kept_data(path: Path, families: Sequence[Family], model: Model, settings: TrainSettings, report: Report) -> Data:
    """A run that resumes finds its data in `path`, if the disk had room for them."""
    drawn = settings.trajectories, settings.scrambled, settings.seed
    recipe = repr((drawn, model.architecture, [family.fingerprint for family in families]))
    with suppress(OSError, KeyError, ValueError, BadZipFile), np.load(path) as kept:
        if kept["recipe"] == recipe:
            columns = {name: Ragged(kept[f"{name} items"], kept[f"{name} lengths"]) for name in kept["names"].tolist()}
            return columns, kept["training"], kept["validation"]
    columns, training, validation = data = make_data(families, model, settings, report)
    arrays = {f"{name} {kind}": x for name, column in columns.items() for kind, x in column._asdict().items()}
    with suppress(OSError), replacing(path) as file:
        np.savez(file, recipe=recipe, names=[*columns], training=training, validation=validation, **arrays)
    return data


def make_data(families: Sequence[Family], model: Model, settings: TrainSettings, report: Report) -> Data:
    """No trajectory is on both sides."""
    total = settings.trajectories
    chunks = [range(start, min(start + CHUNK, total)) for start in range(0, total, CHUNK)]
    parts = []
    with workers(settings.workers, TrajectoryMaker, families, model, settings) as make:
        for chunk, part in zip(chunks, make(chunks), strict=True):
            parts += [part] if part else []
            report(TrainMetrics("data", chunk.stop, total))
    held_out = np.concatenate([numbers for _, numbers in parts] or [np.zeros(0)]) % VALIDATION_EVERY == 0
    if held_out.all() or not held_out.any():
        raise InputError(f"{total} trajectories gave too few samples to train on; ask for more")
    # Each list leaves the parts as it is joined, so that the data are not held twice.
    columns = {
        name: Ragged(*map(np.concatenate, zip(*(part.pop(name) for part, _ in parts), strict=True)))
        for name in list(parts[0][0])
    }
    return columns, np.flatnonzero(~held_out), np.flatnonzero(held_out)
