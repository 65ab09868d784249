import math
from dataclasses import replace

import numpy as np
import pytest
import torch

from sailir_core.api import TrainSettings
from sailir_core.classifier.architecture import Architecture
from sailir_core.classifier.inputs import Padded, padded
from sailir_core.classifier.kernel_layers import KernelLayers
from sailir_core.classifier.layers import Layers
from sailir_core.classifier.network import NEVER, network_of
from sailir_core.training.dataset import TrajectoryMaker
from sailir_core.training.fit_classifier import objective, starting_model
from sailir_core.training.input_table import InputTable
from sailir_core.training.torch_layers import TorchLayers


def test_gelu_is_that_of_the_error_function():
    x = np.concatenate([np.linspace(-9, 9, 1000), [-1e6, 1e6]]).astype(np.float32)
    assert Layers().gelu(x) == pytest.approx([v * (1 + math.erf(v / 2**0.5)) / 2 for v in x.tolist()], abs=5e-6)


@pytest.mark.parametrize(("preset", "layers"), [("portable", KernelLayers), ("transformer", Layers), ("paper", Layers)])
def test_a_run_gives_the_scores_that_torch_trains(family, preset, layers):
    families, settings = [family("box")], replace(TrainSettings.of_preset(preset), width=16)
    model = starting_model(families, settings)
    columns, numbers = TrajectoryMaker(families, model, settings)(range(6))
    trained = network_of(model.architecture, model.weights, TorchLayers())
    expected = trained(InputTable(columns).batch(np.arange(len(numbers)))).numpy()
    lists = {name: np.split(items, np.cumsum(lengths)[:-1]) for name, (items, lengths) in columns.items()}
    samples = [dict(zip(lists, each, strict=True)) for each in zip(*lists.values(), strict=True)]
    network = network_of(model.architecture, model.weights, layers())
    assert network(padded(samples)) == pytest.approx(expected, abs=1e-4)
    for sample, scores in zip(samples, expected, strict=True):
        assert network(padded([sample]))[0] == pytest.approx(scores[: len(sample["actions"])], abs=1e-4)


@pytest.mark.parametrize(("width", "count"), [(8, 1), (24, 7), (40, 8), (32, 19)])
def test_the_kernels_score_like_numpy_at_any_width_and_number_of_actions(width, count):
    architecture, random = Architecture("portable", width, 2), np.random.default_rng(0)
    weights = {name: random.normal(0, 0.2, shape).astype(np.float32) for name, shape in architecture.shapes().items()}
    state, actions = (
        random.integers(-9, 9, (3, rows, weights[f"{name}.0.matrix"].shape[1]), np.int16)
        for name, rows in (("state", 1), ("action", count))
    )
    batch = {"state": Padded(state, None), "actions": Padded(actions, random.random((3, count)) < 0.7)}
    compiled, plain = (network_of(architecture, weights, layers)(batch) for layers in (KernelLayers(), Layers()))
    assert compiled == pytest.approx(plain, abs=1e-4)


@pytest.mark.parametrize("preset", ["portable", "paper"])
def test_a_batch_of_fixed_shapes_scores_alike_and_never_waits_for_the_device(family, preset):
    families, settings = [family("box")], replace(TrainSettings.of_preset(preset), width=16)
    model = starting_model(families, settings)
    columns, numbers = TrajectoryMaker(families, model, settings)(range(6))
    table, chosen = InputTable(columns), torch.arange(3)
    shapes = table.shapes([np.arange(len(numbers))[None]])
    network = network_of(model.architecture, model.weights, TorchLayers())
    tight = network(table.batch(chosen.numpy()))
    assert torch.allclose(network(table.shaped(chosen, shapes))[:, : tight.shape[1]], tight, atol=1e-4)
    # The device "meta" holds no values, so whatever a CUDA graph could not replay fails there.
    network = network_of(model.architecture, model.weights, TorchLayers("meta"))
    assert network(InputTable(columns, "meta").shaped(chosen.to("meta"), shapes)).shape == (3, shapes["actions"][0])


def test_no_shift_of_all_scores_lowers_the_objective():
    present, scores = torch.tensor([[True, True, False]]), torch.tensor([[0.25, 0.75, 0]]).log()
    batch = {"actions": Padded(None, present), "labels": Padded(torch.tensor([[True, False, True]]), present)}
    centred, *shifted = (objective((scores + shift).masked_fill(~present, NEVER), batch) for shift in (0, 9, -9, -1e6))
    assert centred == pytest.approx(math.log(4))
    assert all(value > centred for value in shifted)
