"""A tape's boxes at primes that are too large for the lanes: the same steps and moves, in Montgomery form.

Rows are [value, point] of any width. Few runs need these kernels, so they are compiled when first called.
"""

from collections.abc import Callable

import numpy as np

from sailir_core.arithmetic.kernels import kernel
from sailir_core.arithmetic.lanes import Integers
from sailir_core.arithmetic.montgomery import Modulus, add, dot, invert, mul
from sailir_core.errors import Unlucky
from sailir_core.family.integral import MAX_LINES
from sailir_core.tape.black_box import BlackBox, Joined, Polynomials, Quotients
from sailir_core.tape.circuit import ADDS_PRODUCT, INVERTS, KIND, LOADS, MINUS_ONE, ONE, OPERAND, RESULT, CircuitBox
from sailir_core.tape.graph import SUM, Assembled
from sailir_core.tape.replay import FACTOR, SOURCE, SUM_IN, Replay, Schedule, slots_of


def evaluator(box: BlackBox, prime: int) -> Callable[[Integers], Integers]:
    """From residues by point and variable to those by point and function. It raises Unlucky if a step has no value."""
    modulus = Modulus.of(prime)

    def evaluate(points: Integers) -> Integers:
        encoded = _times(np.ascontiguousarray(points.T), 2**128 % prime, modulus)
        return _times(_values(box, encoded, modulus), 1, modulus).T

    return evaluate


def _values(box: BlackBox, points: Integers, modulus: Modulus) -> Integers:
    def registers(count: int) -> Integers:
        held = np.zeros((max(count, MINUS_ONE + 1), points.shape[1]), np.int64)
        held[ONE], held[MINUS_ONE] = modulus.one, modulus.prime - modulus.one
        return held

    if not len(box):
        return points[:0]
    match box:
        case Polynomials():
            coefficients = modulus.encode(map(int, box.coefficients))
            return _sum_terms(box.ends, box.powers, coefficients, points, modulus)
        case Quotients():
            above, below = (_values(part, points, modulus) for part in (box.numerators, box.denominators))
            _require(_divide(above.reshape(-1), below.reshape(-1), modulus))
            return above
        case Joined():
            return np.vstack([_values(part, points, modulus) for part in (box.first, box.second)])
        case CircuitBox():
            with box.lock:
                steps, places, source, *_ = box.assembled
            held = registers(int(steps[:, RESULT].max(initial=0)) + 1)
            _require(_run(steps, np.ones(MAX_LINES + 1, np.int8), _values(source, points, modulus), held, modulus))
            return held[places]
        case Replay():
            with box.graph.lock:
                schedules, size, outputs, source, circuits = box.scheduled
            inputs, values = _values(source, points, modulus), registers(size)
            held, current = registers(max(circuits.registers, circuits.shared_registers)), np.full(1, SUM)
            for schedule in schedules:
                box.graph.check()
                _require(_replay(Schedule(*schedule.get()), circuits, inputs, held, current, values, modulus))
            return values[outputs]
    raise TypeError(f"a tape holds no {type(box).__name__}")


def _require(is_finite: bool) -> None:
    if not is_finite:
        raise Unlucky


@kernel
def _times(rows: Integers, factor: int, modulus: Modulus) -> Integers:
    result = np.empty_like(rows)
    for place in range(rows.size):
        result.flat[place] = mul(rows.flat[place], factor, modulus)
    return result


@kernel
def _divide(above: Integers, below: Integers, modulus: Modulus) -> bool:
    """Divides `above` in place, entry by entry, with one inversion for all. False if that divides by zero."""
    product = modulus.one
    for place in range(len(above)):
        above[place], product = mul(above[place], product, modulus), mul(product, below[place], modulus)
    inverse = invert(product, modulus)
    for place in range(len(above) - 1, -1, -1):
        above[place], inverse = mul(above[place], inverse, modulus), mul(inverse, below[place], modulus)
    return product != 0


@kernel
def _sum_terms(
    ends: Integers, powers: Integers, coefficients: Integers, points: Integers, modulus: Modulus
) -> Integers:
    """[polynomial, point] at [variable, point]. `powers` is [term, variable], cut into polynomials at `ends`."""
    sums = np.zeros((len(ends), points.shape[1]), np.int64)
    for polynomial in range(len(ends)):
        for term in range(ends[polynomial - 1] if polynomial else 0, ends[polynomial]):
            for point in range(points.shape[1]):
                value = coefficients[term]
                for variable in range(powers.shape[1]):
                    for _ in range(powers[term, variable]):
                        value = mul(value, points[variable, point], modulus)
                sums[polynomial, point] = add(sums[polynomial, point], value, modulus)
    return sums


@kernel
def _run(steps: np.ndarray, indices: np.ndarray, inputs: Integers, held: Integers, modulus: Modulus) -> bool:
    """Runs steps on the registers `held`. `indices` is by line. False if one divides by zero."""
    width, square = held.shape[1], mul(modulus.cube, 1, modulus)
    for step in range(len(steps)):
        kind, result = steps[step, KIND], steps[step, RESULT]
        a, b, c, d = steps[step, OPERAND], steps[step, OPERAND + 1], steps[step, OPERAND + 2], steps[step, OPERAND + 3]
        if kind == INVERTS:
            pivots = held[a].copy()
            held[result].fill(modulus.one)
            if not _divide(held[result], pivots, modulus):
                return False
        elif kind == LOADS:
            whole = indices[b] + np.int32(c)
            factor = mul(whole + (whole >> 63 & modulus.prime), square, modulus)
            for n in range(width):
                held[result, n] = mul(inputs[a, n], factor, modulus)
        elif kind == ADDS_PRODUCT:
            for n in range(width):
                held[result, n] = add(mul(held[a, n], held[b, n], modulus), held[c, n], modulus)
        else:
            for n in range(width):
                held[result, n] = dot(held[a, n], held[b, n], held[c, n], held[d, n], modulus)
    return True


@kernel
def _replay(
    schedule: Schedule,
    circuits: Assembled,
    inputs: Integers,
    held: Integers,
    current: Integers,
    values: Integers,
    modulus: Modulus,
) -> bool:
    """Makes the moves on `values`, by slot. `held` has the registers of the circuit whose number is in `current`."""
    moves = schedule.moves
    for rule, number in enumerate(schedule.recurrences):
        if number != SUM and (number != current[0] or not circuits.shared[number]):
            steps, current[0] = circuits.steps[circuits.starts[number] : circuits.starts[number + 1]], number
            if not _run(steps, schedule.indices[rule], inputs, held, modulus):
                return False
        factors = inputs if number == SUM else held
        for move in range(schedule.starts[rule], schedule.starts[rule + 1]):
            factor, source = moves[move, FACTOR], moves[move, SOURCE]
            total, addend = slots_of(moves[move, SUM_IN])
            for n in range(values.shape[1]):
                values[total, n] = add(mul(factors[factor, n], values[source, n], modulus), values[addend, n], modulus)
    return True
