"""Views as the arrays that a classifier reads."""

from collections.abc import Mapping, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from sailir_core.beam.features import SHOWN_TERMS, Views
from sailir_core.classifier.architecture import HISTORY, HISTORY_TERMS, TRANSFORMER_FEATURES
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
    room: int = 0  # for all items of the batch, if every batch must have the same shapes


InputBatch = Mapping[str, Padded]


def padded(samples: Sequence[Inputs]) -> InputBatch:
    batch = {}
    for name, (items, lengths) in stack(samples).items():
        present = np.arange(lengths.max()) < lengths[:, None]
        batch[name] = Padded(np.zeros(present.shape + items.shape[1:], items.dtype), present)
        batch[name].items[present] = items
    return batch


def stack(samples: Sequence[Inputs]) -> dict[str, Ragged]:
    lists = {name: [sample[name] for sample in samples] for name in samples[0]}
    return {name: Ragged(np.concatenate(each), np.array([len(x) for x in each])) for name, each in lists.items()}


def batch_of(preset: str, views: Views) -> InputBatch:
    if preset == "portable":
        state = np.concatenate([views.overall, views.terms[:, :1]], -1)
        return {"state": Padded(state, None), "actions": Padded(views.actions, views.present)}
    return padded([encode(preset, views, number) for number in range(len(views.asked))])


def encode(preset: str, views: Views, number: int = 0) -> Inputs:
    """One of the views."""
    space, states, (state, column), count = views.space, views.states, views.asked[number], views.counts[number]
    starts, moves = states.starts[state], states.moves[state]
    if preset == "portable":
        return {name: _bytes(batch.items[number, :count]) for name, batch in batch_of(preset, views).items()}
    if preset == "transformer":
        actions = np.hstack([views.actions[number, :count, :TRANSFORMER_FEATURES], views.links[number, :count]])
        terms = views.terms[number, : min(starts[1] - starts[0], SHOWN_TERMS)]
        return {"state": _bytes(views.overall[number]), "terms": _bytes(terms), "actions": _bytes(actions)}
    held, starts, modulus = states.terms[starts[0] : starts[-1]], starts - starts[0], space.pool.modulus
    target, rows, half = space.indices([column]), space.pool.rows[views.rows[number, :count]], modulus.prime // 2
    signed = (np.array(modulus.decode(held["value"])) + half) % modulus.prime - half
    terms = np.column_stack([space.indices(held["column"]), signed]).astype(np.int16)
    # A substitution is the eliminated integral, then its terms.
    keys = np.column_stack([space.indices(moves["eliminated"]), np.zeros(len(moves))]).astype(np.int16)
    recent = range(len(moves))[-HISTORY:]
    rules = [(keys[step : step + 1], terms[starts[step + 1] : starts[step + 2]][:HISTORY_TERMS]) for step in recent]
    return {
        "state": target.astype(np.int16),
        "terms": terms[: min(starts[1], PAPER_TERMS)],
        "steps": np.array([1 + len(rule) for _, rule in rules], np.int16),
        "history": np.concatenate([terms[:0], *chain(*rules)]),
        "actions": np.column_stack([space.indices(rows["seed"]) - target, rows["identity"]]).astype(np.int16),
    }


def _bytes(counts: np.ndarray) -> np.ndarray:
    return np.minimum(np.maximum(counts, -127), 127).astype(np.int8)
