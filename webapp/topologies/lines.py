"""A family's lines as a physicist writes them, in the infix notation that the pages typeset."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from sailir_core.api import Family, Kinematics, Line, Rational, coefficient_text


def sum_text(terms: Iterable[tuple[Rational, str]]) -> str:
    """Each term is a factor and what it multiplies, which may be nothing."""
    text = ""
    for factor, name in terms:
        if not factor:
            continue
        term = coefficient_text(factor)
        if name and factor in (1, -1):
            term = term[:-1] + name
        elif name:
            term = f"({term})*{name}" if len(factor.numerator) > 1 else f"{term}*{name}"
        text += term if term[0] == "-" or not text else f"+{term}"
    return text


@dataclass(frozen=True)
class Square:
    """The line scale * (momentum^2 - mass). The momentum has a factor for each loop momentum and leg."""

    scale: Rational
    momentum: tuple[Rational, ...]
    mass: Rational


def as_square(family: Family, line: Line) -> Square | None:
    zero, loops = family.kinematics.field(0), len(family.loops)
    first = next((i for i in range(loops) if (i, i) in line.products), None)
    if first is None:
        return None
    scale = line.products[first, first]
    q = [
        line.products.get((min(first, j), max(first, j)), zero) / (scale if j == first else 2 * scale)
        for j in range(len(family.momenta))
    ]
    if any(line.products.get((i, j), zero) != scale * q[i] * q[j] * (1 + (i != j)) for i, j in family.pairs):
        return None
    rows = enumerate(family.kinematics.gram, loops)
    outer = sum((q[i] * q[j] * x for i, row in rows for j, x in enumerate(row, loops)), zero)
    return Square(scale, tuple(q), outer - line.constant / scale)


def as_linear(family: Family, line: Line) -> tuple[list[Rational], list[Rational]] | None:
    """For a line (sum of loop momenta) . (sum of legs) + constant: the factors in those two sums."""
    zero, loops = family.kinematics.field(0), len(family.loops)
    if any(j < loops for _, j in line.products):
        return None
    (first, leg), scale = min(line.products.items())
    flow = [line.products.get((i, leg), zero) / scale for i in range(loops)]
    direction = [line.products.get((first, j), zero) / scale for j in range(loops, len(family.momenta))]
    if any(
        line.products.get((i, j), zero) != scale * flow[i] * direction[j - loops] for i, j in family.pairs if j >= loops
    ):
        return None
    return flow, direction


@dataclass
class Legs:
    """Writes external momenta, using the leg that momentum conservation removes where that is shorter."""

    kinematics: Kinematics

    def terms(self, momentum: Sequence[Rational]) -> list[tuple[Rational, str]]:
        legs, field = self.kinematics.legs, self.kinematics.field
        ways = [list(zip(momentum, legs, strict=True))]
        for name, value in ((name, value) for name, value in self.kinematics.external.items() if name not in legs):
            for share in (field(1), field(-1)):
                rest = [(x - share * y, leg) for x, y, leg in zip(momentum, value, legs, strict=True)]
                ways.append([*rest, (share, name)])
        return min(
            ([term for term in way if term[0]] for way in ways),
            key=lambda way: sum(1 if x in (1, -1) else 2 for x, _ in way),
        )


def line_text(family: Family, line: Line, legs: Legs) -> str:
    names, loops = family.momenta, len(family.loops)
    if not (square := as_square(family, line)):
        products = [(x, f"{names[i]}^2" if i == j else f"{names[i]}·{names[j]}") for (i, j), x in line.products.items()]
        return sum_text([*products, (line.constant, "")])
    momentum = sum_text(
        [*zip(square.momentum[:loops], family.loops, strict=True), *legs.terms(square.momentum[loops:])]
    )
    squared = f"{momentum}^2" if momentum in names else f"({momentum})^2"
    return sum_text([(square.scale, squared), (-square.scale * square.mass, "")])


def products_text(kinematics: Kinematics) -> list[str]:
    legs = list(enumerate(kinematics.legs))
    return [
        f"{p}^2={coefficient_text(kinematics.gram[i][j])}"
        if i == j
        else f"{p}·{q}={coefficient_text(kinematics.gram[i][j])}"
        for i, p in legs
        for j, q in legs[i:]
    ]
