"""Relations among masters that only the identities of a higher sector show (Kira's magic relations).

Every identity must reduce to nothing. If a random sum of a sector's low identities leaves a remainder, the remainder
is such a relation. Until it is eliminated, a result would depend on which plans were used.
Only a sector whose critical points are not isolated has any.
"""

import random
from collections import Counter

from sailir_core.basis.relations import Instance, Relation
from sailir_core.family.family import Family
from sailir_core.family.identities import identities
from sailir_core.family.integral import Combination, Indices, Integral, level

LEVELS = ((0, 0), (0, 1))  # the dots and rank of the seeds


def random_relation(family: Family, sector: int, draw: int) -> Relation:
    """A random sum of a sector's identities. The first few draws span every relation that those imply."""
    chance, known = random.Random(f"{sector} {draw}"), identities(family)
    instances = [
        Instance(chance.getrandbits(40), number, Integral(family.name, seed))
        for dots, rank in LEVELS
        for seed in level(sector, family.size, dots, rank)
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
    return Relation(terms, instances=tuple(instances))
