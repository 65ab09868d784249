"""Sparse elimination of independent linear equations, recorded as sums of a graph."""

import heapq
from collections import defaultdict
from collections.abc import Callable, Container, Hashable
from itertools import groupby

import numpy as np

from sailir_core.arithmetic.rational import Point
from sailir_core.family.integral import Integral
from sailir_core.reduction.linear_equations import Equations
from sailir_core.tape.circuit import ONE
from sailir_core.tape.graph import Graph
from sailir_core.tape.recorder import Recorder, Row


def record_solution(
    equations: Equations,
    masters: Container[int],
    graph: Graph,
    point: Point,
    sector_of: Callable[[Integral], Hashable] = lambda integral: (integral.family, integral.sector),
) -> tuple[list[int], Recorder, dict[int, Row]] | None:
    """Each unknown's node, and the rules that take them to the `masters`, with the equations' factors as inputs.

    None if the equations relate the masters alone.
    """
    nodes, recorder = graph.new_nodes(len(equations.integrals)).tolist(), Recorder(point.prime)
    loads, rows = [recorder.load(n, factor.at(point)) for n, factor in enumerate(equations.factors)], list[Row]()
    for terms in equations.rows():
        rows.append({})
        for unknown, entry in terms:
            recorder.add_multiple(rows[-1], ONE, {nodes[unknown]: loads[entry]})
    unknowns = (unknown for unknown in np.unique(equations.unknowns).tolist() if unknown not in masters)
    runs = groupby(unknowns, lambda unknown: sector_of(equations.integrals[unknown]))
    sectors = {nodes[unknown]: number for number, (_, run) in enumerate(runs) for unknown in run}
    rules = Solver(graph, recorder, sectors).solve(rows)
    return None if rules is None else (nodes, recorder, rules)


class Solver:
    """Goes sector by sector, highest first, and sparsest first within each. Unknowns rise as their integrals fall.

    An unknown that no row is left to determine gets no sum, which makes it zero.
    """

    def __init__(self, graph: Graph, recorder: Recorder, sector_of_unknown: dict[int, int]) -> None:
        self.graph, self.recorder, self.sectors = graph, recorder, sector_of_unknown
        self.waiting: dict[int, list[Row]] = {sector: [] for sector in sector_of_unknown.values()}
        self.rules: dict[int, Row] = {}

    def solve(self, rows: list[Row]) -> dict[int, Row] | None:
        """Each node's sum, before those of its children. None if the rows relate the masters alone."""
        for sector in self.waiting:
            for row in rows:
                first = min(filter(self.sectors.__contains__, row), default=None)
                if first is None:
                    return None
                self.waiting[self.sectors[first]].append(row)
            rows = self._solve_sector(sector)
        return None if rows else self.rules

    def _solve_sector(self, sector: int) -> list[Row]:
        """Gives the rows in which the sector's own unknowns cancel.

        All else in a pivot's row becomes one new node, its tail, so that elimination does not spread it.
        """
        rows, recorder, tails = self.waiting[sector], self.recorder, dict[int, Row]()
        heads = [{n: row.pop(n) for n in list(row) if self.sectors.get(n) == sector} for row in rows]
        holders: dict[int, set[int]] = defaultdict(set)
        for number, head in enumerate(heads):
            for node in head:
                holders[node].add(number)
        queue, unused = sorted((len(head), number) for number, head in enumerate(heads)), set(range(len(rows)))
        while queue:
            self.graph.check()
            length, number = heapq.heappop(queue)
            if number not in unused or not length or length != len(heads[number]):
                continue
            unused.remove(number)
            for node in heads[number]:
                holders[node].remove(number)
            pivot, tail = min(heads[number], key=lambda node: len(holders[node])), int(self.graph.new_nodes(1)[0])
            tails[tail] = rows[number]
            rule = recorder.solved(heads[number] | {tail: ONE}, pivot)
            self.rules[pivot] = rule.copy()
            share = {tail: rule.pop(tail)}
            for other in holders.pop(pivot):
                factor = heads[other].pop(pivot)
                recorder.add_multiple(heads[other], factor, rule)
                recorder.add_multiple(rows[other], factor, share)
                for node in rule:
                    (holders[node].add if node in heads[other] else holders[node].discard)(other)
                heapq.heappush(queue, (len(heads[other]), other))
        for tail, terms in reversed(tails.items()):
            self.rules[tail] = terms
            for number in unused:
                if tail in rows[number]:
                    recorder.add_multiple(rows[number], rows[number].pop(tail), terms)
        return [rows[number] for number in unused]
