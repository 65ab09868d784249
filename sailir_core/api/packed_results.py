"""A result as lines of JSON, which can be passed on, joined and shown a target at a time."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from sailir_core.errors import InputError
from sailir_core.family.family import Topology
from sailir_core.formats.export.json import bare_document, reduction_json, result_of, write_document
from sailir_core.reduction.result import Result

PACK_VERSION = 2  # in version 1, each term has a third entry, which is not needed


def pack(result: Result) -> Iterator[str]:
    """First the outline, which is the result's JSON without its terms, then a line of terms for each target."""
    yield first_line(bare_document(result))
    yield from (json.dumps([*reduction_json(rule)["terms"].items()]) + "\n" for rule in result.reductions)


def first_line(outline: dict[str, Any]) -> str:
    return json.dumps([PACK_VERSION, outline]) + "\n"


def opened(lines: Iterable[str]) -> tuple[dict[str, Any], Iterator[str]]:
    """The outline, and the lines of terms."""
    lines = iter(lines)
    version, outline = json.loads(next(lines))
    if version not in (1, PACK_VERSION):
        raise InputError(f"this result was packed in format version {version}, and this release reads {PACK_VERSION}")
    return outline, lines


def packed_reductions(lines: Iterable[str]) -> tuple[dict[str, Any], Iterator[dict[str, Any]]]:
    """The outline, and each entry of the JSON's `reductions`."""
    outline, rest = opened(lines)
    pairs = zip(outline["reductions"], map(json.loads, rest), strict=True)
    return outline, (entry | {"terms": {master: text for master, text, *_ in terms}} for entry, terms in pairs)


def packed_json(lines: Iterable[str]) -> Iterator[str]:
    """What `export(result, "json")` gives, in pieces."""
    outline, rest = opened(lines)
    return write_document(outline, ([term[:2] for term in json.loads(line)] for line in rest))


def unpack(lines: Iterable[str], topology: Topology) -> Result:
    outline, reductions = packed_reductions(lines)
    return result_of(outline | {"reductions": reductions}, topology)
