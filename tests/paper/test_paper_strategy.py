import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from sailir_core import api
from sailir_core.api.shown_episodes import Lowered, write_out
from sailir_core.episode.plain_episode import weight_of
from sailir_core.paper import lowering
from sailir_core.sweep.events import Weight


def request(topology, targets, at, prime=2**31 - 1, **more):
    options = api.Options(api.parse_point(at, topology) if at else {}, prime, strategy="paper", threads=1, **more)
    return topology, api.parse_targets(targets, topology), options


def exactly(topology, targets, options):
    return api.reduce(topology, targets, replace(options, strategy="exact")).reductions


def figures(result):
    """Jobs, those ended by exact search, cache hits and steps."""
    return [int(number) for number in re.findall(r"\d+", result.notes[0])[:4]]


@pytest.mark.parametrize(
    ("name", "targets", "at", "prime"),
    [
        ("trianglebox", "trianglebox[2,0,2,0,1,1,0]", "d=41,m1=1,m2=31,m3=47", 1009),
        (
            "box",
            "box[2,1,1,2] box[1,1,1,1] box[1,1,0,0] x = s*box[1,2,1,-1] - box[2,1,1,2];",
            "d=41/7,s=3,t=5",
            2**63 - 25,
        ),
        ("box", "box[2,1,1,1]", "", None),
    ],
)
def test_it_gives_the_answer_of_the_other_strategies(topology, name, targets, at, prime):
    asked = request(topology(name), targets, at, prime)
    result = api.reduce(*asked)
    assert result.reductions == exactly(*asked)
    jobs, fallbacks, _, steps = figures(result)
    assert steps >= jobs > 2 * fallbacks
    assert result.stats.plans_from_model == jobs - fallbacks


def test_each_integral_is_one_job_on_the_callers_executor(topology):
    class Counting(ThreadPoolExecutor):
        def submit(self, function, job):
            submitted.append(job.integral)
            return super().submit(function, job)

    submitted, events = [], []
    watch = api.Watch(events.append, episodes=5)
    with Counting(2) as executor:
        asked = request(topology("box"), "box[2,2,1,2]", "d=41/7,s=3,t=5", executor=executor)
        result = api.reduce(*asked, watch)
    assert result.reductions == exactly(*asked)
    assert figures(result)[0] == len(submitted) == len(set(submitted))
    episodes = [write_out(asked[0], event, {}) for event in events if isinstance(event, Lowered)]
    weights = [(event.r, event.s) for event in events if isinstance(event, Weight)]
    assert (len(episodes), weights[0], weights[-1]) == (5, (7, 0), (0, 0))
    assert all(episode.steps[-1].weight < weight_of(episode.integral.indices) for episode in episodes)


def test_it_runs_on_local_processes(topology):
    box, targets, options = request(topology("box"), "box[2,1,1,1]", "d=41/7,s=3,t=5", model="fewest-terms")
    assert api.reduce(box, targets, replace(options, threads=2)).reductions == exactly(box, targets, options)


def test_exact_search_ends_the_episodes_that_the_beams_cannot(topology, monkeypatch):
    monkeypatch.setattr(lowering, "MAX_STEPS", 1)
    asked = request(topology("box"), "box[2,1,1,1]", "d=41/7,s=3,t=5")
    result = api.reduce(*asked)
    assert result.reductions == exactly(*asked)
    assert figures(result)[1] > 0


def test_an_integral_that_nothing_lowers_fails_instead_of_spinning(topology, monkeypatch):
    monkeypatch.setattr(lowering, "_plans", lambda *_: iter(()))
    [reduction] = api.reduce(*request(topology("box"), "box[2,1,1,1]", "d=41/7,s=3,t=5")).reductions
    assert reduction.status == "failed"


def test_a_pole_at_the_point_is_an_error(topology):
    with pytest.raises(api.InputError, match="pole"):
        api.reduce(*request(topology("box"), "box[2,1,1,1]", "d=6,s=3,t=5"))
