"""Values that are expressions, and Laurent series."""

import json
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import pytest
import sympy

from sailir_core import api
from sailir_core.arithmetic.series import by_powers

SAMPLES = Path(__file__).parents[1] / "formats"
REFERENCE = ["box", "bubble2m", "cutbubble", "doublebox", "hqet", "npdoublebox", "phasespace", "sunrise", "trianglebox"]


def asked(topology, targets, at="", preferred="", symbols="", **options):
    options = api.Options(strategy="exact", **options)
    texts = {"at": (at, None), "preferred": (preferred, None), "symbols": (symbols, None)}
    return api.read_request(topology, options, [(targets, None)], **texts).prepared()


def reduced(*arguments, **options):
    return api.reduce(*asked(*arguments, **options))


def rules(result):
    return [{str(master): x for master, x in rule.terms.items()} for rule in result.reductions]


def lowest_power(value, name="eps"):
    return min(by_powers(value.numerator, name)) - min(by_powers(value.denominator, name))


def assert_expanded(series, exact):
    symbol, order = series.series
    assert series.masters == exact.masters
    for found, whole in zip(rules(series), rules(exact), strict=True):
        assert found.keys() == whole.keys()
        for master, x in found.items():
            assert all(power <= order and symbol not in term.used for power, term in x.terms.items())
            rest = x - whole[master].substituted(series.at)
            assert not rest or lowest_power(rest, symbol) > order


@pytest.mark.parametrize("name", REFERENCE)
def test_series_agree_with_the_expanded_exact_result(shared, name):
    topology, targets = api.load_family(shared / "reference" / name), shared / "reference" / name / "targets.txt"
    assert_expanded(reduced(topology, targets.read_text(), expand=1), reduced(topology, targets.read_text()))


@pytest.mark.parametrize("at", ["", "d=3-2*eps", "d=4+ep,t=-s*x", "s=1+eps", "d=4-2*eps+eps^2"])
@pytest.mark.parametrize("order", [-1, 2])
def test_the_poles_of_a_sum_and_a_basis_come_before_the_cut(topology, at, order):
    eps = "ep" if "+ep," in at else "eps"
    texts = f"a = box[2,1,1,1]/{eps}^2 + box[1,1,1,-1]/(d-4); box[1,2,1,1]", at, f"box[0,2,0,1]*({eps}^3)"
    series = reduced(topology("box"), *texts, expand=order)
    assert_expanded(series, reduced(topology("box"), *texts))
    assert series.orders[series.masters[0]] == order + 2


def test_eps_follows_the_dimension(topology):
    for at, value in [("d=3", Fraction(1, 2)), ("eps=1/3", Fraction(1, 3))]:
        assert rules(reduced(topology("box"), "a = eps*box[1,1,1,1]", at)) == [{"box[1,1,1,1]": value}]
    for at, text in [("", "-(d-4)/2"), ("d=3-2*eps", "eps"), ("d=4-2*e", "e")]:
        [rule] = rules(reduced(topology("box"), "a = eps*box[1,1,1,1]", at))
        assert sympy.sympify(text, {"e": sympy.Symbol("e")}) - api.coefficient_sympy(rule["box[1,1,1,1]"]) == 0


def test_eps_cancels_a_pole_at_four_dimensions(topology):
    texts = "a = eps*box[1,1,1,1]; b = (4-d)/2*box[1,1,1,1];", "eps=0", "box[1,1,1,1]*(eps)"
    assert rules(reduced(topology("box"), *texts)) == [{"BASISLC[1]": 1}] * 2


def test_a_master_whose_series_is_empty_is_kept(topology):
    result = reduced(topology("box"), "a = eps^3*box[1,1,1,1] + box[1,0,1,0]/eps", expand=1)
    assert api.export(result, "text").splitlines()[1:3] == [
        "  + box[1,1,1,1] * (0 + O(eps^2))",
        "  + box[1,0,1,0] * (1/eps + O(eps^2))",
    ]
    assert list(result.orders.values()) == [-1, 2]


@pytest.mark.parametrize("at", ["t=-s", "s=x^2,t=1/x,d=4-2*eps", "t=-s,s=3", "t=s*x/(1-x)"])
def test_expressions_give_the_general_result_along_them(topology, at):
    found, general = (reduced(topology("box"), "box[2,1,2,-1] box[2,2,1,1]", text) for text in (at, ""))
    assert rules(found) == [{m: x.substituted(found.at) for m, x in rule.items()} for rule in rules(general)]


@pytest.mark.parametrize(("at", "numbers"), [("s=4*m2", "s=12,m2=3"), ("s=4*x,m2=x", "s=12,m2=3")])
def test_an_expression_may_make_the_family_special(topology, tmp_path, at, numbers):
    arguments = asked(topology("bubble"), "a = s*eps*bubble[2,1]", at)
    found, expected = api.reduce(*arguments), reduced(topology("bubble"), "a = s*eps*bubble[2,1]", numbers)
    assert [*map(str, found.masters)] == ["bubble[1,0]"]
    assert "the family with these values is reduced" in found.notes[0]
    assert [{m: x.substituted({"m2": 3, "x": 3}) for m, x in rules(found)[0].items()}] == rules(expected)
    api.certificate(arguments[0], found, arguments[2], tmp_path / "proof")
    assert api.verify(tmp_path / "proof", topology("bubble"))


def test_the_papers_method_confirms_a_result_along_an_expression(topology):
    family, targets, options = asked(topology("bubble"), "bubble[2,1]", "d=4-2*eps,s=x*m2")
    found = api.reduce(family, targets, replace(options, strategy="paper", threads=1))
    assert rules(found) == rules(api.reduce(family, targets, options))


@pytest.mark.parametrize(
    ("at", "options", "message"),
    [
        ("s=t,t=s+1", {}, "the value of s depends on itself"),
        ("s=1/(t-1),t=1", {}, "divides by zero"),
        ("d=s", {}, "the value of d cannot hold s"),
        ("s=k", {}, "the name k is already in use"),
        ("d=4,eps=0", {}, "not for both"),
        ("d=3-2*eps,eps=1/3", {}, "write as in d=3-2.ep,ep=1/3"),
        ("s=__import__('os')", {}, "has no meaning"),
        ("d=5", {"expand": 0}, "there is no eps to expand in"),
        ("", {"expand": 101}, "from -100 to 100"),
        ("d=5,s=1,t=2", {"expand": 0, "prime": 1009}, "a series cannot be given modulo a prime"),
        ("d=5,s=1,t=x", {"prime": 1009}, "needs a number for every symbol: give t"),
    ],
)
def test_bad_values_get_one_message(topology, at, options, message):
    with pytest.raises(api.InputError, match=message):
        reduced(topology("box"), "box[2,1,1,1]", at, **options)


def test_a_tape_takes_eps_in_a_sum_but_no_series(topology, tmp_path):
    arguments = asked(topology("box"), "a = box[1,1,1,1]/eps")
    api.record_tape(*arguments).save(tmp_path / "tape")
    tape = api.Tape.load(tmp_path / "tape")
    assert tape.evaluate([{"d": 3, "s": 1, "t": 2}], 1009).tolist() == [[2]]
    assert tape.coefficients[0][0] == arguments[1][0]
    with pytest.raises(api.InputError, match="gives no series"):
        api.record_tape(*asked(topology("box"), "box[1,1,1,1]", expand=0))
    with pytest.raises(api.InputError, match="can carry CF along"):
        api.record_tape(*asked(topology("box"), "a = CF*box[1,1,1,1]", symbols="CF"))


def test_the_stored_series_opens_and_is_written_again(topology):
    text = (SAMPLES / "result_v2.json").read_text()
    result = api.load_result(text, topology("bubble"))
    assert api.export(result, "json") == text
    assert api.verify(SAMPLES / "certificate_v3.jsonl", topology("bubble"), SAMPLES / "result_v2.json")


def test_parts_join_to_the_whole_series(topology):
    family, targets, options = asked(topology("box"), "a = CF*box[2,1,1,1]/eps; box[1,2,1,1]", symbols="CF", expand=0)
    packs = [api.pack(api.reduce_part(family, targets, options, part, 2)) for part in range(2)]
    joined = json.loads("".join(api.packed_json(api.join_parts(family, targets, options, packs))))
    whole = json.loads(api.export(api.reduce(family, targets, options), "json"))
    assert joined | {"stats": None} == whole | {"stats": None}


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("text", "  + box[1,1,1,1] * ((1/s)/eps + (2/s) + O(eps^1))\n"),
        ("json", '"box[1,1,1,1]": "(1/s)/eps + (2/s)"'),
        ("mathematica", " + box[1,1,1,1]*((1/s)/eps + (2/s) + O[eps]^1)\n"),
        ("form", " + box(1,1,1,1)*(eps^-1*num(1)*den(s)\n   + num(2)*den(s)\n   + eps^1*Order("),
        ("latex", r"\left(\frac{1}{s}\,{\epsilon}^{-1}+\frac{2}{s}+\mathcal{O}({\epsilon})\right)"),
    ],
)
def test_a_series_is_written_order_by_order(topology, name, expected):
    text = api.export(reduced(topology("box"), "a = box[2,1,1,1]/eps", expand=0), name)
    assert expected in text
    assert name == "json" or " is needed through eps^1" in text


def test_a_certificate_proves_a_series_and_no_other(topology, tmp_path):
    family, targets, options = asked(topology("box"), "a = box[2,1,1,1]/eps; box[1,1,1,1]", "t=x*s", expand=1)
    result, path = api.reduce(family, targets, options), tmp_path / "proof"
    api.certificate(family, result, options, path)
    assert api.verify(path, family)
    text = path.read_text()
    for old, new in [("(2/s)", "(3/s)"), ('"order": 1', '"order": 2'), ("4-2*eps", "4-eps")]:
        path.write_text(text.replace(old, new, 1))
        assert not api.verify(path)
