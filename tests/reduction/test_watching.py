"""What a run tells a viewer, and the episodes that are written out from it."""

import json
import threading
from dataclasses import replace
from fractions import Fraction
from types import SimpleNamespace

import pytest

from sailir_core import api
from sailir_core.api import shown_episodes
from sailir_core.api.front_ends import Lowered, SectorKnown, Weight
from sailir_core.arithmetic.rational import Field
from sailir_core.episode import exact_terms
from sailir_core.episode.plain_episode import weight_of
from sailir_core.episode.plan import Plan
from sailir_core.family.integral import sector_of
from sailir_core.sweep import monitor
from tests.plain import options_at, point_of


def watched(topology, targets, options):
    events = []
    return events, api.reduce(topology, targets, options, api.Watch(events.append, episodes=999, followed=targets))


def of_kind(kind, events):
    return [event for event in events if isinstance(event, kind)]


def example(name):
    topology = api.load_family(folder := api.examples()[name])
    return topology, api.parse_targets((folder / "targets.txt").read_text(), topology)


def stored(lowered):
    return shown_episodes.from_plain(json.loads(json.dumps(shown_episodes.plain(lowered))))


@pytest.mark.parametrize("name", api.examples())
def test_on_an_empty_book_the_beam_lowers_a_target_before_all_else_even_if_the_run_is_cancelled(name, tmp_path):
    (topology, targets), events = example(name), []
    watch = api.Watch(lambda e: (events.append(e), isinstance(e, Lowered) and watch.cancel.set()), episodes=9)
    with pytest.raises(api.Cancelled):
        api.reduce(topology, targets, api.Options(book=tmp_path), watch)
    first = of_kind(Lowered, events)[0]
    before = events[: events.index(first)]
    assert (first.integral in targets, first.way, first.from_book) == (True, "search", False)
    assert of_kind(SectorKnown, before) and not any(known.masters for known in of_kind(SectorKnown, before))
    assert all(step.options and step.beam for step in shown_episodes.write_out(topology, stored(first), {}).steps)


def test_the_first_plan_is_not_sought_twice(tmp_path):
    topology, targets = example("doublebox")
    options = replace(options_at(point_of(topology), book=tmp_path), strategy="guided")
    (_, cold), (events, warm) = (watched(topology, targets, options) for _ in range(2))
    assert cold.stats.plans_from_model > 0 == warm.stats.plans_from_model
    assert of_kind(Lowered, events)[0].from_book


@pytest.mark.parametrize("short", [True, False])
def test_every_way_of_lowering_is_written_out_as_a_true_rule(short, tmp_path, monkeypatch):
    monkeypatch.setattr(exact_terms, "MAX_TERMS", 10**6 * short)
    topology, targets = example("trianglebox")
    at, field = (
        {"d": Fraction(19, 3), "m1": Fraction(2), "m2": Fraction(-5), "m3": Fraction(11)},
        topology.kinematics.field,
    )
    options, told = api.Options(at=at, prime=2**61 - 1, strategy="exact", threads=1), []
    for strategy in ("guided", "exact"):
        events, _ = watched(topology, targets, replace(options, strategy=strategy, book=tmp_path / strategy))
        told += of_kind(Lowered, events)
    assert {each.way for each in told} == {"search", "beam", "exact", "layer", "map"}
    assert {*targets} <= {each.integral for each in told}
    sums = []
    for each in told:
        steps = shown_episodes.write_out(topology, stored(each), at).steps
        assert all(isinstance(c, api.Rational) == short for step in steps for _, c in step.expression)
        assert each.integral.indices not in dict(steps[-1].expression)
        for terms in [(*steps[-1].expression, (each.integral.indices, -1)), *(step.equation for step in steps)]:
            exact = ((i, c if isinstance(c, api.Rational) else field(Fraction(str(c)))) for i, c in terms)
            sums.append(api.Sum(f"s{len(sums)}", tuple((api.Integral("trianglebox", i), c) for i, c in exact)))
    assert {reduction.status for reduction in api.reduce(topology, sums, options).reductions} == {"zero"}


def test_a_replayed_search_has_the_weights_of_the_integral_that_is_shown(tmp_path):
    topology, targets = example("doublebox")
    events, _ = watched(topology, targets, replace(options_at(point_of(topology), book=tmp_path), strategy="guided"))
    first = of_kind(Lowered, events)[0]
    higher = replace(first, integral=api.Integral("doublebox", (1,) * 7 + (-5, 0)))
    for step in shown_episodes.write_out(topology, higher, {}).steps[:-1]:
        assert step.weight > (7, 4) and next(entry.weight for entry in step.beam if entry.winner) > (7, 4)
    with pytest.raises(ValueError, match="does not lower"):
        shown_episodes.write_out(topology, replace(first, plan=Plan.of(first.plan.origin, first.plan.actions[1:])), {})


def test_a_special_point_or_family_is_written_out_too(tmp_path):
    topology, targets = example("box")
    events, _ = watched(topology, targets, api.Options(book=tmp_path))
    first = of_kind(Lowered, events)[0]
    assert shown_episodes.write_out(topology, first, {"s": Fraction(0)}).at["s"]
    for value in (Fraction(2), Field(["x"]).symbol("x") ** 2):
        special = shown_episodes.write_out(topology, stored(replace(first, values={"s": value})), {"s": value})
        assert str(special.steps[0].expression[0][1]) == f"(t)/({value})"


def test_sectors_weights_and_counts_add_up(tmp_path):
    topology, targets = example("doublebox")
    events, result = watched(
        topology, targets, options_at(point_of(topology), book=tmp_path, threads=2, symmetries=True)
    )
    assert sum(done.episodes for done in of_kind(api.SectorDone, events)) == result.stats.episodes
    known = of_kind(SectorKnown, events)
    masters = {each.sector: each.masters for each in known if each.masters is not None}
    assert masters.keys() == {*api.nonzero_sectors(topology.families["doublebox"])}
    assert {name for names in masters.values() for name in names} == {*map(str, api.masters(topology))}
    assert all(sector == sector_of(json.loads(m[9:])) for sector, names in masters.items() for m in names)
    assert (equal := [each for each in known if each.equal_to]) and not any(masters[each.sector] for each in equal)
    weights = [(weight.r, weight.s) for weight in of_kind(Weight, events)]
    assert (weights[0], weights[-1]) == (max(weight_of(target.indices) for target in targets), (0, 0))
    assert len(weights) > 3


def test_every_stage_of_exact_coefficients_is_told(tmp_path):
    events, _ = watched(*example("box"), api.Options(book=tmp_path))
    assert [*dict.fromkeys(each.stage for each in of_kind(api.Progress, events))][:4] == [
        "masters",
        "sweep",
        "confirm",
        "sample",
    ]


def test_progress_goes_on_while_a_kernel_is_silent():
    events, heard = [], threading.Event()
    watching = monitor.Monitor(api.Watch(lambda event: (events.append(event), len(events) > 1 and heard.set())))

    def work():
        with watching.working_on("f", 7):
            watching.report("sweep", 1, 2)
            return heard.wait(60)

    assert watching.run(work) and events[1].working == (("f", 7),)


def test_the_time_left_follows_the_pace_of_the_samples(monkeypatch):
    clock, events = SimpleNamespace(now=0), []
    monkeypatch.setattr(monitor, "time", SimpleNamespace(perf_counter=lambda: clock.now))
    watching = monitor.Monitor(api.Watch(events.append))
    reports = [
        ("sweep", 5, 9),
        ("sample", 400, 1000),
        ("sample", 500, 1000),
        ("reconstruct", 500, 1100),
        ("sample", 0, 50),
    ]
    for report in reports:
        clock.now += 10
        watching.report(*report)
    assert [event.seconds_left for event in events] == [None, None, 50, 120, None]
