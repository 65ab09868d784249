"""Expressions in momenta, scalar products and propagators, as FORM and Mathematica print them."""

from __future__ import annotations

import re
from collections.abc import Iterator
from fractions import Fraction
from functools import cache, lru_cache, reduce
from itertools import chain, repeat
from typing import NamedTuple

from sailir_core.amplitude.integrands import IntegrandTerm, LoopProducts
from sailir_core.amplitude.propagators import Propagator
from sailir_core.arithmetic.limited import LimitedArithmetic, Powers, power_of
from sailir_core.arithmetic.rational import Rational
from sailir_core.errors import InputError
from sailir_core.family.family import Line
from sailir_core.family.integral import MAX_EXCESS, MAX_LINES
from sailir_core.formats.expression import ATOMS_KEPT, NAME, RationalReader, Reader, quoted, tokens
from sailir_core.formats.roots import root_of

MAX_PAIRS = 200_000  # of unlike denominators, in one product of two sums

# Brackets are tokens, since a few propagators recur in every term. Those that nest deeper are parsed piece by piece.
BRACKETS = reduce(lambda inner, _: rf"[(\[{{](?:[^()\[\]{{}}]++|{inner})*+[)\]}}]", range(8), "(?!)")
_OPERAND = rf"(?:{NAME}(?:\s*+(?=[(\[]){BRACKETS})?+|(?=\(){BRACKETS})"
_DOT = re.compile(rf"({_OPERAND})\s*+\.\s*+({_OPERAND})")
_CALL = re.compile(rf"({NAME})?\s*+(?:\((.*)\)|\[(.*)\])", re.DOTALL)

# A power for each propagator, and for each polynomial in the symbols, by its text. Only monomials divide a `Rational`.
Denominators = frozenset[tuple[Propagator | str, int]]
ByDenominators = dict[Denominators, Rational]
_NONE: Denominators = frozenset()


class Scalar:
    """A product stays as its factors until it is added to something, since it may yet turn out to be a denominator."""

    __slots__ = ("factors", "inverse", "quotients")

    def __init__(self, quotients: ByDenominators | None = None, factors: Powers[Scalar] | None = None) -> None:
        self.quotients, self.factors = quotients, factors or []
        self.inverse: Scalar | None = None


class Vector(NamedTuple):
    factors: tuple[Rational, ...]  # of the loop momenta, then of the legs
    power: int = 1  # -1 on the way to a negative even power


Operand = Scalar | Vector


class IntegrandReader(Reader[Operand]):
    """A subclass says what functions there are. No value is changed once it is made, so tokens can be remembered."""

    tokens = tokens(rf"{_OPERAND}(?:\s*+\.\s*+{_OPERAND})?+")
    functions = ("sqrt",)

    def __init__(self, products: LoopProducts) -> None:
        self.products, self.loops = products, products.loops
        self.wide, self.narrow = LimitedArithmetic(products.field), RationalReader(self.loops.kinematics.field)
        number, count = self.narrow.field, len(self.loops.names)
        self.momenta = {k: Vector(tuple(map(number, self.loops.unshifted[n]))) for n, k in enumerate(self.loops.names)}
        self.momenta |= {
            p: Vector((*[number(0)] * count, *factors)) for p, factors in self.loops.kinematics.external.items()
        }
        self._one = products.field(1)
        self._polynomials: dict[str, Rational] = {}
        self.atom = lru_cache(4 * ATOMS_KEPT)(self.atom)  # type: ignore[method-assign]
        self.dot = cache(self._dot)

    def terms(self, text: str) -> list[IntegrandTerm]:
        """An error's `line` counts from the start of the text."""
        self.wide.admit(text)
        self.narrow.admit(text)
        found = []
        for denominators, value in self._quotients(self.scalar(self.read(text))).items():
            powers = {each: power for each, power in denominators if isinstance(each, Propagator)}
            if sum(powers.values()) > MAX_EXCESS + MAX_LINES:
                raise InputError(f"the powers of a term's propagators add up to more than {MAX_EXCESS + MAX_LINES}")
            if value:
                found.append(
                    IntegrandTerm(value.numerator, value.denominator * self._below(denominators).numerator, powers)
                )
        return found

    def read(self, text: str) -> Operand:
        start = end = 0

        def each_token() -> Iterator[str]:
            nonlocal start, end
            for match in self.tokens.finditer(text):
                start, end = match.span()
                yield match[0]

        try:
            return self._sum(chain(each_token(), repeat("")).__next__, 0, ("",))[0]
        except InputError as error:
            reason, line = error.reason, error.line
        except RecursionError:
            reason, line = "too many powers follow one another", None
        except ZeroDivisionError:
            reason, line = "it divides by zero", None
        if not line:
            near = text[max(start - 30, 0) : min(end, start + 30)]
            reason = f"cannot read {quoted('...' * (start > 30) + ' '.join(near.split()))}: {reason}"
        raise InputError(reason, line=(line or 1) + text.count("\n", 0, start))

    def function(self, name: str, arguments: str) -> Operand:
        """From the text between its brackets."""
        raise NotImplementedError

    def call(self, name: str, arguments: list[Operand]) -> Operand:
        if name != "sqrt":
            return super().call(name, [*map(self.scalar, arguments)])
        if self.holds_loops(arguments[0]):
            raise InputError("it takes the root of a loop momentum, which no family of propagators can hold")
        root = root_of(self.kinematic(self.scalar(arguments[0]), "a square root"))
        if root.used and root.symbols == self.narrow.field.symbols:
            raise InputError("the root of a square has no definite sign; write it without the root")
        if not {*root.used} <= {*self.products.scalars.symbols}:
            raise InputError("write a root as sqrt_(..) or Sqrt[..], of numbers and invariants")
        return self._lifted(root)

    def atom(self, token: str) -> Operand:
        if match := _DOT.fullmatch(token):
            return self.dot(*(self.vector(self.atom(side)) for side in match.groups()))
        if match := _CALL.fullmatch(token):
            inner = match[2] or match[3] or ""
            return self.function(match[1], inner) if match[1] else self.read(inner)
        if token[1:] and token[-1] in ")]}":
            raise InputError("its brackets do not match")
        return super().atom(token)

    def number(self, value: Fraction) -> Scalar:
        return Scalar({_NONE: self.products.field(value)})

    def symbol(self, name: str) -> Operand:
        if name in self.momenta:
            return self.momenta[name]
        if name in self.products.scalars.symbols:
            return Scalar({_NONE: self.products.field.symbol(name)})
        if name in ("D", "I", "i_"):
            return self.symbol("d") if name == "D" else self.call("sqrt", [self.atom("-1")])
        advice = "name invariants and legs in the kinematics, loop momenta with --loops, and others with --symbols"
        raise InputError(f"unknown symbol {quoted(name)}; {advice}")

    def constant(self, a: Operand) -> Fraction | None:
        return self._function(a).number() if isinstance(a, Scalar) else None

    def add(self, a: Operand, b: Operand) -> Operand:
        if isinstance(a, Vector) and isinstance(b, Vector):
            return Vector(tuple(map(self.narrow.add, self.vector(a).factors, self.vector(b).factors)))
        if isinstance(a, Vector) or isinstance(b, Vector):
            raise InputError("it adds a momentum to a scalar")
        total = dict(self._quotients(a))
        for key, value in self._quotients(b).items():
            total[key] = self.wide.add(total[key], value) if key in total else value
        return Scalar(total)

    def product(self, factors: Powers[Operand]) -> Operand:
        """As in Kira, the product of two momenta is their scalar product."""
        if len(factors) == 1 and factors[0][1] == 1:
            return factors[0][0]
        scalars, single = list[tuple[Scalar, int]](), list[Vector]()
        for base, power in factors:
            if isinstance(base, Vector):
                momentum, side = Vector(base.factors), base.power * (1 if power > 0 else -1)
                scalars += [(self.dot(momentum, momentum), side * (abs(power) // 2))] if abs(power) > 1 else []
                single += [Vector(base.factors, side)] * (power % 2)
            else:
                scalars.append((base, power))
        if len(single) == 2 and single[0].power == single[1].power:
            scalars.append((self.dot(Vector(single[0].factors), Vector(single[1].factors)), single[0].power))
        elif len(single) > 1:
            raise InputError("it is not clear which momenta are contracted; write scalar products as k.p")
        scalar = Scalar(factors=[(x, n) if n > 0 else (self._inverse(x), -n) for x, n in scalars])
        if len(single) != 1:
            return scalar
        factor = self.kinematic(scalar, "the factor of a momentum") ** single[0].power
        return Vector(tuple(self.narrow.multiply(factor, x) for x in single[0].factors), single[0].power)

    def scalar(self, value: Operand) -> Scalar:
        if isinstance(value, Vector):
            raise InputError("a momentum stands where a scalar should; write scalar products as k.p")
        return value

    def vector(self, value: Operand) -> Vector:
        if isinstance(value, Scalar) or value.power < 0:
            raise InputError(
                "a scalar stands where a momentum should" if isinstance(value, Scalar) else "it divides by a momentum"
            )
        return value

    def kinematic(self, value: Scalar, what: str) -> Rational:
        """As a function of the invariants alone."""
        return self._of_invariants(self._function(value), what)

    def propagator(self, denominator: Scalar, cut: bool = False) -> Scalar:
        """One over it, as a single line."""
        function = self._function(denominator)
        if not self.products.holds_loops(function.numerator):
            if cut:
                raise InputError("a cut propagator holds no loop momentum")
            return self._quotient(function**-1)
        factor, propagator = self.loops.scaled(self._line(function), cut)
        parts = Scalar({frozenset([(propagator, 1)]): self._one}), self._lifted(factor**-1)
        found = Scalar(factors=[(part, 1) for part in parts[: 1 + (factor != 1)]])
        found.inverse = denominator
        return found

    def keeps_prescription(self, denominator: Scalar) -> bool:
        """Whether 1/(x + i0) is the line that `propagator` makes of x, which always has Feynman's if it is a square."""
        if not self.products.holds_loops((function := self._function(denominator)).numerator):
            return True
        factor, _ = self.loops.scaled(self._line(function))
        content, powers = (factor.numerator * factor.denominator).factor_squarefree()
        return content > 0 and not any(power % 2 for _, power in powers)

    def _dot(self, a: Vector, b: Vector) -> Scalar:
        line = self.loops.product(a.factors, b.factors)
        return self._quotient(self.products.of_line(line))

    def _lifted(self, value: Rational) -> Scalar:
        return self._quotient(self.products.field.of(value))

    def _quotient(self, function: Rational) -> Scalar:
        """Its denominator holds no loop momentum."""
        if len(below := function.denominator) == 1:
            return Scalar({_NONE: function})
        monomial = below.term_content()
        name = str(rest := below / monomial)
        self._polynomials[name] = Rational(rest, self.wide.one)
        return Scalar({frozenset([(name, 1)]): Rational(function.numerator, monomial)})

    def _inverse(self, value: Scalar) -> Scalar:
        if value.inverse is None:
            inverses = [(self._inverse(base), power) for base, power in self._signed_line(value) or value.factors]
            value.inverse = Scalar(factors=inverses) if inverses else self.propagator(value)
        return value.inverse

    def _signed_line(self, value: Scalar) -> Powers[Scalar]:
        """The factors of a multiple of one line, with the numbers put into it: the sign in 1/(-2*k.u) fixes the i0."""
        leaves = [*_leaves(value, 1)] if value.factors else []
        lines = [(base, power) for base, power in leaves if self.holds_loops(base)]
        if len(lines) != 1 or lines[0][1] != 1 or any(map(_propagates, self._quotients(lines[0][0]))):
            return []
        within = [each for each in leaves if each in lines or self.constant(each[0]) is not None]
        return [(Scalar(self._quotients(Scalar(factors=within))), 1), *(each for each in leaves if each not in within)]

    def holds_loops(self, value: Operand) -> bool:
        if isinstance(value, Vector):
            return any(value.factors[: len(self.loops.names)])
        if value.factors:
            return any(self.holds_loops(base) for base, _ in value.factors)
        quotients = self._quotients(value)
        return any(_propagates(key) or self.products.holds_loops(x.numerator) for key, x in quotients.items())

    def _quotients(self, value: Scalar) -> ByDenominators:
        if value.quotients is not None:
            return value.quotients
        powers, plain, sums = dict[Propagator | str, int](), list[tuple[Rational, int]](), []
        for base, power in value.factors:
            if len(quotients := self._quotients(base)) > 1:
                sums.append(power_of(self._multiplied, quotients, power))
                continue
            ((key, factor),) = quotients.items()
            if factor is not self._one:
                plain.append((factor, power))
            for each, own in key:
                powers[each] = powers.get(each, 0) + own * power
        value.quotients = reduce(self._multiplied, sums, {frozenset(powers.items()): self.wide.product(plain)})
        return value.quotients

    def _multiplied(self, a: ByDenominators, b: ByDenominators) -> ByDenominators:
        if min(len(a), len(b)) > 1 and len(a) * len(b) > MAX_PAIRS:
            raise InputError("it is too large to multiply out")
        total: ByDenominators = {}
        for left, x in a.items():
            for right, y in b.items():
                powers = dict(left)
                key = frozenset((powers | {each: powers.get(each, 0) + power for each, power in right}).items())
                value = self.wide.multiply(x, y)
                total[key] = self.wide.add(total[key], value) if key in total else value
        return total

    def _below(self, denominators: Denominators) -> Rational:
        return self.wide.product([(self._polynomials[each], n) for each, n in denominators if isinstance(each, str)])

    def _function(self, value: Scalar) -> Rational:
        """As one quotient."""
        quotients = self._quotients(value)
        if any(map(_propagates, quotients)):
            raise InputError("a propagator stands within a denominator, a momentum or a power")
        parts = (self.wide.product([(x, 1), (self._below(key), -1)]) if key else x for key, x in quotients.items())
        return reduce(self.wide.add, parts)

    def _line(self, function: Rational) -> Line:
        parts, scalars = self.products.split(function.numerator), self.products.scalars
        if max(map(sum, parts)) > 1:
            raise InputError("a denominator is not linear in the scalar products; write it as a product of propagators")
        below = function.denominator.project_to_context(scalars.ring)
        factors = {powers: self._of_invariants(Rational(x, below), "a propagator") for powers, x in parts.items()}
        products = {self.loops.pairs[powers.index(1)]: x for powers, x in factors.items() if any(powers)}
        return Line(dict(sorted(products.items())), factors.get((0,) * self.products.count, self.narrow.field(0)))

    def _of_invariants(self, function: Rational, what: str) -> Rational:
        if others := [name for name in function.used if name not in self.loops.kinematics.dimensions]:
            raise InputError(f"{what} holds {others[0]:.60}, which is not among the kinematic_invariants")
        return self.narrow.field.of(function)


def _leaves(value: Scalar, power: int) -> Iterator[tuple[Scalar, int]]:
    if not value.factors:
        yield value, power
    for base, own in value.factors:
        yield from _leaves(base, own * power)


def _propagates(denominators: Denominators) -> bool:
    return any(isinstance(each, Propagator) for each, _ in denominators)
