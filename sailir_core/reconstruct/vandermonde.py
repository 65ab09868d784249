"""Transposed Vandermonde systems: values[i] is the sum of found * nodes^(i + 1).

With P the product of x - node, and R the polynomial part of P times the sum of values[i] / x^(i + 1), each unknown is
R / (x P') at its node. For a long system, R/P and P'/P are first brought down a tree of P's factors, as series in 1/x.
Polynomials have their highest power first.
"""

import numpy as np

from sailir_core.arithmetic.convolution import MAX_LENGTH, cyclic, reciprocal
from sailir_core.arithmetic.kernels import kernel
from sailir_core.arithmetic.lanes import LANES, Integers, Residues, invert, load, muladd, products, spread, store
from sailir_core.errors import Unlucky

MAX_SYSTEM = MAX_LENGTH // 2  # unknowns
LONG, LEAF = 2048, 256  # unknowns: from which the tree repays, and in each of its leaves


def solve(nodes: Residues, values: Residues, edges: Integers, prime: int) -> None:
    """Puts the unknowns in the place of the values, [right side, node], of a system between each two edges.

    Raises Unlucky if two nodes of a system are equal.
    """
    long = (slice(edges[system], edges[system + 1]) for system in np.flatnonzero(np.diff(edges) >= LONG))
    if not _solve_short(nodes, values, edges, LONG, float(prime)):
        raise Unlucky
    if not all(_solve_long(nodes[own], values[:, own], prime) for own in long):
        raise Unlucky


def _solve_long(nodes: Residues, values: Residues, prime: int) -> bool:
    """Nodes of zero fill the tree, which leaves the quotients alone."""
    count = len(nodes)
    size = LEAF << ((count - 1) // LEAF).bit_length()
    padded = np.pad(nodes, (0, size - count)).reshape(-1, LEAF)
    tree = [_products(padded, float(prime))]
    while len(level := tree[-1]) > 1:
        wrapped = cyclic(level[::2], level[1::2], 2 * size // len(level), prime)
        tree.append(np.column_stack([np.ones(len(wrapped)), wrapped[:, 1:], wrapped[:, 0] - 1]))
    *below, (product,) = tree
    inverse = reciprocal(product, size, prime)

    def at_nodes(polynomial: Residues) -> Residues:
        series = cyclic(polynomial, inverse, 2 * size, prime)[None, :size]
        for level in reversed(below):  # Times one factor, a series is that of the other, past its polynomial part.
            half = size // len(level)
            others = level.reshape(-1, 2, half + 1)[:, ::-1]
            series = cyclic(series[:, None], others, 2 * half, prime)[..., half:].reshape(-1, half)
        remainders = cyclic(series, tree[0], 2 * LEAF, prime)[:, :LEAF].copy()
        return _each_at(remainders, padded, float(prime)).ravel()[:count]

    slopes = at_nodes(products(product[:count], np.arange(count, 0.0, -1), float(prime)))
    if not len(weights := _weights(slopes, nodes, float(prime))):
        return False
    for side in values:
        side[:] = products(at_nodes(cyclic(side, product, 2 * size, prime)[:count]), weights, float(prime))
    return True


@kernel
def _solve_short(nodes: Residues, values: Residues, edges: Integers, limit: int, prime: float) -> bool:
    """Those of fewer unknowns than the limit."""
    for system in range(len(edges) - 1):
        first, end = edges[system], edges[system + 1]
        size, own = end - first, nodes[first:end]
        if not 0 < size < limit:
            continue
        product, derivative = _product(own, prime), np.empty(size)
        for place in range(size):
            derivative[place] = muladd(product[place], size - place, 0.0, prime)
        weights = _weights(_at(derivative, own, prime), own, prime)
        if not len(weights):
            return False
        for side in range(len(values)):
            above = np.zeros(size)
            for place in range(size):
                value, later = values[side, first + place], above[place:]
                for power in range(size - place):
                    later[power] = muladd(product[power], value, later[power], prime)
            for place, value in enumerate(_at(above, own, prime)):
                values[side, first + place] = muladd(value, weights[place], 0.0, prime)
    return True


@kernel
def _product(nodes: Residues, prime: float) -> Residues:
    """Of x - node."""
    product, before = np.zeros(len(nodes) + 1), np.empty(len(nodes))
    product[0], later = 1.0, product[1:]
    for count, node in enumerate(nodes):  # Two plain loops take vectors, where one that does both does not.
        for place in range(count + 1):
            before[place] = product[place]
        for place in range(count + 1):
            later[place] = muladd(before[place], -node, later[place], prime)
    return product


@kernel
def _products(nodes: Residues, prime: float) -> Residues:
    """[leaf, power], from [leaf, node]."""
    leaves = np.empty((len(nodes), nodes.shape[1] + 1))
    for leaf in range(len(nodes)):
        for place, number in enumerate(_product(nodes[leaf], prime)):
            leaves[leaf, place] = number
    return leaves


@kernel
def _at(polynomial: Residues, nodes: Residues, prime: float) -> Residues:
    rows = _in_rows(nodes)
    for row in range(len(rows)):
        node, total = load(rows, row), spread(0.0)
        for number in polynomial:
            total = muladd(total, node, number, prime)
        store(rows, row, total)
    return rows.ravel()[: len(nodes)]


@kernel
def _each_at(polynomials: Residues, nodes: Residues, prime: float) -> Residues:
    """[leaf, node], from [leaf, power] and [leaf, node]."""
    values = np.empty_like(nodes)
    for leaf in range(len(nodes)):
        for place, value in enumerate(_at(polynomials[leaf], nodes[leaf], prime)):
            values[leaf, place] = value
    return values


@kernel
def _weights(slopes: Residues, nodes: Residues, prime: float) -> Residues:
    """One over each slope times its node, or nothing if any is zero."""
    rows = _in_rows(products(slopes, nodes, prime))
    return rows.ravel()[: len(nodes) * invert(rows, prime)]


@kernel
def _in_rows(numbers: Residues) -> Residues:
    """[row, lane], filled up with ones."""
    rows = np.ones((-(-len(numbers) // LANES), LANES))
    for place, number in enumerate(numbers):
        rows[place // LANES, place % LANES] = number
    return rows


@kernel
def geometric_points(ratios: Residues, count: int, prime: float) -> Residues:
    """[point, variable], at which a polynomial has the values of a system whose nodes are its monomials at the ratios.

    They begin with the first power, since a point at which all variables are one is often a pole.
    """
    powers = np.empty((count, len(ratios)))
    for power in range(count):
        for place, ratio in enumerate(ratios):
            powers[power, place] = muladd(powers[power - 1, place], ratio, 0.0, prime) if power else ratio
    return powers
