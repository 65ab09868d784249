"""Plans: which identities, at which seeds, lower an integral. A plan holds no coefficients."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from sailir_core.family.integral import Indices, dots_of, rank_of

EXACT = "exact"
ENTRY = np.dtype("<i2")


class Action(NamedTuple):
    """One identity, by its position in the family's list, at the seed `target + offset`."""

    identity: int
    offset: Indices


class Tier(NamedTuple):
    """The seeds of a search: how many more dots and how much more rank than the target, how far, and how many."""

    dots: int
    rank: int
    reach: int
    seeds: int = 100_000

    def has_seeds(self, target: Indices) -> bool:
        return dots_of(target) + self.dots >= 0 and rank_of(target) + self.rank >= 0


# The height of a plan's seeds is what subsectors inherit, so a far plan with low seeds beats a near, high one.
# The first tier undoes the dots that a higher sector's plans made, and lets the rank fall by one with each line lost.
TIERS = (
    Tier(-1, -1, 4, 30),
    Tier(-1, 0, 3, 24),
    Tier(0, 0, 8, 1000),
    Tier(0, 1, 8, 1000),
    Tier(1, 1, 8, 2000),
    Tier(2, 2, 8),
)
# With a numerator frozen, many low integrals have no plan at all, so a search must give up early.
FROZEN_TIERS = tuple(tier._replace(seeds=min(tier.seeds, 150)) for tier in TIERS if tier.dots <= 0)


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
    packed: bytes  # `table`; a five-point book holds a million actions
    finder: str = EXACT  # or the checksum of a model
    record: str = "[]"  # `search` in JSON, since only a viewer reads it

    @classmethod
    def of(cls, origin: Indices, actions: Iterable[Action], finder: str = EXACT) -> "Plan":
        return cls(origin, np.array([(identity, *offset) for identity, offset in actions], ENTRY).tobytes(), finder)

    @property
    def table(self) -> np.ndarray:
        """A row for each action: its identity, then its offset. All are seeded in the origin's sector."""
        return np.frombuffer(self.packed, ENTRY).reshape(-1, 1 + len(self.origin)).astype(np.int64)

    @property
    def actions(self) -> tuple[Action, ...]:
        return tuple(Action(identity, tuple(offset)) for identity, *offset in self.table.tolist())

    @property
    def search(self) -> tuple[Deliberation, ...]:
        """What the beam saw at each step. It is empty for a plan of exact search."""
        return tuple(_deliberation(*entry) for entry in json.loads(self.record))

    @property
    def length(self) -> int:
        return len(self.packed) // ENTRY.itemsize // (1 + len(self.origin))


def _deliberation(eliminated: Any, taken: Any, choices: Any, beam: Any) -> Deliberation:
    taken, *choices = (Choice(Action(n, tuple(offset)), chance) for (n, offset), chance in [taken, *choices])
    kept = (BeamEntry(score, tuple(weight), obstacles, winner) for score, weight, obstacles, winner in beam)
    return Deliberation(tuple(eliminated), taken, tuple(choices), tuple(kept))
