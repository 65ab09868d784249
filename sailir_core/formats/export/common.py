"""What the writers share: a result's rules, its names, and the point at which it holds."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache, partial

from sailir_core.arithmetic.rational import Rational
from sailir_core.family.integral import Integral, Target
from sailir_core.formats.coefficient_text import ROOT
from sailir_core.formats.expression import NAME
from sailir_core.reduction.result import ROOT_TAKEN, Reduction, Result
from sailir_core.reduction.values import value_text

MAX_MONOMIALS = 1 << 16
_MONOMIAL = re.compile(r"([A-Za-z][A-Za-z0-9_^*]*+\[?)")


def kira_rules(result: Result) -> list[Reduction]:
    """As in Kira, a master gets no rule, and the zeros come first."""
    rules = [reduction for reduction in result.reductions if reduction.status != "master"]
    return sorted(rules, key=lambda rule: rule.status != "zero")


def symbols_of(result: Result) -> tuple[str, ...]:
    """Of the coefficients, without square roots."""
    values = {id(value): value for reduction in result.reductions for value in reduction.terms.values()}.values()
    return tuple(name for name in symbols_in(values) if not name.startswith(ROOT))


def symbols_in(values: Iterable[object]) -> list[str]:
    """Those of their fields."""
    fields = {value.symbols: None for value in values if isinstance(value, Rational)}
    return list(dict.fromkeys(name for field in fields for name in field))


def names_in(result: Result) -> list[str]:
    """Of symbols, families and sums. One that takes arguments comes with its `[`."""
    targets = [*(reduction.target for reduction in result.reductions), *result.masters]
    heads = dict.fromkeys(f"{target.family}[" if isinstance(target, Integral) else target.name for target in targets)
    return list(dict.fromkeys(re.findall(rf"{NAME}\[?", " ".join([*symbols_of(result), *heads]))))


def point_of(result: Result) -> Iterator[str]:
    """The values put in, among them a scale that was set to one, and the prime."""
    if result.at:
        yield "at " + ", ".join(f"{name}={value_text(value)}" for name, value in result.at.items())
    if result.prime:
        yield f"modulo {result.prime}"
    if result.series:
        yield "series through {}^{}".format(*result.series)


def remarks_on(result: Result, named: Callable[[Target], str] = str) -> Iterator[str]:
    """What the rules cannot be used without: the signs of roots, and the orders of masters."""
    yield from (ROOT_TAKEN.format(*pair) for pair in result.roots.items())
    if result.series:
        yield from (
            f"{named(master)} is needed through {result.series.symbol}^{n}" for master, n in result.orders.items()
        )


def remainder(result: Result, template: str) -> str:
    """What follows each coefficient of a series. The template takes the symbol and the first power left out."""
    return template.format(result.series.symbol, result.series.order + 1) if result.series else ""


def respelling(spellings: dict[str, str]) -> tuple[Callable[[str], str], list[str]]:
    """From a spelling for each of `names_in`: a function that puts them into a text, and remarks that say so."""
    changed = {name: new for name, new in spellings.items() if new != name}
    remarks = [f"{name.removesuffix('[')} is written {new.removesuffix('[')}" for name, new in changed.items()]
    token = re.compile(rf"{NAME}\[?")
    respelled = by_monomials(partial(token.sub, lambda name: changed.get(name[0], name[0])))
    return respelled if changed else str, remarks


def by_monomials(change: Callable[[str], str]) -> Callable[[str], str]:
    """Applies it to each product of symbols in a text. A large result has few of those, millions of times."""
    remembered = lru_cache(MAX_MONOMIALS)(change)

    def changed(text: str) -> str:
        parts = _MONOMIAL.split(text)
        parts[1::2] = map(remembered, parts[1::2])
        return "".join(parts)

    return changed
