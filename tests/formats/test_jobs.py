from itertools import product
from pathlib import Path

import pytest

from sailir_core import api
from sailir_core.errors import InputError
from sailir_core.family.integral import dots_of, rank_of, sector_of
from sailir_core.formats.integral_ordering import Ordering
from sailir_core.formats.integral_ranges import Range
from sailir_core.formats.weights import WeightNotation

TWO = api.load_family(Path(__file__).parent / "twins")
FILES = {
    "empty": "",
    "second": "B[1,1,2]",
    "both": "A[2,1,1]\nB[1,1,2]",
    "in/bare": "[1,1,3]",
    "basis": "A[2,0,0]",
    "other": "A[3,0,0]",
    "bad": "\nA[1]",
    "signed": "A[1,0,0]*(1)\n-A[2,0,0]*(d)",
    "named": "amp = 2*A[2,0,0];",
    "composite": "prime 1001\nd\n1",
    "short": "prime 1009\nd Q\n\n# a comment\n1",
    "blocks": "prime 1009\nd Q\n1 2\nprime 1013\nQ d\n1 2",
}


def read(name):
    if name not in FILES:
        raise InputError("there is no such file")
    return FILES[name]


def job(*entries):
    return api.parse_job("jobs:\n" + "".join(f"  - {entry}\n" for entry in entries), TWO, read)


def names(targets):
    return sorted(map(str, targets))


@pytest.mark.parametrize(("sector", "r", "s", "dots"), [(7, 5, 2, 5), (5, 4, 1, 1), (15, 5, 3, 5), (7, 2, 1, 2)])
def test_a_range_holds_what_its_limits_allow(sector, r, s, dots):
    span = Range("A", 4, sector, r, s, dots)
    expected = [
        indices
        for indices in product(range(-4, 7), repeat=4)
        if sector_of(indices) and not sector_of(indices) & ~sector and rank_of(indices) <= s
        if dots_of(indices) <= min(dots, r - sector_of(indices).bit_count())
    ]
    assert sorted(span.indices()) == expected
    assert span.total == len(expected)


def test_the_targets_are_those_selected_and_those_exported():
    found = job(
        "reduce_sectors: {reduce: [{r: 1, s: 0}], run_firefly: true, integral_ordering: 2, select_integrals: {"
        "select_mandatory_list: [both], select_mandatory_recursively: [[A, b100, 1, 0]], select_masters: basis}}",
        "kira2form: {target: [[B, in/bare], [both]], reconstruct_mass: true}",
        "kira2math: {target: [{sectors: [2], r: 1, s: 0}], alt_dir: elsewhere}",
    )
    assert names(found.targets) == ["A[0,1,0]", "A[1,0,0]", "A[2,0,0]", "A[2,1,1]", "B[0,1,0]", "B[1,1,2]", "B[1,1,3]"]
    assert (names(found.preferred), found.ordering) == (["A[2,0,0]"], 2)
    assert [(str(export.path), names(export.targets), export.reconstruct_mass) for export in found.exports] == [
        ("results/B/kira_inbare.inc", ["B[1,1,3]"], True),
        ("results/A/kira_both.inc", ["A[2,1,1]", "B[1,1,2]"], True),
        ("elsewhere/results/A/kira_A.m", ["A[0,1,0]"], False),
        ("elsewhere/results/B/kira_B.m", ["B[0,1,0]"], False),
    ]


@pytest.mark.parametrize(
    "seeds",
    [
        "reduce: [{topologies: [A], sectors: [1], r: 3, s: 0}]",
        "sector_selection: {select_recursively: [[A, 1]]}, identities: {ibp: [{r: [t, 3], s: [0, 0]}]}",
        "sector_selection: {select_recursively: [[A, 1]]}, identities: {ibp: [{r: [t, t+2], s: [0, 0]}]}",
    ],
)
def test_with_no_selection_the_seeds_are_the_targets(seeds):
    assert names(job(f"reduce_sectors: {{{seeds}}}").targets) == ["A[1,0,0]", "A[2,0,0]", "A[3,0,0]"]


def test_an_old_range_caps_the_dots_of_every_sector_and_names_the_file():
    (export,) = job("kira2math: {target: [[A, b110, 1, 0]]}").exports
    assert str(export.path) == "results/A/kira_b110_1_0.m"
    assert {target.dots for target in export.targets} == {0, 1}


def test_a_job_that_stops_at_the_masters_lists_no_range():
    found = job("reduce_sectors: {reduce: [{r: 60, s: 40}], run_initiate: masters}")
    assert (found.targets, len(found.ranges), found.lists) == ([], 2, ["masters"])


@pytest.mark.parametrize("ordering", range(1, 9))
def test_weights_are_in_the_order_of_the_integrals(ordering):
    order = Ordering(api.load_family(api.examples()["sunrise"]), ordering)
    integrals = sorted((api.Integral("sunrise", i) for i in Range("sunrise", 5, 7, 5, 3, 3).indices()), key=order.key)
    weights = [*map(WeightNotation(order, []).of, integrals)]
    assert weights == sorted(set(weights))
    assert weights[-1] < WeightNotation(order, []).of_amplitude(1) < 2**64


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("reduce_sectors: {preferred_masters: nowhere}", "line 3: nowhere: there is no such file"),
        ("reduce_sectors: {prefered_masters: basis}", "line 3: unknown key .* did you mean preferred_masters"),
        ("reduce_sectors: {integral_ordering: 9}", "from 1 to 8"),
        ("reduce_sectors: {check_masters: true}", "needs preferred_masters"),
        ("reduce_sectors: {select_masters: basis, preferred_masters: other}", "differs from an earlier one"),
        ("reduce_sectors: {select_integrals: {extra_relations: basis}}", "^basis, line 1: expected a term"),
        ("reduce_sectors: {extra_relations: signed}", "^signed, line 2: .*put the sign inside"),
        ("reduce_sectors: {run_initiate: master}", "or masters or input, but found 'master'"),
        ("reduce_sectors: {numerical_points: composite}", "^composite, line 1: 1001 is not a prime"),
        ("reduce_sectors: {numerical_points: short}", "^short, line 5: there are 2 symbols"),
        ("reduce_sectors: {numerical_points: blocks}", "^blocks, line 5: every block must name the same"),
        ("reduce_sectors: {insert_prefactors: [nowhere]}", "line 3: nowhere: there is no such file"),
        ("reduce_sectors: {select_masters_reduction: [[A, [1]]]}", "masters are set to zero differs"),
        ("reduce_sectors: {input_system: basis}", "line 3: input_system is not supported in reduce_sectors"),
        ("reduce_sectors: {create_denominator_database: [x]}", "line 3: create_denominator_database is not supported"),
        (
            "reduce_user_defined_system: {input_system: basis}",
            "line 3: reduce_user_defined_system is not supported here",
        ),
        ("kira2file: {target: [[named]]}", "cannot hold the named sum amp"),
        ("dgl: {}", "dgl jobs are not supported"),
        ("reduce_sectors: {reduce: [{topologies: [C], r: 3, s: 0}]}", "unknown family 'C'"),
        ("kira2math: {target: [[bad]]}", "^bad, line 2: .*1 index"),
        ("kira2math: {target: [{r: 2, s: 0}]}", "r is 2, but sector 7 of A has 3 lines"),
        ("kira2math: {target: [{r: 3}]}", "a range needs s"),
        ("kira2math: {target: [{r: 999999999, s: 0}]}", "the limit is 100"),
        ("kira2math: {target: [[both]], reconstruct_mass: perhaps}", "true or false"),
        ("merge: {files2merge: [a]}", "merge jobs are not supported"),
    ],
)
def test_a_fault_is_named_with_its_line(entry, message):
    with pytest.raises(InputError, match=message):
        job("reduce_sectors: {}", entry)


def test_a_huge_range_is_refused_before_it_is_listed():
    topology = api.load_family(api.examples()["pentagonbox"])
    with pytest.raises(InputError, match="integrals; the limit is 2,000,000"):
        api.parse_job("jobs: [kira2math: {target: [{r: 30, s: 30}]}]", topology, read)


def test_each_family_may_have_its_own_file_of_preferred_masters():
    found = job("reduce_sectors: {preferred_masters: basis}", "reduce_sectors: {preferred_masters: second}")
    assert names(found.preferred) == ["A[2,0,0]", "B[1,1,2]"]
