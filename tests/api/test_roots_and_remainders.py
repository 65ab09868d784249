"""Square roots at special values, the remainders of series, and names in values that could mean two things."""

import json
import re
from fractions import Fraction

import pytest

from sailir_core import api
from tests.api.test_points import scanned
from tests.api.test_series import asked, reduced, rules

CANONICAL = "g1 = eps*bubble[2,0]; g2 = eps*sqrt(s*(s-4*m2))*bubble[2,1];"
VELOCITY = "g1 = eps*bubble[2,0]; g2 = eps*s*sqrt(1-4*m2/s)*bubble[2,1];"
LANDAU = "s=-m2*(1-x)^2/x,d=7"


def test_no_two_remainders_are_the_same_in_form(topology):
    runs = [("bubble[2,0] bubble[3,0] bubble[2,1]", "m2=1"), ("bubble[2,0]", "m2=2"), ("bubble[4,0]", "m2=1")]
    text = "".join(api.export(reduced(topology("bubble"), *run, expand=0), "form") for run in runs)
    assert len({*re.findall(r"Order\([0-9]+\)", text)}) == text.count("Order") == 6


@pytest.mark.parametrize("second", ["2+O[eps]", "1+O[eps]"])
def test_remainders_in_a_sum_do_not_cancel(topology, second):
    result = reduced(topology("bubble"), f"a = bubble[1,0]*(1+O[eps]) - bubble[0,1]*({second})", expand=2)
    [value] = rules(result)[0].values()
    first, other = value.terms[1].used
    assert value.terms[1].substituted({first: Fraction(3), other: Fraction(1)}) in (2, -2)
    assert api.export(result, "form").count("Order(") == 3


@pytest.mark.parametrize(("at", "mass"), [(",m2=1", 1), ("", -2)])
def test_a_root_has_one_sign_however_the_values_come(topology, at, mass):
    given = topology("bubble"), "bubble[1,1]"
    [whole] = rules(reduced(*given, LANDAU + at, VELOCITY))
    for xs in (["1/2"], ["1/2", "3", "-1/3"]):  # Only the second has a tape.
        table = "x m2\n" + "".join(f"{x} {mass}\n" for x in xs)
        for x, result in zip(xs, scanned(asked(*given, LANDAU + at, VELOCITY), table), strict=True):
            expected = {name: c.substituted({"x": Fraction(x), "m2": Fraction(mass)}) for name, c in whole.items()}
            assert rules(result) == [expected] == rules(reduced(*given, f"{LANDAU},m2={mass},x={x}", VELOCITY))


@pytest.mark.parametrize(("at", "masters"), [("s=4*m2", CANONICAL), ("s=0", CANONICAL), ("s=0", VELOCITY)])
def test_the_root_of_a_master_that_is_not_needed_does_no_harm(topology, at, masters):
    result = reduced(topology("bubble"), "bubble[2,0]", at + ",d=5", masters)
    assert rules(result) == [{"g1": -2}]


@pytest.mark.parametrize(
    ("factor", "at", "expected"),
    [
        ("1/(1+sqrt(s))", "s=1", "1/2"),
        ("1/(1+sqrt(s))", "s=4", "1/3"),
        ("1/(1+sqrt(s))", "", "(sqrt(s)-1)/(s-1)"),
        ("1/(1+sqrt(1-4*m2/s))", "s=4*m2", "1"),
        ("1/(1+sqrt(1-(m2-1)/s))", "m2=1", "1/2"),
        ("1/(sqrt(s)+sqrt(m2))", "s=2,m2=2", "sqrt(2)/4"),
        ("1/(sqrt(s)+2*sqrt(m2))", "s=8,m2=2", "sqrt(2)/8"),
        ("1/(sqrt(s)+2*sqrt(m2))", "s=4*m2", "sqrt(m2)/m2/4"),
    ],
)
def test_a_conjugate_brings_no_pole(topology, factor, at, expected):
    bubble = topology("bubble")
    result = reduced(bubble, f"a = {factor}*bubble[1,0]", at)
    assert rules(result) == [{"bubble[1,0]": api.parse_targets(f"b = {expected}*bubble[1,0]", bubble)[0].terms[0][1]}]
    assert api.load_result(api.export(result, "json"), bubble).reductions == result.reductions


@pytest.mark.parametrize(
    ("target", "at", "masters"),
    [("a = bubble[2,1]/(1+sqrt(s))", "s=1", ""), ("bubble[1,1]", LANDAU + ",m2=1,x=1/2", VELOCITY)],
)
def test_certificates_take_the_same_roots(topology, tmp_path, target, at, masters):
    arguments = asked(topology("bubble"), target, at, masters)
    api.certificate(arguments[0], api.reduce(*arguments), arguments[2], tmp_path / "proof")
    assert api.verify(tmp_path / "proof")


def test_a_new_symbol_may_have_a_value(topology):
    given = topology("bubble"), "a = x*bubble[2,1]"
    assert rules(reduced(*given, "s=x*m2,x=2")) == rules(reduced(given[0], "a = 2*bubble[2,1]", "s=2*m2"))


@pytest.mark.parametrize(
    ("target", "at", "masters", "message"),
    [
        ("a = I^2*bubble[1,0]", "m2=1-I/100", "", "cannot hold 'I', the imaginary unit"),
        ("a = eps*bubble[1,0]", "d=3-2*ep", "", "not clear what eps means"),
        ("bubble[2,0]", "d=3-2*ep,ep=1/3", CANONICAL, "not clear what eps means"),
        ("a = sqrt(s*(s-4*m2))*bubble[1,1]", "m2=0", "", "no definite sign"),
        ("a = bubble[1,0]/(1-sqrt(s))", "s=1", "", "has a pole"),
        ("a = bubble[1,0]/(sqrt(s)-2*sqrt(m2))", "s=8,m2=2", "", "has a pole"),
        ("a = bubble[1,0]/(sqrt(s)*sqrt(m2)+sqrt(s*m2))", "", "", r"zero for some signs of sqrt\(m2\), sqrt"),
        ("a = bubble[1,0]/(sqrt(s)*sqrt(m2)+sqrt(m2*(1+m2)))", "s=1+m2", "", "zero for some signs"),
        ("a = bubble[1,0]/((sqrt(s)^2-s)*(1+sqrt(m2)))", "", "", "it divides by zero"),
        ("bubble[2,0]", "s=0", "g = sqrt(s)*bubble[2,0];", "has a pole"),
        ("a = (bubble[1,1]-bubble[2,0])/s", "s=0", "", "a factor in the sum a has a pole at s=0. It may cancel"),
    ],
)
def test_refusals(topology, target, at, masters, message):
    with pytest.raises(api.InputError, match=message):
        reduced(topology("bubble"), target, at, masters)


def test_eps_is_as_ambiguous_at_points(topology):
    with pytest.raises(api.InputError, match="not clear what eps means"):
        scanned(asked(topology("bubble"), "a = eps*bubble[1,0]", "d=3-2*ep"), "ep s m2\n1/3 1 1")
    assert rules(reduced(topology("bubble"), "a = eps*bubble[1,0]", "d=4-2*ep,ep=3")) == [{"bubble[1,0]": 3}]


def test_an_empty_series_needs_the_poles_of_its_master(topology):
    assert set(reduced(topology("bubble"), "bubble[2,1]", expand=-2).orders.values()) == {-1}


def test_a_job_keeps_the_sign_of_a_root(topology):
    text = "jobs: [{reduce_sectors: {select_integrals: {select_mandatory_list: [[bubble, list]]}}}]"
    texts = {"at": (LANDAU + ",m2=1,x=1/2", None), "preferred": (VELOCITY, None)}
    texts["read_job"] = lambda family: api.parse_job(text, family, {"list": "bubble[1,1]"}.__getitem__)
    result = api.reduce(*api.read_request(topology("bubble"), api.Options(strategy="exact"), **texts).prepared())
    assert rules(result) == [{"g2": Fraction(-1, 2), "g1": Fraction(-1, 6)}]


@pytest.mark.parametrize(
    ("factor", "at"),
    [
        ("1/(sqrt(s)+sqrt(m2))", "s=2,m2=8"),
        ("1/(sqrt(s)+sqrt(m2))", "s=-3,m2=-27"),
        ("1/(sqrt(s)+sqrt(m2))", "s=9*m2"),
        ("1/(sqrt(s)*sqrt(m2)+sqrt(6))", "s=2,m2=3"),
        ("sqrt(s)+3*sqrt(m2)", "s=(1-x)^2,m2=(1+x)^2,x=0"),
    ],
)
def test_certificates_take_roots_that_are_related_only_at_the_values(topology, tmp_path, factor, at):
    for d in (11, 12, 13, 15):  # Each draws other signs.
        arguments = asked(topology("bubble"), f"f = ({factor})*bubble[2,1];", f"{at},d={d}/7")
        api.certificate(arguments[0], api.reduce(*arguments), arguments[2], tmp_path / "proof")
        assert api.verify(tmp_path / "proof", arguments[0])


def test_a_certificate_cannot_give_a_root_any_value(topology, tmp_path):
    arguments, path = asked(topology("bubble"), "f = bubble[2,1]/(1+sqrt(s));", "s=4"), tmp_path / "proof"
    api.certificate(arguments[0], api.reduce(*arguments), arguments[2], path)
    header, rest = path.read_text().split("\n", 1)
    path.write_text(json.dumps(json.loads(header) | {"signed_roots": {"sqrt(s)": "3"}}) + "\n" + rest)
    assert "has another square" in api.verify(path).reason
