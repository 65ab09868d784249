"""Equations that imply a reduction, for another program to solve."""

from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction

import numpy as np

from sailir_core.errors import InputError
from sailir_core.family.family import Topology
from sailir_core.family.integral import Combination, Integral
from sailir_core.family.order import Order
from sailir_core.reduction.laporta_system import MARGINS, identities_at, seeds_up_to
from sailir_core.reduction.linear_equations import Equations, Reduced, random_sum

BYTES_PER_TERM = 32


def implying(
    topology: Topology,
    targets: Sequence[Integral],
    given: Sequence[Combination],
    masters: Sequence[Integral],
    rules: Callable[[list[Integral]], list[Combination]],
    at: Mapping[str, Fraction],
    memory: int,
) -> tuple[Equations, list[Integral]]:
    """Independent equations that take the targets to masters, lowest first, and those masters.

    They are identities, the `given` equations, and the `rules` of the few integrals that these leave standing. So
    symmetries, and relations from higher sectors, come in as rules between low integrals.
    """
    point, masters = topology.kinematics.generic_point, list(masters)
    seeded = [i for i in (*targets, *masters, *(i for terms in given for i in terms)) if i.family in topology.families]
    low = 1 + max((master.dots + master.rank for master in masters if master.family in topology.families), default=0)

    def solved(equations: Equations) -> tuple[Equations, Reduced, list[Integral]]:
        lowest = set(masters)
        order = sorted(equations.integrals, key=lambda i: (i not in lowest, Order.plain(len(i[1])).key(i[1]), i))[::-1]
        equations, wanted = equations.ordered(order), set(targets)
        reduced = equations.reduce([random_sum((n for n, i in enumerate(order) if i in wanted), point)], point)
        if any(order[unknown] in lowest for unknown in np.flatnonzero(reduced.solved)):
            raise InputError("at these values the equations relate the masters; leave a symbol open")
        return equations, reduced, [order[unknown] for unknown in reduced.sums[0] if order[unknown] not in lowest]

    for margin in MARGINS:
        seeds = seeds_up_to(topology, seeded, margin, memory // BYTES_PER_TERM)
        if targets and not seeds:
            if margin == MARGINS[0]:
                raise InputError("the equations for these targets would not fit in memory")
            break
        equations = identities_at(topology, seeds).extended(given, [*targets, *masters]).substituted(at)
        equations, reduced, standing = solved(equations)
        if all(integral.dots + integral.rank <= low for integral in standing):
            break
    if standing:
        closing, known = rules(standing), {*masters, *standing}
        masters += {integral: None for terms in closing for integral in terms if integral not in known}
        masters += [integral for integral, terms in zip(standing, closing, strict=True) if not terms]
        equations, reduced, standing = solved(equations.chosen(reduced.needed).extended(closing))
        assert not standing
    return equations.chosen(reduced.needed), masters
