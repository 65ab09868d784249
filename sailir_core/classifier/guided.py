"""The strategies `guided` and `beam`: the classifier's beam search goes first, with or without a budget."""

from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from sailir_core.beam.search import Found, beam_search
from sailir_core.beam.search_space import SearchSpace
from sailir_core.beam.selection import Beam
from sailir_core.classifier.named_policy import NamedPolicy, checked_width
from sailir_core.episode.plan import Plan, Tier
from sailir_core.episode.sector import Sector
from sailir_core.errors import InputError
from sailir_core.family.family import Topology
from sailir_core.family.integral import Indices, Integral, Target, dots_of, lines_of, rank_of
from sailir_core.family.sectors import sectors

BEAM_WIDTH = 4
MAX_STEPS, SHORT_STEPS = 200, 20  # of one search, without a budget and on a sector's
OWN_INTEGRALS, SECTORS, SHARE = 4, 12, 50  # see `Budget`

Account = tuple[str, Indices | int]  # a family's name, and an integral or a sector


class Budget:
    """A `SHARE` of steps for each of the targets' first integrals, and for each of the first sectors that they reach.

    One thread at a time works on a sector, so what the beam finds does not depend on the other threads.
    """

    def __init__(self, topology: Topology, targets: Iterable[Target]) -> None:
        given = (i for t in targets for i in ([t] if isinstance(t, Integral) else (i for i, _ in t.terms)))
        own = [i for i in dict.fromkeys(given) if not sectors(topology.families[i.family]).is_zero(i.sector)]
        own.sort(key=lambda integral: -integral.sector.bit_count())  # as they are swept
        self.steps: dict[Account, int] = {(i.family, i.indices): SHARE for i in own[:OWN_INTEGRALS]}
        self.steps |= dict.fromkeys(islice(_sectors_from(topology, own), SECTORS), SHARE)

    def account(self, sector: Sector, target: Indices) -> Account | None:
        """The one that pays for a search, if any can."""
        name = sector.family.name
        return next((account for account in ((name, target), (name, sector.mask)) if self.steps.get(account)), None)


def _sectors_from(topology: Topology, integrals: list[Integral]) -> Iterator[Account]:
    """Their own sectors, then those with one line less, and so on."""
    reached = [*dict.fromkeys((integral.family, integral.sector) for integral in integrals)]
    for name, mask in reached:
        yield name, mask
        below = ((name, mask ^ 1 << line) for line in lines_of(mask))
        reached += [s for s in below if s not in reached and not sectors(topology.families[name]).is_zero(s[1])]


class Guided:
    """A `Guide`. Without a budget, it tries for every plan."""

    def __init__(self, model: Path | None = None, beam_width: int | None = None, budget: Budget | None = None) -> None:
        self.beam, self.named, self.budget = Beam(checked_width(beam_width, BEAM_WIDTH)), NamedPolicy(model), budget
        if self.named.tied_to:
            raise InputError("a model of the paper's preset serves the strategy paper only", str(model))
        self.checksum = self.named.checksum

    def __call__(self, sector: Sector, target: Indices, tier: Tier) -> Plan | None:
        if dots_of(target) + tier.dots < 0 or rank_of(target) + tier.rank < 0:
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
