"""FIRE's `.tables`: the rules by id, then the integral that each id stands for."""

from collections.abc import Iterable, Iterator, Mapping

from sailir_core.errors import InputError
from sailir_core.family.integral import Indices, Integral, Target
from sailir_core.formats.coefficient_text import coefficient_text
from sailir_core.formats.export.common import point_of, remarks_on, symbols_of
from sailir_core.formats.export.mathematica import ROOTS, mathematica_names
from sailir_core.reduction.result import Result


def plain_integrals(targets: Iterable[Target]) -> list[Integral]:
    found = []
    for target in targets:
        if not isinstance(target, Integral):
            raise InputError(f"a FIRE table holds single integrals only, and {target} is a sum; choose another format")
        found.append(target)
    return found


def write_fire(result: Result, problems: Mapping[str, int] | None = None) -> Iterator[str]:
    """`problems` is FIRE's number for each family. By default they count from 1, in the order of the targets."""
    reductions = {reduction.target: reduction for reduction in result.reductions}
    integrals = plain_integrals(dict.fromkeys([*reductions, *result.masters]))
    families = dict.fromkeys(integral.family for integral in integrals)
    problems = problems or {family: place for place, family in enumerate(families, 1)}
    spelled, remarks = mathematica_names(symbols_of(result))
    # FIRE takes an integral with a rule onto itself for a master, so a failed one points at something with no indices.
    failed = {i: Integral(i.family, ()) for i in integrals if i in reductions and reductions[i].status == "failed"}
    ids: dict[Target, int] = {i: _id(problems[i.family], i.indices) for i in [*integrals, *failed.values()]}
    yield "{\n    {"
    for place, integral in enumerate(integrals):
        rule = reductions[integral].terms if integral in reductions else {integral: 1}
        terms = ((master, spelled(coefficient_text(value, ROOTS))) for master, value in rule.items())
        yield "," * bool(place) + f"\n        {{{ids[integral]},\n            {{"
        for number, (master, text) in enumerate([(failed[integral], "$Failed")] if integral in failed else terms):
            yield from ("," * bool(number) + f'\n                {{{ids[master]},"', text, '"}')
        yield "\n            }\n        }"
    yield "\n    },\n    {"
    for place, integral in enumerate(plain_integrals(ids)):
        indices = ",".join(map(str, integral.indices))
        yield "," * bool(place) + f"\n        {{{ids[integral]},{{{problems[integral.family]},{{{indices}}}}}}}"
    remarks += [f"problem {problems[family]} is {family}" for family in families if len(families) > 1]
    yield (
        "\n    }\n}"
        + "".join(f" (* {remark} *)" for remark in [*point_of(result), *remarks_on(result), *remarks])
        + "\n"
    )


def _id(problem: int, indices: Indices) -> int:
    """The same in every table, and that of no other integral, as FIRE assumes when it combines tables."""
    return int(f"{problem}{''.join(f'{index + 500:03}' for index in indices)}{len(indices):02}")
