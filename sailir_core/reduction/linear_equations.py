"""Linear equations among integrals that are written out in full, and their solution at a point."""

import random
from collections.abc import Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from sailir_core.arithmetic.lanes import Integers
from sailir_core.arithmetic.montgomery import Modulus
from sailir_core.arithmetic.rational import Point, Rational
from sailir_core.arithmetic.sparse import System, factorise, spans
from sailir_core.errors import InputError, Unlucky
from sailir_core.family.integral import Combination, Integral
from sailir_core.reduction.special_values import point_text
from sailir_core.syzygy.transcription import needed_by


class Equations(NamedTuple):
    """Equation e has the terms from starts[e] to starts[e + 1]. To be solved, the integrals must be highest first."""

    integrals: Sequence[Integral]
    starts: Integers
    unknowns: Integers  # [term]: a position in `integrals`
    entries: Integers  # [term]: a position in `factors`
    factors: Sequence[Rational]

    def rows(self) -> Iterator[list[tuple[int, int]]]:
        """Each equation's terms, as unknown and entry."""
        terms = list(zip(self.unknowns.tolist(), self.entries.tolist(), strict=True))
        return (terms[start:end] for start, end in pairwise(self.starts.tolist()))

    def extended(self, sums: Iterable[Combination], more: Iterable[Integral] = ()) -> "Equations":
        """With further equations, and further integrals that no equation need hold."""
        sums, numbers = [terms for terms in sums if terms], {i: n for n, i in enumerate(self.integrals)}
        unknowns = np.array([numbers.setdefault(i, len(numbers)) for terms in sums for i in terms], np.int64)
        return Equations(
            list(numbers | dict.fromkeys(more, 0)),
            np.append(self.starts, self.starts[-1] + np.cumsum([*map(len, sums)], dtype=np.int64)),
            np.append(self.unknowns, unknowns),
            np.append(self.entries, len(self.factors) + np.arange(len(unknowns))),
            [*self.factors, *(factor for terms in sums for factor in terms.values())],
        )

    def ordered(self, integrals: Sequence[Integral]) -> "Equations":
        """With its integrals in this order."""
        numbers = {integral: number for number, integral in enumerate(integrals)}
        renamed = np.array([numbers[integral] for integral in self.integrals], np.int64)
        return self._replace(integrals=integrals, unknowns=renamed[self.unknowns])

    def substituted(self, values: Mapping[str, Fraction]) -> "Equations":
        try:
            return self._replace(factors=[factor.substituted(values) for factor in self.factors]) if values else self
        except ZeroDivisionError:
            raise InputError(f"a coefficient in the equations has a pole at {point_text(values)}") from None

    def chosen(self, rows: Integers) -> "Equations":
        starts, terms = spans(self.starts, rows)
        used, entries = np.unique(self.entries[terms], return_inverse=True)
        return Equations(self.integrals, starts, self.unknowns[terms], entries, [self.factors[n] for n in used])

    def at(self, point: Point, last: Sequence[Mapping[int, int]], before: int = 0, after: int = 0) -> System:
        """With these last rows, and that many further columns before and after those of the unknowns.

        Raises ZeroDivisionError if a factor has a pole at the point.
        """
        modulus = Modulus.of(point.prime)
        values = modulus.encode(factor.at(point) for factor in self.factors)[self.entries]
        return System(
            np.append(self.starts, self.starts[-1] + np.cumsum([*map(len, last)], dtype=np.int64)),
            before + np.append(self.unknowns, [unknown for row in last for unknown in row]).astype(np.int32),
            np.append(values, modulus.encode(value for row in last for value in row.values())),
            before + len(self.integrals) + after,
        )

    def reduce(self, sums: Sequence[Mapping[int, int]], point: Point) -> "Reduced":
        modulus, count, first = Modulus.of(point.prime), len(self.starts) - 1, len(sums)
        # Each sum is a last row, which leads a first column of its own. Its tail is then what is left of it.
        system = self.at(point, [{number - first: 1, **terms} for number, terms in enumerate(sums)], before=first)
        # As in Laporta's method, the lowest equations go first, and among those the shortest.
        highest = np.minimum.reduceat(self.unknowns, self.starts[:-1]) if count else self.unknowns
        turns = np.append(np.lexsort((np.diff(self.starts), -highest)), np.arange(count, count + first))
        factors = factorise(system, turns, modulus, np.ones(system.width, np.bool_), np.bool_(True))
        if ((leads := factors.pivots[:first]) < 0).any():
            raise Unlucky
        starts, entries = spans(factors.tails.starts, leads)
        columns, residues = (
            (factors.tails.columns[entries] - first).tolist(),
            modulus.decode(factors.tails.values[entries]),
        )
        left = [dict(zip(columns[start:end], residues[start:end], strict=True)) for start, end in pairwise(starts)]
        needed = factors.sources[needed_by(factors, leads)]
        return Reduced(left, factors.pivots[first:] >= 0, needed[needed < count])


class Reduced(NamedTuple):
    sums: list[dict[int, int]]  # of the unknowns that no equation is solved for
    solved: np.ndarray  # [unknown]: whether one is
    needed: Integers  # independent equations that imply those sums, lowest first


def random_sum(unknowns: Iterable[int], point: Point) -> dict[int, int]:
    """It needs every equation and every master that one of its terms needs."""
    chance = random.Random(point.prime)
    return {unknown: chance.randrange(1, point.prime) for unknown in unknowns}
