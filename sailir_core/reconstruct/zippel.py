"""Zippel's interpolation of many polynomials in many variables, from about as many samples as the longest has terms.

The variables are freed one at a time. A polynomial's monomials in the earlier ones are then known, so at each value of
the new one its samples along a geometric progression make a Vandermonde system for their coefficients.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from sailir_core.arithmetic.lanes import LANES, Integers, Residues, products
from sailir_core.errors import InputError, Unlucky
from sailir_core.reconstruct import vandermonde
from sailir_core.reconstruct.grid import Exponents, from_newton, monomials_at, reciprocals
from sailir_core.reconstruct.sampling import LEAST_STAGE, Sampler
from sailir_core.tape.black_box import BlackBox

MAX_SYSTEM = 5_000_000  # unknowns
JOB_PRODUCTS = 1 << 22  # Threads share short systems in jobs of about this much work, a few milliseconds.


class TooManyTerms(Exception):
    pass


class KnownTerms(NamedTuple):
    """Those of all the functions, in the order of the functions."""

    owners: Integers
    exponents: Exponents
    coefficients: Residues


def order_of(degrees: Integers) -> list[int]:
    """In which the variables are freed. The last never enlarges a system, so it is that of the highest degree."""
    return [*map(int, np.argsort(degrees.max(axis=0), kind="stable"))]


class Zippel:
    """`degrees` are by function and variable."""

    def __init__(self, box: BlackBox, degrees: Integers, totals: Integers, prime: int, sampler: Sampler) -> None:
        self.box, self.degrees, self.totals, self.prime, self.sampler = box, degrees, totals, prime, sampler
        self.origin, self.ratios, self.check = (sampler.numbers(degrees.shape[1]).astype(float) for _ in range(3))

    def polynomials(self, limits: Sequence[float] = ()) -> Iterator[tuple[Exponents, Residues]]:
        """Each function's exponents and coefficients.

        Before the first, raises TooManyTerms if some function has more than `limits[n]` once n variables are free.
        """
        functions, prime = np.arange(len(self.box)), float(self.prime)
        terms = KnownTerms(functions, np.zeros(self.degrees.shape, np.int16), np.ones(len(functions)))
        order = order_of(self.degrees)
        for stage, variable in enumerate(order):
            if limits and np.bincount(terms.owners).max() > limits[stage]:
                raise TooManyTerms
            terms = self._widened(terms, variable, order[:stage])
        edges = np.searchsorted(terms.owners, range(len(functions) + 1))
        values = products(terms.coefficients, monomials_at(terms.exponents, self.check, prime), prime)
        expected = self._sample(functions, np.ones_like(functions), self.check[None])
        for function, (first, end) in enumerate(pairwise(edges.tolist())):
            self.sampler.report()
            if (sum(map(int, values[first:end].tolist())) - int(expected[function])) % self.prime:
                raise Unlucky
            yield terms.exponents[first:end], terms.coefficients[first:end]

    def _widened(self, terms: KnownTerms, variable: int, free: list[int]) -> KnownTerms:
        """In Newton's form a term is complete at its first zero, and later systems are smaller without it."""
        owners, prime = terms.owners, float(self.prime)
        room = np.minimum(self.degrees[owners, variable], self.totals[owners] - terms.exponents.sum(axis=1))
        nodes, firsts = monomials_at(terms.exponents, self.ratios, prime), np.searchsorted(owners, owners)
        if (longest := np.bincount(owners).max()) > MAX_SYSTEM:
            raise InputError(f"a coefficient has more than {MAX_SYSTEM:,} terms; fix more of the symbols")
        points = np.tile(self.origin, (longest, 1))
        steps = np.arange(1, longest + 1)[:, None]  # not from 0: a point at which all are one is often a pole
        for freed in free:
            points[:, freed] = monomials_at(steps, self.ratios[freed : freed + 1], prime)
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
            newton[active // LANES, order, active % LANES] = found = self._solve(nodes[active], values, starts)
            active = active[found != 0]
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
        if counts.max() <= LEAST_STAGE * LANES:  # Too few to repay a selection.
            samples = self.sampler.sample(self.box, points[: counts.max()], self.prime)
            table = np.hstack([samples.block(block) for block in range(len(samples.starts) - 1)]).T[functions]
            return table[np.arange(counts.max()) < counts[:, None]]
        longest = np.argsort(-counts, kind="stable")
        needs = [np.arange(count) for count in counts[longest[::LANES]]]
        samples = self.sampler.sample(self.box.select(functions[longest]), points[: counts.max()], self.prime, needs)
        values, starts = np.empty(counts.sum()), np.cumsum(counts) - counts
        for block, own in enumerate(np.split(longest, range(LANES, len(longest), LANES))):
            rows, lanes = np.nonzero(needs[block][:, None] < counts[own])
            values[starts[own][lanes] + rows] = samples.block(block)[rows, lanes]
        return values

    def _solve(self, nodes: Residues, values: Residues, starts: Integers) -> Residues:
        sizes = np.diff(edges := np.append(starts, len(nodes)))
        # Long systems stay together, since one job hands all of its own to workers at once.
        costs = np.cumsum(sizes**2 * (sizes < vandermonde.LONG)) // JOB_PRODUCTS + np.arange(len(sizes)) // LANES
        cuts = np.append(np.unique(costs, return_index=True)[1], len(sizes))

        def solve(job: int, found: Residues) -> None:
            vandermonde.solve(nodes, values, edges[cuts[job] : cuts[job + 1] + 1], found, self.prime, self.sampler.each)

        return self.sampler.solve(solve, len(cuts) - 1, self.prime, values)
