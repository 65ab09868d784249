"""Families that are equal after exchanging legs.

A renaming of all the lines, numerators too, must turn one's U + F into the other's once the invariants are mixed
linearly. That holds however the momenta are routed, and whichever leg conservation leaves out.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import compress, islice
from typing import Any, NamedTuple

import numpy as np
from flint import fmpq_mat, fmpq_mpoly, fmpq_mpoly_ctx

from sailir_core.arithmetic.echelon import independent_columns
from sailir_core.arithmetic.rational import Rational, cleared
from sailir_core.family.family import Family, per_family
from sailir_core.family.integral import Indices, Target
from sailir_core.family.renamings import Polynomial, Renaming, line_factors, scaled_coefficients
from sailir_core.family.sectors import sectors, symanzik_in

MAX_RENAMINGS = 720  # tried for two families; more are possible only at one loop, or where few invariants matter

Invariants = dict[str, Rational]  # a function of the symbols, for each of those that change


class Crossing(NamedTuple):
    """An integral of the renaming's source, with these values for some invariants, is its image."""

    renaming: Renaming
    invariants: Invariants

    def reverse(self) -> Invariants | None:
        """The values that make the image's integrals the source's."""
        source, image, lines = self.renaming
        back = Renaming(image, source, tuple(sorted((new, old) for old, new in lines)))
        old, new = _exact(*back.image_sector), _exact(*self.renaming.image_sector)
        return new.invariants_for(old, back) if old and new else None


class CrossedMaster(NamedTuple):
    master: Target
    original: Target
    invariants: Mapping[str, str]  # what to put for each, all at once, to make the original this master


def crossings(source: Family, image: Family, between: tuple[int, int] | None = None) -> Iterator[Crossing]:
    """Of all the lines, or only `between` a sector of each. Then they hold for integrals without numerators."""
    first, second = zip((source, image), between or [(1 << source.size) - 1] * 2, strict=True)
    if len(source.loops) != len(image.loops) or _shape(*first).colours() != _shape(*second).colours():
        return
    old, new = _exact(*first), _exact(*second)
    if not old or not new or len(old.pivots) != len(new.pivots):  # Then one is a special case of the other.
        return
    for renaming in islice(_shape(*first).renamings(_shape(*second)), MAX_RENAMINGS):
        if (invariants := old.invariants_for(new, renaming)) is not None:
            yield Crossing(renaming, invariants)


def symbols_in(family: Family, sector: int) -> set[str]:
    """Those on which a sector's integrals without numerators may depend."""
    symbols, exact = family.kinematics.field.symbols, _exact(family, sector)
    return set(compress(symbols, exact.polynomial.degrees()[family.size :]) if exact else symbols)


@per_family
def _shape(family: Family, sector: int) -> Polynomial:
    """Each coefficient of F is replaced by how often it occurs, which no crossing changes."""
    coefficients, rows = scaled_coefficients(family).copy(), sectors(family).monomials(sector)
    rows = rows[sectors(family).powers[rows].sum(axis=1) > len(family.loops)]
    _, kinds, counts = np.unique(coefficients[rows], return_inverse=True, return_counts=True)
    coefficients[rows] = counts[kinds]
    return Polynomial(family, sector, coefficients)


class _Exact:
    """U + F, in the lines' parameters and then the symbols. Only those that enter it linearly are ever mixed."""

    def __init__(self, family: Family, polynomial: fmpq_mpoly) -> None:
        self.family, self.polynomial, self.ring = family, polynomial, polynomial.context()
        self.terms = defaultdict[Indices, dict[Indices, Any]](dict)  # the coefficient of each monomial of parameters
        for powers, number in polynomial.terms():
            self.terms[powers[: family.size]][(0,) * family.size + powers[family.size :]] = number
        monomials = sorted({monomial for own in self.terms.values() for monomial in own}, reverse=True)
        linear = [m for m in monomials if sum(m) == 1 and sum(other[m.index(1)] for other in monomials) == 1]
        slopes = {tuple(own.get(m, 0) for m in linear): powers for powers, own in self.terms.items()}
        rows = [[*slopes][row] for row in independent_columns(fmpq_mat([*map(list, slopes)]).transpose())]
        columns = independent_columns(fmpq_mat([*map(list, rows)]))
        # The coefficients of the `pivots` fix the symbols that are `mixed`.
        self.pivots, self.mixed = [slopes[row] for row in rows], [linear[column].index(1) for column in columns]
        self.inverse = fmpq_mat([[row[column] for column in columns] for row in rows]).inv().tolist() if rows else []

    def invariants_for(self, image: "_Exact", renaming: Renaming) -> Invariants | None:
        ring, field, size = self.ring, self.family.kinematics.field, self.family.size
        changes = [
            ring.from_dict(image.terms[renaming(powers).indices]) - ring.from_dict(self.terms[powers])
            for powers in self.pivots
        ]
        values = [*ring.gens()]
        for old, new in renaming.lines:
            values[old] = ring.gen(new)
        for symbol, row in zip(self.mixed, self.inverse, strict=True):
            values[symbol] += sum(change * share for change, share in zip(changes, row, strict=True))
        if self.polynomial.compose(*values) != image.polynomial:
            return None
        found = {}
        for symbol in (symbol for symbol in self.mixed if values[symbol] != ring.gen(symbol)):
            common, [above] = cleared(field.ring, {powers[size:]: number for powers, number in values[symbol].terms()})
            found[field.symbols[symbol - size]] = Rational(above, field.ring.constant(common))
        return found


@per_family
def _exact(family: Family, sector: int) -> _Exact | None:
    if (whole := _polynomial(family)) is None:
        return None
    return _Exact(family, whole.subs({line: 0 for line in range(family.size) if not sector >> line & 1}))


@per_family
def _polynomial(family: Family) -> fmpq_mpoly | None:
    """As `symanzik`, with each line divided by its factor. None unless all that enters it is a polynomial."""
    gram, symbols = family.kinematics.gram, family.kinematics.field.symbols
    factors = [factor.number() for factor in line_factors(family)]
    entries = [x for line in family.lines for x in (line.constant, *line.products.values())]
    if None in factors or not all(x.denominator.is_constant() for row in (entries, *gram) for x in row):
        return None
    ring = fmpq_mpoly_ctx.get(("x", family.size + len(symbols)))

    def lifted(value: Rational) -> fmpq_mpoly:
        terms = {(0,) * family.size + powers: number for powers, number in value.numerator.terms()}
        return ring.from_dict(terms) / value.denominator.leading_coefficient()

    scaled = zip(ring.gens(), filter(None, factors), strict=False)
    u, f = symanzik_in(family, [x * factor.denominator / factor.numerator for x, factor in scaled], lifted)
    return u + f
