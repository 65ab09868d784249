"""Beam search over an episode. The policy only proposes actions; the algebra is exact whatever it says."""

import json
from typing import NamedTuple

import numpy as np
from flint import nmod_mat

from sailir_core.beam.features import OBSTACLES, TOP_DOTS, TOP_RANK, view
from sailir_core.beam.policies import Policy
from sailir_core.beam.search_space import SearchSpace
from sailir_core.beam.selection import START, Beam, Child
from sailir_core.episode.plan import ENTRY, Plan

SHOWN_CHOICES = 5
SHOWN_STATES = 8


class Found(NamedTuple):
    plan: Plan | None
    steps: int  # the length of the winning path, or of the search if there is none


class Generation(NamedTuple):
    """What one step saw, and the children that it kept."""

    asked: list[list[int]]  # as in `Views`
    rows: np.ndarray
    logs: np.ndarray  # [view, action]: log-probabilities
    kept: list[Child]


def beam_search(space: SearchSpace, policy: Policy, beam: Beam, max_steps: int) -> Found:
    """Looks for a plan that lowers the space's origin. Of those found in one step, the likeliest wins."""
    states, kept, generations = space.start(), [START], list[Generation]()
    with policy.at_work(), np.errstate(all="ignore"):
        while len(generations) < max_steps:
            views = view(space, states, beam.targets(space, states), policy.limit)
            if beam.is_stuck(views):
                break
            # Even an infinite or undefined logit stays above those of the padding.
            logs = np.where(views.present, np.fmax(np.fmin(policy.logits(views), 1e6), -1e6), -1e9)
            logs -= logs.max(1, keepdims=True)
            logs -= np.log(np.exp(logs).sum(1, keepdims=True))
            asked, kept = views.asked.tolist(), beam.kept(views, logs, kept)
            generations.append(Generation(asked, views.rows, logs, kept))
            if finished := [child for child in kept if _is_finished(space, child)]:
                winner = kept.index(max(finished, key=lambda child: child.score))
                return Found(_plan(space, generations, winner, policy.name), len(generations))
            states = space.play(states, [(*asked[seen], views.rows.item(seen, action)) for seen, action, *_ in kept])
    return Found(None, len(generations))


def _is_finished(space: SearchSpace, child: Child) -> bool:
    if space.floor == "none":
        return (child.result[TOP_DOTS], child.result[TOP_RANK]) < (0, 0)
    return not child.result[OBSTACLES]


def _plan(space: SearchSpace, generations: list[Generation], winner: int, finder: str) -> Plan:
    """From the path that ends in the last generation's child `winner`. Its record has the `Deliberation`s."""
    eliminated, shown, steps = list[int](), list[int](), []
    for asked, rows, logs, kept in reversed(generations):
        seen, taken, *_ = kept[winner]
        chances = np.exp(logs[seen], dtype=float)
        listed = [taken, *(k for k in (-chances).argsort(kind="stable")[:SHOWN_CHOICES].tolist() if chances[k])]
        beam = [_entry(space, child, k == winner) for k, child in enumerate(kept) if k < SHOWN_STATES or k == winner]
        steps.append((len(shown), [round(chances.item(k), 4) for k in listed], beam))
        shown += [rows.item(seen, k) for k in listed]
        winner, column = asked[seen]
        eliminated.append(column)
    table, offsets = space.table(np.array(shown)), (space.indices(eliminated) - space.origin).tolist()
    actions, search = [(row[0], row[1:]) for row in table.tolist()], []
    for offset, (first, own, beam) in zip(offsets, steps, strict=True):
        choices = [*zip(actions[first : first + len(own)], own, strict=True)]
        search.append((offset, choices[0], choices[1:], beam))
    played = [first for first, *_ in reversed(steps)]
    needed = table[played][_are_needed(space, eliminated[::-1], [shown[first] for first in played])]
    return Plan(space.origin, needed.astype(ENTRY).tobytes(), finder, json.dumps(search[::-1], separators=(",", ":")))


def _entry(space: SearchSpace, child: Child, wins: bool) -> tuple[float, tuple[int, int], int, bool]:
    """As a `BeamEntry`."""
    (r, s), size = space.weight, child.result[OBSTACLES]
    weight = (r + child.result[TOP_DOTS], s + child.result[TOP_RANK]) if size else (r, s)
    return round(child.score, 3), weight, size, wins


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
