"""Kira's order of integrals, which `integral_ordering` and each family's `permutation` set."""

from collections.abc import Sequence
from functools import cached_property

from sailir_core.family.family import Family, Topology
from sailir_core.family.integral import Integral, level
from sailir_core.family.order import Order

# Kira's names for the members of a preferred basis that are sums, and for an amplitude in a system of equations.
COMBINATION, AMPLITUDE = "BASISLC", "FORMFACTOR"


class Ordering:
    """1 compares dots and then rank, 2 the reverse; 3 and 4 first compare their sum. 5 to 8 count lines before all."""

    def __init__(self, topology: Topology, number: int | None) -> None:
        self.families, self.number = topology.families, number or 1
        self._places = {name: place for place, name in enumerate(topology.families)}

    @cached_property
    def is_default(self) -> bool:
        """Whether the engine's own basis will do. It can differ from Kira's only among integrals of equal weight."""
        return self.number % 4 == 1 and not any(family.permuted for family in self.families.values())

    def key(self, integral: Integral) -> tuple[int, ...]:
        family, dots, rank = self.families[integral.family], integral.dots, integral.rank
        indices = [integral.indices[line] for line in family.permutation or range(family.size)]
        sector = sum(1 << line for line, index in enumerate(indices) if index > 0)
        lines = sector.bit_count() if self.number > 4 else 0
        height = [(dots + rank, rank), (dots, rank), (rank, dots), (dots + rank, dots)][self.number % 4]
        # Numerators are lower on earlier lines, and dots on later ones.
        spread = [index for index in indices if index <= 0] + [index for index in indices if index > 0]
        return self._places[family.name], lines, sector, *height, *spread

    def system_key(self, integral: Integral) -> tuple[int, ...]:
        """For the unknowns of written equations. By default it leads to the engine's own masters."""
        if integral.family in (COMBINATION, AMPLITUDE):
            return -1 if integral.family == COMBINATION else len(self.families), *integral.indices
        if self.is_default:
            return self._places[integral.family], *Order.plain(len(integral.indices)).key(integral.indices)
        return self.key(integral)

    def candidates(self, corner: Integral, most: int) -> list[Integral]:
        """Lowest first, enough integrals to span a sector whose masters have up to `most` dots and numerators."""
        levels = [(dots, total - dots) for total in range(most + 1) for dots in range(total + 1)]
        if self.number % 4 == 2:
            levels = [(dots, 0) for dots in range(most + 2 if most else 1)]
        found = (indices for each in levels for indices in level(corner.sector, len(corner.indices), *each))
        return sorted((Integral(corner.family, indices) for indices in found), key=self.key)


def permutation_by_option(family: Family, massive: Sequence[bool], option: int) -> tuple[int, ...]:
    """The lines of the top sectors, then the others. Option 1 takes short lines first and 2 massless ones first.

    3 and 4 reverse these. A line's length is its number of terms: quadratic in the loop momenta, linear, and constant.
    """
    loops, unit = len(family.loops), family.kinematics.unit

    def key(number: int) -> tuple[int, ...]:
        if not any(top >> number & 1 for top in family.top_sectors):
            return (1,)
        line = family.lines[number]
        linear = [len(factor.numerator) for (_, other), factor in line.products.items() if other >= loops]
        constant = line.constant.numerator.subs({unit: 1}) if unit else line.constant.numerator
        length = [len(line.products) - len(linear), sum(linear), len(constant)]
        counts = [*length, massive[number]] if option % 2 else [massive[number], *length]
        return 0, *(count if option < 3 else -count for count in counts)

    return tuple(sorted(range(family.size), key=key))
