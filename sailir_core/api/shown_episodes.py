"""The episodes that a run tells of: stored as plain data, and written out when somebody asks."""

from base64 import b64decode, b64encode
from collections.abc import Mapping
from contextlib import suppress
from fractions import Fraction
from itertools import count
from typing import Any

from flint import fmpz

from sailir_core.arithmetic.rational import Field, Rational, Values
from sailir_core.episode.exact_terms import TooLong
from sailir_core.episode.explain import explain_plan
from sailir_core.episode.plan import Plan
from sailir_core.episode.steps import Episode, Lowered
from sailir_core.family.family import Topology
from sailir_core.family.integral import Integral
from sailir_core.family.order import Order
from sailir_core.sweep.explain_at_once import explain_layer, explain_map


def plain(lowered: Lowered) -> dict[str, Any]:
    """For JSON, without the fields that are empty."""
    plan = lowered.plan
    fields = vars(lowered) | {
        "values": {
            name: [x.symbols, x.plain()] if isinstance(x, Rational) else str(x) for name, x in lowered.values.items()
        },
        "plan": plan and (plan.origin, b64encode(plan.packed).decode(), plan.finder, plan.record),
    }
    return {name: value for name, value in fields.items() if value}


def from_plain(fields: Mapping[str, Any]) -> Lowered:
    (family, indices), plan, order = fields["integral"], fields.get("plan"), fields.get("order")
    return Lowered(
        Integral(family, tuple(indices)),
        fields["way"],
        {name: _value(value) for name, value in fields.get("values", {}).items()},
        plan and Plan(tuple(plan[0]), b64decode(plan[1]), *plan[2:]),
        order and Order(tuple(order[0]), *order[1:]),
        fields.get("from_book", False),
        tuple(map(tuple, fields.get("masters", ()))),
        fields.get("image", ""),
        tuple(map(tuple, fields.get("lines", ()))),
    )


def _value(stored: Any) -> Fraction | Rational:
    return Fraction(stored) if isinstance(stored, str) else Field(stored[0]).from_plain(stored[1])


def write_out(topology: Topology, lowered: Lowered, at: Values) -> Episode:
    """Long coefficients are given at a point, which is `at` as far as that goes and serves. Raises TooLong."""
    topology = topology.specialised(lowered.values) if lowered.values else topology
    family = topology.families[lowered.integral.family]
    symbols = [name for name in topology.kinematics.field.symbols if name not in lowered.values]
    for attempt in range(3):
        primes = (n for n in count(3 + 100 * attempt, 14) if fmpz(n).is_prime())
        point = {name: Fraction(41, 7) + attempt if name == "d" else Fraction(next(primes)) for name in symbols}
        point |= {name: x for name, x in at.items() if name in point and isinstance(x, Fraction) and not attempt}
        with suppress(ArithmeticError):
            if lowered.way == "map":
                return explain_map(family, topology.families[lowered.image], lowered, point)
            return (explain_layer if lowered.way == "layer" else explain_plan)(family, lowered, point)
    raise TooLong
