import json
import random
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import pytest

from sailir_core import api
from sailir_core.api import points as module
from sailir_core.api.points import reduce_points, tape_results
from sailir_core.arithmetic.rational import Point
from sailir_core.formats import numerical_points
from sailir_core.formats.export.points import export_points
from sailir_core.formats.numerical_points import read_points
from sailir_core.reconstruct import point_values

LARGE = 2**63 - 25
# General points; a massless line; a scaleless bubble; the threshold; a vanishing pivot; s = m2, which is harmless.
BUBBLE = "d s m2\n41/7 1.5 2\n7 3 0\n7 5 0\n9 -1 0\n7 0 0\n7 4 1\n4 3 2\n7 2 2\n2.25 -1e-3 1e5\n7 0 3"


def asked(topology, targets, at="", symbols="", masters="", **options):
    texts = {"at": (at, None), "symbols": (symbols, None), "preferred": (masters, None)}
    options = api.Options(strategy="exact", **options)
    return api.read_request(topology, options, [(targets, None)], **texts).prepared()


def scanned(arguments, text):
    return list(reduce_points(*arguments[:2], read_points(text), arguments[2]))


def rules(result):
    document = json.loads(api.export(result, "json"))
    keys = "masters", "reductions", "sums", "at", "prime", "further", "notes", "special", "roots"
    return {key: document.get(key) for key in keys}


def assert_as_alone(arguments, results):
    for result in results:
        try:
            alone = api.reduce(*arguments[:2], replace(arguments[2], at=result.at))
        except api.InputError as error:
            assert {r.status for r in result.reductions} == {"failed"}
            assert error.reason in result.notes[0]
        else:
            assert rules(result) == rules(alone)


@pytest.fixture
def alone(monkeypatch):
    """The points that no tape gave."""
    seen = []
    monkeypatch.setattr(module, "reduce", lambda *given: seen.append(given[2].at) or api.reduce(*given))
    return seen


@pytest.mark.parametrize("prime", [None, 1009, LARGE])
def test_every_point_gives_what_it_gives_alone(topology, prime, alone):
    arguments = asked(topology("bubble"), "bubble[2,1] bubble[2,0] bubble[1,1] bubble[0,0]", prime=prime)
    results = scanned(arguments, BUBBLE)
    assert [result.at for result in results] == read_points(BUBBLE).by_prime[None]
    assert_as_alone(arguments, results)
    assert results[1].reductions[1].status == "zero"
    assert {(at["s"], at["m2"]) for at in alone} == {(0, 0), (4, 1), (0, 3)}


def test_exact_points_of_any_length_are_those_of_the_functions(topology, alone):
    arguments = asked(topology("doublebox"), "doublebox[1,1,1,1,1,1,1,-2,0] doublebox[2,1,1,1,1,1,1,0,0]", threads=2)
    rng, functions = random.Random(0), api.reduce(*arguments)
    sizes = [10 ** rng.choice([3, 8, 30]) for _ in range(70)]
    points = [{x: Fraction(rng.randint(-size, size), rng.randint(1, size)) for x in "dst"} for size in sizes]
    for at, result in zip(points, reduce_points(*arguments[:2], points, arguments[2]), strict=True):
        expected = [{master: x.substituted(at) for master, x in r.terms.items()} for r in functions.reductions]
        assert [r.terms for r in result.reductions] == expected
    assert not alone


def test_a_false_fraction_is_not_confirmed_and_an_unlucky_prime_is_left_out(topology, monkeypatch, alone):
    primes, real = [2**50 - 27, 2**50 - 35, 2**50 - 51, 2**50 - 71], point_values._primes
    monkeypatch.setattr(point_values, "_primes", lambda seed: (p for some in (primes, real(seed)) for p in some))
    values = [1 + primes[0] * primes[1] * primes[2], primes[0], Fraction(1, primes[2])]
    arguments = asked(topology("box"), "box[2,1,1,1]", "d=7,t=1")
    results = reduce_points(*arguments[:2], [{"s": s} for s in values], arguments[2])
    assert [next(iter(result.reductions[0].terms.values())) for result in results] == [Fraction(-2) / s for s in values]
    assert not alone


@pytest.mark.parametrize(
    ("name", "targets", "at"),
    [
        ("doublebox", "doublebox[1,1,1,1,1,1,1,-2,-1] a = doublebox[2,1,1,1,1,1,1,0,0]/(s-3*d);", ""),
        ("trianglebox", "trianglebox[2,1,2,1,1,1,-2]", "m1=1"),
        ("box", "box[1,1,0,0]", ""),
    ],
)
def test_a_tape_at_a_large_prime_agrees_with_a_sweep(topology, name, targets, at):
    arguments, rng = asked(topology(name), targets.replace(" a =", "\na ="), at), random.Random(1)
    tape = api.record_tape(*arguments)
    for prime in (2**50 + 55, LARGE):
        points = [{name: rng.randrange(prime) for name in tape.symbols} for _ in range(34)]
        swept = api.reduce(*arguments[:2], replace(arguments[2], at={**tape.at, **points[-1]}, prime=prime))
        table = tape.evaluate(points, prime).tolist()
        assert table[-1] == [x for r in swept.reductions for x in r.terms.values()]
        assert table[5:6] == tape.evaluate(points[5:6], prime).tolist()


def test_carried_symbols_and_roots(topology, alone):
    sums = "a = CF*bubble[2,1]/eps + nf*sqrt(s)*bubble[1,2]/(nf-1) + bubble[2,2];"
    arguments = asked(topology("bubble"), sums, "m2=2", "CF,nf", "f = sqrt(s*(s-4*m2))*bubble[2,1];")
    results = scanned(arguments, "eps s nf\n1/3 9 5\n1/5 3 2\n1/7 -1 3\n1/3 3 1")
    assert_as_alone(arguments, results)
    assert [result.reductions[0].status for result in results] == ["reduced"] * 3 + ["failed"]
    assert [at["nf"] for at in alone] == [1]


def test_shared_values_may_be_functions_of_the_points(topology):
    arguments = asked(topology("box"), "a = box[2,1,1,1]/eps", "d=4-2*eps,t=-x*s")
    results = scanned(arguments, "eps,s,x\n0.5,2,3\n-1,1,1\n3,5,7")
    assert results[0].at == {"d": 3, "s": 2, "t": -6, "x": 3}
    assert_as_alone(arguments, results)


def test_a_shared_value_at_which_steps_divide_by_zero_gives_limits(topology):
    arguments = asked(topology("bubble"), "bubble[2,1]", "s=0")
    assert_as_alone(arguments, scanned(arguments, "d m2\n7 1\n9 2\n11 3"))


def test_points_may_change_the_unit(topology):
    arguments = asked(topology("box").changed(unit="s"), "box[2,1,1,1]", "d=7")
    for text, values in [("s t\n2 1\n4 1\n1 1", [-1, Fraction(-1, 2), -2]), ("t\n1\n2\n3", [-2] * 3)]:
        assert [next(iter(result.reductions[0].terms.values())) for result in scanned(arguments, text)] == values


@pytest.mark.parametrize(
    ("text", "at", "options", "message"),
    [
        ("s\n1", "", {}, "no value for d, t"),
        ("d s\n1 2", "t=x*s", {}, "no value for x"),
        ("d s t u\n1 2 3 4", "", {}, "unknown symbol .u"),
        ("d s t\n1 2 3", "s=5", {}, "s is 5 for all points, but one has s=2"),
        ("d eps s t\n1 2 3 4", "", {}, "not for both"),
        ("eps s t\n1 2 3", "d=3-2*eps", {}, "give d in another symbol"),
        ("d s\n1 0", "t=1/s", {}, "t divides by zero at d=1,s=0"),
        ("d s t\n1 2 3", "", {"expand": 1}, "no series"),
        ("d s t\n1 2 3", "", {"prime": 1009}, "residues need a value for CF"),
        ("prime 1013\nd s t\n1 2 3", "CF=1", {"prime": 1009}, "modulo 1013, and not 1009"),
    ],
)
def test_bad_points_are_refused_before_any_work(topology, text, at, options, message):
    family, targets, options = asked(topology("box"), "a = CF*box[2,1,1,1]", at, "CF", **options)
    with pytest.raises(api.InputError, match=message):
        reduce_points(family, targets, read_points(text), options)


@pytest.mark.parametrize("prime", [None, LARGE])
def test_a_saved_tape_reports_special_points(topology, tmp_path, prime):
    arguments = asked(topology("bubble"), "bubble[2,1] bubble[0,0] bubble[1,0]", prime=prime)
    api.record_tape(*arguments).save(tmp_path / "tape")
    results = list(tape_results(api.Tape.load(tmp_path / "tape"), read_points(BUBBLE), prime))
    general = [result for result in results if result.reductions[0].status != "failed"]
    assert [results.index(result) for result in general] == [0, 6, 7, 8]
    assert_as_alone(arguments, general)
    assert "scaleless at d=7,s=3,m2=0" in results[1].notes[0]
    assert "divides by zero at d=7,s=4,m2=1" in results[5].notes[0]


def test_a_scale_may_be_lost_where_no_value_is_zero(topology):
    """With p^2 = s - m2, and with massless lines."""
    bubble = topology("bubble")
    field = bubble.kinematics.field
    shifted = bubble.specialised({"s": field.symbol("s") - field.symbol("m2"), "m2": Fraction()}).changed(values={})
    results = scanned(asked(shifted, "bubble[1,1]"), "d s m2\n7 1 2\n7 3 3\n7 5 4")
    assert [result.reductions[0].status for result in results] == ["master", "zero", "master"]


def test_a_tape_of_an_earlier_release_cannot_tell_special_points():
    with pytest.raises(api.InputError, match="record it again"):
        tape_results(api.Tape.load(Path(__file__).parents[1] / "tape" / "box_v1.tape"), [{"d": 7, "t": 1}])


def test_kiras_blocks_give_residues_at_their_primes(topology):
    arguments = asked(topology("box"), "box[2,1,1,1]")
    results = scanned(arguments, "".join(f"prime {p}\nd s t\n7 1 2\n8 3 5\n9 2 2\n" for p in (1009, LARGE)))
    [functions] = api.reduce(*arguments).reductions
    assert [result.prime for result in results] == [1009] * 3 + [LARGE] * 3
    for result in results:
        point = Point({name: int(x) for name, x in result.at.items()}, result.prime)
        assert result.reductions[0].terms == {master: x.at(point) for master, x in functions.terms.items()}


def test_the_formats(topology):
    arguments = asked(topology("box"), "box[2,1,1,1]", "s=1,t=2")
    results = scanned(arguments, "d\n7\n6")
    text, document, mathematica = ("".join(export_points(results, name)) for name in ("text", "json", "mathematica"))
    assert text.startswith("# point 1: d=7, s=1, t=2\nbox[2,1,1,1] =\n  + box[1,1,1,1] * (-2)\n")
    assert "\n\n# point 2: d=6, s=1, t=2\n# There is no result, since a coefficient of box[2,1,1,1] has a pole" in text
    loaded = [api.load_result(json.dumps(point), arguments[0]) for point in json.loads(document)["points"]]
    assert [*map(rules, loaded)] == [*map(rules, results)]
    assert mathematica.startswith("{\n{{d -> 7, s -> 1, t -> 2},\n{")
    assert mathematica.endswith("$Failed\n}\n}\n}\n")
    with pytest.raises(api.InputError, match="only as text, json, mathematica"):
        export_points(results, "form")


@pytest.mark.parametrize(
    "text",
    [
        "s t\n0.1 -3/2\n\n1000 2 # c",
        "s\tt\r\n1e-1\t-1.5\r\n1E+003\t+2.\r\n",
        '\ufeff"s","t"\n.1, -1.50\n1D3,2\n,\n',
        "s;t\n0.1;-3/2\n1000;2",
        "# a scan, of two\n# s t\n1.000000000000000000e-01 -1.5e+00\n1000 2",
        "s=0.1,t=-3/2\nt = 2 s = 1000",
        "{{s -> 1/10, t -> -3/2},\n {s -> 1*^3, t -> 2}}",
    ],
)
def test_the_spellings_of_points(text):
    assert read_points(text).by_prime == {None: [{"s": Fraction(1, 10), "t": Fraction(-3, 2)}, {"s": 1000, "t": 2}]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1 2", "line 1: expected a line of symbols"),
        ("s;t\n1,5;2", "line 2: expected a number"),
        ("s t\n1,5 2,5", "line 2: there are 2 symbols"),
        ("s,t\n1,", "line 2: expected a number"),
        ("s\n1/0", "divides by zero"),
        ("s\n1e999", "expected a number"),
        ("s\n" + "1" * 121, "longer than 120"),
        ("s=1,t=2\ns=1", "line 2: .* the same symbols"),
        ("s s\n1 2", "each once"),
        ("s t", "no point"),
        ("s\n1\n2\n3\n4", "line 5: there are more than 3 points"),
    ],
)
def test_a_bad_file_of_points(text, message, monkeypatch):
    monkeypatch.setattr(numerical_points, "MAX_POINTS", 3)
    with pytest.raises(api.InputError, match=message):
        read_points(text, "file")


def test_the_json_of_a_point_that_failed_reads_back_with_its_further_symbols():
    box = api.load_family(api.examples()["box"])
    arguments = asked(box, "x = CF*CA*sqrt(s)*box[2,1,1,1];", at="CA=3", symbols="CF,CA")
    (result,) = scanned(arguments, "d s t\n6 1 2")
    assert result.reductions[0].status == "failed" and api.load_result(api.export(result, "json"), box) == result
