"""Kinematics, the lines of a family, and the families that share one kinematics."""

import dataclasses
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, wraps
from hashlib import sha256
from typing import Any, TypeVar, TypeVarTuple

from flint import nmod_mat

from sailir_core.arithmetic.echelon import echelon
from sailir_core.arithmetic.limited import LimitedArithmetic
from sailir_core.arithmetic.rational import Field, Point, Rational, Values, digest
from sailir_core.errors import InputError

# A scalar product, as the positions (i <= j) of two momenta in the list of loop momenta followed by legs.
Pair = tuple[int, int]
T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")
EPS = "eps"  # (4 - d)/2, unless the user gives d in terms of it


@dataclass(frozen=True, eq=False)
class Kinematics:
    field: Field  # of d, then the invariants
    dimensions: Mapping[str, int]  # each invariant's mass dimension
    legs: tuple[str, ...]  # the independent external momenta
    gram: tuple[tuple[Rational, ...], ...]  # their scalar products
    unit: str | None = None  # the invariant that is one unless the user says otherwise
    seed: int = 0  # a hash of the numbers that must not vanish at the generic point
    values: Values = dataclasses.field(default_factory=dict)  # those put into the lines and the legs
    external: Mapping[str, tuple[Rational, ...]] = dataclasses.field(default_factory=dict)  # each leg by the `legs`
    carried: tuple[str, ...] = ()  # further symbols, which only the coefficients of sums may hold

    @cached_property
    def generic_point(self) -> Point:
        return Point.drawn(self.field.symbols, 62, self.seed)

    @cached_property
    def degenerate(self) -> bool:
        """Whether the Gram determinant of the legs vanishes."""
        point = Point.drawn(self.field.symbols, 62, self.gram)
        return bool(nmod_mat([[x.at(point) for x in row] for row in self.gram], point.prime).rank() < len(self.legs))

    @cached_property
    def null_vectors(self) -> list[list[Rational]]:
        """Sums of legs that are orthogonal to every leg. None are given if they are too large to find."""
        if not self.degenerate:
            return []
        size = len(self.legs)
        rows = [[*row, *(self.field(int(i == j)) for j in range(size))] for i, row in enumerate(self.gram)]
        try:
            rows, pivots = echelon(rows, size, LimitedArithmetic(self.field))
        except InputError:
            return []
        return [row[size:] for row in rows[len(pivots) :]]


@dataclass(frozen=True, eq=False)
class Line:
    """A denominator: scalar products that hold a loop momentum, each with a non-zero factor, plus a constant."""

    products: Mapping[Pair, Rational]
    constant: Rational

    def changed(self, change: Callable[[Rational], Rational]) -> "Line":
        products = {pair: x for pair, factor in self.products.items() if (x := change(factor))}
        return Line(products, change(self.constant))


@dataclass(frozen=True, eq=False)
class Family:
    """A complete and independent set of lines. Sectors are bit masks, with the first line as the lowest bit."""

    name: str
    loops: tuple[str, ...]
    kinematics: Kinematics
    lines: tuple[Line, ...]
    top_sectors: tuple[int, ...]
    cut: int = 0
    zero_sectors: frozenset[int] = frozenset()  # set to zero by the user, without their subsectors
    magic_relations: bool = False  # seed the top sectors for relations among masters, however many lines they have
    permutation: tuple[int, ...] = ()  # the lines in the order in which Kira weighs them; only job files heed it
    permuted: bool = False  # whether the user chose that order

    @property
    def size(self) -> int:
        return len(self.lines)

    @property
    def momenta(self) -> tuple[str, ...]:
        return self.loops + self.kinematics.legs

    @property
    def pairs(self) -> list[Pair]:
        """The scalar products that hold a loop momentum. There are as many as lines."""
        return [(i, j) for i in range(len(self.loops)) for j in range(i, len(self.momenta))]

    def matrix(self) -> nmod_mat:
        """Each line's factor for each of the `pairs`, at the generic point."""
        point, pairs = self.kinematics.generic_point, self.pairs
        rows = [[line.products[p].at(point) if p in line.products else 0 for p in pairs] for line in self.lines]
        return nmod_mat(rows, point.prime)

    @cached_property
    def fingerprint(self) -> str:
        """Equal for families with the same identities and zero sectors, whatever they are called."""
        lines = [(sorted(line.products.items()), line.constant) for line in self.lines]
        parts = (len(self.loops), self.kinematics.gram, lines, self.cut, sorted(self.zero_sectors))
        null = self.kinematics.null_vectors
        return sha256(repr((*parts, null) if null else parts).encode()).hexdigest()[:32]

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}


def per_family(derive: Callable[[Family, *Arguments], T]) -> Callable[[Family, *Arguments], T]:
    """Remembers what is derived from a family, and from any further arguments, for as long as that family lives."""
    key = f"{derive.__module__}.{derive.__name__}"

    @wraps(derive)
    def remembered(family: Family, *more: *Arguments) -> T:
        known = vars(family).setdefault(key, {})
        return known[more] if more in known else known.setdefault(more, derive(family, *more))

    return remembered


@dataclass(frozen=True, eq=False)
class Topology:
    """What one Kira `config/` folder holds. The order of the families matters: masters come from earlier ones."""

    kinematics: Kinematics
    families: Mapping[str, Family]

    def changed(self, **changes: Any) -> "Topology":
        """The same families, with some fields of the kinematics replaced."""
        kinematics = replace(self.kinematics, **changes)
        return Topology(kinematics, {name: replace(f, kinematics=kinematics) for name, f in self.families.items()})

    def seeded(self, *numbers: object) -> "Topology":
        """With a generic point that depends on the families and on these numbers."""
        return self.changed(seed=digest(*(family.fingerprint for family in self.families.values()), *numbers))

    def specialised(self, values: Values) -> "Topology":
        """With values put into the lines and the legs. Raises ZeroDivisionError if those are then no families."""
        field = self.kinematics.field.widened(s for x in values.values() if isinstance(x, Rational) for s in x.used)

        def put_in(value: Rational) -> Rational:
            return field.of(value.substituted(values))

        gram = tuple(tuple(map(put_in, row)) for row in self.kinematics.gram)
        families = {
            name: replace(family, lines=tuple(line.changed(put_in) for line in family.lines))
            for name, family in self.families.items()
        }
        seed = digest(self.kinematics.seed, values)
        special = Topology(self.kinematics, families).changed(field=field, gram=gram, values=values, seed=seed)
        if any(family.matrix().rank() < family.size for family in special.families.values()):
            raise ZeroDivisionError("the lines become dependent")
        return special
