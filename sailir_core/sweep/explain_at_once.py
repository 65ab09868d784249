"""Writes out the rule that a layer or a map gives one integral, for people to look at."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from math import comb
from typing import Any

import numpy as np

from sailir_core.arithmetic.rational import Rational
from sailir_core.episode.exact_terms import Exact, TooLong, readable
from sailir_core.episode.explain import ordered
from sailir_core.episode.sector import coefficients
from sailir_core.episode.steps import Episode, Lowered, Step
from sailir_core.family.family import Family
from sailir_core.family.integral import Indices, sector_of
from sailir_core.family.momentum_maps import momentum_map
from sailir_core.family.order import Order
from sailir_core.family.renamings import Renaming
from sailir_core.family.sectors import sectors
from sailir_core.sweep.mapping import map_rules, terms_of_map
from sailir_core.syzygy.layer import Layer
from sailir_core.syzygy.layer_rules import layer_rules
from sailir_core.syzygy.solution import best_solution
from sailir_core.syzygy.syzygies import by_degree
from sailir_core.tape.circuit import FIRST_LOAD, INVERSE, LOAD, MINUS_ONE, ONE, ZERO
from sailir_core.tape.rules import Rules

MAX_TERMS, MAX_INTEGRALS = 2_000_000, 20_000  # of a layer's system; and of those up to the rank of one that is shown


def explain_layer(family: Family, lowered: Lowered, at: Mapping[str, Fraction]) -> Episode:
    """The layer is solved again, for this integral alone."""
    target = lowered.integral.indices
    layer = Layer(family, tuple(max(index, 0) for index in target))
    if comb(len(layer.numerators) + lowered.integral.rank, lowered.integral.rank) > MAX_INTEGRALS:
        raise TooLong
    asked, masters = layer.numerator_powers([target]), layer.numerator_powers(lowered.masters)
    solution = best_solution(by_degree(layer, MAX_TERMS), asked, masters, MAX_TERMS)
    if not (made := solution and layer_rules(solution, MAX_TERMS)) or made.rules.roots[0] >= len(made.rules.starts) - 1:
        raise TooLong
    return _episode(family, lowered, made.rules, coefficients(family), at)


def explain_map(family: Family, image: Family, lowered: Lowered, at: Mapping[str, Fraction]) -> Episode:
    if comb(family.size + lowered.integral.rank, family.size) > MAX_INTEGRALS:
        raise TooLong
    symmetry = momentum_map(Renaming(family, image, lowered.lines))
    assert symmetry
    terms = terms_of_map(symmetry)
    rules = map_rules(symmetry, terms, np.array([lowered.integral.indices], np.int8))
    momenta = tuple(tuple(map(Fraction, row)) for row in symmetry.momenta)
    return replace(_episode(image, lowered, rules, terms.factors, at), momenta=momenta)


def _episode(
    family: Family, lowered: Lowered, rules: Rules, inputs: Sequence[Rational], at: Mapping[str, Fraction]
) -> Episode:
    circuit, count, field = rules.circuit.tolist(), len(rules.starts) - 1, family.kinematics.field
    starts, edges = rules.starts.tolist(), [*zip(rules.children.tolist(), rules.factors.tolist(), strict=True)]
    needed = {factor for _, factor in edges}
    for row in range(len(circuit) - 1, FIRST_LOAD - 1, -1):
        if row in needed and circuit[row][1] != LOAD:
            needed.update(circuit[row][: 1 if circuit[row][1] == INVERSE else 4])

    def expressions(exact: Exact) -> Iterator[Mapping[Indices, Any]]:
        values = {row: exact.of(field(number)) for row, number in ((ZERO, 0), (ONE, 1), (MINUS_ONE, -1))}
        for row in sorted(needed - values.keys()):
            a, b, c, d = circuit[row]
            if b == LOAD:
                values[row] = exact.of(inputs[a]) * (1 + d)
            elif b == INVERSE:
                values[row] = exact.inverse(values[a])
            else:
                values[row] = exact.muladd(values[a], values[b], values[c] and exact.muladd(values[c], values[d]))
        nodes = {int(rules.roots[0]): values[ONE]}
        for rule in reversed(range(count)):
            share = nodes.pop(rule, None)
            for child, factor in edges[starts[rule] : starts[rule + 1]] if share else ():
                nodes[child] = exact.muladd(share, values[factor], nodes.get(child, 0))
        terms = {tuple(rules.leaves[node - count].tolist()): value for node, value in nodes.items() if value}
        yield {indices: value for indices, value in terms.items() if not sectors(family).is_zero(sector_of(indices))}

    [terms], target = readable(expressions, at), lowered.integral.indices
    step = Step(target, "", target, ordered(terms, Order.plain(family.size)), (0, 0))
    return Episode(lowered.integral, None, "", False, target, (step,), at)
