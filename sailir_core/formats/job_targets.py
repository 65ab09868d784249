"""The lists and ranges of integrals that a job file names."""

import re
from collections.abc import Callable, Iterator

from sailir_core.errors import InputError
from sailir_core.family.family import Family, Topology
from sailir_core.family.integral import MAX_EXCESS, Integral, Target
from sailir_core.formats.expression import quoted
from sailir_core.formats.families import read_sector
from sailir_core.formats.integral_ordering import AMPLITUDE, COMBINATION
from sailir_core.formats.integral_ranges import Range
from sailir_core.formats.target_lists import MAX_TARGETS, ListReader
from sailir_core.formats.yaml_nodes import Node
from sailir_core.reduction.user_system import UserSystem


def is_range(entry: Node) -> bool:
    return isinstance(entry.value, dict) or (isinstance(entry.value, list) and len(entry.value) == 4)


class TargetReader:
    def __init__(self, topology: Topology, read: Callable[[str], str]) -> None:
        self.topology, self._read = topology, read
        self._lists: dict[tuple[str, str | None], list[Target]] = {}
        self._ranges: dict[Range, list[Target]] = {}
        self._allowance = 6 * MAX_TARGETS  # a target may be selected once and exported in each format

    def file(self, node: Node) -> tuple[str, str]:
        """The text of the file that a node names, and that name."""
        name = node.text("the name of a file")
        try:
            return self._read(name), name
        except InputError as error:
            raise node.error(f"{name:.200}: {error.reason}") from None

    def family(self, node: Node) -> Family:
        if (name := node.text("the name of a family")) not in self.topology.families:
            known = ", ".join(list(self.topology.families)[:20])
            raise node.error(f"unknown family {quoted(name)} (the families are {known})")
        return self.topology.families[name]

    def listed(self, entry: Node) -> tuple[str | None, str, list[Target]]:
        """The family if the entry names one, the file's name, and its targets."""
        parts = entry.value if isinstance(entry.value, list) else [entry]
        if len(parts) not in (1, 2):
            raise entry.error("expected [family, file] or [file]")
        name = parts[-1].text("the name of a file")
        family = self.family(parts[0]).name if len(parts) == 2 else None
        if (name, family) not in self._lists:
            self._lists[name, family] = ListReader(self.topology, name, family).targets(self.file(parts[-1])[0])
        self.spend(len(self._lists[name, family]), entry)
        return family, name, self._lists[name, family]

    def ranges(self, node: Node, as_targets: bool = True) -> Iterator[Range]:
        if isinstance(node.value, list) and len(node.value) == 4:
            family, (_, top, dots, rank) = self.family(node.value[0]), node.value
            sector = read_sector(top, family.size)
            yield Range(family.name, family.size, sector, sector.bit_count() + _limit(dots), _limit(rank), _limit(dots))
            return
        keys = node.fields("a range", ["r", "s"], ["topologies", "sectors", "d"])
        r, s = _limit(keys["r"]), _limit(keys["s"])
        # In a user's system, combinations and amplitudes are unknowns too, but of no range.
        every = (f for f in self.topology.families.values() if f.loops or f.name not in (COMBINATION, AMPLITUDE))
        for family in list(map(self.family, keys["topologies"].items("families"))) or every:
            sectors = [read_sector(sector, family.size) for sector in keys["sectors"].items("sectors")]
            for sector in sectors or family.top_sectors:
                self.spend(100, node)
                if as_targets and r < sector.bit_count():
                    raise node.error(f"r is {r}, but sector {sector} of {family.name} has {sector.bit_count()} lines")
                yield Range(family.name, family.size, sector, r, s, r if keys["d"].empty else _limit(keys["d"]))

    def seeds(self, keys: dict[str, Node]) -> Iterator[tuple[Range, Node]]:
        """Those of a reduction, in the new syntax and the old."""
        for node in keys["reduce"].items("ranges"):
            yield from ((span, node) for span in self.ranges(node))
        tops = keys["sector_selection"].fields("sector_selection", optional=["select_recursively"])
        for entry in tops["select_recursively"].items("[family, sector] pairs"):
            name, top = entry.pair("[family, sector]")
            family = self.family(name)
            sector = read_sector(top, family.size)
            for node in keys["identities"].fields("identities", ["ibp"])["ibp"].items("ranges"):
                limits = node.fields("a range", ["r", "s"])
                r, s = (limits[key].pair("[least, most]")[1] for key in "rs")
                above = re.fullmatch(r"t(?: *\+ *([0-9]{1,9}))?", r.text("a limit"))
                dots = int(above[1] or 0) if above else _limit(r)
                most = dots + sector.bit_count() if above else dots
                self.spend(100, node)
                yield Range(family.name, family.size, sector, most, _limit(s), dots), node

    def check(self, span: Range, node: Node) -> None:
        if span.excess > MAX_EXCESS:
            raise node.error(f"this range has {span.excess} dots and numerator powers; the limit is {MAX_EXCESS}")

    def within(self, span: Range, node: Node) -> list[Target]:
        self.check(span, node)
        if isinstance(self.topology, UserSystem):
            return [*filter(span.holds, self.topology.equations.integrals)]
        if span.total > MAX_TARGETS:
            raise node.error(f"this range holds {span.total:,} integrals; the limit is {MAX_TARGETS:,}")
        self.spend(100 + span.total, node)
        if span not in self._ranges:
            self._ranges[span] = [Integral(span.family, indices) for indices in span.indices()]
        return self._ranges[span]

    def spend(self, count: int, node: Node) -> None:
        self._allowance -= count
        if self._allowance < 0:
            raise node.error(f"the lists and ranges name more than {6 * MAX_TARGETS:,} integrals, counting repeats")


def _limit(node: Node) -> int:
    if (value := node.integer("a limit")) < 0:
        raise node.error("a limit cannot be negative")
    return value
