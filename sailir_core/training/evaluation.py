"""How often a policy's beam search lowers an integral, beside policies that learned nothing."""

from collections.abc import Iterable, Sequence
from random import Random
from threading import Event

from sailir_core.beam.policies import SIMPLE, Policy
from sailir_core.beam.search import beam_search
from sailir_core.beam.search_space import SearchSpace
from sailir_core.beam.selection import Beam, PublishedBeams
from sailir_core.classifier.guided import SHORT_STEPS
from sailir_core.classifier.model_file import Model
from sailir_core.classifier.network import Classifier, random_weights
from sailir_core.episode.plan import Plan, Tier
from sailir_core.episode.sector import Sector
from sailir_core.errors import Cancelled, InputError
from sailir_core.family.family import Family
from sailir_core.training.trajectories import RandomIntegrals


def solve_rates(
    model: Model, families: Iterable[Family], count: int, width: int, seed: int, cancel: Event
) -> dict[str, float]:
    """The share of `count` random integrals that each policy lowers, with the actions and steps that `guided` gives.

    A network's beam is ranked as in `guided`, and each other policy's that way or the paper's, whichever is better.
    """
    architecture, random = model.architecture, Random(f"evaluation {seed}")
    sources = [RandomIntegrals(family) for family in families if architecture.serves(family)]
    if not (sources := [source for source in sources if source.masks]):
        raise InputError("the model is tied to another family" if architecture.family else "every sector is zero")
    drawn = [random.choice(sources).draw(random) for _ in range(count)]

    def rate(policy: Policy, kinds: Sequence[type[Beam]] = (Beam, PublishedBeams)) -> float:
        return max(sum(lowers(policy, kind(width), *each) for each in drawn) for kind in kinds) / count

    def lowers(policy: Policy, beams: Beam, sector: Sector, tier: Tier, plan: Plan) -> bool:
        if cancel.is_set():
            raise Cancelled
        space = SearchSpace(sector, plan.origin, tier, point=policy.point)
        return beam_search(space, policy, beams, SHORT_STEPS).plan is not None

    return {
        "model": rate(Classifier(architecture, model.weights, model.info.checksum), [Beam]),
        "untrained": rate(Classifier(architecture, random_weights(architecture, seed), "untrained"), [Beam]),
        **{name: rate(policy) for name, policy in SIMPLE.items()},
    }
