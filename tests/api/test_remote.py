"""Pieces as bytes. tests/cli/test_scheduler.py sends them to a real cluster."""

import json
from collections import Counter
from concurrent.futures import Future
from dataclasses import replace
from shutil import copy
from weakref import WeakValueDictionary

import numpy as np
import pytest

from sailir_core import api
from sailir_core.api import plain_data, remote
from sailir_core.arithmetic.lanes import LANES, whole
from sailir_core.arithmetic.rational import Field
from sailir_core.errors import Unlucky
from sailir_core.reconstruct import sample_pieces
from sailir_core.reconstruct.sampling import Sampler
from sailir_core.tape.black_box import Quotients

X, Y = map(Field(["x", "y"]).symbol, "xy")
PRIME = 1_000_003


class Far(api.RemoteWorkers):
    """One worker, which has only what it fetches. It stops the run at the piece with the number `stop`."""

    def __init__(self, slots=3, stop=None):
        super().__init__()
        self.count, self.stop, self.stored, self.fetched, self.questions = slots, stop, {}, Counter(), []
        self.parts, self.sizes = WeakValueDictionary(), {}

    def slots(self):
        return self.count

    def put(self, name, content):
        self.stored[name], self.sizes[name] = content, len(content)

    def drop(self, name):
        del self.stored[name]

    def fetch(self, name):
        self.fetched[name] += 1
        return self.stored[name]

    def ask(self, question):
        if len(self.questions) == self.stop:
            raise api.Cancelled
        self.questions.append(question)
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(plain_data, "_parts", self.parts)
            (answer := Future()).set_result(api.run_piece(question, self.fetch))
        return answer


@pytest.fixture
def eager(monkeypatch):
    """Even the smallest request is handed out, and small arrays are parts in several chunks."""
    monkeypatch.setattr(sample_pieces, "ROUND_TRIP_SECONDS", -np.inf)
    monkeypatch.setattr(plain_data, "LEAST_PART", 2000)
    monkeypatch.setattr(plain_data, "CHUNK_BYTES", 50_000)


@pytest.mark.parametrize(
    ("target", "at", "options", "kind"),
    [
        ("trianglebox[2,1,2,1,1,1,-2]", "", {}, b"CircuitBox"),
        ("trianglebox[1,1,1,1,1,1,-3]", "m1=1,m2=31,m3=47", {"max_memory_mb": 64}, b"Replay"),
        ("x = (s+10^40)/(d-7)*box[2,1,1,1] - box[3,1,2,-2];", "t=-s/3", {"expand": 2}, b"Quotients"),
        ("box[2,1,1,1]", "d=41/7,s=3,t=17", {}, b"Replay"),
    ],
)
def test_workers_give_the_same_bytes(topology, eager, target, at, options, kind):
    family = topology("box" if "x =" in target else target.partition("[")[0])
    asked = family, api.parse_targets(target, family)
    options, far, sent = api.Options(api.parse_point(at, family), strategy="exact", **options), Far(), []
    far._parts._put = lambda name, content: (sent.append(content), far.put(name, content))
    shared = api.reduce(*asked, replace(options, executor=far))
    assert api.export(shared, "text") == api.export(api.reduce(*asked, options), "text")
    assert any(kind in content for content in sent)


def test_a_tape_travels_once_and_what_is_no_longer_used_is_dropped(topology, eager):
    family, far = topology("trianglebox"), Far()
    api.reduce(
        family, api.parse_targets("trianglebox[2,1,2,1,1,1,-2]", family), api.Options(strategy="exact", executor=far)
    )
    tape = [name for name, size in far.sizes.items() if size == plain_data.CHUNK_BYTES]
    assert tape and {far.fetched[name] for name in tape} == {1}
    assert len(far.questions) > 3 and len(far.stored) < len(far.sizes)


def along_x(lines, length):
    """Runs of batches in which only the first variable changes."""
    steps = np.arange(lines * length * LANES)
    return np.column_stack([steps // LANES % length, steps // (LANES * length) * LANES + steps % LANES]) + 1.0


def pieces_of(far):
    return [plain_data.read(question.partition(b"\n")[2], far.fetch) for question in far.questions]


@pytest.mark.parametrize("slots", [1, 3, 50])
def test_just_the_wanted_rows_come_back(eager, slots):
    points, far = along_x(12, 5)[: None if slots > 1 else -7], Far(slots)
    needs = [np.arange(0, len(points), 7), np.arange(5), np.array([0, 31, 32, 200])]
    with Sampler(f"rows {slots}", 0, 1, lambda *_: None, far) as sampler:
        samples = sampler.sample(box := Quotients([X * X + n * Y for n in range(70)]), points, PRIME, needs)
    for block, own in enumerate(needs):
        lanes = range(block * LANES, min(len(box), (block + 1) * LANES))
        expected = [[int(x * x + n * y) for n in lanes] for x, y in points[own]]
        assert whole(samples.block(block)[:, : len(lanes)], PRIME) == expected
    assert sampler.done == 60 * LANES


@pytest.mark.parametrize(("slots", "lengths"), [(2, {30}), (7, {5}), (30, {1, 2})])
def test_a_run_along_the_first_variable_is_cut_only_for_idle_workers(eager, slots, lengths):
    with Sampler(f"runs {slots}", 0, 1, lambda *_: None, far := Far(slots)) as sampler:
        sampler.sample(Quotients([X + Y]), along_x(12, 5), PRIME)
    found = {len(piece.points) // LANES for piece in pieces_of(far)}
    assert found == lengths


def test_a_shared_run_resumes_with_or_without_workers(eager, monkeypatch, tmp_path):
    def done_at_first(far):
        seen = []
        with Sampler("resumed", 0, 1, lambda _, done, total: seen.append(done), far) as sampler:
            samples = sampler.sample(Quotients([X * Y]), points, PRIME)
        assert whole(samples.block(0)[:, 0], PRIME) == [int(x * y) for x, y in points]
        return seen[0] // LANES

    monkeypatch.setattr(sample_pieces, "MOST_SECONDS", 0)
    points = along_x(12, 5)
    for again in (None, Far(1)):
        monkeypatch.setenv("SAILIR_HOME", str(tmp_path / str(id(again))))
        with pytest.raises(api.Cancelled):
            done_at_first(Far(1, stop=5))
        assert done_at_first(again) == 4 * 5
    assert len(again.questions) == 8


def test_a_small_request_stays_here():
    with Sampler("small", 0, 1, lambda *_: None, far := Far()) as sampler:
        sampler.sample(Quotients([X]), along_x(1, 1), PRIME)
    assert not far.questions and not far.stored


def test_bad_luck_on_a_worker_is_bad_luck_here(eager):
    with Sampler("unlucky", 0, 1, lambda *_: None, Far()) as sampler, pytest.raises(Unlucky):
        sampler.sample(Quotients([Y / (X - 2)]), along_x(2, 3), PRIME)


def test_episodes_bring_their_family_and_model(topology, tmp_path, monkeypatch):
    monkeypatch.setenv("SAILIR_HOME", str(tmp_path / "home"))  # A model that an earlier test sent is not fetched again.
    box, far = topology("box"), Far()
    asked, at = (box, api.parse_targets("box[2,0,2,0]", box)), api.parse_point("d=41/7,s=3,t=17", box)
    options = api.Options(at, 1009, strategy="paper", beam_width=2, model=copy(api.SHIPPED_MODEL, tmp_path))
    result = api.reduce(*asked, replace(options, model=tmp_path / api.SHIPPED_MODEL.name, executor=far))
    assert result.reductions == api.reduce(*asked, replace(options, strategy="exact")).reductions
    assert f"ran {len(far.questions)} jobs" in result.notes[0]
    assert list(far.fetched.values()) == [1] and str(tmp_path).encode() not in b"".join(far.questions)


def test_a_piece_of_another_version_is_refused():
    with pytest.raises(api.InputError, match="another version"):
        api.run_piece(b"0123\nnull\n", {}.__getitem__)


def test_only_listed_classes_travel():
    with pytest.raises(TypeError, match="a Watch cannot be sent"):
        plain_data.written([api.Watch()])
    with pytest.raises(KeyError):
        api.run_piece(f"{remote.version()}\n{json.dumps({'Watch': []})}\n".encode(), {}.__getitem__)
