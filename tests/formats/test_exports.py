import json
import os
import random
import re
import shutil
import subprocess
from dataclasses import replace
from fractions import Fraction
from math import prod
from pathlib import Path

import pytest

from sailir_core import api
from sailir_core.arithmetic.factored import Factor, Factored
from sailir_core.arithmetic.rational import Field
from sailir_core.errors import InputError
from sailir_core.formats.coefficient_text import FactoredReader
from sailir_core.formats.export.json import read_document, result_of
from sailir_core.formats.export.text import write_masters
from sailir_core.reduction.result import Reduction, Result
from sailir_core.sweep.events import Stats
from tests.plain import parse_rational

BUBBLE = api.load_family(api.examples()["bubble"])
FIELD = BUBBLE.kinematics.field
DOTTED, MASTER, TADPOLE, ZERO, HARD = api.parse_targets("[2,1] [1,1] [1,0] [0,-1] [9,9]", BUBBLE)
FIRST, SECOND = "-(d-3)/(s-4*m2)", "(d-2)/(2*m2*(s-4*m2))"
RULE = Reduction(DOTTED, "reduced", {MASTER: parse_rational(FIRST, FIELD), TADPOLE: parse_rational(SECOND, FIELD)})
RESULT = Result(
    masters=(MASTER, TADPOLE),
    reductions=(RULE, Reduction(MASTER, "master", {MASTER: FIELD(1)}), Reduction(ZERO, "zero", {})),
    at={},
    prime=None,
    symmetries=("k -> -k-p",),
    notes=("a note",),
    model=None,
    stats=Stats(episodes=3, seconds=0.25),
)
FAILED = replace(RESULT, reductions=(RULE, Reduction(HARD, "failed", {})))


@pytest.mark.parametrize(
    ("given", "text", "latex"),
    [
        ("0", "0", "0"),
        ("-6/8", "-3/4", r"-\frac{3}{4}"),
        ("3-d", "-d+3", None),
        ("d*d-9", "d^2-9", r"\left(d^{2}-9\right)"),
        ("(3-d)/s", "-(d-3)/s", r"-\frac{d-3}{s}"),
        ("1/(s*m2)", "1/(s*m2)", r"\frac{1}{s\,m_{2}}"),
        ("1/s^12", "1/s^12", r"\frac{1}{s^{12}}"),
        ("(4*d^2-32*d+60)*s/(m2^2*d-6*m2^2)", "4*s*(d-3)*(d-5)/(m2^2*(d-6))", None),
        ("(d^10-1)/(s-1)^3", "(d^10-1)/(s-1)^3", None),
    ],
)
def test_a_coefficient_is_factored_where_that_is_shorter(given, text, latex):
    value = parse_rational(given, FIELD)
    assert api.coefficient_text(value) == text
    assert latex is None or api.coefficient_latex(value) == latex


def test_a_written_coefficient_reads_back_the_same():
    rng, field = random.Random(1), Field(["d", "lambda", "m_t"])
    symbols = [field(1), *map(field.symbol, field.symbols)]

    def polynomial():
        size = rng.choice([3, 3, 2**80])
        factors = (sum(rng.randint(-size, size) * x for x in rng.sample(symbols, rng.randint(1, 2))) for _ in range(3))
        return prod(factor ** rng.randint(0, 2) for factor in factors if factor) * field(rng.choice([1, -1, 6]))

    for _ in range(300):
        value = polynomial() / polynomial()
        assert parse_rational(api.coefficient_text(value), field) == value


def test_a_reconstructed_product_is_written_without_multiplying_out():
    d, s, _ = FIELD.ring.gens()
    factors = (Factor(d**2 - 9 * d + 20), 2), (Factor(s), -3), (Factor(d - 3), -1)
    value = Factored(FIELD.ring, Fraction(-2, 3), factors)
    assert api.coefficient_text(value) == "-2*(d-4)^2*(d-5)^2/(3*s^3*(d-3))"
    assert "_expanded" not in vars(value)


def test_mathematica_has_kiras_layout():
    assert api.export(RESULT, "mathematica") == (
        f"{{\nbubble[0,-1] -> \n + 0\n,\nbubble[2,1] -> \n + bubble[1,1]*({FIRST})\n + bubble[1,0]*({SECOND})\n}}\n"
    )


def test_the_masters_file_names_sectors():
    assert "".join(write_masters([TADPOLE, MASTER, ZERO])) == "bubble[1,0]  # 1\nbubble[1,1]  # 3\nbubble[0,-1] # 0\n"


def fire_table(result, problems=None):
    text = re.sub(r"\(\*.*\*\)", "", "".join(api.export_numbered(result, "fire", problems)))
    return map(dict, json.loads(text.replace("{", "[").replace("}", "]")))


def test_a_fire_table_has_a_rule_for_every_integral():
    rules, names = fire_table(RESULT)
    assert list(names.values()) == [[1, [2, 1]], [1, [1, 1]], [1, [0, -1]], [1, [1, 0]]]
    dotted, master, zero, tadpole = names
    assert rules == {
        dotted: [[master, FIRST], [tadpole, SECOND]],
        master: [[master, "1"]],
        zero: [],
        tadpole: [[tadpole, "1"]],
    }


def test_fire_tables_agree_on_their_ids():
    (_, first), (_, second), (_, other) = fire_table(RESULT), fire_table(FAILED), fire_table(RESULT, {"bubble": 2})
    assert [first[number] for number in first if number in second] == [[1, [2, 1]], [1, [1, 1]], [1, [1, 0]]]
    assert all(first[number] == second[number] for number in first.keys() & second.keys())
    assert not first.keys() & other.keys()


def test_fire_takes_no_failed_target_for_a_master():
    rules, names = fire_table(FAILED)
    masters = [names[number][1] for number, terms in rules.items() if number in dict(terms)]
    assert masters == [[1, 1], [1, 0]]
    (failed,) = (terms for number, terms in rules.items() if names[number] == [1, [9, 9]])
    assert [(names[number], text) for number, text in failed] == [([1, []], "$Failed")]


def named(family, first, second, total="amp"):
    """A rule, a sum and a derivative, with these names for the family, two invariants and the sum."""
    field = Field(["d", first, second])
    dotted, master = api.Integral(family, (2, 1)), api.Integral(family, (1, 1))
    targets = api.Sum(total, ()), dotted, api.Sum(f"diff[{master},{first}]", ())
    terms = {master: field.symbol(first) / field.symbol(second)}
    return replace(RESULT, masters=(master,), reductions=tuple(Reduction(t, "reduced", terms) for t in targets))


def test_mathematica_gets_no_name_of_its_own_and_no_pattern():
    term = " + Global`Gamma[1,1]*(Global`E/m$t)\n"
    assert api.export(named("Gamma", "E", "m_t", "N"), "mathematica") == (
        "{\n(* E is written Global`E *)\n(* m_t is written m$t *)\n(* N is written Global`N *)\n"
        "(* Gamma is written Global`Gamma *)\n"
        f"Global`N -> \n{term},\nGlobal`Gamma[2,1] -> \n{term},\ndiff[Global`Gamma[1,1],Global`E] -> \n{term}}}\n"
    )
    rule = named("Gamma", "E", "m_t")
    assert '"Global`E/m$t"' in api.export(replace(rule, reductions=rule.reductions[1:2]), "fire")


def test_only_names_that_may_be_built_in_get_a_context():
    built_in = ["C", "D", "I", "K", "O", "Pi", "Re", "GCD", "Sum", "Log2", "NSum", "Plot3D", "TopologicalSort"]
    usual = ["A", "MW", "Mt", "Mh2", "Q2", "PL1", "NPL", "TopoA", "Family1", "gamma", "eI", "BASISLC"]
    for name in built_in + usual:
        assert (f"(Global`{name}/s)" in api.export(named("f", name, "s"), "mathematica")) == (name in built_in)


def test_a_list_may_spell_a_family_as_our_exports_do():
    families = "".join(
        f"\n- {{name: {name}, loop_momenta: [k], propagators: [[k, 1]]}}" for name in ("Gamma", "one_line")
    )
    topology = api.parse_family(f"integralfamilies:{families}", "kinematics: {kinematic_invariants: []}")
    targets = api.parse_targets("{Global`Gamma[1], one$line[2]} [one_line](3)", topology)
    assert list(map(str, targets)) == ["Gamma[1]", "one_line[2]", "one_line[3]"]


@pytest.mark.parametrize(
    ("name", "comment"),
    [
        ("mathematica", "{\n(* at d=-41/7 *)\n(* modulo 1009 *)\n"),
        ("form", "* at d=-41/7\n* modulo 1009\n"),
        ("formfill", "* at d=-41/7\n* modulo 1009\n"),
        ("fire", "} (* at d=-41/7 *) (* modulo 1009 *)\n"),
    ],
)
def test_bare_numbers_come_with_their_point_and_prime(name, comment):
    assert comment in api.export(replace(RESULT, at={"d": Fraction(-41, 7)}, prime=1009), name)


def test_json_has_the_keys_that_scripts_read():
    document = json.loads(api.export(RESULT, "json"))
    assert (document["format_version"], document["masters"]) == (1, ["bubble[1,1]", "bubble[1,0]"])
    assert document["reductions"] == [
        {"target": "bubble[2,1]", "status": "reduced", "terms": {"bubble[1,1]": FIRST, "bubble[1,0]": SECOND}},
        {"target": "bubble[1,1]", "status": "master", "terms": {"bubble[1,1]": "1"}},
        {"target": "bubble[0,-1]", "status": "zero", "terms": {}},
    ]
    assert document["stats"].keys() >= {"episodes", "plans_from_model", "plans_from_exact", "plans_from_book"}


def with_sums():
    (amplitude,) = api.parse_targets("amp = s*bubble[2,1] - bubble[1,0]/d;", BUBBLE)
    (master,) = api.parse_preferred("bubble[1,1]*(s)\nbubble[1,0]*(-1)", BUBBLE)
    reductions = (Reduction(amplitude, "reduced", {master: 1008}),)
    return replace(RESULT, masters=(master,), reductions=reductions, at={"d": Fraction(-41, 7)}, prime=1009)


@pytest.mark.parametrize("result", [RESULT, FAILED, with_sums(), replace(RESULT, masters=(), reductions=())])
def test_json_loads_back(result):
    assert api.load_result(api.export(result, "json"), BUBBLE) == result


@pytest.mark.parametrize("result", [RESULT, FAILED, replace(RESULT, reductions=(), notes=('"reductions": [\n  {',))])
def test_a_file_of_json_is_read_a_target_at_a_time(result, tmp_path):
    (tmp_path / "json").write_text(text := api.export(result, "json"))
    document = read_document(tmp_path / "json")
    assert {**document, "reductions": [*document["reductions"]]} == json.loads(text)


@pytest.mark.parametrize("name", api.FORMATS)
def test_no_writer_holds_a_whole_rule(name):
    value = FactoredReader(FIELD).evaluate(f"({(sum(FIELD.ring.gens()) + 1) ** 7})/s".replace(" ", ""))
    result = replace(RESULT, reductions=(Reduction(DOTTED, "reduced", {MASTER: value, TADPOLE: value}),))
    lengths = [*map(len, api.export_numbered(result, name))]
    assert max(lengths) < sum(lengths) / 2


def test_a_result_of_format_version_one_opens():
    path = Path(__file__).parent / "result_v1.json"
    assert api.load_result(path.read_text(), BUBBLE) == RESULT
    assert result_of(read_document(path), BUBBLE) == RESULT  # as the site does, for a format that is asked for later


def test_a_pack_of_format_version_one_opens():
    assert api.unpack((Path(__file__).parent / "pack_v1.jsonl").read_text().splitlines(), BUBBLE) == RESULT


def test_a_loaded_result_is_not_multiplied_out():
    text = (Path(__file__).parent / "result_v1.json").read_text().replace(FIRST, "(s-1)^90000/(d+s+m2)^90000")
    assert "(s-1)^90000/(d+s+m2)^90000" in api.export(api.load_result(text, BUBBLE), "json")


@pytest.mark.parametrize("text", ["", "[]", "{}", '{"format_version": 2}', '{"format_version": 1}', "[" * 10**5])
def test_other_json_is_refused(text):
    with pytest.raises(InputError):
        api.load_result(text, BUBBLE)


@pytest.mark.parametrize("name", api.FORMATS)
def test_a_failed_target_is_neither_lost_nor_zero(name):
    text = api.export(FAILED, name)
    assert "9,9" in text
    assert re.search("failed|not reduced", text, re.IGNORECASE)
    assert not re.search(r"\+ 0|&0|= 0", text)


def test_text_gives_the_basis_the_point_and_the_symmetries():
    assert api.export(with_sums(), "text") == (
        "amp =\n  + BASISLC[1] * (1008)\n\n# at d=-41/7\n# modulo 1009\n# masters: 1\n"
        "#   BASISLC[1] = bubble[1,1]*(s) + bubble[1,0]*(-1);\n# symmetries used: 1\n#   k -> -k-p\n"
    )


def test_latex_has_a_term_to_a_line():
    assert (
        r"\mathrm{bubble}(2,1) ={} &-\frac{d-3}{s-4\,m_{2}}\,\mathrm{bubble}(1,1) \\"
        "\n"
        r"  &+\frac{d-2}{2\,m_{2}\,(s-4\,m_{2})}\,\mathrm{bubble}(1,0)"
    ) in api.export(RESULT, "latex")


def test_a_fire_table_refuses_a_sum():
    with pytest.raises(InputError, match="amp is a sum"):
        api.export(with_sums(), "fire")


@pytest.fixture
def form(tmp_path):
    """Runs FORM with its default settings, on a program that may include `rules`."""
    if not shutil.which("form") and "CI" not in os.environ:
        pytest.skip("needs FORM")

    def run(result, name, program):
        (tmp_path / "rules").write_text(api.export(result, name))
        (tmp_path / "run.frm").write_text(f"Symbol x,y;\nCFunction num,den;\n{program}\nPrint;\n.end\n")
        done = subprocess.run(["form", "-q", "run.frm"], cwd=tmp_path, capture_output=True, text=True, timeout=60)
        assert done.returncode == 0, done.stdout[-1000:]
        return " ".join(done.stdout.split())

    return run


QUOTIENTS = "repeat id num(x?)*den(y?) = x/y;"


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [("form", "CFunction bubble;", "#include rules"), ("formfill", "CTable,sparse,bubble(2);\n#include rules", "")],
)
def test_form_applies_the_rules(form, name, before, after):
    result = replace(RESULT, reductions=(*RESULT.reductions, FAILED.reductions[1]))
    total = "Local F = bubble(2,1) + bubble(0,-1) + bubble(1,1)*4/3 - bubble(1,0)*5/6;"
    point = "Multiply replace_(d,7,s,7,m2,1);"
    output = form(result, name, f"Symbol d,s,m2;\n{before}\n{total}\n{after}\n{point}\n{QUOTIENTS}")
    assert "F = 0;" in output
    assert "~~~bubble(9,9) was not reduced" in output


@pytest.mark.parametrize(
    ("names", "f", "a", "b", "total"),
    [
        (("f", "s", "t", "amp"), "f", "s", "t", "amp"),
        (("two_point", "m_t", "d_", "my_amp"), "[two_point]", "[m_t]", "[d_]", "[my_amp]"),
        (("s", "s", "num", "den"), "[s.f]", "s", "[num]", "[den]"),
    ],
)
def test_form_reads_sums_and_every_name(form, names, f, a, b, total):
    result, values = replace(named(*names), at={"d": Fraction(3)}), f"Multiply replace_({a},6,{b},2);\n{QUOTIENTS}"
    expression = f"Local F = {total} + {f}(2,1) + diff({f}(1,1),{a});"
    program = f"Symbol {a},{b},{total};\nCFunction {f},diff;\n{expression}\n#include rules\n{values}"
    assert f"F = 9*{f}(1,1);" in form(result, "form", program)
    program = (
        f"Symbol {a},{b};\nCTable,sparse,{f}(2);\n#include rules\nFill {f}(3,3) = 1;\nLocal F = {f}(2,1);\n{values}"
    )
    output = form(result, "formfill", program)
    assert all(f"{name} = 3*{f}(1,1);" in output for name in ("F", total, f"[diff({f}(1,1),{a})]"))


@pytest.mark.parametrize("factored", [True, False])
def test_form_takes_long_coefficients_under_its_default_settings(form, factored):
    d, s, m2 = FIELD.ring.gens()
    long = (d - 2 * s + m2 + 3) ** 30 + 1
    above = Factored(FIELD.ring, Fraction(-1, 3), ((Factor(long), 1), (Factor(s), 2), (Factor(d - 3), -2)))
    below = Factored(FIELD.ring, Fraction(-1), ((Factor(d + s + m2 + 1), 30), (Factor(d + s + 2 * m2 - 1), -30)))
    values = [above, below] if factored else [above * 1, below * 1]
    rule = Reduction(DOTTED, "reduced", dict(zip((MASTER, TADPOLE), values, strict=True)))
    expected = Fraction(-int(long(2, 3, -1)) * 9, 3) - Fraction(5, 2) ** 30
    program = f"Symbol d,s,m2;\nCFunction bubble;\nLocal F = bubble(2,1) - ({expected});\n#include rules\n.sort\n"
    program += f"Argument;\nid d = 2;\nid s = 3;\nid m2 = -1;\nEndArgument;\nid bubble(?a) = 1;\n{QUOTIENTS}"
    assert len(long) > 5000
    assert "F = 0;" in form(replace(RESULT, reductions=(rule,)), "form", program)


@pytest.mark.parametrize("sign", [1, -1])
def test_form_is_not_made_to_multiply_out_many_brackets(form, sign):
    factors = tuple((Factor(FIELD.ring.gen(0) + n), sign) for n in range(1, 41))
    rule = Reduction(DOTTED, "reduced", {MASTER: Factored(FIELD.ring, Fraction(1), factors)})
    program = f"Symbol d;\nCFunction bubble;\nLocal F = bubble(2,1) - bubble(1,1)*fac_(41)^{sign};\n#include rules\n"
    result = replace(RESULT, reductions=(rule,))
    assert "F = 0;" in form(result, "form", f"{program}Argument;\nid d = 1;\nEndArgument;\n{QUOTIENTS}")
