"""A finished tape that gives the coefficients at many points."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np

from sailir_core import machine
from sailir_core.api.reducing import Options, check_options, fixed_values, run, values_of
from sailir_core.arithmetic.rational import Field, Rational
from sailir_core.basis.basis import places
from sailir_core.errors import InputError, Pole, Singular
from sailir_core.family.family import Topology
from sailir_core.family.integral import Integral, Sum, Target
from sailir_core.family.scales import Scales
from sailir_core.family.symmetries import by_family
from sailir_core.reconstruct.point_values import residues_at
from sailir_core.reduction.confirmation import confirmed, persistently
from sailir_core.reduction.problem import Problem
from sailir_core.reduction.special_values import point_text
from sailir_core.sweep.events import Watch
from sailir_core.tape import tape as arrays

POINTS_EXPECTED = 10_000
SCALELESS = "some sectors are scaleless at {}, so the family is another one there"


@dataclass(frozen=True, eq=False)
class Tape:
    """A reduction that can be evaluated at any values of the `symbols`, far faster than by sweeping again."""

    at: Mapping[str, Fraction]
    coefficients: tuple[tuple[Target, Target], ...]  # as (target, master); all others are zero
    failed: tuple[Target, ...]
    _arrays: arrays.Tape
    _threads: int
    # Tapes of earlier releases lack these.
    targets: tuple[Target, ...] = ()
    masters: tuple[Target, ...] = ()
    notes: tuple[str, ...] = ()
    _scales: Scales | None = None

    @property
    def symbols(self) -> tuple[str, ...]:
        return tuple(name for name in self._arrays.field.symbols if name not in self.at)

    def evaluate(self, points: Iterable[Mapping[str, int | Fraction]], prime: int) -> np.ndarray:
        """Residues, with a row for each point and a column for each coefficient. A special point is an error."""
        check_options(Options(prime=prime))
        points, table = list(points), []
        for point in points:
            if set(point) != set(self.symbols):
                raise InputError(f"a point needs a value for each of {', '.join(self.symbols)}, and for nothing else")
            at = {name: Fraction(*map(int, Fraction(x).as_integer_ratio())) for name, x in {**self.at, **point}.items()}
            if fractions := [x for x in at.values() if not x.denominator % prime]:
                raise InputError(f"{fractions[0]} has no residue modulo {prime}")
            if self._scales and self._scales.is_lost_at(at):
                raise InputError(
                    f"{SCALELESS.format(point_text(point))}; record a tape at such values, or use `reduce`"
                )
            table.append([at[name] for name in self._arrays.field.symbols])
        values = residues_at(self._arrays, table, prime, self._threads)
        if len(singular := np.flatnonzero(values[:, :1] == arrays.NO_VALUE)):
            where = f"{point_text(points[singular[0]])} modulo {prime}"
            raise InputError(f"a step divides by zero at {where}; use another point or prime, or `reduce`")
        return values

    def save(self, path: Path | str) -> None:
        groups = (*self.coefficients, self.failed, self.targets)
        numbers = {target: n for n, target in enumerate({t: None for group in groups for t in group})}
        labels = {
            "at": {name: [*map(hex, value.as_integer_ratio())] for name, value in self.at.items()},
            "targets": [
                t if isinstance(t, Integral) else {t.name: [_plain(*term, self._arrays.field) for term in t.terms]}
                for t in numbers
            ],
            "coefficients": [[numbers[target], numbers[master]] for target, master in self.coefficients],
            "failed": [numbers[target] for target in self.failed],
            "order": [[numbers[target] for target in group] for group in (self.targets, self.masters)],
            "notes": self.notes,
            "scales": self._scales and self._scales.plain(),
        }
        self._arrays.save(Path(path), labels)

    @classmethod
    def load(cls, path: Path | str) -> "Tape":
        tape, labels = arrays.Tape.load(Path(path), machine.budget_mb() << 20)
        with arrays.reading(Path(path)):
            named = [_target(plain, tape.field) for plain in labels["targets"]]
            at = {name: Fraction(*(int(part, 16) for part in parts)) for name, parts in labels["at"].items()}
            pairs = tuple((named[target], named[master]) for target, master in labels["coefficients"])
            groups = labels["failed"], *labels.get("order", [(), ()])
            failed, targets, masters = (tuple(named[number] for number in group) for group in groups)
            scales = Scales.from_plain(tape.field, labels["scales"]) if labels.get("scales") else None
            if len(pairs) != tape.coefficients.shape[1] or (scales and {m for _, m in pairs} != {*masters}):
                raise ValueError
            notes = tuple(map(str, labels.get("notes", ())))
            return cls(at, pairs, failed, tape, machine.threads(), targets, masters, notes, scales)


def _target(plain: Any, field: Field) -> Target:
    if isinstance(plain, list):
        return Integral(plain[0], tuple(plain[1]))
    [(name, terms)] = plain.items()
    factors = ((i, (Field(symbols[0]) if symbols else field).from_plain(x)) for i, x, *symbols in terms)
    return Sum(name, tuple((Integral(family, tuple(indices)), x) for (family, indices), x in factors))


def _plain(integral: Integral, factor: Rational, field: Field) -> list[Any]:
    """With the factor's symbols, if it has further ones, such as eps."""
    return [integral, factor.plain(), *[factor.symbols] * (factor.symbols != field.symbols)]


def scales_of(problem: Problem) -> Scales:
    """In the sectors of its targets and its preferred masters, by which `run` chooses a special family."""
    sums = [*problem.sums, *(relation.terms for relation in problem.relations if relation.equals is not None)]
    tops = by_family(places(problem.topology, (integral for terms in sums for integral in terms)))
    return Scales.of(problem.topology.kinematics.field, tops)


def record_tape(
    topology: Topology, targets: Iterable[Target], options: Options | None = None, watch: Watch | None = None
) -> Tape:
    """A tape in the symbols that `options.at` leaves open, confirmed by a second sweep."""
    options = replace(options or Options(), prime=None)
    field, at = topology.kinematics.field, fixed_values(topology, options)
    if options.expand is not None or any(s in field.symbols and s not in at for s in values_of(topology, options)):
        raise InputError("a tape takes only numbers as values, and gives no series")
    fixed = {name: field(value) for name, value in at.items()}

    def work(problem: Problem) -> Tape:
        problem.check_weights()
        try:
            found = persistently(lambda seed: confirmed(problem, field, fixed, POINTS_EXPECTED, seed))
        except Singular:
            raise Pole(f"a step divides by zero at {point_text(at)}; leave a symbol open, or use `reduce`") from None
        masters = problem.basis.ordered({master for own in found.terms for master in own or ()})
        rows = list(zip(problem.targets, found.terms, strict=True))
        numbers = {(target, m): own[m] for target, own in rows if own for m in masters if m in own}
        pairs = found.tape.coefficients[:, np.array([*numbers.values()], np.int64)]
        tape = replace(found.tape, coefficients=pairs, graph=replace(found.tape.graph, check=lambda: None))
        failed, session = tuple(target for target, own in rows if own is None), problem.session
        more = tuple(problem.targets), masters, tuple(session.monitor.notes), scales_of(problem)
        return Tape(at, tuple(numbers), failed, tape, session.threads, *more)

    return run(work, topology, targets, options, watch)
