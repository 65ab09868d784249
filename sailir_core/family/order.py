"""The order in which integrals are lowered."""

from typing import NamedTuple

from sailir_core.family.integral import Indices, dots_of, rank_of, sector_of


class Order(NamedTuple):
    """Lines, sector, dots, rank, then the distance of each index from the corner, in the order of `tie_break`."""

    tie_break: tuple[int, ...]

    def key(self, indices: Indices) -> tuple[int, ...]:
        sector = sector_of(indices)
        excess = (indices[line] - 1 if indices[line] > 0 else -indices[line] for line in self.tie_break)
        return sector.bit_count(), sector, dots_of(indices), rank_of(indices), *excess

    @classmethod
    def plain(cls, size: int) -> "Order":
        return cls(tuple(range(size)))
