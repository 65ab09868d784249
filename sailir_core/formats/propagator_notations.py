"""The functions in which FORM programs, alibrary, FormCalc and FeynCalc write propagators and scalar products."""

import re
from collections.abc import Callable
from fractions import Fraction
from inspect import signature

from sailir_core.arithmetic.limited import MAX_POWER
from sailir_core.errors import InputError
from sailir_core.formats.expression import quoted
from sailir_core.formats.integrands import BRACKETS, IntegrandReader, Operand, Scalar, Vector

_ARGUMENT = re.compile(rf"(?:\A|,)((?:[^,(\[{{]++|{BRACKETS})*+)")
ROOT_CALL = re.compile(rf"(?:Sqrt|sqrt_?)\s*+({BRACKETS})")
_IN_FOUR = "loop momenta must have D dimensions, as in SPD[k,k] or after ChangeDimension[.., D]"


def _arguments(text: str) -> list[str]:
    return [argument.strip() for argument in _ARGUMENT.findall(text)]


def _entries(text: str, *defaults: str) -> list[str]:
    """Of a list such as `{k, m}`, whose later entries have defaults. A first entry may stand alone."""
    given = _arguments(text[1:-1]) if text[:1] + text[-1:] == "{}" else [text]
    if len(given) > 1 + len(defaults):
        raise InputError(f"{quoted(text)} has too many entries")
    return [*given, *defaults[len(given) - 1 :]]


class NotationReader(IntegrandReader):
    """Each function takes the texts of its arguments."""

    def function(self, name: str, arguments: str) -> Operand:
        if name not in FUNCTIONS:
            is_known = name in self.momenta or name in self.products.scalars.symbols
            advice = "contract all indices, and write a product with *" if is_known else f"those known are {_MAIN}"
            raise InputError(f"unknown function {quoted(name)}; {advice}")
        given = _arguments(arguments)
        try:
            _SIGNATURES[name].bind(self, *given)
        except TypeError:
            raise InputError(f"{name} does not take {len(given)} argument{'s' * (len(given) > 1)}") from None
        return FUNCTIONS[name](self, *given)

    def num(self, x: str) -> Operand:
        return self.scalar(self.read(x))

    def rat(self, above: str, below: str = "1") -> Operand:
        return self.call("rat", [self.read(above), self.read(below)])

    def sqrt(self, x: str) -> Operand:
        return self.call("sqrt", [self.read(x)])

    def sp(self, a: str, b: str | None = None) -> Operand:
        return self.dot(*(self.vector(self.read(side)) for side in (a, a if b is None else b)))

    def sp_in_four(self, a: str, b: str | None = None) -> Operand:
        if all(self.holds_loops(self.read(side)) for side in (a, b or a)):
            raise InputError(_IN_FOUR)
        return self.sp(a, b)

    def momentum(self, q: str, dimension: str | None = None) -> Vector:
        vector = self.vector(self.read(q))
        if dimension not in ("D", "d") and (dimension or self.holds_loops(vector)):
            raise InputError(_IN_FOUR)
        return vector

    def den(self, q: str, squared_mass: str | None = None, kind: str = "irr") -> Operand:
        """1/(q^2 - m^2), or 1/(q - m^2) for a scalar q."""
        if kind not in ("cut", "irr"):
            raise InputError(f"the third argument of a propagator is cut, and not {quoted(kind)}")
        if isinstance(value := self.read(q), Scalar) and squared_mass is None:
            return self.call("den", [value])
        return self.propagator(self._denominator(value, self.num(squared_mass or "0")), kind == "cut")

    def fad(self, *lines: str) -> Operand:
        """Each is {q, m, n}."""
        entries = (_entries(line, "0", "1") for line in lines)
        return self._all([self._power(self.massive(q, mass), n) for q, mass, n in entries])

    def massive(self, q: str, mass: str = "0") -> Operand:
        root = ROOT_CALL.fullmatch(mass)
        squared = self.num(root[1][1:-1]) if root else self.product([(self.num(mass), 2)])
        return self.propagator(self._denominator(self._momentum_or_zero(q), squared))

    def sfad(self, *lines: str) -> Operand:
        """Each is {{q, x}, {m^2, sign}, n}."""
        found = []
        for momenta, mass, n in (_entries(line, "0", "1") for line in lines):
            (q, linear), (squared_mass, sign) = _entries(momenta, "0"), _entries(mass, "1")
            denominator = self._denominator(self._momentum_or_zero(q), self.num(squared_mass))
            found.append(self._prescribed(self.add(denominator, self.num(linear)), sign, n))
        return self._all(found)

    def gfad(self, *lines: str) -> Operand:
        """Each is {{x, sign}, n}."""
        entries = ((*_entries(first, "1"), n) for first, n in (_entries(line, "1") for line in lines))
        return self._all([self._prescribed(self.num(x), sign, n) for x, sign, n in entries])

    def standard(self, q: str, linear: str, constant: str, power_and_sign: str) -> Operand:
        n, sign = _entries(power_and_sign, "1")
        return self.sfad(f"{{{{{q},{linear}}},{{-({constant}),{sign}}},{n}}}")

    def generic(self, x: str, power_and_sign: str) -> Operand:
        n, sign = _entries(power_and_sign, "1")
        return self._prescribed(self.num(x), sign, n)

    def together(self, *factors: str) -> Operand:
        return self._all([*map(self.num, factors)])

    def _all(self, factors: list[Operand]) -> Operand:
        return self.product([(factor, 1) for factor in factors])

    def _negated(self, value: Operand) -> Operand:
        return self._all([self.atom("-1"), value])

    def _momentum_or_zero(self, q: str) -> Operand:
        return self.read(q) if q == "0" else self.vector(self.read(q))

    def _denominator(self, q: Operand, squared_mass: Operand) -> Scalar:
        if isinstance(q, Vector):
            self._check_mass(self.scalar(squared_mass))
            q = self.dot(self.vector(q), q)
        return self.scalar(self.add(q, self._negated(squared_mass)))

    def _check_mass(self, squared_mass: Scalar) -> None:
        """Some programs take the mass and some its square, which would be a silent fault."""
        value, dimensions = self.kinematic(squared_mass, "a mass"), [0, *self.loops.kinematics.dimensions.values()]
        parts = (value.numerator, value.denominator) if value else ()
        sides = [sum(n * each for n, each in zip(part.monomial(0), dimensions, strict=True)) for part in parts]
        if sides and sides[0] - sides[1] in (1, 4):
            raise InputError(
                f"the squared mass {quoted(str(value))} has mass dimension {sides[0] - sides[1]}; "
                "FAD takes the mass, and den and SFAD take its square"
            )

    def _prescribed(self, denominator: Operand, sign: str, n: str) -> Operand:
        """1/(x - i0) is -1/(-x + i0)."""
        if (side := self.constant(self.read(sign))) not in (1, -1):
            raise InputError(f"the sign of i0 is 1 or -1, and not {quoted(sign)}")
        signed = self.scalar(denominator if side == 1 else self._negated(denominator))
        line = self.propagator(signed)
        if (self.constant(self.read(n)) or 0) > 0 and not self.keeps_prescription(signed):
            raise InputError("a quadratic line must have Feynman's prescription, as q^2 - m^2 + i0 or m^2 - q^2 - i0")
        return self._power(line if side == 1 else self._negated(line), n)

    def _power(self, base: Operand, n: str) -> Operand:
        power = self.constant(self.read(n))
        if power is None or power.denominator != 1 or abs(power) > MAX_POWER:
            raise InputError(f"a power must be a whole number from -{MAX_POWER} to {MAX_POWER}")
        return self.product([(base, int(power))]) if power else self.number(Fraction(1))


FUNCTIONS: dict[str, Callable[..., Operand]] = {
    **dict.fromkeys(("den", "Den", "prop", "Prop"), NotationReader.den),
    **dict.fromkeys(("sp", "dot", "Dot", "SPD", "ScalarProduct", "d_"), NotationReader.sp),
    **dict.fromkeys(("rat", "prf"), NotationReader.rat),
    **dict.fromkeys(("sqrt", "sqrt_", "Sqrt"), NotationReader.sqrt),
    "num": NotationReader.num,
    "SP": NotationReader.sp_in_four,
    "Momentum": NotationReader.momentum,
    "FAD": NotationReader.fad,
    "SFAD": NotationReader.sfad,
    "GFAD": NotationReader.gfad,
    "FeynAmpDenominator": NotationReader.together,
    "PropagatorDenominator": NotationReader.massive,
    "StandardPropagatorDenominator": NotationReader.standard,
    "GenericPropagatorDenominator": NotationReader.generic,
}
_SIGNATURES = {name: signature(function) for name, function in FUNCTIONS.items()}
_MAIN = "den, sp, rat, num, sqrt, FAD, SFAD, GFAD and SPD"
