"""From sums of integrals, given by their propagators, to the files of a Kira folder."""

from collections.abc import Sequence
from typing import NamedTuple

from sailir_core.amplitude.rewriting import rewritten
from sailir_core.arithmetic.limited import LimitedArithmetic
from sailir_core.errors import InputError
from sailir_core.family.family import Family, Topology
from sailir_core.family.integral import MAX_EXCESS, Integral, Sum
from sailir_core.formats.amplitudes import parse_amplitudes
from sailir_core.formats.families import FAMILIES, MAX_FAMILIES, listed_families, topology_of
from sailir_core.formats.input_file import located
from sailir_core.formats.kinematics import KINEMATICS, read_kinematics
from sailir_core.formats.write_families import families_text, sum_text
from sailir_core.formats.yaml_nodes import parse_yaml

FAMILIES_FILE, KINEMATICS_FILE, TARGETS_FILE = f"config/{FAMILIES}", f"config/{KINEMATICS}", "targets.txt"


class Folder(NamedTuple):
    files: dict[str, str]  # the text of each, by its path within the folder
    summary: list[str]  # a line for each family


def find_families(
    amplitudes: str,
    kinematics_yaml: str,
    families_yaml: str | None = None,
    loops: Sequence[str] = (),
    symbols: Sequence[str] = (),
    sources: tuple[str | None, str, str] = (None, KINEMATICS, FAMILIES),
) -> Folder:
    """The given families are used where they fit. `sources` are the names that errors give to the three texts."""
    root = parse_yaml(kinematics_yaml, sources[1])
    listed = None if families_yaml is None else parse_yaml(families_yaml, sources[2])
    topology = topology_of(listed, root) if listed else Topology(read_kinematics(root), {})
    topology = topology.seeded(repr((amplitudes, kinematics_yaml)))
    kinematics, given = topology.kinematics, [*topology.families.values()]
    found, symbols = parse_amplitudes(amplitudes, sources[0], kinematics, loops, symbols)
    names = [*symbols, *(each.name for each in found)]
    arithmetic = LimitedArithmetic(kinematics.field)
    arithmetic.admit(amplitudes)
    with located(sources[0]):
        if clash := next((name for name in names if name in topology.families), None):
            raise InputError(f"{clash} is already the name of a family")
        if clash := next((loop for family in given for loop in family.loops if loop in symbols), None):
            raise InputError(f"{clash} is a loop momentum of a given family")
        taken = {*names, *kinematics.field.symbols, *topology.families}
        new, sums = rewritten(found, given, taken, arithmetic, guessed=not loops)
        summary = _summary(given, new, sums)
    if families_yaml is None or new:
        families_yaml = families_text(listed_families(listed) if listed else [], new)
    targets = f"Symbols {', '.join(symbols)};\n" * bool(symbols)
    targets += "".join(sum_text(each, kinematics.field) for each in sums)
    files = {FAMILIES_FILE: families_yaml, KINEMATICS_FILE: kinematics_yaml, TARGETS_FILE: targets}
    return Folder(files, summary)


def _summary(given: Sequence[Family], new: Sequence[Family], sums: Sequence[Sum]) -> list[str]:
    """Refuses what `reduce` would."""
    if len(given) + len(new) > MAX_FAMILIES:
        raise InputError(f"it needs {len(given) + len(new)} families; the limit is {MAX_FAMILIES}")
    integrals = {family.name: set[Integral]() for family in [*given, *new]}
    for integral, _ in (term for target in sums for term in target.terms):
        integrals[integral.family].add(integral)
    lines = []
    for family in [*given, *new]:
        own, is_new = integrals[family.name], " (new)" * bool(given and family in new)
        if (excess := max((each.dots + each.rank for each in own), default=0)) > MAX_EXCESS:
            raise InputError(f"an integral has {excess} dots and numerator powers together; the limit is {MAX_EXCESS}")
        shapes = [(0, 0, 0), *((each.sector.bit_count(), each.dots, each.rank) for each in own)]
        reach = "lines {}, dots {}, rank {}".format(*map(max, zip(*shapes, strict=True)))
        lines.append(f"{family.name}{is_new}: loops {','.join(family.loops)}; integrals {len(own)}; highest {reach}")
    return lines
