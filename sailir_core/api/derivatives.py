"""The differential equations of the masters."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cache
from itertools import product

from sailir_core.api.letters import Alphabet
from sailir_core.api.reducing import Options, masters, reduce, values_of, without_unit
from sailir_core.arithmetic.collected import Monomial, monomial_in, parts
from sailir_core.arithmetic.echelon import echelon
from sailir_core.arithmetic.rational import Field, Rational, Values
from sailir_core.basis.basis import combination
from sailir_core.errors import InputError
from sailir_core.family.family import EPS, Family, Kinematics, Topology
from sailir_core.family.identities import Move, Term, derivative, products_in_lines
from sailir_core.family.integral import Combination, Integral, Sum, Target
from sailir_core.formats.export.common import symbols_in
from sailir_core.formats.expression import quoted
from sailir_core.formats.roots import derivative_with_roots, roots_among
from sailir_core.reduction.result import Result
from sailir_core.reduction.values import field_at, regulator
from sailir_core.sweep.events import Note, Watch
from sailir_core.sweep.monitor import Monitor

UNRESOLVED = "The system is proportional to eps, but for some entries no sum of dlogs was found."


def derive(
    topology: Topology, by: str | Sequence[str], options: Options | None = None, watch: Watch | None = None
) -> Result:
    """Reduces `diff[master,x]` for each x in `by` and each master, and says whether the system is in eps-form.

    Other symbols are held fixed, unless their values in `options.at` depend on x. So x may be a new symbol there.
    """
    options, by = options or Options(), list(dict.fromkeys([by] if isinstance(by, str) else by))
    if topology.kinematics.unit in by:
        topology = without_unit(topology)
    at, watch = values_of(topology, options), watch or Watch()
    slopes = {name: _slopes(topology.kinematics, at, name) for name in by or [""]}
    basis = masters(topology, options, watch)
    for master in (master for master in basis if isinstance(master, Sum)):
        _check_symbols(topology.kinematics, master, at, by)
    operator = cache(lambda family, name: _operator(topology.families[family], name))
    targets = [_derivative(topology, master, name, slopes[name], operator) for name in by for master in basis]
    result = reduce(topology, targets, options, watch)
    held = symbols_in(factor for master in basis if isinstance(master, Sum) for _, factor in master.terms)
    further = sorted({*result.further, *held}.difference(topology.kinematics.field.symbols))
    result = replace(result, masters=tuple(dict.fromkeys([*basis, *result.masters])), further=tuple(further))
    if result.masters != basis or any(name in at for name in by):
        return result
    result, note = _judged(result, topology.kinematics.field, by, Monitor(watch).check)
    if note:
        watch.tell(Note(note))
    return replace(result, notes=(*result.notes, *filter(None, [note])), verdict=note)


def _slopes(kinematics: Kinematics, at: Values, by: str) -> dict[str, Rational]:
    """The derivative of each invariant that changes with the variable."""
    invariants, field = kinematics.dimensions, kinematics.field
    moving = {s: x for s, x in at.items() if s in invariants and isinstance(x, Rational) and by in x.used}
    slopes = {s: x.derivative(by) for s, x in moving.items()} | ({by: field(1)} if by in invariants else {})
    if not slopes or by in field_at(field, {"d": at.get("d", Fraction())}).symbols[len(field.symbols) :]:
        raise InputError(f"cannot derive by {quoted(by)}: the invariants are {', '.join(invariants) or 'none'}")
    if fixed := [name for name in slopes if name in kinematics.values]:
        raise InputError(f"cannot derive by {fixed[0]}: the job has put its value into the family")
    return slopes


def _check_symbols(kinematics: Kinematics, master: Sum, at: Values, by: Sequence[str]) -> None:
    """It must be known how each symbol of a master depends on the variables."""
    field = kinematics.field
    tied = field_at(field, {name: x for name, x in at.items() if name in by}).symbols[len(field.symbols) :]
    for name in {name for _, factor in master.terms for name in factor.used}.difference(field.symbols):
        value = at.get(name)
        is_dimension = isinstance(value, Rational) and set(value.used) <= {"d", EPS, regulator(field, at)[0]}
        if name in tied or (value is not None and not is_dimension):
            raise InputError(f"cannot derive the master {master}, which holds {name}; write it in the invariants")


def _derivative(
    topology: Topology,
    target: Target,
    by: str,
    slopes: Mapping[str, Rational],
    operator: Callable[[str, str], list[Term]],
) -> Sum:
    """As a sum of integrals that is not yet reduced."""
    terms: list[tuple[Integral, Rational]] = []
    for integral, factor in combination(topology, target).items():
        if by not in slopes and by in factor.used:
            terms.append((integral, factor.derivative(by)))
        for invariant, slope in slopes.items():
            terms.append((integral, derivative_with_roots(factor, invariant) * slope))
            for term in operator(integral.family, invariant):
                shifted = Integral(integral.family, term.shifted(integral.indices))
                terms.append((shifted, factor * slope * term.coefficient * term.factor(integral.indices)))
    total: Combination = combination(topology, Sum("", tuple(terms)))
    field = topology.kinematics.field.widened(name for value in total.values() for name in value.used)
    return Sum(f"diff[{target},{by}]", tuple((integral, field.of(x)) for integral, x in total.items() if x))


def _judged(result: Result, own: Field, by: Sequence[str], check: Callable[[], None]) -> tuple[Result, str | None]:
    """With its letters, if it is in eps-form, and a note that says so. Series and numbers for d do not tell."""
    symbol, in_d = regulator(own, result.at)
    is_open = "d" not in result.at or isinstance(result.at["d"], Rational)
    in_invariants = field_at(own, {name: x for name, x in result.at.items() if name != "d"}).symbols
    if result.series or not (is_open and in_d) or symbol in in_invariants or not result.masters:
        return result, None
    if any(rule.status == "failed" for rule in result.reductions):
        return result, None
    field = own.widened(name for name in result.further if not roots_among([name]))
    eps, rules = field.symbol(symbol) if "d" in result.at else in_d, iter(result.reductions)
    entries = defaultdict[tuple[int, Target, Monomial], list[Rational]](lambda: [field(0)] * len(by))
    for place, row in product(range(len(by)), range(len(result.masters))):
        for master, value in (rule := next(rules)).terms.items():
            assert isinstance(value, Rational)
            for monomial, x in parts(value):
                roots = tuple(pair for pair in monomial if roots_among(pair[:1]))
                entry = field.of(x * monomial_in(field, tuple(p for p in monomial if p not in roots)) / eps)
                if eps.used[0] in entry.used:
                    return result, f"The system is not in eps-form: see {master} in {rule.target}."
                entries[row, master, roots][place] += entry
    alphabet = Alphabet(field, by, check)
    for form, roots in {(tuple(form), key[2]): None for key, form in entries.items()}:
        check()
        alphabet.add(form, tuple(name for name, _ in roots))
    letters = ", ".join(alphabet.letters) or "none"
    if not alphabet.complete:
        return result, f"{UNRESOLVED} The others have the letters: {letters}."
    return replace(result, letters=alphabet.letters), f"The system is in eps-form. Its letters: {letters}."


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
