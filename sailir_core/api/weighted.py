"""Putting the reduced parts of sums together again, with their weights and those of the masters."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache
from itertools import groupby, product

from sailir_core.arithmetic.collected import Monomial, collected, in_orders, summed
from sailir_core.arithmetic.factored import irreducible_factors
from sailir_core.arithmetic.rational import Field, Rational, Values, residue
from sailir_core.arithmetic.series import Series, by_powers
from sailir_core.errors import InputError, Pole
from sailir_core.family.family import EPS
from sailir_core.family.integral import Target
from sailir_core.formats.coefficient_text import coefficient_text
from sailir_core.formats.roots import radicand, rationalised, root_at, roots_among
from sailir_core.reduction.problem import Problem
from sailir_core.reduction.result import ROOT_TAKEN, Coefficient, Expansion
from sailir_core.reduction.special_values import pole
from sailir_core.reduction.values import ambiguous_eps, is_eps_ambiguous

Coefficients = Mapping[Target, Coefficient] | None


class Weights:
    """For coefficients in `field`, at the values `at`: as functions, as series, or modulo a prime."""

    def __init__(self, problem: Problem, at: Values, field: Field, series: Expansion | None, prime: int | None) -> None:
        self.problem, self.at, self.field, self.series, self.prime = problem, at, field, series, prime
        names = {name for x in (*problem.weights.values(), *problem.master_weights.values()) for name in x.used}
        if EPS in names and EPS not in field.symbols and is_eps_ambiguous(at):
            raise ambiguous_eps(at)
        self.roots: dict[str, str] = {}  # as in `Result`
        self._ratio, self._root = cache(self._ratio_at), cache(self._root_at)
        # A symbol in a denominator such as s - MZ2 stays inside the functions, where that can cancel.
        factors = (x for weight in problem.weights.values() for x, _ in irreducible_factors(weight.denominator)[1])
        self.inside = {name for x in factors if len(x) > 1 for name in Rational(x, x**0).used}.difference(
            roots_among(names)
        )
        own = {problem.weights.get(row): target for row, target in enumerate(problem.targets)}
        ratios = [self._checked(target, weight, None) for weight, target in own.items()]
        for above, below in product(own, problem.master_weights.values()):
            with suppress(InputError, Pole):  # It matters only if the target turns out to need this master.
                ratios.append(self._checked(own[above], above, below))
        self.names = field.widened(name for ratio in ratios for m, x in ratio.items() for name in (*dict(m), *x.used))
        # A pole in a weight takes further orders of what it multiplies.
        poles = (
            min(by_powers(field.holding(x).denominator, series.symbol)) for r in ratios for x in r.values() if series
        )
        self.depth = max(poles, default=0)

    def combined(self, solved: Sequence[Coefficients]) -> Iterator[tuple[Target, Coefficients]]:
        problem = self.problem
        if not problem.weights and not problem.master_weights:
            yield from zip(problem.targets, solved, strict=True)
            return
        for target, group in groupby(range(len(solved)), problem.targets.__getitem__):
            rows, totals = list(group), defaultdict[Target, dict[Monomial, Coefficient]](dict)
            for row in rows:
                for master, value in (solved[row] or {}).items():
                    ratio = self._checked(target, problem.weights.get(row), problem.master_weights.get(master))
                    own = totals[master]
                    for monomial, x in ratio.items():
                        term = value if x == 1 else self._times(value, x)
                        own[monomial] = own[monomial] + term if monomial in own else term
            values = ((master, self._total(own)) for master, own in totals.items() if own)
            failed = any(solved[row] is None for row in rows)
            yield target, None if failed else {master: x for master, x in values if x or self.series}

    def _checked(self, target: Target, above: Rational | None, below: Rational | None) -> dict[Monomial, Rational]:
        try:
            ratio = self._ratio(above, below)
            if self.prime and (left := [name for m, x in ratio.items() for name in (*dict(m), *x.used)]):
                advice = "leave out the prime" if roots_among(left[:1]) else "give it with --at"
                raise InputError(f"a result modulo a prime needs a rational value for {left[0]}: {advice}")
            for x in ratio.values() if self.prime else ():
                self._times(1, x)
        except ZeroDivisionError:
            raise pole(target, self.at) from None
        return ratio

    def _ratio_at(self, above: Rational | None, below: Rational | None) -> dict[Monomial, Rational]:
        ratio = self.field(1) * (above or 1) / (below or 1)
        roots = {name: self._root(name) for name in roots_among(ratio.used)}
        ratio = self.field.holding(rationalised(ratio.substituted({**self.at, **roots})))
        terms = collected(ratio, [name for name in ratio.symbols[len(self.field.symbols) :] if name not in self.inside])
        return {monomial: self.field.holding(x) for monomial, x in terms.items()}

    def _root_at(self, name: str) -> Rational:
        try:
            root = root_at(name, self.at, self.field, self.problem.topology.kinematics.field.symbols)
        except ZeroDivisionError:
            raise InputError(f"the square root {name} has a pole at these values") from None
        if not roots_among(root.used) and (root.used or (root.number() or 0) < 0):
            self.roots[name] = coefficient_text(root)
            negative = f"At these values, {name} is negative, as its expression in them is."
            self.problem.session.monitor.note(ROOT_TAKEN.format(name, self.roots[name]) if root.used else negative)
        if self.series and any(self.series.symbol in radicand(new).used for new in roots_among(root.used)):
            raise InputError(f"{name} cannot be expanded, since it depends on {self.series.symbol}")
        return root

    def _times(self, value: Coefficient, x: Rational) -> Coefficient:
        if isinstance(value, Rational):
            return value * x
        number = x.number()
        assert self.prime and number is not None
        return value * residue(number, self.prime)

    def _total(self, terms: Mapping[Monomial, Coefficient]) -> Coefficient:
        if self.prime:
            assert isinstance(terms[()], int)
            return terms[()] % self.prime
        functions = {monomial: x for monomial, x in terms.items() if isinstance(x, Rational)}
        if not self.series:
            return summed(self.names, functions)
        orders = defaultdict[int, dict[Monomial, Rational]](dict)
        for monomial, x in functions.items():
            for order, term in (x if isinstance(x, Series) else Series.of(x, *self.series)).terms.items():
                if order <= self.series.order:
                    orders[order][monomial] = term
        return in_orders(self.names, self.series.symbol, orders)
