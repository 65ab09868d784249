"""Writes Kira's `integralfamilies.yaml`, and long sums as targets."""

from collections.abc import Sequence
from textwrap import indent

import yaml

from sailir_core.amplitude.propagators import Loops
from sailir_core.arithmetic.collected import collected
from sailir_core.arithmetic.rational import Field, Rational
from sailir_core.family.family import Family
from sailir_core.family.integral import Sum, lines_of
from sailir_core.formats.coefficient_text import coefficient_text
from sailir_core.formats.yaml_nodes import Node


def families_text(given: Sequence[Node], new: Sequence[Family]) -> str:
    """The given families keep all of their keys and spellings."""
    entries = [*map(_plain, given), *map(_entry, new)]
    return "integralfamilies:\n" + indent(yaml.safe_dump(entries, default_flow_style=None, sort_keys=False), "  ")


def sum_text(target: Sum, field: Field) -> str:
    """`field` has d and the invariants."""
    terms = "".join(f"\n  + {integral}*({_coefficient(x, field)})" for integral, x in target.terms)
    return f"{target.name} ={terms or ' 0'};\n"


def _coefficient(value: Rational, field: Field) -> str:
    """Factoring would take longer than all the rest. Polynomials of the field are quick to read, so they stay whole."""
    if len(value.numerator) == len(value.denominator) == 1:
        return coefficient_text(value)
    one = value.numerator.context().constant(1)
    parts = collected(Rational(value.numerator, one), value.symbols[len(field.symbols) :])
    terms = ("".join(f"{name}{f'^{n}' * (n > 1)}*" for name, n in own) + f"({x})" for own, x in parts.items())
    above = str(parts[()]) if [*parts] == [()] else "+".join(terms)
    return above if value.denominator.is_one() else f"({above})/({Rational(value.denominator, one)})"


def _plain(node: Node) -> object:
    if isinstance(node.value, dict):
        return {key: _plain(child) for key, child in node.value.items()}
    return [*map(_plain, node.value)] if isinstance(node.value, list) else _scalar(node.value)


def _scalar(text: str) -> object:
    """Numbers and truth values need no quotes."""
    if text.isascii() and text.isdigit() and len(text) < 19 and text == str(int(text)):
        return int(text)
    return {"true": True, "false": False, "": None}.get(text, text)


def _entry(family: Family) -> dict[str, object]:
    loops = Loops(family.loops, family.kinematics)
    tops = ["b" + f"{top:0{family.size}b}"[::-1] for top in family.top_sectors]
    cuts = {"cut_propagators": [line + 1 for line in lines_of(family.cut)]} if family.cut else {}
    lines = [[*map(_scalar, loops.spelled(line))] for line in family.lines]
    return {
        "name": family.name,
        "loop_momenta": [*family.loops],
        "top_level_sectors": tops,
        **cuts,
        "propagators": lines,
    }
