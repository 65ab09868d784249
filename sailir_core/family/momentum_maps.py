"""Changes of the momenta that carry out a renaming. They take integrals with numerators along too.

The loop momenta are shifted and mixed, and the legs are exchanged in a way that leaves their scalar products alone.
Candidates are sifted in floating point, and the one that is taken is checked exactly.
"""

from collections.abc import Iterator
from fractions import Fraction
from functools import cache, cached_property, lru_cache
from itertools import combinations, islice, pairwise, product
from typing import NamedTuple

import numpy as np

from sailir_core.arithmetic.rational import Rational
from sailir_core.family.family import Family, Kinematics, Line, per_family
from sailir_core.family.identities import products_in_lines
from sailir_core.family.integral import Combination, Indices, Integral
from sailir_core.family.renamings import Renaming, squares

MAX_LEGS_SUMMED, MAX_EXCHANGES = 6, 96  # More exist only where the Gram determinant vanishes.
TOLERANCE, LARGEST = 1e-9, 10**6  # of a candidate's miss, and of a line's factors that floats are trusted with

MomentumShares = tuple[Fraction | int, ...]
LineSum = dict[int, Rational]  # a sum of lines, with its constant under the number of lines


class MomentumMap(NamedTuple):
    renaming: Renaming
    momenta: np.ndarray  # [old, new]: each momentum of the source as a sum of the image's, in exact numbers
    lines: list[LineSum]  # each line of the source as a sum of the image's

    def __call__(self, indices: Indices) -> Combination:
        image, corner = self.renaming.image, tuple(max(index, 0) for index in indices)
        terms = {self.renaming(corner).indices: self.renaming.factor(corner)}
        for line in (line for line, index in enumerate(indices) for _ in range(-index)):
            before, terms = terms, {}
            for (own, factor), (down, share) in product(before.items(), self.lines[line].items()):
                lowered = tuple(index - (other == down) for other, index in enumerate(own))
                terms[lowered] = terms[lowered] + factor * share if lowered in terms else factor * share
        return {Integral(image.name, own): factor for own, factor in terms.items() if factor}


class ScalarProduct(NamedTuple):
    """A multiple of the scalar product of two sums of momenta."""

    factor: Rational
    left: list[Fraction]
    right: list[Fraction]


class Momenta:
    """A family's lines as scalar products. Most are a single one, the square of the line's momentum."""

    def __init__(self, family: Family) -> None:
        self.family, self.loops = family, len(family.loops)
        self._parts, self._constants = zip(*map(self._products, family.lines, squares(family)), strict=True)
        self._vectors = np.array(
            [[[*map(_plain, side)] for side in each[1:]] for parts in self._parts for each in parts], object
        )
        self._starts = np.cumsum([0, *map(len, self._parts)]).tolist()
        single = {n: parts[0] for n, parts in enumerate(self._parts) if len(parts) == 1}
        self.of_line = {
            n: np.array(each.left, float)
            for n, each in single.items()
            if each.left == each.right and max(map(abs, each.left)) < LARGEST
        }
        self.moved = cache(self._moved)
        self._image, self._in_lines = cache(self._line_image), cache(self._product_in_lines)

    def _products(
        self, line: Line, square: tuple[Rational, list[Fraction]] | None
    ) -> tuple[list[ScalarProduct], Rational]:
        zero, size, gram = self.family.kinematics.field(0), len(self.family.momenta), self.family.kinematics.gram
        if square:
            factor, loops = square
            first = next(i for i, x in enumerate(loops) if x)
            legs = [line.products.get((first, j), zero) / (factor * 2 * loops[first]) for j in range(self.loops, size)]
            shifts = [number for leg in legs if (number := leg.number()) is not None]
            mixed = product(enumerate(loops), enumerate(shifts, self.loops))
            if len(shifts) == len(legs) and all(
                line.products.get((i, j), zero) == factor * (2 * x * y) for (i, x), (j, y) in mixed
            ):
                outer = sum(
                    (gram[a][b] * (x * y) for (a, x), (b, y) in product(enumerate(shifts), repeat=2) if x * y), zero
                )
                return [ScalarProduct(factor, loops + shifts, loops + shifts)], line.constant - factor * outer
        units = [[Fraction(i == j) for j in range(size)] for i in range(size)]
        return [ScalarProduct(factor, units[i], units[j]) for (i, j), factor in line.products.items()], line.constant

    def _moved(self, image: "Momenta", candidate: bytes) -> tuple[np.ndarray, list[LineSum]]:
        """A candidate in exact numbers, and what it makes of the lines. Many sectors share one."""
        momenta = np.array([*map(_exact, np.frombuffer(candidate).tolist())], object)
        momenta = momenta.reshape(len(self.family.momenta), -1)
        return momenta, self.images(image, momenta)

    def images(self, image: "Momenta", momenta: np.ndarray) -> list[LineSum]:
        moved = [(tuple(left), tuple(right)) for left, right in (self._vectors @ momenta).tolist()]
        return [
            self._image(image, line, tuple(moved[start:end]))
            for line, (start, end) in enumerate(pairwise(self._starts))
        ]

    def _line_image(
        self, image: "Momenta", line: int, vectors: tuple[tuple[MomentumShares, MomentumShares], ...]
    ) -> LineSum:
        total = {image.family.size: self._constants[line]}
        for part, (left, right) in zip(self._parts[line], vectors, strict=True):
            for down, share in image._in_lines(left, right).items():
                share = share if part.factor == 1 else part.factor * share
                total[down] = total[down] + share if down in total else share
        return {down: share for down, share in total.items() if share}

    def _product_in_lines(self, left: MomentumShares, right: MomentumShares) -> LineSum:
        pairs: dict[tuple[int, int], Fraction | int] = {}
        for (i, x), (j, y) in product(*([(i, x) for i, x in enumerate(side) if x] for side in (left, right))):
            pairs[min(i, j), max(i, j)] = pairs.get((min(i, j), max(i, j)), 0) + x * y
        total: LineSum = {}
        for pair, number in pairs.items():
            for down, share in products_in_lines(self.family)[pair].items():
                share = share if number == 1 else share * number
                total[down] = total[down] + share if down in total else share
        return total

    @cached_property
    def exchanges(self) -> np.ndarray:
        return _exchanges(self.family.kinematics)


@per_family
def momenta_of(family: Family) -> Momenta:
    return Momenta(family)


def momentum_map(renaming: Renaming) -> MomentumMap | None:
    """Among those that carry out the renaming, the one whose numerators have the fewest terms."""
    source, image = momenta_of(renaming.source), momenta_of(renaming.image)
    expected = [(old, {new: ratio}) for (old, new), ratio in zip(renaming.lines, renaming.ratios(), strict=True)]
    found = (
        MomentumMap(renaming, *source.moved(image, each.tobytes())) for each in _candidates(renaming, source, image)
    )
    exact = (each for each in found if all(each.lines[old] == line for old, line in expected))
    return min(exact, key=lambda each: sum(map(len, each.lines)), default=None)


def _candidates(renaming: Renaming, source: Momenta, image: Momenta) -> np.ndarray:
    """As many lines as there are loops fix the map, given their signs and the exchange of the legs."""
    pairs = [
        (source.of_line[a], image.of_line[b]) for a, b in renaming.lines if a in source.of_line and b in image.of_line
    ]
    loops, exchanges = source.loops, source.exchanges
    if len(pairs) < loops or loops != image.loops:
        return np.empty((0, 0, 0))
    old, new = np.array(pairs).transpose(1, 0, 2)
    if not (spanning := _spanning(old[:, :loops].tobytes(), loops)):
        return np.empty((0, 0, 0))
    chosen, inverse = spanning
    signs = np.array([(1, *rest) for rest in product((1, -1), repeat=loops - 1)])[:, None, :, None]
    maps = np.zeros((len(signs), len(exchanges), old.shape[1], old.shape[1]))
    maps[..., loops:, loops:] = exchanges
    maps[..., :loops, :] = inverse @ (signs * new[chosen] - old[chosen] @ maps)
    moved = old @ maps
    misses = np.minimum(abs(moved - new).sum(axis=-1), abs(moved + new).sum(axis=-1))
    return maps[misses.sum(axis=-1) < TOLERANCE] + 0.0  # No zero has a sign.


@lru_cache(4096)
def _spanning(lines: bytes, loops: int) -> tuple[list[int], np.ndarray] | None:
    """The first lines whose loop momenta are independent, and the inverse of their matrix."""
    rows = np.frombuffer(lines).reshape(-1, loops)
    subsets = (list(some) for some in combinations(range(len(rows)), loops))
    return next(((some, np.linalg.inv(rows[some])) for some in subsets if abs(np.linalg.det(rows[some])) > 0.5), None)


def _exchanges(kinematics: Kinematics) -> np.ndarray:
    """[exchange, leg, leg]: each leg becomes a sum of legs with signs, such as the one that conservation leaves out."""
    size, point = len(kinematics.legs), kinematics.generic_point
    gram = np.array([[entry.at(point) for entry in row] for row in kinematics.gram], object).reshape(size, size)
    sums = sorted(product((1, 0, -1), repeat=size), key=np.count_nonzero) if size <= MAX_LEGS_SUMMED else []
    vectors = np.array(sums or [*np.eye(size, dtype=int), *-np.eye(size, dtype=int)], int)
    lowered = vectors.astype(object) @ gram
    squares = (lowered * vectors).sum(axis=1) % point.prime

    def extended(chosen: list[int]) -> Iterator[np.ndarray]:
        if (leg := len(chosen)) == size:
            yield vectors[chosen].reshape(size, size)
            return
        fitting = np.flatnonzero(squares == gram[leg, leg])
        products = lowered[fitting] @ vectors[chosen].T % point.prime
        for vector in fitting[(products == gram[leg, :leg]).all(axis=1)]:
            yield from extended([*chosen, vector])

    same = np.eye(size, dtype=int)
    return np.unique([same, -same, *islice(extended([]), MAX_EXCHANGES)], axis=0) if size else np.zeros((1, 0, 0))


@cache
def _exact(number: float) -> Fraction | int:
    return _plain(Fraction(number).limit_denominator(10_000))


def _plain(number: Fraction) -> Fraction | int:
    """Whole numbers are far quicker."""
    return number.numerator if number.denominator == 1 else number
