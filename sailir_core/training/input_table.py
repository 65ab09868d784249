"""The inputs of many samples on a device, from which padded batches are drawn."""

from collections.abc import Iterable, Mapping

import numpy as np
import torch
from torch import Tensor

from sailir_core.classifier.inputs import InputBatch, Padded, Ragged

# For each list: the longest in a batch, and the `room` of a `Padded`.
Shapes = Mapping[str, tuple[int, int]]


class InputTable:
    def __init__(self, columns: Mapping[str, Ragged], device: str = "cpu") -> None:
        self.device, self.lengths = device, {name: column.lengths for name, column in columns.items()}
        self.columns = {
            name: [torch.from_numpy(x).to(device) for x in (items, np.cumsum(lengths) - lengths, lengths)]
            for name, (items, lengths) in columns.items()
        }

    def batch(self, chosen: np.ndarray) -> InputBatch:
        return self.shaped(torch.from_numpy(chosen).to(self.device), self.shapes([chosen[None]]))

    def shaped(self, chosen: Tensor, shapes: Shapes) -> InputBatch:
        """The host does not wait for the device."""
        batch = {}
        for name, (items, starts, lengths) in self.columns.items():
            longest, room = shapes[name]
            places = torch.arange(longest, device=self.device)
            present = places < lengths[chosen, None]
            batch[name] = Padded(items[(starts[chosen, None] + places) * present], present, room)
        return batch

    def shapes(self, epochs: Iterable[np.ndarray]) -> Shapes:
        """The least that hold every batch of these arrays [batch, sample]."""
        shapes = dict.fromkeys(self.lengths, (0, 0))
        for batches in epochs:
            for name, (longest, room) in shapes.items():
                lengths = self.lengths[name][batches]
                shapes[name] = max(longest, int(lengths.max())), max(room, int(lengths.sum(1).max()))
        return {name: (longest, room + -room % 8) for name, (longest, room) in shapes.items()}  # as matrix units like

    def dealt(self, samples: np.ndarray, size: int, random: np.random.Generator) -> np.ndarray:
        """[batch, sample], at random. A few samples come twice, to fill the batches.

        Each batch has one of each quantile in the number of actions, so that they need much the same room.
        """
        size = min(size, len(samples))
        drawn = np.resize(random.permutation(samples), len(samples) + -len(samples) % size)
        quantiles = drawn[np.argsort(self.lengths["actions"][drawn], kind="stable")].reshape(size, -1)
        return random.permuted(quantiles, axis=1).T.copy()
