"""Sectors whose integrals do not exist, because their denominators meet with opposite prescriptions.

A relation sum c_i D_i = 0 shows as a direction c along which U + F does not change. If the c_i have both signs, it is a
partial fraction. If not, as for 1/(k.n) with a null vector n, for k.u with -k.u, or for a cut line that equals an uncut
one, the sector is pinched. Its identities would then set finite integrals of its subsectors to zero.
"""

from collections.abc import Iterator
from itertools import combinations

import numpy as np
from flint import fmpz_mat, nmod_mat

from sailir_core.family.family import Family, per_family
from sailir_core.family.integral import lines_of
from sailir_core.family.renamings import scaled_coefficients
from sailir_core.family.sectors import sectors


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
    for relation in _relations(family, sector):
        uncut = [c for line, c in relation.items() if c and not family.cut >> line & 1]
        if all(_is_positive(c * pow(uncut[0], -1, family.kinematics.generic_point.prime), family) for c in uncut):
            return True
    return False


def _relations(family: Family, sector: int) -> Iterator[dict[int, int]]:
    """Those among the fewest lines, as residues by line. If any relation has one sign, one of these has."""
    rows, prime = sectors(family).monomials(sector), family.kinematics.generic_point.prime
    powers, coefficients = sectors(family).powers[rows], scaled_coefficients(family)[rows].astype(object)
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
            yield {line: int(vectors[place, 0]) for place, line in enumerate(lines)}


def _is_positive(residue: int, family: Family) -> bool:
    """Whether it is that of a positive fraction of modest size. One that depends on symbols has no sign."""
    above, below = fmpz_mat([[residue, 1], [family.kinematics.generic_point.prime, 0]]).lll().tolist()[0]
    return bool(0 < above * below < 2**40)
