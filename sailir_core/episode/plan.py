"""Plans: which identities, at which seeds, lower an integral. A plan holds no coefficients."""

from dataclasses import dataclass
from typing import NamedTuple

from sailir_core.family.integral import Indices

EXACT = "exact"


class Action(NamedTuple):
    """One identity, by its position in the family's list, at the seed `target + offset`."""

    identity: int
    offset: Indices


class Tier(NamedTuple):
    """How many more dots and how much more rank than the target a seed may have, and how many steps away it may be."""

    dots: int
    rank: int
    reach: int


# Low seeds leave fewer dots in subsectors, so they go first.
TIERS = (Tier(-1, 0, 3), Tier(0, 0, 3), Tier(-1, 1, 3), Tier(0, 1, 3), Tier(2, 2, 6))


class Choice(NamedTuple):
    action: Action
    probability: float


class BeamEntry(NamedTuple):
    """One state kept by a beam search."""

    score: float  # its actions' summed log-probability
    weight: tuple[int, int]  # (r, s) of its highest obstacle, or of the target when none is left
    obstacles: int
    winner: bool  # on the path that became the plan


class Deliberation(NamedTuple):
    """What a beam search saw at one step of the winning path. Offsets count from the plan's origin."""

    eliminated: Indices  # an offset
    taken: Choice
    choices: tuple[Choice, ...]  # the classifier's best few
    beam: tuple[BeamEntry, ...]


@dataclass(frozen=True)
class Plan:
    origin: Indices  # the integral it was found for
    actions: tuple[Action, ...]  # all seeded in the origin's sector
    finder: str = EXACT  # or the checksum of a model
    search: tuple[Deliberation, ...] = ()
