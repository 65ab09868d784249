"""The identities at some seeds, on a sector's maximal cut, as a sparse system."""

import numpy as np

from sailir_core.arithmetic.kernels import kernel
from sailir_core.arithmetic.sparse import System
from sailir_core.episode.keys import descending, empty_slots, enter, is_inside, obstructs, pack
from sailir_core.episode.sector import MIDDLE, Layout, Numbers, Terms


@kernel
def build(
    terms: Terms, numbers: Numbers, layout: Layout, seeds: np.ndarray, floor: np.ndarray
) -> tuple[System, np.ndarray]:
    """The identities at seeds [seed, line], without terms below `floor` [line], the last column. Both are excess.

    Row `seed * identities + identity` is that action. Also gives the key of each column, highest first.
    """
    size, words, count = seeds.shape[1], len(layout.needed), len(terms.starts) - 1
    corner, sign, strides = layout.corner, layout.sign, layout.strides
    shifts = 1
    for shift in terms.shift:
        shifts = max(shifts, shift + 1)
    keys = np.empty((len(seeds) * shifts + 1, words), np.int64)
    slots = empty_slots(len(keys))
    seed_key, key, column_of = np.empty(words, np.int64), np.empty(words, np.int64), np.empty(shifts, np.int64)
    pack(floor, strides[:size], key)
    found = enter(keys, slots, key, 0) + 1
    starts = np.zeros(len(seeds) * count + 1, np.int64)
    columns = np.empty(len(seeds) * len(terms.up), np.int32)
    values = np.empty(len(columns), np.int64)
    filled = 0
    for seed in range(len(seeds)):
        pack(seeds[seed], strides[:size], seed_key)
        column_of[:] = -2
        for identity in range(count):
            for term in range(terms.starts[identity], terms.starts[identity + 1]):
                up, down, shift = terms.up[term], terms.down[term], terms.shift[term]
                index = corner[up] + sign[up] * seeds[seed, up] if up < size else 1
                if index == 0:
                    continue
                if column_of[shift] == -2:
                    column_of[shift] = -1
                    for word in range(words):
                        key[word] = seed_key[word] + sign[up] * strides[up, word] - sign[down] * strides[down, word]
                    if is_inside(key) and obstructs(key, keys[0], layout.frozen):
                        column_of[shift] = enter(keys, slots, key, found)
                        found += column_of[shift] == found
                if column_of[shift] >= 0:
                    columns[filled] = column_of[shift]
                    values[filled] = numbers.multiples[terms.coefficient[term], MIDDLE + index]
                    filled += 1
            starts[seed * count + identity + 1] = filled
    order = np.zeros(found, np.int32)
    order[:-1] = descending(keys[1:], found - 1, words) + 1
    position = np.empty(found, np.int32)
    for place in range(found):
        position[order[place]] = place
    for entry in range(filled):
        columns[entry] = position[columns[entry]]
    return System(starts, columns, values, found), keys[order]
