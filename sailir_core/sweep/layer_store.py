"""The syzygies of one run, and the rules made of them. Books keep the actions, from which they are soon found again."""

from collections.abc import Callable
from itertools import chain

import numpy as np

from sailir_core.episode.plan import ENTRY
from sailir_core.family.family import Family
from sailir_core.family.integral import Indices
from sailir_core.family.order import Order
from sailir_core.sweep.book import Actions, Book
from sailir_core.sweep.sector_pieces import SyzygyPiece, actions_of, searched
from sailir_core.syzygy.layer import Layer
from sailir_core.syzygy.layer_rules import LayerRules, layer_rules
from sailir_core.syzygy.solution import LayerSolution, best_solution
from sailir_core.syzygy.syzygies import Syzygies, by_degree

BYTES_PER_TERM = 32  # of a system, or of a circuit with its values


class LayerStore:
    """A layer in work may take `memory` bytes. Small ones keep their last rules, until those fill `idle_memory`.

    One thread at a time works on a layer.
    """

    def __init__(self, book_of: Callable[[Family], Book], memory: int, idle_memory: int) -> None:
        self._book_of, self._room, self._most = book_of, idle_memory, memory // BYTES_PER_TERM
        self._rules: dict[tuple[Family, Indices], LayerRules] = {}

    def rules(self, layer: Layer, asked: np.ndarray, masters: np.ndarray, proving: bool) -> LayerRules | None:
        """`asked` and `masters` are powers of the layer's numerators."""
        place = layer.family, tuple(layer.powers.tolist())
        if not proving and place in self._rules and (known := self._rules[place].for_others(asked)):
            return known
        if not (solution := self._solution(layer, asked, masters)):
            return None
        if not (made := layer_rules(solution, self._most, proving)):
            return None
        if (size := sum(array.nbytes for array in (made.values, made.nodes, *made.rules))) < self._room // 64:
            self._room -= size
            self._rules[place] = made._replace(
                rules=made.rules._replace(circuit=made.rules.circuit.copy()), values=made.values.copy(), proof=None
            )
        return made

    def _solution(self, layer: Layer, asked: np.ndarray, masters: np.ndarray) -> LayerSolution | None:
        """By the syzygies that served last time, or else by those of ever higher degree."""
        family, powers = layer.family, tuple(layer.powers.tolist())
        book, order = self._book_of(family), Order.plain(family.size)
        page = book.page(layer.sector, order)
        if first := page.syzygies.get(powers) or book.borrowed(layer.sector, order).syzygies.get(powers):
            known = Syzygies(layer, np.frombuffer(first.packed, ENTRY).reshape(-1, 1 + family.size), first.degree)
            fresh = (found for found in by_degree(layer, self._most) if found.degree >= first.degree)
            solution = best_solution(chain([known], fresh), asked, masters, self._most)
            actions = actions_of(solution) if solution and solution.syzygies is not known else None
        else:
            solution, actions = searched(SyzygyPiece(family, powers, asked, masters, self._most))
        if solution and actions is not None:
            page.syzygies[powers] = Actions(solution.syzygies.degree, actions.astype(ENTRY).tobytes())
            book.touch(layer.sector, order)
        return solution
