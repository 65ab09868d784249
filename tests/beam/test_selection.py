"""The beams against their definitions."""

import numpy as np
import pytest

from sailir_core.beam.features import OBSTACLES, SUMMED_DOTS, SUMMED_RANK, TOP_DOTS, TOP_RANK, view
from sailir_core.beam.search_space import SearchSpace
from sailir_core.beam.selection import RESULT, START, Beam, PublishedBeams, actions_of, log_probabilities
from sailir_core.episode.plain_episode import weight_of
from sailir_core.episode.sector import Sector
from sailir_core.family.order import Order


def test_each_beam_keeps_the_best_of_its_own_children(family):
    space = SearchSpace(Sector(family("trianglebox"), 63, Order.plain(7)), (1, 1, 2, 1, 1, 1, -1), floor="none")
    beams, states, parents, random = PublishedBeams(4), space.start(), START, np.random.default_rng(0)
    (r, s), sizes = space.weight, []
    for _ in range(4):
        views, children = view(space, states, beams.targets(space, states), 30), {0: [], 1: []}
        logs = np.where(views.present, -random.random(views.rows.shape), -np.inf).astype(np.float32)
        for state, parent in enumerate(parents):
            weights = [weight_of(i) for i in space.indices(states.obstacles(state)).tolist()]
            own = np.flatnonzero(views.asked[:, 0] == state)
            assert views.asked[own, 1].tolist() == states.obstacles(state)[: weights.count(weights[0])].tolist()
            for seen in own:
                for action in np.argsort(-logs[seen])[: max(1, 4 // len(own))]:
                    children[parent["beam"]].append((views.actions[seen, action], parent["score"] + logs[seen, action]))
        first = sorted((x[TOP_DOTS], x[TOP_RANK], x[OBSTACLES], -score) for x, score in children[0])[:4]
        taken = {key[-1] for key in first}
        second = sorted(
            (r * x[OBSTACLES] + x[SUMMED_DOTS], s * x[OBSTACLES] + x[SUMMED_RANK], x[OBSTACLES], -score)
            for x, score in children[1] or children[0]
            if -score not in taken
        )[:4]
        parents = beams.kept(views, logs, parents)
        assert -parents["score"] == pytest.approx([key[-1] for key in first + second])
        assert parents["beam"].tolist() == [0] * len(first) + [1] * len(second)
        states = space.play(states, actions_of(parents))
        sizes.append(len(parents))
    assert sizes == [4, 8, 8, 8]


@pytest.mark.parametrize("width", [1, 4, 50])
def test_a_beam_keeps_the_cheapest_child_of_each_result(family, width):
    space = SearchSpace(Sector(family("trianglebox"), 63, Order.plain(7)), (1, 1, 2, 1, 1, 1, -1), floor="none")
    beam, states, parents, random = Beam(width), space.start(), START, np.random.default_rng(0)
    for _ in range(4):
        views, best = view(space, states, beam.targets(space, states), 30), {}
        logs = log_probabilities(random.integers(3, size=views.rows.shape).astype(np.float32), views.counts)
        costs = 0.1 * views.actions[..., OBSTACLES] - (parents["score"][:, None] + logs)
        for seen, action in sorted(np.argwhere(views.present).tolist(), key=lambda pair: costs[*pair]):
            best.setdefault(views.actions[seen, action, :RESULT].tobytes(), (seen, views.rows[seen, action]))
        parents = beam.kept(views, logs, parents)
        assert parents[["state", "row"]].tolist() == [*best.values()][:width]
        states = space.play(states, actions_of(parents))


def test_any_logits_give_probabilities_and_the_padding_none():
    logits = np.array([[0, np.log(3), 7], [np.inf, -np.inf, 0], [np.nan, np.nan, np.nan], [1, 2, 3]], np.float32)
    expected = [[0.25, 0.75, 0], [1, 0, 0], [0.5, 0.5, 0], [0, 0, 0]]
    assert np.exp(log_probabilities(logits, np.array([2, 3, 2, 0]))) == pytest.approx(np.array(expected))
