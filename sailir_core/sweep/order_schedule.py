"""Choosing the orders for a sweep, from an estimate of what each would cost.

The cost of a high rank is the number of ways to spread it over a subsector's numerators. A first pass in a weighted
order keeps it on the targets' own numerators, which avoids nearly all of them. Two high powers still spread over a
triangle, and a tube avoids that: one numerator is frozen while the other is lowered. Each such pass needs plans of
its own. It stops above the masters, and the plain order finishes, so no result depends on this choice.
"""

from math import comb
from typing import NamedTuple

import numpy as np

from sailir_core.episode.sector import terms_of
from sailir_core.family.family import Family
from sailir_core.family.integral import lines_of
from sailir_core.family.order import Order
from sailir_core.family.sectors import sectors

# Costs count episodes in one sector. They agree to about a factor of two with runs of five two-loop families.
PLANS = 3  # of a weighted order, for each term in the family's identities
LAYER_SAVING = 0.5  # for each integral that the plain order solves in a layer, which needs no plan
TUBE_PLANS = 1 / 16_000  # for the cube of that number, since long plans are found by large eliminations
WIDTH, TUBE_WIDTH = 2, 16  # episodes for each integral on the path that a weighted order or a tube aims at


class OrderSchedule(NamedTuple):
    cost: float
    light: int = 0  # the lines that carry the targets' numerators; none for the plain order alone
    frozen: int = 0  # the light line that waits for the other, in a tube

    def orders(self, family: Family, sector: int) -> list[Order]:
        """Those of the passes before the plain one."""
        # Plans that cancel a numerator which most identities bring are many times longer, so such ones come last.
        terms = terms_of(family)
        lines = np.argsort(np.bincount(terms.down, minlength=family.size)[: family.size], kind="stable").tolist()
        if self.frozen and not self.light & sector:
            both, last = (Order.along(lines, sector, light) for light in (self.light, self.frozen))
            return [both._replace(frozen=self.frozen), last]
        every = (1 << family.size) - 1
        if not self.light & ~sector or self.light | sector == every:
            return []
        wider = _with_alike(family, sector, self.light)
        return [Order.along(lines, sector, self.light if wider | sector == every else wider)]


def _with_alike(family: Family, sector: int, light: int) -> int:
    """Adds the lines with the loop momenta of a light one, unless a line of the sector has those.

    Without such a line to subtract, the numerator is quadratic on the cut, and only its differences from these are not.
    """
    squares = [{pair for pair in line.products if pair[1] < len(family.loops)} for line in family.lines]
    held = [squares[line] for line in lines_of(sector)]
    wanted = [squares[line] for line in lines_of(light) if squares[line] and squares[line] not in held]
    return light | sum(1 << line for line, own in enumerate(squares) if own in wanted)


def scheduled(family: Family, indices: np.ndarray, replays: float) -> list[tuple[np.ndarray, OrderSchedule]]:
    """Groups of rows, each with its schedule. High powers of different numerators may be cheaper to sweep apart.

    An episode counts `replays` times.
    """
    together = [(np.arange(len(indices), dtype=np.int32), _schedule(family, indices, replays))]
    if together[0][1].cost < PLANS * len(terms_of(family).up):
        return together
    powers = np.maximum(-indices.astype(int), 0)
    ranks, leaders = powers.sum(axis=1), list[int]()
    lights = _carrying(powers, ranks[:, None])
    highest = {light: ranks[lights == light].max() for light in np.unique(lights).tolist()}
    for light in sorted(highest, key=int.bit_count, reverse=True):
        covering = (leader for leader in leaders if not light & ~leader and highest[light] <= highest[leader])
        if (leader := next(covering, light)) == light:
            leaders.append(light)
        lights[lights == light] = leader
    groups = (np.flatnonzero(lights == leader).astype(np.int32) for leader in leaders)
    apart = [(rows, _schedule(family, indices[rows], replays)) for rows in groups]
    return min(together, apart, key=lambda way: sum(schedule.cost for _, schedule in way))


def _carrying(powers: np.ndarray, rank: np.ndarray | int) -> np.ndarray:
    """The mask of the lines with more than an eighth of the rank."""
    return (8 * powers > rank) @ (1 << np.arange(powers.shape[-1]))


def _schedule(family: Family, indices: np.ndarray, replays: float) -> OrderSchedule:
    powers, terms = np.maximum(-indices.astype(int), 0), len(terms_of(family).up)
    if not (rank := int(powers.sum(axis=1).max(initial=0))):
        return OrderSchedule(0)
    tops = np.unique((indices[powers.sum(axis=1) == rank] > 0) @ (1 << np.arange(family.size))).tolist()
    light, lines = int(_carrying(powers.max(axis=0), rank)), max(map(int.bit_count, tops))
    # In the plain order the rank falls by one with each line lost, and spreads over that line too.
    spreads = [comb(rank + family.size - lines, family.size - s.bit_count()) for s in sectors(family).below(*tops)]
    path = comb(rank + light.bit_count(), rank)
    choices = [OrderSchedule((replays - LAYER_SAVING) * sum(spreads) / max(len(spreads), 1))]
    if light:
        choices.append(OrderSchedule(replays * WIDTH * path + PLANS * terms, light))
    if light.bit_count() == 2:
        cost = replays * (TUBE_WIDTH * rank + TUBE_PLANS * terms**3) + PLANS * terms
        choices.append(OrderSchedule(cost, light, 1 << light.bit_length() - 1))
    return min(choices)
