"""Kira's weight notation, in which a number stands for an integral, and a larger one for a higher one."""

from collections.abc import Sequence
from math import comb

from sailir_core.errors import InputError
from sailir_core.family.integral import Integral, Target
from sailir_core.formats.integral_ordering import Ordering
from sailir_core.reduction.user_system import WEIGHTS

HEIGHT_BITS, SPREAD_BITS = 7, 26


class WeightNotation:
    """They depend only on the families, the ordering and the preferred masters, so separate jobs agree on them."""

    def __init__(self, ordering: Ordering, preferred: Sequence[Target]) -> None:
        self._ordering, self._preferred = ordering, {str(master): n for n, master in enumerate(preferred, 1)}
        self._size = max(family.size for family in ordering.families.values())

    def of(self, integral: Integral) -> int:
        if str(integral) in self._preferred:
            return self._preferred[str(integral)]
        if integral.family == WEIGHTS:
            return integral.indices[0]
        family, lines, sector, first, second, *spread = self._ordering.key(integral)
        powers, dots = [-index for index in spread if index <= 0], [index - 1 for index in spread if index > 0]
        place = (_count(powers) - 1 - _place(powers)) * _count(dots) + _place(dots)
        if place >> SPREAD_BITS or max(first, second) >> HEIGHT_BITS:
            raise InputError(f"{integral} is too high for weight notation; use weight_notation: false")
        sector |= ((family + 1) << 5 | lines) << self._size
        return ((sector << HEIGHT_BITS | first) << HEIGHT_BITS | second) << SPREAD_BITS | place

    def of_amplitude(self, number: int) -> int:
        """Counted from 1. They lie above all integrals."""
        bits = (len(self._ordering.families) + 1).bit_length() + 5 + self._size + 2 * HEIGHT_BITS + SPREAD_BITS
        return (1 << max(bits, 64)) - 1 - number


def _count(parts: Sequence[int]) -> int:
    """Of the ways to split this sum into as many parts."""
    return comb(sum(parts) + len(parts) - 1, sum(parts)) if parts else 1


def _place(parts: Sequence[int]) -> int:
    """Among those ways, in the order of a dictionary."""
    place, left = 0, sum(parts)
    for later, part in zip(range(len(parts) - 1, 0, -1), parts, strict=False):
        place += comb(left + later, later) - comb(left - part + later, later)
        left -= part
    return place
