"""The portable network's layers as kernels. On a beam's few actions, NumPy's calls cost far more than their sums."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from sailir_core.arithmetic.kernels import Kernel, kernel
from sailir_core.classifier.layers import Array, Layers

TILE = 8  # rows and outputs whose sums stay in registers; every width is a multiple of it
in_any_order: Callable[[Any], Any] = partial(Kernel, _nrt=False, fastmath={"reassoc"})  # which lets sums use vectors


class KernelLayers(Layers):
    """For arrays [B, A, feature]."""

    def array(self, x: np.ndarray) -> Array:
        return np.asfortranarray(x)  # so that a matrix's transpose is contiguous

    def softened(self, counts: Array) -> Array:
        return _softened(counts)

    def linear(self, x: Array, matrix: Array, bias: Array) -> Array:
        return _linear(x, matrix.T, bias)

    def rectified(self, x: Array, matrix: Array, bias: Array, shared: Array) -> Array:
        return _rectified(x, matrix.T, bias, shared)

    def best(self, x: Array, present: Array) -> Array:
        return _best(x, present)


@intrinsic
def _tile(context: Any, x: Any, matrix: Any, bias: Any, y: Any, first: Any, output: Any) -> Any:
    """Writes a tile of y = x @ matrix + bias. Numba keeps no vectors in registers, so this is written in LLVM's."""

    def generate(context: Any, build: Any, signature: Any, given: Any) -> Any:
        x, matrix, bias, y = (context.make_array(signature.args[k])(context, build, given[k]) for k in range(4))
        (first, output), (inputs, outputs) = given[4:], cgutils.unpack_tuple(build, matrix.shape)
        vector, word, last = ir.VectorType(ir.FloatType(), TILE), first.type, build.extract_value(x.shape, 0)

        def at(array: Any, row: Any, length: Any, column: Any, kind: Any = vector) -> Any:
            return build.bitcast(build.gep(array.data, [build.add(build.mul(row, length), column)]), kind.as_pointer())

        rows = [build.add(first, word(k)) for k in range(TILE)]
        rows = [build.select(build.icmp_signed("<", row, last), row, first) for row in rows]  # Spare ones repeat.
        start = build.load(at(bias, word(0), outputs, output), align=4)
        sums = [cgutils.alloca_once_value(build, start) for _ in rows]
        with cgutils.for_range(build, inputs) as loop:
            weights = build.load(at(matrix, loop.index, outputs, output), align=4)
            for row, total in zip(rows, sums, strict=True):
                value = build.load(at(x, row, inputs, loop.index, vector.element))
                value = build.insert_element(vector(None), value, word(0))
                value = build.shuffle_vector(value, value, ir.VectorType(ir.IntType(32), TILE)(None))
                product = build.fmul(value, weights, flags=["contract"])
                build.store(build.fadd(build.load(total), product, flags=["contract"]), total)
        for row, total in zip(rows, sums, strict=True):
            build.store(build.load(total), at(y, row, outputs, output), align=4)

    return types.void(x, matrix, bias, y, types.int64, types.int64), generate


@kernel
def _softened(counts: np.ndarray) -> np.ndarray:
    flat, x = counts.ravel(), np.empty(counts.size, np.float32)
    for at in range(len(x)):
        x[at] = np.float32(flat[at]) / np.sqrt(abs(np.float32(flat[at])) + np.float32(1))
    return x.reshape(counts.shape)


@kernel
def _linear(x: np.ndarray, matrix: np.ndarray, bias: np.ndarray) -> np.ndarray:
    """`matrix` is [input, output], and contiguous."""
    rows, outputs = x.reshape(-1, len(matrix)), len(bias)
    y = np.empty((len(rows), outputs), np.float32)
    for first in range(0, len(rows), TILE):
        for output in range(0, outputs - TILE + 1, TILE):
            _tile(rows, matrix, bias, y, first, output)
    for output in range(outputs - outputs % TILE, outputs):
        weights = matrix[:, output].copy()
        for row in range(len(rows)):
            y[row, output] = bias[output] + _dot(rows[row], weights)
    return y.reshape(len(x), x.shape[1], outputs)


@in_any_order
def _dot(a: np.ndarray, b: np.ndarray) -> np.float32:
    total = np.float32(0)
    for at in range(len(a)):
        total += a[at] * b[at]
    return total


@kernel
def _rectified(x: np.ndarray, matrix: np.ndarray, bias: np.ndarray, shared: np.ndarray) -> np.ndarray:
    y = _linear(x, matrix, bias)
    for sample in range(len(y)):
        for action in range(y.shape[1]):
            for at in range(y.shape[2]):
                y[sample, action, at] = max(y[sample, action, at] + shared[sample, 0, at], np.float32(0))
    return y


@kernel
def _best(x: np.ndarray, present: np.ndarray) -> np.ndarray:
    best = np.zeros((len(x), 1, x.shape[2]), np.float32)
    for sample in range(len(x)):
        for action in range(x.shape[1]):
            for at in range(x.shape[2] if present[sample, action] else 0):
                best[sample, 0, at] = max(best[sample, 0, at], x[sample, action, at])
    return best
