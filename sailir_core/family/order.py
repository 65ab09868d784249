"""The order in which integrals are lowered."""

from collections.abc import Sequence
from typing import NamedTuple

from sailir_core.family.integral import Indices, dots_of, lines_of, rank_of, sector_of


class Order(NamedTuple):
    """Lines, sector, dots, rank, then the distance of each index from the corner, in the order of `tie_break`.

    Numerators on the lines of the mask `heavy` count twice towards the rank. Those on `frozen` do not count, and a rule
    must leave them as they are within the sector.
    """

    tie_break: tuple[int, ...]
    heavy: int = 0
    frozen: int = 0

    def weight(self, line: int) -> int:
        return 1 + (self.heavy >> line & 1) - (self.frozen >> line & 1)

    def rank(self, indices: Indices) -> int:
        return sum(-index * self.weight(line) for line, index in enumerate(indices) if index < 0)

    def key(self, indices: Indices) -> tuple[int, ...]:
        sector, rank = sector_of(indices), self.rank(indices) if self.heavy | self.frozen else rank_of(indices)
        excess = (indices[line] - 1 if indices[line] > 0 else -indices[line] for line in self.tie_break)
        return sector.bit_count(), sector, dots_of(indices), rank, *excess

    def obstructs(self, indices: Indices, target: Indices) -> bool:
        """Whether an integral may not stand in the target's rule."""
        thaws = any(indices[line] != target[line] for line in lines_of(self.frozen))
        return self.key(indices) >= self.key(target) or (thaws and sector_of(indices) == sector_of(target))

    @classmethod
    def plain(cls, size: int) -> "Order":
        """The order that defines the masters."""
        return cls(tuple(range(size)))

    @classmethod
    def along(cls, lines: Sequence[int], sector: int, light: int) -> "Order":
        """An order that keeps numerators on the lines `light`, so that they do not spread over all the others.

        Among the light and among the heavy ones, those that come first in `lines` are removed first.
        """
        heavy = (1 << len(lines)) - 1 & ~sector & ~light
        numerators = sorted((line for line in lines if not sector >> line & 1), key=lambda line: not heavy >> line & 1)
        return cls((*numerators, *lines_of(sector)), heavy)
