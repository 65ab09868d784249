"""The classifiers, which score the actions open to a state.

They are written once, over `Layers`: kernels or NumPy run them, and torch trains them.
Shapes: B samples, T terms, A actions, H substitutions, W the width. `architecture.py` lists the weights.
"""

from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from typing import Any

import numpy as np

from sailir_core.beam.features import Views
from sailir_core.beam.policies import Policy
from sailir_core.classifier.architecture import (
    COEFFICIENT_RANGE,
    HEADS,
    HISTORY_TERMS,
    INDEX_RANGE,
    SHOWN_ACTIONS,
    TRANSFORMER_FEATURES,
    Architecture,
)
from sailir_core.classifier.inputs import InputBatch, Padded, batch_of
from sailir_core.classifier.kernel_layers import KernelLayers
from sailir_core.classifier.layers import Array, Layers
from sailir_core.classifier.packing import Packing, packing

NEVER = -1e4  # a logit for padding


def random_weights(architecture: Architecture, seed: int) -> dict[str, np.ndarray]:
    random = np.random.default_rng(seed)
    weights = {}
    for name, shape in architecture.shapes().items():
        mean, spread = {"matrix": (0, (2 * shape[-1]) ** -0.5), "table": (0, 0.5), "gain": (1, 0), "bias": (0, 0)}[
            name.rpartition(".")[2]
        ]
        weights[name] = random.normal(mean, spread, shape).astype(np.float32)
    return weights


class Network:
    """What all presets are made of. Calling one on a batch gives logits, [B, A]."""

    def __init__(self, architecture: Architecture, weights: Mapping[str, np.ndarray], layers: Layers) -> None:
        self.architecture, self.layers, self.xp = architecture, layers, layers.xp
        self.weights = {name: layers.array(weights[name]) for name in architecture.shapes()}

    def __call__(self, batch: InputBatch) -> Array:
        return self.xp.where(batch["actions"].present, self.layers.floats(self.scores(batch)[..., 0]), NEVER)

    def scores(self, batch: InputBatch) -> Array:
        raise NotImplementedError

    def block(self, name: str, items: Array, memory: Array, scope: Any) -> Array:
        """Attention from `items` to `memory`, then a feed-forward layer, each with a residual and a norm."""
        read = self.read(self.mlp(f"{name}.query", items), self.mlp(f"{name}.memory", memory), scope)
        items = self.norm(f"{name}.first", items + self.layers.drop(self.mlp(f"{name}.mix", read)))
        return self.norm(f"{name}.second", items + self.layers.drop(self.mlp(f"{name}.feed", items)))

    def read(self, query: Array, pairs: Array, scope: Any) -> Array:
        """Attention of [B, query, W] to [B, key, 2 W], which holds keys and values. `scope` is its bias."""
        head = query.shape[-1] // HEADS
        heads = query.reshape(*query.shape[:2], HEADS, head).swapaxes(1, 2)
        pairs = pairs.reshape(*pairs.shape[:2], 2 * HEADS, head).swapaxes(1, 2)
        return self.layers.attend(heads, pairs[:, :HEADS], pairs[:, HEADS:], scope).swapaxes(1, 2).reshape(query.shape)

    def mlp(self, name: str, x: Array) -> Array:
        layer, weights = 0, self.weights
        while f"{name}.{layer}.matrix" in weights:
            x = self.layers.gelu(x) if layer else x
            x = self.layers.linear(x, weights[f"{name}.{layer}.matrix"], weights[f"{name}.{layer}.bias"])
            layer += 1
        return x

    def norm(self, name: str, x: Array) -> Array:
        return self.layers.norm(x, self.weights[f"{name}.gain"], self.weights[f"{name}.bias"])

    def join(self, *parts: Array, axis: int = -1) -> Array:
        return self.xp.concatenate(parts, axis)

    def bias(self, *present: Array) -> Array:
        """Keeps attention from the padding of these lists, which follow one another."""
        return NEVER * self.layers.floats(~self.join(*present))[:, None, None]


class PortableNetwork(Network):
    """Scores each action from its own counts, the state's, and the best that its rivals offer."""

    def scores(self, batch: InputBatch) -> Array:
        layers, affine, (choices, present, _) = self.layers, self.affine, batch["actions"]
        state = layers.linear(layers.softened(batch["state"].items), *affine("state"))  # [B, 1, W]
        actions = layers.rectified(layers.softened(choices), *affine("action"), state)  # [B, A, W]
        for layer in range(self.architecture.layers):
            rivals = layers.linear(layers.best(actions, present), *affine(f"rivals.{layer}"))
            actions = layers.rectified(actions, *affine(f"actions.{layer}"), rivals)
        return layers.linear(actions, *affine("score"))

    def affine(self, name: str) -> tuple[Array, Array]:
        return self.weights[f"{name}.0.matrix"], self.weights[f"{name}.0.bias"]


class TransformerNetwork(Network):
    def scores(self, batch: InputBatch) -> Array:
        xp, floats, (choices, present, _) = self.xp, self.layers.floats, batch["actions"]
        state = self.counts("state", batch["state"].items)  # [B, 1, W]
        terms = self.join(state, state + self.counts("term", batch["terms"].items), axis=1)  # [B, 1 + T, W]
        actions = state + self.counts("action", choices[..., :TRANSFORMER_FEATURES])  # [B, A, W]
        padding = self.bias(batch["state"].present, batch["terms"].present)
        links = choices[:, None, :, TRANSFORMER_FEATURES : TRANSFORMER_FEATURES + terms.shape[1] - 1]
        links = self.join(xp.zeros_like(choices[:, None, :, :1]), links)  # [B, 1, A, 1 + T]
        holds, cancels = floats(links == 1), floats(links == 2)
        for layer in range(self.architecture.layers):
            terms = self.block(f"terms.{layer}", terms, terms, padding)
            pull = 4 * self.weights[f"links.{layer}.table"][..., None, None]
            bias = padding + pull[:, 0] * holds + pull[:, 1] * cancels
            actions = self.block(f"actions.{layer}", actions, terms, bias)
            best = xp.amax(xp.where(present[..., None], actions, NEVER), 1)
            actions = actions + self.mlp(f"rivals.{layer}", best[:, None])
        return self.mlp("score", actions)

    def counts(self, name: str, counts: Array) -> Array:
        """Reads each count three ways: its sign, its small values, and its magnitude."""
        xp, x = self.xp, self.layers.floats(counts)
        return self.mlp(name, self.join(xp.sign(x), x.clip(-4, 4) / 2, xp.sign(x) * xp.log1p(abs(x))))


class PaperNetwork(Network):
    """Its lists are packed, so here T, A and H count those of the whole batch, and R the terms of its substitutions."""

    def scores(self, batch: InputBatch) -> Array:
        xp, rows, (target, always, _) = self.xp, self.layers.rows, batch["state"]
        # Each expression begins with a summary and the target.
        listed, present, room = batch["terms"]
        expressions = packing(self.layers, self.join(always, always, present), room and room + 2 * len(target))
        head, position = self.mlp("target", self.integral("term", target[:, 0])), expressions.position[:, None]
        terms = self.term("term", listed[expressions.owner, (expressions.position - 2).clip(0, None)])  # [T, W]
        terms = xp.where(position == 1, rows(head, expressions.owner), terms)
        terms = xp.where(position == 0, self.weights["summary.table"], terms)
        for layer in range(self.architecture.layers):
            terms = self.block(f"terms.{layer}", terms, terms, (expressions, expressions))

        past = self.history(batch["steps"], batch["history"]) if batch["steps"].items.shape[1] else xp.zeros_like(head)
        sector = self.mlp("sector", self.look_up("sector", target[:, 0] > 0))
        heads = rows(terms, expressions.places[:, :2]).reshape(len(target), -1)
        state = self.mlp("state", self.join(heads, past, sector))  # [B, W]

        listed, present, room = batch["actions"]
        offered = packing(self.layers, present, room)
        choices = offered.pack(listed)
        actions = self.join(self.look_up("identity", choices[:, -1:]), self.integral("offset", choices[:, :-1]))
        actions = self.norm("action.norm", self.mlp("action", actions))  # [A, W]
        for layer in range(self.architecture.layers):
            actions = self.block(f"actions.{layer}", actions, terms, (offered, expressions))
        return rows(self.mlp("score", self.join(rows(state, offered.owner), actions)), offered.places)

    def history(self, lengths: Padded, history: Padded) -> Array:
        """[B, W]"""
        layers = self.layers
        made = packing(layers, lengths.present, lengths.room)
        terms = packing(layers, history.present, history.room).pack(history.items)  # [R, index + 1]
        present = layers.arange(1 + HISTORY_TERMS) < (made.pack(lengths.items) * made.used)[:, None]
        rules = packing(layers, present, len(terms))
        pooled = self.pool("rule.pool", self.term("rule", terms), rules.places[:, 1:], present[:, 1:])  # [H, W]
        steps = self.mlp("substitution", self.join(self.integral("key", terms[rules.places[:, 0], :-1]), pooled))
        steps = steps + self.look_up("positions", made.position[:, None])
        for layer in range(self.architecture.layers):
            steps = self.block(f"history.{layer}", steps, steps, (made, made))
        return self.pool("history.pool", steps, made.places, made.present)

    def read(self, query: Array, pairs: Array, scope: tuple[Packing, Packing]) -> Array:
        """Each list of queries attends to the list of pairs with the same number."""
        asking, held = scope
        if (read := self.layers.attend_packed(query, pairs, asking, held)) is not None:
            return read
        query, pairs = self.layers.rows(query, asking.places), self.layers.rows(pairs, held.places)
        return asking.pack(super().read(query, pairs, self.bias(held.present)))

    def look_up(self, name: str, places: Array) -> Array:
        return self.layers.look_up(self.weights[f"{name}.table"], places)

    def integral(self, name: str, indices: Array) -> Array:
        x = self.layers.floats(indices)
        weight = self.xp.stack([x.clip(0, None).sum(-1), -x.clip(None, 0).sum(-1)], -1) / 10
        looked_up = self.look_up(f"{name}.indices", indices.clip(*INDEX_RANGE) - INDEX_RANGE[0])
        return self.mlp(f"{name}.integral", self.join(looked_up, self.mlp(f"{name}.weight", weight)))

    def term(self, name: str, terms: Array) -> Array:
        value, floats = terms[:, -1:], self.layers.floats
        size = floats(abs(value))
        sizes = self.join(self.xp.log1p(size) / 20, floats(value >= 0), size % 100 / 100, floats(size < 100))
        small = self.look_up(f"{name}.small", value.clip(*COEFFICIENT_RANGE) - COEFFICIENT_RANGE[0])
        coefficient = self.mlp(f"{name}.coefficient", self.join(small, self.mlp(f"{name}.size", sizes)))
        return self.norm(f"{name}.norm", self.mlp(name, self.join(self.integral(name, terms[:, :-1]), coefficient)))

    def pool(self, name: str, items: Array, places: Array, present: Array) -> Array:
        """A weighted mean of each list, or zeros if it is empty."""
        scores = self.layers.rows(self.mlp(name, items), places)[..., 0]
        shares = self.layers.softmax(self.xp.where(present, scores, NEVER)) * present
        return (shares[..., None] * self.layers.rows(items, places)).sum(1)


def network_of(architecture: Architecture, weights: Mapping[str, np.ndarray], layers: Layers) -> Network:
    kinds = {"portable": PortableNetwork, "transformer": TransformerNetwork, "paper": PaperNetwork}
    return kinds[architecture.preset](architecture, weights, layers)


class Classifier(Policy):
    """A network as a policy. It keeps no state, so threads may share it."""

    def __init__(self, architecture: Architecture, weights: Mapping[str, np.ndarray], name: str) -> None:
        self._is_compiled = architecture.preset == "portable"
        self.network = network_of(architecture, weights, KernelLayers() if self._is_compiled else Layers())
        self.name, self.point = name, architecture.point
        self.limit, self.reads_lower_terms = SHOWN_ACTIONS[architecture.preset], architecture.preset == "paper"

    def logits(self, views: Views) -> np.ndarray:
        return self.network.scores(batch_of(self.network.architecture.preset, views))[..., 0]

    def at_work(self) -> AbstractContextManager[object]:
        return super().at_work() if self._is_compiled else _quietly_on_one_thread()


@contextmanager
def _quietly_on_one_thread() -> Iterator[None]:
    """Batches are small, and the caller's threads have the other cores. Any weights may overflow."""
    with _blas().limit(limits=1), np.errstate(all="ignore"):
        yield


@cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")
