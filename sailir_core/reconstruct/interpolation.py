"""Polynomials modulo one prime: their degrees from slices, and then their terms, on a grid or by Zippel's method."""

from collections.abc import Iterator
from itertools import accumulate, combinations, pairwise
from math import inf, prod
from operator import mul
from typing import cast

import numpy as np

from sailir_core.arithmetic.lanes import LANES, Integers, Residues
from sailir_core.errors import Unlucky
from sailir_core.reconstruct import grid
from sailir_core.reconstruct.sampling import Sampler
from sailir_core.reconstruct.support import Section, Support, on_support, without_first
from sailir_core.reconstruct.zippel import Zippel
from sailir_core.tape.black_box import BlackBox

GRID_RISK = 64  # Zippel's method may take one part in this many of a grid's samples to show that the terms are few.
MAX_GRID = 4_000_000  # monomials, of which each takes 256 bytes while a block is interpolated
STEPS_PER_TERM = 3000  # of a tape, which take as long as a term takes more in a Vandermonde system than on a grid
ROWS_AT_ONCE = 100_000  # that a thread interpolates before their numbers are rebuilt


class Interpolation:
    """A grid takes a sample for every monomial that any function's degrees allow, and little other work.

    Zippel's method takes about two for each monomial of the longest function, but at least a batch for each power of
    each variable, and more other work. After either, further primes can do with one sample for each. If the first
    variable `has_all_powers`, as d has with nearly every monomial in the invariants, the search leaves it out.
    """

    def __init__(
        self, box: BlackBox, subsets: Integers, bounds: Integers, has_all_powers: bool, sampler: Sampler
    ) -> None:
        self.box, self.subsets, self.bounds, self.sampler = box, subsets, bounds, sampler
        self._left_out, self._support = [0] * has_all_powers, cast(Support | None, None)
        self.samples = _grid_size(subsets, bounds.max(axis=0))  # an estimate for one prime
        least = LANES * (bounds[:, : subsets.shape[1]].max(axis=0).sum() + 1)
        self._searches = self.samples > min(GRID_RISK * least, MAX_GRID) and subsets.shape[1] > has_all_powers

    def keep(self, functions: Integers, exponents: list[grid.Exponents]) -> None:
        """Further primes are only for these functions, which had those exponents."""
        self.box, self.bounds = self.box.select(functions), self.bounds[functions]
        self.samples, sizes = _grid_size(self.subsets, self.bounds.max(axis=0)), [*map(len, exponents)]
        most = self.samples - STEPS_PER_TERM * sum(sizes) / self.sampler.steps
        if self._support:
            self._support = self._support.select(functions)
        elif max(sizes) < most:
            found = Support(self.sampler.map(without_first, exponents) if self._left_out else exponents, self._heights)
            self._support = found if found.samples < most else None
        self.samples = self._support.samples if self._support else self.samples

    def modulo(self, prime: int, primes: int = 0) -> Iterator[tuple[grid.Exponents, Residues]]:
        """Each function's exponents and coefficients, in the same order for every prime.

        The sampler is told how much is left to do, if that many `primes` are expected, with this one.
        """
        known = self._search(prime, primes) if self._searches else None
        self._searches = False
        self._expect(primes * self.samples)
        if self._support:
            return on_support(self.box, self._support, prime, self.sampler, known)
        return _on_grid(self.box, self.subsets, self.bounds, prime, self.sampler)

    def _expect(self, samples: float) -> None:
        if samples:
            self.sampler.total = self.sampler.done + int(samples)

    @property
    def _heights(self) -> Integers:
        return 1 + self.bounds[:, self._left_out].sum(axis=1, dtype=np.int64)

    def _search(self, prime: int, primes: int) -> Section | None:
        variables, fits = self.subsets.shape[1], self.samples <= MAX_GRID
        degrees, totals = self.bounds[:, :variables], self.bounds[:, variables]
        # The last variable never enlarges a system, so it is that of the highest degree.
        order = [v for v in np.argsort(degrees.max(axis=0), kind="stable").tolist() if v not in self._left_out]
        zippel, limits = Zippel(self.box, degrees, totals, prime, self.sampler), self._limits(order) if fits else []
        self._expect(primes * self.samples)
        for stage, variable in enumerate(order):
            if fits and zippel.counts.max() > limits[stage]:
                return None
            before = int(zippel.counts.max())
            zippel.free(variable)
            if primes and stage and not fits:  # Each further variable multiplies the terms about as this one did.
                terms = zippel.counts.max() * (zippel.counts.max() / before) ** (len(order) - 1 - stage)
                self._expect(terms * (2 + primes * self._heights.max()))
        monomials, coefficients = zippel.polynomials()
        self._support = Support(monomials, self._heights)
        self.samples = self._support.samples
        return Section(zippel.origin[0], coefficients)

    def _limits(self, order: list[int]) -> list[float]:
        """Before a dear stage, the search gives way if the terms are on course to fill half of the grid."""
        highest, stages = self.bounds.max(axis=0), range(len(order) + 1)
        frees = (~np.isin(range(len(highest)), self._left_out + order[stage:]) for stage in stages)
        return [
            now * 0.5 ** (stage / len(order)) if then > self.samples / GRID_RISK else inf
            for stage, (now, then) in enumerate(pairwise(_grid_size(self.subsets, highest * free) for free in frees))
        ]


def degree_bounds(box: BlackBox, variables: int, totals: Integers, sampler: Sampler) -> tuple[Integers, Integers]:
    """Subsets of the variables, single ones first and then all, and bounds on the degrees in them."""

    def measured(subsets: Integers, worthwhile: np.ndarray) -> Integers:
        bounds, functions = np.repeat(totals[:, None], len(subsets), axis=1), np.flatnonzero(worthwhile)
        functions = functions[np.argsort(totals[functions], kind="stable")]
        if len(functions) and len(subsets) and variables > 1:
            bounds[functions] = _degrees(box.select(functions), subsets, totals[functions], sampler)
        return bounds.astype(np.int32)

    subsets = np.vstack([np.eye(variables, dtype=np.int64), np.ones((1, variables), np.int64)])
    bounds = np.column_stack([measured(subsets[:-1], totals), totals.astype(np.int32)])
    # Degrees in the other subsets make a grid smaller, if measuring them costs less than that may save.
    worthwhile = (bounds[:, :-1] + 1.0).prod(axis=1).clip(max=MAX_GRID) > 4 * 2.0**variables * (totals + 1)
    members = (own for size in range(2, variables) if worthwhile.any() for own in combinations(range(variables), size))
    if len(others := np.array([[v in own for v in range(variables)] for own in members], np.int64)):
        subsets, bounds = np.vstack([subsets, others]), np.hstack([bounds, measured(others, worthwhile)])
    return subsets, bounds


def _grid_size(subsets: Integers, bounds: Integers) -> int:
    """Past the limit, it is not exact."""
    highest = bounds.astype(np.int64)
    if prod((highest[: subsets.shape[1]] + 2).tolist()) >= 2**63:
        return MAX_GRID + 1
    return len(grid.monomials(subsets, highest, _strides(highest[: subsets.shape[1]]), MAX_GRID))


def _strides(degrees: Integers) -> Integers:
    return np.array(list(accumulate(reversed((degrees + 2).tolist()), mul, initial=1))[::-1])


def _degrees(box: BlackBox, subsets: Integers, totals: Integers, sampler: Sampler) -> Integers:
    """On a random line along which only the subset's variables move. The totals must rise."""
    prime, (slices, variables) = sampler.fresh_prime(), subsets.shape
    origin, direction = sampler.numbers(variables), sampler.numbers(variables).astype(object)
    steps = np.arange(totals[-1] + 1)[:, None, None] * subsets
    points = ((origin + direction * steps) % prime).astype(float).reshape(-1, variables)
    lengths = np.maximum.reduceat(totals, range(0, len(totals), LANES)) + 1
    samples = sampler.sample(box, points, prime, [np.arange(length * slices) for length in lengths])
    inverses = grid.reciprocals(totals[-1], prime)

    def block_degrees(block: int) -> Integers:
        lines = samples.block(block).reshape(-1, slices, LANES).swapaxes(0, 1).copy()
        for line in lines:
            grid.to_newton(line, inverses, float(prime))
        return np.array([grid.degrees(line) for line in lines]).T

    return np.concatenate(sampler.map(block_degrees, range(len(lengths))))[: len(box)]


def _on_grid(
    box: BlackBox, subsets: Integers, bounds: Integers, prime: int, sampler: Sampler
) -> Iterator[tuple[grid.Exponents, Residues]]:
    """Each function's exponents and coefficients, from a sample for every monomial within the bounds."""
    strides = _strides(bounds[:, : subsets.shape[1]].max(axis=0))
    shared = np.maximum.reduceat(bounds, range(0, len(bounds), LANES)).astype(np.int64)
    shapes, shape_of = np.unique(shared, axis=0, return_inverse=True)
    keys = sampler.map(lambda shape: grid.monomials(subsets, shape, strides, 2**62), shapes)
    union, places, uses = np.unique(np.concatenate(keys), return_inverse=True, return_counts=True)
    origin, check = (sampler.numbers(len(strides) - 1).astype(float) for _ in range(2))
    numbered, steps = _in_batches(grid.exponents_of(union, strides), uses, sampler.has_runs)
    numbers = np.split(numbered[places], np.cumsum([len(part) for part in keys]))[:-1]
    points = origin + steps
    points[(steps[:, :1] < 0).any(axis=1)] = check
    orders = [np.argsort(np.append(part, 0)) for part in numbers]
    needs = [np.append(part, 0)[order] for part, order in zip(numbers, orders, strict=True)]
    samples = sampler.sample(box, points, prime, [needs[shape] for shape in shape_of])

    def interpolated(block: int, threads: int = 1) -> tuple[grid.Exponents, Integers, np.ndarray, Residues]:
        shape = shape_of[block]
        rows, exponents = samples.block(block, orders[shape], threads), grid.exponents_of(keys[shape], strides)
        values = rows[:-1]
        grid.interpolate(values, keys[shape], strides, origin, prime, threads)
        at_check = grid.weighted_sum(values, grid.monomials_at(exponents, check, float(prime)), float(prime))
        if ((at_check - rows[-1]) % prime).any():
            raise Unlucky
        starts, own, entries = grid.occurring(values)
        return exponents, starts[: len(box) - block * LANES + 1], own, entries

    for some in _turns([len(keys[shape]) for shape in shape_of], sampler.threads):
        is_long = len(keys[shape_of[some[0]]]) > ROWS_AT_ONCE
        done = [interpolated(some[0], sampler.threads)] if is_long else sampler.map(interpolated, some)
        for exponents, starts, own, entries in done:
            sampler.report()
            for start, end in pairwise(starts.tolist()):
                yield exponents.take(own[start:end], 0), entries[start:end]


def _turns(sizes: list[int], threads: int) -> list[list[int]]:
    """The blocks that are interpolated at one time: a long one by all threads together, or many short ones."""
    turns, room = list[list[int]](), 0
    for block, size in enumerate(sizes):
        taken = threads * ROWS_AT_ONCE if size > ROWS_AT_ONCE else size
        if taken > room:
            turns.append([])
            room = threads * ROWS_AT_ONCE
        turns[-1].append(block)
        room -= taken
    return turns


def _in_batches(exponents: grid.Exponents, uses: Integers, in_runs: bool) -> tuple[Integers, Integers]:
    """Each grid point's number among the points to sample, and those points. Point 0 is off the grid, and is all -1.

    Points that most blocks use go first. `in_runs`, a lane goes along the first variable from batch to batch.
    """
    if exponents.shape[1] < 2 or not in_runs:
        order = np.argsort(-uses, kind="stable")
        return np.argsort(order) + 1, np.vstack([np.full(exponents.shape[1], -1, np.int16), exponents[order]])
    # Few lines are cut into several each, to fill the lanes.
    cuts = max((LANES - 1) // np.count_nonzero(exponents[:, 0] == 0), 1)
    feet, steps = exponents.copy(), exponents[:, 0] % (exponents[:, 0].max() // cuts + 1)
    feet[:, 0] -= steps
    lines = np.unique(np.ravel_multi_index(tuple(feet.T), feet.max(axis=0) + 1), return_inverse=True)[1]
    first, heights = np.empty(lines.max() + 1, np.int64), np.bincount(lines)
    first[lines[steps == 0]] = np.flatnonzero(steps == 0)
    order = np.lexsort([-heights, -uses[first]])
    bundles, lanes = np.divmod(np.argsort(order)[lines] + 1, LANES)
    tallest = np.maximum.reduceat(np.append(1, heights[order]), range(0, len(order) + 1, LANES))
    starts = np.cumsum(tallest) - tallest
    laid = np.vstack([np.full(exponents.shape[1], -1, np.int16), feet[first[order]]])
    laid = laid.take(range(len(tallest) * LANES), 0, mode="clip").reshape(len(tallest), LANES, -1).repeat(tallest, 0)
    laid[:, :, 0] += (np.arange(len(laid)) - starts.repeat(tallest))[:, None]
    return (starts[bundles] + steps) * LANES + lanes, laid.reshape(-1, exponents.shape[1])
