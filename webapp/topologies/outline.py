"""What the pages show of a topology without reducing anything."""

import re
from functools import lru_cache
from typing import Any

import yaml

from sailir_core import api
from webapp.topologies.drawing import draw
from webapp.topologies.graph import find_graph
from webapp.topologies.lines import Legs, line_text, products_text

VERSION = 4  # a stored outline of another version is made again
MAX_SHOWN = 12  # families, and top sectors of each


@lru_cache(4)
def outline(families_yaml: str, kinematics_yaml: str) -> dict[str, Any]:
    topology = api.parse_family(families_yaml, kinematics_yaml)
    kinematics = topology.kinematics
    legs = Legs(kinematics)
    families = list(topology.families.values())
    return {
        "version": VERSION,
        "symbols": kinematics.field.symbols,
        "unit": kinematics.unit,
        "legs": list(kinematics.external),
        "typed": _as_typed(kinematics_yaml),
        "degenerate": bool(kinematics.null_vectors),
        "products": products_text(kinematics),
        "families": [_family(family, legs) for family in families[:MAX_SHOWN]],
        "more": max(0, len(families) - MAX_SHOWN),
    }


def _as_typed(kinematics_yaml: str) -> list[str]:
    """Conservation and the rules, in the user's own terms. The engine forgives more in a file than YAML does."""
    try:
        keys = yaml.load(kinematics_yaml.expandtabs(), yaml.BaseLoader)["kinematics"]
        rules = [
            (f"{_factor(p)}^2" if p == q else f"{_factor(p)}·{_factor(q)}", value)
            for (p, q), value in keys.get("scalarproduct_rules") or ()
        ]
        return [f"{left} = {right}" for left, right in filter(None, [keys.get("momentum_conservation"), *rules])]
    except (yaml.YAMLError, AttributeError, KeyError, TypeError, ValueError):
        return []


def _factor(momentum: str) -> str:
    return momentum if re.fullmatch(r"\w+|\([^()]*\)", momentum) else f"({momentum})"


def _family(family: api.Family, legs: Legs) -> dict[str, Any]:
    top = max(family.top_sectors, key=int.bit_count)
    graph = find_graph(family, top, legs)
    lines = [
        {
            "text": line_text(family, line, legs),
            "cut": bool(family.cut >> number & 1),
            "numerator": not any(sector >> number & 1 for sector in family.top_sectors),
        }
        for number, line in enumerate(family.lines)
    ]
    return {
        "name": family.name,
        "loops": family.loops,
        "lines": lines,
        "propagators": top.bit_count(),
        "tops": [
            (sector, f"{family.name}[{','.join(str(sector >> n & 1) for n in range(family.size))}]")
            for sector in family.top_sectors[:MAX_SHOWN]
        ],
        "more_tops": max(0, len(family.top_sectors) - MAX_SHOWN),
        "drawing": draw(graph, family.cut) if graph else None,
    }
