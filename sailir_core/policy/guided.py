"""The default way to find plans: the classifier's beam search while its effort lasts, else exact search."""

from collections import Counter
from functools import lru_cache
from pathlib import Path
from threading import Lock

from sailir_core.episode.exact import search
from sailir_core.episode.plan import Plan, Tier
from sailir_core.episode.sector import Sector
from sailir_core.errors import InputError
from sailir_core.family.family import Family
from sailir_core.family.integral import Indices
from sailir_core.policy.beam import Beams, beam_search
from sailir_core.policy.board import Board, stencil_of
from sailir_core.policy.model import SHIPPED_MODEL, read_model
from sailir_core.policy.policies import Policy

BEAM_WIDTH, MAX_BEAM_WIDTH = 4, 1000
EFFORT = 6000  # beam steps for a family, shared equally among its sectors
LONGEST_PLAN = 24  # that the beam is asked for


def checked_width(width: int | None, default: int) -> int:
    if width is not None and not 1 <= width <= MAX_BEAM_WIDTH:
        raise InputError(f"the beam width must be from 1 to {MAX_BEAM_WIDTH}")
    return width or default


class Guided:
    """A `Finder`. Each sector has its own budget of steps, so what it finds does not depend on other threads."""

    def __init__(self, model: Path | None = None, beam_width: int | None = None) -> None:
        path = Path(model or SHIPPED_MODEL)
        self.beams, self.model = Beams(checked_width(beam_width, BEAM_WIDTH)), read_model(path)
        if self.model.architecture.preset != "portable":
            raise InputError("a model of the paper's preset serves the strategy `paper` only", path.name)
        self.checksum = self.model.info.checksum
        self.spent: Counter[tuple[Family, int]] = Counter()
        self._stencil, self._lock = lru_cache(16)(stencil_of), Lock()
        self._policy: Policy | None = None

    @property
    def policy(self) -> Policy:
        with self._lock:
            if self._policy is None:
                from sailir_core.policy.network import Classifier

                self._policy = Classifier(self.model.architecture, self.model.weights, self.checksum)
        return self._policy

    def __call__(self, sector: Sector, target: Indices, tier: Tier) -> Plan | None:
        # Most tiers hold no plan, which a beam can never tell. It learns only that there is one, and of what length.
        fallback = search(sector, target, tier)
        account = sector.family, sector.mask
        left = allowance(sector) - self.spent[account]
        if fallback is None or len(fallback.actions) > min(left, LONGEST_PLAN):
            return fallback
        board = Board(sector, self._stencil(sector), target, tier)
        found = beam_search(board, self.policy, self.beams, min(left, patience(fallback)))
        self.spent[account] += found.steps
        return found.plan or fallback


def patience(plan: Plan) -> int:
    """The steps that a beam gets where exact search has this plan."""
    return 3 * len(plan.actions) // 2 + 4


def allowance(sector: Sector) -> int:
    family = sector.family
    tops = [top for top in family.top_sectors if top != sector.mask] + [sector.mask]
    return EFFORT // max(1 << (top & ~family.cut).bit_count() for top in tops) * 2
