"""Sectors whose integrals do not exist, because their denominators meet with opposite prescriptions.

A relation sum c_i D_i = 0 shows as a direction c along which U + F does not change. If the c_i have both signs, it is a
partial fraction. If not, as for 1/(k.n) with a null vector n, for k.u with -k.u, or for a cut line that equals an uncut
one, the sector is pinched. Its identities would then set finite integrals of its subsectors to zero.
"""

from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations

import numpy as np
from flint import nmod_mat

from sailir_core.arithmetic.echelon import echelon
from sailir_core.arithmetic.rational import Rational
from sailir_core.family.family import Family, per_family
from sailir_core.family.integral import Indices, lines_of, sector_of
from sailir_core.family.renamings import line_factors
from sailir_core.family.sectors import exact_monomials, sectors


def regular_below(family: Family, *tops: int) -> list[int]:
    """The non-zero sectors among `tops` and their subsectors that neither are pinched nor have a pinched subsector."""
    below, loops = sectors(family).below(*tops), len(family.loops)
    if not family.cut and all(any(j < loops for _, j in line.products) for line in family.lines):
        return below
    pinched = [sector for sector in below if _is_pinched(family, sector)]
    return [sector for sector in below if all(lower & ~sector for lower in pinched)]


def is_regular(family: Family, sector: int) -> bool:
    """Whether a non-zero sector is one of those."""
    return regular_below(family, sector)[-1:] == [sector]


@per_family
def _is_pinched(family: Family, sector: int) -> bool:
    for lines in _related_lines(family, sector):
        if len(uncut := [line for line in lines if not family.cut >> line & 1]) < 2:
            return True
        relation = _relation(family, sector, lines)
        if all(((relation[line] / relation[uncut[0]]).number() or 0) > 0 for line in uncut):  # Symbols have no sign.
            return True
    return False


def _related_lines(family: Family, sector: int) -> Iterator[list[int]]:
    """Those of each relation among the fewest lines. If any relation has one sign, one of these has."""
    rows, prime = sectors(family).monomials(sector), family.kinematics.generic_point.prime
    powers, coefficients = sectors(family).powers[rows], sectors(family).coefficients[rows].astype(object)
    # The gradient's terms. A line is in no relation if its derivative has a monomial that no other line's has.
    term, line = np.nonzero(powers)
    digits = (family.size + 2) ** np.arange(family.size, dtype=np.uint64)
    _, monomial, holders = np.unique(powers.astype(np.uint64)[term] @ digits - digits[line], False, True, True)
    if not (lines := sorted({*lines_of(sector)} - {*line[holders[monomial] == 1].tolist()})):
        return
    gradient = np.zeros((len(holders), family.size), object)
    gradient[monomial, line] = coefficients[term] * powers[term, line].astype(object)
    matrix = [list(map(int, row)) for row in gradient[:, lines] if any(row)] or [[0] * len(lines)]
    count = len(lines) - nmod_mat(matrix, prime).rank()
    for absent in combinations(range(len(lines)), count - 1) if count else ():
        vectors, left = nmod_mat(matrix + np.eye(len(lines), dtype=int)[list(absent)].tolist(), prime).nullspace()
        if left == 1:
            yield [line for place, line in enumerate(lines) if vectors[place, 0]]


def _relation(family: Family, sector: int, lines: list[int]) -> dict[int, Rational]:
    """The one among these lines, each divided by its factor. It is exact, since a residue has no sign."""
    field = family.kinematics.field
    gradient = defaultdict[Indices, list[Rational]](lambda: [field(0)] * len(lines))
    for powers, coefficient in exact_monomials(family):
        for place, line in enumerate(lines if not sector_of(powers) & ~sector else ()):
            if powers[line]:
                gradient[*powers[:line], powers[line] - 1, *powers[line + 1 :]][place] = coefficient * powers[line]
    rows, _ = echelon([*gradient.values()], len(lines) - 1)
    shares = [*(row[-1] for row in rows[: len(lines) - 1]), field(-1)]
    return {line: share * line_factors(family)[line] for line, share in zip(lines, shares, strict=True)}
