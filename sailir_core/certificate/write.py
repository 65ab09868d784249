"""Writing a certificate: a sweep of the claims gives the weights of its maps and syzygies. Plans are mixed anew."""

import json
from collections import defaultdict
from collections.abc import Callable, Generator, Iterable, Iterator
from functools import partial
from operator import add
from typing import Any

from flint import fmpz_mat, nmod_mat

from sailir_core.arithmetic.montgomery import Modulus
from sailir_core.arithmetic.rational import Point
from sailir_core.basis.basis import places
from sailir_core.basis.relations import Relation
from sailir_core.certificate.check import FORMAT, FORMAT_VERSION, Proof
from sailir_core.certificate.ledger import Ledger, pack
from sailir_core.errors import Singular
from sailir_core.family.family import Family, Topology
from sailir_core.family.integral import Combination, Indices, Integral, lines_of
from sailir_core.family.momentum_maps import MomentumMap
from sailir_core.family.renamings import Renaming
from sailir_core.family.sectors import sectors
from sailir_core.family.symmetries import by_family
from sailir_core.formats.coefficient_text import coefficient_text
from sailir_core.formats.export.json import reduction_json, sums_json
from sailir_core.reduction.problem import Problem
from sailir_core.reduction.result import Result
from sailir_core.sweep.passes import Method, Pass, Record
from sailir_core.sweep.session import TAPE_REPLAYS, Session
from sailir_core.sweep.sums import lanes_of, reduce_sums
from sailir_core.sweep.sweep import Sweep
from sailir_core.tape.graph import Recurrence

Step = list[Any]
MAX_HELD = 100_000  # seeds whose weights are gathered before they are written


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


def write_certificate(topology: Topology, problem: Problem, result: Result) -> Iterator[str]:
    """The problem's families are those of the topology, or what the result's values make of them."""
    relations = [relation for relation in problem.relations if relation.equals is None]
    named = [*result.masters, *(reduction.target for reduction in result.reductions)]
    used = [i for target in named for i in ([target] if isinstance(target, Integral) else dict(target.terms))]
    used += [integral for relation in relations for integral in relation.terms]
    reached = problem.session.symmetries.reached(places(problem.topology, used))
    header = {"format": FORMAT, "format_version": FORMAT_VERSION, "prime": result.prime}
    header |= {"at": {name: str(value) for name, value in result.at.items()}, "sums": sums_json(named)}
    header |= setting_of(topology, {integral.family for integral in used} | {family.name for family, _ in reached})
    header["null_vectors"] = [[*map(coefficient_text, vector)] for vector in problem.topology.kinematics.null_vectors]
    claims = [reduction_json(reduction) for reduction in result.reductions]
    yield from (json.dumps(part) + "\n" for part in [header, *claims])
    prover = Prover(problem.session._replace(replays=TAPE_REPLAYS), problem.topology, Proof(header, claims))
    for _ in range(prover.proof.rounds):
        yield from (json.dumps(step, separators=(",", ":")) + "\n" for step in prover.round(relations))


class Prover:
    """Keeps the checker's own ledgers, and finds the steps that empty them."""

    def __init__(self, session: Session, topology: Topology, proof: Proof) -> None:
        self.session, self.topology, self.proof = session, topology, proof
        self.point = Point(proof.values, proof.prime)
        self.dropped: set[tuple[str, int]] = set()

    def round(self, relations: list[Relation]) -> Iterator[Step]:
        self.proof.open_round()
        yield from self._taken(self._relations(relations))
        # One sweep is enough, unless a plan has a spare action and is mixed otherwise here than in the sweep.
        while (yield from self._sweep()):
            pass
        self.proof.close_round()
        yield ["end"]

    def _taken(self, steps: Iterable[Step]) -> Iterator[Step]:
        for step in steps:
            self.proof.take(step)
            yield step

    def _left(self) -> Combination:
        field, ledgers = self.topology.kinematics.field, self.proof.ledgers.items()
        return {Integral(name, own.indices(key)): field(own.terms[key]) for name, own in ledgers for key in own.left()}

    def _relations(self, relations: list[Relation]) -> Iterator[Step]:
        """The multiples of the relations that cancel what the sweep alone would leave."""
        if not relations:
            return
        prime, sums = self.point.prime, [*(relation.terms for relation in relations), self._left()]
        rows = reduce_sums(self.session, self.topology, sums, self.point)
        masters = {master for row in rows for master in row}
        weights = _solve([[row.get(master, 0) for row in rows] for master in masters], len(relations), prime)
        for relation, weight in zip(relations, weights, strict=True):
            source, symmetry = next(iter(relation.terms)), relation.symmetry
            if weight and isinstance(symmetry, MomentumMap):
                yield _map_step(symmetry, [[source.indices, weight]])
            elif weight and isinstance(symmetry, Renaming):
                ratios = ([] if ratio == 1 else [coefficient_text(ratio)] for ratio in symmetry.ratios())
                lines = [[old + 1, new + 1, *ratio] for (old, new), ratio in zip(symmetry.lines, ratios, strict=True)]
                yield ["symmetry", source.family, list(source.indices), symmetry.image.name, lines, weight]
            for share, identity, seed in relation.instances if weight else ():
                yield ["identities", seed.family, list(seed.indices), [[identity, weight * share % prime]]]

    def _sweep(self) -> Generator[Step, None, bool]:
        """Lowers what the ledgers hold, and says whether there was anything to lower."""
        for family, met in by_family(places(self.topology, self._left())).items():
            yield from self._zeros(family, set(met))
        if not (left := self._left()):
            return False
        swept = Sweep(self.session, self.point, lanes_of(self.topology, [left], self.point), Record.PROOF).run()
        lowered = False
        for done, made in enumerate(Pass.of(stored.get()) for stored in swept.passes):
            family, report = (
                swept.families[made.family],
                partial(self.session.monitor.report, "certify", done, len(swept.passes)),
            )
            report()
            yield from self._zeros(family, {made.sector ^ 1 << line for line in lines_of(made.sector)})
            for step in (
                self._episodes(family, made, report) if made.method == Method.EPISODES else self._at_once(family, made)
            ):
                lowered = True
                yield step
        return lowered

    def _at_once(self, family: Family, made: Pass) -> Iterator[Step]:
        rows, weights = made.written[0].tolist(), Modulus.of(self.point.prime).decode(made.written[1])
        pairs = [(row, weight) for row, weight in zip(rows, weights, strict=True) if weight]
        if symmetry := self.session.symmetries.onto(family, made.sector):
            return self._taken(
                [_map_step(symmetry, [[row, self.point.prime - weight] for row, weight in pairs])] if pairs else []
            )
        held = defaultdict[Indices, dict[int, int]](dict)
        for (identity, *seed), weight in pairs:
            held[tuple(seed)][identity] = weight
        return self._taken(_emptied(family, held))

    def _episodes(self, family: Family, made: Pass, report: Callable[[], None]) -> Iterator[Step]:
        ledger, block, held = self.proof.ledgers[family.name], made.block, dict[Indices, dict[int, int]]()
        mixers = [Mixer(recurrence, ledger) for recurrence in made.recurrences]
        for indices, number in zip(block.indices[::-1, : family.size].tolist(), block.recurrences[::-1], strict=True):
            report()
            for seed, weights in mixers[number].cancelling(tuple(indices)):
                ledger.add_identities(seed, weights)
                totals = held.setdefault(seed, {})
                for identity, weight in weights:
                    totals[identity] = (totals.get(identity, 0) + weight) % ledger.prime
            if len(held) > MAX_HELD:
                yield from _emptied(family, held)
        yield from _emptied(family, held)

    def _zeros(self, family: Family, met: set[int]) -> Iterator[Step]:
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


def _map_step(symmetry: MomentumMap, weights: list[list[Any]]) -> Step:
    momenta = [[*map(str, row)] for row in symmetry.momenta]
    return ["map", symmetry.renaming.source.name, symmetry.renaming.image.name, momenta, weights]


def _emptied(family: Family, held: dict[Indices, dict[int, int]]) -> Iterator[Step]:
    for seed, totals in held.items():
        if weights := [entry for entry in totals.items() if entry[1]]:
            yield ["identities", family.name, seed, weights]
    held.clear()


class Mixer:
    """One plan's equations: every integral of the sector that the plan's rule does not hold must cancel."""

    def __init__(self, recurrence: Recurrence, ledger: Ledger) -> None:
        self.ledger, still = ledger, pack([0] * ledger.size)
        self.actions = [(identity, tuple(offset)) for identity, *offset in recurrence.actions.tolist()]
        children = {pack(shift) - still for shift in recurrence.shifts.tolist()}
        # By shift from the target: (action, line, offset, c) for a term c * (the line's index + offset).
        self.obstacles: dict[int, list[tuple[int, int, int, int]]] = {}
        for action, (identity, offset) in enumerate(self.actions):
            seed = pack(offset) - still
            for up, shift, coefficient in ledger.identities[identity]:
                if seed + shift not in children:
                    self.obstacles.setdefault(seed + shift, []).append((action, up, (*offset, 0)[up], coefficient))

    def cancelling(self, target: Indices) -> Iterator[tuple[Indices, list[tuple[int, int]]]]:
        """Seeds, each with weights of identities, that take the target out of the ledger."""
        key, ledger, factors = pack(target), self.ledger, (*target, 1)
        if key not in ledger.terms:
            return
        equations = []
        for shift, terms in self.obstacles.items():
            if (key + shift) & ledger.signs == key & ledger.signs:
                row = [0] * len(self.actions) + [0 if shift else ledger.terms[key]]
                for action, up, offset, coefficient in terms:
                    row[action] += coefficient * (factors[up] + offset)
                equations.append(row)
        by_offset: dict[Indices, list[tuple[int, int]]] = {}
        for (identity, seed), weight in zip(
            self.actions, _solve(equations, len(self.actions), ledger.prime), strict=True
        ):
            if weight:
                by_offset.setdefault(seed, []).append((identity, weight))
        yield from ((tuple(map(add, target, offset)), weights) for offset, weights in by_offset.items())


def _solve(equations: list[list[int]], unknowns: int, prime: int) -> list[int]:
    """Values at which each row's last entry, plus the others times the values, is zero."""
    if not equations:
        return [0] * unknowns
    solutions, count = nmod_mat(equations, prime).nullspace()
    if not count or not solutions[unknowns, count - 1]:
        raise Singular
    scale = pow(int(solutions[unknowns, count - 1]), -1, prime)
    return [int(solutions[unknown, count - 1]) * scale % prime for unknown in range(unknowns)]
