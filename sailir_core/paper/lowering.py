"""One job of the strategy `paper`: a fresh search that lowers one integral, and the rule that it gives."""

import pickle
import time
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple

from sailir_core.arithmetic.rational import Point
from sailir_core.beam.policies import Policy
from sailir_core.beam.search import beam_search
from sailir_core.beam.search_space import ANY_SEED, Floor, SearchSpace
from sailir_core.beam.selection import Beam, PublishedBeams
from sailir_core.classifier.named_policy import NamedPolicy
from sailir_core.episode.exact_search import search
from sailir_core.episode.plain_episode import Expression, IdentitiesAt, State, unfold, weight_of
from sailir_core.episode.plan import EXACT, TIERS, Plan
from sailir_core.episode.sector import Sector, numbers_at
from sailir_core.family.family import Family, per_family
from sailir_core.family.integral import Indices, sector_of
from sailir_core.family.order import Order

MAX_STEPS = 24  # The paper has no limit. After this many, exact search takes over.


class Lowering(NamedTuple):
    family: Family
    integral: Indices
    order: Order
    masters: tuple[Indices, ...]  # of its sector
    point: Point
    model: Path | None
    checksum: str
    width: int

    def __reduce__(self) -> tuple[Any, ...]:
        """For a local process. To pickle and unpickle the family anew would take a third of a job's time."""
        return _unpickled, (_pickled(self.family), *self[1:])


_family = lru_cache(8)(pickle.loads)


@per_family
def _pickled(family: Family) -> bytes:
    return pickle.dumps(family)


def _unpickled(family: bytes, *rest: Any) -> Lowering:
    return Lowering(_family(family), *rest)


class Outcome(NamedTuple):
    """Without a plan, nothing lowers the integral. With a plan and no rule, every plan divides by zero at the point."""

    plan: Plan | None
    generic: Expression | None  # the rule at the generic point, which says what terms there are
    rule: Expression | None
    steps: int
    seconds: float = 0.0


def lower(job: Lowering) -> Outcome:
    sectors, policy, generic, actual = _prepared(job)
    began, sector = time.thread_time(), sectors(sector_of(job.integral), job.order)
    outcome = Outcome(None, None, None, 0)
    for plan in _plans(job, sector, policy):
        generic_rule, rule = _rules(job, plan, generic, actual) or (None, None)
        outcome = Outcome(plan, generic_rule, rule, len(plan.search) or plan.length)
        if rule is not None:
            break
    return outcome._replace(seconds=time.thread_time() - began)


def published_search(
    sector: Sector, integral: Indices, policy: Policy, beams: Beam, masters: tuple[Indices, ...] = ()
) -> Plan | None:
    """A beam search with every seed open, which ends when the non-masters left in the sector have a lower (r, s)."""
    floor: Floor = "none" if policy.reads_lower_terms else "weight"
    space = SearchSpace(sector, integral, ANY_SEED, floor, masters, policy.point)
    return beam_search(space, policy, beams, MAX_STEPS).plan


def _plans(job: Lowering, sector: Sector, policy: Policy) -> Iterator[Plan]:
    if plan := published_search(sector, job.integral, policy, PublishedBeams(job.width), job.masters):
        yield plan
    for regular_at in (None, numbers_at(sector.family, job.point)):
        yield from filter(None, (search(sector, job.integral, tier, regular_at) for tier in TIERS))


def _rules(job: Lowering, plan: Plan, *identities: IdentitiesAt) -> tuple[Expression, Expression] | None:
    """The same steps at both points, so that the second rule is the first one's value there."""
    states = [State(equations, {job.integral: 1}) for equations in identities]
    try:
        *_, (_, _, states) = unfold(states, plan, job.integral, job.order, _obstacle_test(job, plan))
    except ValueError:
        return None
    return states[0].expression, states[1].expression


def _obstacle_test(job: Lowering, plan: Plan) -> Callable[[Indices], bool]:
    """The paper's episode ends when the non-masters left in the sector have a lower (r, s)."""
    sector, weight, key = sector_of(job.integral), weight_of(job.integral), job.order.key
    if plan.finder == EXACT:
        return lambda integral: key(integral) >= key(job.integral)
    return lambda i: sector_of(i) == sector and weight_of(i) >= weight and i not in job.masters


Prepared = tuple[Callable[[int, Order], Sector], Policy, IdentitiesAt, IdentitiesAt]
_kept: dict[tuple[str, str, str], Prepared] = {}


def _prepared(job: Lowering) -> Prepared:
    """What a worker keeps from one job to the next. Each job brings its own copy of the family."""
    family, points = job.family, (job.family.kinematics.generic_point, job.point)
    key = family.fingerprint, job.checksum, repr(points)
    if not (kept := _kept.get(key)):
        named = NamedPolicy(job.model)
        named.check(family)
        generic, actual = (IdentitiesAt.nonzero(family, point) for point in points)
        if len(_kept) >= 8:
            _kept.clear()
        kept = _kept[key] = lru_cache(256)(partial(Sector, family)), named.policy, generic, actual
    return kept
