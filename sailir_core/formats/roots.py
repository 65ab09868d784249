"""Square roots. Each is a symbol whose name, such as `sqrt(s*(s-4*m2))`, says what it is. i is `sqrt(-1)`."""

import re
from collections.abc import Collection, Iterable
from fractions import Fraction
from functools import lru_cache
from itertools import combinations, islice
from math import prod

from flint.utils.flint_exceptions import DomainError

from sailir_core.arithmetic.limited import LimitedArithmetic
from sailir_core.arithmetic.rational import Field, Rational, Values
from sailir_core.arithmetic.series import by_powers
from sailir_core.errors import InputError
from sailir_core.family.family import EPS
from sailir_core.formats.coefficient_text import ROOT, coefficient_text, radicand_text
from sailir_core.formats.expression import NAME, RationalReader
from sailir_core.reduction.values import expressions_of

MAX_ROOTS = 10  # in one denominator


def roots_among(names: Iterable[str]) -> list[str]:
    return [name for name in names if name.startswith(ROOT)]


@lru_cache(1024)
def radicand(name: str) -> Rational:
    text = radicand_text(name)
    return RationalReader(Field([*dict.fromkeys([*re.findall(NAME, text), "d"])])).evaluate(text)


def root_of(value: Rational) -> Rational:
    """That of a square is the one whose leading coefficient is positive. Any other is a new symbol."""
    try:
        root = (value.numerator * value.denominator).sqrt()
    except DomainError:
        name = f"{ROOT}{coefficient_text(value)})"
        return Field(value.symbols).widened([name]).symbol(name)
    return Rational(-root if root.leading_coefficient() < 0 else root, value.denominator)


def root_at(name: str, at: Values, field: Field, invariants: Collection[str]) -> Rational:
    """What a root becomes at the values. `field` has all the symbols that are left.

    Expressions go in first, then the invariants' numbers, then all others. The first step that gives a square fixes the
    sign, so that a result at a point is the value there of the result in open symbols.
    """
    if at.keys().isdisjoint(radicand(name).used):
        return field.widened([name]).symbol(name)
    values, square = dict(at), radicand(name).substituted(expressions_of(at))
    if EPS not in field.symbols and isinstance(d := at.get("d"), Fraction):
        values.setdefault(EPS, (4 - d) / 2)
    steps: list[Values] = [{}, {s: x for s, x in at.items() if s in invariants}, values]
    for step, some in enumerate(steps):
        square = Field(tuple(invariants)).holding(square.substituted(some))
        if roots_among((root := root_of(square)).used):
            continue
        # With numbers for these too the root would be positive, which no function of them is.
        free = [s for s in root.used if step == 2 or (step == 1 and s in invariants)]
        if free and roots_among(root_of(root / int(root.numerator.content() * root.denominator.content())).used):
            advice = f"write it without the root, or give {free[0]} a value"
            raise InputError(f"at these values {name} is the root of a square, which has no definite sign; {advice}")
        return field.of(root.substituted(values))
    return root_of(field.of(square))


def simplified(value: Rational) -> Rational:
    """As `rationalised`, but a sum with a root of invariants stays in the denominator: its conjugate may vanish."""
    whole = rationalised(value, limited=True)
    if not (roots := [name for name in roots_among(value.used) if radicand(name).used]):
        return whole
    above, below = (rationalised(Rational(x, x**0), limited=True) for x in (value.numerator, value.denominator))
    quotient = above / below
    return quotient if any(len(by_powers(quotient.denominator, s)) > 1 for s in roots if s in quotient.used) else whole


def rationalised(value: Rational, limited: bool = False) -> Rational:
    """With no root in the denominator, and none squared."""
    if not roots_among(value.used):
        return value
    if len(below := value.denominator) > 1 and (inside := roots_among(Rational(below, below**0).used))[1:]:
        if len(inside) > MAX_ROOTS:
            raise InputError(f"a denominator has more than {MAX_ROOTS} square roots")
        value = value.substituted(dependent_roots(Field(value.symbols), inside))  # or a conjugate could be zero
    roots = roots_among(value.used)
    field = Field(value.symbols).widened(name for root in roots for name in radicand(root).used)
    value, arithmetic = field.of(value), LimitedArithmetic(field, limited)
    add, multiply, denominator = arithmetic.add, arithmetic.multiply, Rational(value.denominator, arithmetic.one)
    for name in roots:
        square, halves = field.of(radicand(name)), [field(0)] * 4
        for side, polynomial in enumerate((value.numerator, value.denominator)):
            for power, part in by_powers(polynomial, name).items():
                term = arithmetic.product([(Rational(part, arithmetic.one), 1), *[(square, power // 2)] * (power > 1)])
                halves[2 * side + power % 2] = add(halves[2 * side + power % 2], term)
        a, b, c, e = halves  # of (a + b*root) / (c + e*root)
        if e:
            f = -multiply(e, square)
            a, b, c = (add(multiply(x, c), multiply(y, z)) for x, y, z in [(a, b, f), (b, a, -e), (c, e, f)])
        if not c and rationalised(denominator, limited):  # Then one of its conjugates is zero.
            raise InputError(
                f"a denominator is zero for some signs of {', '.join(roots_among(denominator.used)):.200}, and no "
                "branch is chosen; write one of these roots by the others"
            )
        value = multiply(add(a, multiply(b, field.symbol(name))), c**-1)
    return value


def dependent_roots(field: Field, roots: Collection[str]) -> dict[str, Rational]:
    """Those that the others give: sqrt(8) as 2*sqrt(2), sqrt(4*s) as 2*sqrt(s), and so on."""
    kept, found = list[str](), dict[str, Rational]()
    for name in sorted(roots, key=lambda name: (len(name), name)):
        subsets = (some for size in range(1, len(kept) + 1) for some in combinations(kept, size))
        for some in islice(subsets, 2**MAX_ROOTS):
            squares = [*map(radicand, some)]
            numbers = [x.number() for x in squares]
            ratio = (radicand(name) / prod(squares[1:], start=squares[0])).number()
            # A product of roots has a definite sign if all but one are of numbers, and those are positive or all are.
            is_definite = None not in numbers or sum(x is None or x < 0 for x in numbers) == 1
            if ratio and is_definite and (factor := root_of(field(ratio)).number()):
                factor *= (-1) ** (sum(x is not None and x < 0 for x in numbers) // 2)
                found[name] = prod(map(field.symbol, some), start=field(factor))
                break
        else:
            kept.append(name)
    return found


def derivative_with_roots(value: Rational, by: str) -> Rational:
    total = value.derivative(by)
    for name in roots_among(value.used):
        if by in (square := radicand(name)).used:
            root = Field(value.symbols).symbol(name)
            total += value.derivative(name) * root * square.derivative(by) / (2 * square)
    return total
