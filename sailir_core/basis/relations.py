"""Relations among the masters of single sectors, and their elimination."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sailir_core.arithmetic.elimination import Elimination, Modular
from sailir_core.errors import Singular
from sailir_core.family.integral import Combination, Integral, Target
from sailir_core.family.momentum_maps import MomentumMap
from sailir_core.family.renamings import Renaming


class Instance(NamedTuple):
    """A multiple of one identity at one seed."""

    weight: int
    identity: int
    seed: Integral


@dataclass(frozen=True, eq=False)
class Relation:
    """A sum of integrals that vanishes, by a symmetry or as a sum of identities, or that is a preferred master."""

    terms: Combination
    symmetry: Renaming | MomentumMap | None = None
    instances: tuple[Instance, ...] = ()
    equals: Target | None = None


# A relation stands for the preferred master that it defines, which may have the name of an integral being eliminated.
Master = Integral | Relation


class BasisChange(Elimination[Master]):
    """Relations, each reduced by those before it and solved for one master, its pivot."""

    @classmethod
    def of(
        cls, arithmetic: Modular, pivots: Mapping[Relation, Integral], swept: Sequence[Mapping[Integral, int]]
    ) -> "BasisChange":
        """`swept` has each relation's terms, reduced to the masters of single sectors."""
        change = cls(arithmetic)
        for (relation, pivot), terms in zip(pivots.items(), swept, strict=True):
            change.solve_relation(relation, change.reduced(terms), pivot)
        return change

    def reduced(self, terms: Mapping[Integral, int]) -> dict[Master, int]:
        return self.reduce(terms)  # type: ignore[arg-type]

    def solve_relation(self, relation: Relation, row: dict[Master, int], pivot: Integral) -> None:
        if pivot not in row:
            raise Singular
        self.solve(row if relation.equals is None else row | {relation: self.arithmetic.minus_one}, pivot)

    def in_basis(self, terms: Mapping[Integral, int]) -> dict[Target, int]:
        return {name_of(master): value for master, value in self.reduced(terms).items()}


def name_of(master: Master) -> Target:
    return master if isinstance(master, Integral) else master.equals  # type: ignore[return-value]


def integrals_in(row: Iterable[Master]) -> list[Integral]:
    return [key for key in row if isinstance(key, Integral)]
