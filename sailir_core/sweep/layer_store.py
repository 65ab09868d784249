"""The syzygies of one run, and the rules made of them. Books keep the actions, from which they are soon found again."""

from collections.abc import Callable, Iterator

import numpy as np

from sailir_core.episode.plan import ENTRY
from sailir_core.family.family import Family
from sailir_core.family.integral import Indices
from sailir_core.family.order import Order
from sailir_core.sweep.book import Actions, Book
from sailir_core.syzygy.layer import Layer
from sailir_core.syzygy.layer_rules import LayerRules, layer_rules
from sailir_core.syzygy.solution import best_solution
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
        if not (solution := best_solution(self._syzygies(layer), asked, masters, self._most)):
            return None
        if not (made := layer_rules(solution, self._most, proving)):
            return None
        if (size := sum(array.nbytes for array in (made.values, made.nodes, *made.rules))) < self._room // 64:
            self._room -= size
            self._rules[place] = made._replace(
                rules=made.rules._replace(circuit=made.rules.circuit.copy()), values=made.values.copy(), proof=None
            )
        return made

    def _syzygies(self, layer: Layer) -> Iterator[Syzygies]:
        """Those that are known, and then those of ever higher degree."""
        family, powers = layer.family, tuple(layer.powers.tolist())
        book, order = self._book_of(family), Order.plain(family.size)
        known = (page := book.page(layer.sector, order)).syzygies.get(powers)
        if first := known or book.borrowed(layer.sector, order).syzygies.get(powers):
            yield Syzygies(layer, np.frombuffer(first.packed, ENTRY).reshape(-1, 1 + family.size), first.degree)
        for found in by_degree(layer, self._most):
            # With other numbers than the lender's, the same degree may hold more.
            if not first or found.degree >= first.degree + bool(known):
                page.syzygies[powers] = Actions(found.degree, found.needed_actions().astype(ENTRY).tobytes())
                book.touch(layer.sector, order)
                yield found
