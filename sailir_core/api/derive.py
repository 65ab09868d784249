"""The differential equations of the masters."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache

from sailir_core.api.jobs import without_unit
from sailir_core.api.reducing import Options, masters, reduce
from sailir_core.arithmetic.echelon import echelon
from sailir_core.arithmetic.rational import Rational
from sailir_core.basis.basis import combination
from sailir_core.errors import InputError
from sailir_core.family.family import Family, Topology
from sailir_core.family.identities import Move, Term, derivative, products_in_lines
from sailir_core.family.integral import Combination, Integral, Sum, Target
from sailir_core.formats.expression import quoted
from sailir_core.reduction.result import Result
from sailir_core.sweep.watch import Watch


def derive(
    topology: Topology, by: str | Sequence[str], options: Options | None = None, watch: Watch | None = None
) -> Result:
    """Reduces `diff[master,x]` for each invariant x in `by` and each master. The other invariants are held fixed."""
    options, by = options or Options(), list(dict.fromkeys([by] if isinstance(by, str) else by))
    invariants = topology.kinematics.dimensions
    for name in by or [""]:
        if name not in invariants:
            raise InputError(f"cannot derive by {quoted(name)}: the invariants are {', '.join(invariants) or 'none'}")
        if name in topology.kinematics.values:
            raise InputError(f"cannot derive by {name}: the job has put its value into the family")
    if topology.kinematics.unit in by:
        topology = without_unit(topology)
    basis = masters(topology, options, watch)
    result = reduce(topology, [target for name in by for target in derivatives(topology, basis, name)], options, watch)
    return replace(result, masters=tuple(dict.fromkeys([*basis, *result.masters])))


def derivatives(topology: Topology, targets: Iterable[Target], by: str) -> Iterator[Sum]:
    """Each target's derivative, as a sum of integrals that is not yet reduced."""
    operator = cache(lambda name: _operator(topology.families[name], by))
    for target in targets:
        parts: list[tuple[Integral, Rational]] = []
        for integral, factor in combination(topology, target).items():
            parts.append((integral, factor.derivative(by)))
            for term in operator(integral.family):
                shifted = Integral(integral.family, term.shifted(integral.indices))
                parts.append((shifted, factor * term.coefficient * term.factor(integral.indices)))
        total: Combination = combination(topology, Sum("", tuple(parts)))
        yield Sum(f"diff[{target},{by}]", tuple((integral, value) for integral, value in total.items() if value))


def _operator(family: Family, by: str) -> list[Term]:
    """An invariant enters through the legs' scalar products with the loop momenta, and through the lines' factors."""
    terms = list(derivative(family, _moves(family, by)))
    for up, line in enumerate(family.lines):
        terms.append(Term(up, family.size, -line.constant.derivative(by)))
        for pair, weight in line.products.items():
            shares = products_in_lines(family)[pair].items()
            terms += [Term(up, down, -weight.derivative(by) * share) for down, share in shares]
    return [term for term in terms if term.coefficient]


def _moves(family: Family, by: str) -> list[Move]:
    """Legs that change by p' = X^T p, where G X = G'/2, change their Gram matrix G just as the invariant does."""
    gram, loops = family.kinematics.gram, len(family.loops)
    rows, pivots = echelon([[*row, *(entry.derivative(by) / 2 for entry in row)] for row in gram], len(gram))
    if any(entry for row in rows[len(pivots) :] for entry in row):
        raise InputError(f"cannot derive by {by}: the Gram determinant of the legs vanishes")
    return [
        Move(factor, loops + along, loops + leg)
        for along, row in zip(pivots, rows, strict=False)
        for leg, factor in enumerate(row[len(gram) :])
        if factor
    ]
