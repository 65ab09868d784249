"""Results for people: plain text and LaTeX."""

from collections.abc import Iterator

from sailir_core.family.integral import Integral, Target
from sailir_core.formats.coefficient import coefficient_latex, coefficient_text
from sailir_core.formats.lists import defined
from sailir_core.reduction.result import Result


def _setting(result: Result) -> Iterator[str]:
    """What a reader needs to know besides the rules."""
    if result.at:
        yield "at " + ", ".join(f"{name}={value}" for name, value in result.at.items())
    if result.prime:
        yield f"modulo {result.prime}"
    yield f"masters: {len(result.masters) or 'none'}"
    for master in result.masters:
        yield f"  {defined(master)}"
    yield f"symmetries used: {len(result.symmetries) or 'none'}"
    yield from (f"  {symmetry}" for symmetry in result.symmetries)


def write_text(result: Result) -> Iterator[str]:
    for reduction in result.reductions:
        if reduction.status == "reduced":
            terms = (f"  + {master} * ({coefficient_text(value)})\n" for master, value in reduction.terms.items())
            yield f"{reduction.target} =\n{''.join(terms)}"
        else:
            verdict = {"zero": "= 0", "master": "is a master", "failed": "FAILED: it was not reduced"}
            yield f"{reduction.target} {verdict[reduction.status]}\n"
    yield "\n"
    yield from write_summary(result)


def write_summary(result: Result) -> Iterator[str]:
    return (f"# {line}\n" for line in _setting(result))


def target_latex(target: Target) -> str:
    name, bracket, rest = str(target).replace("_", r"\_").partition("[")
    return rf"\mathrm{{{name}}}" + (f"({rest[:-1]})" if isinstance(target, Integral) else bracket + rest)


def write_latex(result: Result) -> Iterator[str]:
    """One `align*` of the amsmath package for each target, with a term to a line."""
    yield from (f"% {line}\n" for line in _setting(result))
    for reduction in result.reductions:
        terms: list[str] = []
        for master, value in reduction.terms.items():
            factor = coefficient_latex(value)
            sign, factor = ("-", factor[1:]) if factor[0] == "-" else ("+" if terms else "", factor)
            terms.append("&" + sign + ("" if factor == "1" else rf"{factor}\,") + target_latex(master))
        right = " \\\\\n  ".join(terms) or (r"&\text{not reduced}" if reduction.status == "failed" else "&0")
        yield f"\\begin{{align*}}\n{target_latex(reduction.target)} ={{}} {right}\n\\end{{align*}}\n"
