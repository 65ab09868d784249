"""The rational functions behind a black box."""

from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from functools import cache
from itertools import compress, starmap
from math import log2

import numpy as np

from sailir_core.arithmetic.factored import Factor, Factored
from sailir_core.arithmetic.lanes import LANES, Integers, whole
from sailir_core.arithmetic.rational import Field, Point
from sailir_core.reconstruct.denominators import shared_factors
from sailir_core.reconstruct.grid import Exponents, coefficients_of, value_at, weighted_sum
from sailir_core.reconstruct.numerators import primitive, written
from sailir_core.reconstruct.polynomials import polynomials
from sailir_core.reconstruct.rational_numbers import Lifted
from sailir_core.reconstruct.samples import RESIDENT_BYTES
from sailir_core.reconstruct.sampling import Sampler
from sailir_core.tape.black_box import BlackBox, Composed, Divided, Polynomials, values_at
from sailir_core.tape.spill import Spill

MAX_DIMENSION = 2000


def rational_functions(
    box: BlackBox,
    names: Sequence[str],
    field: Field,
    dimensions: Mapping[str, int],
    witness: Point,
    expected: Sequence[int],
    sampler: Sampler,
    order: int | None = None,
) -> list[Factored]:
    """The box takes the named symbols of the field. Each function has its expected value, not zero, at the witness.

    Nothing but the check uses that point or its prime, so a function that passes is confirmed.
    With an `order`, numerators are cut off where they no longer add to the series in the first name through that order.
    """
    # A box keeps its long schedule, so the one for all functions is a copy that can be dropped.
    every = box.select(np.arange(len(box)))
    scale, own_dimensions = _scale(every, names, dimensions, sampler)
    unscaled = Field([name for name in names if name != scale])
    ring, variables = unscaled.ring, [unscaled(1) if name == scale else unscaled.symbol(name) for name in names]
    inner = Polynomials([variable.numerator for variable in variables])
    if ring.nvars():
        factors, powers, degrees = shared_factors(Composed(every, inner), ring, sampler)
    else:
        factors, powers, degrees = [], np.zeros((len(box), 0), np.int16), np.zeros(len(box), np.int64)

    # The scale comes back in each polynomial with the least powers that make it homogeneous, and as a factor.
    weights = np.array([dimensions.get(name, 0) // dimensions[scale] for name in ring.names() if scale], np.int16)
    columns = [field.symbols.index(name) for name in ring.names()]

    def restored(exponents: Exponents) -> tuple[np.ndarray, int]:
        """Exponents by symbol of the field and term, and their dimension."""
        full, dimension = np.zeros((len(field.symbols), len(exponents)), np.int16), 0
        full[columns] = exponents.T
        if scale:
            own = np.einsum("v,vt->t", weights, full[columns])
            dimension = int(own.max())
            full[field.symbols.index(scale)] = dimension - own
        return full, dimension

    spill = Spill(RESIDENT_BYTES)
    forms = [restored(np.array(factor.monoms(), np.int16)) for factor in factors]
    shared = [primitive(field.ring, full, [*map(int, f.coeffs())]) for f, (full, _) in zip(factors, forms, strict=True)]
    flips = powers @ np.array([sign < 0 for sign, _ in shared], np.int64) % 2
    left_over = own_dimensions - powers @ np.array([dimension for _, dimension in forms], np.int64)
    bases = [part for _, part in shared] + ([Factor(field.symbol(scale).numerator)] if scale else [])
    at, prime = [witness.values[name] for name in field.symbols], witness.prime
    box, every = (Divided(Composed(each, inner), Polynomials(factors), powers) for each in (box, every))
    cuts = None
    if order is not None:
        cuts = (order + 1 - powers[:, factors.index(ring.gen(0))].astype(np.int64)).clip(min=1)
        values = [witness.values[name] for name in ring.names()]
        if scale:
            values = [
                x * pow(witness.values[scale], -int(w), prime) % prime for x, w in zip(values, weights, strict=True)
            ]
        shares = _shares_below(every, cuts, int(degrees.max()), values, prime, sampler)
        expected = [value * share for value, share in zip(expected, shares, strict=True)]
    del every

    @cache
    def raised(base: int, power: int) -> tuple[tuple[Factor, int], int]:
        """The one pair that all functions share for this power of a base, and its value at the witness."""
        return (bases[base], power), pow(int(bases[base].polynomial(*at)), power, prime)

    def accept(function: int, exponents: Exponents, lifted: Lifted) -> Factored | None:
        (full, dimension), sign = restored(exponents), -1 if flips[function] else 1
        own = [*powers[function].tolist(), int(left_over[function]) - dimension]
        entries = [*starmap(raised, compress(enumerate(own[: len(bases)]), own))]
        value = sign * value_at(full.T.copy(), lifted.modulo(prime), np.array(at, float), prime)
        for _, residue in entries:
            value = value * residue % prime
        if (value - expected[function] * lifted.denominator) % prime:
            return None
        content, rest = (
            written(field.ring, full, lifted, spill) if cuts is None else primitive(field.ring, full, lifted.numerators)
        )
        parts = [entry for entry, _ in entries] + ([] if rest.length == 1 and rest.polynomial.is_one() else [(rest, 1)])
        return Factored(field.ring, Fraction(sign * content, lifted.denominator), tuple(parts))

    # A numerator's numbers are about as long as its denominator's.
    bits = -powers.clip(max=0) @ np.array([log2(sum(int(c) ** 2 for c in f.coeffs())) / 2 for f in factors])
    # Homogeneity ties an invariant's power to the others', but not that of a symbol without dimension.
    free = bool(ring.nvars()) and not dimensions.get(ring.names()[0], 0)
    return polynomials(box, ring.nvars(), degrees, sampler, accept, cuts=cuts, bits=bits, has_all_powers=free)


def _shares_below(
    box: BlackBox, cuts: Integers, degree: int, point: list[int], prime: int, sampler: Sampler
) -> Iterator[int]:
    """At a point, the share in each polynomial of its powers of the first variable below its cut."""
    points = np.tile(np.array(point, float), (degree + 1, 1))
    points[:, 0] += np.arange(degree + 1)
    samples = sampler.sample(box, points, prime)
    raised = np.array([pow(point[0], n, prime) for n in range(degree + 1)], float)
    for first in range(0, len(box), LANES):
        rows = samples.block(first // LANES)
        totals = whole(rows[0], prime)
        rows = coefficients_of(rows, point[0], prime)
        rows[:, : len(box) - first] *= np.arange(degree + 1)[:, None] < cuts[first : first + LANES]
        parts = whole(weighted_sum(rows, raised, float(prime))[0, : len(box) - first], prime)
        yield from (part * pow(total, -1, prime) % prime for part, total in zip(parts, totals, strict=False))


def _scale(
    box: BlackBox, names: Sequence[str], dimensions: Mapping[str, int], sampler: Sampler
) -> tuple[str | None, Integers]:
    """A symbol that can be set to one, if there is any, and each function's dimension in units of that symbol's.

    Homogeneity is measured and not assumed: numbers in the kinematics, fixed symbols and sums can all break it.
    """
    none = None, np.zeros(len(box), np.int64)
    scale = min((name for name in names if dimensions.get(name, 0) > 0), key=dimensions.__getitem__, default=None)
    if scale is None or any(dimensions.get(name, 0) % dimensions[scale] for name in names):
        return none
    prime, (stretch, *numbers) = sampler.fresh_prime(), sampler.numbers(len(names) + 1).tolist()
    values = dict(zip(names, numbers, strict=True))
    moved = {n: x * pow(stretch, dimensions.get(n, 0) // dimensions[scale], prime) % prime for n, x in values.items()}
    logarithm = {pow(stretch, power, prime): power for power in range(-MAX_DIMENSION, MAX_DIMENSION + 1)}
    before, after = (values_at(box, names, Point(point, prime)) for point in (values, moved))
    found = [logarithm.get(y * pow(x, -1, prime) % prime) if x else None for x, y in zip(before, after, strict=True)]
    return none if None in found else (scale, np.array(found))
