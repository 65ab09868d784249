"""What a policy sees of a state: small counts that any family has, and no index, coefficient or prime.

Dots, rank and distances count from the episode's origin. Stored models rely on the order of the features, so new ones
go last. `tests/beam/plain_features.py` defines each one in a line.
"""

from typing import Any, NamedTuple

import numpy as np

from sailir_core.arithmetic.kernels import lean
from sailir_core.arithmetic.montgomery import mul
from sailir_core.beam.equation_pool import (
    BY_LOOP,
    DIVERGENCE,
    LORENTZ,
    MET,
    NONE,
    REACHED,
    VALID,
    EquationPool,
    Stencil,
    count_holders,
    distance_between,
    surround,
)
from sailir_core.beam.search_space import SearchSpace
from sailir_core.beam.search_state import OFF, ON, States, mark, rewrite, share_of, valid_rows
from sailir_core.episode.keys import byte_at, is_above

PLACE = ("dots", "rank", "distance", "lean", "dotted_lines", "numerators", "side_of_origin", "distance_to_target")
STATE = (
    *("lines", "indices", "identities", "own_dots", "own_rank", "dotted_lines", "numerators"),  # of the origin
    *("tier_dots", "tier_rank", "tier_reach", "steps", "obstacles", "valid_actions"),
)
TERM = (*PLACE, "position", "uses_in_history")
ACTION = (
    # What the expression would become.
    *("obstacles", "top_dots", "top_rank", "top_distance", "change", "summed_dots", "summed_rank", "summed_distance"),
    # The equation, with the history put in.
    *("terms", "shared", "cancelled", "added", "unseen", "added_above", "added_with_dots", "added_with_rank"),
    "farthest_added",
    # The equation as it was written.
    *("eliminated_terms", "direct", "raw_terms", "raw_unseen", "lower_terms", "subsector_terms"),
    *("dotted_subsector_terms", "is_divergence", "is_by_loop", "is_lorentz", "identity"),
    # The seed.
    *("plays", "steps_since_play", "actions_at_seed", "distance_to_played", "turn", *PLACE),
    # How hard the added terms will be to eliminate, and their lean; what the order's weights add to the seed's rank.
    *("fewest_holders", "scarcity", "added_lean", "heavy_rank"),
)
OBSTACLES, TOP_DOTS, TOP_RANK = map(ACTION.index, ("obstacles", "top_dots", "top_rank"))
SUMMED_DOTS, SUMMED_RANK = map(ACTION.index, ("summed_dots", "summed_rank"))
RECORDS = [np.dtype([(name, np.int16) for name in names]) for names in (STATE, TERM, ACTION)]
SHOWN_TERMS = 16
REPLAY_BONUS = 3  # how much less remote an action is if its seed was played before
LEVELS = 256  # of remoteness
PLENTY = 64  # of holders


class Views(NamedTuple):
    """States, each with one term to eliminate. Features are padded with zeros, and rows with NONE."""

    space: SearchSpace
    states: States
    asked: np.ndarray  # [view, 2]: a state, and the column to eliminate
    counts: np.ndarray  # [view]: of actions
    present: np.ndarray  # [view, action]: false for the padding
    rows: np.ndarray  # [view, action]
    overall: np.ndarray  # [view, 1, STATE]
    terms: np.ndarray  # [view, SHOWN_TERMS, TERM], for the highest terms
    actions: np.ndarray  # [view, action, ACTION]
    links: np.ndarray  # [view, action, SHOWN_TERMS]: 1 if the action's equation holds the term, 2 if it cancels it


def view(space: SearchSpace, states: States, asked: np.ndarray, limit: int) -> Views:
    """Of more than `limit` valid actions, those with the nearest seeds and the fewest unseen terms are kept."""
    size = len(asked)
    counts, rows = np.empty(size, np.int64), np.empty((size, limit), np.int64)
    overall, terms = np.zeros((size, 1, len(STATE)), np.int16), np.zeros((size, SHOWN_TERMS, len(TERM)), np.int16)
    actions, links = np.zeros((size, limit, len(ACTION)), np.int16), np.zeros((size, limit, SHOWN_TERMS), np.int8)
    records = [np.ndarray(x.shape[:2], kind, x) for x, kind in zip((overall, terms, actions), RECORDS, strict=True)]
    surround(space.pool, space.stencil, asked)
    most = _view(space.pool, space.stencil, states, asked, counts, rows, *records, links)
    rows = rows[:, :most]
    return Views(space, states, asked, counts, rows >= 0, rows, overall, terms, actions[:, :most], links[:, :most])


@lean
def _view(
    pool: EquationPool,
    stencil: Stencil,
    states: States,
    asked: np.ndarray,
    counts: np.ndarray,
    rows: np.ndarray,
    overall: np.ndarray,
    terms: np.ndarray,
    actions: np.ndarray,
    links: np.ndarray,
) -> int:
    """Fills the arrays of `Views`, with the features as RECORDS. Gives the greatest count."""
    columns, most = pool.columns, 0
    for number in range(len(asked)):
        state, target = asked[number, 0], asked[number, 1]
        moves, starts, valid = (
            states.moves[state],
            states.starts[state],
            valid_rows(pool, states, state, target),
        )
        _mark(pool, moves, starts, states.terms, valid, ON)
        counts[number] = count = _nearest(pool, valid, rows[number])
        for at in range(count, rows.shape[1]):
            rows[number, at] = NONE
        _of_seeds(pool, moves, target, rows[number, :count])
        _of_state(overall[number, 0], pool, stencil, len(moves), starts[1] - starts[0], valid)
        for at in range(min(starts[1] - starts[0], SHOWN_TERMS)):
            out, column = terms[number, at], states.terms[starts[0] + at].column
            columns[column].distance_to_target = distance_between(pool.keys[column], pool.keys[target])
            _place(out, columns[column])
            out.position, out.uses_in_history = at, columns[column].sums - 1
        for at in range(count):
            out, row = actions[number, at], rows[number, at]
            _of_result(out, links[number, at], pool, stencil, starts, states.terms, target, row)
            _of_equation(out, pool, stencil.identities, target, row)
            _place(out, columns[pool.rows[row].seed])
        _mark(pool, moves, starts, states.terms, valid, OFF)
        most = max(most, count)
    return most


@lean
def _mark(pool: EquationPool, moves: np.ndarray, starts: np.ndarray, terms: np.ndarray, valid: int, on: int) -> None:
    """Notes in each column what use a state and its `valid` rows make of it, or clears that."""
    columns = pool.columns
    mark(columns, moves, on)
    for at in range(starts[0], starts[-1]):
        column = columns[terms[at].column]
        column.sums = on * (column.sums + 1)
        if at < starts[1]:
            column.place = on * (at - starts[0] + 1)
    for step in range(len(moves)):
        seed = columns[pool.rows[moves[step].row].seed]
        seed.plays, seed.steps_since_play = on * (seed.plays + 1), on * (len(moves) - step)
    for at in range(valid):
        seed = columns[pool.rows[pool.lists[VALID, at]].seed]
        seed.actions, seed.is_shown = on * (seed.actions + 1), 0


@lean
def _nearest(pool: EquationPool, valid: int, kept: np.ndarray) -> int:
    """Keeps the valid rows that stray least from what the state holds, in their order. Gives their count."""
    rows, remoteness, tally = pool.lists[VALID], pool.lists[MET], pool.lists[REACHED]
    for level in range(LEVELS):
        tally[level] = 0
    for number in range(valid):
        seed = pool.columns[pool.rows[rows[number]].seed]
        level = 2 * seed.distance + REPLAY_BONUS * (seed.plays == 0)
        for at in range(pool.rows[rows[number]].start, pool.rows[rows[number] + 1].start):
            term = pool.columns[pool.entries[at].column]
            level += term.sums + term.replacement == 0
        remoteness[number] = level = min(level, LEVELS - 1)
        tally[level] += 1
    last, left, count = 0, min(valid, len(kept)), 0
    while tally[last] < left:
        last, left = last + 1, left - tally[last]
    for number in range(valid):
        if remoteness[number] < last or (remoteness[number] == last and left):
            kept[count], count, left = rows[number], count + 1, left - (remoteness[number] == last)
    return count


@lean
def _of_seeds(pool: EquationPool, moves: np.ndarray, target: int, rows: np.ndarray) -> None:
    """Notes in the seed of each row its distances and its turn: nearest first, then lowest, as in exact search."""
    keys, seeds, count = pool.keys, pool.lists[MET], 0
    for row in rows:
        column = pool.rows[row].seed
        seed = pool.columns[column]
        if not seed.is_shown:
            seed.is_shown, seed.turn, seed.distance_to_played = True, 0, NONE
            seed.distance_to_target = distance_between(keys[column], keys[target])
            for step in range(len(moves)):
                distance = distance_between(keys[column], keys[pool.rows[moves[step].row].seed])
                seed.distance_to_played = min(seed.distance_to_played, distance) if step else distance
            for at in range(count):
                other = pool.columns[seeds[at]]
                gap = seed.distance - other.distance
                is_later = gap > 0 or (gap == 0 and is_above(keys[column], keys[seeds[at]], keys.shape[1]))
                seed.turn, other.turn = seed.turn + is_later, other.turn + 1 - is_later
            seeds[count], count = column, count + 1


@lean
def _place(out: Any, column: Any) -> None:
    out.dots, out.rank, out.distance, out.lean = column.dots, column.rank, column.distance, column.lean
    out.dotted_lines, out.numerators = column.dotted_lines, column.numerators
    out.side_of_origin, out.distance_to_target = column.side_of_origin, column.distance_to_target


@lean
def _of_state(out: Any, pool: EquationPool, stencil: Stencil, steps: int, obstacles: int, valid: int) -> None:
    extent, origin = pool.extent[0], pool.columns[0]
    for line in stencil.lines:
        excess = byte_at(pool.keys[0], line.place)
        out.lines += line.corner
        out.own_dots, out.own_rank = out.own_dots + excess * line.corner, out.own_rank + excess * (1 - line.corner)
    out.dotted_lines, out.numerators = origin.dotted_lines, origin.numerators
    out.indices, out.identities = len(stencil.lines), len(stencil.identities)
    out.tier_dots, out.tier_rank, out.tier_reach = min(extent.dots, 3), min(extent.rank, 3), min(extent.reach, 8)
    out.steps, out.obstacles, out.valid_actions = steps, obstacles, valid // 8


@lean
def _of_equation(out: Any, pool: EquationPool, identities: np.ndarray, target: int, row: int) -> None:
    """Fills the features of an action that describe its row as it was written, and the use of its seed."""
    facts = pool.rows[row]
    for at in range(facts.start, pool.rows[row + 1].start):
        term = pool.columns[pool.entries[at].column]
        out.raw_terms += 1
        out.raw_unseen += term.sums + term.replacement == 0
        out.eliminated_terms += term.replacement > 0
        out.direct += pool.entries[at].column == target
    out.lower_terms, out.subsector_terms = facts.lower_terms, facts.subsector_terms
    out.dotted_subsector_terms, out.identity = facts.dotted_subsector_terms, 24 * facts.identity // len(identities)
    kind, seed = identities[facts.identity].kind, pool.columns[facts.seed]
    out.is_divergence, out.is_by_loop, out.is_lorentz = kind == DIVERGENCE, kind == BY_LOOP, kind == LORENTZ
    out.plays, out.steps_since_play, out.actions_at_seed = seed.plays, seed.steps_since_play, seed.actions
    out.distance_to_played, out.turn, place = seed.distance_to_played, seed.turn, 8 * pool.keys.shape[1] - 2
    out.heavy_rank = byte_at(pool.keys[facts.seed], place) - byte_at(pool.keys[0], place) - seed.rank


@lean
def _of_result(
    out: Any, links: Any, pool: EquationPool, stencil: Stencil, starts: Any, terms: Any, target: int, row: int
) -> None:
    """Fills the features of an action that say what it does to the marked state's expression."""
    columns, keys, met, modulus, top = pool.columns, pool.keys, pool.lists[MET], pool.modulus, NONE
    count, share = rewrite(pool, starts, terms, row), share_of(terms, starts[0], starts[1], target)
    lead, out.fewest_holders = columns[target].total, PLENTY
    for at in range(starts[1] - starts[0]):
        old = terms[starts[0] + at]
        term = columns[old.column]
        holds = term.total > 0
        cancels = holds and mul(term.total, share, modulus) == mul(old.value, lead, modulus)
        out.shared, out.cancelled = out.shared + holds, out.cancelled + cancels
        if at < SHOWN_TERMS:
            links[at] = holds + cancels
        if not cancels:
            _remains(out, term)
            top = old.column if top == NONE else top
    for at in range(count):
        column, term = met[at], columns[met[at]]
        if term.total and not term.place:
            if term.holders == NONE:
                count_holders(pool, stencil, column)
            _remains(out, term)
            top = column if top == NONE or is_above(keys[column], keys[top], keys.shape[1]) else top
            out.added, out.unseen, out.added_lean = (
                out.added + 1,
                out.unseen + (term.sums == 0),
                out.added_lean + term.lean,
            )
            out.added_above += is_above(keys[column], keys[target], keys.shape[1])
            out.added_with_dots += term.dots > 0
            out.added_with_rank += term.rank > 0
            out.farthest_added = max(out.farthest_added, term.distance)
            out.fewest_holders = min(out.fewest_holders, term.holders)
            out.scarcity += PLENTY // max(term.holders, 2)
        term.total = NONE
    out.terms, out.change, out.top_dots, out.top_rank = out.shared + out.added, out.added - out.cancelled, -1, -1
    if top != NONE:
        out.top_dots, out.top_rank, out.top_distance = columns[top].dots, columns[top].rank, columns[top].distance


@lean
def _remains(out: Any, term: Any) -> None:
    out.obstacles, out.summed_distance = out.obstacles + 1, out.summed_distance + term.distance
    out.summed_dots, out.summed_rank = out.summed_dots + term.dots, out.summed_rank + term.rank
