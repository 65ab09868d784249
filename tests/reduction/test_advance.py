"""The sweep's kernel against a plain loop that replays the same programs."""

from collections import Counter
from random import Random

import numpy as np
import pytest

from sailir_core import api
from sailir_core.api.reducing import run
from sailir_core.episode.sector import coefficients, numbers_at
from sailir_core.family.integral import sector_of
from sailir_core.family.sectors import sectors
from sailir_core.sweep.passes import Record
from sailir_core.sweep.sector_sweep import SectorSweep
from tests.plain import RandomFamily, point_of, run_circuit


def plain_sweep(rules, masters, expression, point):
    """Replaces the highest integral of the sector by its rule, until only masters are left there."""
    sector, inputs = rules.sector, [c.at(point) for c in coefficients(rules.sector.family)]
    programs = sorted(rules.programs, key=lambda program: (program.tier, program.plan.length))
    while waiting := [i for i, c in expression.items() if c and sector_of(i) == sector.mask and i not in masters]:
        top = max(waiting, key=sector.order.key)
        inside = (p for p in programs if ((p.box[0] <= sector.excess(top)) & (sector.excess(top) <= p.box[1])).all())
        program, held = next(
            (p, h) for p in inside if (h := run_circuit(p.circuit.rows, inputs, (*top, 1), point.prime))
        )
        factor, children = expression.pop(top), sector.unpack(sector.keys(np.array(top)) + program.circuit.shifts)
        for output, child in zip(program.circuit.outputs, map(tuple, children.tolist()), strict=True):
            if not sectors(sector.family).vanishes(sector_of(child)):
                expression[child] = (expression[child] + factor * held[output]) % point.prime
    return {integral: value for integral, value in expression.items() if value}


@pytest.mark.parametrize("seed", range(12))
def test_the_kernel_gives_the_plain_loops_expression(seed):
    random = RandomFamily(seed)
    topology = random.topology()
    [family], point = topology.families.values(), point_of(topology)
    [top], numbers = family.top_sectors, numbers_at(family, point)
    targets = {tuple(abs(n) + 1 if top >> line & 1 else n for line, n in enumerate(own)) for own in random.indices(4)}
    expression = Counter({target: Random(seed).randrange(point.prime) for target in targets})
    session = run(lambda problem: problem.session, topology, [], api.Options(strategy="exact"), None)
    rules, masters = session.plans.rules(family, top), session.plans.masters(family, top)
    for _ in range(2):  # The first time finds the plans.
        work = SectorSweep(session, rules, numbers, 2, Record.NOTHING, None, masters)
        weights = np.random.default_rng(seed).integers(1, 2**61, len(targets))
        work.receive(np.array([*expression]), np.column_stack([weights, numbers.modulus.encode(expression.values())]))
        assert any(list(work.run(None)))
    found = {
        tuple(indices): value
        for batch in work.finish()
        for indices, value in zip(batch.indices.tolist(), numbers.modulus.decode(batch.values[:, 1]), strict=True)
    }
    assert found == plain_sweep(rules, masters, expression, point)
