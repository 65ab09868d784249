"""The two ways to count a sector's masters, and what happens when they cannot settle it."""

import json
from itertools import product
from random import Random
from zipfile import ZipFile

import numpy as np
import pytest
import sympy

from sailir_core import api
from sailir_core.arithmetic.montgomery import Modulus
from sailir_core.arithmetic.sparse import System
from sailir_core.family.sectors import sectors
from sailir_core.masters import sector_masters
from sailir_core.masters.critical_points import critical_points
from sailir_core.masters.groebner import PolynomialRows, solutions
from sailir_core.masters.sector_masters import settle
from tests.plain import RandomFamily, options_at, point_of

PRIME = 2**61 - 1


def sunrise(*masses):
    lines = ", ".join(f"[{q}, {m}]" for q, m in zip(["k", "l", "k+l+p", "k+p", "l+p"], [*masses, 0, 0], strict=True))
    return api.parse_family(
        f"integralfamilies: [{{name: f, loop_momenta: [k, l], top_level_sectors: [7], propagators: [{lines}]}}]",
        "kinematics: {incoming_momenta: [p], kinematic_invariants: [[s, 2], [a, 2], [b, 2], [c, 2]],"
        " scalarproduct_rules: [[[p, p], s]]}",
    )


@pytest.mark.parametrize("seed", range(25))
def test_solutions_are_counted_as_sympy_does(seed):
    random, modulus, symbols = Random(seed), Modulus.of(PRIME), sympy.symbols("x y z")
    monomials = [powers for powers in product(range(3), repeat=3) if sum(powers) <= 3]
    chosen = [random.sample(range(len(monomials)), 3) for _ in range(random.choice((3, 3, 4)))]
    factors = [[random.randint(1, 9) for _ in own] for own in chosen]
    rows = System(
        3 * np.arange(len(chosen) + 1), np.int32(chosen).ravel(), modulus.encode(np.ravel(factors).tolist()), 0
    )
    plain = [{monomials[m]: c for m, c in zip(*row, strict=True)} for row in zip(chosen, factors, strict=True)]
    basis = sympy.groebner([sympy.Poly(each, symbols) for each in plain], symbols, order="grevlex")
    leads = np.array([each.monoms("grevlex")[0] for each in basis.polys])
    standard = [powers for powers in product(range(28), repeat=3) if not (leads <= powers).all(axis=1).any()]
    expected = None if any(27 in powers for powers in standard) else len(standard)
    assert solutions(PolynomialRows(rows, np.int8(monomials)), modulus) == expected


@pytest.mark.parametrize(("masses", "count"), [("abc", 4), ("ab0", 3), ("a00", 2), ("000", 1)])
def test_the_sunrise_has_its_known_number_of_masters_by_both_methods(masses, count):
    [family] = sunrise(*masses).families.values()
    assert (critical_points(family, 7), len(settle(family, 7).integrals)) == (count, count)


@pytest.mark.parametrize("seed", range(12))
def test_the_solve_alone_finds_the_same_masters(seed, monkeypatch):
    counted, alone = (next(iter(RandomFamily(seed).topology().families.values())) for _ in range(2))
    below = sectors(counted).below(*counted.top_sectors)
    expected = [settle(counted, sector) for sector in below]
    monkeypatch.setattr(sector_masters, "critical_points", lambda *_: None)
    assert [settle(alone, sector) for sector in below] == expected
    assert all(masters.settled for masters in expected)


def test_a_regulator_brings_back_a_point_from_infinity(shared):
    [family] = api.load_family(shared / "hard" / "kira_topo5").families.values()
    masters, settled = settle(family, 60)
    assert (critical_points(family, 60), len(masters), settled) == (1, 2, True)


def test_a_count_that_is_not_settled_is_said_so_and_not_stored(tmp_path, monkeypatch):
    options, target = options_at(point_of(sunrise(*"abc")), book=tmp_path), [api.Integral("f", (1, 1, 1, -2, 0))]
    with monkeypatch.context() as patch:
        patch.setattr(sector_masters, "MAX_HEIGHT", 1)
        assert any(
            "sector 7 of f could not be settled" in n for n in api.reduce(sunrise(*"abc"), target, options).notes
        )
    result = api.reduce(sunrise(*"abc"), target, options)
    assert (result.notes, result.reductions[0].status) == ((), "reduced")


def test_the_masters_of_an_old_book_are_found_again(tmp_path):
    options, target = options_at(point_of(sunrise(*"abc")), book=tmp_path), [api.Integral("f", (1, 1, 1, -2, 0))]
    expected, [path] = api.reduce(sunrise(*"abc"), target, options), tmp_path.glob("*.book")
    with ZipFile(path) as book:
        pages, stamp = {name: json.loads(book.read(name)) for name in book.namelist()}, book.comment
    with ZipFile(path, "w") as book:
        book.comment = stamp
        for name, page in pages.items():
            book.writestr(
                name, json.dumps({"masters": page["masters"][:1], "plans": [], "explored": [], "telling": False})
            )
    assert api.reduce(sunrise(*"abc"), target, options).reductions == expected.reductions
