"""The states of a beam search, and the kernels that play actions on them, like `episode/plain_episode.py`."""

from typing import NamedTuple

import numpy as np

from sailir_core.arithmetic.kernels import inlined, lean
from sailir_core.arithmetic.montgomery import Modulus, add, invert, mul, negate
from sailir_core.beam.equation_pool import MET, NONE, VALID, EquationPool, is_higher, record

MOVE = record("eliminated", "row")  # a column, and the row that was solved for it
SUMMAND = record("column", wide=("value",))
# Numba would compile a kernel again for each plain int that it is given.
OFF, ON, EMPTY = np.array([0, 1, 0])


class States(NamedTuple):
    """Some states with equally many steps. Each is a list of sums of a pool's columns.

    Sum 0 is the expression, highest term first, and sum k + 1 replaces the column that step k eliminated.
    No sum holds an eliminated column or a zero value.
    """

    moves: np.ndarray  # [state, step] of MOVE
    starts: np.ndarray  # [state, sum + 1]: where each sum begins in `terms`
    terms: np.ndarray  # of SUMMAND

    def obstacles(self, state: int = 0) -> np.ndarray:
        return self.terms["column"][self.starts[state, 0] : self.starts[state, 1]]


@inlined
def gather(items: np.ndarray, met: np.ndarray, count: int, place: int, value: int, modulus: Modulus) -> int:
    """Adds to a sparse sum of rows or columns, which are the first `count` in `met`. Gives the new count."""
    item = items[place]
    is_new, met[count] = item.total == NONE, place
    item.total = add(item.total + is_new, value, modulus)
    return count + is_new


@inlined
def share_of(terms: np.ndarray, start: int, stop: int, column: int) -> int:
    for at in range(start, stop):
        if terms[at].column == column:
            return terms[at].value
    return 0


@lean
def valid_rows(pool: EquationPool, states: States, state: int, target: int) -> int:
    """Lists in VALID the rows that hold a column once the history is put in, direct ones first, and counts them.

    The column must have been surrounded, as were those that the state eliminated.
    """
    rows, valid, modulus, count, kept = pool.rows, pool.lists[VALID], pool.modulus, EMPTY, 0
    for step in range(-1, states.moves.shape[1]):
        column, share = target, modulus.one
        if step >= 0:
            column = states.moves[state, step].eliminated
            share = share_of(states.terms, states.starts[state, step + 1], states.starts[state, step + 2], target)
        if share:
            at = pool.columns[column].last_entry
            while at != NONE:
                entry = pool.entries[at]
                count = gather(rows, valid, count, entry.row, mul(share, entry.value, modulus), modulus)
                at = entry.previous
    for at in range(count):
        row, valid[kept] = rows[valid[at]], valid[at]
        kept, row.total = kept + (row.total != 0), NONE
    return kept


@inlined
def mark(columns: np.ndarray, moves: np.ndarray, on: int) -> None:
    """Gives each column that a state eliminated the number of the sum that replaces it, or takes that away."""
    for step in range(len(moves)):
        columns[moves[step].eliminated].replacement = on * (step + 1)


@inlined
def rewrite(pool: EquationPool, starts: np.ndarray, terms: np.ndarray, row: int) -> int:
    """Gathers a row's columns in MET, with the history of the marked state put in. Gives their count."""
    columns, met, modulus, count = pool.columns, pool.lists[MET], pool.modulus, EMPTY
    for place in range(pool.rows[row].start, pool.rows[row + 1].start):
        entry = pool.entries[place]
        number = columns[entry.column].replacement
        if number:
            for at in range(starts[number], starts[number + 1]):
                value = mul(entry.value, terms[at].value, modulus)
                count = gather(columns, met, count, terms[at].column, value, modulus)
        else:
            count = gather(columns, met, count, entry.column, entry.value, modulus)
    return count


@lean
def advance(pool: EquationPool, old: States, actions: np.ndarray, new: States) -> bool:
    """Makes a new state for each action: a state, a column, and a valid row for it. False if `new` is too small."""
    columns, met, keys, modulus, steps, end = (
        pool.columns,
        pool.lists[MET],
        pool.keys,
        pool.modulus,
        old.moves.shape[1],
        0,
    )
    for state in range(len(actions)):
        parent, target, row = actions[state, 0], actions[state, 1], actions[state, 2]
        starts, moves = old.starts[parent], new.moves[state]
        for step in range(steps):
            moves[step] = old.moves[parent, step]
        moves[steps].eliminated, moves[steps].row = target, row
        mark(columns, moves[:steps], ON)
        count = rewrite(pool, starts, old.terms, row)
        mark(columns, moves[:steps], OFF)
        # The solution waits at the far end of the new terms.
        fits = end + starts[steps + 1] - starts[0] + (steps + 3) * count <= len(new.terms)
        scale, solution = negate(invert(columns[target].total, modulus), modulus), len(new.terms)
        for at in range(count):
            column = columns[met[at]]
            if fits and column.total and met[at] != target:
                solution -= 1
                new.terms[solution].column, new.terms[solution].value = met[at], mul(column.total, scale, modulus)
            column.total = NONE
        if not fits:
            return False
        for number in range(steps + 2):
            new.starts[state, number], count, share = end, EMPTY, modulus.one  # The last sum is the solution itself.
            if number <= steps:
                share = share_of(old.terms, starts[number], starts[number + 1], target)
                for at in range(starts[number], starts[number + 1]):
                    term = old.terms[at]
                    if not share:
                        new.terms[end], end = term, end + 1
                    elif term.column != target:
                        count = gather(columns, met, count, term.column, term.value, modulus)
            for at in range(len(new.terms) - 1, solution - 1 if share else len(new.terms), -1):
                term = new.terms[at]
                count = gather(columns, met, count, term.column, mul(share, term.value, modulus), modulus)
            for k in range(1, count if number == 0 else 0):  # The expression is nearly sorted already.
                while k and is_higher(keys, met[k], met[k - 1]):
                    met[k], met[k - 1], k = met[k - 1], met[k], k - 1
            for at in range(count):
                column = columns[met[at]]
                new.terms[end].column, new.terms[end].value = met[at], column.total
                end, column.total = end + (column.total != 0), NONE
        new.starts[state, steps + 2] = end
    return True
