"""FORM's `id` and `Fill` statements, laid out as by Kira's kira2form and kira2formfill."""

import re
from collections.abc import Callable, Iterator
from functools import cache
from itertools import zip_longest
from math import prod

from sailir_core.family.integral import Sum, Target
from sailir_core.formats.coefficient_text import ROOT, joins, quotient, radicand_text, terms_of
from sailir_core.formats.export.common import kira_rules, names_in, point_of, remainder, remarks_on, respelling
from sailir_core.formats.sum_factors import REMAINDER, TAGGED, remainder_tag
from sailir_core.reduction.result import Coefficient, Result

# FORM multiplies a product out in full before it collects terms, which takes minutes for 25 brackets. By default a
# term, with all its arguments, must then fit in 40,000 words. A character takes at most four, and usually under one.
MAX_ARGUMENT = 4000  # characters
_ARGUMENTS = re.compile(r"(?<![\w\]])(\[[\w.]++\])|[\[\]]")  # a name in square brackets, or a bracket of arguments
_FACTOR = re.compile(r"\(([^()]++)\)(?:\^([0-9]++))?|([^*]++)")
_PIECE = re.compile(rf".{{1,{MAX_ARGUMENT // 2}}}+[^-+]*+")  # of a sum: it ends with a whole term


def write_form(result: Result, fill: bool = False) -> Iterator[str]:
    """With `fill`, a sum has no place in a table and becomes an expression. No `Fill` may follow one in its module."""
    names = names_in(result)
    spelled, remarks = respelling({name: _spelling(name, names) for name in names})

    def named(target: Target) -> str:
        return _ARGUMENTS.sub(lambda found: found[1] or "()"[found[0] == "]"], spelled(str(target)))

    yield from (f"* {remark}\n" for remark in [*point_of(result), *remarks_on(result, named), *remarks])
    rest = spelled(remainder(result, "\n   + {}^{}*"))
    start, expressions = cache(lambda master: f" + {named(master)}*("), False
    for rule in sorted(kira_rules(result), key=lambda rule: fill and isinstance(rule.target, Sum)):
        statement, name = "Fill" if fill else "id", named(rule.target)
        if rule.status == "failed":
            yield f"#message {name} was not reduced\n\n"
            continue
        if fill and isinstance(rule.target, Sum):
            statement, name, expressions = "Local", f"[{name}]" if "(" in name else name, True
        yield f"{statement} {name} = \n"
        origin = rest and remainder_tag(result.at, result.series, _definition(rule.target))
        for master, x in rule.terms.items():
            text = TAGGED.sub(rf"{REMAINDER}(\1)", _coefficient(x, spelled))
            own = rest and f"{rest}{REMAINDER}({remainder_tag(origin, _definition(master), text)})"
            yield from (start(master), text, f"{own})\n")
        yield " + 0\n" * (not rule.terms) + ";\n\n"
    yield ".sort\n" * expressions


def _definition(target: Target) -> object:
    return target.terms if isinstance(target, Sum) else target


def _spelling(token: str, names: list[str]) -> str:
    """FORM allows `_` only within square brackets, and no name may be both a symbol and a function."""
    name, bracket, _ = token.partition("[")
    if bracket and name in names:
        return f"[{name}.f]["
    return f"[{name}]{bracket}" if "_" in name or name in ("num", "den", REMAINDER) else token


def _coefficient(value: Coefficient, spelled: Callable[[str], str]) -> str:
    """Powers of eps and of carried symbols stay outside num and den, where FORM can sort by them."""
    terms = []
    for monomial, function in terms_of(value):
        text = _quotient(function, spelled)
        factors = [_symbol(name, spelled) + f"^{power}" * (power != 1) for name, power in monomial]
        is_bare = not monomial or "num(" in text or not re.search("[-+]", text)
        terms.append("*".join([*factors, text if is_bare else f"({text})"]).removesuffix("*1"))
    return "\n   + ".join(terms).replace("+ -", "- ") or "0"


def _symbol(name: str, spelled: Callable[[str], str]) -> str:
    if not name.startswith(ROOT):
        return spelled(name)
    return "i_" if radicand_text(name) == "-1" else f"sqrt_({spelled(radicand_text(name))})"


def _quotient(value: Coefficient, spelled: Callable[[str], str]) -> str:
    """Each num has one den beside it, so that `id num(x?)*den(y?) = ..` finds them all."""
    above, below = (_arguments(spelled(text)) for text in quotient(value))
    if below == ["1"] and len(above) == 1:
        return above[0]
    return "*".join(f"{_num(top)}*den({bottom})" for top, bottom in zip_longest(above, below, fillvalue="1"))


def _num(text: str) -> str:
    if len(text) <= MAX_ARGUMENT or not joins(text, "+-"):
        return f"num({text})"
    return "(" + "\n   + ".join(f"num({piece.removeprefix('+')})" for piece in _PIECE.findall(text)) + ")"


def _arguments(text: str) -> list[str]:
    """A numerator or a denominator: whole, or factor by factor if it would be too long once multiplied out."""
    if "(" not in text:
        return [text]
    found = _FACTOR.findall(re.sub(r"^-(?=\()", "-1*", text))
    factors = [bracketed or other for bracketed, power, other in found for _ in range(int(power or 1))]
    terms = [1 + factor.count("+") + factor.count("-", 1) for factor in factors]
    length = prod(terms) * sum(len(factor) // count + 1 for factor, count in zip(factors, terms, strict=True))
    return [text] if length <= MAX_ARGUMENT else factors
