"""Zippel's search for the monomials of many polynomials, from about twice as many samples as the longest has.

The variables are freed one at a time. A polynomial's monomials in the earlier ones are then known, so at each value of
the new one its samples along a geometric progression make a Vandermonde system for their coefficients.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from sailir_core.arithmetic.lanes import LANES, Integers, Residues, products
from sailir_core.errors import InputError, Unlucky
from sailir_core.reconstruct import vandermonde
from sailir_core.reconstruct.grid import Exponents, from_newton, monomials_at, reciprocals
from sailir_core.reconstruct.sampled_lines import SampledLines
from sailir_core.reconstruct.sampling import LEAST_STAGE, Sampler
from sailir_core.reconstruct.vandermonde import MAX_SYSTEM
from sailir_core.tape.black_box import BlackBox

JOB_PRODUCTS = 1 << 22  # Threads share the systems in jobs of at least this much work, a few milliseconds.


class KnownTerms(NamedTuple):
    """Those of all the functions, in the order of the functions."""

    owners: Integers
    exponents: Exponents
    coefficients: Residues


class Zippel:
    """`degrees` are by function and variable. The variables that are not yet free stand at the `origin`."""

    def __init__(self, box: BlackBox, degrees: Integers, totals: Integers, prime: int, sampler: Sampler) -> None:
        self.box, self.degrees, self.totals, self.prime, self.sampler = box, degrees, totals, prime, sampler
        self.origin, self.ratios = (sampler.numbers(degrees.shape[1]).astype(float) for _ in range(2))
        self._terms = KnownTerms(np.arange(len(box)), np.zeros(degrees.shape, np.int16), np.ones(len(box)))
        self.counts, self._free = np.ones(len(box), np.int64), list[int]()  # terms by function

    def free(self, variable: int) -> None:
        self._terms = self._widened(self._terms, variable)
        self._free.append(variable)
        self.counts = np.bincount(self._terms.owners, minlength=len(self.box))
        if not self.counts.all():
            raise Unlucky
        if self.counts.max() > MAX_SYSTEM:
            raise InputError(f"a coefficient has more than {MAX_SYSTEM:,} terms; fix more of the symbols")

    def polynomials(self) -> tuple[list[Exponents], list[Residues]]:
        """Each function's monomials and coefficients in the free variables."""
        cuts = np.cumsum(self.counts)[:-1]
        return np.split(self._terms.exponents, cuts), np.split(self._terms.coefficients, cuts)

    def _widened(self, terms: KnownTerms, variable: int) -> KnownTerms:
        """In Newton's form a term is complete at its first zero, and later systems are smaller without it."""
        owners, prime = terms.owners, float(self.prime)
        room = np.minimum(self.degrees[owners, variable], self.totals[owners] - terms.exponents.sum(axis=1))
        nodes, firsts = monomials_at(terms.exponents, self.ratios, prime), np.searchsorted(owners, owners)
        points = vandermonde.geometric_points(self.ratios, self.counts.max(), prime)
        np.copyto(points, self.origin, where=~np.isin(range(len(self.origin)), self._free))
        # Divided differences: of the samples by [order, term], and of the terms' coefficients by [block, order, lane].
        orders, active = room.max() + 1, np.arange(len(owners))
        samples, newton = np.zeros((orders, len(owners))), np.zeros((-(-len(owners) // LANES), orders, LANES))
        for order in range(orders):
            active = active[room[active] >= order]
            if not len(active):
                break
            functions, starts, counts = np.unique(owners[active], return_index=True, return_counts=True)
            places = firsts[active] + np.arange(len(active)) - np.repeat(starts, counts)
            values = self._sample(functions, counts, points)
            for lower, inverse in enumerate(reciprocals(order, self.prime)[order:0:-1]):
                values = products(values - samples[lower, places], np.full_like(values, inverse), prime)
            samples[order, places] = values
            self._solve(nodes[active], values, starts)
            newton[active // LANES, order, active % LANES] = values
            active = active[values != 0]
            points[:, variable] += 1
        for line in newton:
            from_newton(line, self.origin[variable], prime)
        blocks, lanes, powers = np.nonzero(newton.swapaxes(1, 2))
        parents = blocks * LANES + lanes
        exponents = terms.exponents[parents]
        exponents[:, variable] = powers
        return KnownTerms(owners[parents], exponents, newton[blocks, powers, lanes])

    def _sample(self, functions: Integers, counts: Integers, points: Residues) -> Residues:
        """Each function's values at the first `counts` points, one function after another."""
        box, values, starts = self.box, np.empty(counts.sum()), np.cumsum(counts) - counts
        if counts.max() > LEAST_STAGE * LANES:  # enough to repay a selection
            longest = np.argsort(-counts, kind="stable")
            box, counts, starts = box.select(functions[longest]), counts[longest], starts[longest]
        else:
            counts, starts = (np.bincount(functions, each, len(box)).astype(np.int64) for each in (counts, starts))
        lines = SampledLines(box, points, counts, np.ones_like(counts), self.prime, self.sampler)
        for block, first in enumerate(range(0, len(box), LANES)):
            lines.read(block, values, starts[first : first + LANES])
        return values

    def _solve(self, nodes: Residues, values: Residues, starts: Integers) -> None:
        """In place, and the longest jobs first."""
        sizes = np.diff(edges := np.append(starts, len(nodes)))
        costs = np.cumsum(sizes * sizes.clip(max=vandermonde.LONG)) // JOB_PRODUCTS + np.arange(len(sizes)) // LANES
        cuts = np.append(np.unique(costs, return_index=True)[1], len(sizes))
        jobs = sorted((edges[first : end + 1] for first, end in pairwise(cuts)), key=lambda own: own[0] - own[-1])
        self.sampler.map(lambda own: vandermonde.solve(nodes, values[None], own, self.prime), jobs)
