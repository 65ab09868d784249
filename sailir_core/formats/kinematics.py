"""Kira's `kinematics.yaml`."""

from bisect import bisect
from collections.abc import Sequence

from sailir_core.arithmetic.echelon import echelon
from sailir_core.arithmetic.rational import Field, Rational
from sailir_core.family.family import Kinematics, Pair
from sailir_core.formats.expression import RationalReader, quoted
from sailir_core.formats.momenta import MomentumReader, MomentumSum
from sailir_core.formats.yaml_nodes import Node

KINEMATICS = "kinematics.yaml"
MAX_MOMENTA = 12
MAX_INVARIANTS = 50
MAX_RULES = 200
_KEYS = (
    "incoming_momenta",
    "outgoing_momenta",
    "momentum_conservation",
    "kinematic_invariants",
    "scalarproduct_rules",
    "symbol_to_replace_by_one",
)


def read_kinematics(root: Node) -> Kinematics:
    top = root.fields("the kinematics file", optional=["kinematics"])["kinematics"]
    if root.empty:
        raise root.error("the kinematics file needs kinematics")
    keys = top.fields("kinematics", optional=_KEYS)
    dimensions = _invariants(keys["kinematic_invariants"])
    scalars = RationalReader(Field(["d", *dimensions]))
    listed = keys["incoming_momenta"].items("momenta") + keys["outgoing_momenta"].items("momenta")
    names = list(dict.fromkeys(momentum_name(node, scalars.field.symbols) for node in listed))
    if len(names) > MAX_MOMENTA:
        raise top.error(f"there are {len(names)} external momenta; the limit is {MAX_MOMENTA}")
    legs, momenta = _conserved(keys["momentum_conservation"], names, scalars)
    gram = _gram(keys["scalarproduct_rules"], legs, MomentumReader(scalars, momenta, {}))
    node = keys["symbol_to_replace_by_one"]
    unit = None if node.empty else node.text("the name of an invariant")
    if unit and unit not in dimensions:
        raise node.error(f"symbol_to_replace_by_one is {quoted(unit)}, which is not among the kinematic_invariants")
    zero, places = scalars.field(0), range(len(legs))
    external = {leg: tuple(form.get((place,), zero) for place in places) for leg, form in momenta.items()}
    return Kinematics(scalars.field, dimensions, legs, gram, unit, external=external)


def momentum_name(node: Node, taken: Sequence[str]) -> str:
    if (name := node.name("the name of a momentum")) in taken:
        raise node.error(f"the name {name} is already in use" + (" for the dimension" if name == "d" else ""))
    return name


def _invariants(listed: Node) -> dict[str, int]:
    dimensions: dict[str, int] = {}
    for node in listed.items("[name, mass dimension] pairs"):
        symbol, dimension = node.pair("[name, mass dimension]")
        name = symbol.name("the name of an invariant")
        if name == "d":
            raise node.error("the name d is already in use for the dimension")
        if dimensions.setdefault(name, value := dimension.integer("a mass dimension")) != value:
            raise node.error(f"the invariant {name} is given two mass dimensions")
        if abs(value) > 100:
            raise node.error("a mass dimension must be from -100 to 100")
        if len(dimensions) > MAX_INVARIANTS:
            raise node.error(f"there are more than {MAX_INVARIANTS} invariants")
    return dimensions


def _conserved(rule: Node, names: list[str], scalars: RationalReader) -> tuple[tuple[str, ...], dict[str, MomentumSum]]:
    removed, value = (None, None) if rule.empty else rule.pair("[momentum, its value] for momentum_conservation")
    name = removed.text("the name of a momentum") if removed else None
    if name and name not in names:
        raise rule.error(f"momentum_conservation removes {quoted(name)}, which is not an incoming or outgoing momentum")
    legs = tuple(leg for leg in names if leg != name)
    momenta: dict[str, MomentumSum] = {leg: {(place,): scalars.field(1)} for place, leg in enumerate(legs)}
    if name and value:
        with value.blamed():
            momenta[name] = MomentumReader(scalars, momenta, {}).vector(value.text("a sum of momenta"))
    return legs, momenta


def _gram(listed: Node, legs: tuple[str, ...], reader: MomentumReader) -> tuple[tuple[Rational, ...], ...]:
    """The rules are a linear system for the scalar products of the legs."""
    pairs = [(i, j) for i in range(len(legs)) for j in range(i, len(legs))]
    zero, rules = reader.scalars.field(0), listed.items("rules [[p, q], value]")
    if len(rules) > MAX_RULES:
        raise listed.error(f"there are more than {MAX_RULES} scalarproduct_rules")
    equations = []
    for rule in rules:
        product, value = rule.pair("a rule [[p, q], value]")
        with rule.blamed():
            p, q = (reader.vector(side.text("a sum of momenta")) for side in product.pair("a rule [[p, q], value]"))
            form = reader.subtract(reader.multiply(p, q), reader.scalar(value.text("the rule's value")))
        equations.append([form.get(key, zero) for key in [*pairs, ()]])

    def solve(count: int) -> tuple[dict[Pair, Rational], Rational]:
        """What the first rules fix, and something that would have to be 0 for them to agree."""
        with listed.blamed():
            rows, pivots = echelon(equations[:count], len(pairs), reader.scalars)
        left = next((row[-1] for row in rows[len(pivots) :] if row[-1]), zero)
        return {pairs[pivot]: -row[-1] for pivot, row in zip(pivots, rows, strict=False)}, left

    values, left = solve(len(rules))
    if left:
        count = bisect(range(len(rules)), False, key=lambda count: bool(solve(count)[1]))
        shown = quoted(str(solve(count)[1]))
        raise rules[count - 1].error(f"this rule contradicts those before it: {shown} would have to be 0")
    if missing := [f"{legs[i]}.{legs[j]}" for i, j in pairs if (i, j) not in values]:
        raise listed.error(f"the scalarproduct_rules do not fix {', '.join(missing)}")
    return tuple(tuple(values[min(i, j), max(i, j)] for j in range(len(legs))) for i in range(len(legs)))
