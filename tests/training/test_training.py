import sys
from dataclasses import replace
from pathlib import Path
from random import Random
from threading import Event

import numpy as np
import pytest

from sailir_core import api
from sailir_core.api import SHIPPED_MODEL, TrainSettings, evaluate, model_info, train
from sailir_core.beam.features import view
from sailir_core.beam.search_space import SearchSpace
from sailir_core.classifier.architecture import Architecture
from sailir_core.classifier.guided import Guided
from sailir_core.classifier.model_file import read_model, read_tensors
from sailir_core.cli import main
from sailir_core.episode.plain_episode import IdentitiesAt
from sailir_core.episode.plan import TIERS
from sailir_core.errors import Cancelled, InputError
from sailir_core.family.integral import sector_of
from sailir_core.training.dataset import TrajectoryMaker, make_data
from sailir_core.training.trajectories import RandomIntegrals, scramble

FIRST_FORMAT = Path(__file__).parents[1] / "classifier" / "model_v1.safetensors"
TINY = TrainSettings(trajectories=120, epochs=3, batch_size=16, width=16, layers=1)


@pytest.fixture(scope="module")
def trained(topology, tmp_path_factory):
    path, events = tmp_path_factory.mktemp("model") / "tiny.safetensors", []
    train([topology("box"), topology("sunrise")], path, TINY, events.append)
    return path, events


def same_weights(*paths):
    first, second = (read_tensors(path)[0] for path in paths)
    return all(np.array_equal(first[name], second[name]) for name in first)


def cancelling(when):
    cancel = Event()
    return (lambda metrics: when(metrics) and cancel.set()), cancel


def test_training_lowers_the_loss_and_stores_what_it_did(trained):
    path, events = trained
    epochs, info = [event for event in events if event.stage == "epoch"], model_info(path)
    assert [event.epoch for event in epochs] == [1, 2, 3]
    assert epochs[-1].loss < epochs[0].loss
    assert info.families == ("box", "sunrise")
    assert info.settings["trajectories"] == 120
    assert info.metrics["top1"] == epochs[-1].top1
    assert [file.name for file in path.parent.iterdir()] == [path.name]


def test_a_cancelled_run_resumes_to_the_same_weights(trained, topology, tmp_path):
    families, path = [topology("box"), topology("sunrise")], tmp_path / "resumed.safetensors"
    with pytest.raises(Cancelled):
        train(families, path, TINY, *cancelling(lambda metrics: metrics.stage == "train" and metrics.epoch == 2))
    assert not path.exists()
    with pytest.raises(InputError, match="other settings"):
        train(families, path, replace(TINY, seed=1))
    events = []
    train(families, path, TINY, events.append)
    assert [event.epoch for event in events if event.stage == "epoch"] == [2, 3]
    assert not [event for event in events if event.stage == "data"]
    assert same_weights(path, trained[0])
    assert model_info(path).checksum == model_info(trained[0]).checksum


def test_data_are_split_by_trajectory_whatever_the_workers(family, trained):
    families, model = [family("box")], read_model(trained[0])
    settings = replace(TINY, trajectories=220)
    columns, training, validation = make_data(families, model, replace(settings, workers=2), lambda metrics: None)
    alone, numbers = TrajectoryMaker(families, model, settings)(range(220))
    assert np.array_equal(columns["actions"].items, alone["actions"].items)
    assert sorted([*training, *validation]) == list(range(len(numbers)))
    assert set(numbers[training]).isdisjoint(numbers[validation])


def test_a_scramble_is_undone_by_its_own_identities(family):
    source, undone = RandomIntegrals(family("trianglebox")), 0
    for mask in [mask for mask in source.masks if source.masters(mask)]:
        sector, masters = source.sector(mask, 0), source.masters(mask)
        equations = IdentitiesAt(
            source.family, source.family.kinematics.generic_point, lambda i, mask=mask: sector_of(i) == mask
        )
        expression, actions = scramble(equations, masters, Random(mask))
        expression = {integral: value for integral, value in expression.items() if integral not in masters}
        space = SearchSpace(sector, next(iter(expression)), floor="none", masters=masters)
        position, rows = space.start(expression), [space.row(*action) for action in actions]
        while len(terms := position.obstacles()):
            row = next(row for row in rows if row in space.valid(position, terms[0]))
            position = space.play(position, [(0, terms[0], row)])
            undone += 1
    assert undone > 50


def test_fine_tuning_starts_from_the_model_and_remembers_its_families(trained, topology, tmp_path):
    settings = TrainSettings(trajectories=30, epochs=1, learning_rate=1e-6, start_from=trained[0])
    info = train([topology("bubble")], tmp_path / "tuned", settings)
    assert info.families == ("box", "sunrise", "bubble")
    assert (info.settings["width"], info.settings["start_from"]) == (16, model_info(trained[0]).checksum)
    before, after = (read_model(path).weights["score.0.matrix"] for path in (trained[0], tmp_path / "tuned"))
    assert 0 < np.abs(before - after).max() < 1e-4


@pytest.mark.parametrize("model", [SHIPPED_MODEL, FIRST_FORMAT], ids=["shipped", "first format"])
def test_scores_do_not_depend_on_the_rest_of_the_batch(family, model):
    sector, policy = RandomIntegrals(family("trianglebox")).sector(0b111111, 0), Guided(model).named.policy
    space = SearchSpace(sector, (1, 1, 2, 1, 1, 1, -1), TIERS[2])
    states = space.play(space.start(), [(0, 0, row) for row in space.valid(space.start(), 0)])
    asked = np.array([(k, column) for k in range(len(states.moves)) for column in states.obstacles(k)[:1]])
    asked = asked[view(space, states, asked, 1).counts > 0]
    views = view(space, states, asked, policy.limit)
    assert len(set(views.counts)) > 1
    for one, count, logits in zip(asked, views.counts, policy.logits(views), strict=True):
        assert logits[:count] == pytest.approx(policy.logits(view(space, states, one[None], policy.limit))[0], abs=1e-3)


def test_a_model_of_the_first_format_can_be_fine_tuned(topology, tmp_path):
    info = train(
        [topology("box")], tmp_path / "tuned", TrainSettings(trajectories=30, epochs=1, start_from=FIRST_FORMAT)
    )
    assert (info.families, info.settings["preset"]) == (("bubble", "box"), "transformer")


def test_the_papers_preset_has_the_published_size(family):
    settings = TrainSettings.of_preset("paper")
    shapes = Architecture("paper", settings.width, settings.layers, "trianglebox", 7, 9, 1009).shapes()
    assert sum(map(np.prod, shapes.values())) == pytest.approx(7_696_709, rel=0.01)


def test_the_papers_preset_trains_and_serves_its_own_family_only(topology, tmp_path, capsys):
    model = tmp_path / "paper.safetensors"
    small = ["--trajectories=20", "--epochs=1", "--width=16", "--layers=1"]
    assert main(["train", "box", "--preset=paper", "-o", str(model), *small]) == 0
    assert "top-1" in capsys.readouterr().err
    at = api.parse_point("d=41/7,s=3,t=11", topology("box"))
    options = api.Options(at=at, prime=2**31 - 1, strategy="paper", model=model, beam_width=4, threads=1)
    target = [api.Integral("box", (2, 1, 1, 1))]
    result = api.reduce(topology("box"), target, options)
    assert result.reductions == api.reduce(topology("box"), target, replace(options, strategy="exact")).reductions
    assert result.stats.plans_from_model
    with pytest.raises(InputError, match="strategy paper only"):
        Guided(model)
    with pytest.raises(InputError, match="tied to another family"):
        evaluate(model, topology("bubble"))
    assert main(["train", "box", "bubble", "--preset=paper", "-o", str(model), *small]) == 2


def test_the_shipped_model_beats_every_rival_on_a_family_it_never_saw(topology):
    assert "pentagonbox" not in model_info(SHIPPED_MODEL).families
    assert SHIPPED_MODEL.stat().st_size < 10e6
    rates = evaluate(SHIPPED_MODEL, topology("pentagonbox"), patterns=100, beam_width=1)
    assert rates.pop("model") > max(rates.values())


@pytest.mark.parametrize(
    "change", [{"width": 7}, {"epochs": 0}, {"epochs": 1.5}, {"learning_rate": np.nan}, {"preset": "x"}]
)
def test_bad_settings_are_refused(change):
    with pytest.raises(InputError):
        TrainSettings(**change)


def test_without_torch_the_command_says_how_to_get_it(tmp_path, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "torch", None)
    assert main(["train", "box", "-o", str(tmp_path / "model")]) == 2
    assert "pip install '.[train]'" in capsys.readouterr().err
