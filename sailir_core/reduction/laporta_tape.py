"""A shorter tape for low targets of many scales: the identities around them, solved all together.

A sweep solves each plan or layer apart, with more seeds than the lowest targets need. That costs little once,
and much at 100,000 points. Given the sweep's answer, we know which few identities imply it, and any order of solving
them will do: whatever they leave undetermined, other than the masters, cancels from the targets and is set to zero.
"""

import random
from collections import defaultdict
from collections.abc import Mapping

import numpy as np

from sailir_core.arithmetic.elimination import Modular
from sailir_core.arithmetic.lanes import Integers
from sailir_core.arithmetic.montgomery import Modulus
from sailir_core.arithmetic.rational import Point
from sailir_core.arithmetic.sparse import System, mix_of_last, useful
from sailir_core.basis.basis import places
from sailir_core.basis.symmetry_relations import map_relations
from sailir_core.family.integral import Integral, Target
from sailir_core.reduction.laporta_solver import Solver
from sailir_core.reduction.laporta_system import Equations, equations_at, seeds_up_to
from sailir_core.reduction.problem import Problem, Solution
from sailir_core.sweep.recording import Recording
from sailir_core.tape.circuit import ONE
from sailir_core.tape.graph import NOTHING
from sailir_core.tape.recorder import Recorder, Row

MARGINS = ((0, 0), (0, 1), (1, 1))  # the dots and rank that seeds may have beyond the targets', in the order tried
BYTES_PER_TERM = 256  # of the memory budget, while a system is written and solved

# A recording without rules, whose nodes are the system's integrals; the solve; its rules; and the basis by node.
Solved = tuple[Recording, Recorder, dict[int, Row], dict[int, Target]]


def laporta_rules(
    problem: Problem, swept: Recording, roots: Integers, relations: Integers, most_terms: int
) -> Solved | None:
    """`roots` and `relations` are the problem's, as nodes. None if no system of that many terms will do."""
    solution, point, integrals = None, swept.point, list(swept.nodes)
    if not seeds_up_to(problem.topology, integrals, MARGINS[0], most_terms):
        return None
    maps = map_relations(problem.session, problem.session.symmetries.reached(places(problem.topology, integrals)))
    integrals = [*dict.fromkeys([*integrals, *(integral for relation in maps for integral in relation.terms)])]
    for margin in MARGINS:
        seeds = seeds_up_to(problem.topology, integrals, margin, min(most_terms, swept.graph.memory // BYTES_PER_TERM))
        if not seeds:
            return None
        solution = solution or problem.in_basis(swept.residues(roots), point, swept.residues(relations))
        masters = {master: None for terms in solution for master in terms or ()}
        equations = equations_at(problem, maps, seeds, [*integrals, *(m for m in masters if isinstance(m, Integral))])
        basis = {m: equations.given[m] for m in masters if isinstance(m, Integral)} | equations.preferred
        needed = _implying(equations, _answer(problem, solution, equations, basis, point), point)
        if needed.any():
            equations = Equations._make([*(array[needed] for array in equations[:3]), *equations[3:]])
            return _solve(Recording(problem.session, point), integrals, equations, basis)
    return None


def _answer(
    problem: Problem,
    solution: Solution,
    equations: Equations,
    basis: Mapping[Target, int],
    point: Point,
) -> dict[int, int]:
    """A random sum of the targets less their reductions, by column."""
    chance, answer, arithmetic = random.Random(0), dict[int, int](), Modular(point.prime)
    for integrals, masters in zip(problem.sums, solution, strict=True):
        if masters is not None:
            weight = chance.randrange(1, point.prime)
            own = {equations.given[i]: c.at(point) for i, c in integrals.items() if i in equations.given}
            arithmetic.add_multiple(answer, weight, own)
            arithmetic.add_multiple(answer, -weight, {basis[master]: c for master, c in masters.items()})
    return answer


def _implying(equations: Equations, answer: dict[int, int], point: Point) -> np.ndarray:
    """Flags the terms of the rows that add up to the answer; none if it is no sum of rows."""
    modulus, last = Modulus.of(point.prime), equations.rows[-1] + 1
    # The answer is the last row, with a column of its own that leads a mix only if all else in the row cancels.
    columns = np.concatenate([equations.columns, [*answer, equations.width]]).astype(np.int32)
    values = modulus.encode(factor.at(point) for factor in equations.factors)[equations.entries]
    values = np.concatenate([values, modulus.encode([*answer.values(), 1])])
    starts = np.append(np.searchsorted(equations.rows, np.arange(last + 1)), len(values))
    system = System(starts, columns, values, equations.width + 1)
    return mix_of_last(system, useful(system, np.arange(last + 1), 1), modulus)[equations.rows] != 0


def _solve(
    recording: Recording, integrals: list[Integral], equations: Equations, basis: Mapping[Target, int]
) -> Solved | None:
    nodes, recorder = recording.graph.new_nodes(equations.width).tolist(), Recorder(recording.point.prime)
    recording.functions += equations.factors
    recording.nodes = {i: nodes[equations.given[i]] if i in equations.given else NOTHING for i in integrals}
    loads = [recorder.load(number, factor.at(recording.point)) for number, factor in enumerate(equations.factors)]
    rows: dict[int, Row] = defaultdict(dict)
    for row, column, entry in zip(*(array.tolist() for array in equations[:3]), strict=True):
        recorder.add_multiple(rows[row], ONE, {nodes[column]: loads[entry]})
    masters = {nodes[column]: master for master, column in basis.items()}
    unknown = {n: sector for n, sector in zip(nodes, equations.sectors.tolist(), strict=False) if n not in masters}
    rules = Solver(recording.graph, recorder, unknown).solve(list(rows.values()))
    return None if rules is None else (recording, recorder, rules, masters)
