"""Transposed Vandermonde systems: values[i] is the sum of found * nodes^(i + 1).

With P the product of x - node, and R the polynomial part of P times the sum of values[i] / x^(i + 1), each unknown is
R / (x P') at its node. For a long system, both are first brought down by FLINT's quick division.
"""

from collections.abc import Callable
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from flint import nmod_poly

from sailir_core.arithmetic.kernels import kernel
from sailir_core.arithmetic.lanes import LANES, Integers, Residues, invert, load, muladd, spread, store, whole
from sailir_core.errors import Unlucky

LONG, PART = 16384, 8192  # unknowns: from which that repays, and in each of the parts


class LongSystem(NamedTuple):
    nodes: Residues
    values: Residues
    prime: int


def solve(
    nodes: Residues, values: Residues, edges: Integers, found: Residues, prime: int, each: Callable[..., Any] = map
) -> None:
    """A system between each two edges. Raises Unlucky if two of its nodes are equal. `each` takes the long ones."""
    long = [slice(edges[n], edges[n + 1]) for n in np.argsort(-np.diff(edges)) if edges[n + 1] - edges[n] >= LONG]
    for own, unknowns in zip(long, each(solved, [LongSystem(nodes[x], values[x], prime) for x in long]), strict=True):
        found[own] = unknowns
    if not _solve_short(nodes, values, edges, LONG, found, float(prime)):
        raise Unlucky


def solved(system: LongSystem) -> Residues:
    (nodes, values, prime), found = system, np.empty(len(system.nodes))
    parts = [
        slice(*ends)
        for ends in pairwise(np.linspace(0, len(nodes), 1 + (1 << ((len(nodes) - 1) // PART).bit_length()), dtype=int))
    ]
    tree = [[nmod_poly(whole(_product(nodes[part], float(prime))[::-1], prime), prime) for part in parts]]
    while len(tree[0]) > 1:
        tree.insert(0, [a * b for a, b in zip(tree[0][::2], tree[0][1::2], strict=True)])
    [product] = tree[0]
    pairs = [((product * nmod_poly(whole(values[::-1], prime), prime)).right_shift(len(nodes)), product.derivative())]
    for level in tree[1:]:
        pairs = [(pairs[n // 2][0] % own, pairs[n // 2][1] % own) for n, own in enumerate(level)]
    for part, pair in zip(parts, pairs, strict=True):
        above, below = (np.array([*map(int, reversed(polynomial.coeffs()))], float) for polynomial in pair)
        if not _quotients(above, below, nodes[part], found[part], float(prime)):
            raise Unlucky
    return found


@kernel
def _solve_short(nodes: Residues, values: Residues, edges: Integers, limit: int, found: Residues, prime: float) -> bool:
    """Those of fewer unknowns than the limit."""
    for system in range(len(edges) - 1):
        first, end = edges[system], edges[system + 1]
        size = end - first
        if size >= limit:
            continue
        product, above, below = _product(nodes[first:end], prime), np.zeros(size), np.empty(size)
        for place in range(size):
            below[place], value, later = (
                muladd(product[place], size - place, 0.0, prime),
                values[first + place],
                above[place:],
            )
            for power in range(size - place):
                later[power] = muladd(product[power], value, later[power], prime)
        if not _quotients(above, below, nodes[first:end], found[first:end], prime):
            return False
    return True


@kernel
def _product(nodes: Residues, prime: float) -> Residues:
    """Of x - node, highest power first."""
    product, before = np.zeros(len(nodes) + 1), np.empty(len(nodes))
    product[0], later = 1.0, product[1:]
    for count, node in enumerate(nodes):  # Two plain loops take vectors, where one that does both does not.
        for place in range(count + 1):
            before[place] = product[place]
        for place in range(count + 1):
            later[place] = muladd(before[place], -node, later[place], prime)
    return product


@kernel
def _quotients(above: Residues, below: Residues, nodes: Residues, found: Residues, prime: float) -> bool:
    """One polynomial over x times another, at each node. Both have their highest power first. False at a pole."""
    tops = np.empty((-(-len(nodes) // LANES), LANES))
    bottoms = np.empty_like(tops)
    for place in range(tops.size):
        bottoms[place // LANES, place % LANES] = nodes[min(place, len(nodes) - 1)]
    for row in range(len(tops)):
        node, top, bottom = load(bottoms, row), spread(0.0), spread(0.0)
        for power in range(max(len(above), len(below)), 0, -1):
            top = muladd(top, node, above[-power] if power <= len(above) else 0.0, prime)
            bottom = muladd(bottom, node, below[-power] if power <= len(below) else 0.0, prime)
        store(tops, row, top)
        store(bottoms, row, muladd(bottom, node, 0.0, prime))
    if not invert(bottoms, prime):
        return False
    for place in range(len(nodes)):
        row, lane = divmod(place, LANES)
        found[place] = muladd(tops[row, lane], bottoms[row, lane], 0.0, prime)
    return True
