"""Black boxes: many functions of the same variables, known only by their residues at a batch of points."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol, TypeVar

import numpy as np
from flint import fmpz_mpoly

from sailir_core.arithmetic.kernels import kernel
from sailir_core.arithmetic.lanes import LANES, Integers, Residues, invert, load, muladd, products, spread, store, whole
from sailir_core.arithmetic.rational import Point, Rational
from sailir_core.errors import Unlucky

# From one row per variable to one row per function, with a point in each lane. It serves one thread,
# and may reuse the rows that it returns at its next call.
Evaluator = Callable[[Residues], Residues]

T = TypeVar("T")


class BlackBox(Protocol):
    def __len__(self) -> int: ...

    def select(self, functions: Integers) -> BlackBox:
        """A box of just these functions, in this order, which may be cheaper to evaluate."""

    def evaluator(self, prime: int) -> Evaluator: ...


class Polynomials:
    """Known polynomials."""

    def __init__(self, polynomials: Sequence[fmpz_mpoly]) -> None:
        self.polynomials = polynomials
        self.ends = np.cumsum([len(polynomial) for polynomial in polynomials], dtype=np.int64)
        self.coefficients = [c for polynomial in polynomials for c in polynomial.coeffs()]
        powers = [[int(power) for power in term] for polynomial in polynomials for term in polynomial.monoms()]
        self.powers = np.array(powers or [[]], np.int64)

    def __len__(self) -> int:
        return len(self.polynomials)

    def select(self, functions: Integers) -> Polynomials:
        return Polynomials([self.polynomials[function] for function in functions])

    def evaluator(self, prime: int) -> Evaluator:
        coefficients = np.array([int(c % prime) for c in self.coefficients], float)
        monomials, numbers = self._monomials
        return lambda points: _sum_terms(self.ends, monomials, numbers, coefficients, points, float(prime))

    @cached_property
    def _monomials(self) -> tuple[Integers, Integers]:
        """The distinct powers, and each term's among them."""
        return np.unique(self.powers, axis=0, return_inverse=True)


@kernel
def power_table(bases: Residues, highest: int, prime: float) -> Residues:
    """From [base, lane], a table whose row `base * (highest + 1) + power` is that power of that base."""
    table = np.empty((len(bases) * (highest + 1), LANES))
    for base in range(len(bases)):
        value = spread(1.0)
        for power in range(highest + 1):
            store(table, base * (highest + 1) + power, value)
            value = muladd(value, load(bases, base), 0.0, prime)
    return table


@kernel
def _sum_terms(
    ends: Integers, powers: Integers, numbers: Integers, coefficients: Residues, points: Residues, prime: float
) -> Residues:
    """[polynomial, lane] at [variable, lane]. `powers` is [monomial, variable], and `numbers` each term's monomial.

    The terms are cut into polynomials at `ends`.
    """
    highest = powers.max() if powers.size else 0
    table, monomials = power_table(points, highest, prime), np.empty((len(powers), LANES))
    for number in range(len(powers)):
        monomial = spread(1.0)
        for variable in range(powers.shape[1]):
            if powers[number, variable]:
                monomial = muladd(
                    monomial, load(table, variable * (highest + 1) + powers[number, variable]), 0.0, prime
                )
        store(monomials, number, monomial)
    sums = np.empty((len(ends), LANES))
    for polynomial in range(len(ends)):
        total = spread(0.0)
        for term in range(ends[polynomial - 1] if polynomial else 0, ends[polynomial]):
            total = muladd(load(monomials, numbers[term]), coefficients[term], total, prime)
        store(sums, polynomial, total)
    return sums


class Quotients:
    """Known rational functions."""

    def __init__(self, functions: Sequence[Rational]) -> None:
        self.functions = functions
        self.numerators = Polynomials([function.numerator for function in functions])
        self.denominators = Polynomials([function.denominator for function in functions])

    def __len__(self) -> int:
        return len(self.functions)

    def select(self, functions: Integers) -> Quotients:
        return Quotients([self.functions[function] for function in functions])

    def evaluator(self, prime: int) -> Evaluator:
        above, below = self.numerators.evaluator(prime), self.denominators.evaluator(prime)
        return lambda points: products(above(points), _inverses(below(points), prime), float(prime))


def _inverses(rows: Residues, prime: int) -> Residues:
    inverses = rows.copy()
    if not invert(inverses, float(prime)):
        raise Unlucky
    return inverses


@dataclass(frozen=True)
class Divided:
    """Each function of a box, divided by its own powers of some shared factors."""

    box: BlackBox
    factors: BlackBox
    powers: np.ndarray  # [function, factor], of either sign

    def __len__(self) -> int:
        return len(self.box)

    def select(self, functions: Integers) -> Divided:
        used = np.flatnonzero(self.powers[functions].any(axis=0))
        return Divided(self.box.select(functions), self.factors.select(used), self.powers[functions][:, used])

    def evaluator(self, prime: int) -> Evaluator:
        functions, factors = self.box.evaluator(prime), self.factors.evaluator(prime)
        owners, used = np.nonzero(self.powers)
        powers = self.powers[owners, used].astype(np.int64)
        highest = int(np.abs(powers).max(initial=0))
        rows = ((used + len(self.factors) * (powers > 0)) * (highest + 1) + np.abs(powers)).astype(np.int32)
        ends = np.cumsum(np.count_nonzero(self.powers, axis=1))

        def evaluate(points: Residues) -> Residues:
            values, bases = functions(points), factors(points)
            table = power_table(np.vstack([bases, _inverses(bases, prime)]), highest, float(prime))
            _multiply_rows(values, ends, rows, table, float(prime))
            return values

        return evaluate


@kernel
def _multiply_rows(values: Residues, ends: Integers, rows: np.ndarray, table: Residues, prime: float) -> None:
    """Multiplies each of [function, lane] by its rows of the table, which `rows` lists up to `ends[function]`."""
    for function in range(len(values)):
        value = load(values, function)
        for entry in range(ends[function - 1] if function else 0, ends[function]):
            value = muladd(value, load(table, rows[entry]), 0.0, prime)
        store(values, function, value)


@dataclass(frozen=True)
class Composed:
    """A box whose variables are the functions of another."""

    outer: BlackBox
    inner: BlackBox

    def __len__(self) -> int:
        return len(self.outer)

    def select(self, functions: Integers) -> Composed:
        return Composed(self.outer.select(functions), self.inner)

    def evaluator(self, prime: int) -> Evaluator:
        outer, inner = self.outer.evaluator(prime), self.inner.evaluator(prime)
        return lambda points: outer(inner(points))


@dataclass(frozen=True)
class Joined:
    """The functions of one box, then those of another."""

    first: BlackBox
    second: BlackBox

    def __len__(self) -> int:
        return len(self.first) + len(self.second)

    def select(self, functions: Integers) -> BlackBox:
        """The numbers must rise."""
        early, late = np.split(functions, [np.searchsorted(functions, len(self.first))])
        first, second = self.first.select(early), self.second.select(late - len(self.first))
        return Joined(first, second) if len(early) and len(late) else second if len(late) else first

    def evaluator(self, prime: int) -> Evaluator:
        first, second = self.first.evaluator(prime), self.second.evaluator(prime)
        return lambda points: np.vstack([first(points), second(points)])


def values_at(box: BlackBox, names: Sequence[str], point: Point) -> list[int]:
    """The box's variables are the named ones."""
    lanes = np.repeat(np.array([point.values[name] for name in names], float), LANES).reshape(-1, LANES)
    return whole(box.evaluator(point.prime)(lanes)[:, 0], point.prime)


def share(worker: Callable[[Iterator[T]], None], jobs: Iterable[T], threads: int) -> None:
    """Runs a worker in each thread, on jobs that they take in turn."""
    queue = list(jobs)
    remaining = iter(queue)

    def work() -> None:
        try:
            worker(remaining)
        finally:
            queue.clear()  # after an error or an interrupt, the others stop too

    if queue:
        with ThreadPoolExecutor(threads) as pool:
            others = [pool.submit(work) for _ in range(min(threads, len(queue)) - 1)]
            work()
        for other in others:
            other.result()


def in_threads(work: Callable[[Any], T], items: Sequence[Any] | np.ndarray, threads: int) -> list[T]:
    """The outcome for each item."""
    if threads == 1 or len(items) == 1:
        return [*map(work, items)]
    outcomes: dict[int, T] = {}
    share(lambda numbers: outcomes.update((n, work(items[n])) for n in numbers), range(len(items)), threads)
    return [outcomes[number] for number in range(len(items))]
