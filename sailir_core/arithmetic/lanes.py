"""Arithmetic modulo a prime in many lanes at once, for Numba kernels.

A residue is a whole number in a double, of either sign and smaller than the prime, so it is zero only if it is 0.0.
A fused multiply-add recovers the bits that a product rounds away, which makes primes of 50 bits exact.
`Lanes` is an LLVM vector: it stays in registers, and nothing is left to the loop vectoriser's judgement.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model
from numpy.typing import NDArray

from sailir_core.arithmetic.kernels import inlined, kernel

LANES = 32
ALL_LANES = 2**LANES - 1
PRIME_LIMIT = 2**50
CACHED_ROWS, AHEAD = 4096, 16  # Past that many rows, a megabyte, it pays to `prefetch` them this many steps early.

Residues = NDArray[np.float64]
Integers = NDArray[np.int64]

_VECTOR = ir.VectorType(ir.DoubleType(), LANES)
_PART = ir.VectorType(ir.DoubleType(), 8)  # a cache line, and the widest register
_ROWS = types.float64[:, ::1]


class Lanes(types.Type):
    def __init__(self) -> None:
        super().__init__("Lanes")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Lanes) -> None:
        super().__init__(manager, numba_type, _VECTOR)


def new_rows(count: int) -> Residues:
    """Rows of zeros that start on a cache line. A vector that straddles two lines takes twice as long to load."""
    memory = np.zeros(count * LANES + 8)
    start = -memory.ctypes.data % 64 // 8
    return memory[start : start + count * LANES].reshape(count, LANES)


def batch_of(points: Residues, first: int) -> Residues:
    """The points from `first` on, in lanes. The last one fills any that are left."""
    return np.ascontiguousarray(points.take(range(first, first + LANES), 0, mode="clip").T)


def _address(context: Any, builder: Any, rows: Any, row: Any, width: int = LANES) -> Any:
    data = context.make_array(_ROWS)(context, builder, rows).data
    return builder.bitcast(builder.gep(data, [builder.mul(row, row.type(width))]), _VECTOR.as_pointer())


def _spread(builder: Any, value: Any) -> Any:
    if value.type == _VECTOR:
        return value
    first = builder.insert_element(_VECTOR(None), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))


def _parts(builder: Any, value: Any) -> list[Any]:
    """Given all lanes at once, LLVM does each operation on all of them in turn, and runs out of AVX2's registers."""
    return [_picked(builder, value, value, range(first, first + _PART.count)) for first in range(0, LANES, _PART.count)]


def _joined(builder: Any, parts: list[Any]) -> Any:
    if len(parts) == 1:
        return parts[0]
    low, high = _joined(builder, parts[: len(parts) // 2]), _joined(builder, parts[len(parts) // 2 :])
    return _picked(builder, low, high, range(2 * low.type.count))


def _picked(builder: Any, first: Any, second: Any, lanes: range) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(ir.IntType(32), len(lanes))([*lanes]))


@intrinsic
def load(_: Any, rows: Any, row: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, *arguments), align=8)

    return Lanes()(_ROWS, types.int64), generate


@intrinsic
def load_from(_: Any, rows: Any, place: Any) -> Any:
    """The entries from one on, counted through the rows."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, arguments[0], arguments[1], 1), align=8)

    return Lanes()(_ROWS, types.int64), generate


@intrinsic
def store(_: Any, rows: Any, row: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        first = builder.bitcast(_address(context, builder, *arguments[:2]), _PART.as_pointer())
        for place, part in enumerate(_parts(builder, arguments[2])):
            builder.store(part, builder.gep(first, [ir.IntType(64)(place)]), align=8)

    return types.void(_ROWS, types.int64, Lanes()), generate


@intrinsic
def fetch_ahead(_: Any, address: Any) -> Any:
    """Starts bringing 64 bytes into the cache. No address is out of bounds for that."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        pointer, word = builder.inttoptr(arguments[0], cgutils.voidptr_t), ir.IntType(32)
        signature = ir.FunctionType(ir.VoidType(), [pointer.type, word, word, word])
        function = cgutils.get_or_insert_function(builder.module, signature, "llvm.prefetch.p0")
        builder.call(function, [pointer, word(0), word(3), word(1)])  # to read, into the nearest cache, as data

    return types.void(types.int64), generate


@inlined
def prefetch(rows: Residues, row: int) -> None:
    for offset in range(0, 8 * LANES, 64):
        fetch_ahead(np.int64(rows.ctypes.data) + 8 * LANES * np.int64(row) + offset)


@intrinsic
def spread(_: Any, value: Any) -> Any:
    """The same number in every lane."""
    return Lanes()(types.float64), lambda _, builder, __, arguments: _spread(builder, arguments[0])


@intrinsic
def minus(_: Any, a: Any, b: Any) -> Any:
    """a - b, not reduced: fit only to multiply by a residue of at most half the prime, or to test for zero."""
    return Lanes()(Lanes(), Lanes()), lambda _, builder, __, arguments: builder.fsub(*arguments)


@intrinsic
def nonzero(_: Any, a: Any) -> Any:
    """A bit for each lane that is not zero."""

    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered("!=", arguments[0], _VECTOR(None)), ir.IntType(LANES))
        return builder.zext(bits, ir.IntType(64))

    return types.int64(Lanes()), generate


@intrinsic
def bit_count(_: Any, word: Any) -> Any:
    return types.int64(types.uint64), lambda _, builder, __, arguments: builder.ctpop(arguments[0])


def _muladd(builder: Any, a: Any, b: Any, c: Any, prime: Any, reciprocal: Any) -> Any:
    def call(name: str, *operands: Any) -> Any:
        signature = ir.FunctionType(a.type, [a.type] * len(operands))
        name = f"llvm.{name}.{f'v{_PART.count}' if a.type == _PART else ''}f64"
        return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), operands)

    high = builder.fmul(a, b)
    low = call("fma", a, b, builder.fneg(high))
    quotient = call("rint", builder.fmul(builder.fadd(high, c), reciprocal))
    return builder.fadd(call("fma", builder.fneg(quotient), prime, high), builder.fadd(low, c))


@intrinsic
def muladd(_: Any, a: Any, b: Any, c: Any, prime: Any) -> Any:
    """a * b + c modulo the prime: in lanes if any of the three is, and otherwise on plain numbers."""
    kinds = [kind if kind == Lanes() else types.float64 for kind in (a, b, c)]
    wide = Lanes() in kinds

    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        operands = [*arguments, builder.fdiv(ir.DoubleType()(1.0), arguments[3])]
        if not wide:
            return _muladd(builder, *operands)
        by_operand = [_parts(builder, _spread(builder, operand)) for operand in operands]
        return _joined(builder, [_muladd(builder, *part) for part in zip(*by_operand, strict=True)])

    return (Lanes() if wide else types.float64)(*kinds, types.float64), generate


@kernel
def invert(rows: Residues, prime: float) -> bool:
    """Replaces each row of [row, lane] by its inverse, with one exponentiation for all. False if any entry is zero."""
    before = np.empty_like(rows)
    product = spread(1.0)
    for row in range(len(rows)):
        store(before, row, product)
        product = muladd(product, load(rows, row), 0.0, prime)
    inverse, square, power = spread(1.0), product, int(prime) - 2
    while power:
        if power & 1:
            inverse = muladd(inverse, square, 0.0, prime)
        square = muladd(square, square, 0.0, prime)
        power >>= 1
    for row in range(len(rows) - 1, -1, -1):
        value = load(rows, row)
        store(rows, row, muladd(inverse, load(before, row), 0.0, prime))
        inverse = muladd(inverse, value, 0.0, prime)
    return nonzero(product) == ALL_LANES


@kernel
def products(a: Residues, b: Residues, prime: float) -> Residues:
    """Entry by entry, of two contiguous arrays of one shape."""
    result = np.empty_like(a)
    for place in range(a.size):
        result.flat[place] = muladd(a.flat[place], b.flat[place], 0.0, prime)
    return result


def centred(value: int, prime: int) -> int:
    return (value + prime // 2) % prime - prime // 2


def whole(residues: Residues, prime: int) -> Any:
    """The residues as nested lists of Python integers from 0 up."""
    return (residues.astype(np.int64) % prime).tolist()
