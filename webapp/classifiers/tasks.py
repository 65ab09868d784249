"""What a child process does to train and to measure classifiers."""

import math
import shutil
from dataclasses import asdict
from pathlib import Path
from typing import Any

from sailir_core import api
from sailir_core.api.front_ends import keep, work_folder
from webapp.jobs.child import Report

TRAINED = "trained.safetensors"
POINTS = 400  # on the curve of the training loss


def train(key: str, files: list[tuple[str, str]], settings: api.TrainSettings, report: Report) -> None:
    """The model and its checkpoint are named by `key`, and outlast this attempt until the model is stored."""
    plotted = -1

    def on_metrics(metrics: api.TrainMetrics) -> None:
        nonlocal plotted
        report.progress(stage=metrics.stage, done=metrics.done, total=metrics.total)
        point = metrics.done * POINTS // metrics.total
        if metrics.stage == "epoch" or (metrics.stage == "train" and point > plotted):
            plotted = point
            values = {name: value for name, value in asdict(metrics).items() if isinstance(value, float)}
            values = {name: value for name, value in values.items() if math.isfinite(value)}
            report.event(
                "metrics", stage=metrics.stage, epochs=settings.epochs * metrics.done / metrics.total, **values
            )

    keep(output := work_folder("trainings") / key)
    if not output.exists():
        api.train([api.parse_family(*pair) for pair in files], output, settings, on_metrics, report.cancel)
    shutil.copyfile(output, report.folder / TRAINED)


def compare(files: tuple[str, str], models: list[Path], patterns: int, width: int, report: Report) -> list[Any]:
    topology, scores = api.parse_family(*files), []
    for done, model in enumerate(models):
        report.progress(stage="evaluate", done=done, total=len(models))
        scores.append(api.evaluate(model, topology, patterns=patterns, beam_width=width, cancel=report.cancel))
    return scores
