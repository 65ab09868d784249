import json
from collections import Counter
from contextlib import suppress
from fractions import Fraction
from itertools import product

import pytest
from flint import fmpq, fmpq_mpoly, fmpq_mpoly_ctx

from sailir_core import api
from sailir_core.arithmetic.rational import Field
from sailir_core.episode.exact_search import search
from sailir_core.reduction.special_values import SPECIAL
from tests.plain import REFERENCES, parse_rational


@pytest.mark.parametrize("name", REFERENCES)
def test_the_references_symbolically_in_their_own_basis(name, shared):
    topology = api.load_family(shared / "reference" / name)
    reference = json.loads((shared / "reference" / name / "reference.json").read_text())
    targets, preferred = (api.parse_targets("\n".join(reference[key]), topology) for key in ("reductions", "masters"))
    result = api.reduce(topology, targets, api.Options(symmetries=False, preferred=preferred, strategy="exact"))
    field = topology.kinematics.field
    assert {str(r.target): {str(m): c for m, c in r.terms.items()} for r in result.reductions} == {
        target: {master: parse_rational(text, field) for master, text in terms.items()}
        for target, terms in reference["reductions"].items()
    }


TWO_MASSES = api.parse_family(
    "integralfamilies: [{name: b, loop_momenta: [k], top_level_sectors: [3], propagators: [[k, a], [k+p, b]]}]",
    "kinematics: {incoming_momenta: [p], kinematic_invariants: [[s, 2], [a, 2], [b, 2]],"
    " scalarproduct_rules: [[[p, p], s]]}",
)


def example(name, text):
    topology = api.load_family(api.examples()[name])
    return topology, api.parse_targets(text, topology)


def reduced(topology, targets, at="", **options):
    at = api.parse_point(at, topology) if at else {}
    return api.reduce(topology, targets, api.Options(at=at, strategy="exact", **options))


def fixed(coefficient, at):
    values = {name: fmpq(*value.as_integer_ratio()) for name, value in at.items()}
    ring = coefficient.numerator.context()
    parts = (fmpq_mpoly(p, fmpq_mpoly_ctx.from_context(ring)) for p in (coefficient.numerator, coefficient.denominator))
    above, below = (parse_rational(str(part.subs(values)), Field(ring.names())) for part in parts)
    return above / below


@pytest.mark.parametrize("at", ["d=41/7,s=-3/5,t=1234567890123456789/7", "s=2", "d=7/2", "d=-1/3,t=5"])
def test_fixing_symbols_gives_the_symbolic_result_there(at):
    topology, targets = example("box", "box[2,1,3,-2]\nbox[2,2,1,1]\nbox[1,1,1,1]\nbox[1,1,0,0]")
    symbolic, result = reduced(topology, targets), reduced(topology, targets, at)
    for general, special in zip(symbolic.reductions, result.reductions, strict=True):
        assert special.terms == {m: fixed(c, result.at) for m, c in general.terms.items()}


def test_at_a_special_point_each_target_has_its_symbolic_value_or_a_pole():
    outcomes = Counter()
    for topology, text, points in [
        (
            TWO_MASSES,
            "b[2,1] b[3,2] b[2,-3] b[1,-1]",
            ["d=4", "a=1,b=1", "s=0", "s=0,d=4,a=1,b=3", "s=9,a=1,b=4", "a=0"],
        ),
        (
            example("box", "box[1,1,1,1]")[0],
            "box[2,1,1,1] box[1,1,1,-2] box[2,2,1,1]",
            ["d=4", "d=6", "t=0", "s=1,t=-1", "d=5,s=1,t=2"],
        ),
        (
            example("sunrise", "sunrise[1,1,1,0,0]")[0],
            "sunrise[1,1,1,-2,-2] sunrise[2,2,1,0,0]",
            ["d=4", "d=2", "d=3", "s=0"],
        ),
    ]:
        for target, at in product(api.parse_targets(text.replace(" ", "\n"), topology), points):
            terms = reduced(topology, [target]).reductions[0].terms
            values, expected = api.parse_point(at, topology), None
            with suppress(ZeroDivisionError):
                expected = {m: value for m, c in terms.items() if (value := fixed(c, values))}
            try:
                result = reduced(topology, [target], at)
            except api.InputError as error:
                outcomes["pole"] += 1
                assert (expected, f"{target} has a pole at " in str(error)) == (None, True)
                continue
            assert bool(result.special) == any(note.endswith(SPECIAL) for note in result.notes)
            if result.special:
                outcomes["special"] += 1
                special = topology.specialised({name: x for name, x in values.items() if name != "d"})
                assert result.reductions == reduced(special, [target], at).reductions
            else:
                outcomes["limit" if any("limit" in note for note in result.notes) else "plain"] += 1
                assert result.reductions[0].terms == expected
    assert len(outcomes) == 4


def test_a_limit_that_depends_on_the_direction_is_a_pole():
    d, s, a, b = map(TWO_MASSES.kinematics.field.symbol, "dsab")
    tadpole = api.Integral("b", (1, 0))
    with pytest.raises(api.InputError, match="a factor in the sum ratio has a pole at a=1,b=1"):
        reduced(TWO_MASSES, [api.Sum("ratio", ((tadpole, (a - 1) / (b - 1)),))], "a=1,b=1")
    terms = ((api.Integral("b", (2, 0)), s / (d - 4)), (tadpole, -s / (d - 4) / a))
    assert reduced(TWO_MASSES, [api.Sum("finite", terms)], "d=4,a=3").reductions[0].terms == {tadpole: s / 6}


@pytest.mark.parametrize("text", ["box[1,1,0,0]", "box[1,1,1,1]"])
def test_targets_that_are_all_zero_or_all_masters(text):
    topology, targets = example("box", text)
    [reduction] = reduced(topology, targets).reductions
    assert (reduction.status, reduction.terms) == (("zero", {}) if "0" in text else ("master", {targets[0]: 1}))


def test_a_target_that_no_plan_lowers_fails_alone(tmp_path, monkeypatch, episodes_only):
    topology, (easy, hard) = example("box", "box[2,0,1,0]\nbox[3,1,1,1]")
    right = reduced(topology, [easy]).reductions[0]
    monkeypatch.setattr(
        "sailir_core.sweep.plan_store.search", lambda s, t, tier: None if s.mask == hard.sector else search(s, t, tier)
    )
    result = reduced(topology, [easy, hard], book=tmp_path, symmetries=False)
    assert result.reductions == (right, api.Reduction(hard, "failed", {}))


def test_the_hardest_numbers_of_the_trianglebox(shared):
    folder = shared / "reference" / "trianglebox"
    topology, reference = api.load_family(folder), json.loads((folder / "reference_benchmark.json").read_text())
    targets, preferred = (api.parse_targets("\n".join(reference[key]), topology) for key in ("reductions", "masters"))
    result = reduced(topology, targets, "d=41/7,m1=1,m2=31,m3=47", symmetries=False, preferred=preferred)
    assert {str(r.target): {str(m): c for m, c in r.terms.items()} for r in result.reductions} == {
        target: {master: Fraction(text.replace(" ", "")) for master, text in terms.items()}
        for target, terms in reference["reductions"].items()
    }
