"""What a training run is asked for, and what it reports."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from sailir_core.classifier.model_file import check_size
from sailir_core.errors import InputError

LIMITS = {
    "trajectories": (10, 5_000_000),
    "epochs": (1, 1000),
    "batch_size": (1, 16384),
    "learning_rate": (1e-7, 1.0),
    "scrambled": (0.0, 1.0),
    "seed": (0, 2**32 - 1),
    "workers": (1, 256),
}


@dataclass(frozen=True)
class TrainSettings:
    preset: str = "portable"
    trajectories: int = 20_000  # a tenth of them is kept for validation
    epochs: int = 4
    batch_size: int = 256
    learning_rate: float = 6e-3  # at its peak; it falls by a cosine
    width: int = 32
    layers: int = 1
    scrambled: float = 0.1  # the share of trajectories made by scrambling; the rest follow a plan
    seed: int = 0
    workers: int = 1  # processes that make data; no result depends on it
    start_from: Path | None = None  # a model to fine-tune, whose preset, width and layers then hold

    def __post_init__(self) -> None:
        check_size(self.preset, self.width, self.layers)
        for name, (least, most) in LIMITS.items():
            value = getattr(self, name)
            if not isinstance(value, int | type(least)) or not least <= value <= most:
                kind = "a whole number" if isinstance(least, int) else "a number"
                raise InputError(f"{name.replace('_', ' ')} must be {kind} from {least} to {most}")

    @classmethod
    def of_preset(cls, preset: str, **changes: Any) -> "TrainSettings":
        published = cls(
            "paper", trajectories=100_000, epochs=30, learning_rate=4e-4, width=256, layers=2, scrambled=1.0
        )
        return replace(published if preset == "paper" else cls(preset), **changes)


@dataclass(frozen=True)
class TrainMetrics:
    """`done` and `total` count trajectories in the stage "data", and otherwise batches."""

    stage: str  # "data", "train", or "epoch" at the end of each
    done: int
    total: int
    epoch: int = 0
    loss: float | None = None
    validation_loss: float | None = None  # this and the next two come at the end of an epoch
    top1: float | None = None  # the share of validation samples where the best-scored action is a right one
    top5: float | None = None


Report = Callable[[TrainMetrics], None]  # It may raise Cancelled.
