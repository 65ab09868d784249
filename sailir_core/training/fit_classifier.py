"""Trains a classifier. A run is fixed by its seed, and picks up from its checkpoint if it was cut off."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from shutil import which
from typing import Any

import numpy as np
import torch
from torch import Tensor

from sailir_core import machine
from sailir_core.arithmetic.rational import Point
from sailir_core.classifier.architecture import PAPER_PRIME, Architecture
from sailir_core.classifier.inputs import InputBatch
from sailir_core.classifier.model_file import Model, ModelInfo, read_model, read_tensors, write_model, write_tensors
from sailir_core.classifier.network import network_of, random_weights
from sailir_core.errors import Cancelled, InputError
from sailir_core.family.family import Family
from sailir_core.training.cuda_graph import Replayed
from sailir_core.training.dataset import kept_data
from sailir_core.training.input_table import InputTable, Shapes
from sailir_core.training.settings import Report, TrainMetrics, TrainSettings
from sailir_core.training.torch_layers import TorchLayers

REPORT_EVERY = 20  # batches
CHECKPOINT_SECONDS = 60
WARM_UP = 0.03
ANCHOR = 1e-3  # see `objective`
WORTH_COMPILING = 20_000  # batches on a GPU. It takes a minute or two, and halves their time.
VALIDATION_BATCHES = 8  # that a GPU takes at once


def starting_model(families: Sequence[Family], settings: TrainSettings) -> Model:
    """The model to fine-tune, or one with random weights and no checksum."""
    if settings.start_from:
        model = read_model(settings.start_from)
    else:
        architecture = Architecture(settings.preset, settings.width, settings.layers)
        architecture = _tied(architecture, families[0]) if settings.preset == "paper" else architecture
        weights = random_weights(architecture, settings.seed)
        model = Model(architecture, weights, ModelInfo({}, (), "", {}, 0))
    if not all(map(model.architecture.serves, families)):
        raise InputError("a model of the paper's preset is trained on one family only")
    return model


def _tied(architecture: Architecture, family: Family) -> Architecture:
    for seed in range(20):  # A pole at one point is an accident, and a pole at all of them is in the family's numbers.
        point = Point.generic(family.kinematics.field.symbols, PAPER_PRIME, seed)
        if (tied := replace(architecture.tied_to(family), prime=point.prime, values=dict(point.values))).serves(family):
            return tied
    raise InputError(f"the paper's preset works modulo {PAPER_PRIME}, and the identities of {family.name} divide by it")


def train(families: Sequence[Family], model: Model, output: Path, settings: TrainSettings, report: Report) -> None:
    architecture = model.architecture
    settings = replace(settings, preset=architecture.preset, width=architecture.width, layers=architecture.layers)
    recipe = {name: value for name, value in asdict(settings).items() if name != "workers"}
    recipe["start_from"] = model.info.checksum or None
    torch.set_num_threads(min(torch.get_num_threads(), machine.threads()))
    device = "cuda" if torch.cuda.is_available() else "cpu"
    run = Optimisation(
        model, device, settings, output, recipe | {"families": [family.fingerprint for family in families]}
    )
    started = time.monotonic()
    data = output.with_name(output.name + ".data")
    columns, training, validation = kept_data(data, families, model, settings, report)
    table, data_seconds = InputTable(columns, device), time.monotonic() - started
    del columns
    try:
        scores = run.fit(table, training, validation, report)
    except (Cancelled, KeyboardInterrupt):
        run.save()
        raise
    scores |= {"training_samples": len(training), "validation_samples": len(validation)}
    scores |= {"data_seconds": round(data_seconds, 1), "training_seconds": round(run.seconds, 1)}
    names = [*dict.fromkeys([*model.info.families, *(family.name for family in families)])]
    write_model(output, architecture, run.weights(), settings=recipe, families=names, metrics=scores)
    run.checkpoint.unlink(missing_ok=True)
    data.unlink(missing_ok=True)


class Optimisation:
    """The network and its optimiser, as they stand after `step` batches."""

    def __init__(
        self, model: Model, device: str, settings: TrainSettings, output: Path, recipe: dict[str, Any]
    ) -> None:
        self.settings, self.recipe, self.step, self.seconds = settings, recipe, 0, 0.0
        self.layers, self.on_gpu = TorchLayers(device), device == "cuda"
        self.network = network_of(model.architecture, model.weights, self.layers)
        # As one vector, the weights take few kernels to round and to update. Those of odd sizes go last, for alignment.
        self.shapes = dict(sorted(model.architecture.shapes().items(), key=lambda item: math.prod(item[1]) % 8))
        self.vector = torch.cat([self.network.weights[name].flatten() for name in self.shapes])
        self.rate = torch.zeros((), device=device)
        self.optimiser = torch.optim.AdamW(
            [self.vector], self.rate, weight_decay=1e-5, fused=True, capturable=self.on_gpu
        )
        self.checkpoint = output.with_name(output.name + ".checkpoint")
        if self.checkpoint.exists():
            self.resume()

    def fit(self, table: InputTable, training: np.ndarray, validation: np.ndarray, report: Report) -> dict[str, float]:
        settings = self.settings

        def dealt(epoch: int) -> np.ndarray:
            return table.dealt(training, settings.batch_size, np.random.default_rng([settings.seed, epoch]))

        batches = math.ceil(len(training) / settings.batch_size)
        total, saved = batches * settings.epochs, time.monotonic()
        shapes = table.shapes(map(dealt, range(settings.epochs))) if self.on_gpu else None
        learn, started = self.learner(table, shapes, total), time.monotonic() - self.seconds
        for epoch in range(min(self.step // batches, settings.epochs - 1), settings.epochs):
            losses = []
            for chosen in self.layers.array(dealt(epoch))[self.step - epoch * batches :]:
                torch.manual_seed(settings.seed + self.step)
                self.rate.fill_(settings.learning_rate * _schedule(self.step / total))
                losses.append(learn(chosen))
                self.step, self.seconds = self.step + 1, time.monotonic() - started
                if self.step % REPORT_EVERY == 0:
                    report(TrainMetrics("train", self.step, total, epoch + 1, _mean(losses[-REPORT_EVERY:])))
                if time.monotonic() > saved + CHECKPOINT_SECONDS:
                    self.save()
                    saved = time.monotonic()
            scores = self.validate(table, validation)
            if not math.isfinite(scores["validation_loss"]):
                self.checkpoint.unlink(missing_ok=True)
                raise InputError("the training diverged; lower the learning rate")
            report(TrainMetrics("epoch", self.step, total, epoch + 1, _mean(losses), **scores))
        return scores

    def learner(self, table: InputTable, shapes: Shapes | None, steps: int) -> Callable[[Tensor], Tensor]:
        """What learns from the chosen samples, and gives their loss. On a GPU, all batches have the same `shapes`."""

        def loss_of(chosen: Tensor) -> Tensor:
            batch = table.shaped(chosen, shapes) if shapes else table.batch(chosen.numpy())
            return objective(self.network(batch), batch)

        compiles = self.layers.is_recent_gpu and steps >= WORTH_COMPILING and which("gcc")  # which Triton needs
        loss = torch.compile(loss_of, dynamic=False) if compiles else loss_of

        def learn(chosen: Tensor) -> Tensor:
            self.layers.dropout = 0.1 if self.network.architecture.preset == "paper" else 0.0
            rounded = self.vector.detach().to(self.layers.precision).requires_grad_()
            self.network.weights = self.named(rounded)
            [gradient] = torch.autograd.grad(value := loss(chosen), rounded)
            self.vector.grad = gradient.float()
            torch.nn.utils.clip_grad_norm_(self.vector, 1.0)
            self.optimiser.step()
            return value.detach()

        return Replayed(learn) if self.on_gpu else learn

    def validate(self, table: InputTable, samples: np.ndarray) -> dict[str, float]:
        self.layers.dropout, self.network.weights = 0.0, self.named(self.vector.to(self.layers.precision))
        size, rows = self.settings.batch_size * (VALIDATION_BATCHES if self.layers.is_recent_gpu else 1), []
        for chosen in np.array_split(samples, math.ceil(len(samples) / size)):
            logits = self.network(batch := table.batch(chosen))
            hits = _right(batch).gather(1, _offered(logits, batch).argsort(descending=True)[:, :5])
            rows.append(torch.stack([_losses(logits, batch), hits[:, 0], hits.any(1)], 1))
        return dict(zip(("validation_loss", "top1", "top5"), torch.cat(rows).mean(0).tolist(), strict=True))

    def named(self, vector: Tensor) -> dict[str, Tensor]:
        parts = vector.split([math.prod(shape) for shape in self.shapes.values()])
        return {name: part.view(shape) for (name, shape), part in zip(self.shapes.items(), parts, strict=True)}

    def weights(self) -> dict[str, np.ndarray]:
        return {name: weight.numpy() for name, weight in self.named(self.vector.cpu()).items()}

    def save(self) -> None:
        if self.step:
            state = self.optimiser.state[self.vector] | {"weights": self.vector}
            tensors = {name: x.cpu().numpy() for name, x in state.items()}
            write_tensors(self.checkpoint, tensors, recipe=self.recipe, seconds=self.seconds)

    def resume(self) -> None:
        tensors, header = read_tensors(self.checkpoint)
        if header.get("recipe") != self.recipe or "weights" not in tensors:
            reason = "this checkpoint is of a run with other settings or families; delete it, or name another output"
            raise InputError(reason, str(self.checkpoint))
        self.step, self.seconds = int(tensors["step"].item()), header["seconds"]
        self.vector.copy_(self.layers.array(tensors.pop("weights")))
        self.optimiser.state[self.vector] = {name: self.layers.array(x) for name, x in tensors.items()}


def _schedule(progress: float) -> float:
    """A short rise, then a cosine down to a tenth."""
    return min(1, 0.05 + progress / WARM_UP) * (0.55 + 0.45 * math.cos(math.pi * progress))


def _right(batch: InputBatch) -> Tensor:
    return batch["labels"].items & batch["labels"].present


def _offered(logits: Tensor, batch: InputBatch) -> Tensor:
    """With a finite logit for the padding, a network could lower its loss by scoring every action below that."""
    return logits.masked_fill(~batch["actions"].present, -math.inf)


def _losses(logits: Tensor, batch: InputBatch) -> Tensor:
    """Minus the log of the probability of all right actions together. With one label, it is the cross-entropy."""
    return _offered(logits, batch).logsumexp(1) - logits.masked_fill(~_right(batch), -math.inf).logsumexp(1)


def objective(logits: Tensor, batch: InputBatch) -> Tensor:
    """The loss ignores a shift of all logits. Unless they are held near zero, they drift out of 16 bits' precision."""
    return (_losses(logits, batch) + ANCHOR * _offered(logits, batch).logsumexp(1) ** 2).mean()


def _mean(losses: list[Tensor]) -> float | None:
    return torch.stack(losses).mean().item() if losses else None
