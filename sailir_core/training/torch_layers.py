"""The network's layers in torch, which gives them gradients and a GPU."""

from typing import cast

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.attention.varlen import varlen_attn

from sailir_core.classifier.architecture import HEADS
from sailir_core.classifier.layers import Layers
from sailir_core.classifier.packing import Packing


class TorchLayers(Layers):
    """Products are taken in the precision of the weights."""

    xp = torch

    def __init__(self, device: str = "cpu") -> None:
        self.device, self.dropout = device, 0.0
        self.is_recent_gpu = device == "cuda" and torch.cuda.get_device_capability() >= (8, 0)
        self.precision = torch.bfloat16 if self.is_recent_gpu else torch.float32

    def array(self, x: np.ndarray) -> Tensor:
        return torch.tensor(x, device=self.device)

    def floats(self, x: Tensor) -> Tensor:
        return x.float()

    def arange(self, count: int) -> Tensor:
        return torch.arange(count, device=self.device)

    def rows(self, x: Tensor, places: Tensor) -> Tensor:
        return functional.embedding(places.long(), x.float()).to(x.dtype)  # Gradients add up in full precision.

    def look_up(self, table: Tensor, places: Tensor) -> Tensor:
        """As a product, since a GPU is slow to add many gradients into few rows."""
        count, size = places.shape[1], len(table) // places.shape[1]
        diagonal = table[:, None] * (self.arange(len(table))[:, None] // size == self.arange(count))[..., None]
        return (places[..., None] == self.arange(size)).flatten(1).to(table.dtype) @ diagonal.flatten(1)

    def linear(self, x: Tensor, matrix: Tensor, bias: Tensor) -> Tensor:
        return functional.linear(x.to(matrix.dtype), matrix, bias)

    def relu(self, x: Tensor) -> Tensor:
        return x.relu()

    def gelu(self, x: Tensor) -> Tensor:
        return functional.gelu(x)

    def norm(self, x: Tensor, gain: Tensor, bias: Tensor) -> Tensor:
        return functional.layer_norm(x.to(gain.dtype), x.shape[-1:], gain, bias)

    def softmax(self, x: Tensor) -> Tensor:
        return x.softmax(-1)

    def attend(self, query: Tensor, key: Tensor, value: Tensor, bias: Tensor) -> Tensor:
        return functional.scaled_dot_product_attention(query, key, value, bias.to(query.dtype))

    def attend_packed(self, query: Tensor, pairs: Tensor, asking: Packing, held: Packing) -> Tensor | None:
        if not self.is_recent_gpu or query.shape[1] % (8 * HEADS):
            return None

        def heads(x: Tensor, lists: Packing) -> Tensor:
            # Flash attention leaves the spare places unwritten, in its result and in its gradients.
            return torch.where(lists.used[:, None, None], x.reshape(len(x), HEADS, -1), 0).contiguous()

        key, value = (heads(half, held) for half in pairs.chunk(2, 1))
        spans = asking.bounds.int(), held.bounds.int(), asking.present.shape[1], held.present.shape[1]
        return heads(cast(Tensor, varlen_attn(heads(query, asking), key, value, *spans)), asking).flatten(1)

    def drop(self, x: Tensor) -> Tensor:
        return functional.dropout(x, self.dropout) if self.dropout else x
