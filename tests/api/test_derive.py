from itertools import combinations, product

import pytest

from sailir_core import api
from sailir_core.api.derivatives import derive
from tests.plain import parse_rational

EXACT = api.Options(strategy="exact")
# A line whose factors hold an invariant, legs of unequal mass, and a scale that is set to one.
MIXED = api.parse_family(
    'integralfamilies: [{name: f, loop_momenta: [k], propagators: [[k, m2], ["k+x*p", 0], ["k+q", m2]]}]',
    "kinematics: {incoming_momenta: [p, q], kinematic_invariants: [[s, 2], [m2, 2], [x, 0]],"
    " scalarproduct_rules: [[[p, p], s], [[q, q], 0], [[p, q], m2]], symbol_to_replace_by_one: m2}",
)
FAMILIES = {name: api.load_family(api.examples()[name]) for name in ("box", "sunrise", "doublebox")} | {"mixed": MIXED}


def matrices(topology, options=EXACT):
    """For each invariant, the coefficient of each master in the derivative of each."""
    field, invariants = topology.kinematics.field, list(topology.kinematics.dimensions)
    result = derive(topology, invariants, options)
    rules = {str(reduction.target): reduction.terms for reduction in result.reductions}
    assert len(rules) == len(invariants) * len(result.masters)
    return result.masters, {
        (x, a, b): parse_rational(str(rules[f"diff[{a},{x}]"].get(b, 0)), field)
        for x, a, b in product(invariants, result.masters, result.masters)
    }


def assert_integrable(invariants, masters, entry):
    for (x, y), a, b in product(combinations(invariants, 2), masters, masters):
        commutator = sum(entry[x, a, c] * entry[y, c, b] - entry[y, a, c] * entry[x, c, b] for c in masters)
        assert entry[x, a, b].derivative(y) - entry[y, a, b].derivative(x) + commutator == 0


@pytest.mark.parametrize("name", FAMILIES)
def test_the_equations_scale_and_are_integrable(name):
    topology = FAMILIES[name]
    field, dimensions = topology.kinematics.field, topology.kinematics.dimensions
    masters, entry = matrices(topology)
    for a, b in product(masters, masters):
        own = len(topology.families[a.family].loops) * field.symbol("d") - 2 * sum(a.indices)
        assert sum(dimensions[x] * field.symbol(x) * entry[x, a, b] for x in dimensions) == (own if a == b else 0)
    assert_integrable(dimensions, masters, entry)


def test_a_master_that_is_a_sum_follows_the_product_rule():
    topology = api.load_family(api.examples()["bubble"])
    preferred = api.parse_preferred("bubble[2,0]\n\nbubble[2,1]*(s-4*m2)", topology)
    masters, entry = matrices(topology, api.Options(strategy="exact", preferred=preferred))
    tadpole, bubble = preferred
    field = topology.kinematics.field
    s, m2, d = map(field.symbol, ("s", "m2", "d"))
    assert entry["m2", tadpole, tadpole] == (d - 4) / (2 * m2)
    assert s * entry["s", bubble, bubble] + m2 * entry["m2", bubble, bubble] == (d - 4) / 2
    assert_integrable(["s", "m2"], masters, entry)


def test_the_derivative_is_taken_before_the_point_is_put_in():
    topology = api.load_family(api.examples()["bubble"])
    result = derive(topology, "m2", api.Options(strategy="exact", at=api.parse_point("d=5,s=1,m2=3", topology)))
    assert "diff[bubble[1,0],m2] -> \n + bubble[1,0]*(1/2)\n" in api.export(result, "mathematica")


@pytest.mark.parametrize("by", ["d", "u", []])
def test_only_an_invariant_will_do(by):
    with pytest.raises(api.InputError, match="the invariants are s, t"):
        derive(FAMILIES["box"], by, EXACT)
