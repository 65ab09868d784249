"""Results, and Kira's list of masters, as plain text."""

from collections.abc import Iterable, Iterator
from functools import cache

from sailir_core.family.integral import Integral, Target
from sailir_core.formats.coefficient_text import coefficient_text
from sailir_core.formats.export.common import point_of, remainder, remarks_on
from sailir_core.formats.target_lists import defined
from sailir_core.reduction.result import Result


def summary(result: Result) -> Iterator[str]:
    """What a reader needs to know besides the rules."""
    yield from point_of(result)
    yield f"masters: {len(result.masters) or 'none'}"
    for master in result.masters:
        yield f"  {defined(master)}"
    yield from remarks_on(result)
    if result.letters is not None:
        yield f"in eps-form; letters: {len(result.letters) or 'none'}"
        yield from (f"  {letter}" for letter in result.letters)
    if result.crossings:
        yield f"crossings of other masters: {len(result.crossings)}"
    for master, original, invariants in result.crossings:
        yield f"  {master} is {original} with {', '.join(map(' -> '.join, invariants.items()))}"
    yield f"symmetries used: {len(result.symmetries) or 'none'}"
    yield from (f"  {symmetry}" for symmetry in result.symmetries)


def write_text(result: Result) -> Iterator[str]:
    start, end = cache("  + {} * (".format), remainder(result, " + O({}^{})") + ")\n"
    for reduction in result.reductions:
        if reduction.status == "reduced":
            yield f"{reduction.target} =\n"
            for master, x in reduction.terms.items():
                yield from (start(master), coefficient_text(x), end)
        else:
            verdict = {"zero": "= 0", "master": "is a master", "failed": "FAILED: it was not reduced"}
            yield f"{reduction.target} {verdict[reduction.status]}\n"
    yield "\n"
    yield from write_summary(result)


def write_summary(result: Result) -> Iterator[str]:
    return (f"# {line}\n" for line in summary(result))


def write_masters(masters: Iterable[Target]) -> Iterator[str]:
    """Each master with its sector. That of a sum is the highest among its terms."""
    sectors = {
        str(master): master.sector if isinstance(master, Integral) else max(term.sector for term, _ in master.terms)
        for master in masters
    }
    width, digits = max(map(len, sectors), default=0), len(str(max(sectors.values(), default=0)))
    return (f"{name:{width}} # {sector:{digits}}\n" for name, sector in sectors.items())
