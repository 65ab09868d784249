"""Counting a sector's masters without solving for them: by the critical points of U + F (Lee and Pomeransky).

For large d and indices, raising line i becomes a product with its Feynman parameter x_i, and lowering it a product
with its value z_i. On the maximal cut, the identities then become the equations of the critical points. In this form
they are bilinear, and have no solutions with U + F = 0.
"""

import numpy as np

from sailir_core.arithmetic.sparse import System
from sailir_core.episode.sector import MIDDLE, generic_numbers, terms_of
from sailir_core.family.family import Family, per_family
from sailir_core.family.integral import corner_of
from sailir_core.masters.groebner import PolynomialRows, solutions


@per_family
def critical_points(family: Family, sector: int, *regulated: int) -> int | None:
    """With multiplicity. None if they form curves or more, or if the equations are too large to solve.

    A `regulated` line has x_i z_i = 1 in place of z_i = 0.
    """
    size, terms, numbers = family.size, terms_of(family), generic_numbers(family)
    has_parameter = np.array([*corner_of(sector, size), 1], np.bool_)
    has_value = np.array([not sector >> line & 1 or line in regulated for line in range(size + 1)])
    kept = np.flatnonzero(has_parameter[terms.up] & has_value[terms.down])
    ups, downs, values = terms.up[kept], terms.down[kept], numbers.multiples[terms.coefficient[kept], MIDDLE + 1]
    starts = np.unique(np.searchsorted(kept, terms.starts))
    for line in regulated:
        ups, downs = np.append(ups, [line, size]), np.append(downs, [line, size])
        values, starts = np.append(values, numbers.modulus.encode([1, -1])), np.append(starts, len(ups))
    units = np.eye(size + 1, size, dtype=np.int8)
    monomials = np.hstack([units[downs][:, has_value[:-1]], units[ups][:, has_parameter[:-1]]])
    rows = System(starts, np.arange(len(values), dtype=np.int32), values, len(values))
    return solutions(PolynomialRows(rows, monomials), numbers.modulus)
