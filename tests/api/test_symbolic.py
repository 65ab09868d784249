import random
from fractions import Fraction

import pytest
import sympy

from sailir_core import api
from sailir_core.api import coefficient_sympy, record_tape, to_sympy
from sailir_core.arithmetic.rational import Field, Point, residue

BOX = api.load_family(api.examples()["box"])
TARGETS = api.parse_targets("box[2,1,1,1]\nbox[1,1,0,0]\nbox[3,1,2,-2]", BOX)
PRIME = 2**31 - 1


def test_a_result_as_sympy_objects():
    d, s, t = sympy.symbols("d s t")
    found = to_sympy(api.reduce(BOX, TARGETS, api.Options(strategy="exact", symmetries=False)))
    expected = {"box[1,1,1,1]": -(d - 5) / s, "box[0,1,0,1]": 4 * (d - 3) * (d - 5) / (s * t**2 * (d - 6))}
    assert {str(master) for master in found[TARGETS[0]]} == set(expected)
    assert all(sympy.cancel(c - expected[str(master)]) == 0 for master, c in found[TARGETS[0]].items())
    assert found[TARGETS[1]] == {}


def test_names_that_mean_something_to_sympy_stay_symbols():
    field = Field(["E", "I", "lambda"])
    e, i, letter = map(sympy.Symbol, field.symbols)
    assert (
        coefficient_sympy((field.symbol("I") ** 2 + field.symbol("E")) / field.symbol("lambda")) == (i**2 + e) / letter
    )
    assert (coefficient_sympy(field(Fraction(-2, 3))), coefficient_sympy(7)) == (sympy.Rational(-2, 3), 7)


@pytest.mark.parametrize("at", [{}, {"s": Fraction(3, 2)}])
def test_a_tape_gives_the_symbolic_result_at_many_points(at):
    options, rng = api.Options(at=at, strategy="exact", threads=2), random.Random(0)
    tape, result = record_tape(BOX, TARGETS, options), api.reduce(BOX, TARGETS, options)
    symbolic = {(r.target, master): c for r in result.reductions for master, c in r.terms.items()}
    assert tape.coefficients == tuple(symbolic)
    points = [{name: Fraction(rng.randint(-(10**12), 10**12), 77) for name in tape.symbols} for _ in range(70)]
    residues = [Point({name: residue(x, PRIME) for name, x in (at | point).items()}, PRIME) for point in points]
    assert tape.evaluate(points, PRIME).tolist() == [[c.at(point) for c in symbolic.values()] for point in residues]
    assert tape.evaluate([], PRIME).shape == (0, len(symbolic))


@pytest.mark.parametrize(
    ("point", "prime", "message"),
    [
        ({"d": 6, "s": 1, "t": 2}, PRIME, "divides by zero at d=6,s=1,t=2"),
        ({"d": 99, "s": 1}, PRIME, "a value for each of d, s, t"),
        ({"d": Fraction(1, PRIME), "s": 1, "t": 2}, PRIME, "no residue"),
        ({"d": 6, "s": 1, "t": 2}, 2**61 - 1, "divides by zero at d=6,s=1,t=2"),
        ({"d": 99, "s": 1, "t": 0}, PRIME, "scaleless at d=99,s=1,t=0"),
        ({"d": 99, "s": 1, "t": 2}, 2**64 - 59, r"below 2\^63"),
        ({"d": 99, "s": 1, "t": 2}, 2**32 + 1, "not a prime"),
    ],
)
def test_a_tape_refuses_what_it_cannot_evaluate(point, prime, message):
    tape = record_tape(BOX, TARGETS, api.Options(strategy="exact"))
    with pytest.raises(api.InputError, match=message):
        tape.evaluate([{"d": 101, "s": 3, "t": 7}, point], prime)
