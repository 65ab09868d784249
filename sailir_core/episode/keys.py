"""Integrals of one sector packed into words, so that kernels shift them by adding and order them by comparing.

A key's bytes, from the most significant, are the dots, the rank, then each index's distance from the corner (its
*excess*) in the order's tie-break. Bytes are biased by 128, so a top bit is clear just when the key has left the
sector. Words are stored least significant first. Tables of keys are rows of an array, found by open addressing.
"""

import numpy as np

from sailir_core.arithmetic.kernels import inlined, kernel, lean
from sailir_core.arithmetic.lanes import fetch_ahead

BIAS = np.int64(-0x7F7F7F7F7F7F7F80)  # 0x80 in every byte
MAX_OFFSET = 20  # how far a plan may move an index, the dots or a weighted rank
MAX_BYTE = 127 - MAX_OFFSET


@lean
def is_inside(key: np.ndarray) -> bool:
    bits = BIAS
    for word in range(len(key)):
        bits &= key[word]
    return bits == BIAS


@lean
def is_above(a: np.ndarray, b: np.ndarray, words: int) -> bool:
    """Compares the first `words` of two keys."""
    for word in range(words - 1, 0, -1):
        if a[word] != b[word]:
            return bool(np.uint64(a[word]) > np.uint64(b[word]))
    return bool(np.uint64(a[0]) > np.uint64(b[0]))


@lean
def obstructs(key: np.ndarray, target: np.ndarray, frozen: np.ndarray) -> bool:
    """As `Order.obstructs`, if the key is inside the sector. `frozen` is that of a `Layout`."""
    for word in range(len(frozen)):
        if (key[word] ^ target[word]) & frozen[word]:
            return True
    return not is_above(target, key, len(frozen))


@lean
def byte_at(key: np.ndarray, place: int) -> int:
    return (key[place >> 3] >> 8 * (place & 7) & 255) - 128


@lean
def pack(excess: np.ndarray, strides: np.ndarray, key: np.ndarray) -> None:
    """Writes the key of an excess by line. `strides` is by line and word."""
    for word in range(len(key)):
        total = BIAS
        for line in range(len(strides)):
            total += excess[line] * strides[line, word]
        key[word] = total


@inlined
def _first_slot(slots: np.ndarray, key: np.ndarray) -> int:
    mixed = 0
    for word in range(len(key)):
        mixed = (mixed ^ key[word]) * -0x61C8864680B583EB
        mixed ^= mixed >> 32 & 0xFFFFFFFF
    return int(mixed * -0x61C8864680B583EB >> 32 & len(slots) - 1)


@lean
def prefetch(rows: np.ndarray, slots: np.ndarray, keys: np.ndarray, firsts: np.ndarray) -> None:
    """Asks memory for the slots and rows of some keys at once, where lookups would wait for each in turn.

    `firsts` is scratch, by key.
    """
    for item in range(len(keys)):
        firsts[item] = _first_slot(slots, keys[item])
        fetch_ahead(np.int64(slots.ctypes.data) + firsts[item] * slots.strides[0])
    for item in range(len(keys)):
        fetch_ahead(np.int64(rows.ctypes.data) + slots[firsts[item]] * rows.strides[0])


@inlined
def locate(rows: np.ndarray, slots: np.ndarray, key: np.ndarray) -> int:
    """The slot that holds the key's row number, or the empty slot (-1) where it belongs."""
    slot, mask = _first_slot(slots, key), len(slots) - 1
    while slots[slot] >= 0:
        different = 0
        for word in range(len(key)):
            different |= rows[slots[slot], word] ^ key[word]
        if not different:
            break
        slot = slot + 1 & mask
    return slot


@inlined
def enter(rows: np.ndarray, slots: np.ndarray, key: np.ndarray, count: int) -> int:
    """The key's row number, which is `count` if the key is new."""
    slot = locate(rows, slots, key)
    if slots[slot] < 0:
        slots[slot] = count
        for word in range(len(key)):
            rows[count, word] = key[word]
    return slots[slot]


@kernel
def empty_slots(capacity: int) -> np.ndarray:
    """For a table of that many rows, which it keeps at most half full."""
    size = 16
    while size < 2 * capacity:
        size *= 2
    return np.full(size, -1, np.int32)


@lean
def _precedes(heap: np.ndarray, place: int, other: int, rows: np.ndarray, words: int) -> bool:
    if heap[place, 1] == heap[other, 1]:
        return is_above(rows[heap[place, 0]], rows[heap[other, 0]], words)
    return bool(np.uint64(heap[place, 1]) > np.uint64(heap[other, 1]))


@lean
def push(heap: np.ndarray, size: int, row: int, rows: np.ndarray, words: int) -> None:
    """Adds to a heap of `size` entries that has the highest key first.

    An entry is a row number and its key's leading word, which settles most comparisons without a visit to the rows.
    It has four children, which lie side by side in memory.
    """
    heap[size, 0], heap[size, 1] = row, rows[row, words - 1]
    while size and _precedes(heap, size, size - 1 >> 2, rows, words):
        for column in range(2):
            heap[size, column], heap[size - 1 >> 2, column] = heap[size - 1 >> 2, column], heap[size, column]
        size = size - 1 >> 2


@lean
def pop(heap: np.ndarray, size: int, rows: np.ndarray, words: int) -> int:
    """Takes the first row number off such a heap."""
    top, hole = heap[0, 0], 0
    while 4 * hole + 2 < size:
        child = 4 * hole + 1
        for other in range(child + 1, min(child + 4, size - 1)):
            child += (other - child) * _precedes(heap, other, child, rows, words)
        heap[hole, 0], heap[hole, 1], hole = heap[child, 0], heap[child, 1], child
    if hole < size - 1:
        push(heap, hole, heap[size - 1, 0], rows, words)
    return top


@kernel
def descending(rows: np.ndarray, count: int, words: int) -> np.ndarray:
    """The first `count` row numbers, highest key first."""
    heap, order = np.empty((count, 2), np.int64), np.empty(count, np.int32)
    for row in range(count):
        push(heap, row, row, rows, words)
    for place in range(count):
        order[place] = pop(heap, count - place, rows, words)
    return order


def distinct(indices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct rows of an array of small integers, as they first occur, and each row's number among them."""
    found, numbers = _distinct(in_words(indices))
    return found.view(indices.dtype)[:, : indices.shape[1]], numbers


def in_words(indices: np.ndarray) -> np.ndarray:
    """Rows of small integers, without a bias, and filled up with zeros."""
    padded = np.zeros((len(indices), indices.shape[1] + -indices.shape[1] % (8 // indices.itemsize)), indices.dtype)
    padded[:, : indices.shape[1]] = indices
    return padded.view(np.int64)


def ascending(rows: np.ndarray) -> np.ndarray:
    """The order of some rows of bytes, in which the first column counts most."""
    return np.lexsort((in_words(rows[:, ::-1].astype(np.int8, copy=False)) ^ BIAS).view(np.uint64).T)


@kernel
def _distinct(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    found, slots, numbers, count = np.empty_like(rows), empty_slots(len(rows)), np.empty(len(rows), np.int32), 0
    for row in range(len(rows)):
        numbers[row] = enter(found, slots, rows[row], count)
        count += numbers[row] == count
    return found[:count], numbers
