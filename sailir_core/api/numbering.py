"""FIRE's tables keep the problem number that their targets came with."""

from collections.abc import Iterator, Mapping

from sailir_core.family.family import Topology
from sailir_core.family.integral import Target
from sailir_core.formats.export import exported
from sailir_core.formats.export.fire import write_fire
from sailir_core.formats.lists import ListReader
from sailir_core.reduction.result import Result


def parse_numbered(text: str, topology: Topology, source: str | None = None) -> tuple[list[Target], dict[str, int]]:
    """As `parse_targets`, with FIRE's number for each family."""
    reader = ListReader(topology, source)
    targets, problems = reader.targets(text), {name: place for place, name in enumerate(topology.families, 1)}
    if reader.integrals.family and reader.integrals.problem:
        problems[reader.integrals.family] = int(reader.integrals.problem)
    return targets, problems


def export_numbered(result: Result, format: str, problems: Mapping[str, int]) -> Iterator[str]:
    """As `export`, but in pieces, so that a large result is never held twice."""
    return write_fire(result, problems) if format == "fire" else exported(result, format)
