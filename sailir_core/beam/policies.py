"""What a beam search asks of a policy, and the policies that need no model."""

from contextlib import AbstractContextManager, nullcontext
from zlib import crc32

import numpy as np

from sailir_core.arithmetic.rational import Point
from sailir_core.beam.features import OBSTACLES, TOP_DOTS, TOP_RANK, Views


class Policy:
    """Scores actions. The attributes say what it expects to be shown."""

    name: str  # goes into its plans
    limit = 96  # actions in a view
    reads_lower_terms = False
    point: Point | None = None  # where it reads coefficients, if it does

    def logits(self, views: Views) -> np.ndarray:
        """[view, action]. Those of the padding do not matter."""
        raise NotImplementedError

    def at_work(self) -> AbstractContextManager[object]:
        """Surrounds a search."""
        return nullcontext()


class NaivePolicy(Policy):
    """Prefers the action whose result is least in some features, the first of them deciding."""

    def __init__(self, name: str, *features: int) -> None:
        self.name, self.features = name, list(features)

    def logits(self, views: Views) -> np.ndarray:
        costs = views.actions[..., self.features] @ 1024 ** np.arange(len(self.features))[::-1]
        places = np.zeros(costs.shape)
        for own, cost, count in zip(places, costs, views.counts, strict=True):
            own[:count] = np.unique(cost[:count], return_inverse=True)[1]
        return -2 * places


class RandomPolicy(Policy):
    name = "random"

    def logits(self, views: Views) -> np.ndarray:
        # Seeded by the views, so that a run is repeatable on any number of threads.
        return np.random.default_rng(crc32(views.actions.tobytes())).gumbel(size=views.rows.shape)


# The paper's Tables 3 and 4.
LOWEST_WEIGHT = NaivePolicy("lowest-weight", TOP_DOTS, TOP_RANK)
FEWEST_TERMS = NaivePolicy("fewest-terms", OBSTACLES, TOP_DOTS, TOP_RANK)
SIMPLE: dict[str, Policy] = {policy.name: policy for policy in (RandomPolicy(), LOWEST_WEIGHT, FEWEST_TERMS)}
