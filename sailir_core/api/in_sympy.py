"""Results as SymPy objects."""

from typing import TYPE_CHECKING, cast

from flint import fmpz_mpoly

from sailir_core.arithmetic.factored import Factored
from sailir_core.arithmetic.rational import Rational
from sailir_core.family.integral import Target
from sailir_core.formats.coefficient_text import terms_of
from sailir_core.formats.roots import radicand, roots_among
from sailir_core.reduction.result import Coefficient, Result

if TYPE_CHECKING:
    from sympy import Expr


def to_sympy(result: Result) -> "dict[Target, dict[Target, Expr]]":
    """Each target's coefficients by master. Targets that failed are left out."""
    done = (reduction for reduction in result.reductions if reduction.status != "failed")
    return {r.target: {master: coefficient_sympy(c) for master, c in r.terms.items()} for r in done}


def coefficient_sympy(coefficient: Coefficient) -> "Expr":
    """Built from the terms, so a symbol called `E`, `I` or `lambda` is a plain symbol."""
    import sympy

    if isinstance(coefficient, int):
        return sympy.Integer(coefficient)
    if (terms := terms_of(coefficient)) and not terms[1:] and not terms[0][0]:
        return _function_sympy(cast(Rational, terms[0][1]))

    def base(name: str) -> "Expr":
        return sympy.sqrt(_function_sympy(radicand(name))) if roots_among([name]) else sympy.Symbol(name)

    return sympy.Add(*(sympy.Mul(coefficient_sympy(x), *(base(s) ** n for s, n in own)) for own, x in terms))


def _function_sympy(coefficient: Rational) -> "Expr":
    import sympy

    symbols = [sympy.Symbol(name) for name in coefficient.symbols]

    def expression(polynomial: fmpz_mpoly) -> "Expr":
        terms = {tuple(map(int, powers)): int(c) for powers, c in polynomial.terms()}
        return sympy.Poly.from_dict(terms, *symbols, domain=sympy.ZZ).as_expr()

    if isinstance(coefficient, Factored):
        factors = (expression(factor.polynomial) ** power for factor, power in coefficient.factors)
        return sympy.Mul(sympy.Rational(*coefficient.constant.as_integer_ratio()), *factors)
    return expression(coefficient.numerator) / expression(coefficient.denominator)
