"""A file of named sums of integrals that are given by their propagators."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from sailir_core.amplitude.integrands import Amplitude, LoopProducts
from sailir_core.amplitude.propagators import Loops
from sailir_core.errors import InputError
from sailir_core.family.family import EPS, Kinematics
from sailir_core.family.integral import MAX_LINES
from sailir_core.formats.expression import NAME, RationalReader, quoted
from sailir_core.formats.list_syntax import plain_text
from sailir_core.formats.propagator_notations import ROOT_CALL, NotationReader
from sailir_core.formats.roots import root_of
from sailir_core.formats.sum_factors import respelled
from sailir_core.formats.values import MAX_NAME, MAX_SYMBOLS

UNNAMED = "amplitude"
# Only between statements can FORM's comments be told from a product that goes on in the next line.
_STATEMENT = re.compile(rf"(?:\s++|(?<![^\n])\*[^\n]*+)*+(?:(?:(?i:local|global|l|g)\s++)?({NAME})\s*+=)?([^;]*+)(;?)")
_USUAL_LOOP = re.compile(r"\b[klpq][0-9]*+\b")


class Statement(NamedTuple):
    name: str
    body: str
    line: int  # where the body starts


def parse_amplitudes(
    text: str, source: str | None, kinematics: Kinematics, loops: Sequence[str], symbols: Sequence[str]
) -> tuple[list[Amplitude], list[str]]:
    """Without `loops`, each sum has those that it names. Also gives the `symbols` with those that the text declares."""
    text, declared = plain_text(text, source)
    text = respelled(re.sub(r"\bPair\[", "SPD[", text))  # That would lose the dimension of a Pair's momenta.
    symbols = [name for name in dict.fromkeys([*symbols, *declared]) if name not in (EPS, *kinematics.field.symbols)]
    taken = {EPS, "i_", *kinematics.field.symbols, *kinematics.external}
    for name in [*loops, *symbols]:
        if not re.fullmatch(NAME, name) or len(name) > MAX_NAME or name in taken:
            raise InputError(f"{quoted(name)} " + ("is already in use" if name in taken else "cannot be a name"))
        taken.add(name)
    if len(further := {*symbols, *_further_symbols(text, kinematics)}) > MAX_SYMBOLS:
        raise InputError(f"there are more than {MAX_SYMBOLS} symbols and roots beside the invariants", source)
    scalars = kinematics.field.widened(further)

    @cache
    def reader(names: tuple[str, ...]) -> NotationReader:
        if (size := len(names) * (len(names) + 1) // 2 + len(names) * len(kinematics.legs)) > MAX_LINES:
            listed = quoted(",".join(names))
            raise InputError(f"with the loop momenta {listed} a family needs {size} lines; the limit is {MAX_LINES}")
        return NotationReader(LoopProducts(Loops(names, kinematics), scalars))

    found: dict[str, Amplitude] = {}
    for name, body, line in _statements(text, source):
        try:
            if name in taken or name in found:
                raise InputError(f"the name {quoted(name)} is already in use")
            own = reader(tuple(loops) or _usual_loops(body, taken, kinematics))
            found[name] = Amplitude(name, own.products, own.terms(body))
            _check_loops(found[name], body, declared=bool(loops))
        except InputError as error:
            raise InputError(error.reason, source, line + (error.line or 1) - 1) from None
    if not any(amplitude.products.count for amplitude in found.values()):
        raise InputError("there is no sum of integrals in this file", source)
    return [*found.values()], symbols


def _further_symbols(text: str, kinematics: Kinematics) -> Iterator[str]:
    """Eps and the roots, as far as the text holds them. What is no root of invariants is refused where it stands."""
    reader = RationalReader(kinematics.field)
    yield from [EPS] * (EPS in text)
    for radicand in {*ROOT_CALL.findall(text), *["(-1)"] * bool(re.search(r"\b(?:i_|I)\b", text))}:
        with suppress(InputError):
            yield from root_of(reader.evaluate(radicand[1:-1])).used


def _statements(text: str, source: str | None) -> Iterator[Statement]:
    line = 1
    for match in _STATEMENT.finditer(text):
        name, body, end = match.groups()
        line += text.count("\n", match.start(), match.start(2))
        if name and not end and "\n" in body.strip():
            raise InputError(f"the sum {quoted(name)} needs a ; at its end", source, line)
        if name or body:
            yield Statement(name or UNNAMED, body, line)
        line += body.count("\n")


def _usual_loops(body: str, taken: set[str], kinematics: Kinematics) -> tuple[str, ...]:
    """Beside the legs p1 and p2, an unknown p3 or p is a mistake."""
    numbered = {leg[0] for leg in kinematics.external if leg[1:].isdigit()}
    names = {name for name in {*_USUAL_LOOP.findall(body)} - taken if name[0] not in numbered}
    return tuple(sorted(names, key=lambda name: (name[0], len(name), name)))


def _check_loops(amplitude: Amplitude, body: str, declared: bool) -> None:
    """A term without a propagator for some loop is zero. So a mistake in the loops would lose terms unseen."""
    loops, name = amplitude.products.loops, quoted(amplitude.name)
    if not amplitude.terms:
        return
    if not loops.names:
        raise InputError(f"the sum {name} holds no loop momentum")
    if declared:
        if absent := [loop for loop in loops.names if not re.search(rf"\b{loop}\b", body)]:
            raise InputError(f"the sum {name} does not hold {absent[0]}; with --loops, every sum has all of them")
        return
    for present in dict.fromkeys(frozenset(term.powers) for term in amplitude.terms):
        if not loops.all_propagate(each.line for each in present):
            lines = quoted("1" + "".join(f"/({loops.text(each.line)})" for each in sorted(present)))
            raise InputError(
                f"the loop momenta of {name} seem to be {','.join(loops.names)}, but "
                f"{f'the term with {lines}' if present else 'a term'} lacks a propagator for one. If such terms are "
                "scaleless, say so with --loops; if they have fewer loops, give them a sum of their own"
            )
