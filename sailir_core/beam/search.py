"""Beam search over an episode. The policy only proposes actions; the algebra is exact whatever it says."""

import json
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from flint import nmod_mat

from sailir_core.beam.features import OBSTACLES, SUMMED_DOTS, SUMMED_RANK, TOP_DOTS, TOP_RANK, Views, view
from sailir_core.beam.policies import Policy
from sailir_core.beam.search_space import SearchSpace
from sailir_core.beam.search_state import States
from sailir_core.episode.plan import ENTRY, Plan

SHOWN_CHOICES = 5
SHOWN_STATES = 8
RESULT = SUMMED_RANK + 2  # the first features of an action, which describe the expression that it leaves


class Children(NamedTuple):
    """States, known by the actions that lead to them. They are worked out only if a beam keeps them."""

    view: np.ndarray
    action: np.ndarray
    score: np.ndarray  # the summed log-probability of the path
    results: np.ndarray  # [child, RESULT]

    def of(self, chosen: np.ndarray) -> "Children":
        return Children(self.view[chosen], self.action[chosen], self.score[chosen], self.results[chosen])


# Given the origin's (r, s), the keys by which children are sorted, the first of them deciding.
Ranking = Callable[[Children, tuple[int, int]], Sequence[np.ndarray]]


def by_likelihood(children: Children, weight: tuple[int, int]) -> Sequence[np.ndarray]:
    return [0.1 * children.results[:, OBSTACLES] - children.score]


def by_top_weight(children: Children, weight: tuple[int, int]) -> Sequence[np.ndarray]:
    return [*children.results.T[[TOP_DOTS, TOP_RANK, OBSTACLES]], -children.score]


def by_total_weight(children: Children, weight: tuple[int, int]) -> Sequence[np.ndarray]:
    size, dots, rank = children.results.T[[OBSTACLES, SUMMED_DOTS, SUMMED_RANK]].astype(int)
    return [weight[0] * size + dots, weight[1] * size + rank, size, -children.score]


class Beams(NamedTuple):
    """One beam of `width` states for each ranking."""

    width: int
    rankings: tuple[Ranking, ...] = (by_likelihood,)
    published: bool = False  # every term of the top weight is tried as the target, and like states are not merged


class Found(NamedTuple):
    plan: Plan | None
    steps: int  # the length of the winning path, or of the search if there is none


class Generation(NamedTuple):
    """What a step leaves behind for the record."""

    asked: np.ndarray  # of its `Views`
    rows: np.ndarray
    logs: np.ndarray  # [view, action]: log-probabilities
    best: np.ndarray  # [view, place]: the actions, likeliest first
    kept: Children


def beam_search(space: SearchSpace, policy: Policy, beams: Beams, max_steps: int) -> Found:
    """Looks for a plan that lowers the space's origin. Of those found in one step, the likeliest wins."""
    states, scores, beam_of, generations = space.start(), np.zeros(1), np.zeros(1, np.int64), list[Generation]()
    while len(generations) < max_steps:
        views = view(space, states, _targets(space, states, beams), policy.limit)
        # If the seeds hold a plan, some row holds each term of any state. So one dead end shows that there is none.
        if not (views.counts.any() if beams.published else views.counts.all()):
            break
        logits = np.where(views.present, policy.logits(views), -1e9)
        logits -= logits.max(1, keepdims=True)
        logs = logits - np.log(np.exp(logits).sum(1, keepdims=True))
        best = np.argsort(-logs, 1, kind="stable")
        children = _children(views, logs, best, scores, beams)
        chosen = _chosen(children, beam_of[views.asked[children.view, 0]], space.weight, beams)
        kept, beam_of = children.of(np.concatenate(chosen)), np.repeat(range(len(chosen)), [*map(len, chosen)])
        generations.append(Generation(views.asked, views.rows, logs, best, kept))
        if (finished := _finished(space, kept)).any():
            winner = int(np.argmax(np.where(finished, kept.score, -np.inf)))
            return Found(_plan(space, generations, winner, policy.name), len(generations))
        actions = np.column_stack([views.asked[kept.view], views.rows[kept.view, kept.action]])
        states, scores = space.play(states, actions), kept.score
    return Found(None, len(generations))


def _targets(space: SearchSpace, states: States, beams: Beams) -> np.ndarray:
    """[view, 2]: each state with its highest term or, as published, with every term of that one's weight."""
    first, stop, columns = states.starts[:, 0], states.starts[:, 1], states.terms["column"]
    if not beams.published:
        return np.column_stack([np.arange(len(first)), columns[first]])
    places = first[:, None] + np.arange((stop - first).max())
    terms = columns[np.minimum(places, stop[:, None] - 1)]
    dots, rank = space.pool.columns["dots"][terms], space.pool.columns["rank"][terms]
    state, place = np.nonzero((places < stop[:, None]) & (dots == dots[:, :1]) & (rank == rank[:, :1]))
    return np.column_stack([state, terms[state, place]])


def _children(views: Views, logs: np.ndarray, best: np.ndarray, scores: np.ndarray, beams: Beams) -> Children:
    """By the likeliest actions. The views of one state share its children."""
    state = views.asked[:, 0]
    shares = np.maximum(1, beams.width // np.bincount(state)[state]) if beams.published else beams.width
    seen, place = np.nonzero(np.arange(best.shape[1]) < np.minimum(views.counts, shares)[:, None])
    action = best[seen, place]
    return Children(seen, action, scores[state[seen]] + logs[seen, action], views.actions[seen, action, :RESULT])


def _chosen(children: Children, beam_of: np.ndarray, weight: tuple[int, int], beams: Beams) -> list[np.ndarray]:
    """The children that each beam keeps. One that has none of its own takes what the first beam left."""
    chosen: list[np.ndarray] = []
    for beam, ranking in enumerate(beams.rankings):
        order = np.lexsort(ranking(children, weight)[::-1])
        if not beams.published:  # Equal counts nearly always mean equal expressions.
            distinct: dict[bytes, int] = {}
            for child in order.tolist():
                distinct.setdefault(children.results[child].tobytes(), child)
                if len(distinct) == beams.width:
                    break
            chosen.append(np.array([*distinct.values()]))
        elif (beam_of == beam).any() or not chosen:
            chosen.append(order[beam_of[order] == beam][: beams.width])
        else:
            chosen.append(order[(beam_of[order] == 0) & ~np.isin(order, chosen[0])][: beams.width])
    return chosen


def _finished(space: SearchSpace, children: Children) -> np.ndarray:
    if space.floor != "none":
        return children.results[:, OBSTACLES] == 0
    dots, rank = children.results.T[[TOP_DOTS, TOP_RANK]]
    return (dots < 0) | (dots == 0) & (rank < 0)


def _plan(space: SearchSpace, generations: list[Generation], winner: int, finder: str) -> Plan:
    """From the path that ends in the last generation's child `winner`. The record is a `Deliberation` for each step."""
    (r, s), columns, rows, steps = space.weight, list[int](), list[int](), []
    for asked, shown_rows, logs, best, kept in reversed(generations):
        seen = kept.view[winner]
        shown = [kept.action[winner], *best[seen, :SHOWN_CHOICES].tolist()]
        chances = np.exp(logs[seen, shown]).tolist()
        results = kept.results[:, [OBSTACLES, TOP_DOTS, TOP_RANK]].tolist()
        beam = [
            (round(score, 3), (r + dots, s + rank) if size else (r, s), size, k == winner)
            for k, (score, (size, dots, rank)) in enumerate(zip(kept.score.tolist(), results, strict=True))
            if k < SHOWN_STATES or k == winner
        ]
        steps.append((len(rows), [round(c, 4) for k, c in enumerate(chances) if c or not k], beam))
        winner, column = asked[seen].tolist()
        columns.append(column)
        rows += shown_rows[seen, shown].tolist()
    table, offsets = space.table(np.array(rows)), (space.indices(columns) - space.origin).tolist()
    actions, search = [(identity, offset) for identity, *offset in table.tolist()], []
    for offset, (first, chances, beam) in zip(offsets, steps, strict=True):
        taken, *choices = zip(actions[first : first + len(chances)], chances, strict=True)
        search.append((offset, taken, choices, beam))
    played = [first for first, *_ in steps][::-1]
    needed = np.array(played)[_are_needed(space, columns[::-1], [rows[first] for first in played])]
    return Plan(
        space.origin, table[needed].astype(ENTRY).tobytes(), finder, json.dumps(search[::-1], separators=(",", ":"))
    )


def _are_needed(space: SearchSpace, eliminated: list[int], played: list[int]) -> list[bool]:
    """Whether each row played has a share in the origin's rule. A detour that was undone has none."""
    count, (*_, rows, entries, _, modulus) = len(played), space.pool
    place, starts = {column: k for k, column in enumerate(eliminated)}, rows["start"]
    matrix, origin = nmod_mat(count, count, modulus.prime), nmod_mat(count, 1, modulus.prime)
    for k, row in enumerate(played):
        for value, _, column, _ in entries[starts[row] : starts[row + 1]].tolist():
            if column in place:
                matrix[place[column], k] = value
    origin[0, 0] = 1  # It was eliminated first.
    return [share != 0 for share in matrix.solve(origin).entries()]
