"""Expressions that hold momenta, where the product of two momenta is their scalar product."""

from collections.abc import Mapping, Sequence
from fractions import Fraction

from sailir_core.arithmetic.rational import Rational
from sailir_core.errors import InputError
from sailir_core.family.family import Kinematics
from sailir_core.formats.expression import RationalReader, Reader, quoted

# A factor for each of: () the constant, (i,) a momentum, (i, j) a scalar product. Zero has no entry.
MomentumSum = dict[tuple[int, ...], Rational]


def is_vector(form: MomentumSum) -> bool:
    return any(len(key) == 1 for key in form)


class MomentumReader(Reader[MomentumSum]):
    def __init__(self, scalars: RationalReader, momenta: Mapping[str, MomentumSum], known: MomentumSum) -> None:
        self.scalars, self.momenta, self.known = scalars, momenta, known

    def evaluate(self, text: str) -> MomentumSum:
        self.scalars.admit(text)
        return super().evaluate(text)

    def vector(self, text: str) -> MomentumSum:
        form = self.evaluate(text)
        if form and not is_vector(form):
            raise InputError(f"{quoted(text)} should be a sum of momenta")
        return form

    def scalar(self, text: str) -> MomentumSum:
        form = self.evaluate(text)
        if is_vector(form):
            raise InputError(f"{quoted(text)} should be a scalar, but it is a momentum")
        return form

    def squared(self, text: str) -> MomentumSum:
        """A propagator's momentum is squared, unless it holds scalar products already."""
        form = self.evaluate(text)
        return self.multiply(form, form) if is_vector(form) else form

    def number(self, value: Fraction) -> MomentumSum:
        return {(): self.scalars.number(value)} if value else {}

    def symbol(self, name: str) -> MomentumSum:
        if name in self.momenta:
            return self.momenta[name]
        invariants = self.scalars.field.symbols[1:]
        if name not in invariants:
            known = ", ".join([*self.momenta, *invariants])
            raise InputError(f"unknown symbol {quoted(name)} (the momenta and invariants here are {known})")
        return {(): self.scalars.symbol(name)}

    def add(self, a: MomentumSum, b: MomentumSum) -> MomentumSum:
        if a and b and is_vector(a) != is_vector(b):
            raise InputError("it adds a momentum to a scalar")
        return self._collected([*a.items(), *b.items()])

    def subtract(self, a: MomentumSum, b: MomentumSum) -> MomentumSum:
        return self.add(a, {key: -value for key, value in b.items()})

    def multiply(self, a: MomentumSum, b: MomentumSum) -> MomentumSum:
        terms = []
        for left, x in a.items():
            for right, y in b.items():
                key, value = tuple(sorted(left + right)), self.scalars.multiply(x, y)
                if len(key) > 2:
                    raise InputError("it is not linear in the scalar products")
                terms.append(((), self.scalars.multiply(value, self.known[key])) if key in self.known else (key, value))
        return self._collected(terms)

    def invert(self, a: MomentumSum) -> MomentumSum:
        if any(a):
            raise InputError("it divides by a momentum")
        return {(): a.get((), self.scalars.field(0)) ** -1}

    def constant(self, a: MomentumSum) -> Fraction | None:
        return None if any(a) else self.scalars.constant(a.get((), self.scalars.field(0)))

    def _collected(self, terms: list[tuple[tuple[int, ...], Rational]]) -> MomentumSum:
        total: MomentumSum = {}
        for key, value in terms:
            total[key] = self.scalars.add(total[key], value) if key in total else value
        return {key: value for key, value in total.items() if value}


def loop_reader(loops: Sequence[str], kinematics: Kinematics, scalars: RationalReader) -> MomentumReader:
    """The loop momenta come first, and the scalar products of the legs are known."""
    count = len(loops)
    momenta: dict[str, MomentumSum] = {loop: {(place,): kinematics.field(1)} for place, loop in enumerate(loops)}
    momenta |= {leg: {(n,): x for n, x in enumerate(own, count) if x} for leg, own in kinematics.external.items()}
    gram = enumerate(kinematics.gram, count)
    return MomentumReader(scalars, momenta, {(i, j): x for i, row in gram for j, x in enumerate(row, count)})
