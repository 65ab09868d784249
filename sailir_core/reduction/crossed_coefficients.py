"""Exact coefficients, rebuilt once for all the families that are crossings of one.

A target of a crossed family is one of the original's, with other invariants. So are the masters in its rule, and
those few integrals are then taken to the basis.
"""

import random
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from copy import copy
from fractions import Fraction
from functools import cache
from itertools import chain
from typing import Any

from sailir_core.arithmetic.factored import Factored
from sailir_core.arithmetic.rational import Field, Point, Values
from sailir_core.arithmetic.substitution import Product, Products, Substitution
from sailir_core.basis.basis import combination
from sailir_core.errors import Pole, Unlucky
from sailir_core.family.crossings import Crossing, symbols_in
from sailir_core.family.integral import Integral, Sum, Target
from sailir_core.family.renamings import Renaming
from sailir_core.reduction.crossed_families import Crossed, CrossedFamilies, with_targets
from sailir_core.reduction.exact_coefficients import Solved, exact_coefficients, unconfirmed_coefficients
from sailir_core.reduction.problem import Problem

# Of open invariants. With more, adding the polynomials of the change of basis takes longer than rebuilding the sums.
MAX_RATIOS = 2

ExactRules = dict[Target, dict[Target, Factored]]


class CrossedCoefficients:
    def __init__(self, problem: Problem, at: Values, field: Field | None = None) -> None:
        """As for `exact_coefficients`."""
        kinematics = problem.topology.kinematics
        self.problem, self.at, self.field = problem, at, field or kinematics.field
        self.families = CrossedFamilies(problem, self._suits)
        # Of the fixed invariants. It is None for one that is a function of others.
        self._numbers: dict[str, Any] = {
            name: self.field.of(value).number() for name, value in at.items() if name in kinematics.dimensions
        }

    def solve(self, expand: tuple[str, int] | None = None) -> Solved:
        """Series, and whatever crossings do not give or a sweep does not confirm, are reduced by themselves."""
        problem, known = self.problem, dict[Target, Any]()
        if usable := not expand and [
            each for each in self.families.found if each.originals and self._suits(each.crossing)
        ]:
            with suppress(Pole, ArithmeticError):
                known = self._confirmed(self._rules(usable))
        self.families.reduced |= {image.name: known[image] for image in known if isinstance(image, Sum)}
        if not known:
            return exact_coefficients(problem, self.at, self.field, expand)
        rest, rows = copy(problem), [row for row, target in enumerate(problem.targets) if target not in known]
        rest.targets, rest.sums = [problem.targets[row] for row in rows], [problem.sums[row] for row in rows]
        others = iter(exact_coefficients(rest, self.at, self.field) if rows else ())
        return [known[target] if target in known else next(others) for target in problem.targets]

    def _suits(self, crossing: Crossing) -> bool:
        """A crossing must leave the fixed invariants alone. But a single one is only a scale, and can be left open."""
        moved, scales = self._numbers.keys() & crossing.invariants, {name for name, x in self._numbers.items() if x}
        is_scale = moved == scales and len(scales) == 1 and not any(self.problem.topology.kinematics.values.values())
        source = crossing.renaming.source
        left_open = symbols_in(source, (1 << source.size) - 1) - self._numbers.keys()
        ratios = len(left_open) - (not scales)
        return ratios <= MAX_RATIOS and None not in self._numbers.values() and (is_scale or not moved)

    def _rules(self, usable: list[Crossed]) -> ExactRules:
        field, families, products = self.field, self.families, Products(self.field)
        moved = {name for each in usable for name in each.crossing.invariants}
        scale = {name: field(number) for name, number in self._numbers.items() if name in moved}
        own = {t: t for each in usable for t in families.targets[each.crossing.renaming.source.name]}
        images = [image for each in usable for image in each.images.values()]
        shared: list[Target] = [*dict.fromkeys(chain(own, *(each.originals.values() for each in usable)))]
        shared += images
        at = {name: value for name, value in self.at.items() if name not in scale}
        solved = unconfirmed_coefficients(with_targets(self.problem, shared, guided=True), at, field)
        rules: dict[Target, Any] = {t: terms for t, terms in zip(shared, solved, strict=True) if terms is not None}
        here, one = Substitution(products, scale), Product(Fraction(1), Counter(), products.one)
        found: ExactRules = {target: rules[target] for target in own if target in rules and not scale}
        found |= {image: rules[image] for image in images if not at}  # which tell the masters that are crossings
        parts = [_changed(own, rules, here, {master: {master: one} for master in families.masters})] * bool(scale)
        for crossing, originals, images_of in usable:
            values = {name: field.of(x.substituted(self._numbers)) for name, x in crossing.invariants.items()}
            change = {m: {n: here(x) for n, x in rules[i].items()} for m, i in images_of.items() if i in rules}
            parts.append(_changed(originals, rules, Substitution(products, scale | values), change, crossing.renaming))
        for target, terms in chain(*parts):
            self.problem.session.monitor.report("reconstruct", len(found), len(self.problem.targets))
            found[target] = terms
        return found

    def _confirmed(self, rules: ExactRules) -> ExactRules:
        """By a sweep of a random sum of the targets, which knows of no crossing, at a new prime and point."""
        problem = self.problem
        problem.session.monitor.report("confirm", 0, len(rules))
        witness = Point.drawn(self.field.symbols, 62, (problem.seed, self.at, "crossings"))
        prime, chance, total = witness.prime, random.Random(witness.prime), Counter[Target]()
        placed = {**witness.values, **{name: self.field.of(x).at(witness) for name, x in self.at.items()}}
        weights, at = {target: chance.randrange(1, prime) for target in rules}, [*placed.values()]
        residue = cache(lambda factor, power: pow(int(factor.polynomial(*at)), power, prime))
        for target, terms in rules.items():
            for master, value in terms.items():
                share = weights[target] * value.constant.numerator * pow(value.constant.denominator, -1, prime)
                for factor, power in value.factors:
                    share = share * residue(factor, power) % prime
                total[master] = (total[master] + share) % prime
        mixed = tuple(
            (integral, factor * weight)
            for target, weight in weights.items()
            for integral, factor in combination(problem.topology, target).items()
        )
        if with_targets(problem, [Sum("(crossed)", mixed)]).solve(Point(placed, prime)) != [dict(+total)]:
            raise Unlucky
        return rules


def _changed(
    originals: Mapping[Integral, Integral],
    rules: ExactRules,
    substitution: Substitution,
    change: Mapping[Target, Mapping[Target, Product]],
    renaming: Renaming | None = None,
) -> Iterator[tuple[Target, dict[Target, Factored]]]:
    """Each target with its original's rule, in other invariants and masters. One with an unknown master is left out."""
    totals = dict[tuple[object, ...], Factored | None]()  # Equal coefficients are one object, and stay so.
    for target, original in originals.items():
        if original in rules and rules[original].keys() <= change.keys():
            pairs, terms = defaultdict[Target, list[tuple[Factored, Product]]](list), {}
            for master, value in rules[original].items():
                for other, share in change[master].items():
                    pairs[other].append((value, share))
            # The two families may write a line with other signs or factors.
            factor = (renaming and renaming.factor(original.indices).number()) or Fraction(1)
            for master, some in pairs.items():
                if (key := (factor, *map(id, chain(*some)))) not in totals:
                    scaled = [(substitution(x), b._replace(constant=b.constant / factor)) for x, b in some]
                    totals[key] = substitution.products.total(scaled)
                if total := totals[key]:
                    terms[master] = total
            yield target, terms
