"""The strategies `guided` and `beam`: the classifier's beam search goes first, with or without a budget."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import islice
from math import comb
from pathlib import Path
from typing import Protocol

from sailir_core.beam.search import Found, beam_search
from sailir_core.beam.search_space import SearchSpace
from sailir_core.beam.selection import Beam
from sailir_core.classifier.named_policy import NamedPolicy, checked_width
from sailir_core.episode.plan import TIERS, Plan, Tier
from sailir_core.episode.sector import Sector, terms_of
from sailir_core.errors import InputError
from sailir_core.family.family import Family, Topology
from sailir_core.family.integral import Indices, Integral, Target, lines_of, rank_of, sector_of
from sailir_core.family.order import Order
from sailir_core.family.sectors import sectors
from sailir_core.family.symmetries import Place, Symmetries

BEAM_WIDTH = 4
MAX_STEPS, SHORT_STEPS = 200, 20  # of one search, without a budget and on a sector's
FIRST_STEPS = 600  # for the plan that is sought before all else
OWN_INTEGRALS, SECTORS, SHARE = 4, 12, 50  # see `Budget`
DOTS_BUDGET = 20_000  # about half a second
MAX_MAPPED_RANK = 4  # A higher integral is lowered in its own sector first, or at least has too long an image.

Account = tuple[str, Indices | int]  # a family's name, and an integral or a sector


class Budget:
    """Where `guided` spends, once the maps have taken the targets to the sectors that stand for theirs.

    The targets' first integrals get a `SHARE` of steps each, and so does each of the first sectors that they reach.
    One thread at a time works on a sector, so what the beam finds does not depend on the other threads.
    """

    def __init__(self, targets: Iterable[Target]) -> None:
        given = (i for t in targets for i in ([t] if isinstance(t, Integral) else (i for i, c in t.terms if c)))
        self._integrals = sorted(dict.fromkeys(given), key=lambda i: -i.sector.bit_count())  # as they are swept
        self.steps: dict[Account, int] = {}
        self.own: list[tuple[Family, Indices]] = []

    def deal(
        self, topology: Topology, symmetries: Symmetries, masters: Callable[[Family, int], Iterable[Indices]]
    ) -> set[Place]:
        """Also gives the sectors that can afford episodes for integrals that could be solved together."""
        given = [(topology.families[i.family], i.indices) for i in self._integrals]
        given = [(family, indices) for family, indices in given if not sectors(family).is_zero(sector_of(indices))]
        mapped = (_mapped(symmetries, *each) for each in given)
        self.own = [
            *islice((each for each in mapped if each[1] not in masters(each[0], sector_of(each[1]))), OWN_INTEGRALS)
        ]
        ranks: dict[Place, int] = {}
        for family, indices in given:
            ranks[family, sector_of(indices)] = max(ranks.get((family, sector_of(indices)), 0), rank_of(indices))
        nearest = islice(_sectors_from(symmetries, [*ranks]), SECTORS)
        self.steps = {(family.name, indices): SHARE for family, indices in self.own}
        self.steps |= {(family.name, sector): SHARE for family, sector in nearest}
        return _affordable(symmetries, ranks)

    def account(self, sector: Sector, target: Indices) -> Account | None:
        """The one that pays for a search, if any can."""
        name = sector.family.name
        return next((account for account in ((name, target), (name, sector.mask)) if self.steps.get(account)), None)


def _mapped(symmetries: Symmetries, family: Family, indices: Indices) -> tuple[Family, Indices]:
    """The highest integral that it becomes."""
    if rank_of(indices) > MAX_MAPPED_RANK or not (symmetry := symmetries.onto(family, sector_of(indices))):
        return family, indices
    image = symmetry.renaming.image
    return image, max((integral.indices for integral in symmetry(indices)), key=Order.plain(image.size).key)


def _sectors_from(symmetries: Symmetries, reached: list[Place]) -> Iterator[Place]:
    """These sectors, then those with one line less, and so on."""
    met = set[Place]()
    for family, mask in (symmetries.representative(*place) for place in reached):
        if (family, mask) not in met:
            met.add((family, mask))
            yield family, mask
            reached += [(family, s) for line in lines_of(mask) if not sectors(family).is_zero(s := mask ^ 1 << line)]


def _affordable(symmetries: Symmetries, ranks: dict[Place, int]) -> set[Place]:
    """The first, while the budget lasts.

    An episode leaves dots in every sector below. Each costs as its family's identities have terms, and as it has
    numerators up to the rank.
    """
    chosen, left = set(), DOTS_BUDGET
    for (family, sector), rank in ranks.items():
        numerators = comb(rank + family.size - sector.bit_count() + 2, rank)
        left -= len(sectors(family).below(sector)) * (len(terms_of(family).up) + numerators)
        if left < 0:
            break
        chosen.add(symmetries.representative(family, sector))
    return chosen


class Plans(Protocol):
    """What the beam needs of a run's `PlanStore`."""

    def masters(self, family: Family, sector: int) -> tuple[Indices, ...]: ...

    def find_ahead(self, family: Family, target: Indices, search: Callable[[Sector], Plan | None]) -> bool: ...


class Guided:
    """A `Guide`. Without a budget, it tries for every plan."""

    def __init__(self, model: Path | None = None, beam_width: int | None = None, budget: Budget | None = None) -> None:
        self.beam, self.named, self.budget = Beam(checked_width(beam_width, BEAM_WIDTH)), NamedPolicy(model), budget
        if self.named.tied_to:
            raise InputError("a model of the paper's preset serves the strategy paper only", str(model))
        self.checksum, self._first_steps = self.named.checksum, 0

    def begin(self, plans: Plans, topology: Topology, symmetries: Symmetries) -> set[Place]:
        """The beam goes first: it lowers one of the targets' integrals, whatever the sweep can afford."""
        if not self.budget:
            return set()
        affordable, self._first_steps = self.budget.deal(topology, symmetries, plans.masters), FIRST_STEPS
        for family, target in self.budget.own:
            if plans.find_ahead(family, target, partial(self._first, target)):
                break
        return affordable

    def _first(self, target: Indices, sector: Sector) -> Plan | None:
        for tier in (tier for tier in TIERS if self._first_steps and tier.has_seeds(target)):
            plan, steps = self._search(sector, target, tier, min(self._first_steps, MAX_STEPS))
            self._first_steps -= steps
            if plan:
                return plan
        return None

    def __call__(self, sector: Sector, target: Indices, tier: Tier) -> Plan | None:
        if not tier.has_seeds(target):
            return None
        if not self.budget:
            return self._search(sector, target, tier, MAX_STEPS).plan
        if not (account := self.budget.account(sector, target)):
            return None
        left = self.budget.steps[account]
        found = self._search(sector, target, tier, left if account[1] == target else min(left, SHORT_STEPS))
        self.budget.steps[account] -= max(found.steps, 1)
        return found.plan

    def _search(self, sector: Sector, target: Indices, tier: Tier, steps: int) -> Found:
        return beam_search(SearchSpace(sector, target, tier), self.named.policy, self.beam, steps)
