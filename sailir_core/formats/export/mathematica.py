"""A list of Mathematica rules, laid out as by Kira's kira2math."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache

from sailir_core.formats.coefficient_text import coefficient_text
from sailir_core.formats.export.common import kira_rules, names_in, point_of, remainder, remarks_on, respelling
from sailir_core.reduction.result import Result

# System` has thousands of names, and more in each version. All but these few are capitalised words.
_SHORT = "C|D|E|I|K|N|O|Do|Dt|If|Im|In|On|Or|Pi|Re|Tr|Up|CDF|GCD|LCM|PDF|URL|V2Get"
_USUAL_FAMILIES = "Fam|Topo(?!logical)|Tuserweight"  # no name of System` starts so
_BUILT_IN = re.compile(rf"(?:{_SHORT}|(?!{_USUAL_FAMILIES})(?=.*[a-z])[A-Z][A-Za-z]{{2}}[A-Za-z0-9]*+)\[?")
ROOTS = "Sqrt[{}]".format


def mathematica_names(names: Iterable[str]) -> tuple[Callable[[str], str], list[str]]:
    """`_` would make a pattern. Global`X is not the built-in X, and is the same as X if there is no such."""
    return respelling({name: "Global`" * bool(_BUILT_IN.fullmatch(name)) + name.replace("_", "$") for name in names})


def write_mathematica(result: Result) -> Iterator[str]:
    spelled, remarks = mathematica_names(names_in(result))
    # Inside the list, comments leave the file one expression for any of Mathematica's readers.
    yield "{\n" + "".join(f"(* {remark} *)\n" for remark in [*point_of(result), *remarks_on(result), *remarks])
    end = spelled(remainder(result, " + O[{}]^{}")).replace("Global`O[", "O[") + ")\n"
    start = cache(lambda master: spelled(f" + {master}*("))
    for place, rule in enumerate(kira_rules(result)):
        yield (",\n" if place else "") + f"{spelled(str(rule.target))} -> \n"
        for master, x in rule.terms.items():
            yield from (start(master), spelled(coefficient_text(x, ROOTS)), end)
        yield " + $Failed\n" if rule.status == "failed" else "" if rule.terms else " + 0\n"
    yield "}\n"
