import json
import re
from collections import Counter
from itertools import product

import pytest
from flint import fmpq, fmpq_mpoly, fmpq_mpoly_ctx

from sailir_core import api
from sailir_core.family.rational import Field
from sailir_core.formats.expression import parse_rational

REFERENCES = [
    "bubble2m",
    "box",
    "sunrise",
    "trianglebox",
    "doublebox",
    "npdoublebox",
    "hqet",
    "cutbubble",
    "phasespace",
]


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
            try:
                expected = {m: value for m, c in terms.items() if (value := fixed(c, api.parse_point(at, topology)))}
            except ZeroDivisionError:
                with pytest.raises(api.InputError, match=re.escape(f"{target} has a pole at ")):
                    reduced(topology, [target], at)
                outcomes["pole"] += 1
            else:
                result = reduced(topology, [target], at)
                assert result.reductions[0].terms == expected
                outcomes["limit" if result.notes else "plain"] += 1
    print(outcomes)
    assert len(outcomes) == 3
