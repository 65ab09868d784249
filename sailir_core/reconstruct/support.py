"""The coefficients of polynomials whose monomials are known, from one sample for each."""

from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

import numpy as np

from sailir_core.arithmetic.kernels import kernel
from sailir_core.arithmetic.lanes import LANES, Integers, Residues
from sailir_core.errors import Unlucky
from sailir_core.reconstruct import grid, vandermonde
from sailir_core.reconstruct.sampled_lines import SampledLines
from sailir_core.reconstruct.sampling import Sampler
from sailir_core.tape.black_box import BlackBox

TERMS_AT_ONCE = 1_000_000  # that a thread finds before their numbers are rebuilt


class Support(NamedTuple):
    """For each function, its monomials, and with how many powers of the first variable each may be multiplied.

    If any has more than one such power, no monomial holds that variable.
    """

    monomials: list[grid.Exponents]
    heights: Integers

    def select(self, functions: Integers) -> "Support":
        return Support([self.monomials[function] for function in functions], self.heights[functions])

    @property
    def samples(self) -> int:
        return max(map(len, self.monomials)) * int(self.heights.max())


class Section(NamedTuple):
    """The coefficients of each function's monomials at one value of the first variable."""

    at: float
    coefficients: list[Residues]


def without_first(exponents: grid.Exponents) -> grid.Exponents:
    """The distinct monomials in the other variables, in the order of a grid."""
    monomials = exponents[np.unique(grid.sorting_keys(exponents.T[1:]), return_index=True)[1]]
    monomials[:, 0] = 0
    return monomials


def on_support(
    box: BlackBox, support: Support, prime: int, sampler: Sampler, known: Section | None = None
) -> Iterator[tuple[grid.Exponents, Residues]]:
    """Each function's exponents and coefficients, in the same order for every prime.

    The samples lie at geometric points, and from each go along the first variable, which is cheap.
    """
    ratios, check = (sampler.numbers(support.monomials[0].shape[1]).astype(float) for _ in range(2))
    origin, skipped = (known.at, 1) if known else (ratios[0], 0)
    counts, heights = np.array([*map(len, support.monomials)]), support.heights - skipped
    feet = vandermonde.geometric_points(ratios, counts.max(), float(prime))
    if support.heights.max() > 1:
        feet[:, 0] = origin + skipped
    checks, lines = sampler.sample(box, check[None], prime), SampledLines(box, feet, counts, heights, prime, sampler)

    def solved(function: int, table: Residues, expected: float) -> tuple[grid.Exponents, Residues]:
        monomials, table = support.monomials[function], table.reshape(heights[function], counts[function])
        if len(table):
            nodes = grid.monomials_at(monomials, ratios, float(prime))
            vandermonde.solve(nodes, table, np.array([0, len(nodes)]), prime)
        table = np.vstack([known.coefficients[function], table]) if known else table
        exponents, found = _terms(monomials, table, grid.reciprocals(len(table), prime), origin, float(prime))
        if (grid.value_at(exponents, found, check, prime) - int(expected)) % prime:
            raise Unlucky
        return exponents, found

    for block, first in enumerate(range(0, len(box), LANES)):
        edges = np.cumsum([0, *counts[first : first + LANES] * heights[first : first + LANES]])
        lines.read(block, values := np.empty(edges[-1]), edges)
        jobs = [*zip(count(first), np.split(values, edges[1:-1]), checks.block(block)[0])]
        turn = LANES if len(values) < TERMS_AT_ONCE * sampler.threads else 2 * sampler.threads
        for start in range(0, len(jobs), turn):
            yield from sampler.map(lambda job: solved(*job), jobs[start : start + turn])


@kernel
def _terms(
    monomials: grid.Exponents, table: Residues, inverses: Residues, origin: float, prime: float
) -> tuple[grid.Exponents, Residues]:
    """Those that are not zero. `table` is [step, monomial], along the first variable from the origin. It is spoilt."""
    line, size = np.zeros((len(table), LANES)), 0
    for first in range(0, len(monomials), LANES):
        lanes = min(LANES, len(monomials) - first)
        for step in range(len(table)):
            for lane in range(lanes):
                line[step, lane] = table[step, first + lane]
        grid.to_newton(line, inverses, prime)
        grid.from_newton(line, origin, prime)
        for power in range(len(table)):
            for lane in range(lanes):
                table[power, first + lane] = line[power, lane]
                size += line[power, lane] != 0
    exponents, coefficients, term = np.empty((size, monomials.shape[1]), np.int16), np.empty(size), 0
    for power in range(len(table)):
        for place in range(len(monomials)):
            if table[power, place]:
                for variable in range(monomials.shape[1]):
                    exponents[term, variable] = monomials[place, variable] + power * (variable == 0)
                coefficients[term], term = table[power, place], term + 1
    return exponents, coefficients
