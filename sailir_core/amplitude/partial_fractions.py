"""Splits a product of linearly dependent propagators into products of independent ones."""

from functools import cache
from typing import NamedTuple

from sailir_core.amplitude.integrands import LinePowers
from sailir_core.amplitude.propagators import Loops, Propagator
from sailir_core.arithmetic.echelon import echelon
from sailir_core.arithmetic.limited import LimitedArithmetic
from sailir_core.arithmetic.rational import Rational
from sailir_core.errors import InputError

MAX_PRODUCTS = 100_000  # on the way from one product to its partial fractions


class One(NamedTuple):
    """1 = the sum of factor * line, over `raised` if there is one."""

    factors: dict[Propagator, Rational]
    raised: Propagator | None


class PartialFractions:
    def __init__(self, loops: Loops, arithmetic: LimitedArithmetic) -> None:
        self.loops, self.arithmetic = loops, arithmetic
        self._one, self._split = cache(self._first_relation), cache(self._fractions)

    def __call__(self, powers: LinePowers) -> list[tuple[LinePowers, Rational]]:
        """Those that lack a cut line are left out."""
        if not self._one(frozenset(powers)):
            return [(powers, self.loops.kinematics.field(1))]
        return self._split(frozenset(powers.items()))

    def _fractions(self, start: frozenset[tuple[Propagator, int]]) -> list[tuple[LinePowers, Rational]]:
        """The same lines always meet the same relation, which therefore removes one of them in the end."""
        waiting, done, count = {start: self.loops.kinematics.field(1)}, dict[frozenset, Rational](), 0
        while waiting:
            if (count := count + len(waiting)) > MAX_PRODUCTS:
                raise InputError("dependent propagators have powers too high for partial fractions")
            before, waiting = waiting, {}
            for key, coefficient in before.items():
                if not (one := self._one(frozenset(powers := dict(key)))):
                    self._add(done, key, coefficient)
                    continue
                if one.raised:
                    powers[one.raised] += 1
                for line, factor in one.factors.items():
                    if powers[line] > 1 or not line.cut:
                        lowered = frozenset(each for each in (powers | {line: powers[line] - 1}).items() if each[1])
                        self._add(waiting, lowered, self.arithmetic.multiply(coefficient, factor))
        return [(dict(key), coefficient) for key, coefficient in done.items() if coefficient]

    def _add(self, total: dict[frozenset, Rational], key: frozenset, value: Rational) -> None:
        total[key] = self.arithmetic.add(total[key], value) if key in total else value

    def _first_relation(self, present: frozenset[Propagator]) -> One | None:
        propagators = sorted(present)
        if len(kept := self.loops.independent([each.line for each in propagators])) == len(propagators):
            return None
        last = next(place for place in range(len(propagators)) if place not in kept)
        some, zero = propagators[: last + 1], self.loops.kinematics.field(0)
        matrix = [[each.line.products.get(pair, zero) for each in some] for pair in self.loops.pairs]
        rows, _ = echelon(matrix, last, self.arithmetic)
        factors = {each: row[last] for each, row in zip(some[:last], rows, strict=False) if row[last]}
        factors[some[last]] = zero - 1
        if constant := sum((factor * each.line.constant for each, factor in factors.items()), zero):
            return One({each: factor / constant for each, factor in factors.items()}, None)
        uncut = [each for each in factors if not each.cut]
        if len(uncut) < 2 or (len(uncut) == len(factors) and all((x.number() or 0) < 0 for x in factors.values())):
            lines = ", ".join(self.loops.text(each.line) + " (cut)" * each.cut for each in factors)
            raise InputError(f"the propagators {lines:.250} pinch each other, so their product has no meaning")
        own = -factors.pop(uncut[0])
        return One({each: factor / own for each, factor in factors.items()}, uncut[0])
