"""Views as the arrays that a classifier reads."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from sailir_core.beam.features import View
from sailir_core.classifier.architecture import HISTORY, HISTORY_TERMS
from sailir_core.classifier.layers import Array

PAPER_TERMS = 100

# Named lists. Each is an array whose first axis differs from one sample to the next.
Inputs = dict[str, np.ndarray]


class Ragged(NamedTuple):
    """One list of many samples, end to end."""

    items: np.ndarray
    lengths: np.ndarray


class Padded(NamedTuple):
    """One list of a batch of samples. The padding may hold any valid item."""

    items: Array  # [B, longest, ...]
    present: Array  # [B, longest]


Batch = Mapping[str, Padded]


def padded(samples: Sequence[Inputs]) -> Batch:
    batch = {}
    for name, (items, lengths) in stack(samples).items():
        present = np.arange(lengths.max()) < lengths[:, None]
        batch[name] = Padded(np.zeros(present.shape + items.shape[1:], items.dtype), present)
        batch[name].items[present] = items
    return batch


def stack(samples: Sequence[Inputs]) -> dict[str, Ragged]:
    lists = {name: [sample[name] for sample in samples] for name in samples[0]}
    return {name: Ragged(np.concatenate(each), np.array([len(x) for x in each])) for name, each in lists.items()}


def encode(preset: str, view: View) -> Inputs:
    if preset == "portable":
        return {"state": view.overall, "terms": view.terms, "actions": np.hstack([view.actions, view.links])}
    space, state, modulus = view.space, view.state, view.space.pool.numbers.modulus
    target, rows, half = space.indices([view.target]), space.pool.rows[view.rows], modulus.prime // 2
    signed = (np.array(modulus.decode(state.values)) + half) % modulus.prime - half
    terms = np.column_stack([space.indices(state.columns), signed]).astype(np.int16)
    # A substitution is the eliminated integral, then its terms. A coefficient of zero pads them.
    recent = range(len(state.eliminated))[-HISTORY:]
    history = np.zeros((len(recent), 1 + HISTORY_TERMS, terms.shape[1]), np.int16)
    history[:, 0, :-1] = space.indices(state.eliminated[-HISTORY:])
    for entry, step in zip(history, recent, strict=True):
        rule = terms[state.starts[step + 1] : state.starts[step + 2]][:HISTORY_TERMS]
        entry[1 : 1 + len(rule)] = rule
    return {
        "state": target.astype(np.int16),
        "terms": terms[: min(len(state.obstacles), PAPER_TERMS)],
        "history": history,
        "actions": np.column_stack([space.indices(rows["seed"]) - target, rows["identity"]]).astype(np.int16),
    }
