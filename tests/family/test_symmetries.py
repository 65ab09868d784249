"""Renamings, the changes of momenta that carry them out, and the one basis that they leave."""

from dataclasses import replace
from itertools import permutations

import pytest

from sailir_core import api
from sailir_core.basis.magic_relations import random_relation
from sailir_core.family.integral import lines_of
from sailir_core.family.renamings import Polynomial
from sailir_core.family.sectors import sectors
from sailir_core.family.symmetries import Symmetries
from sailir_core.sweep.plan_store import PlanStore
from tests.plain import RandomFamily, options_at, point_of


def twins(seed):
    """One random family, and then the same with other momenta and its lines in another order."""
    random = RandomFamily(seed)
    first, order = random.topology(), random.random.sample(range(len(random.lines)), len(random.lines))
    second = replace(random.topology("g", order=order, reroute=True).families["g"], kinematics=first.kinematics)
    return random, api.Topology(first.kinematics, {**first.families, "g": second}), order


def test_the_renamings_are_all_that_leave_the_polynomial_alone(family):
    box, whole = family("doublebox"), sectors(family("doublebox"))
    for sector in whole.below(*box.top_sectors):
        lines, rows, polynomial = [*lines_of(sector)], whole.monomials(sector), Polynomial(box, sector)

        def spelled(order, rows=rows):
            return sorted(zip(whole.powers[rows][:, order].tolist(), whole.coefficients[rows].tolist(), strict=True))

        if len(lines) < 7:
            expected = [order for order in permutations(lines) if spelled([*order]) == spelled(lines)]
            assert sorted(tuple(new for _, new in r.lines) for r in polynomial.renamings(polynomial)) == expected


@pytest.mark.parametrize("seed", range(12))
def test_a_rerouted_family_reduces_to_the_first_ones_rules_and_is_certified(seed, tmp_path):
    random, topology, order = twins(seed)
    own, options = random.indices(5), options_at(point_of(topology), symmetries=True)
    expected = api.reduce(topology, [api.Integral("f", indices) for indices in own], options)
    result = api.reduce(topology, [api.Integral("g", tuple(i[line] for line in order)) for i in own], options)
    assert [r.terms for r in result.reductions] == [r.terms for r in expected.reductions]
    api.certificate(topology, result, options, tmp_path / "proof")
    assert api.verify(tmp_path / "proof").valid


@pytest.mark.parametrize("share", ["1/3", "33334/100003", "10^20+1"])
def test_a_numerator_is_mapped_exactly_whatever_its_numbers(share):
    lines = f'[[k, m], [l, m], [k+l+p, m], ["k+({share})*p", 0], [l+p, 0]]'
    topology = api.parse_family(
        f"integralfamilies: [{{name: f, loop_momenta: [k, l], top_level_sectors: [7], propagators: {lines}}}]",
        "kinematics: {incoming_momenta: [p], kinematic_invariants: [[m, 2], [s, 2]],"
        " scalarproduct_rules: [[[p, p], s]]}",
    )
    targets = api.parse_targets("[0,1,1,-2,0] [1,1,1,-1,-1] [1,0,1,-1,-2] [0,1,0,1,-2] [2,1,1,-2,0]", topology)
    options = options_at(point_of(topology))
    plain, symmetric = api.reduce(topology, targets, options), replace(options, symmetries=True)
    sums = [
        api.Sum(str(r.target), tuple((m, topology.kinematics.field(c)) for m, c in r.terms.items()))
        for r in plain.reductions
    ]
    expected = [r.terms for r in api.reduce(topology, sums, symmetric).reductions]
    result = api.reduce(topology, targets, symmetric)
    assert ([r.terms for r in result.reductions], len(result.masters)) == (expected, 3)


def test_crossed_legs_are_exchanged(shared):
    topology = api.load_family(shared / "hard" / "crossed_boxes")
    symmetries = Symmetries(topology.families.values())
    firsts = {symmetries.representative(family, 127) for family in topology.families.values()}
    assert len(firsts) == 6 + 3  # The non-planar box does not change when two of its legs are exchanged.


@pytest.mark.parametrize("name", ["name_by_list", "name_outside_top", "magic_by_list"])
def test_a_rule_does_not_depend_on_the_other_targets(shared, name):
    topology = api.load_family(shared / "cases" / name)
    targets = api.parse_targets((shared / "cases" / name / "targets").read_text(), topology)
    options = options_at(point_of(topology), symmetries=True)
    together = api.reduce(topology, targets, options).reductions
    assert together == tuple(api.reduce(topology, [target], options).reductions[0] for target in targets)
    assert name != "magic_by_list" or len(together[0].terms) == 13


def test_a_second_run_draws_only_the_magic_relations_that_the_book_names(shared, tmp_path, monkeypatch):
    topology, drawn = api.load_family(shared / "cases" / "magic_by_list"), []
    targets = api.parse_targets((shared / "cases" / "magic_by_list" / "targets").read_text(), topology)
    options = replace(options_at(point_of(topology), symmetries=True), book=tmp_path)
    monkeypatch.setattr(
        "sailir_core.basis.basis.random_relation", lambda *draw: drawn.append(draw) or random_relation(*draw)
    )

    def run():
        drawn.clear()
        return api.reduce(topology, targets, options).reductions, len(drawn)

    (rules, first), (again, second) = run(), run()
    assert again == rules
    assert 0 < second < first
    # If some that it names leave nothing, the search is made again.
    monkeypatch.setattr(PlanStore, "magic_draws", lambda *_: [[0, 0], [0, 1], [0, 2], [0, 3]])
    assert run()[0] == rules


@pytest.mark.parametrize("symmetries", [False, True])
def test_every_master_is_one_when_it_is_reduced_alone(shared, symmetries):
    topology = api.load_family(shared / "public" / "kira_topo4")
    options = options_at(point_of(topology), symmetries=symmetries)
    basis = api.masters(topology, options)
    for master in api.masters(topology, replace(options, symmetries=False))[::-7]:
        assert set(api.reduce(topology, [master], options).masters) <= set(basis)
    # Its one magic relation comes from sector 90, and takes out the master of one subsector.
    below = [api.Integral("topo4", tuple((90 ^ 1 << n) >> line & 1 for line in range(9))) for n in lines_of(90)]
    assert all(set(api.reduce(topology, [corner], options).masters) <= set(basis) for corner in below)


def two_loops(lines, tops, legs, rules):
    return api.parse_family(
        f"integralfamilies: [{{name: f, loop_momenta: [k, l], top_level_sectors: {tops}, propagators: [{lines}]}}]",
        f"kinematics: {{incoming_momenta: [{legs}], kinematic_invariants: [[m, 2]], scalarproduct_rules: [{rules}]}}",
    )


def test_a_relation_from_outside_the_top_sectors_is_reported():
    topology = two_loops("[l-k, 0], [l+p, m], [k, m], [l, m], [k+p, 0]", [7, 19], "p", "[[p, p], m]")
    alone, beside = (
        api.reduce(topology, api.parse_targets(t, topology)) for t in ("[1,1,0,0,1]", "[1,1,0,0,1] [1,1,1,1,1]")
    )
    assert (alone.notes, alone.reductions[0].status, beside.reductions[0].status) == ((), "master", "reduced")
    assert "lies below no top sector" in beside.notes[0]


@pytest.mark.parametrize("symmetries", [False, True])
@pytest.mark.parametrize(
    ("lines", "top", "target"),
    [
        ("[k, m], [l, m], [k+l+p, m], [k+p, 0], [l+p, 0], [k*n, 0], [l*n, 0]", 7, "[0,1,1,0,0,-1,0]"),
        ("[l-k-p+n, m], [l+p+n, m], [k, m], [l-k-p, m], [l-p, m], [k-p-n, 0], [l-p+n, m]", 121, "[1,-2,-1,1,1,1,1]"),
    ],
    ids=["a numerator that maps to zero", "rules that differ by a relation"],
)
def test_results_with_a_null_vector_are_certified(lines, top, target, symmetries, tmp_path):
    topology = two_loops(lines, [top], "p, n", "[[p, p], m], [[n, n], 0], [[p, n], 0]")
    options = api.Options(strategy="exact", symmetries=symmetries)
    result = api.reduce(topology, api.parse_targets(target, topology), options)
    api.certificate(topology, result, options, tmp_path / "proof")
    assert api.verify(tmp_path / "proof").valid
