"""A sum of integrals modulo a prime, to which only things that vanish can be added."""

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import product
from typing import Any

from sailir_core.certificate.integrand import Integrand

# Indices are packed into one integer, 16 bits each, whose top bit is set just when the index is positive.
BITS, BIAS, MAX_INDEX = 16, 2**15 - 1, 10_000
MAX_TERMS = 10_000_000  # in the image of one integral, over all its steps


class Invalid(Exception):
    """The certificate does not prove what it claims."""


def pack(indices: Sequence[int]) -> int:
    return sum(index + BIAS << BITS * line for line, index in enumerate(indices))


class Ledger:
    """One family's part of the sum. `generic` is the family modulo a large prime, where no number vanishes."""

    def __init__(self, integrand: Integrand, generic: Integrand, cut: list[int], declared_zero: list[int]) -> None:
        self.here, self.prime, self.size, self.generic, self.cut = (
            integrand,
            integrand.prime,
            integrand.size,
            generic,
            cut,
        )
        step = [1 << BITS * line for line in range(self.size)] + [0]
        self.identities = [
            [(up, step[up] - step[down], c) for up, down, c in terms] for terms in integrand.identities()
        ]
        self.signs = sum(step) << BITS - 1
        self.zero = {self._signs_of(sector) for sector in declared_zero}
        self.terms: dict[int, int] = {}

    def _signs_of(self, sector: int) -> int:
        return pack([sector >> line & 1 for line in range(self.size)]) & self.signs

    def key(self, indices: Sequence[int]) -> int:
        if len(indices) != self.size or any(type(index) is not int or abs(index) > MAX_INDEX for index in indices):
            raise Invalid("an integral has the wrong indices")
        return pack(indices)

    def indices(self, key: int) -> tuple[int, ...]:
        return tuple((key >> BITS * line) % (1 << BITS) - BIAS for line in range(self.size))

    def add(self, key: int, value: int) -> None:
        if key & self.signs not in self.zero and (total := (self.terms.pop(key, 0) + value) % self.prime):
            self.terms[key] = total

    def left(self) -> list[int]:
        return [key for key in self.terms if key & self.signs not in self.zero]

    def add_identities(self, seed: Sequence[int], weights: Sequence[Sequence[int]]) -> None:
        origin, factors = self.key(seed), [*seed, 1]
        totals: dict[int, int] = {}
        for number, weight in weights:
            if type(weight) is not int:
                raise Invalid("a weight is not a whole number")
            for up, shift, coefficient in self.identities[number]:
                if factors[up]:
                    totals[shift] = totals.get(shift, 0) + weight * factors[up] * coefficient
        for shift, total in totals.items():
            self.add(origin + shift, total)

    def drop_sector(self, sector: int, degree: int, powers: list[int], random: Callable[[], int]) -> None:
        """It lacks a cut line, or has no U, or rescaling its Feynman parameters by `powers` rescales U + F."""
        if all(sector >> line - 1 & 1 for line in self.cut):
            prime, scale = self.generic.prime, random()
            parameters = [random() * (sector >> line & 1) for line in range(self.size)]
            scaled = [x * pow(scale, power, prime) for x, power in zip(parameters, powers, strict=True)]
            factor = pow(scale, degree, prime)
            expected = tuple(factor * value % prime for value in self.generic.symanzik(parameters))
            if any(expected) and (factor == 1 or self.generic.symanzik(scaled) != expected):
                raise Invalid(f"sector {sector} is not shown to be zero")
        self.zero.add(self._signs_of(sector))

    def add_symmetry(
        self,
        indices: list[int],
        image: "Ledger",
        lines: Sequence[tuple[int, ...]],
        weight: int,
        random: Callable[[], int],
    ) -> None:
        """An integral without numerators, less its image. Renaming the lines must leave U, F and the cuts alike.

        `lines` holds each line, its new name, and the ratio of the two: here, and where `generic` is.
        """
        key, moved = self.key(indices), [0] * image.size
        own, other, factor = [0] * self.size, [0] * image.size, 1
        for old, new, ratio, generic_ratio in lines:
            if min(old, new) < 1 or own[old - 1] or other[new - 1] or (old in self.cut) != (new in image.cut):
                raise Invalid("a symmetry repeats a line, or exchanges a cut line with an uncut one")
            if generic_ratio != 1 and (not generic_ratio or old in self.cut or not self.generic.is_quadratic(old - 1)):
                raise Invalid("a symmetry rescales a cut line or a linear one")
            own[old - 1], moved[new - 1] = random(), indices[old - 1]
            other[new - 1] = own[old - 1] * generic_ratio
            factor *= pow(ratio, -indices[old - 1], self.prime)
        whole = all(index > 0 if x else index == 0 for index, x in zip(indices, own, strict=True))
        whole = whole and all(own[line - 1] for line in self.cut) and all(other[line - 1] for line in image.cut)
        alike = self.generic.loops == image.generic.loops and self.generic.symanzik(own) == image.generic.symanzik(
            other
        )
        if not (whole and alike and type(weight) is int):
            raise Invalid("a symmetry does not hold")
        self.add(key, weight)
        image.add(image.key(moved), -weight * factor)

    def add_map(
        self, image: "Ledger", momenta: list[list[int]], generic: list[list[int]], weights: Sequence[Sequence[Any]]
    ) -> None:
        """Integrals less their images under a change of the momenta, which is given here and where `generic` is."""
        shapes = {len(self.here.momenta), len(image.here.momenta), len(momenta), *map(len, momenta)}
        if len(shapes) > 1 or not self.generic.is_unchanged_by(generic):
            raise Invalid("a change of the momenta alters the measure or the legs")
        lines, moved = self.here.moved(momenta, image.here), dict[int, int]()
        for old, shares in enumerate(self.generic.moved(generic, image.generic)):
            for new, ratio in shares.items() if len(shares) == 1 else ():
                is_cut, may_scale = old + 1 in self.cut, self.generic.is_quadratic(old)
                if new < image.size and is_cut == (new + 1 in image.cut) and (ratio == 1 or (may_scale and not is_cut)):
                    moved[old] = new
        if {moved.get(line - 1) for line in self.cut} != {line - 1 for line in image.cut}:
            raise Invalid("a change of the momenta alters the cuts")
        for indices, weight in weights:
            key, factor, corner, work = self.key(indices), -weight, [0] * image.size, 0
            for old in (line for line, index in enumerate(indices) if index > 0):
                if old not in moved or type(weight) is not int:
                    raise Invalid("a change of the momenta takes a line to no line")
                corner[moved[old]] += indices[old]
                factor *= pow(lines[old][moved[old]], -indices[old], self.prime)
            terms = {image.key(corner): factor}
            for line in (line for line, index in enumerate(indices) for _ in range(-index)):
                if (work := work + len(terms)) > MAX_TERMS:
                    raise Invalid("the image of an integral is too large")
                before, terms = terms, Counter[int]()
                for (own, value), (down, share) in product(before.items(), lines[line].items()):
                    terms[own - (down < image.size) * (1 << BITS * down)] += value * share % self.prime
            self.add(key, weight)
            for own, value in terms.items():
                image.add(own, value)
