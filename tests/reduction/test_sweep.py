from dataclasses import replace
from fractions import Fraction

import pytest

from sailir_core import api
from sailir_core.api import reducing
from sailir_core.arithmetic.rational import Point
from sailir_core.reduction.problem import Problem
from sailir_core.sweep import order_schedule, plan_store, sector_rules
from sailir_core.sweep.monitor import Monitor
from sailir_core.sweep.sector_rules import SectorRules
from sailir_core.sweep.session import Session
from sailir_core.tape import spill
from tests.plain import options_at, point_of

HIGH = api.Integral("doublebox", (1, 1, 1, 1, 1, 1, 1, -7, -6))


@pytest.fixture(scope="module")
def doublebox(topology):
    options = options_at(point_of(topology("doublebox")))
    return topology("doublebox"), options, api.reduce(topology("doublebox"), [HIGH], options)


def test_the_first_pass_saves_episodes_and_changes_no_coefficient(doublebox, monkeypatch, episodes_only):
    topology, options, _ = doublebox
    expected = api.reduce(topology, [HIGH], options)
    monkeypatch.setattr(order_schedule, "PLANS", 10**9)
    plain = api.reduce(topology, [HIGH], options)
    assert plain.reductions == expected.reductions
    assert plain.stats.episodes > 1.5 * expected.stats.episodes


def test_episodes_grow_linearly_with_the_power_of_one_numerator(doublebox):
    topology, options, _ = doublebox
    targets = (api.Integral("doublebox", (1,) * 7 + (-rank, 0)) for rank in (20, 20, 40, 60))
    _, first, second, third = (api.reduce(topology, [target], options).stats.episodes for target in targets)
    assert third - second <= 1.1 * (second - first)


def test_dots_that_a_plan_moves_to_other_lines_do_not_spread(doublebox, tmp_path, monkeypatch):
    topology, options, _ = doublebox
    target = api.Integral("doublebox", (17,) + (1,) * 6 + (0, 0))
    kept = api.reduce(topology, [target], replace(options, book=tmp_path / "kept"))
    monkeypatch.setattr(SectorRules, "single_dots", lambda _: [])
    spread = api.reduce(topology, [target], replace(options, book=tmp_path / "spread"))
    assert spread.reductions == kept.reductions
    assert spread.stats.episodes > 2 * kept.stats.episodes


def test_a_tube_makes_them_linear_in_two_numerators_and_can_be_certified(doublebox, monkeypatch, tmp_path):
    topology, options, _ = doublebox
    targets = [api.Integral("doublebox", (1,) * 7 + (-power, -power)) for power in (16, 16, 32, 48)]
    _, *results = (api.reduce(topology, [target], options) for target in targets)
    first, second, third = (result.stats.episodes for result in results)
    assert third - second <= 1.1 * (second - first)
    api.certificate(topology, results[0], options, tmp_path / "proof")
    assert api.verify(tmp_path / "proof").valid
    monkeypatch.setattr(order_schedule, "TUBE_PLANS", 10**9)
    spread = api.reduce(topology, targets[2:3], options)
    assert spread.reductions == results[1].reductions
    assert spread.stats.episodes > 2 * second


def test_dots_on_top_of_two_high_powers_keep_the_tube(doublebox):
    topology, options, _ = doublebox
    targets = (api.Integral("doublebox", (1, 1, 1, 1 + dots, 1, 1, 1, -48, -48)) for dots in (0, 3))
    without, dotted = (api.reduce(topology, [target], options).stats.episodes for target in targets)
    assert dotted < 6 * without


def test_high_powers_of_different_numerators_cost_what_they_do_apart(doublebox, monkeypatch, tmp_path):
    topology, options, _ = doublebox
    targets = [api.Integral("doublebox", (1,) * 7 + powers) for powers in [(-30, 0), (0, -30), (-1, -1)]]
    api.reduce(topology, targets, options)
    apart, together = (
        [api.reduce(topology, [target], options) for target in targets],
        api.reduce(topology, targets, options),
    )
    assert together.reductions == tuple(result.reductions[0] for result in apart)
    assert together.stats.episodes < 1.1 * sum(result.stats.episodes for result in apart)
    api.certificate(topology, together, options, tmp_path / "proof")
    assert api.verify(tmp_path / "proof").valid
    monkeypatch.setattr("sailir_core.sweep.reduce_sums.RECORDING_COST", 0)
    assert api.reduce(topology, targets, options).reductions == together.reductions
    at = {"d": Fraction(41, 7), "s": Fraction(1), "t": Fraction(3)}
    exact, residues = (
        api.reduce(topology, targets, replace(options, at=at, prime=prime)) for prime in (None, 2**31 - 1)
    )
    point = Point(dict.fromkeys(at, 0), residues.prime)
    assert [{m: c.at(point) for m, c in r.terms.items()} for r in exact.reductions] == [
        r.terms for r in residues.reductions
    ]


def test_with_almost_no_memory_the_work_goes_to_disk_and_the_answer_stays(doublebox, home, monkeypatch):
    topology, _, expected = doublebox
    monkeypatch.setattr(sector_rules, "SMALL_CIRCUIT", 2000)
    monkeypatch.setattr(spill, "MAP_BYTES", 1 << 16)
    moved, put = [], spill.MappedSpill.put
    monkeypatch.setattr(spill.MappedSpill, "put", lambda mapped, array: moved.append(array) or put(mapped, array))
    monitor = Monitor()
    small = Session(
        monitor, plan_store.PlanStore(monitor, home / "books", None, False, 300, 200), threads=2, memory=4096
    )
    [terms] = Problem(small, topology, [HIGH], symmetries=False).solve(point_of(topology))
    many = [HIGH, *(api.Integral("doublebox", (1,) * 7 + (-rank, 0)) for rank in range(12))]
    assert Problem(small, topology, many, symmetries=False).solve(point_of(topology))[0] == terms
    assert moved
    assert terms == expected.reductions[0].terms


def test_cancelling_keeps_the_plans_found(topology, tmp_path):
    sunrise, target = topology("sunrise"), api.Integral("sunrise", (2, 2, 1, -1, -2))
    options = options_at(point_of(sunrise), book=tmp_path, threads=1)
    watch = api.Watch(lambda event: isinstance(event, api.SectorDone) and watch.cancel.set())
    with pytest.raises(api.Cancelled):
        api.reduce(sunrise, [target], options, watch)
    assert api.reduce(sunrise, [target], options).stats.plans_from_book > 0


def test_small_integers_that_spoil_some_plans_need_no_exact_run(topology, monkeypatch):
    pentagonbox, target = topology("pentagonbox"), api.Integral("pentagonbox", (0, 1, 0, 1, 1, -1, 3, 1, 0, -1, 0))
    at = dict(zip(pentagonbox.kinematics.field.symbols, map(Fraction, ["41/7", -2, -3, -5, -7, -11]), strict=True))
    options = api.Options(at=at, prime=2**31 - 1, symmetries=False, strategy="exact")
    [exact] = api.reduce(pentagonbox, [target], replace(options, prime=None)).reductions
    detours, detour = [], sector_rules.SectorRules.detour
    monkeypatch.setattr(sector_rules.SectorRules, "detour", lambda *arguments: detours.append(1) or detour(*arguments))
    monkeypatch.delattr(reducing, "exact_coefficients")
    point = Point(dict.fromkeys(at, 0), options.prime)
    assert api.reduce(pentagonbox, [target], options).reductions[0].terms == {
        master: coefficient.at(point) for master, coefficient in exact.terms.items()
    }
    assert detours


@pytest.mark.parametrize("prime", [1009, 1013])
def test_at_a_small_prime_a_result_is_right_or_is_a_named_pole(topology, prime):
    box, target = topology("box"), api.Integral("box", (3, 2, 2, -1))
    [exact] = api.reduce(box, [target], api.Options(strategy="exact", symmetries=False)).reductions
    for d in range(14):
        point = Point({"d": d, "s": 1, "t": 2}, prime)
        try:
            expected = {master: value for master, c in exact.terms.items() if (value := c.at(point))}
        except ZeroDivisionError:
            with pytest.raises(api.InputError, match=f"pole at d={d},"):
                api.reduce(box, [target], options_at(point))
        else:
            assert api.reduce(box, [target], options_at(point)).reductions[0].terms == expected


def test_an_integral_that_no_plan_lowers_fails_and_is_never_a_master(topology, monkeypatch, tmp_path):
    box, stuck, search = topology("box"), (1, 0, 3, 0), plan_store.search
    monkeypatch.setattr(
        plan_store, "search", lambda s, target, tier: None if s.mask == 0b0101 else search(s, target, tier)
    )
    targets = [api.Integral("box", stuck), api.Integral("box", (0, 2, 0, 1))]
    result = api.reduce(box, targets, options_at(point_of(box), book=tmp_path))
    assert [reduction.status for reduction in result.reductions] == ["failed", "reduced"]
    assert result.masters == (api.Integral("box", (0, 1, 0, 1)),)


def test_a_tadpole_at_the_limit_of_dots_is_right_and_one_past_it_is_refused(topology):
    bubble = topology("bubble")
    point, field, expected = point_of(bubble), bubble.kinematics.field, bubble.kinematics.field(1)
    for n in range(1, 101):
        expected *= (field.symbol("d") - 2 * n) / (2 * n * field.symbol("m2"))
    [reduction] = api.reduce(bubble, [api.Integral("bubble", (101, 0))], options_at(point)).reductions
    assert reduction.terms == {api.Integral("bubble", (1, 0)): expected.at(point)}
    with pytest.raises(api.InputError, match="limit of 100"):
        api.reduce(bubble, [api.Integral("bubble", (101, -1))], options_at(point))


@pytest.mark.parametrize("indices", [(1, 1, 1, -100), (1, 51, -25, -25), (1, 1, -90, -10), (-3, 1, -97, 1)])
def test_targets_at_the_limit_do_not_overflow_in_any_order(topology, monkeypatch, indices):
    box, target = topology("box"), api.Integral("box", indices)
    expected = api.reduce(box, [target], options_at(point_of(box))).reductions
    monkeypatch.setattr(order_schedule, "PLANS", 10**9)
    assert api.reduce(box, [target], options_at(point_of(box))).reductions == expected
