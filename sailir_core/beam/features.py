"""What a policy sees of a state: small counts that any family has, and no index, coefficient or prime.

Dots, rank and distances count from the episode's origin. Stored models rely on the order of the features, so new ones
go last. `tests/beam/plain_features.py` defines each one in a line.
"""

from typing import Any, NamedTuple

import numpy as np

from sailir_core.arithmetic.kernels import inlined, lean
from sailir_core.arithmetic.montgomery import mul
from sailir_core.beam.equation_pool import (
    BY_LOOP,
    DIVERGENCE,
    LORENTZ,
    MET,
    NONE,
    PLENTY,
    REACHED,
    VALID,
    EquationPool,
    Stencil,
    count_holders,
    distance_between,
    is_higher,
    surround,
)
from sailir_core.beam.search_space import SearchSpace
from sailir_core.beam.search_state import OFF, ON, States, mark, rewrite, share_of, valid_rows
from sailir_core.episode.keys import byte_at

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
    records = overall.view(RECORDS[0]), terms.view(RECORDS[1]), actions.view(RECORDS[2])
    if (most := _view(space.pool, space.stencil, states, asked, counts, rows, *records, links)) < limit:
        rows, actions, links = rows[:, :most].copy(), actions[:, :most].copy(), links[:, :most]
    return Views(space, states, asked, counts, rows >= 0, rows, overall, terms, actions, links)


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
    surround(pool, stencil, asked)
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
        _of_state(overall[number, 0, 0], pool, stencil, len(moves), starts[1] - starts[0], valid)
        for at in range(min(starts[1] - starts[0], SHOWN_TERMS)):
            out, column = terms[number, at, 0], states.terms[starts[0] + at].column
            columns[column].distance_to_target = distance_between(pool.keys[column], pool.keys[target])
            _place(out, columns[column])
            out.position, out.uses_in_history = at, columns[column].sums - 1
        dots = rank = distance = 0
        for at in range(starts[0], starts[1]):
            term = columns[states.terms[at].column]
            dots, rank, distance = dots + term.dots, rank + term.rank, distance + term.distance
        expression, share = states.terms[starts[0] : starts[1]], share_of(states.terms, starts[0], starts[1], target)
        for at in range(count):
            out, row = actions[number, at, 0], rows[number, at]
            out.summed_dots, out.summed_rank, out.summed_distance = dots, rank, distance
            met = pool.lists[MET, : rewrite(pool, starts, states.terms, row)]
            _of_result(out, links[number, at], pool, stencil, expression, met, target, share)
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
    last, nearer, count = LEVELS, 0, 0  # So far, the rows that are kept have this level or are `nearer`.
    for number in range(valid):
        seed = pool.columns[pool.rows[rows[number]].seed]
        remoteness[number] = level = min(2 * seed.distance + REPLAY_BONUS * (seed.plays == 0), LEVELS - 1)
        if level >= last:
            continue
        for at in range(pool.rows[rows[number]].start, pool.rows[rows[number] + 1].start):
            term = pool.columns[pool.entries[at].column]
            level += term.sums + term.replacement == 0
        remoteness[number] = level = min(level, LEVELS - 1)
        tally[level], nearer = tally[level] + 1, nearer + (level < last)
        while nearer >= len(kept):
            last, nearer = last - 1, nearer - tally[last - 1]
    left = len(kept) - nearer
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
                is_later = (gap > 0) | (gap == 0) & is_higher(keys, column, seeds[at])
                seed.turn, other.turn = seed.turn + is_later, other.turn + 1 - is_later
            seeds[count], count = column, count + 1


@inlined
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


@inlined
def _of_equation(out: Any, pool: EquationPool, identities: np.ndarray, target: int, row: int) -> None:
    """Fills the features of an action that describe its row as it was written, and the use of its seed."""
    facts, stop, unseen, eliminated, direct = pool.rows[row], pool.rows[row + 1].start, 0, 0, 0
    for entry in pool.entries[facts.start : stop]:
        term, direct = pool.columns[entry.column], direct + (entry.column == target)
        unseen, eliminated = unseen + (term.sums + term.replacement == 0), eliminated + (term.replacement > 0)
    out.raw_terms, out.raw_unseen, out.eliminated_terms, out.direct = stop - facts.start, unseen, eliminated, direct
    out.lower_terms, out.subsector_terms = facts.lower_terms, facts.subsector_terms
    out.dotted_subsector_terms, out.identity = facts.dotted_subsector_terms, 24 * facts.identity // len(identities)
    kind, seed = identities[facts.identity].kind, pool.columns[facts.seed]
    out.is_divergence, out.is_by_loop, out.is_lorentz = kind == DIVERGENCE, kind == BY_LOOP, kind == LORENTZ
    out.plays, out.steps_since_play, out.actions_at_seed = seed.plays, seed.steps_since_play, seed.actions
    out.distance_to_played, out.turn, place = seed.distance_to_played, seed.turn, 8 * pool.keys.shape[1] - 2
    out.heavy_rank = byte_at(pool.keys[facts.seed], place) - byte_at(pool.keys[0], place) - seed.rank


@inlined
def _of_result(
    out: Any, links: Any, pool: EquationPool, stencil: Stencil, expression: Any, met: Any, target: int, share: int
) -> None:
    """Fills the features that say what an equation, gathered in `met`, does to the marked state's expression.

    The target has a `share` in that. The sums in `out` begin as the expression's.
    """
    columns, keys, modulus, lead, first = pool.columns, pool.keys, pool.modulus, pool.columns[target].total, 0
    while first < len(expression):  # to the highest term that does not cancel
        old = expression[first]
        if mul(max(columns[old.column].total, 0), share, modulus) != mul(old.value, lead, modulus):
            break
        first += 1
    top, fewest = expression[first].column if first < len(expression) else NONE, PLENTY
    dots, rank, distance = out.summed_dots, out.summed_rank, out.summed_distance
    shared = cancelled = added = unseen = leaning = above = with_dots = with_rank = farthest = scarcity = 0
    for column in met:
        term = columns[column]
        total, term.total, gain = term.total, NONE, 0
        if total and term.place:
            cancels = mul(total, share, modulus) == mul(expression[term.place - 1].value, lead, modulus)
            shared, cancelled, gain = shared + 1, cancelled + cancels, 0 - cancels
            if term.place <= SHOWN_TERMS:
                links[term.place - 1] = 1 + cancels
        elif total:
            if term.holders == NONE:
                count_holders(pool, stencil, column)
            top = column if (top == NONE) | is_higher(keys, column, max(top, 0)) else top
            added, unseen, leaning, gain = added + 1, unseen + (term.sums == 0), leaning + term.lean, 1
            above, farthest = above + is_higher(keys, column, target), max(farthest, term.distance)
            with_dots, with_rank = with_dots + (term.dots > 0), with_rank + (term.rank > 0)
            fewest, scarcity = min(fewest, term.holders), scarcity + term.scarcity
        dots, rank, distance = dots + gain * term.dots, rank + gain * term.rank, distance + gain * term.distance
    out.summed_dots, out.summed_rank, out.summed_distance = dots, rank, distance
    out.shared, out.cancelled, out.added, out.unseen, out.added_lean = shared, cancelled, added, unseen, leaning
    out.added_above, out.added_with_dots, out.added_with_rank = above, with_dots, with_rank
    out.farthest_added, out.fewest_holders, out.scarcity = farthest, fewest, scarcity
    out.obstacles, out.terms, out.change = len(expression) + added - cancelled, shared + added, added - cancelled
    out.top_dots = out.top_rank = -1
    if top != NONE:
        out.top_dots, out.top_rank, out.top_distance = columns[top].dots, columns[top].rank, columns[top].distance
