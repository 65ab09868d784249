"""The part of a layer's solution that some integrals need, as rules whose circuit repeats the elimination.

Each pivot gives two rules. One is for what its row holds below the layer, once earlier pivots are taken out of it.
The other gives the integral that it leads as a multiple of that, plus lower integrals of the layer.
"""

from typing import NamedTuple

import numpy as np

from sailir_core.arithmetic.kernels import kernel
from sailir_core.arithmetic.sparse import Factors, System, spans
from sailir_core.episode.compile_circuit import Draft, emit
from sailir_core.episode.keys import BIAS, distinct, empty_slots, enter, in_words
from sailir_core.syzygy.compile_syzygies import compile_syzygies
from sailir_core.syzygy.layer import WITHIN, counts, monomials, position, positions
from sailir_core.syzygy.solution import LayerSolution
from sailir_core.syzygy.transcription import length_of, needed_by, transcribe, with_room
from sailir_core.tape.circuit import ONE, ZERO
from sailir_core.tape.rules import Rules


class LayerRules(NamedTuple):
    rules: Rules
    values: np.ndarray  # of the circuit's registers at the generic point
    lowered: int  # how many integrals have a rule
    rank: int
    nodes: np.ndarray  # of each of `monomials` up to that rank, or -1
    proof: Rules | None  # takes the first nodes to the actions in them, as leaves (identity, seed)

    def for_others(self, asked: np.ndarray) -> "LayerRules | None":
        """The same rules for integrals with these numerators, if they hold them all."""
        if asked.sum(axis=1).max() > self.rank:
            return None
        roots = self.nodes[positions(asked, counts(asked.shape[1], self.rank))]
        return self._replace(rules=self.rules._replace(roots=roots)) if roots.min() >= 0 else None


class SeedProducts(NamedTuple):
    """What it takes to multiply the integrals of `ActionTerms` by some rows' seeds."""

    within: np.ndarray  # [integral]
    powers: np.ndarray  # [integral, numerator]
    keys: np.ndarray  # [integral, word]: its indices, as biased bytes
    seeds: np.ndarray  # [row, numerator]
    seed_keys: np.ndarray
    counts: np.ndarray


def layer_rules(solution: LayerSolution, most_terms: int, proving: bool = False) -> LayerRules | None:
    """None if the circuit would be too long."""
    found, factors, layer = solution.syzygies, solution.factors, solution.syzygies.layer
    reached, size = _reached(factors, solution.columns), layer.family.size
    lowered, standing = (np.flatnonzero(reached & kind)[::-1] for kind in (factors.pivots >= 0, factors.pivots < 0))
    needed, powers = (
        needed_by(factors, pivots := factors.pivots[lowered]),
        monomials(len(layer.numerators), solution.rank),
    )
    syzygies, seeds = solution.rows[factors.sources[needed]].T
    chosen, syzygies = np.unique(syzygies, return_inverse=True)
    if not (compiled := compile_syzygies(found, chosen, most_terms)):
        return None
    (terms, mixes), draft = compiled
    indices, numerators = found.terms.indices, np.zeros((len(powers), size), np.int8)
    numerators[:, layer.numerators] = powers
    integrals = (
        found.terms.heights == WITHIN,
        np.ascontiguousarray(-indices[:, layer.numerators]),
        in_words(indices) ^ BIAS,
    )
    products = SeedProducts(
        *integrals, powers[seeds], in_words(numerators[seeds]), counts(powers.shape[1], solution.rank)
    )
    room = int(np.diff(terms.starts)[syzygies].sum())
    if draft.used[0] + room + (length := room + length_of(factors, needed) + solution.rank) > most_terms:
        return None
    draft = with_room(draft, length)
    rows, below = _rows(draft, terms, products, syzygies, room)
    written = transcribe(draft, rows, factors, needed)

    nodes, rule_of = np.full(len(powers), -1, np.int32), np.empty(len(factors.sources), np.int32)
    nodes[np.append(lowered, standing)] = len(needed) + np.arange(len(lowered) + len(standing))
    rule_of[needed], first_below = np.arange(len(needed)), len(needed) + len(lowered) + len(standing)
    outside = np.flatnonzero(rows.columns < 0)
    (used_starts, used), (tail_starts, tails) = spans(factors.used.starts, needed), spans(factors.tails.starts, pivots)
    starts, children, shares = _joined(
        (np.searchsorted(outside, rows.starts), first_below + ~rows.columns[outside], rows.values[outside]),
        (used_starts, rule_of[factors.used.columns[used]], written.used[used]),
    )
    more = _joined(
        (tail_starts, nodes[factors.tails.columns[tails]], written.tails[tails]),
        (np.arange(len(pivots) + 1), rule_of[pivots], written.scales[pivots]),
    )
    edges = np.append(starts, starts[-1] + more[0][1:]), np.append(children, more[1]), np.append(shares, more[2])
    leaves = np.concatenate([layer.powers - numerators[standing], (below ^ BIAS).view(np.int8)[:, :size]])
    rules, proof = Rules(draft.rows[: draft.used[0]], *edges, nodes[solution.columns], leaves), None
    if proving:
        starts, entries = spans(mixes.starts, syzygies)
        actions = found.actions[mixes.columns[entries]]
        actions[:, 1:] = layer.powers - actions[:, 1:] - np.repeat(numerators[seeds], np.diff(starts), axis=0)
        (leaves, numbers), shares = distinct(actions), mixes.values[entries].astype(np.int32)
        proof = Rules(rules.circuit, starts, numbers + len(needed), shares, rule_of[needed], leaves)
    return LayerRules(rules, draft.values[: draft.used[0]], len(lowered), solution.rank, nodes, proof)


def _joined(*parts: tuple[np.ndarray, np.ndarray, np.ndarray]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Rules whose edges come in two parts, each as starts, children and factors."""
    (first, *own), (second, *other) = parts
    is_first = np.repeat(
        np.tile([True, False], len(first) - 1), np.column_stack([np.diff(first), np.diff(second)]).ravel()
    )
    edges = np.empty((2, len(is_first)), np.int32)
    for row, some, others in zip(edges, own, other, strict=True):
        row[is_first], row[~is_first] = some, others
    return first + second, edges[0], edges[1]


@kernel
def _reached(factors: Factors, columns: np.ndarray) -> np.ndarray:
    """Flags the columns that lowering these ones meets."""
    reached = np.zeros(len(factors.pivots), np.bool_)
    for column in columns:
        reached[column] = True
    for column, pivot in enumerate(factors.pivots):
        if reached[column] and pivot >= 0:
            for entry in range(factors.tails.starts[pivot], factors.tails.starts[pivot + 1]):
                reached[factors.tails.columns[entry]] = True
    return reached


@kernel
def _rows(
    draft: Draft, terms: System, products: SeedProducts, syzygies: np.ndarray, room: int
) -> tuple[System, np.ndarray]:
    """Each syzygy at its seed, with registers for values, and the keys of the integrals below the layer.

    The numbers of those stand inverted in place of a column.
    """
    words, slots = products.keys.shape[1], products.seeds.shape[1] + 1
    starts, columns, values = np.zeros(len(syzygies) + 1, np.int64), np.empty(room, np.int32), np.empty(room, np.int64)
    below, places, key = np.empty((room, words), np.int64), empty_slots(room), np.empty(words, np.int64)
    integers = np.zeros(products.counts.shape[1], np.int64)
    for integer in range(1, len(integers) - 1):
        integers[integer] = emit(draft, integers[integer - 1], ONE, ONE, ONE)
    filled = found = 0
    for row, syzygy in enumerate(syzygies):
        seed, end, share = products.seeds[row], terms.starts[syzygy + 1], ZERO
        for term in range(terms.starts[syzygy], end):
            integral, slot = divmod(terms.columns[term], slots)
            share = emit(draft, terms.values[term], integers[seed[slot]] if slot < len(seed) else ONE, share, ONE)
            if term + 1 < end and terms.columns[term + 1] < (integral + 1) * slots:
                continue
            if draft.values[share]:
                if products.within[integral]:
                    columns[filled] = position(seed, products.powers[integral], products.counts)
                else:
                    for word in range(words):
                        key[word] = products.keys[integral, word] - products.seed_keys[row, word]
                    columns[filled] = ~enter(below, places, key, found)
                    found += ~columns[filled] == found
                values[filled], filled = share, filled + 1
            share = ZERO
        starts[row + 1] = filled
    return System(starts, columns[:filled], values[:filled], 0), below[:found]
