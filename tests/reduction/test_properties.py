"""What must hold for any family, tried on random small ones."""

from dataclasses import replace

import pytest

from sailir_core import api
from sailir_core.family.identities import identities
from sailir_core.sweep import order_schedule, reduce_sums
from tests.plain import RandomFamily, integrals_below, laporta, options_at, point_of, rules

pytestmark = pytest.mark.parametrize("seed", range(12))


def reduce(topology, targets, options):
    return rules(api.reduce(topology, [api.Integral(*topology.families, indices) for indices in targets], options))


def test_the_sweep_agrees_with_one_large_solve(seed):
    topology = RandomFamily(seed).topology()
    [family], point = topology.families.values(), point_of(topology)
    targets = integrals_below(family, 1, 1)
    assert reduce(topology, targets, options_at(point)) == laporta(family, point, targets, 2, 2)


def test_every_identity_reduces_to_zero(seed):
    random = RandomFamily(seed)
    topology = random.topology()
    [family], sums = topology.families.values(), []
    for at in random.indices(4, most=4):
        for identity in identities(family):
            terms = [(api.Integral("f", t.shifted(at)), t.coefficient * t.factor(at)) for t in identity.terms]
            sums.append(api.Sum(f"{identity.name}{at}", tuple(term for term in terms if term[1])))
    for symmetries in (False, True):
        result = api.reduce(topology, sums, options_at(point_of(topology), symmetries=symmetries))
        assert {reduction.status for reduction in result.reductions} == {"zero"}


def test_renaming_rerouting_and_reordering_change_nothing(seed):
    random = RandomFamily(seed)
    topology, targets = random.topology(), random.indices(6)
    options = options_at(point_of(topology), symmetries=seed % 2 == 0)
    expected = reduce(topology, targets, options)
    assert reduce(random.topology("other", "lq", reroute=True), targets, replace(options, fresh_book=True)) == expected

    order = random.random.sample(range(len(random.lines)), len(random.lines))

    def moved(indices):
        return tuple(indices[line] for line in order)

    preferred = [api.Integral("f", moved(master.indices)) for master in api.masters(topology, options)]
    found = reduce(random.topology(order=order), map(moved, targets), replace(options, preferred=preferred))
    assert found == {moved(t): {moved(master): c for master, c in terms.items()} for t, terms in expected.items()}


def test_strategies_threads_books_orders_and_directions_agree(seed, tmp_path, monkeypatch):
    random = RandomFamily(seed)
    topology, targets = random.topology(), random.indices(4, most=3)
    options = options_at(point_of(topology, 2**31 - 1), book=tmp_path, threads=1)
    expected = reduce(topology, targets, options)
    for changes in ({}, {"threads": 3, "fresh_book": True}, {"strategy": "guided", "fresh_book": True}, {}):
        assert reduce(topology, targets, replace(options, **changes)) == expected
    monkeypatch.setattr(order_schedule, "PLANS", -(10**6))
    assert {target: reduce(topology, [target], options)[target] for target in targets} == expected
    monkeypatch.setattr(order_schedule, "TUBE_PLANS", -1)
    monkeypatch.setattr(reduce_sums, "RECORDING_COST", 0)
    assert {target: reduce(topology, [target], options)[target] for target in targets} == expected


def test_symbolic_and_numeric_results_agree(seed):
    random = RandomFamily(seed)
    topology, targets = random.topology(), random.indices(3)
    point = point_of(topology, 1_000_003)
    exact = reduce(topology, targets, api.Options(strategy="exact"))
    residues = {target: {master: c.at(point) for master, c in terms.items()} for target, terms in exact.items()}
    assert residues == reduce(topology, targets, options_at(point, symmetries=True))
