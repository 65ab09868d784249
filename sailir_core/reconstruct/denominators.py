"""The few irreducible factors that all the denominators are made of, and each function's power of each.

On one random line, a random sum of the functions shows their common denominator, which splits into pieces modulo the
prime. Each function's power of each piece follows by division. A piece whose root gives one variable a simple value
belongs to a factor like 2*d - 7. The others are interpolated over all variables, those of lowest degree first.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from math import prod

import numpy as np
from flint import fmpz_mpoly, fmpz_mpoly_ctx, nmod_poly

from sailir_core.arithmetic.factored import irreducible_factors
from sailir_core.arithmetic.kernels import kernel
from sailir_core.arithmetic.lanes import (
    LANES,
    Integers,
    Residues,
    batch_of,
    centred,
    load,
    muladd,
    nonzero,
    products,
    store,
    whole,
)
from sailir_core.errors import InputError, Unlucky
from sailir_core.reconstruct import grid
from sailir_core.reconstruct.polynomials import polynomials
from sailir_core.reconstruct.rational_numbers import Lifted, denominator_of, fractions
from sailir_core.reconstruct.sampling import Sampler
from sailir_core.tape.black_box import BlackBox, Divided, Evaluator, Polynomials

MAX_DEGREE = 8192  # of a sum of all the functions, numerator and denominator together


def shared_factors(
    box: BlackBox, ring: fmpz_mpoly_ctx, sampler: Sampler
) -> tuple[list[fmpz_mpoly], np.ndarray, Integers]:
    """Factors, their powers by function and factor, and the total degree of the polynomial left of each function."""
    line = _Line(ring, sampler)
    pieces, powers, degrees = _pieces(box, line, sampler)
    factors: list[fmpz_mpoly] = []
    columns: list[int] = []  # for each factor, one of its pieces
    sizes = np.array([piece.degree() for piece in pieces])
    unknown = np.ones(len(pieces), np.bool_)

    # The total degrees of what is left of each function without the factors found.
    above, below = degrees + powers.clip(min=0) @ sizes, -powers.clip(max=0) @ sizes

    def add(factor: fmpz_mpoly) -> None:
        image = line.image(factor)
        own = [number for number, piece in enumerate(pieces) if unknown[number] and image % piece == 0]
        if sizes[own].sum() != factor.total_degree():
            raise Unlucky
        factors.append(factor if factor.leading_coefficient() > 0 else -factor)
        columns.append(own[0])
        unknown[own] = False
        above[:] -= powers[:, own].clip(min=0) @ sizes[own]
        below[:] += powers[:, own].clip(max=0) @ sizes[own]

    for factor in filter(None, map(line.simple_factor, pieces)):
        add(factor)
    while unknown.any():
        some = np.flatnonzero(below)
        size, place, power = min(_lowest_poles(powers[some][:, unknown], sizes[unknown], (above + below)[some]))
        function = some[place]
        chosen = np.array([function])
        cleared = Divided(box.select(chosen), Polynomials(factors[:]), powers[chosen][:, columns])
        poles = _poles(cleared, int(above[function]), int(below[function]), power, sampler.numbers(ring.nvars()))
        image = prod(piece for piece, kept in zip(pieces, unknown & (powers[function] == -power), strict=True) if kept)
        for factor, _ in irreducible_factors(_interpolate_poles(poles, size, image, line, sampler))[1]:
            add(factor)
    return factors, powers[:, columns], degrees


def _lowest_poles(powers: np.ndarray, sizes: Integers, costs: Integers) -> Iterator[tuple[int, int, int]]:
    """For each order of pole: the least degree of a function's poles of that order, the function, and the order."""
    for order in range(1, 1 - powers.min()):
        totals = (powers == -order) @ sizes
        if totals.any():
            least = np.flatnonzero(totals == totals[totals > 0].min())
            yield int(totals[least[0]]), int(least[costs[least].argmin()]), order


def _interpolate_poles(poles: BlackBox, degree: int, image: nmod_poly, line: _Line, sampler: Sampler) -> fmpz_mpoly:
    def accept(_: int, exponents: grid.Exponents, lifted: Lifted) -> fmpz_mpoly | None:
        guess = line.ring.from_dict(dict(zip(map(tuple, exponents.tolist()), lifted.numerators, strict=True)))
        return guess if line.image(guess) % image == 0 else None

    return polynomials(poles, line.ring.nvars(), np.array([degree]), sampler, accept, monic=True)[0]


class _Line:
    """origin + t * direction, modulo a prime."""

    def __init__(self, ring: fmpz_mpoly_ctx, sampler: Sampler) -> None:
        self.ring, self.prime = ring, sampler.fresh_prime()
        self.coordinates = [nmod_poly(sampler.numbers(2).tolist(), self.prime) for _ in range(ring.nvars())]

    def points(self, steps: range) -> Residues:
        return np.array([[int(coordinate(t)) for coordinate in self.coordinates] for t in steps], float)

    def image(self, polynomial: fmpz_mpoly) -> nmod_poly:
        return sum(
            prod((x ** int(power) for x, power in zip(self.coordinates, powers, strict=True)), start=c % self.prime)
            for powers, c in polynomial.terms()
        )

    def simple_factor(self, piece: nmod_poly) -> fmpz_mpoly | None:
        if piece.degree() == 1:
            for variable, coordinate in zip(self.ring.gens(), self.coordinates, strict=True):
                value = int(coordinate(-piece[0]))
                if below := denominator_of(value, self.prime, 2**35):
                    return below * variable - centred(value * below, self.prime)
        return None


def _pieces(box: BlackBox, line: _Line, sampler: Sampler) -> tuple[list[nmod_poly], np.ndarray, Integers]:
    """Monic irreducible pieces on the line, their powers by function and piece, and each function's degree left."""
    prime = line.prime
    numerator, denominator = _sum_on_line(box, line, sampler)
    if numerator.gcd(denominator) != 1:
        raise Unlucky
    length = numerator.degree() + 2  # one sample checks the others
    samples = sampler.sample(box, line.points(range(length)), prime)
    scales = np.array([[int(denominator(t))] * LANES for t in range(length)], float)
    blocks = range(-(-len(box) // LANES))

    def cleared(block: int) -> Residues:
        rows = grid.coefficients_of(products(samples.block(block), scales, float(prime)), 0, prime)
        if rows[-1].any():
            raise Unlucky
        return rows

    # Simple factors that only numerators have are worth taking out too. A few functions show the common ones.
    few = [cleared(block)[:, lane] for block in blocks[:: 1 + len(blocks) // 12] for lane in (0, 5, 10)]
    zeros = (nmod_poly(whole(column, prime), prime) for column in few if column.any())
    roots = sorted({int(root) for zero in zeros for root, _ in (zero // zero.gcd(denominator)).roots()})
    extra = [*filter(line.simple_factor, (nmod_poly([-root, 1], prime) for root in roots))]
    extra += [coordinate * coordinate[1] ** -1 for coordinate in line.coordinates]
    poles = {tuple(map(int, piece.coeffs())): power for piece, power in denominator.factor()[1]}
    poles = dict.fromkeys((tuple(map(int, piece.coeffs())) for piece in extra), 0) | poles
    poles = dict(sorted(poles.items(), key=lambda item: (-item[1], item[0])))
    lower, ends = np.array([c for piece in poles for c in piece[:-1]], float), np.cumsum([len(p) - 1 for p in poles])
    by_block = sampler.map(lambda block: _divide_out(cleared(block), lower, ends, float(prime)), blocks)
    counts, degrees = (np.concatenate(part)[: len(box)] for part in zip(*by_block, strict=True))
    if (degrees < 0).any():
        raise Unlucky
    powers = counts - np.array(list(poles.values()), np.int16)
    return [nmod_poly(list(piece), prime) for piece in poles], powers, degrees


def _sum_on_line(box: BlackBox, line: _Line, sampler: Sampler) -> tuple[nmod_poly, nmod_poly]:
    """The numerator and denominator of a random sum of the functions."""
    weights, values = sampler.numbers(len(box)).astype(float), np.empty((0, LANES))

    def evaluator(prime: int) -> Evaluator:
        evaluate = box.evaluator(prime)
        return lambda points: grid.weighted_sum(evaluate(points), weights, float(prime))

    while len(values) < MAX_DEGREE:
        more = range(len(values), len(values) + LANES * (1 + len(values) // (2 * LANES)))
        values = np.vstack([values, sampler.sample(_OneFunction(evaluator), line.points(more), line.prime).block(0)])
        interpolant = _interpolants(values, 0, line.prime)[0]
        for numerator, denominator, _ in fractions(interpolant, _nodes(0, len(values), line.prime)):
            if numerator.degree() + denominator.degree() < len(values) - 2:
                return numerator, denominator
    raise InputError(f"the coefficients' common denominator has a degree above {MAX_DEGREE // 2}; fix more symbols")


def _poles(function: BlackBox, above: int, below: int, order: int, centre: Integers) -> BlackBox:
    """The product of a function's poles of one order, over its value at the centre, read off the line from there.

    `above` and `below` are the total degrees of the function's numerator and denominator.
    """

    def ratio(interpolant: nmod_poly, nodes: nmod_poly) -> int:
        for numerator, denominator, _ in fractions(interpolant, nodes):
            if numerator.degree() <= above:
                for poles, power in denominator.factor_squarefree()[1]:
                    if power == order and poles(0):
                        return int(poles(1) / poles(0))
        raise Unlucky

    def evaluator(prime: int) -> Evaluator:
        sample, nodes = function.evaluator(prime), _nodes(1, above + below + 1, prime)

        def evaluate(points: Residues) -> Residues:
            distinct, lanes = np.unique(points.T, axis=0, return_inverse=True)  # Often a few points fill the batch.
            along = np.empty((nodes.degree(), *distinct.shape))
            for before, row in zip([np.broadcast_to(centre, distinct.shape), *along], along, strict=False):
                row[:] = np.fmod(before + (distinct - centre), prime)
            flat, values = along.reshape(-1, len(centre)), np.zeros((len(along), LANES))
            found = np.concatenate([sample(batch_of(flat, first))[0].copy() for first in range(0, len(flat), LANES)])
            values[:, : len(distinct)] = found[: len(flat)].reshape(len(along), -1)
            return np.array([[ratio(x, nodes) for x in _interpolants(values, 1, prime)[: len(distinct)]]], float)[
                :, lanes
            ]

        return evaluate

    return _OneFunction(evaluator)


@dataclass
class _OneFunction:
    evaluator: Callable[[int], Evaluator]

    def __len__(self) -> int:
        return 1

    def select(self, functions: Integers) -> _OneFunction:
        return self


def _interpolants(values: Residues, origin: int, prime: int) -> list[nmod_poly]:
    return [nmod_poly(lane, prime) for lane in whole(grid.coefficients_of(values.copy(), origin, prime).T, prime)]


def _nodes(origin: int, count: int, prime: int) -> nmod_poly:
    return prod(nmod_poly([-t, 1], prime) for t in range(origin, origin + count))


@kernel
def _divide_out(rows: Residues, lower: Residues, ends: Integers, prime: float) -> tuple[np.ndarray, Integers]:
    """How often each piece divides the polynomials [power, lane], as [lane, piece], and each lane's degree left.

    The pieces are monic. Their other coefficients follow each other in `lower`, up to `ends[piece]`.
    """
    counts, left = np.zeros((LANES, len(ends)), np.int16), grid.degrees(rows)
    rows, everyone = rows[: left.max() + 1], 0
    for row in range(len(rows)):
        everyone |= nonzero(load(rows, row))
    for piece in range(len(ends)):
        start = ends[piece - 1] if piece else 0
        size, quotient, dividing = ends[piece] - start, rows.copy(), everyone
        while dividing and len(quotient) > size:
            for top in range(len(quotient) - 1, size - 1, -1):
                lead = load(quotient, top)
                for k in range(size):
                    row = top - size + k
                    store(quotient, row, muladd(lead, -lower[start + k], load(quotient, row), prime))
            for row in range(size):
                dividing &= ~nonzero(load(quotient, row))
            quotient = quotient[size:]
            if dividing == everyone:  # what all lanes have need not be carried through the other pieces
                rows = quotient.copy()
            for lane in range(LANES):
                counts[lane, piece] += dividing >> lane & 1
                left[lane] -= size * (dividing >> lane & 1)
    return counts, left
