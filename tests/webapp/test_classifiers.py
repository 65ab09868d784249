import json
import pickle
import sys
from functools import partial

import numpy as np
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from safetensors import safe_open
from safetensors.numpy import load_file, save

from sailir_core.api import SHIPPED_MODEL, model_info
from sailir_core.storage import work_folder
from tests.webapp import tasks
from webapp.classifiers.models import Comparison, ModelVersion, Training
from webapp.jobs import runner
from webapp.jobs.models import Job
from webapp.topologies.models import Topology

VERSIONS, TRAIN = "/admin/classifiers/modelversion/", "/admin/classifiers/training/add/"


def upload(client, content):
    return client.post(f"{VERSIONS}add/", {"name": "mine", "file": SimpleUploadedFile("m.safetensors", content)})


def act(client, action, *versions):
    return client.post(VERSIONS, {"action": action, "_selected_action": [v.pk for v in versions]}, follow=True)


@pytest.fixture
def shipped(installed):
    return ModelVersion.objects.get()


@pytest.fixture
def mine(owner):
    with safe_open(SHIPPED_MODEL, "np") as file:
        content = save({name: array / 2 for name, array in load_file(SHIPPED_MODEL).items()}, file.metadata())
    assert upload(owner, content).status_code == 302
    version = ModelVersion.objects.get(name="mine")
    assert owner.get(f"{VERSIONS}{version.pk}/download/").content == content
    return version


def test_the_shipped_model_is_the_default_and_shows_its_facts(owner, shipped):
    info, page = model_info(SHIPPED_MODEL), owner.get(f"{VERSIONS}{shipped.pk}/change/").content.decode()
    assert shipped.is_default and info.checksum in page and info.families[0] in page


@pytest.mark.parametrize(
    "content",
    [
        pickle.dumps({"weights": 1}),
        save({"w": np.zeros(3)}),
        SHIPPED_MODEL.read_bytes()[:-9],
        SHIPPED_MODEL.read_bytes(),
    ],
    ids=["pickle", "other tensors", "cut short", "already there"],
)
def test_an_upload_must_be_a_new_whole_model(owner, content):
    assert list(upload(owner, content).context["adminform"].form.errors) == ["file"]
    assert ModelVersion.objects.count() == 1


def test_a_chosen_default_is_used_and_outlasts_a_restart(owner, mine, submit):
    act(owner, "make_default", mine)
    ModelVersion.install_shipped()
    assert submit(strategy="guided").model == mine
    assert submit(strategy="exact", model=mine.pk).model is None


def test_a_retired_version_is_not_offered_and_the_default_cannot_be_retired(owner, shipped, mine, submit):
    act(owner, "retire", mine)
    assert "model" in submit(strategy="guided", model=mine.pk).errors
    assert b"cannot be retired" in act(owner, "retire", shipped).content
    assert list(ModelVersion.objects.offered()) == [shipped]


def test_a_version_in_use_cannot_be_deleted(owner, shipped, mine, submit):
    reduction = submit(strategy="guided", model=mine.pk)
    for version in (shipped, mine):
        page = owner.post(f"{VERSIONS}{version.pk}/delete/", {"post": "yes"})
        assert page.context["protected"] and str(reduction).encode() not in page.content
    owner.post(VERSIONS, {"action": "delete_selected", "_selected_action": [shipped.pk, mine.pk], "post": "yes"})
    assert ModelVersion.objects.count() == 2
    reduction.discard()
    owner.post(f"{VERSIONS}{mine.pk}/delete/", {"post": "yes"})
    assert ModelVersion.objects.get() == shipped


def test_fine_tuning_makes_a_version_that_is_then_compared(owner, shipped, box, work):
    assert act(owner, "fine_tune", shipped).context["adminform"].form["start_from"].value() == str(shipped.pk)
    fields = {"name": "tuned", "topologies": [box.pk], "start_from": shipped.pk, "preset": "portable", "epochs": 1}
    assert (
        b"trajectories must be" in owner.post("/admin/classifiers/training/add/", fields | {"trajectories": 1}).content
    )
    owner.post("/admin/classifiers/training/add/", fields | {"trajectories": 20})
    work()
    training = Training.objects.get()
    assert training.state == "done", training.error
    assert "box" in training.result.families and training.result.parameters == shipped.parameters

    pair = {"first": shipped.pk, "second": training.result.pk, "topology": box.pk, "patterns": 3, "beam_width": 2}
    page = owner.post("/admin/classifiers/comparison/add/", pair).url
    work()
    assert Comparison.objects.get().error == ""
    assert [name for name, *_ in owner.get(page).context["scores"]][:1] == ["The model"]


def test_a_colleague_cannot_fetch_or_train_models(alice, shipped):
    for address in (VERSIONS, f"{VERSIONS}{shipped.pk}/download/", "/admin/classifiers/training/add/"):
        assert alice.get(address, follow=True).status_code == 403


def test_an_upload_may_have_metrics_that_are_no_numbers(owner):
    with safe_open(SHIPPED_MODEL, "np") as file:
        header = json.loads(file.metadata()["sailir"]) | {"metrics": {"top1": float("nan"), "loss": float("inf")}}
    weights = {name: array / 3 for name, array in load_file(SHIPPED_MODEL).items()}
    assert upload(owner, save(weights, {"sailir": json.dumps(header)})).status_code == 302
    assert ModelVersion.objects.get(name="mine").metrics == {"top1": None, "loss": None}
    assert owner.get(VERSIONS).status_code == 200


def test_a_retry_leaves_a_retired_version_for_the_default(owner, alice, shipped, mine, submit):
    first = submit(strategy="guided", model=mine.pk)
    act(owner, "retire", mine)
    page = alice.post(f"/reductions/{first.pk}/retry/", follow=True)
    assert page.context["reduction"].model == shipped and "is retired" in page.text


def test_the_papers_architecture_is_refused_wherever_it_cannot_serve(owner, shipped, box, submit, work):
    other = Topology.objects.get(name="bubble")
    fields = {"name": "tied", "preset": "paper", "trajectories": 20, "epochs": 1, "width": 8, "layers": 1, "once": "a"}
    assert "one family" in owner.post(TRAIN, fields | {"topologies": [box.pk, other.pk]}).text
    assert len({owner.post(TRAIN, fields | {"topologies": [box.pk]}).url for _ in range(2)}) == 1
    work()
    tied = Training.objects.get().result
    assert "loss-plot" in owner.get(f"{VERSIONS}{tied.pk}/change/").text
    assert "cannot be the default" in act(owner, "make_default", tied).text
    assert "model" in submit(strategy="guided", model=tied.pk).errors
    assert "model" in submit(topology=other, targets="bubble[2,1]", strategy="paper", model=tied.pk).errors
    assert submit(strategy="paper", model=tied.pk).model == tied
    pair = {"first": shipped.pk, "second": tied.pk, "topology": other.pk, "patterns": 3, "beam_width": 2}
    assert "only the family" in owner.post("/admin/classifiers/comparison/add/", pair).text

    tuning = {"name": "tuned", "preset": "portable", "start_from": tied.pk, "topologies": [box.pk]}
    assert "only the family" in owner.post(TRAIN, tuning | {"topologies": [other.pk]}).text
    assert "leave the width" in owner.post(TRAIN, tuning | {"width": 16}).text
    used = owner.post(TRAIN, tuning, follow=True).context["original"].settings_used
    assert (used["preset"], used["width"], used["layers"]) == ("paper", 8, 1)

    ModelVersion.objects.update(is_default=False)
    ModelVersion.objects.filter(pk=tied.pk).update(is_default=True)  # as the first release allowed
    ModelVersion.install_shipped()
    assert ModelVersion.objects.get(is_default=True) == shipped


def test_a_training_that_starts_again_goes_on_from_its_checkpoint(owner, box, monkeypatch):
    def attempt():
        """The state that it leaves, and the epochs that it reports."""
        seen = training.events.count()
        runner.perform(Job.objects.claim("a worker"))
        training.refresh_from_db()
        events = map(json.loads, training.events.filter(number__gt=seen).values_list("text", flat=True))
        return training.state, sorted(event["epochs"] for event in events if event.get("stage") == "epoch")

    def shut_down(*_):
        raise runner.Interrupted

    fields = {"name": "long", "preset": "portable", "trajectories": 20, "epochs": 4, "width": 8, "layers": 1}
    owner.post(TRAIN, fields | {"topologies": [box.pk]})
    training, prepare, folder = Training.objects.get(), Training.prepare, work_folder("trainings")
    others = set(folder.iterdir())
    with monkeypatch.context() as patch:
        patch.setattr(Training, "prepare", lambda *given: partial(tasks.stop_at_epoch, 3, prepare(*given)))
        assert attempt() == ("queued", [1, 2, 3])
    with monkeypatch.context() as patch:
        patch.setattr(Training, "keep", shut_down)
        assert attempt() == ("queued", [4])
    assert attempt() == ("done", []) and "box" in training.result.families
    assert set(folder.iterdir()) == others


def test_without_torch_the_admin_says_how_to_get_it(owner, monkeypatch):
    assert "pip install" not in owner.get(TRAIN).text
    monkeypatch.setitem(sys.modules, "torch", None)
    assert "download.pytorch.org/whl/cpu" in owner.get(TRAIN).text
