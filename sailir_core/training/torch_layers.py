"""The network's layers in torch, which gives them gradients and a GPU."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from sailir_core.classifier.layers import Layers


class TorchLayers(Layers):
    xp = torch

    def __init__(self, device: str = "cpu") -> None:
        self.device, self.dropout = device, 0.0

    def array(self, x: np.ndarray) -> Tensor:
        return torch.tensor(x, device=self.device)

    def floats(self, x: Tensor) -> Tensor:
        return x.float()

    def embed(self, table: Tensor, places: Tensor) -> Tensor:
        return functional.embedding(places.long(), table)

    def linear(self, x: Tensor, matrix: Tensor, bias: Tensor) -> Tensor:
        return functional.linear(x, matrix, bias)

    def relu(self, x: Tensor) -> Tensor:
        return x.relu()

    def gelu(self, x: Tensor) -> Tensor:
        return functional.gelu(x)

    def norm(self, x: Tensor, gain: Tensor, bias: Tensor) -> Tensor:
        return functional.layer_norm(x, x.shape[-1:], gain, bias)

    def softmax(self, x: Tensor) -> Tensor:
        return x.softmax(-1)

    def attend(self, query: Tensor, key: Tensor, value: Tensor, bias: Tensor) -> Tensor:
        return functional.scaled_dot_product_attention(query, key, value, bias.to(query.dtype))

    def drop(self, x: Tensor) -> Tensor:
        return functional.dropout(x, self.dropout) if self.dropout else x
