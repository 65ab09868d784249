"""Coefficients as text, factored where that is shorter, and back."""

from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import lru_cache

from flint import fmpz, fmpz_mpoly

from sailir_core.arithmetic.collected import Collected, Monomial, collected, parts
from sailir_core.arithmetic.factored import LONG, Factor, Factored, irreducible_factors, primitive_part
from sailir_core.arithmetic.limited import Powers
from sailir_core.arithmetic.rational import Field, Rational
from sailir_core.arithmetic.series import Series
from sailir_core.formats.expression import RationalReader
from sailir_core.reduction.result import Coefficient

MAX_REMEMBERED = 1000  # characters of a coefficient
NUMERATOR = "#"  # stands for a long one in what is remembered
ROOT = "sqrt("  # opens the name of a symbol that is a square root
PLUS = " + "  # between the terms of a series or a collected sum; no other text has a space

PowerText = tuple[str, int]  # a polynomial, in brackets if it is a sum, and its power


def quotient(coefficient: Coefficient) -> tuple[str, str]:
    """The numerator and the denominator, neither in brackets as a whole."""
    if isinstance(coefficient, int):
        return str(coefficient), "1"
    if isinstance(coefficient, Factored):
        above, below = list[PowerText](), list[PowerText]()
        for factor, power in coefficient.factors:
            for part, times in (factor.parts or _split(factor, power < 0)) if power else ():
                (above if power > 0 else below).append((part, abs(power) * times))
        return _product(coefficient.constant.numerator, above), _product(coefficient.constant.denominator, below)
    # In a quotient a sum needs brackets, and a product does not.
    brackets = 0 if coefficient.denominator.is_one() else 2
    return _shortest(coefficient.numerator, brackets), _shortest(coefficient.denominator, brackets)


def coefficient_text(coefficient: Coefficient, root: Callable[[str], str] = "sqrt({})".format) -> str:
    """A series or a collected sum is written term by term. `root` spells a square root."""
    if isinstance(coefficient, Factored) and (coefficient.text or not _roots(coefficient.symbols)):
        return _factored_text(coefficient)
    if type(coefficient) is Rational and _divides_by_root(coefficient):  # as only a user's own factor does
        above, below = (Rational(x, x**0) for x in (coefficient.numerator, coefficient.denominator))
        return f"({coefficient_text(above, root)})/({coefficient_text(below, root)})"
    terms = terms_of(coefficient)
    if len(terms) == 1 and not terms[0][0]:
        return _quotient_text(terms[0][1])
    return PLUS.join(_term_text(monomial, value, root) for monomial, value in terms) or "0"


def _factored_text(value: Factored) -> str:
    """Nearly all of a large result is long numerators, which reconstruction puts last. They are only copied."""
    last, power = value.factors[-1] if value.factors else (None, 0)
    numerator, text = last.text() if last and last.length > LONG and power == 1 else "", value.text
    if not text and numerator:
        above, below = quotient(Factored(value.ring, value.constant, value.factors[:-1]))
        start = {"1": "", "-1": "-"}.get(above, f"({above})*" if joins(above, "+-") else f"{above}*")
        if len(start) <= len(numerator):  # The longest factor is written last.
            text = _over(f"{start}({NUMERATOR})", below) if start or below != "1" else NUMERATOR
    text = text or _quotient_text(value)
    if len(text) <= MAX_REMEMBERED:
        value.text = text
    return text.replace(NUMERATOR, numerator) if numerator else text


def _divides_by_root(value: Rational) -> bool:
    places = [place for place, name in enumerate(value.symbols) if name.startswith(ROOT)]
    return any(value.denominator.degrees()[place] for place in places)


def terms_of(coefficient: Coefficient) -> Sequence[tuple[Monomial, Coefficient]]:
    """Square roots stand only in the monomials."""
    if isinstance(coefficient, Series | Collected):
        return list(parts(coefficient))
    if isinstance(coefficient, Rational) and (roots := _roots(coefficient.symbols)):
        return sorted(collected(coefficient, roots).items(), key=lambda term: term[0])
    return [((), coefficient)]


@lru_cache
def _roots(symbols: tuple[str, ...]) -> list[str]:
    return [name for name in symbols if name.startswith(ROOT)]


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
    return _over(f"({above})" if below != "1" and joins(above, "+-") else above, below)


def _over(above: str, below: str) -> str:
    return above if below == "1" else f"{above}/({below})" if joins(below, "+-*") else f"{above}/{below}"


def joins(text: str, operators: str) -> bool:
    """Whether one of the operators stands outside all brackets, which never nest here."""
    start = 0
    while True:
        opening = text.find("(", start)
        outside = text[start or 1 : opening if opening >= 0 else None]
        if any(map(outside.__contains__, operators)):
            return True
        if opening < 0:
            return False
        start = text.index(")", opening) + 1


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


def _split(factor: Factor, is_shared: bool) -> list[PowerText]:
    """Reconstruction leaves a numerator primitive, with a positive leading coefficient, but perhaps reducible."""
    parts, is_whole = [(text := factor.text() if factor.length == 1 else f"({factor.text()})", 1)], True
    if factor.length <= LONG and factor.parts is None:
        found = irreducible_factors(factor.polynomial)[1]
        texts = [(_bracketed(part), power) for part, power in found] if sum(power for _, power in found) != 1 else []
        if texts and len(_product(1, texts)) <= len(text):
            parts, is_whole = texts, False
    factor.parts = parts if is_shared or not is_whole or len(text) <= MAX_REMEMBERED else []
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
