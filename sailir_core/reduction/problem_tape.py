"""A whole problem as one tape: the sweeps of its families, its sums, and its change of basis."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeVar

import numpy as np

from sailir_core import machine
from sailir_core.arithmetic.lanes import Integers
from sailir_core.arithmetic.rational import Field, Point, Rational
from sailir_core.basis.relations import BasisChange, Master, Relation, name_of
from sailir_core.family.integral import Integral, Target
from sailir_core.reduction.laporta_tape import laporta_rules
from sailir_core.reduction.problem import Problem
from sailir_core.sweep.passes import Record
from sailir_core.sweep.recording import Recording
from sailir_core.tape.black_box import Quotients, values_at
from sailir_core.tape.graph import Graph
from sailir_core.tape.recorder import Recorder, Row
from sailir_core.tape.replay import Replay
from sailir_core.tape.tape import Tape

# Looking for a Laporta tape takes, per term of its system, a quarter of the time of this many steps at one point.
STEPS_PER_TERM = 256_000
# Below the first share, looking costs less than the recording did. Past the second, that tape would be no quicker.
TERMS_PER_STEP = 1 / 24, 1 / 4
NO_ENTRIES = np.empty((2, 0), np.int64)

T = TypeVar("T")


class LabelledTape(NamedTuple):
    tape: Tape
    keys: list[tuple[int, Target]]  # for each coefficient, the target's position and the master
    values: list[int]  # of each at the point of the recording, where those that are zero count as no coefficients


def problem_tape(problem: Problem, point: Point, points: int) -> LabelledTape:
    """For about that many points, of which this one is typical. If it is special, raises ArithmeticError."""
    recording, recorder = Recording(problem.session, point), Recorder(point.prime)
    sums = [*problem.sums, *(relation.terms for relation in problem.relations)]
    roots, relations = np.split(recording.sweep(problem.topology, sums, Record.CIRCUITS), [len(problem.sums)])
    machine.return_memory()
    most_terms = int(recording.steps * np.clip(points / STEPS_PER_TERM, *TERMS_PER_STEP))
    if shorter := laporta_rules(problem, recording, roots, relations, most_terms):
        (recording, recorder, rules, masters), entries = shorter, NO_ENTRIES
        roots = recording.add_sums(problem.sums)
    else:
        entries, rules, masters = _change_of_basis(problem, recording, recorder, relations)
    field = problem.topology.kinematics.field
    tape, keys = tape_of(field, recording.functions, recording.graph, recorder, rules, roots, masters, entries)
    return LabelledTape(tape, keys, values_at(tape.box, field.symbols, point))


def tape_of(
    field: Field,
    functions: Sequence[Rational],
    graph: Graph,
    recorder: Recorder,
    rules: Mapping[int, Row],
    roots: Integers,
    masters: Mapping[int, T],
    entries: Integers = NO_ENTRIES,
) -> tuple[Tape, list[tuple[int, T]]]:
    """With a recorded solve's `rules` below the graph, and `masters` by node.

    For each of the tape's coefficients it also gives the root's position and the master.
    """
    elimination, outputs, block = recorder.finish(rules, len(functions))
    solved, leaves = list(graph.stored([block])), np.array([*masters], np.int64)
    rows, columns = replace(graph, blocks=solved + graph.blocks).below(roots, leaves)
    pairs = np.array([roots[rows], leaves[columns]])
    keys = [(row, masters[leaf]) for row, leaf in zip(rows.tolist(), leaves[columns].tolist(), strict=True)]
    return Tape(field, functions, graph, entries, elimination, outputs, solved, pairs), keys


def _change_of_basis(
    problem: Problem, recording: Recording, recorder: Recorder, relations: Integers
) -> tuple[Integers, dict[int, Row], dict[int, Target]]:
    """The entries of the relations, the rules of the masters that those eliminate, and the basis by node."""
    graph, swept = recording.graph, [dict[Integral, int]() for _ in relations]
    masters, leaves = list(recording.masters), np.array([*recording.masters.values()], np.int64)
    owners, columns = graph.below(relations, leaves)
    entries = np.array([relations[owners], leaves[columns]])
    box = Replay(graph, Quotients(recording.functions), *entries)
    for entry, value in enumerate(values_at(box, problem.topology.kinematics.field.symbols, recording.point)):
        if value:
            swept[owners[entry]][masters[columns[entry]]] = recorder.load(len(recording.functions) + entry, value)
    rules = BasisChange.of(recorder, problem.relations, swept).rules
    preferred: list[Relation] = [relation for relation in problem.relations if relation.equals is not None]
    nodes = dict[Master, int](
        [*recording.masters.items(), *zip(preferred, graph.new_nodes(len(preferred)).tolist(), strict=True)]
    )
    by_node = {nodes[pivot]: {nodes[master]: x for master, x in rule.items()} for pivot, rule in rules.items()}
    return entries, by_node, {node: name_of(master) for master, node in nodes.items() if master not in rules}
