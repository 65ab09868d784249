"""Which terms a beam tries to eliminate, and which of the resulting states it keeps."""

from typing import Any, NamedTuple

import numpy as np

from sailir_core.arithmetic.kernels import inlined, kernel, lean
from sailir_core.beam.equation_pool import NONE
from sailir_core.beam.features import OBSTACLES, SUMMED_DOTS, SUMMED_RANK, TOP_DOTS, TOP_RANK, Views
from sailir_core.beam.search_space import SearchSpace
from sailir_core.beam.search_state import States

RESULT = 8  # the first features of an action, which describe the expression that it leaves
OBSTACLE_COST = 0.1  # in log-probability

# A state, known by the action that leads to it. `score` is the summed log-probability of its path.
# A beam keeps those of the least `weight`, and then the least `cost`.
CHILD = np.dtype(
    [(name, np.int64) for name in ("state", "target", "row", "seen", "action", "beam", "obstacles", "dots", "rank")]
    + [("score", np.float64), ("weight", np.int64), ("cost", np.float64)]
)
START = np.zeros(1, CHILD)


def actions_of(children: np.ndarray) -> np.ndarray:
    """As `SearchSpace.play` takes them."""
    return children.view(np.int64).reshape(len(children), -1)


class Beam(NamedTuple):
    """The likeliest states with the fewest obstacles. Each eliminates its highest term."""

    width: int

    def targets(self, space: SearchSpace, states: States) -> np.ndarray:
        """[view, 2]: a state and a column."""
        return _targets(space.pool.columns, states.starts, states.terms, False)

    def kept(self, views: Views, logs: np.ndarray, parents: np.ndarray) -> np.ndarray:
        """Of CHILD. `logs` is [view, action]. Children with equal results nearly always are one, and are merged.

        If the seeds hold a plan, some row holds each term of any state. So after one dead end, none is kept.
        """
        kept = np.empty(self.width + 1, CHILD)
        return kept[: _likeliest(views.asked, views.counts, views.rows, views.actions, logs, parents, kept)]


class PublishedBeams(Beam):
    """The paper's two beams: one by the top weight, and one by the total weight. Like states are not merged."""

    def targets(self, space: SearchSpace, states: States) -> np.ndarray:
        """Every term of a state's top weight."""
        return _targets(space.pool.columns, states.starts, states.terms, True)

    def kept(self, views: Views, logs: np.ndarray, parents: np.ndarray) -> np.ndarray:
        """A state's targets share its likeliest actions. A beam with no children takes what the other left."""
        kept, seen = np.empty(2 * self.width + 1, CHILD), (views.asked, views.counts, views.rows, views.actions)
        return kept[: _lightest(*seen, logs, parents, kept, *views.space.weight)]


@kernel
def _targets(columns: np.ndarray, starts: np.ndarray, terms: np.ndarray, whole_weight: bool) -> np.ndarray:
    asked, count = np.empty((starts[-1, 1] if whole_weight else len(starts), 2), np.int64), 0
    for state in range(len(starts)):
        top = columns[terms[starts[state, 0]].column]
        for at in range(starts[state, 0], starts[state, 1] if whole_weight else starts[state, 0] + 1):
            term = columns[terms[at].column]
            if term.dots == top.dots and term.rank == top.rank:
                asked[count, 0], asked[count, 1], count = state, terms[at].column, count + 1
    return asked[:count]


@kernel
def log_probabilities(logits: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """[view, action], from logits that may be infinite or undefined."""
    logs = np.full(logits.shape, -np.inf, np.float32)
    for seen, count in enumerate(counts):
        own, highest, total = logs[seen], np.float32(-1e6), np.float32(0)
        for action in range(count):
            own[action] = max(logits[seen, action], -1e6) if logits[seen, action] < 1e6 else 1e6
            highest = max(highest, own[action])
        for action in range(count):
            own[action] -= highest
            total += np.exp(own[action])
        total = np.log(total)
        for action in range(count):
            own[action] -= total
    return logs


@inlined
def _is_before(weight: int, cost: float, child: Any) -> bool:
    return weight < child.weight or (weight == child.weight and cost < child.cost)


@inlined
def _enter(kept: np.ndarray, free: int, weight: int, cost: float, seen: int, action: int) -> None:
    """Puts a child in its place in a sorted list, whose entry `free` may be lost."""
    while free and _is_before(weight, cost, kept[free - 1]):
        kept[free], free = kept[free - 1], free - 1
    kept[free].weight, kept[free].cost, kept[free].seen, kept[free].action = weight, cost, seen, action


@inlined
def _complete(kept: Any, beam: int, asked: Any, rows: Any, actions: Any, logs: Any, parents: Any) -> None:
    for child in kept:
        child.state, child.target, child.row = (
            asked[child.seen, 0],
            asked[child.seen, 1],
            rows[child.seen, child.action],
        )
        child.beam, child.score = beam, parents[child.state].score + logs[child.seen, child.action]
        result = actions[child.seen, child.action]
        child.obstacles, child.dots, child.rank = result[OBSTACLES], result[TOP_DOTS], result[TOP_RANK]


@lean
def _likeliest(asked: Any, counts: Any, rows: Any, actions: Any, logs: Any, parents: Any, kept: Any) -> int:
    """Fills `kept`, which has one spare entry, from the arrays of `Views`. Gives the count."""
    count, width = 0, len(kept) - 1
    for seen in range(len(asked)):
        if not counts[seen]:
            return 0
        for action in range(counts[seen]):
            cost = OBSTACLE_COST * actions[seen, action, OBSTACLES] - (parents[seen].score + logs[seen, action])
            if count < width or cost < kept[width - 1].cost:
                twin = count
                for at in range(count):
                    differences = 0
                    for k in range(RESULT):
                        differences |= actions[seen, action, k] ^ actions[kept[at].seen, kept[at].action, k]
                    twin = twin if differences else at
                if twin == count or cost < kept[twin].cost:
                    _enter(kept, twin, 0, cost, seen, action)
                    count = min(count + (twin == count), width)
    _complete(kept[:count], 0, asked, rows, actions, logs, parents)
    return count


@kernel
def _lightest(
    asked: Any, counts: Any, rows: Any, actions: Any, logs: Any, parents: Any, kept: Any, r: int, s: int
) -> int:
    """As `_likeliest`, for two beams. The origin has the weight (r, s)."""
    width, targets, source, first = len(kept) // 2, np.zeros(len(parents), np.int64), 0, 0
    for seen in range(len(asked)):
        targets[asked[seen, 0]] += 1
        source |= parents[asked[seen, 0]].beam * (counts[seen] > 0)
    for beam in range(2):
        own, count = kept[first:], 0
        for seen in range(len(asked)):
            parent, share = parents[asked[seen, 0]], max(1, width // targets[asked[seen, 0]])
            for action in range(counts[seen] if parent.beam == beam * source else 0):
                result, cost = actions[seen, action], -(parent.score + logs[seen, action])
                size, dots, rank = result[OBSTACLES], result[TOP_DOTS], result[TOP_RANK]
                if beam:
                    dots, rank = r * size + result[SUMMED_DOTS], s * size + result[SUMMED_RANK]
                weight = (dots << 40) + (rank << 16) + size
                if count < width or _is_before(weight, cost, own[width - 1]):
                    is_left = _place(logs[seen], action) < share
                    for taken in kept[: 0 if source else first]:
                        is_left &= taken.seen != seen or taken.action != action
                    if is_left:
                        _enter(own, count, weight, cost, seen, action)
                        count = min(count + 1, width)
        _complete(own[:count], beam, asked, rows, actions, logs, parents)
        first += count
    return first


@inlined
def _place(logs: np.ndarray, action: int) -> int:
    """How many actions are likelier, or as likely and earlier."""
    place = 0
    for other in range(len(logs)):
        place += (logs[other] > logs[action]) | (logs[other] == logs[action]) & (other < action)
    return place


@lean
def winner_of(kept: np.ndarray, keeps_lower_terms: bool) -> int:
    """The likeliest child in which nothing is left that is as high as the origin, or NONE."""
    winner = NONE
    for number, child in enumerate(kept):
        is_finished = (child.dots, child.rank) < (0, 0) if keeps_lower_terms else not child.obstacles
        if is_finished and (winner == NONE or child.score > kept[winner].score):
            winner = number
    return winner
