"""Which terms a beam tries to eliminate, and which of the resulting states it keeps."""

from typing import NamedTuple

import numpy as np

from sailir_core.beam.features import OBSTACLES, SUMMED_DOTS, SUMMED_RANK, TOP_DOTS, TOP_RANK, Views
from sailir_core.beam.search_space import SearchSpace
from sailir_core.beam.search_state import States

RESULT = 8  # the first features of an action, which describe the expression that it leaves
OBSTACLE_COST = 0.1  # in log-probability


class Child(NamedTuple):
    """A state, known by the action that leads to it."""

    view: int
    action: int
    score: float  # the summed log-probability of its path
    result: tuple[int, ...]  # the action's first features
    beam: int = 0


START = Child(0, 0, 0.0, ())


class Beam(NamedTuple):
    """The likeliest states with the fewest obstacles. Each eliminates its highest term."""

    width: int

    def targets(self, space: SearchSpace, states: States) -> np.ndarray:
        """[view, 2]: a state and a column."""
        return np.array([*enumerate(states.terms["column"][states.starts[:, 0]].tolist())])

    def is_stuck(self, views: Views) -> bool:
        """If the seeds hold a plan, some row holds each term of any state. So one dead end shows that there is none."""
        return not views.counts.all()

    def kept(self, views: Views, logs: np.ndarray, parents: list[Child]) -> list[Child]:
        """`logs` is [view, action]. Children with equal results nearly always have one expression, and are merged."""
        scores, distinct = logs + [[parent.score] for parent in parents], dict[tuple[int, ...], Child]()
        for place in (OBSTACLE_COST * views.actions[..., OBSTACLES] - scores).argsort(None, "stable"):
            seen, action = divmod(int(place), logs.shape[1])
            if len(distinct) == self.width or action >= views.counts[seen]:
                break
            if (result := tuple(views.actions[seen, action, :RESULT].tolist())) not in distinct:
                distinct[result] = Child(seen, action, scores.item(seen, action), result)
        return [*distinct.values()]


class PublishedBeams(Beam):
    """The paper's two beams: one by the top weight, and one by the total weight. Like states are not merged."""

    def targets(self, space: SearchSpace, states: States) -> np.ndarray:
        """Every term of a state's top weight."""
        first, stop = states.starts[:, :1], states.starts[:, 1:2]
        places = first + np.arange((stop - first).max())
        terms = states.terms["column"][np.minimum(places, stop - 1)]
        dots, rank = space.pool.columns["dots"][terms], space.pool.columns["rank"][terms]
        state, place = np.nonzero((places < stop) & (dots == dots[:, :1]) & (rank == rank[:, :1]))
        return np.column_stack([state, terms[state, place]])

    def is_stuck(self, views: Views) -> bool:
        return not views.counts.any()

    def kept(self, views: Views, logs: np.ndarray, parents: list[Child]) -> list[Child]:
        """A state's targets share its likeliest actions. A beam with no children takes what the other left."""
        state, best = views.asked[:, 0], (-logs).argsort(1, "stable")[:, : self.width]
        shares = np.minimum(views.counts, np.maximum(1, self.width // np.bincount(state)[state]))
        seen, place = np.nonzero(np.arange(best.shape[1]) < shares[:, None])
        action, (r, s) = best[seen, place], views.space.weight
        before, beam = np.array([(parent.score, parent.beam) for parent in parents])[state[seen]].T
        scores, results = before + logs[seen, action], views.actions[seen, action, :RESULT]
        size, top_dots, top_rank, dots, rank = results.T[[OBSTACLES, TOP_DOTS, TOP_RANK, SUMMED_DOTS, SUMMED_RANK]]
        total = np.array([[s], [r]]) * size + [rank, dots]
        by_top, by_total = np.lexsort([-scores, size, top_rank, top_dots]), np.lexsort([-scores, size, *total])
        first = by_top[beam[by_top] == 0][: self.width]
        second = by_total[beam[by_total] == 1] if beam.any() else by_total[~np.isin(by_total, first)]
        return [
            Child(seen.item(k), action.item(k), scores.item(k), tuple(results[k].tolist()), number)
            for number, chosen in enumerate((first, second[: self.width]))
            for k in chosen.tolist()
        ]
