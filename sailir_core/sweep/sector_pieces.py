"""The work on a sector that needs only its family, so that any machine can do it. Books keep what it finds."""

import time
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from sailir_core.family.family import Family, per_family
from sailir_core.family.integral import Indices
from sailir_core.masters.critical_points import critical_points
from sailir_core.masters.sector_masters import settle
from sailir_core.sweep.sector_threads import shared
from sailir_core.syzygy.layer import Layer
from sailir_core.syzygy.solution import LayerSolution, best_solution
from sailir_core.syzygy.syzygies import Syzygies, by_degree

QUICK_SECONDS = 0.003  # Each degree of syzygies takes five to ten times as long as the last.

FoundMasters = tuple[
    tuple[Indices, ...], bool, bool
]  # masters, whether they are settled, and whether there may be magic
Searched = tuple[LayerSolution | None, np.ndarray | None]  # with its actions


class MastersPiece(NamedTuple):
    family: Family
    sector: int

    def answer(self) -> FoundMasters:
        return *settle(*self), critical_points(*self) is None


@per_family
def masters_of(family: Family, sector: int) -> FoundMasters:
    piece = MastersPiece(family, sector)
    return shared(piece, piece.answer, lambda found: found)


class SyzygyPiece(NamedTuple):
    """A layer, and the arguments of `best_solution`."""

    family: Family
    powers: Indices
    asked: np.ndarray
    masters: np.ndarray
    most_terms: int

    def solved(self, found: Iterable[Syzygies]) -> Searched:
        solution = best_solution(found, self.asked, self.masters, self.most_terms)
        return solution, actions_of(solution) if solution else None

    def answer(self) -> tuple[np.ndarray | None, int] | None:
        """The actions that serve, and their degree."""
        solution, actions = self.solved(by_degree(Layer(self.family, self.powers), self.most_terms))
        return solution and (actions, solution.syzygies.degree)


def actions_of(solution: LayerSolution) -> np.ndarray:
    """Those from which it is soon found again."""
    return solution.syzygies.needed_actions(solution.used())


def searched(piece: SyzygyPiece) -> Searched:
    """Most searches end at a low degree, long before a worker could answer. Only one that goes on is handed out."""
    layer, deadline, goes_on = Layer(piece.family, piece.powers), time.thread_time() + QUICK_SECONDS, False
    found = by_degree(layer, piece.most_terms)

    def quick() -> Iterator[Syzygies]:
        nonlocal goes_on
        while not (goes_on := time.thread_time() >= deadline) and (syzygies := next(found, None)):
            yield syzygies

    def here() -> Searched:
        return later if (later := piece.solved(found))[0] else early

    def from_answer(answer: tuple[np.ndarray, int] | None) -> Searched:
        return (piece.solved([Syzygies(layer, *answer)])[0], answer[0]) if answer else (None, None)

    early = piece.solved(quick())
    return shared(piece, here, from_answer) if goes_on else early
