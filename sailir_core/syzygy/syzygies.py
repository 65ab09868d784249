"""Syzygies: sums of identities in which no line's power rises, whatever the numerators (Gluza, Kajda and Kosower).

They are found by elimination among the identities whose seeds are a layer's corner times monomials of low degree.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sailir_core.arithmetic.sparse import System, factorise, spans, useful
from sailir_core.episode.keys import ascending, distinct
from sailir_core.episode.sector import generic_numbers, terms_of
from sailir_core.syzygy.layer import ABOVE, WITHIN, ActionTerms, Layer
from sailir_core.syzygy.transcription import needed_by

MAX_DEGREE = 4
MAX_TERMS = 1_000_000  # of the identities at one degree, before those that add nothing are left out


class Contents(NamedTuple):
    """What some syzygies hold within their layer. Syzygy x has the entries from `starts[x]` to `starts[x + 1]`."""

    starts: np.ndarray
    monomials: np.ndarray  # [entry]: a row of `powers`; equal ones stand together
    slots: np.ndarray  # as in `ActionTerms`
    values: np.ndarray  # at the generic point
    powers: np.ndarray  # [monomial, numerator]: those that it adds to the seed's
    degrees: np.ndarray  # [syzygy]: the most that any of its terms adds to the seed's rank


class Syzygies:
    """Those among some actions whose parts within the layer are independent, lowest degree first."""

    def __init__(self, layer: Layer, actions: np.ndarray, degree: int) -> None:
        self.layer, self.actions, self.degree, self.terms = layer, actions, degree, layer.expanded(actions)
        numbers, terms = generic_numbers(layer.family), self.terms
        self.columns, names, above = _columns(layer, terms)  # by name, and by column
        columns = self.columns[terms.names]
        kept = np.flatnonzero(columns >= 0)
        values = numbers.multiples.ravel()[terms.loads[kept]]
        system = System(np.searchsorted(kept, terms.starts), columns[kept], values, len(names))
        rows = useful(system, np.arange(len(actions)), len(names) - above)
        self.factors = factors = factorise(system, rows, numbers.modulus, np.ones(len(names), np.bool_), False)
        # An action ends a syzygy unless some dot first cancels through it, or never does.
        self.ends = np.diff(system.starts) == 0
        self.ends[rows] = True
        self.ends[factors.sources[factors.pivots[:above][factors.pivots[:above] >= 0]]] = False
        leads = above + np.flatnonzero(factors.pivots[above:] >= 0)
        self.leads = leads[np.argsort(factors.pivots[leads])]  # the first column of each
        pivots = factors.pivots[self.leads]
        starts, entries = spans(factors.tails.starts, pivots)
        integrals, slots = np.divmod(
            names[np.insert(factors.tails.columns[entries], starts[:-1], self.leads)], terms.slots
        )
        values = np.insert(factors.tails.values[entries], starts[:-1], numbers.modulus.one)
        held, integrals = np.unique(integrals, return_inverse=True)
        powers, degrees = -terms.indices[held][:, layer.numerators], actions[factors.sources[pivots], 1:].sum(axis=1)
        starts += np.arange(len(starts))
        # The identities of null vectors add to the rank even without a monomial.
        degrees = np.maximum(degrees, powers.sum(axis=1)[integrals[starts[:-1]]])
        self.contents = Contents(starts, integrals, slots, values, powers.copy(), degrees)

    def needed_actions(self, some: np.ndarray) -> np.ndarray:
        """Those from which some of the syzygies can be found again."""
        return self.actions[self.factors.sources[needed_by(self.factors, self.factors.pivots[self.leads[some]])]]


def _columns(layer: Layer, terms: ActionTerms) -> tuple[np.ndarray, np.ndarray, int]:
    """Each name's column, or -1 below the layer; each column's name; and how many lie above the layer."""
    kept = np.flatnonzero(terms.heights <= WITHIN)
    heights, powers = terms.heights[kept], layer.powers - terms.indices[kept]
    # In the order of the actions' own monomials, which keeps the elimination sparse.
    monomials = np.where(heights[:, None] == ABOVE, powers.clip(min=0), powers)[:, layer.variables]
    order = kept[ascending(np.column_stack([heights, -powers.sum(axis=1), -monomials]))]
    is_present = np.zeros(len(terms.heights) * terms.slots, np.bool_)
    is_present[terms.names] = True
    names = (order[:, None] * terms.slots + np.arange(terms.slots)).ravel()
    names, columns = names[is_present[names]], np.full(len(is_present), -1, np.int32)
    columns[names] = np.arange(len(names))
    return columns, names, int((terms.heights[names // terms.slots] == ABOVE).sum())


def by_degree(layer: Layer, most_terms: int = MAX_TERMS) -> Iterator[Syzygies]:
    """Those up to degree one, then two, and so on, while the systems are small enough."""
    family, steps = layer.family, np.eye(layer.family.size + 1, dtype=np.int16)[1:]
    lengths = _lengths(layer)
    # Of those with one monomial, the identities with the fewest dots go first.
    actions = np.pad(np.argsort(lengths, kind="stable").astype(np.int16)[:, None], [(0, 0), (0, family.size)])
    highest, turns = actions, np.argsort(actions[:, 0])
    for degree in range(1, MAX_DEGREE + 1):
        if (
            not 0
            < len(highest) * family.size * len(terms_of(family).up)
            <= min(most_terms, MAX_TERMS) * len(lengths) * degree
        ):
            return
        # A multiple of an action that ends a syzygy ends only a multiple of that syzygy.
        products, numbers = distinct((highest[:, None] + steps).reshape(-1, family.size + 1))
        new = products[np.bincount(numbers) == np.count_nonzero(products[:, 1:], axis=1)].astype(np.int16)
        new = new[~layer.is_zero(layer.powers - new[:, 1:])]
        new = new[np.argsort(turns[new[:, 0]], kind="stable")]
        new = new[ascending(new[:, 1 + layer.variables])]
        found = Syzygies(layer, actions := np.concatenate([actions, new]), degree)
        yield found
        highest = new[~found.ends[len(actions) - len(new) :]]


def _lengths(layer: Layer) -> np.ndarray:
    """How many terms of each identity raise a line."""
    terms = terms_of(layer.family)
    raising = np.cumsum(np.append(0, (np.append(layer.powers, 0)[terms.up] > 0) & (terms.up != terms.down)))
    return np.diff(raising[terms.starts])
