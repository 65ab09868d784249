"""What may multiply an integral: the family's symbols, eps, carried symbols, square roots and scalar products."""

import re
from collections.abc import Iterable
from functools import cached_property

from sailir_core.arithmetic.limited import Powers
from sailir_core.arithmetic.rational import Field, Rational, digest
from sailir_core.errors import InputError
from sailir_core.family.family import EPS, Topology
from sailir_core.formats.expression import NAME, RationalReader, quoted, tokens
from sailir_core.formats.momenta import MomentumReader, loop_reader
from sailir_core.formats.roots import root_of

# O(eps^n) is eps^n times a symbol such as Order123456789. Each has its own tag, so that no two of them cancel.
REMAINDER, MAX_REMAINDERS = "Order", 1000
TAGGED = re.compile(rf"\b{REMAINDER}([0-9]{{1,18}})\b")
_FUNCTIONS = ("rat", "num", "den", "sqrt", "sqrt_", "Sqrt", "O", REMAINDER)
_PRODUCTS = ("SP", "SPD", "sp", "ScalarProduct", "Dot", "d_")
_MOMENTUM = r"\s*+Momentum\[([^\[\],]++)(?:,\s*+D\s*+)?\]\s*+"
_SPELLINGS = [
    (re.compile(r"\\\n\s*+"), ""),  # a long number, broken across lines
    (re.compile(r"\\\[(?:Curly)?Epsilon\]|[\u03b5\u03f5]"), EPS),
    (re.compile(rf"\bO\[({NAME})\](?:\s*+\^\s*+(-?[0-9]++|\(-?[0-9]++\)))?"), lambda o: f"O({o[1]}^{o[2] or 1})"),
    (re.compile(rf"\bPair\[{_MOMENTUM},{_MOMENTUM}\]"), r"SP[\1,\2]"),
]


def respelled(text: str) -> str:
    """Without what only FORM or Mathematica would write."""
    if "SeriesData[" in text:
        raise InputError("SeriesData cannot be read; apply Normal in Mathematica, and keep the remainder as + O[eps]^n")
    for pattern, plain in _SPELLINGS:
        text = pattern.sub(plain, text)  # type: ignore[call-overload]
    return text


def remainder_tag(*origin: object) -> int:
    """The same in every run, and another for a remainder from another file."""
    return 10**11 + digest(*origin) % (9 * 10**11)


class WideningReader(RationalReader):
    """Its field grows by each new symbol that it meets, so that a text without any costs no more."""

    def __init__(self, field: Field) -> None:
        super().__init__(field)
        self.base = field

    def widened(self, value: Rational) -> Rational:
        if not {*self.field.symbols}.issuperset(value.used):
            self.field = self.base.widened([*self.field.symbols, *value.used])
            self.one = self.field.ring.constant(1)
        return self.field.of(value)

    def new_symbol(self, name: str) -> Rational:
        return self.widened(Field([name]).symbol(name))

    def add(self, a: Rational, b: Rational) -> Rational:
        return super().add(a, b) if self.field is self.base else super().add(self.field.of(a), self.field.of(b))

    def multiply(self, a: Rational, b: Rational) -> Rational:
        return super().multiply(self.field.of(a), self.field.of(b))

    def product(self, factors: Powers[Rational]) -> Rational:
        return super().product(factors if self.field is self.base else [(self.field.of(x), n) for x, n in factors])


class ScalarReader(WideningReader):
    """A scalar product that holds a loop momentum becomes a symbol, such as `k.p`."""

    def __init__(self, topology: Topology) -> None:
        super().__init__(topology.kinematics.field)
        self.kinematics = topology.kinematics
        self.loops = list({loop: None for family in topology.families.values() for loop in family.loops})
        self.further = (EPS, *self.kinematics.carried) if self.loops else ()
        self.origin, self._remainders = ("", ""), set[int]()  # the name and text of the sum that is being read
        self.functions = tuple(name for name in _FUNCTIONS if name not in topology.families)
        if not self.loops:  # A user-defined system has only its own symbols.
            self.functions = tuple(name for name in self.functions if name in ("rat", "num", "den"))
        products = _any(name for name in _PRODUCTS if name not in topology.families)
        self.product_pattern = re.compile(
            rf"{products}\s*+(?:\[([^\[\]]*+)\]|\(([^()]*+)\))|({NAME})\s*+\.\s*+({NAME})"
        )
        self.call_pattern = rf"{_any(self.functions)}\s*+[(\[]|{self.product_pattern.pattern}"
        self.tokens = tokens(f"{self.call_pattern}|{self.atom_pattern}")

    def atom(self, token: str) -> Rational:
        if not (found := self.product_pattern.fullmatch(token)):
            return super().atom(token)
        sides = [found[3], found[4]] if found[3] else (found[1] or found[2] or "").split(",")
        if len(sides) > 2:
            raise InputError(f"{quoted(token)} should have two momenta")
        form = self._momenta.multiply(self._momenta.vector(sides[0]), self._momenta.vector(sides[-1]))
        names, total = [*self.loops, *self.kinematics.legs], self.base(0)
        for pair, x in form.items():
            term = self.multiply(x, self.new_symbol(".".join(names[place] for place in pair))) if pair else x
            total = self.add(total, term)
        return total

    def symbol(self, name: str) -> Rational:
        if name in self.base.symbols:
            return self.base.symbol(name)
        if name in self.further:
            return self.new_symbol(name)
        if self.loops and (tagged := TAGGED.fullmatch(name)):
            return self._remainder(int(tagged[1]))
        if self.loops and name in ("i_", "I"):
            return self.call("sqrt", [self.base(-1)])
        if self.loops and name in self._momenta.momenta:
            raise InputError(f"{name} is a momentum; write a scalar product, such as {self.loops[0]}.{name}")
        known = ", ".join([*self.base.symbols, *self.further])
        advice = "; declare others with --symbols" * bool(self.loops)
        raise InputError(f"unknown symbol {quoted(name)} (the symbols are {known}{advice})")

    def call(self, name: str, arguments: list[Rational]) -> Rational:
        if name in ("rat", "num", "den") or len(arguments) != 1:
            return super().call(name, arguments)
        if name == "O":
            return self.multiply(arguments[0], self._remainder(remainder_tag(*self.origin, len(self._remainders))))
        if name == REMAINDER:
            if not TAGGED.fullmatch(tagged := f"{REMAINDER}{arguments[0]}"):
                raise InputError(f"{REMAINDER} takes a whole number, which tells one remainder from another")
            return self.symbol(tagged)
        if others := [symbol for symbol in arguments[0].used if symbol not in self.kinematics.dimensions]:
            raise InputError(f"a square root may hold only numbers and invariants, and not {quoted(others[0])}")
        root = root_of(self.base.of(arguments[0]))
        if root.used and root.symbols == self.base.symbols:
            raise InputError("the root of a square has no definite sign; write it without the root")
        return self.widened(root)

    def _remainder(self, tag: int) -> Rational:
        self._remainders.add(tag)
        if len(self._remainders) > MAX_REMAINDERS:
            raise InputError(f"the list has more than {MAX_REMAINDERS:,} remainders of series")
        return self.new_symbol(f"{REMAINDER}{tag}")

    @cached_property
    def _momenta(self) -> MomentumReader:
        return loop_reader(self.loops, self.kinematics, RationalReader(self.base))


def _any(names: Iterable[str]) -> str:
    return f"(?:{'|'.join(names) or '(?!)'})"
