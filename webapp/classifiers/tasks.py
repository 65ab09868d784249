"""What a child process does to train and to measure classifiers."""

import math
from dataclasses import asdict
from pathlib import Path
from typing import Any

from sailir_core import api
from webapp.jobs.child import Report

TRAINED = "trained.safetensors"
POINTS = 400  # on the curve of the training loss


def train(files: list[tuple[str, str]], settings: api.TrainSettings, report: Report) -> None:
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

    topologies = [api.parse_family(*pair) for pair in files]
    api.train(topologies, report.folder / TRAINED, settings, on_metrics, report.cancel)


def compare(files: tuple[str, str], models: list[Path], patterns: int, width: int, report: Report) -> list[Any]:
    topology, scores = api.parse_family(*files), []
    for done, model in enumerate(models):
        report.progress(stage="evaluate", done=done, total=len(models))
        scores.append(api.evaluate(model, topology, patterns=patterns, beam_width=width, cancel=report.cancel))
    return scores
