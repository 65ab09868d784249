"""Lists of very different lengths, laid end to end, so that no work is spent on their padding."""

from typing import NamedTuple

from sailir_core.classifier.layers import Array, Layers


class Packing(NamedTuple):
    """Where S lists of at most L items lie in an array of N places, the last of which may be spare."""

    bounds: Array  # [S + 1]
    places: Array  # [S, L], with some valid place for the padding
    present: Array  # [S, L]
    owner: Array  # [N]: the list
    position: Array  # [N]: in that list
    used: Array  # [N]

    def pack(self, padded: Array) -> Array:
        return padded[self.owner, self.position]


def packing(layers: Layers, present: Array, room: int) -> Packing:
    """`room` is N, or 0 for no spare place."""
    xp, (count, longest) = layers.xp, present.shape
    ends = present.sum(1).cumsum(0)
    bounds, place = xp.concatenate([0 * ends[:1], ends]), layers.arange(room := room or int(ends[-1]))
    owner = xp.searchsorted(ends, place, side="right").clip(0, count - 1)
    places = (bounds[:-1, None] + layers.arange(longest)).clip(0, room - 1)
    return Packing(bounds, places, present, owner, (place - bounds[owner]).clip(0, longest - 1), place < ends[-1])
