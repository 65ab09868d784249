"""A shorter tape for low targets of many scales: the identities around them, solved all together.

A sweep solves each plan or layer apart, with more seeds than the lowest targets need. That costs little once,
and much at 100,000 points. Given the sweep's answer, we know which few identities imply it, and any order of solving
them will do: whatever they leave undetermined, other than the masters, cancels from the targets and is set to zero.
"""

import random
from collections.abc import Mapping, Sequence

import numpy as np

from sailir_core.arithmetic.elimination import Modular
from sailir_core.arithmetic.lanes import Integers
from sailir_core.arithmetic.montgomery import Modulus
from sailir_core.arithmetic.rational import Point
from sailir_core.arithmetic.sparse import mix_of_last, useful
from sailir_core.basis.basis import places
from sailir_core.basis.relations import Relation
from sailir_core.basis.symmetry_relations import map_relations
from sailir_core.family.family import Family
from sailir_core.family.integral import Indices, Integral, Target
from sailir_core.family.sectors import sectors
from sailir_core.reduction.laporta_solver import record_solution
from sailir_core.reduction.laporta_system import MARGINS, identities_at, seeds_up_to
from sailir_core.reduction.linear_equations import Equations
from sailir_core.reduction.problem import Problem, Solution
from sailir_core.sweep.recording import Recording
from sailir_core.tape.graph import NOTHING
from sailir_core.tape.recorder import Recorder, Row

BYTES_PER_TERM = 256  # of the memory budget, while a system is written and solved

# A recording without rules, whose nodes are the system's integrals; the solve; its rules; and the basis by node.
LaportaRules = tuple[Recording, Recorder, dict[int, Row], dict[int, Target]]


def laporta_rules(
    problem: Problem, swept: Recording, roots: Integers, relations: Integers, most_terms: int
) -> LaportaRules | None:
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
        masters = {master: None for terms in solution for master in terms or () if isinstance(master, Integral)}
        equations, given, preferred = _equations(problem, maps, seeds, [*integrals, *masters])
        basis = {master: given[master] for master in masters} | preferred
        needed = _implying(equations, _answer(problem, solution, given, basis, point), point)
        if len(needed):
            equations, recording = equations.chosen(needed), Recording(problem.session, point)
            if not (recorded := record_solution(equations, {*basis.values()}, recording.graph, point)):
                return None
            nodes, recorder, rules = recorded
            recording.functions += equations.factors
            recording.nodes = {i: nodes[given[i]] if i in given else NOTHING for i in integrals}
            return recording, recorder, rules, {nodes[unknown]: master for master, unknown in basis.items()}
    return None


def _equations(
    problem: Problem, maps: list[Relation], seeds: Mapping[Family, Sequence[Indices]], integrals: Sequence[Integral]
) -> tuple[Equations, dict[Integral, int], dict[Target, int]]:
    """The identities, the `maps` and the problem's relations, whose integrals must be among those given.

    With them come the unknowns of those integrals that are not zero, and of the preferred masters, which are lowest.
    """
    families, minus = problem.topology.families, problem.topology.kinematics.field(-1)
    alive = {integral for integral in integrals if not sectors(families[integral.family]).is_zero(integral.sector)}
    identities = identities_at(problem.topology, seeds, alive)
    given = {integral: unknown for unknown, integral in enumerate(identities.integrals) if integral in alive}
    sums, preferred = [], dict[Target, int]()
    for relation in [*maps, *problem.relations]:
        sums.append({integral: factor for integral, factor in relation.terms.items() if integral in alive})
        if relation.equals is not None:
            sums[-1][Integral("", (len(preferred),))] = minus
            preferred[relation.equals] = len(identities.integrals) + len(preferred)
    return identities.extended(sums), given, preferred


def _answer(
    problem: Problem, solution: Solution, given: Mapping[Integral, int], basis: Mapping[Target, int], point: Point
) -> dict[int, int]:
    """A random sum of the targets less their reductions, by unknown."""
    chance, answer, arithmetic = random.Random(0), dict[int, int](), Modular(point.prime)
    for integrals, masters in zip(problem.sums, solution, strict=True):
        if masters is not None:
            weight = chance.randrange(1, point.prime)
            own = {given[integral]: c.at(point) for integral, c in integrals.items() if integral in given}
            arithmetic.add_multiple(answer, weight, own)
            arithmetic.add_multiple(answer, -weight, {basis[master]: c for master, c in masters.items()})
    return answer


def _implying(equations: Equations, answer: dict[int, int], point: Point) -> Integers:
    """The equations that add up to the answer; none if it is no sum of them."""
    # The answer is the last row, with a column of its own that leads a mix only if all else in the row cancels.
    system = equations.at(point, [answer | {len(equations.integrals): 1}], after=1)
    rows = useful(system, np.arange(len(equations.starts)), 1)
    return np.flatnonzero(mix_of_last(system, rows, Modulus.of(point.prime))[:-1])
