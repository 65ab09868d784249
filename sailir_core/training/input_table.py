"""The inputs of many samples on a device, from which padded batches are drawn."""

from collections.abc import Mapping

import numpy as np
import torch

from sailir_core.classifier.inputs import Batch, Padded, Ragged


class InputTable:
    def __init__(self, columns: Mapping[str, Ragged], device: str = "cpu") -> None:
        self.lengths = {name: column.lengths for name, column in columns.items()}
        self.starts = {name: np.cumsum(lengths) - lengths for name, lengths in self.lengths.items()}
        self.items = {name: torch.from_numpy(column.items).to(device) for name, column in columns.items()}

    def __len__(self) -> int:
        return len(self.lengths["actions"])

    def batch(self, chosen: np.ndarray) -> Batch:
        batch = {}
        for name, items in self.items.items():
            lengths = self.lengths[name][chosen]
            spans = torch.from_numpy(np.stack([self.starts[name][chosen], lengths])).to(items.device, non_blocking=True)
            places = torch.arange(lengths.max(), device=items.device)
            present = places < spans[1, :, None]
            batch[name] = Padded(items[(spans[0, :, None] + places) * present], present)
        return batch
