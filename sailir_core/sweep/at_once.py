"""Passes that replace all their integrals at once: by a symmetry, or by solving a layer."""

from functools import cache

import numpy as np

from sailir_core.arithmetic.montgomery import Modulus
from sailir_core.arithmetic.rational import Point
from sailir_core.arithmetic.sparse import spans
from sailir_core.episode.keys import distinct
from sailir_core.episode.program import fill_registers
from sailir_core.episode.sector import numbers_at
from sailir_core.family.family import Family
from sailir_core.family.integral import MAX_LINES, Indices
from sailir_core.family.momentum_maps import MomentumMap
from sailir_core.sweep.mapping import map_rules, terms_of_map
from sailir_core.sweep.passes import Batch, PassOutcome, Record
from sailir_core.sweep.session import Session
from sailir_core.sweep.showing import show_layer, show_map
from sailir_core.syzygy.layer import Layer
from sailir_core.tape.graph import Block
from sailir_core.tape.rules import Rules, accumulate

_ONES = np.ones(MAX_LINES + 1, np.int64)  # for the indices, which a layer's circuit does not read


class AtOnce:
    """Like episodes, rules are evaluated both at the generic point and at the sweep's."""

    def __init__(self, session: Session, generic: Point, point: Point, record: Record) -> None:
        self.session, self.record, self._moduli = session, record, (Modulus.of(generic.prime), Modulus.of(point.prime))
        self.numbers = cache(lambda family: numbers_at(family, point))
        self._values = cache(
            lambda f: [f.at(p) * m.one % p.prime for p, m in zip((generic, point), self._moduli, strict=True)]
        )

    def mapped(self, symmetry: MomentumMap, batch: Batch) -> PassOutcome:
        indices, numbers = distinct(batch.indices)
        terms = terms_of_map(symmetry)
        rules = map_rules(symmetry, terms, indices)
        constants = np.array([(0, m.one, m.prime - m.one) for m in self._moduli])
        generic, here = np.hstack([constants, np.array([*map(self._values, terms.factors)]).T]).copy()
        outcome, _ = self._applied(rules._replace(roots=rules.roots[numbers]), (generic, here), batch, [])
        show_map(self.session.monitor, symmetry, indices)
        if self.record == Record.PROOF:
            weights = np.zeros((len(indices), batch.values.shape[1]), np.int64)
            accumulate(weights, numbers, batch.values, self._moduli)
            return outcome._replace(written=[indices, weights[:, 1:]])
        return outcome

    def solved(self, family: Family, powers: Indices, batch: Batch) -> tuple[PassOutcome, int] | None:
        """With the number of integrals that it lowers. It may hand back others of the layer.

        None if that fails, such as at a point where a pivot vanishes.
        """
        layer, plans = Layer(family, powers), self.session.plans
        masters = [m for m in plans.masters(family, layer.sector) if tuple(max(n, 0) for n in m) == powers]
        asked, standing = layer.numerator_powers(batch.indices), layer.numerator_powers(masters)
        if not (made := plans.layers.rules(layer, asked, standing, self.record == Record.PROOF)):
            return None
        rules, proof, numbers = made.rules, made.proof, self.numbers(family)
        registers = made.values, np.empty_like(made.values)
        if not fill_registers(rules.circuit, numbers, _ONES, 0 * _ONES, registers[1]):
            return None
        outcome, nodes = self._applied(rules, registers, batch, masters)
        self.session.monitor.count(made.lowered)
        show_layer(self.session.monitor, family, batch.indices, rules, masters)
        if proof:
            weights = proof.applied(nodes[: len(proof.roots)], registers, self._moduli)
            outcome = outcome._replace(written=[proof.leaves.copy(), weights[len(proof.roots) :, 1:].copy()])
        return outcome, made.lowered

    def _applied(
        self, rules: Rules, registers: tuple[np.ndarray, np.ndarray], batch: Batch, masters: list[Indices]
    ) -> tuple[PassOutcome, np.ndarray]:
        nodes, count = rules.applied(batch.values, registers, self._moduli), len(rules.starts) - 1
        rows = np.flatnonzero(nodes[count:, 0]).astype(np.int32)
        leaves = Batch(rules.leaves[rows], nodes[count + rows], count + rows)
        is_master = np.zeros(len(rows), np.bool_)
        for master in masters:
            is_master |= (leaves.indices == master).all(axis=1)
        written = self._block(rules, registers[1], nodes[:, 0] != 0) if self.record.keeps_rules else []
        return PassOutcome(rules.roots, len(nodes), leaves.part(is_master), leaves.part(~is_master), written), nodes

    def _block(self, rules: Rules, values: np.ndarray, is_live: np.ndarray) -> list[np.ndarray]:
        """As `Pass.written`. All the rules share one recurrence."""
        kept = np.flatnonzero(is_live[: len(rules.starts) - 1])
        starts, edges = spans(rules.starts, kept)
        outputs, factors = np.unique(rules.factors[edges], return_inverse=True)
        indices = np.ones((len(kept), MAX_LINES + 1), np.int8)
        block = Block(
            kept,
            0 * kept,
            indices,
            starts,
            rules.children[edges],
            factors.astype(np.int32),
            values[rules.factors[edges]],
        )
        if self.record < Record.CIRCUITS or not len(kept):
            return [*block]
        return [*block, rules.circuit.copy(), outputs.astype(np.int64)]
