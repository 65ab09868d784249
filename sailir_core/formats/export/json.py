"""The JSON that scripts read, which also holds all that is needed to load a result again."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from fractions import Fraction
from functools import cache
from pathlib import Path
from typing import Any, get_args

from sailir_core.arithmetic.collected import Monomial, collected, in_orders, summed
from sailir_core.arithmetic.rational import Field, Rational, Values
from sailir_core.errors import InputError
from sailir_core.family.crossings import CrossedMaster
from sailir_core.family.family import Topology
from sailir_core.family.integral import Sum, Target
from sailir_core.formats.coefficient_text import PLUS, FactoredReader, coefficient_text
from sailir_core.formats.export.common import symbols_of
from sailir_core.formats.expression import NAME, RationalReader
from sailir_core.formats.integrals import IntegralReader
from sailir_core.formats.roots import radicand, roots_among
from sailir_core.reduction.result import Coefficient, Expansion, Reduction, Result, Status
from sailir_core.reduction.values import value_text
from sailir_core.sweep.events import Stats

FORMAT_VERSION = 2  # A result that needs nothing of it is written in version 1, which every release reads.
READ_BYTES = 1 << 20

Texts = Iterable[tuple[Target | str, str]]  # masters with their coefficients


def sums_json(targets: Iterable[Target]) -> dict[str, dict[str, str]]:
    sums = (target for target in targets if isinstance(target, Sum))
    return {name: {str(integral): coefficient_text(value) for integral, value in terms} for name, terms in sums}


def texts_of(reduction: Reduction) -> Texts:
    return ((master, coefficient_text(value)) for master, value in reduction.terms.items())


def reduction_json(reduction: Reduction) -> dict[str, Any]:
    terms = {str(master): text for master, text in texts_of(reduction)}
    return {"target": str(reduction.target), "status": reduction.status, "terms": terms}


def document_of(result: Result) -> dict[str, Any]:
    """Its `reductions` come one at a time, so that a large result is never held twice."""
    return bare_document(result) | {"reductions": map(reduction_json, result.reductions)}


def bare_document(result: Result) -> dict[str, Any]:
    """The document without its terms."""
    extras = _extras(result)
    return {
        "format_version": FORMAT_VERSION if extras else 1,
        "masters": list(map(str, result.masters)),
        "reductions": [{"target": str(r.target), "status": r.status, "terms": {}} for r in result.reductions],
        "sums": sums_json([*result.masters, *(reduction.target for reduction in result.reductions)]),
        "symbols": symbols_of(result),
        "at": values_json(result.at),
        "prime": result.prime,
        "symmetries": result.symmetries,
        "notes": result.notes,
        "model": result.model,
        "stats": asdict(result.stats),
        **extras,
        **crossings_json(result.crossings),
        **{key: value for key in ("special", "roots", "verdict") if (value := getattr(result, key))},
    }


def crossings_json(crossings: Iterable[CrossedMaster]) -> dict[str, Any]:
    entries = {str(master): {"of": str(original), "with": dict(values)} for master, original, values in crossings}
    return {"crossings": entries} if entries else {}


def values_json(at: Values) -> dict[str, str]:
    return {name: value_text(value) for name, value in at.items()}


def _extras(result: Result) -> dict[str, Any]:
    if not (result.further or result.letters is not None or any(isinstance(x, Rational) for x in result.at.values())):
        return {}
    return {
        "further": result.further,
        "series": result.series and result.series._asdict(),
        "orders": {str(master): order for master, order in result.orders.items()},
        "letters": result.letters,
    }


def write_document(document: dict[str, Any], terms: Iterable[Texts]) -> Iterator[str]:
    """One reduction to a line. Its terms come beside the document."""
    start = cache(lambda master: f'{json.dumps(str(master))}: "')
    for place, (key, value) in enumerate(document.items()):
        yield (",\n " if place else "{") + f'"{key}": ' + ("[" if key == "reductions" else json.dumps(value))
        if key == "reductions":
            for row, (entry, own) in enumerate(zip(value, terms, strict=True)):
                yield "," * bool(row) + "\n  " + json.dumps(entry).removesuffix("}}")
                for number, (master, text) in enumerate(own):  # A coefficient has nothing to escape.
                    yield from (", " * bool(number) + start(master), text, '"')
                yield "}}"
            yield "]"
    yield "}\n"


def write_json(result: Result) -> Iterator[str]:
    return write_document(bare_document(result), map(texts_of, result.reductions))


def read_document(path: Path) -> dict[str, Any]:
    """As `document_of`, from a file that `write_document` has written."""

    def lines(of_reductions: bool) -> Iterator[str]:
        with path.open("rb", READ_BYTES) as file:
            yield from (line.decode() for line in file if line.startswith(b"  ") == of_reductions)

    outline = json.loads("".join(lines(False)).replace('"reductions": [\n', '"reductions": [],\n'))
    return {**outline, "reductions": (json.JSONDecoder().raw_decode(line, 2)[0] for line in lines(True))}


def write_masters_json(masters: Sequence[Target]) -> Iterator[str]:
    document = {"format_version": 1, "masters": list(map(str, masters)), "sums": sums_json(masters)}
    yield json.dumps(document, indent=1) + "\n"


@contextmanager
def reading_json(text: str) -> Iterator[dict[str, Any]]:
    """A result's document. Whatever the block finds missing or mistyped in it is the user's error."""
    try:
        document = json.loads(text, object_pairs_hook=_unique)
        if (version := document["format_version"]) not in range(1, FORMAT_VERSION + 1):
            known = f"this release reads 1 to {FORMAT_VERSION}"
            raise InputError(f"this result has format version {version!s:.20}, and {known}")
        yield document
    except InputError:
        raise
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise InputError("this is not the JSON of a result") from None


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Of a repeated key, some readers take the first value and others the last."""
    if len(found := dict(pairs)) < len(pairs):
        raise InputError("a key is given twice in this JSON")
    return found


def load_result(json_text: str, topology: Topology) -> Result:
    """The inverse of `export(result, "json")`."""
    with reading_json(json_text) as document:
        return result_of(document, topology)


def result_of(document: dict[str, Any], topology: Topology) -> Result:
    field, integrals, prime = topology.kinematics.field, IntegralReader(topology), document["prime"]
    further, series = document.get("further", []), document.get("series") and Expansion(**document["series"])
    wide, roots = field.widened(further), roots_among(further)
    named = [*document["symbols"], *document["at"], *(name for root in roots for name in radicand(root).used)]
    if not set(named) <= set(wide.symbols):
        raise InputError("this result has symbols that the family lacks")
    if not all(name in roots or re.fullmatch(NAME, name) for name in further):
        raise ValueError
    if series and not (series.symbol in document["symbols"] + further and type(series.order) is int):
        raise ValueError
    factors, values = FactoredReader(wide), FactoredReader(Field([*document["symbols"], *roots]))
    at = {name: RationalReader(wide).evaluate(text) for name, text in document["at"].items()}
    # The new symbols of the values are as open as the family's own. The others are written outside the functions.
    outside = set(further).difference(*(x.used for name, x in at.items() if name in field.symbols))

    def sum_of(name: str, texts: dict[str, str]) -> Sum:
        terms = [(integrals.read(integral), factors.evaluate(x)) for integral, x in texts.items()]
        if not further:
            return Sum(name, tuple(terms))
        own = field.widened(symbol for _, x in terms for symbol in x.used)
        return Sum(name, tuple((integral, own.of(x)) for integral, x in terms))

    sums = {name: sum_of(name, terms) for name, terms in document["sums"].items()}

    def target(name: str) -> Target:
        return sums[name] if name in sums else integrals.read(name)

    def coefficient(text: str) -> Coefficient:
        return int(text) if prime else _collected(text, values, outside, series) if further else values.evaluate(text)

    masters = {name: target(name) for name in document["masters"]}
    reductions = []
    for entry in document["reductions"]:
        if entry["status"] not in get_args(Status):
            raise ValueError
        terms = {masters[name]: coefficient(value) for name, value in entry["terms"].items()}
        reductions.append(Reduction(target(entry["target"]), entry["status"], terms))
    return Result(
        masters=tuple(masters.values()),
        reductions=tuple(reductions),
        at={name: field.holding(x) if x.used else x.number() or Fraction() for name, x in at.items()},
        prime=prime,
        symmetries=tuple(document["symmetries"]),
        notes=tuple(document["notes"]),
        model=document["model"],
        stats=Stats(**document["stats"]),
        series=series,
        letters=None if document.get("letters") is None else tuple(document["letters"]),
        further=tuple(further),
        special=tuple(document.get("special", ())),
        roots={name: str(text) for name, text in document.get("roots", {}).items()},
        verdict=document.get("verdict"),
        crossings=tuple(
            CrossedMaster(masters[name], masters[entry["of"]], {key: str(x) for key, x in entry["with"].items()})
            for name, entry in document.get("crossings", {}).items()
        ),
    )


def _collected(text: str, reader: FactoredReader, names: set[str], series: Expansion | None) -> Rational:
    """Term by term, as it was written."""
    orders, variable = defaultdict[int, dict[Monomial, Rational]](dict), series.symbol if series else ""
    for term in text.split(PLUS):
        for monomial, x in collected(reader.evaluate(term), {*names, variable}).items():
            own, rest = orders[dict(monomial).get(variable, 0)], tuple(p for p in monomial if p[0] != variable)
            own[rest] = own[rest] + x if rest in own else x
    return in_orders(reader.field, variable, orders) if series else summed(reader.field, orders[0])
