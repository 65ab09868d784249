import json
from collections import Counter
from fractions import Fraction
from itertools import combinations

import pytest

from sailir_core import api
from sailir_core.arithmetic.rational import Point, residue
from sailir_core.family.integral import rank_of
from sailir_core.masters.sector_masters import settle
from tests.plain import REFERENCES, options_at, parse_rational, point_of, rules

# From arXiv:2604.05034, modulo 1009: each master's coefficient in I[1,1,2,1,1,1,-4] and in I[2,0,2,0,1,1,0].
PUBLISHED = {
    (1, 0, 1, 1, 1, 1, 0): (933, 0),
    (1, 1, 0, 1, 1, 1, 0): (390, 0),
    (1, 1, 1, 1, 1, 0, 0): (324, 0),
    (-1, 1, 1, 1, 1, 0, 0): (965, 0),
    (0, 1, 1, 1, 1, 0, 0): (215, 0),
    (1, -1, 1, 0, 1, 1, 0): (211, 107),
    (1, -1, 1, 1, 1, 0, 0): (299, 0),
    (1, 0, 0, 1, 1, 1, 0): (730, 0),
    (1, 0, 1, 0, 1, 1, 0): (846, 303),
    (1, 0, 1, 1, 1, 0, 0): (646, 0),
    (1, 1, 0, 1, 0, 1, 0): (711, 0),
    (1, 1, 0, 1, 1, 0, 0): (928, 0),
    (0, 0, 1, 1, 1, 0, 0): (311, 0),
    (0, 1, 1, 1, 0, 0, 0): (549, 0),
    (1, 0, 1, 0, 0, 1, 0): (22, 915),
    (1, 0, 1, 0, 1, 0, 0): (648, 752),
}


@pytest.mark.parametrize("strategy", ["exact", "guided"])
def test_the_papers_two_results(topology, strategy):
    targets, point = (
        [(1, 1, 2, 1, 1, 1, -4), (2, 0, 2, 0, 1, 1, 0)],
        Point({"d": 41, "m1": 1, "m2": 31, "m3": 47}, 1009),
    )
    preferred = [api.Integral("trianglebox", master) for master in PUBLISHED]
    options = options_at(point, preferred=preferred, strategy=strategy, fresh_book=True)
    found = rules(api.reduce(topology("trianglebox"), [api.Integral("trianglebox", i) for i in targets], options))
    assert found == {t: {m: c[n] for m, c in PUBLISHED.items() if c[n]} for n, t in enumerate(targets)}


@pytest.mark.parametrize(
    "file", [*(f"{name}/reference.json" for name in REFERENCES), "trianglebox/reference_benchmark.json"]
)
def test_fires_reductions_at_a_point(shared, file):
    path = shared / "reference" / file
    topology, reference = api.load_family(path.parent), json.loads(path.read_text())
    point, field = point_of(topology), topology.kinematics.field
    if reference["at"]:
        point = Point({name: residue(Fraction(x), point.prime) for name, x in reference["at"].items()}, point.prime)
    targets, preferred = (api.parse_targets("\n".join(reference[key]), topology) for key in ("reductions", "masters"))
    result = api.reduce(topology, targets, options_at(point, preferred=preferred))
    assert {str(r.target): {str(master): c for master, c in r.terms.items()} for r in result.reductions} == {
        target: {master: parse_rational(text, field).at(point) for master, text in terms.items()}
        for target, terms in reference["reductions"].items()
    }
    assert len(api.masters(topology, api.Options(symmetries=False))) == len(preferred)


@pytest.mark.parametrize(("name", "count"), [("trianglebox", 16), ("doublebox", 12), ("pentagonbox", 62)])
def test_masters_without_symmetries(topology, name, count):
    assert len(api.masters(topology(name), api.Options(symmetries=False))) == count


def test_the_double_pentagons_masters(shared):
    assert (
        len(api.masters(api.load_family(shared / "public" / "double_pentagon"), api.Options(symmetries=False))) == 113
    )


def test_four_loops_and_22_indices():
    """Four bubbles, with (k1-k2)^2 across two of them, where tensor reduction gives the answer."""
    loops = ["k1", "k2", "k3", "k4"]
    lines = [k + legs for k in loops for legs in ("", "+p1", "+p1+p2", "-p4")] + list(
        map("-".join, combinations(loops, 2))
    )
    topology = api.parse_family(
        f"integralfamilies: [{{name: f, loop_momenta: {loops}, propagators: {[[line, 0] for line in lines]}}}]",
        (api.examples()["box"] / "config" / "kinematics.yaml").read_text(),
    )
    corner = (1, 0) * 8 + (0,) * 6
    target = (*corner[:6], 2, *corner[7:16], -1, *corner[17:])
    found = rules(api.reduce(topology, [api.Integral("f", target)], api.Options(strategy="exact")))
    assert found == {target: {corner: (topology.kinematics.field.symbol("d") - 2) / 2}}


def test_a_sector_whose_highest_rank_needs_higher_seeds_still_settles(shared):
    """Each power of one numerator is lowered only by seeds one rank above it."""
    [family] = api.load_family(shared / "public" / "gravity3L").families.values()
    masters = settle(family, 127).integrals
    assert Counter(map(rank_of, masters)) == {0: 1, 1: 6, 2: 4}


def test_a_master_of_rank_2_with_none_of_rank_1(shared):
    [family] = api.load_family(shared / "public" / "bench_box2l").families.values()
    assert list(map(rank_of, settle(family, 0b1001111).integrals)) == [0, 2]


def test_the_bubble_at_zero_momentum_is_a_tadpole():
    config = api.examples()["bubble"] / "config"
    kinematics = (config / "kinematics.yaml").read_text().replace("[p, p], s]", "[p, p], 0]")
    topology = api.parse_family((config / "integralfamilies.yaml").read_text(), kinematics)
    targets = [api.Integral("bubble", indices) for indices in [(1, 1), (2, 0), (3, 2), (5, 0)]]
    found = rules(api.reduce(topology, targets, api.Options(strategy="exact")))
    assert found[1, 1] == found[2, 0] != {}
    assert found[3, 2] == found[5, 0] != {}
