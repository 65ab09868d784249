"""The default way to find plans: the classifier's beam search while its effort lasts, else exact search."""

from collections import Counter
from functools import lru_cache
from pathlib import Path

from sailir_core.episode.plan import Plan, Tier
from sailir_core.episode.sector import Sector
from sailir_core.errors import InputError
from sailir_core.family.family import Family
from sailir_core.family.integral import Indices
from sailir_core.policy.beam import Beams, beam_search
from sailir_core.policy.board import Board, stencil_of
from sailir_core.policy.selection import Selection, checked_width
from sailir_core.policy.thrift import Thrift

BEAM_WIDTH = 4
EFFORT = 12_000  # beam steps for a family, shared equally among its sectors, zero ones included
LONGEST_PLAN = 24  # that the beam is asked for
SLACK = 0.3  # how much dearer than the fallback a beam's plan may look


class Guided:
    """A `Finder`. Each sector has its own budget of steps, so what it finds does not depend on other threads."""

    def __init__(self, model: Path | None = None, beam_width: int | None = None) -> None:
        self.beams, self.selection = Beams(checked_width(beam_width, BEAM_WIDTH)), Selection(model)
        if self.selection.tied_to:
            raise InputError("a model of the paper's preset serves the strategy paper only", str(model))
        self.checksum, self.thrift = self.selection.checksum, Thrift(self.selection.thrift)
        self.spent: Counter[tuple[Family, int]] = Counter()
        self._stencil = lru_cache(32)(stencil_of)

    def __call__(self, sector: Sector, target: Indices, tier: Tier) -> Plan | None:
        # Many tiers hold no plan, which a beam can never tell. So the fallback is found first, and sets the beam's
        # limits on steps and price. Its actions stay hidden from the beam.
        fallback, price = self.thrift.cheapest(sector, target, tier)
        account = sector.family, sector.mask
        left = allowance(sector) - self.spent[account]
        if fallback is None or fallback.length > min(left, LONGEST_PLAN):
            return fallback
        found = beam_search(
            Board(sector, self._stencil(sector), target, tier),
            self.selection.policy,
            self.beams,
            min(left, patience(fallback)),
            lambda plan: self.thrift.price(sector, plan) - price - SLACK,
        )
        self.spent[account] += found.steps
        return found.plan or fallback


def patience(plan: Plan) -> int:
    """The steps that a beam gets where exact search has this plan."""
    return 3 * plan.length // 2 + 4


def allowance(sector: Sector) -> int:
    family = sector.family
    return EFFORT >> max((top & ~family.cut).bit_count() for top in (*family.top_sectors, sector.mask))
