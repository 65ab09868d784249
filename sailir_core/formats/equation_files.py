"""Kira's equation files: a term `fam[..]*(coefficient)` to a line, and an empty line after each equation."""

import re
from array import array
from collections.abc import Iterable, Iterator
from functools import cache

import numpy as np

from sailir_core.arithmetic.rational import Field, Rational
from sailir_core.errors import InputError
from sailir_core.family.family import Family, Kinematics, Line, Topology
from sailir_core.family.integral import MAX_LINES, Combination, Integral, Sum, Target
from sailir_core.formats.coefficient_text import coefficient_text
from sailir_core.formats.export.common import kira_rules
from sailir_core.formats.expression import NAME, RationalReader, quoted
from sailir_core.formats.input_file import located
from sailir_core.formats.integral_ordering import AMPLITUDE, COMBINATION
from sailir_core.formats.integrals import IntegralReader
from sailir_core.formats.kinematics import MAX_INVARIANTS
from sailir_core.reduction.linear_equations import Equations
from sailir_core.reduction.result import Result
from sailir_core.reduction.user_system import WEIGHTS, UserSystem

SUFFIX = ".kira"
_TERM = re.compile(rf"({NAME}\s*+\[[^\]]*+\]|[0-9]{{1,40}}+(?=\s*+\*))\s*+\*?+\s*+(\S.*+)")
_INTEGRAL = re.compile(rf"({NAME})\s*\[((?:\s*+[-+]?[0-9]{{1,18}}+\s*+[,\]])++)")

TermText = tuple[str, str, int]  # the texts of an integral and of its coefficient, and their line


def blocks(lines: Iterable[str], source: str, comments_end: bool = False) -> Iterator[list[TermText]]:
    block: list[TermText] = []
    for number, line in enumerate(lines, 1):
        text, comment, _ = line.partition("#")
        if text := text.strip():
            if not (term := _TERM.fullmatch(text)):
                reason = f"expected a term such as fam[1,0]*(d-3), but found {quoted(text)}"
                raise InputError(reason + "; put the sign inside the coefficient" * (text[0] in "+-"), source, number)
            block.append((term[1], term[2], number))
        elif block and (comments_end or not comment):
            yield block
            block = []
    if block:
        yield block


def parse_sums(text: str, source: str, topology: Topology, comments_end: bool) -> list[Sum]:
    """Each block of a file as the sum of its terms."""
    integrals, scalars, sums = IntegralReader(topology), RationalReader(topology.kinematics.field), []
    for block in blocks(text.splitlines(), source, comments_end):
        terms: Combination = {}
        for name, coefficient, number in block:
            with located(source, number):
                integral, value = integrals.read(f"[{name}]" if name.isdigit() else name), scalars.evaluate(coefficient)
                terms[integral] = scalars.add(terms[integral], value) if integral in terms else value
        sums.append(Sum(source, tuple((integral, value) for integral, value in terms.items() if value)))
    return sums


def parse_system(files: Iterable[tuple[Iterable[str], str]], config: Topology | None) -> UserSystem:
    """From the lines and the name of each file. The families and symbols are the config's, and then those met."""
    names: dict[str, int] = {}
    integrals: dict[Integral, int] = {}
    sizes = {name: family.size for name, family in config.families.items()} if config else {}
    texts: dict[str, tuple[int, str, int]] = {}  # each coefficient's number, and where it first stands
    lengths, unknowns, entries = [0], array("q"), array("q")
    for lines, source in files:
        for block in blocks(lines, source):
            lengths.append(len(block))
            for name, text, number in block:
                if name not in names:
                    with located(source, number):
                        names[name] = integrals.setdefault(_integral(name, sizes), len(integrals))
                unknowns.append(names[name])
                entries.append((texts.get(text) or texts.setdefault(text, (len(texts), source, number)))[0])
    if not integrals:
        raise InputError("the system has no equation")
    if len({integral.family == WEIGHTS for integral in integrals}) > 1:
        raise InputError("the system mixes integrals with the numbers of weight notation")
    kinematics = _kinematics(texts, config)
    scalars, factors = RationalReader(kinematics.field), []
    for text, (_, source, number) in texts.items():
        with located(source, number):
            factors.append(scalars.evaluate(text))
    known = config.families if config else {}
    families = {
        name: known.get(name) or Family(name, (), kinematics, (Line({}, kinematics.field(0)),) * size, (2**size - 1,))
        for name, size in sorted(sizes.items(), key=lambda item: item[0] in (COMBINATION, AMPLITUDE))
        if name == WEIGHTS or WEIGHTS not in sizes
    }
    equations = Equations([*integrals], np.cumsum(lengths), np.array(unknowns), np.array(entries), factors)
    return UserSystem(kinematics, families, equations)


def _integral(name: str, sizes: dict[str, int]) -> Integral:
    if name.isdigit():
        integral = Integral(WEIGHTS, (int(name),))
    elif (found := _INTEGRAL.fullmatch(name)) and len(found[1]) <= 200:
        integral = Integral(found[1], tuple(map(int, found[2][:-1].split(","))))
    else:
        raise InputError(f"{quoted(name)} is not an integral")
    if (size := len(integral.indices)) > MAX_LINES:
        raise InputError(f"{quoted(name)} has {size} indices; the limit is {MAX_LINES}")
    if sizes.setdefault(integral.family, size) != size:
        raise InputError(f"{quoted(name)} has {size} indices, but its family has {sizes[integral.family]}")
    return integral


def _kinematics(coefficients: Iterable[str], config: Topology | None) -> Kinematics:
    met = sorted({name for text in coefficients for name in re.findall(NAME, text)}, key=lambda s: (s != "d", s))
    symbols = list(dict.fromkeys([*(config.kinematics.field.symbols if config else ()), *met])) or ["d"]
    if len(symbols) > MAX_INVARIANTS:
        raise InputError(f"the system has {len(symbols)} symbols; the limit is {MAX_INVARIANTS}")
    if config:
        return Kinematics(Field(symbols), config.kinematics.dimensions, (), (), config.kinematics.unit)
    return Kinematics(Field(symbols), {}, (), ())


def write_rules(result: Result) -> Iterator[str]:
    """As Kira's kira2file. Its reader takes no comments, so it refuses residues, which are no equations for it."""
    if result.prime:
        yield f"# modulo {result.prime}\n"
    for rule in kira_rules(result):
        if rule.status != "failed":
            yield f"{_named(rule.target)}*(-1)\n"
            for master, value in rule.terms.items():
                yield from (f"{_named(master)}*(", coefficient_text(value), ")\n")
            yield "\n"


def _named(target: Target) -> object:
    return target.indices[0] if isinstance(target, Integral) and target.family == WEIGHTS else target


def write_equations(equations: Iterable[Iterable[tuple[object, Rational]]]) -> Iterator[str]:
    text = cache(str)
    for terms in equations:
        yield "".join(f"{name}*({text(value)})\n" for name, value in terms) + "\n"
