"""Taking integrals to the sector that stands for theirs, one power of a numerator at a time."""

from typing import NamedTuple

import numpy as np

from sailir_core.arithmetic.rational import Rational
from sailir_core.arithmetic.sparse import spans
from sailir_core.episode.keys import distinct
from sailir_core.family.integral import MAX_LINES
from sailir_core.family.momentum_maps import MomentumMap
from sailir_core.family.sectors import sectors
from sailir_core.tape.circuit import FIRST_LOAD, LOAD
from sailir_core.tape.rules import Rules


class MapTerms(NamedTuple):
    """What one power of each of the source's lines becomes. Line n has the terms from starts[n] to starts[n + 1]."""

    starts: np.ndarray
    steps: np.ndarray  # [term, line]: what it adds to the image's indices
    factors: list[Rational]


def terms_of_map(symmetry: MomentumMap) -> MapTerms:
    size, moved = symmetry.renaming.image.size, dict(symmetry.renaming.lines)
    # A line of the sector stands in the denominator.
    terms = [
        (line, down, 1, factor**-1) if line in moved else (line, down, -1, factor)
        for line, image in enumerate(symmetry.lines)
        for down, factor in image.items()
    ]
    lines, downs, signs, factors = zip(*terms, strict=True)
    steps = np.eye(size + 1, size, dtype=np.int8)[[*downs]] * np.array(signs, np.int8)[:, None]
    return MapTerms(np.searchsorted(lines, range(size + 1)), steps, [*factors])


def map_rules(symmetry: MomentumMap, terms: MapTerms, indices: np.ndarray) -> Rules:
    """For distinct integrals. A node is the powers that are still to be replaced, and the image's indices so far."""
    (image, sector), size = symmetry.renaming.image_sector, indices.shape[1]
    needed = [new for _, new in symmetry.renaming.lines if sectors(image).vanishes(sector ^ 1 << new)]
    given = np.hstack([abs(indices), np.zeros_like(indices)])
    for old, new in symmetry.renaming.lines:
        if symmetry.lines[old][new].numerator.is_one() and symmetry.lines[old][new].denominator.is_one():
            given[:, size + new], given[:, old] = given[:, old], 0
    # Denominators go first, so that a term in a zero sector is known as soon as it is made.
    order = np.lexsort([np.diff(terms.starts), indices[0] <= 0])
    heights, units = given[:, :size].sum(axis=1), np.eye(size, dtype=np.int8)
    nodes, roots, lengths, children, factors, count = given[:0], np.empty(len(given), np.int32), [], [], [], 0
    for height in range(heights.max(), -1, -1):
        own, arriving = np.flatnonzero(heights == height), len(nodes)
        nodes, numbers = distinct(np.concatenate([nodes, given[own]]))
        children.append(count + numbers[:arriving])
        roots[own] = count + numbers[arriving:]
        if not height:
            break
        lines = order[(nodes[:, order] > 0).argmax(axis=1)]
        starts, entries = spans(terms.starts, lines)
        parents, count = np.repeat(np.arange(len(nodes)), np.diff(starts)), count + len(nodes)
        nodes = nodes[parents] + np.hstack([-units[lines[parents]], terms.steps[entries]])
        alive = (indices[0, lines[parents]] > 0) | (nodes[:, size:][:, needed] > 0).all(axis=1)
        nodes = nodes[alive]
        lengths.append(np.bincount(parents[alive], minlength=len(lines)))
        factors.append(entries[alive])
    circuit = np.zeros((FIRST_LOAD + len(terms.factors), 4), np.int32)
    circuit[FIRST_LOAD:, 0], circuit[FIRST_LOAD:, 1:3] = range(len(terms.factors)), (LOAD, MAX_LINES)
    # So far parents came first.
    renamed = np.append(np.arange(count)[::-1], count + np.arange(len(nodes))).astype(np.int32)
    sizes, below, loads = (np.concatenate([roots[:0], *parts])[::-1] for parts in (lengths, children, factors))
    edges = np.append(0, np.cumsum(sizes)), renamed[below], (FIRST_LOAD + loads).astype(np.int32)
    return Rules(circuit, *edges, renamed[roots], nodes[:, size:])
