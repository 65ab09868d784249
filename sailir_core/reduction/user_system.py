"""A user's own equations. They are solved once at a point, as a tape, from which the coefficients are rebuilt."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

import numpy as np

from sailir_core.arithmetic.elimination import Modular
from sailir_core.arithmetic.rational import Field, Point, Rational, digest
from sailir_core.errors import Singular, Unlucky
from sailir_core.family.family import Topology
from sailir_core.family.integral import Integral, Sum, Target
from sailir_core.reconstruct.functions import rational_functions
from sailir_core.reconstruct.sampling import Sampler
from sailir_core.reduction.confirmation import CHECK_BITS, persistently
from sailir_core.reduction.laporta_solver import record_solution
from sailir_core.reduction.linear_equations import Equations, random_sum
from sailir_core.reduction.problem_tape import tape_of
from sailir_core.sweep.monitor import Monitor
from sailir_core.tape.black_box import Composed, Quotients, values_at
from sailir_core.tape.graph import Graph
from sailir_core.tape.remote_executor import Workers
from sailir_core.tape.tape import Tape

WEIGHTS = "Tuserweight"  # Kira's name for the family of a system in weight notation
SECTOR_BITS = 40  # about where the sector starts in a weight


@dataclass(frozen=True, eq=False)
class UserSystem(Topology):
    """Of its families, only the names and the numbers of indices count."""

    equations: Equations
    basis: tuple[Integral, ...] = ()  # masters that came with the equations
    ordering: int | None = None  # the one under which they were written, if that is known
    key: Callable[[Integral], tuple[int, ...]] = lambda integral: integral.indices  # higher for a higher integral

    def changed(self, **changes: Any) -> "UserSystem":
        plain = super().changed(**changes)
        return replace(self, kinematics=plain.kinematics, families=plain.families)


class SystemProblem:
    """Targets and the equations that they need. The values `at` go in first, so the masters are those at them."""

    def __init__(
        self,
        system: UserSystem,
        targets: Sequence[Target],
        preferred: Sequence[Target],
        vanishing: Sequence[Target],
        at: Mapping[str, Fraction],
        monitor: Monitor,
    ) -> None:
        self.kinematics, self.at, self.monitor = system.kinematics, at, monitor
        # A sum is one more unknown, with an equation that defines it.
        names = {t: t if isinstance(t, Integral) else Integral("", (n,)) for n, t in enumerate([*preferred, *targets])}
        minus = self.kinematics.field(-1)
        definitions = [dict(t.terms) | {name: minus} for t, name in names.items() if isinstance(t, Sum)]
        equations = system.equations.extended(definitions, names.values())
        held = (name for name in at if any(factor.derivative(name) for factor in equations.factors))
        self.unused = at.keys() - {*held, self.kinematics.unit}  # The equations may have been written at other values.
        lowest = dict.fromkeys([*(names[master] for master in preferred), *sorted(system.basis, key=system.key)])
        others = [integral for integral in equations.integrals if integral not in lowest]
        order = [
            *lowest,
            *sorted((i for i in others if i.family), key=system.key),
            *(i for i in others if not i.family),
        ]
        self._general = equations.ordered(order[::-1])
        self.equations = self._general.substituted(at)
        named = {name: target for target, name in names.items()}
        self.names: list[Target] = [named.get(integral, integral) for integral in self.equations.integrals]
        numbers = {target: number for number, target in enumerate(self.names)}
        self.roots = [numbers[target] for target in targets]
        self.vanishing = {numbers[master] for master in vanishing if master in numbers}
        self.seed = digest(*self.equations.factors)
        self._choose(0)

    def _choose(self, attempt: int) -> Point:
        """Finds the masters, highest first, and the equations needed. Gives the point at which it did."""
        point = self._point(attempt, "probe")
        self.monitor.report("masters", 0, 1)
        (left,), self._solved, needed = self.equations.reduce([random_sum(self.roots, point)], point)
        self.masters, self._needed = sorted(left), self.equations.chosen(needed)
        return point

    def is_special(self) -> bool:
        """Whether the equations reduce one of the masters at general values."""
        if not self.at.keys() - self.unused - {self.kinematics.unit}:
            return False
        point = Point.drawn(self.kinematics.field.symbols, CHECK_BITS, digest(*self._general.factors))
        return bool(self._general.reduce([random_sum(self.roots, point)], point).solved[self.masters].any())

    def _point(self, *seed: object) -> Point:
        return Point.drawn(self.kinematics.field.symbols, CHECK_BITS, (self.seed, seed))

    def residues(self, point: Point) -> list[dict[Target, int]]:
        """At a special point, raises ArithmeticError."""
        sums, solved, _ = self._needed.reduce([{root: 1} for root in self.roots], point)
        if (solved & ~self._solved).any() or solved.sum() < len(self._needed.starts) - 1:
            raise Singular
        return [{self.names[m]: value for m, value in terms.items() if m not in self.vanishing} for terms in sums]

    def exact(self, threads: int, memory: int, workers: Workers | None = None) -> list[dict[Target, Rational]]:
        field = self.kinematics.field
        names = [name for name in field.symbols if name not in self.at]
        left_open = Field(names)
        symbols = Quotients([left_open(0) if name in self.at else left_open.symbol(name) for name in field.symbols])

        def attempt(seed: int) -> list[dict[Target, Rational]]:
            probe, witness = self._choose(seed) if seed else self._point(0, "probe"), self._point(seed, "witness")
            solved: list[dict[Target, Rational]] = [{} for _ in self.roots]
            tape, keys = self._tape(probe, memory)
            values = [values_at(tape.box, field.symbols, point) if keys else [] for point in (probe, witness)]
            pairs = list(zip(*values, strict=True))
            self._confirm(keys, values[1], witness)
            kept = {pair: n for n, pair in enumerate(pairs) if any(pair) and keys[n][1] not in self.vanishing}
            if not all(map(all, kept)):
                raise Unlucky
            if kept:  # Equal coefficients are rebuilt once.
                box = Composed(replace(tape, coefficients=tape.coefficients[:, [*kept.values()]]).box, symbols)
                with Sampler(str(digest(names, [*kept])), seed, threads, self.monitor.report, workers) as sampler:
                    expected, dimensions = [value for _, value in kept], self.kinematics.dimensions
                    found = rational_functions(box, names, field, dimensions, witness, expected, sampler)
                functions = dict(zip(kept, found, strict=True))
                for (target, master), pair in zip(keys, pairs, strict=True):
                    if any(pair) and master not in self.vanishing:
                        solved[target][self.names[master]] = functions[pair]
            return solved

        return persistently(attempt)

    def _tape(self, point: Point, memory: int) -> tuple[Tape, list[tuple[int, int]]]:
        """With the target's position and the master, for each of its coefficients."""
        field, graph = self.kinematics.field, Graph(memory, self.monitor.check)
        if not (recorded := record_solution(self._needed, {*self.masters}, graph, point, _sector)):
            raise Unlucky
        nodes, recorder, rules = recorded
        roots, masters = np.array([nodes[root] for root in self.roots], np.int64), {nodes[m]: m for m in self.masters}
        return tape_of(field, self._needed.factors or [field(1)], graph, recorder, rules, roots, masters)

    def _confirm(self, keys: list[tuple[int, int]], values: list[int], witness: Point) -> None:
        """The tape must agree with all the equations, solved anew at another prime and point."""
        self.monitor.report("confirm", 0, len(keys))
        weights, total, arithmetic = random_sum(self.roots, witness), dict[int, int](), Modular(witness.prime)
        for (target, master), value in zip(keys, values, strict=True):
            if value:
                arithmetic.add_multiple(total, weights[self.roots[target]], {master: value})
        if self.equations.reduce([weights], witness).sums != [total]:
            raise Unlucky


def _sector(integral: Integral) -> tuple[str, int]:
    return integral.family, integral.indices[0] >> SECTOR_BITS if integral.family == WEIGHTS else integral.sector
