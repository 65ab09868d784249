"""A compiled plan, anywhere in its box, is the rule that playing its actions one by one gives."""

from functools import partial
from random import Random

import numpy as np
import pytest

from sailir_core.episode import program as programs
from sailir_core.episode.exact_search import search
from sailir_core.episode.plain_episode import IdentitiesAt, State, unfold
from sailir_core.episode.plan import FROZEN_TIERS, Plan
from sailir_core.episode.sector import Sector, coefficients
from sailir_core.family.integral import corner_of, sector_of
from sailir_core.family.order import Order
from sailir_core.family.sectors import sectors
from tests.plain import point_of, run_circuit


def run(sector, circuit, target, point):
    """The circuit's rule, or None if it divides by zero."""
    prime, inputs = point.prime, [c.at(point) for c in coefficients(sector.family)]
    if not (held := run_circuit(circuit.rows, inputs, (*target, 1), prime)):
        return None
    children = map(tuple, sector.unpack(sector.keys(np.array(target)) + circuit.shifts).tolist())
    terms = {child: held[output] % prime for child, output in zip(children, circuit.outputs, strict=True)}
    return {child: c for child, c in terms.items() if c and not sectors(sector.family).is_zero(sector_of(child))}


def random_plans(family, random, count):
    masks = sectors(family).below(*family.top_sectors)
    while count:
        mask, size = random.choice(masks), family.size
        weighted = Order.along(range(size), mask, 1 << size - 1)
        order = random.choice([Order.plain(size), weighted, weighted._replace(frozen=1 << size - 1)])
        sector, dotted = Sector(family, mask, order), random.random() < 0.5
        excess = [random.choice([0, 0, 1, 3]) if dotted or not line else 0 for line in corner_of(mask, size)]
        target = tuple(sector.indices(np.array(excess)).tolist())
        if plan := next(filter(None, (search(sector, target, tier) for tier in FROZEN_TIERS)), None):
            count -= 1
            yield sector, plan


@pytest.mark.parametrize(
    ("name", "long"), [("sunrise", 48), ("trianglebox", 48), ("trianglebox", 0), ("doublebox", 48)]
)
def test_a_program_gives_the_plain_rule_all_over_its_box(topology, family, monkeypatch, name, long):
    monkeypatch.setattr(programs, "LONG_PLAN", long)
    random, point, moved = Random(name), point_of(topology(name)), 0
    for sector, plan in random_plans(family(name), random, 20):
        program = programs.compile_plan(sector, plan)
        least, most = program.box
        excesses = [sector.excess(plan.origin), least, np.minimum(least + random.choices(range(4), k=len(least)), most)]
        for target in {tuple(sector.indices(excess).tolist()) for excess in excesses} if plan.length < 60 else ():
            rule = run(sector, program.circuit, target, point)
            assert rule is not None or target != plan.origin
            if rule is not None:
                start = State(IdentitiesAt.nonzero(sector.family, point), {target: 1})
                *_, (*_, [end]) = unfold(
                    [start], plan, target, sector.order, partial(sector.order.obstructs, target=target)
                )
                assert rule == end.expression
                assert not any(sector.order.obstructs(child, target) for child in rule)
                moved += target != plan.origin
    assert moved > 10


def test_a_plan_short_of_an_action_does_not_compile(family):
    for sector, plan in random_plans(family("trianglebox"), Random(1), 20):
        assert plan.length == 1 or programs.compile_plan(sector, Plan.of(plan.origin, plan.actions[1:])) is None
