import subprocess
import sys
from dataclasses import replace
from fractions import Fraction
from random import Random

import pytest

from sailir_core import api
from sailir_core.classifier import guided
from sailir_core.classifier.guided import Budget, Guided
from sailir_core.classifier.model_file import read_tensors, write_tensors
from sailir_core.episode.exact_search import search
from sailir_core.episode.plain_episode import seeded
from sailir_core.episode.plan import Plan, Tier
from sailir_core.episode.program import compile_plan
from sailir_core.episode.sector import Sector
from sailir_core.family.integral import dots_of, rank_of, sector_of
from sailir_core.family.order import Order
from sailir_core.family.symmetries import Symmetries
from sailir_core.masters.sector_masters import settle
from sailir_core.sweep import plan_store
from sailir_core.training.trajectories import RandomIntegrals

AT = {"d": Fraction(41, 7), "m1": Fraction(1), "m2": Fraction(31), "m3": Fraction(47)}
OPTIONS = api.Options(at=AT, prime=2**31 - 1, symmetries=False, fresh_book=True, threads=1)
TARGET = api.Integral("trianglebox", (1, 2, 1, 0, 1, 1, -2))


@pytest.fixture(scope="module")
def patterns(family):
    random, source = Random(0), RandomIntegrals(family("trianglebox"))
    return [source.draw(random) for _ in range(30)]


def within(plan, tier):
    seeds = [seeded(action, plan.origin).seed for action in plan.actions]
    return all(
        sector_of(seed) == sector_of(plan.origin)
        and dots_of(seed) <= dots_of(plan.origin) + tier.dots
        and rank_of(seed) <= rank_of(plan.origin) + tier.rank
        for seed in seeds
    )


def test_the_beams_plans_lower_their_targets_within_the_tier_and_need_every_action(patterns):
    finder, from_beam = Guided(), 0
    for sector, tier, exact in patterns:
        if plan := finder(sector, exact.origin, tier):
            assert within(plan, tier) and plan.finder == finder.checksum and compile_plan(sector, plan)
            from_beam += 1
            assert set(plan.actions) <= {step.taken.action for step in plan.search}
            assert all(sum(entry.winner for entry in step.beam) == 1 for step in plan.search)
            for k in range(len(plan.actions) if len(plan.actions) > 1 else 0):
                assert not compile_plan(sector, Plan.of(plan.origin, plan.actions[:k] + plan.actions[k + 1 :]))
    assert from_beam >= 20


def dealt(topology, targets, symmetric=False):
    budget = Budget(targets)
    budget.deal(topology, Symmetries(topology.families.values() if symmetric else ()), lambda *place: settle(*place)[0])
    return budget


def test_the_budget_goes_to_the_targets_then_to_the_sectors_nearest_them(topology, monkeypatch):
    monkeypatch.setattr(guided, "SECTORS", 3)
    low, zero, master = (api.Integral("box", indices) for indices in [(2, 0, 1, 0), (2, 0, 0, 0), (1, 1, 1, 1)])
    high = api.Sum("sum", ((api.Integral("box", (1, 2, 1, 1)), 1),))
    accounts = [place for _, place in dealt(topology("box"), [zero, low, master, high]).steps]
    assert accounts == [(1, 2, 1, 1), (2, 0, 1, 0), 0b1111, 0b0101, 0b1110]


def test_the_budget_follows_a_target_to_the_sector_that_stands_for_its_own(topology):
    accounts = [place for _, place in dealt(topology("box"), [api.Integral("box", (1, 0, 1, 2))], True).steps]
    assert accounts[:2] == [(1, 2, 1, 0), 0b0111]


def test_a_sector_stops_asking_the_beam_when_its_steps_are_spent(topology, patterns, monkeypatch):
    monkeypatch.setattr(guided, "SHARE", 2)
    sector, tier, plan = next(drawn for drawn in patterns if drawn[-1].length == 1)
    finder = Guided(budget=dealt(topology("trianglebox"), [api.Integral("trianglebox", plan.origin)]))
    assert [bool(finder(sector, plan.origin, tier)) for _ in range(6)] == [True] * 4 + [False] * 2


@pytest.mark.parametrize("model", [None, "random", "lowest-weight", "fewest-terms"])
def test_every_policy_gives_the_answer_of_exact_search(topology, model, tmp_path):
    options = replace(OPTIONS, book=tmp_path)
    expected = api.reduce(topology("trianglebox"), [TARGET], replace(options, strategy="exact"))
    result = api.reduce(topology("trianglebox"), [TARGET], replace(options, model=model))
    assert result.reductions == expected.reductions
    assert result.stats.plans_from_model > 0
    assert result.model == (model or Guided().checksum)


@pytest.mark.parametrize("strategy", ["beam", "paper"])
def test_a_model_whose_scores_overflow_gives_the_same_answer(topology, strategy, tmp_path):
    weights, header = read_tensors(api.SHIPPED_MODEL)
    write_tensors(tmp_path / "wild", {name: 1e20 * weight for name, weight in weights.items()}, **header)
    target, options = [api.Integral("box", (2, 1, 1, 1))], api.Options(fresh_book=True, threads=1, book=tmp_path)
    result = api.reduce(topology("box"), target, replace(options, strategy=strategy, model=tmp_path / "wild"))
    assert result.reductions == api.reduce(topology("box"), target, replace(options, strategy="exact")).reductions


def test_the_strategy_beam_needs_no_exact_search_here_and_reuses_its_plans(topology, tmp_path, monkeypatch):
    options = replace(OPTIONS, book=tmp_path, strategy="exact")
    expected = api.reduce(topology("trianglebox"), [TARGET], replace(options, book=tmp_path / "other"))
    monkeypatch.setattr(plan_store, "search", lambda *_: None)
    first, again = (
        api.reduce(topology("trianglebox"), [TARGET], replace(options, strategy="beam", fresh_book=fresh))
        for fresh in (True, False)
    )
    assert first.reductions == again.reductions == expected.reductions
    assert (first.stats.plans_from_exact, again.stats.plans_from_model) == (0, 0)
    assert first.stats.plans_from_model >= again.stats.plans_from_book > 0


@pytest.mark.parametrize(
    "order",
    [Order.plain(9), Order.along(range(9), 127, 128), Order.along(range(9), 127, 384)._replace(frozen=256)],
    ids=["plain", "weighted", "frozen"],
)
def test_the_beam_finds_a_plan_in_just_the_tiers_that_hold_one(family, order):
    sector, finder, outcomes = Sector(family("doublebox"), 127, order), Guided(), set()
    for target in [(1, 1, 1, 1, 1, 1, 1, -3, -2), (2, 1, 1, 1, 1, 1, 1, -1, -1), (1, 2, 1, 1, 2, 1, 1, -2, 0)]:
        for tier in (Tier(-1, -1, 3), Tier(-1, 0, 2), Tier(0, 0, 2), Tier(0, 1, 2)):
            plan = finder(sector, target, tier)
            assert bool(plan) == bool(search(sector, target, tier))
            assert not plan or (within(plan, tier) and compile_plan(sector, plan))
            outcomes.add(bool(plan))
    assert outcomes == {True, False}


@pytest.mark.parametrize("strategy", ["guided", "beam"])
def test_threads_change_no_count(topology, tmp_path, strategy):
    options = replace(OPTIONS, book=tmp_path, strategy=strategy)
    runs = [api.reduce(topology("trianglebox"), [TARGET], replace(options, threads=n)) for n in (1, 3)]
    assert len({replace(run.stats, seconds=0, peak_mb=0).__repr__() for run in runs}) == 1


def test_the_model_finds_plans_without_torch():
    script = (
        "import sys; sys.modules['torch'] = None; from sailir_core import api;"
        "box = api.load_family(api.examples()['box']); fresh = api.Options(fresh_book=True);"
        "sys.exit(not api.reduce(box, [api.Integral('box', (2, 1, 1, 1))], fresh).stats.plans_from_model)"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
