"""Lists of targets and of preferred masters."""

import re
from collections.abc import Iterable, Iterator

from sailir_core.errors import InputError
from sailir_core.family.family import Topology
from sailir_core.family.integral import Integral, Sum, Target
from sailir_core.formats.coefficient_text import coefficient_text
from sailir_core.formats.expression import NAME, quoted
from sailir_core.formats.input_file import located
from sailir_core.formats.integral_ordering import COMBINATION
from sailir_core.formats.integrals import CLOSING, SPELLING, IntegralReader
from sailir_core.formats.list_syntax import plain_text
from sailir_core.formats.sum_factors import respelled
from sailir_core.formats.sums import SHIFTED, ParsedSum, SumReader
from sailir_core.formats.values import with_symbols

MAX_TARGETS = 2_000_000
MAX_BRACKETS = 10

# Spaces, punctuation, and the dashes of a YAML list. A dash before a digit is a sign.
_GAP = re.compile(r"""(?:(?<![^\n])[^\S\n]*+-(?![^\S\n]*+[-+0-9])|\n|[^\S\n]++|[,;"'])*+""")
_BARE = re.compile(r"[-+]?[0-9](?:[-+0-9,;]|[^\S\n])*+(?![^\n])")
_BARE_GAP = re.compile(r"\s*+[,;]\s*+|\s++")
_DEFINING = r"(?:(?i:l|local|g|global|id)[^\S\n]++)?"  # FORM's statement
_SUM = re.compile(rf"{_DEFINING}({COMBINATION}\[[0-9]{{1,9}}\]|{NAME})\s*+=([^;]*+)(;?)")
_FACTOR = re.compile(r"[^\S\n]*+(?:[*/]|(?P<implied>(?=\()))[^\n]*+")
# As in Kira, the rest of the line is one coefficient, with or without `*`, unless it holds another integral.
_COEFFICIENT = re.compile(r"[^\S\n]*+(?:\*|(?=[-+\w(]))((?:[^\n\[{,;=(]|(?<!\w)\()++)(?![^\n])")
_HOW_TO_SUM = "a sum of integrals is written `name = 2*fam[..] - fam[..];`"


class ListReader:
    """Reads tokens, not lines, so that an integral may be broken across lines or share one with others."""

    def __init__(self, topology: Topology, source: str | None = None, family: str | None = None) -> None:
        self.source = source
        self.integrals = IntegralReader(topology, family)
        self.taken = {COMBINATION, *topology.families, *topology.kinematics.field.symbols}
        self._use(topology)

    def _use(self, topology: Topology) -> None:
        self.topology, self.sums = topology, SumReader(topology, self.integrals)
        self.taken |= {*topology.kinematics.carried}

    def targets(self, text: str) -> list[Target]:
        found = []
        for line, value, _ in self._entries(text):
            if isinstance(value, dict):
                raise InputError(f"an integral with a coefficient is not a target; {_HOW_TO_SUM}", self.source, line)
            found.append(value)
        return merged([found])

    def preferred(self, text: str) -> list[Target]:
        found: list[Target | ParsedSum] = []
        last_line = 0
        for line, value, dashed in self._entries(text):
            before = found[-1] if found and line - last_line < 2 else None
            if before is not None and isinstance(before, dict) != isinstance(value, dict):
                reason = "a blank line must separate a linear combination from an integral that has no coefficient"
                raise InputError(reason, self.source, line)
            if dashed and isinstance(value, dict):
                raise InputError("in a linear combination, put the sign inside the coefficient", self.source, line)
            if isinstance(before, dict) and isinstance(value, dict):
                self.sums.add(before, value)
            else:
                found.append(value)
            last_line = line
        names = (name for number in range(len(found)) if (name := f"{COMBINATION}[{number + 1}]") not in self.taken)
        with located(self.source):
            masters = [self.sums.named(next(names), value) if isinstance(value, dict) else value for value in found]
        return sorted(dict.fromkeys(masters), key=lambda master: isinstance(master, Sum))

    def _entries(self, text: str) -> Iterator[tuple[int, Target | ParsedSum, bool]]:
        """Each with its line, and whether a dash precedes it. A ParsedSum is a line `fam[..]*(coefficient)`."""
        text, symbols = plain_text(text, self.source)
        if symbols:
            with located(self.source):
                self._use(with_symbols(self.topology, symbols))
        opened: list[tuple[str, int]] = []
        position, line, count = 0, 1, 0
        try:
            while True:
                gap = _GAP.match(text, position)
                assert gap
                start, line = gap.end(), line + gap[0].count("\n")
                if start == len(text):
                    break
                if found := self._entry(text, start):
                    value, position = found
                    if (count := count + 1) > MAX_TARGETS:
                        raise InputError(f"the list has more than {MAX_TARGETS:,} entries")
                    yield line, value, "-" in gap[0]
                    line += text.count("\n", start, position)
                    continue
                position = start + 1
                if text[start] in CLOSING and len(opened) < MAX_BRACKETS:
                    opened.append((text[start], line))
                elif opened and text[start] == CLOSING[opened[-1][0]]:
                    opened.pop()
                else:
                    raise _unexpected(text[start : start + 70].partition("\n")[0])
        except InputError as error:
            raise InputError(error.reason, self.source, line) from None
        if opened:
            bracket, line = opened[-1]
            raise InputError(f"this {bracket} is never closed; is the list cut short?", self.source, line)

    def _entry(self, text: str, start: int) -> tuple[Target | ParsedSum, int] | None:
        if match := _SUM.match(text, start):
            name, body, end = match.groups()
            if not end and "\n" in body.strip():
                raise InputError(f"the sum {quoted(name)} needs a ; at its end")
            if name in self.taken:
                raise InputError(f"the name {quoted(name)} is already in use")
            self.taken.add(name)
            return self.sums.named(name, self.sums.terms(respelled(body), name)), match.end()
        if match := SHIFTED.match(text, start) or SPELLING.match(text, start):
            key = self.sums.shifted(match) if match.re is SHIFTED else self.integrals.matched(match)
            has_head = match.re is SHIFTED or match["head"]
            if has_head and (factor := _COEFFICIENT.match(text, match.end())):
                return {key: self.sums.scalars.evaluate(respelled(factor[1]))}, factor.end()
            if has_head and (factor := _FACTOR.match(text, match.end())):
                times = "" if factor["implied"] is None else "*"
                return self.sums.terms(respelled(f"{key}{times}{factor[0]}")), factor.end()
            return key if isinstance(key, Integral) else self.sums.named(str(key), {key: self.sums.one}), match.end()
        if (match := _BARE.match(text, start)) and not text[text.rfind("\n", 0, start) + 1 : start].strip():
            spelling = match[0].strip()
            return self.integrals.integral(None, _BARE_GAP.sub(",", spelling), spelling), match.end()
        return None


def parse_targets(text: str, topology: Topology, source: str | None = None) -> list[Target]:
    """Integrals in any common spelling, and sums `name = 2*fam[..] - fam[..];`, each once, in the order given."""
    return ListReader(topology, source).targets(text)


def parse_preferred(text: str, topology: Topology, source: str | None = None) -> list[Target]:
    """Kira's preferred masters: single integrals first, then the linear combinations `BASISLC[n]`."""
    return ListReader(topology, source).preferred(text)


def targets_text(targets: Iterable[Target]) -> str:
    """A list that `parse_targets` and `parse_preferred` both read back."""
    return "".join(f"{defined(target)}\n" for target in targets)


def merged(lists: Iterable[Iterable[Target]]) -> list[Target]:
    """Each target once. A result names a sum by its name alone, so no two sums may share one."""
    found: dict[object, Target] = {}
    for targets in lists:
        for target in targets:
            if found.setdefault(target.name if isinstance(target, Sum) else target, target) != target:
                raise InputError(f"two different sums are called {target}")
    if len(found) > MAX_TARGETS:
        raise InputError(f"there are more than {MAX_TARGETS:,} targets")
    return list(found.values())


def defined(target: Target) -> str:
    """An integral, or a sum with its terms, as a list may hold it."""
    if not isinstance(target, Sum) or SHIFTED.fullmatch(target.name):
        return str(target)
    terms = " + ".join(f"{integral}*({coefficient_text(value)})" for integral, value in target.terms)
    return f"{target} = {terms or 0};"


def _unexpected(rest: str) -> InputError:
    hint = f"; {_HOW_TO_SUM}" if re.match(r"[-+*/]|[^\[]*\*", rest) else ""
    return InputError(f"expected an integral such as fam[1,1,-2], with whole numbers, but found {quoted(rest)}{hint}")
