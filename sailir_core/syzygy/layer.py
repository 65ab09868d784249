"""A layer: the integrals whose lines have the same powers. They differ only in their numerators."""

from collections.abc import Sequence
from functools import cache
from itertools import combinations_with_replacement
from math import comb
from typing import NamedTuple

import numpy as np

from sailir_core.arithmetic.kernels import kernel, lean
from sailir_core.episode.keys import BIAS, distinct, empty_slots, enter, in_words
from sailir_core.episode.sector import MIDDLE, Terms, terms_of
from sailir_core.family.family import Family
from sailir_core.family.integral import Indices, sector_of
from sailir_core.family.sectors import sectors

# An integral has a line with a higher power than the layer's; is of the layer; is lower; or is zero.
ABOVE, WITHIN, BELOW, VANISHES = range(4)


class ActionTerms(NamedTuple):
    """The terms of some actions, for any numerators. Action a has the entries from `starts[a]` to `starts[a + 1]`.

    An entry is a load, times an integral, times the power in the seed of the numerator in some slot. The last slot
    stands for one.
    """

    starts: np.ndarray
    loads: np.ndarray  # [entry]: a position in the flattened `Numbers.multiples`
    names: np.ndarray  # [entry]: its integral times `slots`, plus its slot
    slots: int
    indices: np.ndarray  # [integral, line], from which the seed's numerators are still to be taken
    heights: np.ndarray  # [integral]


class Layer:
    def __init__(self, family: Family, powers: Indices) -> None:
        self.family, self.powers, self.sector = family, np.array(powers, np.int8), sector_of(powers)
        self.lines, self.numerators = np.flatnonzero(self.powers), np.flatnonzero(self.powers == 0)
        self.variables = np.append(self.numerators, self.lines)  # in the order of monomials

    def numerator_powers(self, integrals: np.ndarray | Sequence[Indices]) -> np.ndarray:
        """[integral, numerator]"""
        return np.ascontiguousarray(-np.array(integrals, np.int8).reshape(-1, self.family.size)[:, self.numerators])

    def is_zero(self, indices: np.ndarray) -> np.ndarray:
        masks, numbers = distinct(((indices[:, self.lines] > 0) @ (1 << self.lines))[:, None])
        return np.array([*map(sectors(self.family).is_zero, masks[:, 0].tolist())], np.bool_)[numbers]

    def expanded(self, actions: np.ndarray) -> ActionTerms:
        """An action is an identity, then the powers of the lines and numerators by which its seed is multiplied."""
        size, slots = self.family.size, np.full(self.family.size + 1, len(self.numerators))
        slots[self.numerators] = np.arange(len(self.numerators))
        seeds, steps = np.ones((len(actions), size + 1), np.int8), in_words(np.eye(size + 1, size, dtype=np.int8))
        seeds[:, :-1] = self.powers - actions[:, 1:]
        identities, keys = actions[:, 0].astype(np.int64), in_words(seeds[:, :-1]) ^ BIAS
        starts, loads, names, keys = _expanded(terms_of(self.family), identities, seeds, keys, steps, slots)
        indices = np.ascontiguousarray((keys ^ BIAS).view(np.int8)[:, :size])
        changes = indices[:, self.lines] - self.powers[self.lines]
        heights = np.where((changes > 0).any(axis=1), ABOVE, WITHIN + changes.any(axis=1))
        heights[self.is_zero(indices)] = VANISHES
        return ActionTerms(starts, loads, names, len(self.numerators) + 1, indices, heights)


@kernel
def _expanded(
    terms: Terms, identities: np.ndarray, seeds: np.ndarray, keys: np.ndarray, steps: np.ndarray, slots: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The starts, loads and names of `ActionTerms`, and their integrals as keys.

    Each action has its `seeds` as indices and then a one, and its `keys` as biased bytes.
    `steps` and `slots` are by line.
    """
    room, words, last = 0, keys.shape[1], slots[-1]
    for identity in identities:
        room += terms.starts[identity + 1] - terms.starts[identity]
    starts, loads, names = (
        np.zeros(len(seeds) + 1, np.int64),
        np.empty(2 * room, np.int32),
        np.empty(2 * room, np.int32),
    )
    table, places, key = np.empty((room, words), np.int64), empty_slots(room), np.empty(words, np.int64)
    filled = found = 0
    for action, identity in enumerate(identities):
        for term in range(terms.starts[identity], terms.starts[identity + 1]):
            up, down, load = terms.up[term], terms.down[term], terms.coefficient[term] * (2 * MIDDLE + 1) + MIDDLE
            if not seeds[action, up] and slots[up] == last:
                continue
            for word in range(words):
                key[word] = keys[action, word] + steps[up, word] - steps[down, word]
            integral = enter(table, places, key, found)
            found += integral == found
            # Raising a numerator brings a factor that is the action's own index less the power of that numerator.
            if slots[up] < last:
                loads[filled], names[filled], filled = load - 1, integral * (last + 1) + slots[up], filled + 1
            if seeds[action, up]:
                loads[filled], names[filled], filled = (
                    load + seeds[action, up],
                    integral * (last + 1) + last,
                    filled + 1,
                )
        starts[action + 1] = filled
    return starts, loads[:filled], names[:filled], table[:found]


@cache
def monomials(variables: int, degree: int) -> np.ndarray:
    """The powers of all up to that degree, highest first in the plain order. Lower degrees are its last rows."""
    chosen = np.array([*combinations_with_replacement(range(variables + 1), degree)], np.int64)
    powers = np.zeros((len(chosen), variables + 1), np.int8)
    for column in chosen.T:
        powers[np.arange(len(chosen)), column] += 1
    return powers[np.argsort(powers[:, -1], kind="stable"), :-1].copy()


@cache
def counts(variables: int, degree: int) -> np.ndarray:
    """[v, s]: how many monomials in the variables from v on have a degree below s."""
    return np.array(
        [
            [comb(s + variables - v - 1, variables - v) if s else 0 for s in range(degree + 2)]
            for v in range(variables + 1)
        ]
    )


@lean
def position(first: np.ndarray, second: np.ndarray, counts: np.ndarray) -> int:
    """The row in `monomials` of the product of two, given as powers."""
    row = degree = 0
    for variable in range(len(first) - 1, -1, -1):
        row += counts[variable + 1, degree]
        degree += first[variable] + second[variable]
    return row + counts[0, -1] - counts[0, degree + 1]


@kernel
def positions(powers: np.ndarray, counts: np.ndarray) -> np.ndarray:
    found, one = np.empty(len(powers), np.int64), np.zeros(powers.shape[1], np.int8)
    for row in range(len(powers)):
        found[row] = position(powers[row], one, counts)
    return found
