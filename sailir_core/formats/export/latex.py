"""Results and coefficients in LaTeX."""

import re
from collections.abc import Iterator

from sailir_core.family.integral import Integral, Target
from sailir_core.formats.coefficient_text import ROOT, joins, quotient, terms_of
from sailir_core.formats.export.common import by_monomials
from sailir_core.formats.export.text import summary
from sailir_core.formats.expression import NAME
from sailir_core.formats.roots import radicand
from sailir_core.reduction.result import Coefficient, Result

_GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau upsilon phi chi psi"
    " omega Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"
)
_POWER, _POWER_OF_SUM = re.compile(r"\^([0-9]+)"), re.compile(r"\)\^([0-9]+)")


def coefficient_latex(coefficient: Coefficient, rest: str = "") -> str:
    """Safe to put before or after another factor: a sum comes in brackets. `rest` is a further term."""
    terms = []
    for monomial, function in terms_of(coefficient):
        factors = [_quotient(function), *(_symbol(name, power) for name, power in monomial)]
        terms.append(re.sub(r"^(-?)1\\,", r"\1", r"\,".join(factors)))
    text = "".join(term if term[0] == "-" else f"+{term}" for term in [*terms, *filter(None, [rest])]).lstrip("+")
    return rf"\left({text}\right)" if len(terms) + bool(rest) > 1 else text or "0"


def _symbol(name: str, power: int) -> str:
    if name.startswith(ROOT):
        inside = _quotient(radicand(name))
        text = r"\mathrm{i}" if inside == "-1" else rf"\sqrt{{{inside}}}"
    else:
        text = symbol_latex(name)
    return text if power == 1 else f"{text}^{{{power}}}"


def _quotient(coefficient: Coefficient) -> str:
    above, below = quotient(coefficient)
    is_sum = joins(above, "+-")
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
    stem, below = "epsilon" if parts[1] == "eps" else parts[1], parts[2] or parts[3]
    stem = stem if len(stem) == 1 else rf"{{\{stem}}}" if stem in _GREEK.split() else rf"\mathrm{{{stem}}}"
    return f"{stem}_{{{below}}}" if below else stem


@by_monomials
def _with_symbols(text: str) -> str:
    return _POWER.sub(r"^{\1}", re.sub(NAME, lambda name: symbol_latex(name[0]), text))


def _latex(text: str) -> str:
    return _POWER_OF_SUM.sub(r")^{\1}", _with_symbols(text)).replace("*", r"\,")


def target_latex(target: Target) -> str:
    name, bracket, rest = str(target).replace("_", r"\_").partition("[")
    return rf"\mathrm{{{name}}}" + (f"({rest[:-1]})" if isinstance(target, Integral) else bracket + rest)


def write_latex(result: Result) -> Iterator[str]:
    """One `align*` of the amsmath package for each target, with a term to a line."""
    yield from (f"% {line}\n" for line in summary(result))
    rest = ""
    if result.series:
        rest = rf"\mathcal{{O}}({_symbol(result.series.symbol, result.series.order + 1)})"
    for reduction in result.reductions:
        yield f"\\begin{{align*}}\n{target_latex(reduction.target)} ={{}} "
        for place, (master, value) in enumerate(reduction.terms.items()):
            factor = coefficient_latex(value, rest)
            sign, factor = ("-", factor[1:]) if factor[0] == "-" else ("+" if place else "", factor)
            factor = "" if factor == "1" else rf"{factor}\,"
            yield from (" \\\\\n  " * bool(place) + f"&{sign}", factor, target_latex(master))
        yield "" if reduction.terms else r"&\text{not reduced}" if reduction.status == "failed" else "&0"
        yield "\n\\end{align*}\n"
