"""Relations among masters that only the identities of a higher sector show (Kira's magic relations).

Every identity must reduce to nothing. If a random sum of a sector's low identities leaves a remainder, the remainder
is such a relation. Until it is eliminated, a result would depend on which plans were used.
"""

import random
from collections import Counter
from collections.abc import Iterator

import numpy as np

from sailir_core.episode.field import Modulus, lean, mul
from sailir_core.episode.masters import level
from sailir_core.episode.sector import MIDDLE, generic_numbers, terms_of
from sailir_core.family.family import Family
from sailir_core.family.identities import identities
from sailir_core.family.integral import Combination, Indices, Integral
from sailir_core.family.rational import GENERIC_PRIME
from sailir_core.reduction.relations import Instance, Relation
from sailir_core.reduction.session import Session
from sailir_core.reduction.sweep import Sweep

LEVELS = ((0, 0), (0, 1), (1, 0))  # the dots and rank of the seeds


def telling(session: Session, family: Family, sectors: list[int]) -> list[int]:
    """The sectors whose identities leave a remainder. The book remembers the others."""
    shelves = [shelf for shelf in (session.shelf(family, sector) for sector in sectors) if not shelf.page.plain]
    sectors = [shelf.sector.mask for shelf in shelves]
    if not sectors:
        return []
    if not _leaves_remainder(session, family, sectors):
        for shelf in shelves:
            shelf.page.plain = True
            shelf.book.changed[shelf.sector.mask] = shelf.page
        return []
    if len(sectors) == 1:
        return sectors
    half = len(sectors) // 2
    return telling(session, family, sectors[:half]) + telling(session, family, sectors[half:])


def random_relations(family: Family, sectors: list[int]) -> Iterator[Relation]:
    """Random sums of the sectors' identities. The first few span every relation that those imply."""
    chance, known = random.Random(0), identities(family)
    while True:
        instances = [
            Instance(chance.getrandbits(40), number, Integral(family.name, seed))
            for seed in _seeds(family, sectors)
            for number in range(len(known))
        ]
        weights: Counter[tuple[Indices, int, int]] = Counter()
        for weight, number, seed in instances:
            for place, term in enumerate(known[number].terms):
                weights[term.shifted(seed.indices), number, place] += weight * term.factor(seed.indices)
        terms: Combination = {}
        for (indices, number, place), weight in weights.items():
            if weight:
                integral = Integral(family.name, indices)
                terms[integral] = known[number].terms[place].coefficient * weight + terms.get(integral, 0)
        yield Relation(terms, instances=tuple(instances))


def _seeds(family: Family, sectors: list[int]) -> list[Indices]:
    return [seed for sector in sectors for dots, rank in LEVELS for seed in level(sector, family.size, dots, rank)]


def _leaves_remainder(session: Session, family: Family, sectors: list[int]) -> bool:
    terms, numbers = terms_of(family), generic_numbers(family)
    seeds = np.array([(*seed, 1) for seed in _seeds(family, sectors)], np.int8)
    seed, term = np.nonzero(seeds[:, terms.up])
    steps = np.eye(family.size + 1, dtype=np.int8)
    indices = (seeds[seed] + (steps[terms.up] - steps[terms.down])[term])[:, :-1]
    values = numbers.multiples[terms.coefficient[term], MIDDLE + seeds[seed, terms.up[term]].astype(int)]
    weights = np.random.default_rng(0).integers(1, GENERIC_PRIME, (len(seeds), len(terms.starts)))
    _scale(values, weights[seed, np.searchsorted(terms.starts, term, "right")], numbers.modulus)
    return bool(Sweep(session, family, family.kinematics.generic_point).run(indices, values[:, None]))


@lean
def _scale(values: np.ndarray, factors: np.ndarray, modulus: Modulus) -> None:
    for place in range(len(values)):
        values[place] = mul(values[place], factors[place], modulus)
