"""Bases with square roots, eps-forms and their letters, and shifts of the dimension."""

from dataclasses import replace

import numpy
import pytest
import sympy

from sailir_core import api
from sailir_core.api.letters import Alphabet
from tests.api.test_series import asked, reduced, rules

BUBBLE = "bubble[2,0]*(eps)\n\nbubble[2,1]*(eps*sqrt(s*(s-4*m2)))"
DOUBLEBOX = """
f1 = eps^2*s*doublebox[2,0,0,2,0,0,1,0,0];
f2 = eps^2*t*doublebox[0,2,0,0,2,0,1,0,0];
f3 = eps^2*s^2*doublebox[2,0,1,2,0,1,0,0,0];
f4 = eps^3*s*doublebox[0,1,0,1,0,1,2,0,0];
f5 = eps^4*(s+t)*doublebox[1,1,0,1,1,0,1,0,0];
f6 = eps^3*s*t*doublebox[1,1,1,0,1,0,2,0,0];
f7 = eps^4*s^2*t*doublebox[1,1,1,1,1,1,1,0,0];
f8 = eps^4*s^2*doublebox[1,1,1,1,1,1,1,-1,0];
"""
# A box of equal masses with light-like legs, which has three roots.
MASSIVE = api.parse_family(
    (api.examples()["box"] / "config" / api.FAMILIES).read_text().replace(", 0]", ", m2]"),
    (api.examples()["box"] / "config" / api.KINEMATICS).read_text().replace("- [t, 2]", "- [t, 2]\n    - [m2, 2]"),
)
THREE_ROOTS = """
f1 = eps*box[2,0,0,0];
f2 = eps*s*Sqrt[1-4*m2/s]*box[2,0,1,0];
f3 = eps*sqrt(t*(t-4*m2))*box[0,2,0,1];
f4 = eps^2*s*box[1,1,1,0];
f5 = eps^2*t*box[1,1,0,1];
f6 = eps^2*(s*t*(s*t-4*m2*(s+t)))^(1/2)*box[1,1,1,1];
"""


def derived(topology, by, preferred, at="", **options):
    family, _, options = asked(topology, "", at, preferred, **options)
    return api.derive(family, by.split(","), options)


def assert_dlogs(result, by):
    """SymPy finds every entry, over eps, among the sums of the letters' dlogs."""
    letters, terms = [sympy.sympify(text) for text in result.letters], api.to_sympy(result)
    rows = {str(target): own for target, own in terms.items()}
    entries = [
        [rows[f"diff[{a},{x}]"].get(b, sympy.S.Zero) for x in by] for a in result.masters for b in result.masters
    ]
    dlogs = [[letter.diff(x) / letter for x in by] for letter in letters]
    names = sympy.symbols("s t m2 x")
    points = [(-2 - n * n, -7 - 3 * n, 1 + n % 3, n + 2) for n in range(len(letters) + 1)]

    def rank(forms):
        at = sympy.lambdify([*names, *sympy.symbols("d eps")], forms, "cmath")
        values = numpy.hstack([at(*point, 2, 1) for point in points])
        return numpy.linalg.matrix_rank(values, 1e-11)

    assert rank(dlogs) == len(letters) == rank(dlogs + [form for form in entries if any(form)])


def test_the_massive_bubble_comes_out_in_eps_form(topology, tmp_path):
    result = derived(topology("bubble"), "s,m2", BUBBLE, "d=4-2*eps")
    assert {str(master): api.coefficient_text(x) for master, x in result.reductions[0].terms.items()} == {
        "BASISLC[2]": "-eps/(s-4*m2)",
        "BASISLC[1]": "(eps/(s*(s-4*m2)))*sqrt(s*(s-4*m2))",
    }
    assert result.letters[:2] == ("m2", "s-4*m2")
    assert result.notes[-1].startswith("The system is in eps-form")
    assert_dlogs(result, ["s", "m2"])
    assert api.load_result(api.export(result, "json"), topology("bubble")) == result
    family, _, options = asked(topology("bubble"), "", "d=4-2*eps", BUBBLE)
    api.certificate(family, result, options, tmp_path / "proof")
    assert api.verify(tmp_path / "proof", family)


def test_the_double_box_comes_out_in_eps_form(topology):
    result = derived(topology("doublebox"), "s,t", DOUBLEBOX)
    assert sorted(map(str, result.masters)) == [f"f{n}" for n in range(1, 9)]
    assert result.letters == ("s", "t", "s+t")


@pytest.mark.parametrize(("by", "at"), [("s,t,m2", ""), ("s,t", "m2=1,d=4-2*eps")])
def test_letters_with_two_roots(by, at):
    result = derived(MASSIVE, by, THREE_ROOTS, at)
    assert sum(letter.count("sqrt") == 4 for letter in result.letters) == 2
    assert_dlogs(result, by.split(","))


def test_a_new_variable_rationalises_the_root(topology):
    result = derived(topology("bubble"), "x", BUBBLE, "s=-m2*(1-x)^2/x")
    assert result.letters == ("x", "x+1")
    assert "At these values, sqrt(s*(s-4*m2)) is taken as (m2*x^2-m2)/x." in result.notes
    assert (result.roots, result.verdict) == ({"sqrt(s*(s-4*m2))": "(m2*x^2-m2)/x"}, result.notes[-1])
    assert api.load_result(api.export(result, "json"), topology("bubble")) == result
    assert_dlogs(result, ["x"])
    for format in ("text", "mathematica", "form", "latex"):
        assert "is taken as (m2*x^2-m2)/x." in "".join(api.export(replace(result, notes=()), format))


def test_other_systems_are_not_called_eps_forms(topology):
    for preferred, note in [
        ("", "The system is not in eps-form"),
        (BUBBLE.replace("sqrt(s*(s-4*m2))", "s"), "The system is not in eps-form"),
    ]:
        result = derived(topology("bubble"), "s", preferred)
        assert (result.letters, result.notes[-1][: len(note)]) == (None, note)
    for at, options in [("d=5", {}), ("s=5", {}), ("", {"expand": 1})]:
        result = derived(topology("bubble"), "s", BUBBLE, at, **options)
        assert result.letters is None
        assert "eps-form" not in "".join(result.notes)


def test_a_double_pole_is_no_dlog():
    field = api.load_family(api.examples()["box"]).kinematics.field
    s, t = map(field.symbol, "st")
    for form, roots in [([1 / s**2], ()), ([t / s], ()), ([1 / (s**3 - t)], ("sqrt(s^3-t)",))]:
        alphabet = Alphabet(field, ["s"], lambda: None)
        alphabet.add(form, roots)
        assert not alphabet.complete


@pytest.mark.parametrize(("at", "root"), [("s=-1,m2=2", "3"), ("s=2,m2=1", "sqrt(-4)"), ("m2=1", "sqrt(s*(s-4))")])
def test_values_go_into_the_roots(topology, tmp_path, at, root):
    arguments = asked(topology("bubble"), "bubble[2,1]", f"{at},d=2", BUBBLE)
    result = api.reduce(*arguments)
    assert sympy.simplify(api.coefficient_sympy(rules(result)[0]["BASISLC[2]"]) * sympy.sympify(root)) == 1
    assert rules(api.load_result(api.export(result, "json"), topology("bubble"))) == rules(result)
    api.certificate(arguments[0], result, arguments[2], tmp_path / "proof")
    assert api.verify(tmp_path / "proof")


@pytest.mark.parametrize(
    ("preferred", "at", "message"),
    [
        ("f = sqrt(s)*bubble[2,1] + bubble[1,1];", "", "must be one factor of all its terms"),
        ("bubble[1,1]*sqrt(k.p)", "", "only numbers and invariants, and not 'k.p'"),
        ("bubble[1,1]*sqrt(s-1)", "s=1", "has a pole at s=1"),
        ("dim[bubble[1,1],d+1]", "", "by an even number"),
    ],
)
def test_a_bad_master_gets_one_message(topology, preferred, at, message):
    with pytest.raises(api.InputError, match=message):
        reduced(topology("bubble"), "bubble[2,1]", at, preferred)


def test_a_master_in_a_symbol_that_stands_for_invariants_is_not_derived(topology):
    with pytest.raises(api.InputError, match="which holds u; write it in the invariants"):
        derived(topology("box"), "s", "box[1,1,1,1]*(u)", "u=-s-t", symbols="u")


def massless_bubble(a, b, d):
    """Of lines k^2 and (k+p)^2, with the measure d^dk / (i pi^(d/2)), over (-p^2)^(d/2-a-b)."""
    g, h = sympy.gamma, d / 2
    return (-1) ** (a + b) * g(h - a) * g(h - b) * g(a + b - h) / (g(a) * g(b) * g(d - a - b))


@pytest.mark.parametrize("by", [-4, -2, 0, 2, 4])
def test_shifts_agree_with_closed_forms(topology, by):
    d, s, m2, h = sympy.Rational(41, 7), -3, 5, sympy.Rational(41 + 7 * by, 14)

    def sunrise(d):
        return massless_bubble(1, 1, d) * massless_bubble(1, 2 - d / 2, d) / (-1) ** (2 - d / 2) * (-s) ** (d - 3)

    for name, indices, at, ratio in [
        ("bubble", "1,0", f"m2={m2}", sympy.gamma(1 - h) / sympy.gamma(1 - d / 2) * m2 ** (h - d / 2)),
        ("box", "1,0,1,0", "t=2", massless_bubble(1, 1, 2 * h) / massless_bubble(1, 1, d) * (-s) ** (h - d / 2)),
        ("doublebox", "1,0,0,1,0,0,1,0,0", "t=2", sunrise(2 * h) / sunrise(d)),
    ][: 3 if by < 4 else 2]:
        integral = f"{name}[{indices}]"
        [rule] = rules(reduced(topology(name), f"dim[{integral},d{by:+}]", f"d={d},s={s},{at}", integral))
        assert float(rule[integral].number()) == pytest.approx(complex(ratio), rel=1e-12)


@pytest.mark.parametrize(("name", "indices"), [("sunrise", "2,1,1,-1,0"), ("doublebox", "1,1,1,1,1,1,1,0,0")])
def test_lowering_undoes_raising(topology, name, indices):
    integral, at = f"{name}[{indices}]", "d=41/7,s=3," + ("m2=5" if name == "sunrise" else "t=5")
    [raised] = api.parse_targets(f"dim[{integral},d+2]", topology(name))
    lower = {"d": topology(name).kinematics.field.symbol("d") - 2}
    sums = " + ".join(f"({x.substituted(lower)})*dim[{i},d-2]" for i, x in raised.terms)
    there_and_back, plain = rules(reduced(topology(name), f"a = {sums}; {integral}", at))
    assert there_and_back == plain


def test_a_scalar_product_is_part_of_a_shifted_integral(topology):
    a, b = rules(reduced(topology("bubble"), "a = (k.k-m2)*dim(bubble(2,1),d-2); dim[bubble[1,1],d-2]"))
    assert a == b


def test_a_basis_in_two_dimensions_less(topology):
    preferred = "dim[bubble[1,0],d-2]*(eps)\n\ndim[bubble[1,1],d-2]*(eps*sqrt(s*(s-4*m2)))"
    assert derived(topology("bubble"), "s", preferred).letters[0] == "s-4*m2"
    result = reduced(topology("box"), "box[1,1,1,1]", "s=1,t=2", "dim[box[1,1,1,1],d+2]")
    assert str(rules(result)[0]["dim[box[1,1,1,1],d+2]"]) == "3*d-9"  # 2*(d-3)*(s+t)/(s*t)
    assert "#   dim[box[1,1,1,1],d+2]\n" in api.export(result, "text")
    assert api.parse_preferred(api.targets_text(result.masters[:1]), topology("box")) == [result.masters[0]]


def test_a_master_that_no_equation_holds_is_stored_with_its_root():
    texts = [(api.examples()["bubble"] / "config" / name).read_text() for name in (api.FAMILIES, api.KINEMATICS)]
    tadpole = api.parse_family(texts[0].replace("[3]", "[1]"), texts[1])
    result = derived(tadpole, "s", "bubble[2,0]*(eps*sqrt(m2))")
    assert [rule.status for rule in result.reductions] == ["zero"]
    assert api.load_result(api.export(result, "json"), tadpole) == result
