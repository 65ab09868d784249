"""Counting the solutions of polynomial equations modulo a prime, by Faugère's F4 in the graded reverse order."""

from typing import NamedTuple

import numpy as np

from sailir_core.arithmetic.kernels import kernel, lean
from sailir_core.arithmetic.montgomery import Modulus
from sailir_core.arithmetic.sparse import System, factorise, spans
from sailir_core.episode.keys import BIAS, empty_slots, enter, in_words

MAX_TERMS = 1 << 22  # in one elimination
STANDARD, LEAD, MULTIPLE = range(3)  # what a monomial is to the leads


class TooLarge(Exception):
    """The ideal is past MAX_TERMS."""


class PolynomialRows(NamedTuple):
    """The columns of `rows` are rows of `monomials`, which holds each one's powers."""

    rows: System
    monomials: np.ndarray


def solutions(equations: PolynomialRows, modulus: Modulus) -> int | None:
    """With multiplicity: the monomials that no leading one divides. None if they are endless, or too hard to find."""
    try:
        leads = _leading_monomials(equations, modulus)
    except TooLarge:
        return None
    if not (leads == leads.sum(axis=1)[:, None]).any(axis=0).all():
        return None
    count, level, steps = 0, np.zeros((1, leads.shape[1]), np.int8), np.eye(leads.shape[1], dtype=np.int8)
    while len(level := level[~_divisors(in_words(level), in_words(leads)).any(axis=1)]):
        count += len(level)
        rows, variables = np.nonzero(level.cumsum(axis=1) == level)  # each monomial grows from just one other
        level = level[rows] + steps[variables]
    return count


def _leading_monomials(generators: PolynomialRows, modulus: Modulus) -> np.ndarray:
    """The fewest that generate those of the whole ideal, as [monomial, variable]."""
    known, leads, owners, degree = generators, generators.monomials[:0], np.empty(0, np.int64), 0
    while True:
        multiples, multipliers, degree = _pairs(leads, degree)
        if not degree and len(owners) == len(known.rows.starts) - 1:
            return leads
        known, found, is_new = _reduced(known, leads, owners, owners[multiples], multipliers, modulus)
        owners = np.flatnonzero(_divisors(in_words(found), in_words(found)).sum(axis=1) == 1)
        leads = found[owners]
        if not leads.any():
            return leads
        if is_new.any():
            lowest = int(found[is_new].sum(axis=1).min())
            degree = min(degree or lowest, lowest)
        elif not degree:
            return leads


def _pairs(leads: np.ndarray, done: int) -> tuple[np.ndarray, np.ndarray, int]:
    """The halves of the S-polynomials of the lowest degree above `done`, as leads and their multipliers, and that
    degree, or zero. Buchberger's two criteria leave out most.
    """
    common = np.minimum(leads[:, None], leads).sum(axis=2)
    degrees = common.diagonal()[:, None] + common.diagonal() - common
    first, second = np.nonzero(np.triu((common > 0) & (degrees > done), 1))
    own, multiples = degrees[first, second], np.maximum(leads[first], leads[second])
    between = np.maximum(degrees[first], degrees[second]) < own[:, None]
    needed = ~(between & _divisors(in_words(multiples), in_words(leads))).any(axis=1)
    degree = int(own[needed].min()) if needed.any() else 0
    needed &= own == degree
    halves = np.concatenate([first[needed], second[needed]])
    return halves, np.tile(multiples[needed], (2, 1)) - leads[halves], degree


def _reduced(
    known: PolynomialRows,
    leads: np.ndarray,
    owners: np.ndarray,
    more: np.ndarray,
    multipliers: np.ndarray,
    modulus: Modulus,
) -> tuple[PolynomialRows, np.ndarray, np.ndarray]:
    """Eliminates the known polynomials and some multiples of them, with the multiples of `owners` that reduce those.

    Gives the polynomials that are left, their leading monomials, and whether each of those is new.
    """
    count, size = len(known.rows.starts) - 1, leads.shape[1]
    given = np.concatenate([np.arange(count), more]), in_words(np.pad(multipliers, [(count, 0), (0, 0)]))
    for room in (1 << 14, 1 << 18, MAX_TERMS):
        system, table, is_lead = _macaulay(known.rows, in_words(known.monomials), *given, owners, in_words(leads), room)
        if len(table):
            break
    else:
        raise TooLarge
    monomials = table.view(np.int8)[:, :size]
    order = np.lexsort([*monomials.T, -monomials.sum(axis=1)])
    system = system._replace(columns=np.argsort(order).astype(np.int32)[system.columns])
    rows = np.argsort(-np.minimum.reduceat(system.columns, system.starts[:-1]), kind="stable")
    factors = factorise(system, rows, modulus, np.arange(len(order)) == len(order) - 1, True)
    monomials, is_lead = monomials[order], is_lead[order]
    kept = np.flatnonzero((factors.pivots >= 0) & (is_lead != MULTIPLE))
    starts, entries = spans(factors.tails.starts, factors.pivots[kept])
    columns = np.insert(factors.tails.columns[entries], starts[:-1], kept)
    values = np.insert(factors.tails.values[entries], starts[:-1], modulus.one)
    left = System(starts + np.arange(len(starts)), columns, values, len(order))
    return PolynomialRows(left, monomials), monomials[kept], is_lead[kept] == STANDARD


@kernel
def _macaulay(
    known: System,
    monomials: np.ndarray,
    first: np.ndarray,
    multipliers: np.ndarray,
    owners: np.ndarray,
    leads: np.ndarray,
    room: int,
) -> tuple[System, np.ndarray, np.ndarray]:
    """The rows `first` times their multipliers, then a row for each monomial that is a multiple of an owner's lead.

    Also gives each column's monomial and its kind; none if there are more than `room` terms. Monomials are in words.
    """
    words = monomials.shape[1]
    table, slots, kinds = np.empty((room, words), np.int64), empty_slots(room), np.zeros(room, np.int8)
    starts, columns, values = np.zeros(room + 1, np.int64), np.empty(room, np.int32), np.empty(room, np.int64)
    multiplier, key = np.zeros(words, np.int64), np.zeros(words, np.int64)
    found, rows, seen = enter(table, slots, key, 0) + 1, 0, 0
    while rows < len(first) or seen < found:
        if rows < len(first):
            owner = first[rows]
            for word in range(words):
                multiplier[word] = multipliers[rows, word]
        else:
            lead, seen = 0, seen + 1
            while lead < len(leads) and not _divides(leads[lead], table[seen - 1]):
                lead += 1
            if lead == len(leads):
                continue
            owner, kinds[seen - 1] = owners[lead], LEAD
            for word in range(words):
                multiplier[word] = table[seen - 1, word] - leads[lead, word]
                kinds[seen - 1] = MULTIPLE if multiplier[word] else kinds[seen - 1]
        filled = starts[rows]
        if filled + known.starts[owner + 1] - known.starts[owner] >= room:
            found = 0
            break
        for entry in range(known.starts[owner], known.starts[owner + 1]):
            for word in range(words):
                key[word] = multiplier[word] + monomials[known.columns[entry], word]
            columns[filled], values[filled] = enter(table, slots, key, found), known.values[entry]
            found += columns[filled] == found
            filled += 1
        rows += 1
        starts[rows] = filled
    return System(starts[: rows + 1], columns[: starts[rows]], values, found), table[:found], kinds[:found]


@lean
def _divides(divisor: np.ndarray, monomial: np.ndarray) -> bool:
    bits = BIAS
    for word in range(len(divisor)):
        bits &= (monomial[word] | BIAS) - divisor[word]
    return bits == BIAS


def _divisors(monomials: np.ndarray, divisors: np.ndarray) -> np.ndarray:
    """[monomial, divisor]: whether it is one. Both are in words."""
    return (((monomials | BIAS)[:, None] - divisors) & BIAS == BIAS).all(axis=2)
