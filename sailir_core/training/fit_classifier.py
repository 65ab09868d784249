"""Trains a classifier. A run is fixed by its seed, and picks up from its checkpoint if it was cut off."""

import math
import time
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from sailir_core import machine
from sailir_core.arithmetic.rational import Point
from sailir_core.classifier.architecture import PAPER_PRIME, Architecture
from sailir_core.classifier.inputs import Batch
from sailir_core.classifier.model_file import Model, ModelInfo, read_model, read_tensors, write_model, write_tensors
from sailir_core.classifier.network import NEVER, network_of, random_weights
from sailir_core.errors import Cancelled, InputError
from sailir_core.family.family import Family
from sailir_core.training.dataset import make_data
from sailir_core.training.input_table import InputTable
from sailir_core.training.settings import Report, TrainMetrics, TrainSettings
from sailir_core.training.torch_layers import TorchLayers

REPORT_EVERY = 20  # batches
CHECKPOINT_SECONDS = 60
WARM_UP = 0.03
MOMENTS = ("exp_avg", "exp_avg_sq")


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
    columns, training, validation = make_data(families, model, settings, report)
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


class Optimisation:
    """The network and its optimiser, as they stand after `step` batches."""

    def __init__(
        self, model: Model, device: str, settings: TrainSettings, output: Path, recipe: dict[str, Any]
    ) -> None:
        self.layers = TorchLayers(device)
        self.network = network_of(model.architecture, model.weights, self.layers)
        self.settings, self.recipe, self.step, self.seconds = settings, recipe, 0, 0.0
        self.parameters = [weight.requires_grad_() for weight in self.network.weights.values()]
        self.optimiser = torch.optim.AdamW(self.parameters, weight_decay=1e-5, fused=True)
        self.checkpoint = output.with_name(output.name + ".checkpoint")
        if self.checkpoint.exists():
            self.resume()

    def fit(self, table: InputTable, training: np.ndarray, validation: np.ndarray, report: Report) -> dict[str, float]:
        settings = self.settings
        batches = math.ceil(len(training) / settings.batch_size)
        total, saved = batches * settings.epochs, time.monotonic()
        for epoch in range(min(self.step // batches, settings.epochs - 1), settings.epochs):
            shuffled = np.random.default_rng([settings.seed, epoch]).permutation(training)
            losses = []
            for chosen in np.array_split(shuffled, batches)[self.step - epoch * batches :]:
                torch.manual_seed(settings.seed + self.step)
                losses.append(self.learn(table.batch(chosen), settings.learning_rate * _schedule(self.step / total)))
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

    def learn(self, batch: Batch, rate: float) -> Tensor:
        started = time.monotonic()
        self.layers.dropout = 0.1 if self.network.architecture.preset == "paper" else 0.0
        loss = _losses(self.logits(batch), batch).mean()
        self.optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(self.parameters, 1.0)
        self.optimiser.param_groups[0]["lr"] = rate
        self.optimiser.step()
        self.step, self.seconds = self.step + 1, self.seconds + time.monotonic() - started
        return loss.detach()

    def logits(self, batch: Batch) -> Tensor:
        with torch.autocast("cuda", torch.bfloat16, enabled=self.parameters[0].is_cuda):
            return self.network(batch)

    @torch.no_grad()
    def validate(self, table: InputTable, samples: np.ndarray) -> dict[str, float]:
        self.layers.dropout = 0.0
        rows = []
        for chosen in np.array_split(samples, math.ceil(len(samples) / self.settings.batch_size)):
            batch = table.batch(chosen)
            logits = self.logits(batch)
            hits = _right(batch).gather(1, logits.argsort(descending=True)[:, :5])
            rows.append(torch.stack([_losses(logits, batch), hits[:, 0], hits.any(1)], 1))
        return dict(zip(("validation_loss", "top1", "top5"), torch.cat(rows).mean(0).tolist(), strict=True))

    def weights(self) -> dict[str, np.ndarray]:
        return {name: weight.detach().cpu().numpy() for name, weight in self.network.weights.items()}

    def save(self) -> None:
        if self.step:
            state, named = self.optimiser.state, self.network.weights.items()
            self.step = int(state[self.parameters[0]]["step"])  # Ctrl-C may have come before `learn` counted it
            moments = {f"{kind} {name}": state[w][kind].cpu().numpy() for name, w in named for kind in MOMENTS}
            write_tensors(self.checkpoint, self.weights() | moments, recipe=self.recipe, at=[self.step, self.seconds])

    @torch.no_grad()
    def resume(self) -> None:
        tensors, header = read_tensors(self.checkpoint)
        if header.get("recipe") != self.recipe:
            reason = "this checkpoint is of a run with other settings or families; delete it, or name another output"
            raise InputError(reason, str(self.checkpoint))
        self.step, self.seconds = header["at"]
        for name, weight in self.network.weights.items():
            weight.copy_(torch.tensor(tensors[name]))
            state = {kind: tensors[f"{kind} {name}"] for kind in MOMENTS} | {"step": np.array(self.step, np.float32)}
            self.optimiser.state[weight] = {key: torch.tensor(x, device=weight.device) for key, x in state.items()}


def _schedule(progress: float) -> float:
    """A short rise, then a cosine down to a tenth."""
    return min(1, 0.05 + progress / WARM_UP) * (0.55 + 0.45 * math.cos(math.pi * progress))


def _right(batch: Batch) -> Tensor:
    return batch["labels"].items & batch["labels"].present


def _losses(logits: Tensor, batch: Batch) -> Tensor:
    """Minus the log of the probability of all right actions together. With one label, it is the cross-entropy."""
    return logits.logsumexp(1) - logits.masked_fill(~_right(batch), NEVER).logsumexp(1)


def _mean(losses: list[Tensor]) -> float | None:
    return torch.stack(losses).mean().item() if losses else None
