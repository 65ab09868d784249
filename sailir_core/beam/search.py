"""Beam search over an episode. The policy only proposes actions; the algebra is exact whatever it says."""

from math import exp
from typing import NamedTuple

import numpy as np
from flint import nmod_mat

from sailir_core.beam.equation_pool import NONE
from sailir_core.beam.features import view
from sailir_core.beam.policies import Policy
from sailir_core.beam.search_space import SearchSpace
from sailir_core.beam.selection import START, Beam, actions_of, log_probabilities, winner_of
from sailir_core.episode.plan import ENTRY, Plan

SHOWN_CHOICES = 5
SHOWN_STATES = 8
ENTRY_TEXT = "[%.3f,[%d,%d],%d,%s]"  # a `BeamEntry` in JSON. With `json.dumps`, a search takes 8% longer.


class Found(NamedTuple):
    plan: Plan | None
    steps: int  # the length of the winning path, or of the search if there is none


class Generation(NamedTuple):
    """What one step saw, and the children that it kept."""

    rows: np.ndarray  # as in `Views`
    logs: np.ndarray  # [view, action]: log-probabilities
    kept: np.ndarray  # of CHILD


def beam_search(space: SearchSpace, policy: Policy, beam: Beam, max_steps: int) -> Found:
    """Looks for a plan that lowers the space's origin. Of those found in one step, the likeliest wins."""
    states, kept, generations = space.start(), START, list[Generation]()
    with policy.at_work():
        while len(generations) < max_steps:
            views = view(space, states, beam.targets(space, states), policy.limit)
            if not views.rows.size:
                break
            logs = log_probabilities(np.ascontiguousarray(policy.logits(views), np.float32), views.counts)
            if not len(kept := beam.kept(views, logs, kept)):
                break
            generations.append(Generation(views.rows, logs, kept))
            if (winner := winner_of(kept, space.floor == "none")) != NONE:
                return Found(_plan(space, generations, winner, policy.name), len(generations))
            states = space.play(states, actions_of(kept))
    return Found(None, len(generations))


def _plan(space: SearchSpace, generations: list[Generation], winner: int, finder: str) -> Plan:
    """From the path that ends in the last generation's child `winner`. Its record has the `Deliberation`s."""
    (r, s), eliminated, played, shown, steps = space.weight, list[int](), list[int](), list[int](), []
    for rows, logs, kept in reversed(generations):
        children = kept.tolist()
        parent, column, row, seen, taken, *_ = children[winner]
        best = [k for k in (-logs[seen]).argsort(kind="stable")[:SHOWN_CHOICES].tolist() if rows.item(seen, k) != NONE]
        beam = ",".join(
            ENTRY_TEXT % (score, r + dots * (size > 0), s + rank * (size > 0), size, "true" if k == winner else "false")
            for k, (*_, size, dots, rank, score, _, _) in enumerate(children)
            if k < SHOWN_STATES or k == winner
        )
        steps.append((len(shown), [exp(logs.item(seen, k)) for k in (taken, *best)], beam))
        eliminated.append(column)
        played.append(row)
        shown += [rows.item(seen, k) for k in (taken, *best)]
        winner = parent
    table, offsets = space.table(np.array(shown)), space.offsets(np.array(eliminated)).tolist()
    offset_text = f"[{','.join(['%d'] * len(space.origin))}]"
    choice_text, actions, search = f"[[%d,{offset_text}],%.4f]", table.tolist(), []
    for offset, (first, chances, beam) in zip(offsets, steps, strict=True):
        taken, *choices = [choice_text % (*actions[k], chance) for k, chance in enumerate(chances, first)]
        search.append(f"[{offset_text % (*offset,)},{taken},[{','.join(choices)}],[{beam}]]")
    needed = _are_needed(space, eliminated[::-1], played[::-1])
    table = table[[first for (first, *_), is_needed in zip(steps[::-1], needed, strict=True) if is_needed]]
    return Plan(space.origin, table.astype(ENTRY).tobytes(), finder, f"[{','.join(search[::-1])}]")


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
