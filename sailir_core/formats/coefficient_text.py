"""Coefficients as text, factored where that is shorter, and back."""

from collections.abc import Callable, Sequence
from fractions import Fraction
from weakref import WeakKeyDictionary

from flint import fmpz, fmpz_mpoly

from sailir_core.arithmetic.collected import Collected, Monomial, collected, parts
from sailir_core.arithmetic.factored import LONG, Factor, Factored, irreducible_factors, primitive_part
from sailir_core.arithmetic.limited import Powers
from sailir_core.arithmetic.rational import Field, Rational
from sailir_core.arithmetic.series import Series
from sailir_core.formats.expression import RationalReader
from sailir_core.reduction.result import Coefficient

MAX_REMEMBERED = 1000  # characters of a coefficient
ROOT = "sqrt("  # opens the name of a symbol that is a square root
PLUS = " + "  # between the terms of a series or a collected sum; no other text has a space

PowerText = tuple[str, int]  # a polynomial, in brackets if it is a sum, and its power
# Short factors recur in thousands of coefficients. One that stays whole and has a long text gets an empty list.
_SPLIT = WeakKeyDictionary[Factor, list[PowerText]]()


def quotient(coefficient: Coefficient) -> tuple[str, str]:
    """The numerator and the denominator, neither in brackets as a whole."""
    if isinstance(coefficient, int):
        return str(coefficient), "1"
    if isinstance(coefficient, Factored):
        powers = [(part, power * times) for factor, power in coefficient.factors for part, times in _split(factor)]
        above, below = ([(part, abs(power)) for part, power in powers if power * sign > 0] for sign in (1, -1))
        return _product(coefficient.constant.numerator, above), _product(coefficient.constant.denominator, below)
    # In a quotient a sum needs brackets, and a product does not.
    brackets = 0 if coefficient.denominator.is_one() else 2
    return _shortest(coefficient.numerator, brackets), _shortest(coefficient.denominator, brackets)


def coefficient_text(coefficient: Coefficient, root: Callable[[str], str] = "sqrt({})".format) -> str:
    """A series or a collected sum is written term by term. `root` spells a square root."""
    if type(coefficient) is Rational and _divides_by_root(coefficient):  # as only a user's own factor does
        above, below = (Rational(x, x**0) for x in (coefficient.numerator, coefficient.denominator))
        return f"({coefficient_text(above, root)})/({coefficient_text(below, root)})"
    if isinstance(coefficient, Factored) and coefficient.text:
        return coefficient.text
    terms = terms_of(coefficient)
    if len(terms) == 1 and not terms[0][0]:
        text = _quotient_text(terms[0][1])
        if isinstance(coefficient, Factored) and len(text) <= MAX_REMEMBERED:
            coefficient.text = text
        return text
    return PLUS.join(_term_text(monomial, value, root) for monomial, value in terms) or "0"


def _divides_by_root(value: Rational) -> bool:
    places = [place for place, name in enumerate(value.symbols) if name.startswith(ROOT)]
    return any(value.denominator.degrees()[place] for place in places)


def terms_of(coefficient: Coefficient) -> Sequence[tuple[Monomial, Coefficient]]:
    """Square roots stand only in the monomials."""
    if isinstance(coefficient, Series | Collected):
        return list(parts(coefficient))
    if isinstance(coefficient, Rational) and (roots := [s for s in coefficient.symbols if s.startswith(ROOT)]):
        return sorted(collected(coefficient, roots).items(), key=lambda term: term[0])
    return [((), coefficient)]


def radicand_text(root: str) -> str:
    return root.removeprefix(ROOT)[:-1]


def _term_text(monomial: Monomial, value: Coefficient, root: Callable[[str], str]) -> str:
    text = _quotient_text(value)
    text = f"({text})" if text[0] == "-" or joins(text, "+-/") else text
    for name, power in monomial:
        text += "*/"[power < 0] + (root(radicand_text(name)) if name.startswith(ROOT) else name)
        text += f"^{abs(power)}" * (abs(power) > 1)
    return text.removeprefix("1*")


def _quotient_text(coefficient: Coefficient) -> str:
    above, below = quotient(coefficient)
    if below == "1":
        return above
    if joins(above, "+-"):
        above = f"({above})"
    return f"{above}/({below})" if joins(below, "+-*") else f"{above}/{below}"


def joins(text: str, operators: str) -> bool:
    """Whether one of the operators stands outside all brackets, which never nest here."""
    outside = "x".join(part.rpartition(")")[2] for part in text.split("("))[1:]
    return any(operator in outside for operator in operators)


def _expanded(polynomial: fmpz_mpoly) -> str:
    return str(polynomial).replace(" ", "")


def _bracketed(polynomial: fmpz_mpoly) -> str:
    return _expanded(polynomial) if len(polynomial) == 1 else f"({_expanded(polynomial)})"


def _shortest(polynomial: fmpz_mpoly, brackets: int) -> str:
    expanded = _expanded(polynomial)
    if len(polynomial) < 2:
        return expanded
    content, factors = irreducible_factors(polynomial)
    factored = _product(content, [(_bracketed(factor), power) for factor, power in factors])
    return factored if len(factored) <= len(expanded) + brackets else expanded


def _split(factor: Factor) -> list[PowerText]:
    """Reconstruction leaves a numerator primitive, with a positive leading coefficient, but perhaps reducible."""
    if known := _SPLIT.get(factor):
        return known
    parts = [(text := factor.text() if factor.length == 1 else f"({factor.text()})", 1)]
    if factor.length <= LONG and known is None:
        found = irreducible_factors(factor.polynomial)[1]
        texts = [(_bracketed(part), power) for part, power in found] if sum(power for _, power in found) != 1 else []
        parts = texts if texts and len(_product(1, texts)) <= len(text) else parts
        _SPLIT[factor] = parts if parts is texts or len(text) <= MAX_REMEMBERED else []
    return parts


def _product(number: int, powers: Sequence[PowerText]) -> str:
    if number == 1 and [power for _, power in powers] == [1]:
        return powers[0][0].strip("()")
    powers = sorted(powers, key=lambda entry: (entry[0][0] == "(", len(entry[0]), entry[0]))
    parts = [text if power == 1 else f"{text}^{power}" for text, power in powers]
    # Python refuses to print an integer of more than 4,300 digits.
    digits = [str(fmpz(abs(number)))] if abs(number) != 1 or not parts else []
    return "-" * (number < 0) + "*".join(digits + parts)


class FactoredReader(RationalReader):
    """Reads a result's coefficients as the products that they are. Multiplying them out would cost far more."""

    def __init__(self, field: Field) -> None:
        super().__init__(field, limited=False)

    def atom(self, token: str) -> Rational:
        if not (value := super().atom(token)) or not value.denominator.is_one():
            return value
        content, primitive = primitive_part(value.numerator)
        factors = () if primitive.is_one() else ((Factor(primitive), 1),)
        return Factored(self.field.ring, Fraction(int(content)), factors)

    def product(self, factors: Powers[Rational]) -> Rational:
        sides, found = [1, 1], list[tuple[Factor, int]]()
        for base, power in factors:
            if not isinstance(base, Factored):
                return super().product(factors)
            if base.constant != 1:
                sides[power < 0] *= base.constant.numerator ** abs(power)
                sides[power > 0] *= base.constant.denominator ** abs(power)
            found += base.factors if power == 1 else [(factor, times * power) for factor, times in base.factors]
        return Factored(self.field.ring, Fraction(*sides), tuple(found))
