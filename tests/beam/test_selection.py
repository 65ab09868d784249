"""The paper's two beams against their definition."""

import numpy as np
import pytest

from sailir_core.beam.features import OBSTACLES, SUMMED_DOTS, SUMMED_RANK, TOP_DOTS, TOP_RANK, view
from sailir_core.beam.search_space import SearchSpace
from sailir_core.beam.selection import START, PublishedBeams
from sailir_core.episode.plain_episode import weight_of
from sailir_core.episode.sector import Sector
from sailir_core.family.order import Order


def test_each_beam_keeps_the_best_of_its_own_children(family):
    space = SearchSpace(Sector(family("trianglebox"), 63, Order.plain(7)), (1, 1, 2, 1, 1, 1, -1), floor="none")
    beams, states, parents, random = PublishedBeams(4), space.start(), [START], np.random.default_rng(0)
    (r, s), sizes = space.weight, []
    for _ in range(4):
        views, children = view(space, states, beams.targets(space, states), 30), {0: [], 1: []}
        logs = np.where(views.present, -random.random(views.rows.shape), -1e9)
        for state, parent in enumerate(parents):
            weights = [weight_of(i) for i in space.indices(states.obstacles(state)).tolist()]
            own = np.flatnonzero(views.asked[:, 0] == state)
            assert views.asked[own, 1].tolist() == states.obstacles(state)[: weights.count(weights[0])].tolist()
            for seen in own:
                for action in np.argsort(-logs[seen])[: max(1, 4 // len(own))]:
                    children[parent.beam].append((views.actions[seen, action], parent.score + logs[seen, action]))
        first = sorted((x[TOP_DOTS], x[TOP_RANK], x[OBSTACLES], -score) for x, score in children[0])[:4]
        taken = {key[-1] for key in first}
        second = sorted(
            (r * x[OBSTACLES] + x[SUMMED_DOTS], s * x[OBSTACLES] + x[SUMMED_RANK], x[OBSTACLES], -score)
            for x, score in children[1] or children[0]
            if -score not in taken
        )[:4]
        parents = beams.kept(views, logs, parents)
        assert [-child.score for child in parents] == pytest.approx([key[-1] for key in first + second])
        assert [child.beam for child in parents] == [0] * len(first) + [1] * len(second)
        states = space.play(states, [(*views.asked[seen], views.rows[seen, action]) for seen, action, *_ in parents])
        sizes.append(len(parents))
    assert sizes == [4, 8, 8, 8]
