"""Which sectors vanish, read from the Lee-Pomeransky polynomial U + F at the generic point."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, cached_property
from itertools import product
from typing import Any

import numpy as np
from flint import fmpz_mat, nmod_mpoly, nmod_mpoly_ctx

from sailir_core.arithmetic.collected import collected
from sailir_core.arithmetic.rational import Rational
from sailir_core.family.family import Family, per_family
from sailir_core.family.integral import Indices, lines_of


class Sectors:
    """The monomials of U + F, in one Feynman parameter per line, and what follows from them."""

    def __init__(self, family: Family) -> None:
        self.family = family
        u, f = symanzik(family)
        terms = [*u.terms(), *f.terms()]
        self.powers = np.array([[int(n) for n in powers] for powers, _ in terms], np.int64).reshape(-1, family.size)
        self.coefficients = np.array([int(c) for _, c in terms], np.int64)
        self._support = (self.powers > 0) @ (1 << np.arange(family.size))
        self._in_u = len(u)
        self.vanishes = cache(self._vanishes)

    def monomials(self, sector: int) -> np.ndarray:
        """Which rows of `powers` and `coefficients` make the polynomial of a sector."""
        return np.flatnonzero(self._support & ~sector == 0)

    def _vanishes(self, sector: int) -> bool:
        """True if the sector lacks a cut line or is scaleless. Its subsectors then vanish too."""
        rows = self.monomials(sector)
        if self.family.cut & ~sector or not len(rows) or rows[0] >= self._in_u:
            return True
        return is_scaleless(self.powers[rows])

    @cached_property
    def dropped(self) -> list[int]:
        """The sectors that are zero only because the user says so."""
        return [zero for zero in self.family.zero_sectors if not self.vanishes(zero)]

    def is_zero(self, sector: int) -> bool:
        return sector in self.family.zero_sectors or self.vanishes(sector)

    def below(self, *tops: int) -> list[int]:
        """The non-zero sectors among `tops` and their subsectors, lowest first."""
        return sorted(self.walk(*tops), key=lambda sector: (sector.bit_count(), sector))

    def walk(self, *tops: int) -> Iterator[int]:
        """The same, one at a time and in no order."""
        alive, waiting = set(), list(tops)
        while waiting:
            sector = waiting.pop()
            if sector not in alive and not self.vanishes(sector):
                alive.add(sector)
                waiting += [sector ^ 1 << line for line in lines_of(sector)]
                if sector not in self.family.zero_sectors:
                    yield sector


def is_scaleless(powers: np.ndarray) -> bool:
    """Lee's criterion: some rescaling of the parameters multiplies each of these monomials by the same factor."""
    extended = np.column_stack([powers, np.ones(len(powers), np.int64)])
    square = extended.T @ extended
    return fmpz_mat(square.tolist()).rank() == fmpz_mat(square[:-1, :-1].tolist()).rank()


@per_family
def sectors(family: Family) -> Sectors:
    return Sectors(family)


def symanzik(family: Family) -> tuple[nmod_mpoly, nmod_mpoly]:
    """U and F at the generic point."""
    point = family.kinematics.generic_point
    ring = nmod_mpoly_ctx.get(("x", family.size), modulus=point.prime)
    u, f = symanzik_in(family, ring.gens(), lambda x: x.at(point))
    return u, f


@per_family
def exact_monomials(family: Family) -> list[tuple[Indices, Rational]]:
    """The powers and the coefficient of each monomial of U + F."""
    field, names = family.kinematics.field, [f"(x{line})" for line in range(family.size)]
    wide = field.widened(names)
    u, f = symanzik_in(family, [*map(wide.symbol, names)], wide.of)
    terms = ((dict(monomial), field.of(x)) for monomial, x in collected(u + f, names).items())
    return [(tuple(int(monomial.get(name, 0)) for name in names), x) for monomial, x in terms]


def symanzik_in(family: Family, parameters: Sequence[Any], value: Callable[[Rational], Any]) -> Iterator[Any]:
    """U and then F, where the sum of x_i D_i is k.A.k + 2 k.B.p + C, U = det A and F = B.adj(A).B - U C.

    `value` takes a function of the invariants to the ring of the parameters x_i.
    """
    gram, loops, zero = family.kinematics.gram, len(family.loops), parameters[0] * 0
    half = value(family.kinematics.field(1) / 2)
    form, constant = [[zero] * len(family.momenta) for _ in family.momenta], zero  # A, bordered by B
    for x, line in zip(parameters, family.lines, strict=True):
        constant += x * value(line.constant)
        for (i, j), weight in line.products.items():
            form[i][j] = form[j][i] = form[i][j] + x * value(weight) * (1 if i == j else half)
    every, legs, minor = tuple(range(loops)), product(range(len(gram)), repeat=2), minors(form, zero)
    yield (u := minor(every, every))
    # The determinant of A with a border of two columns of B is minus their product through adj(A).
    bordered = (minor((loops + a, *every), (loops + b, *every)) * value(gram[a][b]) for a, b in legs)
    yield -sum(bordered, u * constant)


def minors(matrix: Sequence[Sequence[Any]], zero: Any) -> Callable[[tuple[int, ...], tuple[int, ...]], Any]:
    """The determinant of any rows and columns, without dividing."""

    @cache
    def minor(rows: tuple[int, ...], columns: tuple[int, ...]) -> Any:
        if not rows:
            return zero + 1
        parts = (matrix[rows[0]][c] * minor(rows[1:], columns[:k] + columns[k + 1 :]) for k, c in enumerate(columns))
        return sum((-part if k % 2 else part for k, part in enumerate(parts)), zero)

    return minor
