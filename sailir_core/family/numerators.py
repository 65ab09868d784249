"""Scalar products that multiply an integral, and shifts of its dimension, as sums of plain integrals."""

from collections.abc import Mapping
from itertools import product
from math import comb, prod
from operator import add, sub

from sailir_core.arithmetic.collected import collected
from sailir_core.arithmetic.echelon import echelon
from sailir_core.arithmetic.limited import LimitedArithmetic
from sailir_core.arithmetic.rational import Field, Rational
from sailir_core.errors import InputError
from sailir_core.family.family import Family, Pair, per_family
from sailir_core.family.identities import products_in_lines
from sailir_core.family.integral import MAX_EXCESS, Indices
from sailir_core.family.sectors import minors, symanzik_in

MAX_TERMS = 500_000  # that multiplying out may take

LinePolynomial = dict[Indices, Rational]  # a factor for each list of powers, one power for each line


def in_lines(family: Family, value: Rational, products: Mapping[str, Pair]) -> LinePolynomial:
    """`products` are the value's symbols that stand for scalar products. A denominator gives negative powers."""
    lines, table = _lines(family), products_in_lines(family)
    places = [value.symbols.index(name) for name in products]
    for part in (value.numerator, value.denominator):
        degree = max(sum(int(powers[place]) for place in places) for powers in part.monoms())
        count = len({line for pair in products.values() for line in table[pair]})
        if degree > MAX_EXCESS or comb(degree + count - 1, degree) > MAX_TERMS:
            raise InputError("its scalar products are too many to multiply out")
    values = {name: _product(family, pair) for name, pair in products.items()}
    found = _by_lines(family, value.substituted(values))
    if any(name in lines.symbols[-family.size :] for x in found.values() for name in x.used):
        raise InputError(f"it divides by scalar products that are not a line of {family.name}")
    return found


def shifted(family: Family, indices: Indices, steps: int) -> LinePolynomial:
    """The integral in d + 2*steps dimensions, by those in d. Each loop has the measure d^dk / (i pi^(d/2))."""
    field, loops, legs = family.kinematics.field, len(family.loops), len(family.kinematics.legs)
    terms, overall, arithmetic = {indices: field(1)}, field(1), LimitedArithmetic(field)
    for step in range(abs(steps)):
        operator, before, terms = (_baikov if steps > 0 else _first_symanzik)(family), terms, {}
        for n in range(loops):
            overall *= -2 / (field.symbol("d") + 2 * step - legs - n) if steps > 0 else -1
        for (start, factor), (powers, x) in product(before.items(), operator.items()):
            # A line's Feynman parameter raises its index, and brings that index as a factor.
            rising = 1 if steps > 0 else prod(a + n for a, m in zip(start, powers, strict=True) for n in range(m))
            end = tuple(map(sub if steps > 0 else add, start, powers))
            arithmetic.spend_on(term := arithmetic.multiply(factor, x if rising == 1 else x * rising))
            terms[end] = arithmetic.add(terms[end], term) if end in terms else term
        terms = {end: x for end, x in terms.items() if x}
    return {end: x * overall for end, x in terms.items()} if steps else terms


@per_family
def _baikov(family: Family) -> LinePolynomial:
    """The Gram determinant of the parts of the loop momenta that are orthogonal to the legs."""
    gram, loops = family.kinematics.gram, tuple(range(len(family.loops)))
    if family.kinematics.degenerate:
        raise InputError("the dimension cannot be raised, since the Gram determinant of the legs vanishes")
    if comb(family.size + 2 * len(loops), family.size) > MAX_TERMS:
        raise InputError("the shift of the dimension has too many terms")
    along = [[_product(family, (k, len(loops) + leg)) for k in loops] for leg in range(len(gram))]
    solved, _ = echelon([[*row, *own] for row, own in zip(gram, along, strict=True)], len(gram))

    def entry(i: int, j: int) -> Rational:
        parallel = (own[i] * row[len(gram) + j] for own, row in zip(along, solved, strict=True))
        return _product(family, (min(i, j), max(i, j))) - sum(parallel)

    minor = minors([[entry(i, j) for j in loops] for i in loops], _lines(family)(0))
    return _narrowed(family, minor(loops, loops))


@per_family
def _first_symanzik(family: Family) -> LinePolynomial:
    """U, with the Feynman parameters in place of the lines."""
    field = _lines(family)
    return _narrowed(family, next(symanzik_in(family, [*map(field.symbol, field.symbols[-family.size :])], field.of)))


@per_family
def _lines(family: Family) -> Field:
    """With a symbol for each line, under a name that no user's symbol has."""
    return Field([*family.kinematics.field.symbols, *(f"(line {n})" for n in range(family.size))])


def _product(family: Family, pair: Pair) -> Rational:
    field = _lines(family)
    lines = [*map(field.symbol, field.symbols[-family.size :]), field(1)]
    return sum((lines[line] * share for line, share in products_in_lines(family)[pair].items()), field(0))


def _by_lines(family: Family, value: Rational) -> LinePolynomial:
    names = _lines(family).symbols[-family.size :]
    return {tuple(dict(powers).get(name, 0) for name in names): x for powers, x in collected(value, names).items()}


def _narrowed(family: Family, value: Rational) -> LinePolynomial:
    return {powers: family.kinematics.field.of(x) for powers, x in _by_lines(family, value).items()}
