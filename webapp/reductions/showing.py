"""What the results page shows beside plain rules: series by their orders, what is known of masters, and eps-form."""

import re
from collections import defaultdict
from typing import Any, NamedTuple

from webapp.reductions.copying import definitions
from webapp.reductions.models import Reduction, Row
from webapp.reductions.outputs import COEFFICIENT_CHARACTERS

MAX_LETTERS = 500


class Series(NamedTuple):
    master: str
    orders: list[tuple[int, str]] | None  # each power with its coefficient; None if only the downloads have them


def by_orders(text: str, symbol: str) -> list[tuple[int, str]]:
    """The engine writes a series as terms such as `(2/s)*CF/eps^2`, where only the last factors can be the symbol."""
    orders, power = defaultdict[int, list[str]](list), re.compile(rf"([*/]){symbol}(?:\^(\d+))?(?=$|[*/])")
    for term in (f"*{term}" for term in text.split(" + ") if term != "0"):
        found = power.search(term)
        rest = power.sub("", term)
        order = int(found[2] or 1) * (-1 if found[1] == "/" else 1) if found else 0
        orders[order].append(rest[1:] if rest.startswith("*") else f"1{rest}")
    return [(order, " + ".join(orders[order])) for order in sorted(orders)]


def series_of(row: Row) -> list[Series]:
    """Empty unless the row is a rule with series."""
    if row.status != "reduced" or not (series := (row.reduction.summary or {}).get("series")):
        return []
    return [Series(m, by_orders(x, series["symbol"]) if isinstance(x, str) else None) for m, x in row.terms]


def summary_parts(reduction: Reduction) -> dict[str, Any]:
    if not (summary := reduction.summary):
        return {}
    sums, letters = definitions(reduction), summary.get("letters")
    return {
        "notes": [note for note in summary["notes"] if note != summary.get("verdict")],
        "verdict": summary.get("verdict"),
        "letters": letters if letters and len(letters) <= MAX_LETTERS else None,
        # JSON objects lose their order in some databases.
        **{
            name: [(m, summary[name][m]) for m in summary["masters"] if m in summary.get(name, ())]
            for name in ("orders", "crossings")
        },
        "drawn": [m for m in summary["masters"] if m not in sums],
        "all_named": all(re.fullmatch(r"\w+", m) for m in summary["masters"]),  # then they need no further labels
        "definitions": [
            (m, [*sums[m].items()] if len(str(sums[m])) <= COEFFICIENT_CHARACTERS else None)
            for m in summary["masters"]
            if m in sums
        ],
    }
