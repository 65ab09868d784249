"""Values for symbols, as in `--at`, and the symbols that only sums hold."""

import re
from collections.abc import Iterable
from fractions import Fraction

from sailir_core.arithmetic.rational import Field, Rational
from sailir_core.errors import InputError
from sailir_core.family.family import EPS, Topology
from sailir_core.formats.expression import NAME, quoted
from sailir_core.formats.sum_factors import WideningReader, respelled
from sailir_core.reduction.values import Given, resolved

MAX_SYMBOLS = 50  # beside the family's
MAX_NAME = 200
FUNCTION = r"(?i)\b(sqrt_?|exp|log|ln|sinh?|cosh?|tanh?|abs)\s*[(\[]"  # After any other name, a * is likelier missing.
RATIONAL = "values are rational. Give a fraction, or leave the symbol open and put the value into the result"


def parse_point(text: str, topology: Topology) -> Given:
    """As in `d=4-2*eps,t=-s,s=1`. A value that holds a symbol is a `Rational`, in symbols that have no value."""
    kinematics, texts = topology.kinematics, dict[str, list[str]]()
    known = [*kinematics.field.symbols, *kinematics.carried]
    for entry in filter(None, map(str.strip, re.split(r"[,;\n]", respelled(text)))):
        name, _, expression = map(str.strip, entry.partition("="))
        if not name or not expression:
            raise InputError(f"expected symbol=value, as in d=41/7, but found {quoted(entry)}")
        if "=" in expression:
            raise InputError(f"a comma is missing in {quoted(entry)}; write values as in d=41/7,s=3")
        if function := re.search(FUNCTION, expression):
            raise InputError(f"a value cannot hold {function[1]}: {RATIONAL}")
        texts.setdefault(name, []).append(expression)
    held = {name: {*re.findall(NAME, " ".join(own))} for name, own in texts.items()}
    if imaginary := sorted({"I", "i_"}.difference(known).intersection(set().union(*held.values()))):
        raise InputError(f"a value cannot hold {quoted(imaginary[0])}, the imaginary unit; leave that symbol open")
    allowed = {*known, *[EPS] * ("d" in known)}.union(*held.values())
    if unknown := [name for name in texts if name not in allowed]:
        raise InputError(f"unknown symbol {quoted(unknown[0])} (the symbols are {', '.join(known)})")
    sets_d = EPS in texts and EPS not in known
    if sets_d and "d" in texts:
        advice = f"A value of {EPS} means d=4-2*{EPS}; for another dimension, write as in d=3-2*ep,ep=1/3"
        raise InputError(f"give a value for d or for {EPS}, but not for both. {advice}")
    reader = _ValueReader(kinematics.field, texts)
    values = {name: reader.symbol(name) for name in texts}
    if sets_d:
        values["d"] = 4 - 2 * values.pop(EPS)
    numbers = {name: kinematics.field.holding(x) if x.used else x.number() or Fraction() for name, x in values.items()}
    before = _ValueReader(kinematics.field, {name: own for name, own in texts.items() if held[name]})
    expressions = {name: before.symbol(name) for name in before.texts}
    if sets_d and EPS in expressions:
        expressions["d"] = 4 - 2 * expressions.pop(EPS)
    point = Given(numbers, expressions)
    resolved(kinematics, point, expanding=False)  # so that its faults are blamed on this text
    return point


def with_symbols(topology: Topology, names: Iterable[str]) -> Topology:
    """The same families, whose sums may also hold these symbols."""
    kinematics = topology.kinematics
    known = {EPS, *kinematics.field.symbols, *kinematics.carried}
    if not (new := [name for name in dict.fromkeys(names) if name not in known]):
        return topology
    if not (loops := {loop for family in topology.families.values() for loop in family.loops}):
        raise InputError("a user-defined system has only the symbols of its equations")
    for name in new:
        if not re.fullmatch(NAME, name) or len(name) > MAX_NAME or name == "i_":
            raise InputError(f"{quoted(name)} is not a name for a symbol")
        if name in loops or name in kinematics.external or name in topology.families:
            raise InputError(f"the name {name} is already in use")
    if len(carried := (*kinematics.carried, *new)) > MAX_SYMBOLS:
        raise InputError(f"there are more than {MAX_SYMBOLS} symbols beside the family's")
    return topology.changed(carried=carried)


class _ValueReader(WideningReader):
    """A symbol that has a value stands for that value."""

    def __init__(self, field: Field, texts: dict[str, list[str]]) -> None:
        super().__init__(Field([name for name in field.symbols if name not in texts]))
        self.texts, self.values = texts, dict[str, Rational | None]()

    def symbol(self, name: str) -> Rational:
        if name not in self.texts:
            if len(name) > MAX_NAME or len(self.field.symbols) > len(self.base.symbols) + MAX_SYMBOLS:
                raise InputError(f"a value cannot hold {quoted(name)}")
            return self.new_symbol(name)
        if name not in self.values:
            self.values[name] = None
            first, *others = map(self.evaluate, self.texts[name])
            if any(other != first for other in others):
                raise InputError(f"{name} is given two values")
            self.values[name] = first
        if (value := self.values[name]) is None:
            raise InputError(f"the value of {name} depends on itself")
        return value
