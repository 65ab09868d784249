"""Coefficients as text, factored where that is shorter."""

import re
from collections.abc import Sequence

from flint import fmpq_mpoly, fmpq_mpoly_ctx, fmpz, fmpz_mpoly

from sailir_core.formats.expression import NAME
from sailir_core.reconstruct.factored import Factored
from sailir_core.reduction.result import Coefficient

# Longer numerators seldom shrink: in large results, factoring them saved 2% of the text and tripled the writing time.
MAX_TERMS_FACTORED = 64
_GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau upsilon phi chi psi"
    " omega Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"
)


def quotient(coefficient: Coefficient) -> tuple[str, str]:
    """The numerator and the denominator, neither in brackets as a whole."""
    if isinstance(coefficient, int):
        return str(coefficient), "1"
    if isinstance(coefficient, Factored):
        constant, factors = coefficient.constant, coefficient.factors
        above = [(part, power * times) for factor, power in factors if power > 0 for part, times in _split(factor)]
        below = [(factor, -power) for factor, power in factors if power < 0]
        return _product(constant.numerator, above), _product(constant.denominator, below)
    # In a quotient a sum needs brackets, and a product does not.
    brackets = 0 if coefficient.denominator.is_one() else 2
    return _shortest(coefficient.numerator, brackets), _shortest(coefficient.denominator, brackets)


def coefficient_text(coefficient: Coefficient) -> str:
    above, below = quotient(coefficient)
    if below == "1":
        return above
    if _joins(above, "+-"):
        above = f"({above})"
    return f"{above}/({below})" if _joins(below, "+-*") else f"{above}/{below}"


def coefficient_latex(coefficient: Coefficient) -> str:
    """Safe to put before or after another factor: a sum comes in brackets."""
    above, below = quotient(coefficient)
    is_sum = _joins(above, "+-")
    if below == "1":
        return rf"\left({_latex(above)}\right)" if is_sum else _latex(above)
    sign, above = ("-", above[1:]) if above[0] == "-" and not is_sum else ("", above)
    above = re.sub(r"^\(([^()]*+)\)$", r"\1", above)
    return rf"{sign}\frac{{{_latex(above)}}}{{{_latex(below)}}}"


def symbol_latex(name: str) -> str:
    """`s12` is s with the subscript 12, `lambda` is the letter, and `msq` is one upright word."""
    parts = re.fullmatch(r"([A-Za-z]+)(?:_?([0-9]+)|_([A-Za-z0-9]+))?", name)
    if not parts:
        return r"\mathrm{" + name.replace("_", r"\_") + "}"
    stem, below = parts[1], parts[2] or parts[3]
    stem = stem if len(stem) == 1 else rf"{{\{stem}}}" if stem in _GREEK.split() else rf"\mathrm{{{stem}}}"
    return f"{stem}_{{{below}}}" if below else stem


def _latex(text: str) -> str:
    text = re.sub(NAME, lambda name: symbol_latex(name[0]), text)
    return re.sub(r"\^([0-9]+)", r"^{\1}", text).replace("*", r"\,")


def _joins(text: str, operators: str) -> bool:
    """Whether one of the operators stands outside all brackets, which never nest here."""
    outside = re.sub(r"\([^()]*+\)", "x", text)[1:]
    return any(operator in outside for operator in operators)


def _expanded(polynomial: fmpz_mpoly | fmpq_mpoly) -> str:
    return str(polynomial).replace(" ", "")


def _factors(polynomial: fmpz_mpoly) -> tuple[int, list[tuple[fmpq_mpoly, int]]]:
    # Over the integers, python-flint overflows while sorting factors that have large coefficients.
    content, factors = fmpq_mpoly(polynomial, fmpq_mpoly_ctx.from_context(polynomial.context())).factor()
    return int(content.numerator), factors


def _shortest(polynomial: fmpz_mpoly, brackets: int) -> str:
    expanded = _expanded(polynomial)
    if len(polynomial) < 2:
        return expanded
    factored = _product(*_factors(polynomial))
    return factored if len(factored) <= len(expanded) + brackets else expanded


def _split(factor: fmpz_mpoly) -> list[tuple[fmpz_mpoly | fmpq_mpoly, int]]:
    """What reconstruction leaves of a numerator, which is primitive and has a positive leading coefficient."""
    if factor.total_degree() > 1 and len(factor) <= MAX_TERMS_FACTORED:
        _, parts = _factors(factor)
        if (len(parts) > 1 or parts[0][1] > 1) and len(_product(1, parts)) <= len(_expanded(factor)) + 2:
            return list(parts)
    return [(factor, 1)]


def _product(number: int, factors: Sequence[tuple[fmpz_mpoly | fmpq_mpoly, int]]) -> str:
    if number == 1 and [power for _, power in factors] == [1]:
        return _expanded(factors[0][0])
    texts = [(_expanded(factor) if len(factor) == 1 else f"({_expanded(factor)})", power) for factor, power in factors]
    texts.sort(key=lambda entry: (entry[0][0] == "(", len(entry[0]), entry[0]))
    parts = [text if power == 1 else f"{text}^{power}" for text, power in texts]
    # Python refuses to print an integer of more than 4,300 digits.
    digits = [str(fmpz(abs(number)))] if abs(number) != 1 or not parts else []
    return "-" * (number < 0) + "*".join(digits + parts)
