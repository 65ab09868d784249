"""The layers of which `network.py` is built, in NumPy. `training/torch_layers.py` has the same, with gradients."""

from types import ModuleType
from typing import Any

import numpy as np

Array = Any  # of NumPy or of torch

# NumPy has no erf. With this odd polynomial p, x (1 + tanh p(x)) / 2 is within 4e-6 of GELU.
GELU = (1.1190821e-06, -3.0581005e-05, -0.00012486164, 0.036468791, 0.79782814)


class Layers:
    xp: ModuleType = np  # for the functions that both libraries spell alike

    def array(self, x: np.ndarray) -> Array:
        return x

    def floats(self, x: Array) -> Array:
        return x.astype(np.float32)

    def arange(self, count: int) -> Array:
        return np.arange(count)

    def rows(self, x: Array, places: Array) -> Array:
        return x[places]

    def look_up(self, table: Array, places: Array) -> Array:
        """Each column of `places` has its own part of a small table. The rows found are joined."""
        count = places.shape[1]
        return table[places + len(table) // count * np.arange(count)].reshape(len(places), count * table.shape[1])

    def linear(self, x: Array, matrix: Array, bias: Array) -> Array:
        y = x.reshape(-1, x.shape[-1]) @ matrix.T  # as one product, and not one for each sample
        y += bias
        return y.reshape(*x.shape[:-1], len(matrix))

    def softened(self, counts: Array) -> Array:
        x = self.floats(counts)
        return x / self.xp.sqrt(abs(x) + 1)

    def rectified(self, x: Array, matrix: Array, bias: Array, shared: Array) -> Array:
        """`x` is [B, A, feature], and `shared` is [B, 1, output]."""
        return self.relu(self.linear(x, matrix, bias) + shared)

    def best(self, x: Array, present: Array) -> Array:
        """[B, 1, feature]: the greatest of those present, which are not negative."""
        return self.xp.amax(x * present[..., None], 1)[:, None]

    def relu(self, x: Array) -> Array:
        return np.maximum(x, 0)

    def gelu(self, x: Array) -> Array:
        square = np.minimum(x * x, 36)
        y = GELU[0] * square
        for coefficient in GELU[1:-1]:
            y += coefficient
            y *= square
        return (np.tanh((y + GELU[-1]) * x) + 1) * (x / 2)

    def norm(self, x: Array, gain: Array, bias: Array) -> Array:
        mean = np.full((x.shape[-1], 1), 1 / x.shape[-1], np.float32)  # a product is quicker than sums of short rows
        x = x - x @ mean
        return x / np.sqrt((x * x) @ mean + 1e-5) * gain + bias

    def softmax(self, x: Array) -> Array:
        shares = np.exp(x - x.max(-1, keepdims=True, initial=-np.inf))
        return shares / shares.sum(-1, keepdims=True)

    def attend(self, query: Array, key: Array, value: Array, bias: Array) -> Array:
        """Each is [B, head, item, feature], but `bias` is [B, head, query, key]."""
        return self.softmax(query @ (key * query.shape[-1] ** -0.5).swapaxes(-1, -2) + bias) @ value

    def attend_packed(self, query: Array, pairs: Array, asking: Any, held: Any) -> Array | None:
        """Attention within the lists of two `Packing`s, or None if it needs them padded."""
        return None

    def drop(self, x: Array) -> Array:
        return x
