"""A whole problem as one tape: the sweeps of its families, its sums, and its change of basis."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sailir_core.episode.sector import coefficients
from sailir_core.family.integral import Combination, Integral, Target
from sailir_core.family.rational import Point, Rational
from sailir_core.reconstruct.boxes import Joined, Quotients, values_at
from sailir_core.reconstruct.change import eliminate
from sailir_core.reconstruct.graph import NOTHING, Graph
from sailir_core.reconstruct.lanes import Integers
from sailir_core.reconstruct.tape import Tape
from sailir_core.reduction.problem import Problem
from sailir_core.reduction.sums import record


class Recording(NamedTuple):
    tape: Tape  # its variables are all the symbols
    keys: list[tuple[int, Target]]  # for each function, the target's position and the master
    values: list[int]  # of each function at the point of the recording; none is zero


def record_problem(problem: Problem, point: Point) -> Recording:
    """Good wherever the point is typical. Its prime must suit the lanes. At a special point, raises ArithmeticError."""
    symbols = problem.topology.kinematics.field.symbols
    sums = [*problem.sums, *(relation.terms for relation, _ in problem.relations)]
    graph, known, roots = _graph_of(problem, sums, point)
    roots, relation_roots = np.split(roots, [len(problem.sums)])
    masters: dict[int, Target] = {node: master for master, node in graph.masters.items()}

    rows, leaves = _pairs(graph, relation_roots, list(masters))
    entries = Tape(graph, known, relation_roots[rows], leaves)
    terms: list[dict[int, int]] = [{} for _ in problem.relations]
    for entry, (row, leaf) in enumerate(zip(rows.tolist(), leaves.tolist(), strict=True)):
        terms[row][leaf] = entry
    relations = []
    for (relation, pivot), row in zip(problem.relations, terms, strict=True):
        equals = None
        if relation.equals is not None:
            masters[equals := int(graph.new_nodes(1)[0])] = relation.equals
        relations.append((row, graph.masters.get(pivot, NOTHING), equals))
    change, rules = eliminate(entries, values_at(entries, symbols, point), point.prime, relations)
    graph = graph.underpinned({pivot: [(m, len(known) + n) for m, n in rule.items()] for pivot, rule in rules.items()})

    rows, leaves = _pairs(graph, roots, [node for node in masters if node not in rules])
    tape = Tape(graph, Joined(known, change), roots[rows], leaves)
    values = values_at(tape, symbols, point)
    kept = np.flatnonzero(values)
    keys = [(row, masters[leaf]) for row, leaf in zip(rows[kept].tolist(), leaves[kept].tolist(), strict=True)]
    return Recording(tape.select(kept), keys, [value for value in values if value])


def _graph_of(problem: Problem, sums: Sequence[Combination], point: Point) -> tuple[Graph, Quotients, Integers]:
    """The graph, its inputs, and each sum's node."""
    session, families = problem.session, problem.topology.families
    integrals = dict.fromkeys(integral for terms in sums for integral in terms)
    by_family = {name: some for name in families if (some := [i for i in integrals if i.family == name])}
    graph = Graph(sum(len(coefficients(families[name])) for name in by_family), session.memory, session.watch.check)
    inputs: list[Rational] = []
    nodes: dict[Integral, int] = {}
    for name, some in by_family.items():
        trace = record(session, families[name], [integral.indices for integral in some], point)
        nodes.update(zip(some, graph.add_trace(trace, len(inputs)).tolist(), strict=True))
        inputs += coefficients(families[name])
    roots, added, one = [], {}, problem.topology.kinematics.field(1)
    for terms in sums:
        if list(terms.values()) == [one]:
            roots.append(nodes[next(iter(terms))])
        else:
            roots.append(int(graph.new_nodes(1)[0]))
            added[roots[-1]] = [(nodes[integral], number) for number, integral in enumerate(terms, len(inputs))]
            inputs += terms.values()
    graph.add_sums(added)
    return graph, Quotients(inputs), np.array(roots, np.int64)


def _pairs(graph: Graph, roots: Integers, leaves: Sequence[int]) -> tuple[Integers, Integers]:
    """The position of a root and a leaf, for each leaf below each root."""
    nodes = np.array(leaves, np.int64)
    below = graph.reached(nodes, np.arange(len(nodes)), upward=True)[roots]
    rows, columns = np.nonzero(np.unpackbits(below.view(np.uint8), axis=1, bitorder="little"))
    return rows, nodes[columns]
