"""What a Kira job file asks for. All its jobs become one reduction, and the files to be cut from it."""

from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import PurePath
from typing import NamedTuple

from sailir_core.family.family import Topology
from sailir_core.family.integral import Integral, Sum, Target
from sailir_core.formats.integral_ranges import Range
from sailir_core.formats.numerical_points import Points


class Export(NamedTuple):
    path: PurePath  # from the folder that holds `config/`
    format: str
    targets: tuple[Target, ...]
    reconstruct_mass: bool


class AmplitudeBlock(NamedTuple):
    file: str
    block: int  # its place in the file, from 0
    sum: Sum


@dataclass
class Job:
    targets: list[Target] = field(default_factory=list)  # those selected and those exported
    listed: list[Target] = field(default_factory=list)  # those selected in files
    ranges: list[Range] = field(default_factory=list)  # those selected; if the job stops at the masters, no targets
    preferred: list[Target] = field(default_factory=list)
    check_masters: bool = False
    ordering: int | None = None
    relations: list[Sum] = field(default_factory=list)
    values: dict[str, Fraction] = field(default_factory=dict)  # of `--set_value`
    symbolic: bool = False  # whether those are only meant for choosing equations
    kept_masters: list[tuple[str, int]] = field(default_factory=list)  # as places in a family's list, from 1
    earlier_lists: dict[str, list[Target]] = field(default_factory=dict)  # those lists, if an earlier job wrote them
    lists_first: bool = False  # whether one of its jobs stops at the masters, and so writes them anew
    kept: list[str] = field(default_factory=list)  # the same by name, from the jobs before one that only exports
    kept_sectors: list[Integral] = field(default_factory=list)
    results: PurePath | None = None  # where the lists of masters go, unless the file only exports
    lists: list[str] = field(default_factory=list)  # their names
    exports: list[Export] = field(default_factory=list)
    points: list[Points] = field(default_factory=list)
    equations: bool = False  # whether to write the system
    weights: bool = False  # whether numbers stand for the integrals there
    amplitudes: list[AmplitudeBlock] = field(default_factory=list)
    zero_sectors: bool = False  # whether to list them
    further_keys: list[str] = field(default_factory=list)  # those that ask for more than a reduction's rules
    stops_at_masters: bool = False
    selects: bool = False  # If not, all masters are asked for.
    notes: list[str] = field(default_factory=list)
    text: str = ""
    source: str | None = None

    @property
    def is_partial(self) -> bool:
        """Whether it sets masters to zero."""
        return bool(self.kept or self.kept_masters or self.kept_sectors)

    @property
    def writes_input(self) -> bool:
        return self.equations or bool(self.amplitudes)


def home_of(target: Target, topology: Topology) -> str:
    """The family in whose folder a target's masters are listed."""
    if isinstance(target, Sum):
        return target.terms[0][0].family if target.terms else next(iter(topology.families))
    return target.family
