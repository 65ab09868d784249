"""Writing a certificate: a sweep of the claims gives the weights of its maps and syzygies. Plans are mixed anew."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from flint import fmpz_mat, nmod_mat

from sailir_core.arithmetic.montgomery import Modulus
from sailir_core.arithmetic.rational import Field, Point, Rational
from sailir_core.basis.basis import places
from sailir_core.basis.relations import Relation
from sailir_core.certificate.check import FORMAT, FORMAT_VERSION, Proof
from sailir_core.errors import Singular
from sailir_core.family.family import Family, Topology
from sailir_core.family.integral import Combination, Indices, Integral, lines_of
from sailir_core.family.momentum_maps import MomentumMap
from sailir_core.family.renamings import Renaming
from sailir_core.family.sectors import sectors
from sailir_core.family.symmetries import by_family
from sailir_core.formats.coefficient_text import coefficient_text
from sailir_core.formats.export.json import reduction_json, sums_json, values_json
from sailir_core.formats.roots import dependent_roots, root_at, roots_among
from sailir_core.reduction.problem import Problem
from sailir_core.reduction.result import Result
from sailir_core.sweep.passes import Method, Pass, Record
from sailir_core.sweep.reduce_sums import lanes_of
from sailir_core.sweep.session import TAPE_REPLAYS, Session
from sailir_core.sweep.sweep import Sweep

ProofStep = list[Any]
MAX_HELD = 100_000  # actions that are gathered by their seeds before they are written


def setting_of(topology: Topology, names: set[str]) -> dict[str, Any]:
    """The part of the header that says what the integrals are."""
    return {
        "symbols": list(topology.kinematics.field.symbols),
        "legs": list(topology.kinematics.legs),
        "gram": [[coefficient_text(entry) for entry in row] for row in topology.kinematics.gram],
        "families": {name: _family_json(family) for name, family in topology.families.items() if name in names},
    }


def _family_json(family: Family) -> dict[str, Any]:
    lines = [
        {
            "products": [coefficient_text(line.products.get(pair, 0)) for pair in family.pairs],
            "constant": coefficient_text(line.constant),
        }
        for line in family.lines
    ]
    cut = [line + 1 for line in lines_of(family.cut)]
    return {"loops": list(family.loops), "lines": lines, "cut": cut, "zero_sectors": sorted(family.zero_sectors)}


def write_certificate(topology: Topology, problem: Problem, result: Result, exact: Result) -> Iterator[str]:
    """The problem's families are those of the topology, or what the result's values make of them.

    `exact` is the same result, without any expansion.
    """
    relations = [relation for relation in problem.relations if relation.equals is None]
    named = [*result.masters, *(reduction.target for reduction in result.reductions)]
    used = [i for target in named for i in ([target] if isinstance(target, Integral) else dict(target.terms))]
    used += [integral for relation in relations for integral in relation.terms]
    reached = problem.session.symmetries.reached(places(problem.topology, used))
    header: dict[str, Any] = {"format": FORMAT, "format_version": 2, "prime": result.prime}  # unless it needs more
    header |= {"at": values_json(result.at), "sums": sums_json(named)}
    header |= setting_of(topology, {integral.family for integral in used} | {family.name for family, _ in reached})
    header["null_vectors"] = [[*map(coefficient_text, vector)] for vector in problem.topology.kinematics.null_vectors]
    claims = [reduction_json(reduction) for reduction in result.reductions]
    if result.further or any(isinstance(value, Rational) for value in result.at.values()):
        header |= {"format_version": FORMAT_VERSION, **_further(topology.kinematics.field, result)}
    if result.series:
        header["series"], rules = result.series._asdict(), {rule.target: rule for rule in exact.reductions}
        for claim, reduction in zip(claims, result.reductions, strict=True):
            claim["exact"] = reduction_json(rules.get(reduction.target, reduction))["terms"]
    yield from (json.dumps(part) + "\n" for part in [header, *claims])
    prover = Prover(problem.session._replace(replays=TAPE_REPLAYS), problem.topology, Proof(header, claims))
    for _ in range(prover.proof.rounds):
        yield from (json.dumps(step, separators=(",", ":")) + "\n" for step in prover.round(relations))


def _further(own: Field, result: Result) -> dict[str, Any]:
    """The further symbols, and what the values make of the square roots among them."""
    field = own.widened(result.further)
    values = {name: root_at(name, result.at, field, own.symbols) for name in roots_among(result.further)}
    left = {name for value in values.values() for name in roots_among(value.used)}
    rational = {name: coefficient_text(x) for name, x in values.items() if not roots_among(x.used)}
    related = map(coefficient_text, dependent_roots(field.widened(left), left).values())
    further = [*result.further, *sorted(left.difference(result.further))]
    return {"further": further, "roots": [*rational.values(), *related], "signed_roots": rational}


class Prover:
    """Keeps the checker's own ledgers, and finds the steps that empty them."""

    def __init__(self, session: Session, topology: Topology, proof: Proof) -> None:
        self.session, self.topology, self.proof = session, topology, proof
        self.point = Point(proof.values, proof.prime)
        self.dropped: set[tuple[str, int]] = set()

    def round(self, relations: list[Relation]) -> Iterator[ProofStep]:
        self.proof.open_round()
        for some in ([], relations, []):  # The first sweep leaves masters, the second zero sectors.
            for family, met in by_family(places(self.topology, self._left())).items():
                yield from self._zeros(family, set(met))
            if left := self._left():
                yield from self._sweep(left, some)
        self.proof.close_round()
        yield ["end"]

    def _taken(self, steps: Iterable[ProofStep]) -> Iterator[ProofStep]:
        for step in steps:
            self.proof.take(step)
            yield step

    def _left(self) -> Combination:
        field, ledgers = self.topology.kinematics.field, self.proof.ledgers.items()
        return {Integral(name, own.indices(key)): field(own.terms[key]) for name, own in ledgers for key in own.left()}

    def _sweep(self, left: Combination, relations: list[Relation]) -> Iterator[ProofStep]:
        """Lowers what is left, plus the multiples of the relations that cancel its masters.

        What a sum leaves depends on its rules, up to those relations. So one sweep finds the multiples and the rules.
        """
        sums, modulus = [*(relation.terms for relation in relations), left], Modulus.of(self.point.prime)
        swept = Sweep(self.session, self.point, lanes_of(self.topology, sums, self.point), Record.PROOF).run()
        shares = np.array(
            [*_solve([*swept.left.values()] if relations else [], len(relations), modulus.prime), 1], object
        )
        for relation, weight in zip(relations, shares, strict=False):
            yield from self._taken(_relation_steps(relation, weight, modulus.prime) if weight else ())
        for done, made in enumerate(Pass.of(stored.get()) for stored in swept.passes):
            family = swept.families[made.family]
            yield from self._zeros(family, {made.sector ^ 1 << line for line in lines_of(made.sector)})
            rows, lanes = made.written
            for some in (slice(first, first + MAX_HELD) for first in range(0, len(rows), MAX_HELD)):
                self.session.monitor.report("certify", done, len(swept.passes))
                weights = modulus.decode(lanes[some, shares != 0].astype(object) @ shares[shares != 0])
                yield from self._taken(self._steps(family, made, zip(rows[some].tolist(), weights, strict=True)))

    def _steps(self, family: Family, made: Pass, weights: Iterable[tuple[list[int], int]]) -> Iterable[ProofStep]:
        """From the weight of each integral that is mapped, or of each action."""
        pairs = [(row, weight) for row, weight in weights if weight]
        if made.method == Method.SYMMETRY and (symmetry := self.session.symmetries.onto(family, made.sector)):
            return [_map_step(symmetry, [[row, self.point.prime - weight] for row, weight in pairs])] if pairs else []
        held = defaultdict[Indices, list[tuple[int, int]]](list)
        for (identity, *seed), weight in pairs:
            held[tuple(seed)].append((identity, weight))
        return (["identities", family.name, seed, own] for seed, own in held.items())

    def _zeros(self, family: Family, met: set[int]) -> Iterator[ProofStep]:
        polynomial = sectors(family)
        for sector in sorted(met):
            if polynomial.vanishes(sector) and (family.name, sector) not in self.dropped:
                self.dropped.add((family.name, sector))
                # A rescaling under which all monomials of U + F have the same degree, and not zero.
                rows = [[*powers, -1] for powers in polynomial.powers[polynomial.monomials(sector)].tolist()]
                scalings = fmpz_mat(rows).nullspace()[0].transpose().tolist() if rows else []
                *powers, degree = map(int, next((s for s in scalings if s[-1]), [0] * (family.size + 1)))
                self.proof.take(step := ["zero", family.name, sector, degree, powers])
                yield step


def _relation_steps(relation: Relation, weight: int, prime: int) -> Iterator[ProofStep]:
    source, symmetry = next(iter(relation.terms)), relation.symmetry
    if isinstance(symmetry, MomentumMap):
        yield _map_step(symmetry, [[source.indices, weight]])
    elif isinstance(symmetry, Renaming):
        ratios = ([] if ratio == 1 else [coefficient_text(ratio)] for ratio in symmetry.ratios())
        lines = [[old + 1, new + 1, *ratio] for (old, new), ratio in zip(symmetry.lines, ratios, strict=True)]
        yield ["symmetry", source.family, list(source.indices), symmetry.image.name, lines, weight]
    for share, identity, seed in relation.instances:
        yield ["identities", seed.family, list(seed.indices), [[identity, weight * share % prime]]]


def _map_step(symmetry: MomentumMap, weights: list[list[Any]]) -> ProofStep:
    momenta = [[*map(str, row)] for row in symmetry.momenta]
    return ["map", symmetry.renaming.source.name, symmetry.renaming.image.name, momenta, weights]


def _solve(equations: list[list[int]], unknowns: int, prime: int) -> list[int]:
    """Values at which each row's last entry, plus the others times the values, is zero."""
    if not equations:
        return [0] * unknowns
    solutions, count = nmod_mat(equations, prime).nullspace()
    if not count or not solutions[unknowns, count - 1]:
        raise Singular
    scale = pow(int(solutions[unknowns, count - 1]), -1, prime)
    return [int(solutions[unknown, count - 1]) * scale % prime for unknown in range(unknowns)]
