"""The propagators of diagrams, and what is done to them one by one: scaling, shifting, and completing to a family."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cache, cached_property
from itertools import combinations, product
from math import gcd, lcm

import numpy as np
from flint import nmod_mat

from sailir_core.arithmetic.echelon import independent_columns
from sailir_core.arithmetic.rational import Rational
from sailir_core.family.family import Family, Kinematics, Line, Pair
from sailir_core.family.renamings import square_of

Momentum = Iterable[Rational | Fraction | int]  # a factor for each loop momentum, and then for each leg


@dataclass(frozen=True, order=True)
class Propagator:
    """A line in its standard scale, so that multiples of one line are equal. Simple lines sort first."""

    key: tuple[int, str]
    cut: bool
    line: Line = field(compare=False)


class Loops:
    """Some loop momenta beside the legs."""

    def __init__(self, names: Sequence[str], kinematics: Kinematics) -> None:
        self.family = Family("", tuple(names), kinematics, (), ())
        self.names, self.kinematics, self.pairs = self.family.loops, kinematics, self.family.pairs
        self.unshifted = np.eye(len(self.family.momenta), dtype=int).astype(object)
        self._residues = cache(self._line_residues)

    def product(self, left: Momentum, right: Momentum) -> Line:
        return self._line(self._shares(left, right, self.kinematics.field(1)))

    def shifted(self, line: Line, momenta: np.ndarray) -> Line:
        """`momenta[old, new]` gives each momentum as a sum of the new ones."""
        shares = [each for (i, j), x in line.products.items() for each in self._shares(momenta[i], momenta[j], x)]
        return self._line([*shares, (None, line.constant)])

    def _shares(self, left: Momentum, right: Momentum, factor: Rational) -> list[tuple[Pair | None, Rational]]:
        count, gram = len(self.names), self.kinematics.gram
        sides = ([(i, x) for i, x in enumerate(side) if x] for side in (left, right))
        shares = ((min(i, j), max(i, j), factor * (x * y)) for (i, x), (j, y) in product(*sides))
        return [((i, j), x) if i < count else (None, x * gram[i - count][j - count]) for i, j, x in shares]

    def _line(self, shares: Iterable[tuple[Pair | None, Rational]]) -> Line:
        total: dict[Pair | None, Rational] = {}
        for pair, share in shares:
            total[pair] = total[pair] + share if pair in total else share
        products = {pair: total[pair] for pair in self.pairs if total.get(pair)}
        return Line(products, total.get(None) or self.kinematics.field(0))

    def scaled(self, line: Line, cut: bool = False) -> tuple[Rational, Propagator]:
        """The line as a factor times a propagator. Only an uncut square may change its sign, which carries the i0."""
        if not cut and (square := square_of(self.family, line)):
            factor = square[0]
        else:
            above = gcd(*(int(x.numerator.content()) for x in line.products.values()))
            below = lcm(*(int(x.denominator.content()) for x in line.products.values()))
            factor = self.kinematics.field(Fraction(above, below))
        if factor != 1:
            line = Line({pair: x / factor for pair, x in line.products.items()}, line.constant / factor)
        return factor, Propagator((len(line.products), f"{sorted(line.products.items())} {line.constant}"), cut, line)

    def spelled(self, line: Line) -> tuple[str, str]:
        """As Kira's [A, B], which is A^2 - B for a momentum A, and else A - B."""
        if square := self._as_square(line):
            return _sum_text(zip(self.family.momenta, square[0], strict=True)), str(square[1])
        return self.text(Line(line.products, line.constant * 0), "*"), str(-line.constant)

    def text(self, line: Line, dot: str = ".") -> str:
        names = self.family.momenta
        products = [(f"{names[i]}{dot}{names[j]}", x) for (i, j), x in line.products.items()]
        return _sum_text([*products, ("", line.constant)])

    def _as_square(self, line: Line) -> tuple[list[Rational], Rational] | None:
        """Its momentum and squared mass, if it is q^2 - m^2."""
        if not (square := square_of(self.family, line)):
            return None
        number, first = self.kinematics.field, next(i for i, x in enumerate(square[1]) if x)
        legs = (line.products.get((first, j), number(0)) for j in range(len(self.names), len(self.unshifted)))
        momentum = [*map(number, square[1]), *(leg / (2 * square[1][first]) for leg in legs)]
        squared = self.product(momentum, momentum)
        return (momentum, squared.constant - line.constant) if squared.products == line.products else None

    def _line_residues(self, line: Line) -> list[int]:
        point = self.kinematics.generic_point
        return [line.products[pair].at(point) if pair in line.products else 0 for pair in self.pairs]

    def independent(self, lines: Sequence[Line]) -> list[int]:
        """The positions of the lines whose scalar products do not follow from those before."""
        rows = [*map(self._residues, lines)]
        return independent_columns(nmod_mat(rows, self.kinematics.generic_point.prime).transpose())

    def all_propagate(self, lines: Iterable[Line]) -> bool:
        """Whether no sum of loop momenta is left without a quadratic line. If one is, the integral vanishes."""
        count, places = len(self.names), {pair: place for place, pair in enumerate(self.pairs)}
        rows = [
            [residues[places[min(i, j), max(i, j)]] * (1 + (i == j)) for j in range(count)]
            for residues in map(self._residues, lines)
            for i in range(count)
        ]
        return bool(rows) and nmod_mat(rows, self.kinematics.generic_point.prime).rank() == count

    def numerators(self, lines: Sequence[Line]) -> dict[str, Line]:
        """Squares that complete independent lines, by their momenta."""
        names = [*self._squares]
        kept = self.independent([*lines, *self._squares.values()])[len(lines) :]
        return {(name := names[place - len(lines)]): self._squares[name] for place in kept}

    @cached_property
    def _squares(self) -> dict[str, Line]:
        unit = dict(zip(self.family.momenta, self.unshifted, strict=True))
        momenta = {k: unit[k] for k in self.names}
        momenta |= {f"{k}-{q}": unit[k] - unit[q] for k, q in combinations(self.names, 2)}
        momenta |= {f"{k}+{p}": unit[k] + unit[p] for k in self.names for p in self.kinematics.legs}
        return {name: self.product(momentum, momentum) for name, momentum in momenta.items()}

    def family_of(self, propagators: Sequence[Propagator], complete: bool = False) -> Family:
        """They are its top sector. Unless it is completed, it serves only to be compared with others."""
        lines = [each.line for each in propagators]
        lines += self.numerators(lines).values() if complete else []
        cut = sum(each.cut << place for place, each in enumerate(propagators))
        return Family("", self.names, self.kinematics, tuple(lines), ((1 << len(propagators)) - 1,), cut)


def _sum_text(terms: Iterable[tuple[str, Rational]]) -> str:
    parts = []
    for name, factor in terms:
        text = str(factor if (number := factor.number()) is None else number)
        times = {"1": "", "-1": "-"}.get(text, f"({text})*" if number is None else f"{text}*")
        parts += [times + name if name else text] if factor else []
    return "+".join(parts).replace("+-", "-")
