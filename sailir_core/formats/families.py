"""Kira's `config/` folder, and the families in its `integralfamilies.yaml`."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from flint import fmpq, fmpq_mat

from sailir_core.amplitude.propagators import Loops
from sailir_core.arithmetic.echelon import echelon
from sailir_core.arithmetic.rational import digest
from sailir_core.errors import InputError
from sailir_core.family.family import Family, Kinematics, Line, Topology
from sailir_core.family.integral import MAX_LINES
from sailir_core.formats.expression import RationalReader, quoted
from sailir_core.formats.input_file import located, read_text
from sailir_core.formats.integral_ordering import COMBINATION, permutation_by_option
from sailir_core.formats.kinematics import KINEMATICS, momentum_name, read_kinematics
from sailir_core.formats.momenta import MomentumReader, MomentumSum, loop_reader
from sailir_core.formats.yaml_nodes import Node, parse_yaml

FAMILIES = "integralfamilies.yaml"
MAX_FAMILIES = 2000
_REQUIRED = ("name", "loop_momenta", "propagators")
_OPTIONAL = ("top_level_sectors", "cut_propagators", "zero_sectors", "magic_relations", "symbolic_ibp")
_TOO_FEW = "`sailir families` completes the lines of an integral with numerators"
_DEPENDENT = "`sailir families` splits dependent lines by partial fractions"
_PERMUTATION = ("permutation", "permutation_option")


def examples() -> dict[str, Path]:
    """The shipped families by name. Each folder holds `config/` and `targets.txt`."""
    shipped = Path(__file__).parents[1] / "examples"
    return {folder.name: folder for folder in sorted(shipped.iterdir()) if (folder / "config").is_dir()}


def config_of(path: Path) -> Path:
    if not os.path.exists(path):
        raise InputError("there is no such file or folder", str(path))
    # Kira runs in the folder that holds `config/`, wherever the job file lies.
    folders = [path] if path.is_dir() else [path.parent, Path()]
    for config in (place for folder in folders for place in (folder / "config", folder)):
        if (config / FAMILIES).exists():
            return config
    raise InputError(f"found neither config/{FAMILIES} nor {FAMILIES} here", str(folders[0]))


def load_family(path: Path | str) -> Topology:
    """From a folder that holds Kira's `config/`, that folder itself, or a file in either, such as a job file."""
    folder = config_of(Path(path))
    return topology_of(*(parse_yaml(read_text(folder / name), str(folder / name)) for name in (FAMILIES, KINEMATICS)))


def parse_family(families_yaml: str, kinematics_yaml: str) -> Topology:
    return topology_of(parse_yaml(families_yaml, FAMILIES), parse_yaml(kinematics_yaml, KINEMATICS))


def listed_families(root: Node) -> list[Node]:
    return root.fields("the families file", ["integralfamilies"])["integralfamilies"].items("families")


def topology_of(families: Node, kinematics_root: Node) -> Topology:
    if len(listed := listed_families(families)) > MAX_FAMILIES:
        raise families.error(f"there are {len(listed)} families; the limit is {MAX_FAMILIES}")
    kinematics = read_kinematics(kinematics_root)
    scalars = RationalReader(kinematics.field)
    found: dict[str, Family] = {}
    for node in listed:
        family = _family(node, kinematics, scalars)
        if family.name in found or family.name == COMBINATION:
            raise node.error(f"the name {family.name} is already in use")
        found[family.name] = family
    return Topology(kinematics, found).seeded()


def missing_numerators(kinematics_yaml: str, loops: Sequence[str], lines: Sequence[str]) -> list[str]:
    """Momenta whose squares complete a short list of lines. An error's `line` counts in that list, from 1."""
    kinematics = read_kinematics(parse_yaml(kinematics_yaml, KINEMATICS))
    reader = loop_reader(loops, kinematics, RationalReader(kinematics.field))
    momenta = Loops(loops, replace(kinematics, seed=digest(repr((kinematics_yaml, lines)))))
    if len(lines) >= len(momenta.pairs):
        return []
    given = []
    for number, text in enumerate(lines, 1):
        with located(None, number):
            given.append(_as_line(reader.squared(text), reader))
    if dependent := sorted({*range(len(given))} - {*momenta.independent(given)}):
        raise InputError("the loop scalar products of this line follow from the lines before it", line=dependent[0] + 1)
    return [*momenta.numerators(given)]


def read_sector(node: Node, size: int) -> int:
    text = node.text("a sector")
    if re.fullmatch("b[01]+", text):
        if len(text) != size + 1:
            raise node.error(f"the sector {quoted(text)} has {len(text) - 1} digits, but there are {size} lines")
        return int(text[:0:-1], 2)
    if not 0 <= (sector := node.integer("a sector")) < 1 << size:
        raise node.error(f"there is no sector {sector}: with {size} lines the last is {(1 << size) - 1}")
    return sector


def _family(node: Node, kinematics: Kinematics, scalars: RationalReader) -> Family:
    keys = node.fields("a family", _REQUIRED, _OPTIONAL + _PERMUTATION)
    name = keys["name"].name("the name of a family")
    if not keys["symbolic_ibp"].empty:
        raise keys["symbolic_ibp"].error("symbolic_ibp is not supported: every index must be a whole number")
    loops: list[str] = []
    for loop in keys["loop_momenta"].items("momenta")[:MAX_LINES]:
        loops.append(momentum_name(loop, [*kinematics.field.symbols, *kinematics.external, *loops]))
    listed, count, legs = keys["propagators"].items("propagators"), len(loops), len(kinematics.legs)
    size = count * (count + 1) // 2 + count * legs
    setting = f"{name} has {count} loop{'s' * (count != 1)} and {legs} independent leg{'s' * (legs != 1)}"
    if size > MAX_LINES:
        raise node.error(f"{setting}, so it needs {size} propagators; the limit is {MAX_LINES}")
    if len(listed) != size:
        counts = f"{size} propagators are needed, but {len(listed)} are given"
        raise keys["propagators"].error(f"{setting}, so {counts}; {_TOO_FEW if len(listed) < size else _DEPENDENT}")

    reader = loop_reader(loops, kinematics, scalars)
    tops = [read_sector(sector, size) for sector in keys["top_level_sectors"].items("sectors")]
    family = Family(
        name,
        tuple(loops),
        kinematics,
        tuple(_line(line, reader) for line in listed),
        tuple(dict.fromkeys(tops)) or ((1 << size) - 1,),
        cut=sum({_line_bit(line, size) for line in keys["cut_propagators"].items("line numbers")}),
        zero_sectors=frozenset(read_sector(sector, size) for sector in keys["zero_sectors"].items("sectors")),
        magic_relations=keys["magic_relations"].truth("magic_relations"),
    )
    _check_independent(family, listed, scalars)
    chosen = [keys[key] for key in _PERMUTATION]
    return replace(family, permutation=_permutation(family, listed, *chosen), permuted=any(n.value for n in chosen))


def _permutation(family: Family, lines: list[Node], given: Node, option: Node) -> tuple[int, ...]:
    if not given.empty:
        order = [node.integer("the number of a line") for node in given.items("line numbers")]
        if not option.empty:
            raise option.error("give permutation or permutation_option, but not both")
        if min(order) not in (0, 1) or sorted(order) != list(range(min(order), min(order) + family.size)):
            raise given.error(f"a permutation holds each number from 1 to {family.size}, or from 0 to one less")
        return tuple(line - min(order) for line in order)
    if not 1 <= (number := 1 if option.empty else option.integer("a permutation_option")) <= 4:
        raise option.error("permutation_option must be from 1 to 4")
    massive = [isinstance(node.value, list) and node.value[1].value != "0" for node in lines]
    return permutation_by_option(family, massive, number)


def _line_bit(node: Node, size: int) -> int:
    if not 1 <= (number := node.integer("the number of a line")) <= size:
        raise node.error(f"there is no line {number} to cut: lines count from 1 to {size}")
    return 1 << number - 1


def _line(node: Node, reader: MomentumReader) -> Line:
    with node.blamed():
        if isinstance(node.value, dict):
            shape = "{bilinear: [[p, q], mass term]}"
            product, mass = node.fields("a propagator", ["bilinear"])["bilinear"].pair(shape)
            form = reader.multiply(*(reader.vector(side.text("a sum of momenta")) for side in product.pair(shape)))
        else:
            momentum, mass = node.pair("a propagator [momentum, squared mass]")
            form = reader.squared(momentum.text("the propagator's momentum"))
        form = reader.subtract(form, reader.scalar(mass.text("the propagator's squared mass")))
    if not any(form):
        raise node.error("this propagator holds no loop momentum")
    return _as_line(form, reader)


def _as_line(form: MomentumSum, reader: MomentumReader) -> Line:
    products = {(key[0], key[1]): form[key] for key in sorted(form) if key}
    return Line(products, form.get((), reader.scalars.field(0)))


def _check_independent(family: Family, nodes: list[Node], scalars: RationalReader) -> None:
    """The identities need the scalar products in terms of the lines. With symbols as factors, that can be huge."""
    size, pairs, zero = family.size, family.pairs, scalars.field(0)
    factors = [scalars.constant(line.products[p]) if p in line.products else 0 for line in family.lines for p in pairs]
    numbers = [fmpq(*factor.as_integer_ratio()) for factor in factors if factor is not None]
    if len(numbers) == len(factors) and fmpq_mat(size, size, numbers).rank() == size:
        return
    matrix = [[line.products.get(pair, zero) for pair in pairs] + [zero] * size for line in family.lines]
    for line, row in enumerate(matrix):
        row[size + line] = scalars.field(1)
    try:
        rows, pivots = echelon(matrix, size, scalars)
    except InputError:
        raise nodes[0].error("the propagators' factors are too large to solve for the scalar products") from None
    if len(pivots) == size:
        return
    dependent = [line for line in range(size) if rows[len(pivots)][size + line]]
    solved = {pivot for pivot, row in zip(pivots, rows, strict=False) if sum(map(bool, row[:size])) == 1}
    lines = " and ".join(", ".join(str(line + 1) for line in dependent).rsplit(", ", 1))
    lost = ", ".join(f"{family.momenta[i]}.{family.momenta[j]}" for n, (i, j) in enumerate(pairs) if n not in solved)
    raise nodes[dependent[-1]].error(
        f"lines {lines} of {family.name} are linearly dependent, and {lost} cannot be expressed by the lines; "
        + _DEPENDENT
    )
