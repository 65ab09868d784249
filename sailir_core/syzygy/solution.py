"""Solving a layer: which syzygies, at which seeds, lower some integrals."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from sailir_core.arithmetic.kernels import kernel
from sailir_core.arithmetic.montgomery import Modulus, add, mul
from sailir_core.arithmetic.sparse import Factors, System, factorise
from sailir_core.episode.sector import generic_numbers
from sailir_core.syzygy.layer import counts, monomials, position, positions
from sailir_core.syzygy.syzygies import Contents, Syzygies

MAX_MARGIN = 2  # of the seeds' rank over the integrals'
MAX_LEFT = 2  # integrals that are left to episodes rather than tried with a higher degree


class LayerSolution(NamedTuple):
    """Columns and seeds are rows of `monomials(numerators, rank)`."""

    syzygies: Syzygies
    rank: int
    rows: np.ndarray  # [row, 2]: its syzygy and its seed
    factors: Factors
    columns: np.ndarray  # of the integrals asked for
    missing: int  # integrals up to those that are neither lowered nor masters

    def used(self) -> np.ndarray:
        """The syzygies that gave a pivot."""
        return np.unique(self.rows[self.factors.sources, 0])


def best_solution(
    found: Iterable[Syzygies], asked: np.ndarray, masters: np.ndarray, most_terms: int
) -> LayerSolution | None:
    """The first that misses no integral, or else the last whose system is small enough.

    Each rank beyond that of the integrals stays in the subsectors, so higher degrees are tried beside higher ranks.
    """
    best = None
    for syzygies in found:
        if not (solution := _at_some_rank(syzygies, asked, masters, most_terms)):
            break
        # Some low integrals cannot be lowered without dots in subsectors, whatever the degree.
        if (best := solution).missing <= (MAX_LEFT if syzygies.degree > MAX_MARGIN else 0):
            break
    return best


def _at_some_rank(syzygies: Syzygies, asked: np.ndarray, masters: np.ndarray, most_terms: int) -> LayerSolution | None:
    lowest, contents, solution = max(int(asked.sum(axis=1).max()), syzygies.degree), syzygies.contents, None
    chosen, low = np.arange(len(contents.degrees)), syzygies.degree + 1
    if lowest > low:  # Most syzygies follow from others, and a small system shows which.
        chosen = _solved(syzygies, chosen, low, monomials(asked.shape[1], low)[:1], masters).used()
    for rank in range(lowest, lowest + min(syzygies.degree, MAX_MARGIN + 1)):
        rows = counts(asked.shape[1], rank)[0, (rank + 1 - contents.degrees[chosen]).clip(min=0)]
        if np.diff(contents.starts)[chosen] @ rows > 2 * most_terms:
            break
        if not (solution := _solved(syzygies, chosen, rank, asked, masters)).missing:
            break
    return solution


def _solved(syzygies: Syzygies, chosen: np.ndarray, rank: int, asked: np.ndarray, masters: np.ndarray) -> LayerSolution:
    """With seeds that keep all terms within a rank. `asked` and `masters` are powers of the layer's numerators."""
    modulus, table = generic_numbers(syzygies.layer.family).modulus, counts(asked.shape[1], rank)
    seeds, integers = monomials(asked.shape[1], rank), modulus.encode(range(rank + 1))
    system, rows = _system(syzygies.contents, chosen, seeds, table, integers, modulus)
    degrees, leads = (
        syzygies.contents.degrees[rows[:, 0]] + seeds.sum(axis=1)[rows[:, 1]],
        system.columns[system.starts[:-1]],
    )
    # Within each degree, first come rows that lower an integral as they are. Few others are needed.
    order = np.lexsort([rows[:, 0], degrees])
    is_later = np.ones(len(rows), np.bool_)
    is_later[order[np.unique(leads[order], return_index=True)[1]]] = False
    columns, wanted = positions(asked, table), np.zeros(system.width, np.bool_)
    wanted[columns.min() :] = True
    wanted[positions(masters[masters.sum(axis=1) <= rank], table)] = False
    factors = factorise(system, np.lexsort([rows[:, 0], -leads, is_later, degrees]), modulus, wanted, False)
    return LayerSolution(syzygies, rank, rows, factors, columns, int((wanted & (factors.pivots < 0)).sum()))


@kernel
def _system(
    contents: Contents,
    chosen: np.ndarray,
    seeds: np.ndarray,
    counts: np.ndarray,
    integers: np.ndarray,
    modulus: Modulus,
) -> tuple[System, np.ndarray]:
    """The `chosen` syzygies' rows that are not empty, and each one's syzygy and seed. `integers` are 0 to the rank."""
    rank, total, room = len(integers) - 1, 0, 0
    for syzygy in chosen:
        own = counts[0, max(rank - contents.degrees[syzygy] + 1, 0)]
        total, room = total + own, room + own * (contents.starts[syzygy + 1] - contents.starts[syzygy])
    starts, columns, values = np.zeros(total + 1, np.int64), np.empty(room, np.int32), np.empty(room, np.int64)
    rows, column_of, row, filled = np.empty((total, 2), np.int64), np.empty(len(contents.powers), np.int64), 0, 0
    powers = np.ones(seeds.shape[1] + 1, np.int64)
    for seed in range(len(seeds)):
        column_of[:], spare = -1, rank
        for slot in range(seeds.shape[1]):
            powers[slot], spare = seeds[seed, slot], spare - seeds[seed, slot]
        for syzygy in chosen:
            if contents.degrees[syzygy] > spare:
                continue
            last = -1
            for entry in range(contents.starts[syzygy], contents.starts[syzygy + 1]):
                power, monomial, value = (
                    powers[contents.slots[entry]],
                    contents.monomials[entry],
                    contents.values[entry],
                )
                if not power:
                    continue
                value = mul(value, integers[power], modulus) if power > 1 else value
                if monomial == last:
                    values[filled - 1] = add(values[filled - 1], value, modulus)
                    continue
                if column_of[monomial] < 0:
                    column_of[monomial] = position(seeds[seed], contents.powers[monomial], counts)
                columns[filled], values[filled], filled, last = column_of[monomial], value, filled + 1, monomial
            if last >= 0:
                rows[row, 0], rows[row, 1], starts[row + 1], row = syzygy, seed, filled, row + 1
    return System(starts[: row + 1], columns, values, len(seeds)), rows[:row]
