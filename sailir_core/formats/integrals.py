"""One integral, in the spelling of any common reducer, and sums of integrals with coefficients."""

import re
from fractions import Fraction
from math import inf

from sailir_core.arithmetic.limited import Powers
from sailir_core.arithmetic.rational import Rational
from sailir_core.errors import InputError
from sailir_core.family.family import Topology
from sailir_core.family.integral import MAX_EXCESS, Integral, Sum
from sailir_core.formats.expression import NAME, RationalReader, Reader, quoted, tokens
from sailir_core.reduction.user_system import UserSystem

_INDICES = r"[-+0-9][-+0-9,\s]*+"
# fam[1,1]  fam(1,1)  [fam,1,1]  [1,1]  j[fam,1,1]  GLI["fam",{1,1}]  G[7,{1,1}]  {7,{1,1}}
SPELLING = re.compile(
    rf"""(?:(?P<head>{NAME})\s*+(?=[\[(]))? (?P<open>[\[({{]) \s*+
    (?: ["']?(?P<label>{NAME})["']? \s*+, | (?P<problem>[0-9]++) \s*+, (?=\s*+\{{) )? \s*+
    (?: \{{ \s*+ (?P<braced>{_INDICES}) \}} \s*+ | (?P<plain>{_INDICES}) ) (?P<close>[\])}}])""",
    re.VERBOSE,
)
CLOSING = {"[": "]", "(": ")", "{": "}"}
_INDEX = r"\s*+[-+]?\s*+[0-9]{1,40}+\s*+"
_WHOLE_NUMBERS = re.compile(rf"{_INDEX}(?:,{_INDEX})*+")
_HEADS = ("G", "F", "j", "GLI")  # of FIRE and NeatIBP, LiteRed and FeynCalc: they name no family


class IntegralReader:
    """`family` stands in where a spelling names none. FIRE's number for it, once seen, is kept as `problem`."""

    def __init__(self, topology: Topology, family: str | None = None) -> None:
        self.families = topology.families
        self.family = family or (next(iter(self.families)) if len(self.families) == 1 else None)
        self.problem: str | None = None
        self.most = inf if isinstance(topology, UserSystem) else MAX_EXCESS

    def read(self, text: str) -> Integral:
        if not (match := SPELLING.fullmatch(text)):
            raise InputError(f"{quoted(text)} is not an integral")
        return self.matched(match)

    def matched(self, match: re.Match[str]) -> Integral:
        head, opened, label, problem, braced, plain, closed = match.groups()
        if CLOSING[opened] != closed or (head and (label or problem) and head not in _HEADS):
            raise InputError(f"{quoted(match[0])} is not an integral")
        if problem and problem != (self.problem or problem):
            raise InputError("the list has two FIRE problem numbers; name each integral's family instead")
        self.problem = problem or self.problem
        unnamed = problem or (head == "G" and head not in self.families)
        return self.integral(label or (None if unnamed else head), braced or plain, match[0])

    def integral(self, name: str | None, listed: str, spelling: str) -> Integral:
        name = name or self.family
        if not name or name not in self.families:
            known = ", ".join(list(self.families)[:20])
            fault = (
                f"unknown family {quoted(name)} in {quoted(spelling)}"
                if name
                else f"{quoted(spelling)} names no family"
            )
            raise InputError(f"{fault} (the families are {known})")
        family, listed = self.families[name], listed.rstrip().removesuffix(",")
        entries = "".join(listed.split()).split(",")
        if len(entries) != family.size:
            count = f"{len(entries)} {'index' if len(entries) == 1 else 'indices'}"
            raise InputError(f"{quoted(spelling)} has {count}, but {name} has {family.size} lines")
        if not _WHOLE_NUMBERS.fullmatch(listed):
            entry = next(entry for entry in listed.split(",") if not _WHOLE_NUMBERS.fullmatch(entry))
            raise InputError(f"the index {quoted(entry.strip())} is not a whole number of at most 40 digits")
        found = Integral(family.name, tuple(map(int, entries)))
        if sum(map(abs, found.indices)) > self.most and (excess := found.dots + found.rank) > self.most:
            raise InputError(f"{found} has {excess} dots and numerator powers together; the limit is {MAX_EXCESS}")
        return found


# A coefficient for each integral, and under None for a term that has no integral.
ParsedSum = dict[Integral | None, Rational]


class SumReader(Reader[ParsedSum]):
    def __init__(self, integrals: IntegralReader, scalars: RationalReader) -> None:
        self.integrals, self.scalars, self.one = integrals, scalars, scalars.field(1)
        self.tokens = tokens(rf"{NAME}\s*+(?:\[[^\[\]]*+\]|\([-+0-9,\s]*+\))|{scalars.atom_pattern}")

    def terms(self, text: str) -> ParsedSum:
        self.scalars.admit(text)
        terms = self.evaluate(text)
        if terms.pop(None, 0):
            raise InputError(f"{quoted(text.strip())} has a term without an integral")
        return terms

    def named(self, name: str, terms: ParsedSum) -> Sum:
        return Sum(name, tuple((integral, factor) for integral, factor in terms.items() if integral and factor))

    def atom(self, token: str) -> ParsedSum:
        if token[:1].isalpha() and token[-1] in "])":
            return {self.integrals.read(token): self.one}
        return {None: self.scalars.atom(token)}

    def add(self, a: ParsedSum, b: ParsedSum) -> ParsedSum:
        """Adds into `a`, which no one else holds."""
        for key, value in b.items():
            a[key] = self.scalars.add(a[key], value) if key in a else value
        return a

    def product(self, factors: Powers[ParsedSum]) -> ParsedSum:
        scalars = [(base[None], power) for base, power in factors if len(base) == 1 and None in base]
        factor = self.scalars.product(scalars) if scalars else self.one
        if len(scalars) == len(factors):
            return {None: factor}
        (terms, power), *others = ((base, power) for base, power in factors if any(base))
        if power != 1 or others:
            inverse = power < 0 or any(power < 0 for _, power in others)
            raise InputError("it divides by an integral" if inverse else "it multiplies two integrals")
        return {key: factor if x is self.one else self.scalars.multiply(factor, x) for key, x in terms.items()}

    def constant(self, a: ParsedSum) -> Fraction | None:
        return None if any(a) else self.scalars.constant(a[None])
