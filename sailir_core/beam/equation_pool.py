"""The integrals and equations that one beam search has met, as numbered columns and rows.

The pool only grows, and all states of the search share it. Keys are those of `episode/keys.py`, and values are
residues in Montgomery form. Every seed lies in the sector, and a row holds only the sector's terms from the floor up.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from sailir_core.arithmetic.kernels import inlined, lean
from sailir_core.arithmetic.montgomery import Modulus, add
from sailir_core.episode.keys import byte_at, enter, is_inside, obstructs
from sailir_core.episode.sector import MIDDLE, Sector
from sailir_core.family.family import Family, per_family
from sailir_core.family.identities import identities
from sailir_core.family.sectors import sectors

NONE, SUBSECTOR = -1, -2  # in place of a column, row or entry
MOST_IN_A_SEED = 124  # dots or weighted rank, so that the bytes of its terms' keys cannot overflow
DIVERGENCE, BY_LOOP, BY_LEG, LORENTZ = range(4)  # the kinds of identity: dk.k, dk.k', dk.p, and all that follow
PLENTY = 64  # of holders
ONES = 0x0101010101010101  # in every byte


def record(*fields: str, wide: tuple[str, ...] = ()) -> np.dtype:
    return np.dtype([(name, np.int64) for name in wide] + [(name, np.int32) for name in fields], align=True)


# Dots, rank and distance count from the origin. `total` is scratch for `gather`, and is NONE between its uses.
COLUMN = record(
    *("replacement", "place", "sums", "plays", "steps_since_play"),  # in the state that is marked, and else zero
    *("dots", "rank", "distance", "lean", "dotted_lines", "numerators", "side_of_origin", "holders", "scarcity"),
    *("is_master", "is_surrounded", "first_row", "last_entry"),  # `first_row` is the first with this seed
    *("actions", "is_shown", "distance_to_target", "distance_to_played", "turn"),  # as a seed, while a view is made
    wide=("total",),
)
# A row's entries run from its `start` to the next row's. The last three fields count the terms that were left out.
ROW = record("start", "seed", "identity", "lower_terms", "subsector_terms", "dotted_subsector_terms", wide=("total",))
# `previous` links the entries of one column, back from its `last_entry`.
ENTRY = record("row", "column", "previous", wide=("value",))
# How many `columns` and `rows` there are, and the greatest dots, rank and distance of a seed.
EXTENT = record("columns", "rows", "dots", "rank", "reach")

# `precedence` in the tie-break runs from 1 to the number of indices.
LINE = record(wide=("corner", "place", "precedence"))
# What a term adds to its seed; whether the subsector that it may lead to is non-zero; how many identities have it.
SHIFT = record("dots", "rank", "up", "survives", "identities")
# Sorted by shift within each identity, and the last of a shift is marked.
TERM = record("up", "coefficient", "shift", "is_last")
IDENTITY = record("start", "stop", "kind")


class Stencil(NamedTuple):
    """The identities as one sector sees them."""

    steps: np.ndarray  # [shift, word]: what it adds to a key, in ascending order
    shifts: np.ndarray  # of SHIFT
    terms: np.ndarray  # of TERM
    identities: np.ndarray  # of IDENTITY
    lines: np.ndarray  # of LINE
    multiples: np.ndarray  # of `Numbers`


class EquationPool(NamedTuple):
    """Column 0 is the origin: the integral to be lowered. The pool has a fixed size."""

    extent: np.ndarray  # one EXTENT
    keys: np.ndarray  # [column, word], and then three more: the lowest that is kept, the frozen bytes, and scratch
    slots: np.ndarray  # the hash table of `keys`
    columns: np.ndarray  # of COLUMN
    rows: np.ndarray  # of ROW; those of one seed follow each other, one for each identity
    entries: np.ndarray  # of ENTRY, with no zero value
    lists: np.ndarray  # [3, row]: scratch
    modulus: Modulus


FLOOR, FROZEN, SCRATCH = -3, -2, -1  # in `keys`
MET, VALID, REACHED = range(3)  # in `lists`


def _records(kind: np.dtype, *fields: np.ndarray | list[bool]) -> np.ndarray:
    return np.column_stack(fields).astype(kind[0]).view(kind)[:, 0]


@per_family
def _identities(family: Family) -> np.ndarray:
    loops, momenta, lengths = len(family.loops), len(family.momenta), [len(i.terms) for i in identities(family)]
    by, along = np.divmod(np.arange(len(lengths)), momenta)
    kinds = np.select([by >= loops, along == by, along < loops], [LORENTZ, DIVERGENCE, BY_LOOP], BY_LEG)
    return _records(IDENTITY, np.cumsum(lengths) - lengths, np.cumsum(lengths), kinds)


@lru_cache(maxsize=256)
def stencil_of(sector: Sector) -> Stencil:
    (starts, up, down, coefficient, _), (corner, sign, strides, place, *_) = sector.terms, sector.layout
    raised = sign[:, None] * strides  # [line, word]: what raising an index adds to a key
    highest_word_first = (raised[up] - raised[down])[:, ::-1]
    steps, first, shift = np.unique(highest_word_first, axis=0, return_index=True, return_inverse=True)
    identity = np.repeat(np.arange(len(starts) - 1), np.diff(starts))
    pairs = identity * len(steps) + shift
    order = np.argsort(pairs, kind="stable")
    is_last, high, low = np.diff(pairs[order], append=-1) != 0, up[first], down[first]
    survives = [not sectors(sector.family).is_zero(sector.mask & ~(1 << line)) for line in low.tolist()]
    dots, rank = (side[high] - side[low] for side in (np.maximum(sign, 0), np.minimum(sign, 0)))
    factor = np.where(high == low, len(place), high)
    return Stencil(
        steps[:, ::-1].copy(),
        _records(SHIFT, dots, rank, factor, survives, np.bincount(shift[order][is_last])),
        _records(TERM, up[order], coefficient[order], shift[order], is_last),
        _identities(sector.family),
        _records(LINE, corner[:-1], place, place - place.min() + 1),
        sector.numbers.multiples,
    )


@inlined
def distance_between(a: np.ndarray, b: np.ndarray) -> int:
    """How many steps of an index lie between two keys inside the sector. It takes a word's bytes at once."""
    pairs = 0
    for word in range(len(a)):
        gaps = a[word] - (b[word] & 127 * ONES)  # biased, as a key is
        negative = ~gaps >> 7 & ONES
        gaps = ((gaps & 127 * ONES ^ 127 * negative) + negative) & (-1 if word + 1 < len(a) else (1 << 48) - 1)
        pairs += (gaps & 0xFF00FF00FF00FF) + (gaps >> 8 & 0xFF00FF00FF00FF)
    return pairs * 0x1000100010001 >> 48


@inlined
def is_higher(keys: np.ndarray, a: int, b: int) -> bool:
    """As `is_above` for two columns, but with no branch to guess."""
    higher = False
    for word in range(keys.shape[1]):
        higher = (keys[a, word] > keys[b, word]) | (keys[a, word] == keys[b, word]) & higher
    return higher


@lean
def column_of(pool: EquationPool, lines: np.ndarray, key: np.ndarray) -> int:
    """The column of a key [word] inside the sector. It is added if it is new, for which there must be room."""
    extent, origin = pool.extent[0], pool.keys[0]
    column = enter(pool.keys, pool.slots, key, extent.columns)
    if column == extent.columns:
        extent.columns += 1
        new, decisive = pool.columns[column], 0
        new.total = new.first_row = new.last_entry = new.holders = NONE
        new.replacement = new.place = new.sums = new.plays = new.steps_since_play = new.actions = new.is_shown = 0
        new.dots = new.rank = new.distance = new.lean = new.dotted_lines = new.numerators = new.side_of_origin = 0
        new.is_master = new.is_surrounded = 0
        for line in lines:
            excess = byte_at(key, line.place)
            step = excess - byte_at(origin, line.place)
            new.dots, new.rank = new.dots + step * line.corner, new.rank + step * (1 - line.corner)
            new.distance, new.lean = new.distance + abs(step), new.lean + step * line.precedence
            new.dotted_lines += (excess > 0) * line.corner
            new.numerators += (excess > 0) * (1 - line.corner)
            if step and line.precedence > decisive:
                new.side_of_origin, decisive = 1 if step > 0 else -1, line.precedence
    return column


@inlined
def index_of(key: np.ndarray, lines: np.ndarray, line: int) -> int:
    if line == len(lines):
        return 1
    excess = byte_at(key, lines[line].place)
    return 1 + excess if lines[line].corner else -excess


@lean
def add_seed(pool: EquationPool, stencil: Stencil, seed: int) -> int:
    """Writes every identity at a column. Gives the first of these rows, or NONE if the pool is full."""
    extent, keys, columns, rows, reached = pool.extent[0], pool.keys, pool.columns, pool.rows, pool.lists[REACHED]
    (steps, shifts, terms, identities, lines, multiples), key, other = stencil, keys[seed], keys[SCRATCH]
    first, end, top = extent.rows, rows[extent.rows].start, 8 * len(key) - 1
    if (
        columns[seed].first_row != NONE
        or max(byte_at(key, top), byte_at(key, top - 1)) > MOST_IN_A_SEED
        or extent.columns + len(shifts) >= len(columns)
        or first + len(identities) >= len(rows)
        or end + len(terms) > len(pool.entries)
    ):
        return columns[seed].first_row
    for shift in range(len(shifts)):  # NONE stands for a master or a term below the floor.
        for word in range(len(key)):
            other[word] = key[word] + steps[shift, word]
        reached[shift] = NONE if is_inside(other) else SUBSECTOR
        if reached[shift] == NONE and obstructs(other, keys[FLOOR], keys[FROZEN]):
            column = column_of(pool, lines, other)
            reached[shift] = NONE if columns[column].is_master else column
    for identity in range(len(identities)):
        row, value = rows[first + identity], 0
        row.seed, row.identity, row.total = seed, identity, NONE
        row.lower_terms = row.subsector_terms = row.dotted_subsector_terms = 0
        for number in range(identities[identity].start, identities[identity].stop):
            term = terms[number]
            value = add(value, multiples[term.coefficient, MIDDLE + index_of(key, lines, term.up)], pool.modulus)
            if term.is_last and value:
                column = reached[term.shift]
                if column >= 0:
                    entry, holder = pool.entries[end], columns[column]
                    entry.row, entry.column, entry.value = first + identity, column, value
                    entry.previous, holder.last_entry = holder.last_entry, end
                    end += 1
                elif column == NONE:
                    row.lower_terms += 1
                elif shifts[term.shift].survives:
                    row.subsector_terms += 1
                    row.dotted_subsector_terms += term.up < len(lines) and lines[term.up].corner == 1
                value = 0
        rows[first + identity + 1].start = end
    columns[seed].first_row, extent.rows = first, first + len(identities)
    return first


@inlined
def is_seed(pool: EquationPool, stencil: Stencil, column: int, shift: int) -> bool:
    """Whether the seed from which a shift leads to a column is within the limits. Its key is left in SCRATCH."""
    extent, here, step, seed = pool.extent[0], pool.columns[column], stencil.shifts[shift], pool.keys[SCRATCH]
    if here.dots - step.dots > extent.dots or here.rank - step.rank > extent.rank:
        return False
    for word in range(len(seed)):
        seed[word] = pool.keys[column, word] - stencil.steps[shift, word]
    return is_inside(seed) and (
        here.distance + 2 <= extent.reach or distance_between(seed, pool.keys[0]) <= extent.reach
    )


@lean
def surround(pool: EquationPool, stencil: Stencil, asked: np.ndarray) -> None:
    """Adds every seed within the limits whose equations can hold one of the columns `asked[:, 1]`."""
    for number in range(len(asked)):
        column = asked[number, 1]
        for shift in range(0 if pool.columns[column].is_surrounded else len(stencil.shifts)):
            if is_seed(pool, stencil, column, shift) and pool.extent[0].columns < len(pool.columns):
                add_seed(pool, stencil, column_of(pool, stencil.lines, pool.keys[SCRATCH]))
        pool.columns[column].is_surrounded = True


@inlined
def count_holders(pool: EquationPool, stencil: Stencil, column: int) -> None:
    """Counts the equations within the limits that can hold the column, without writing them."""
    holders = 0
    for shift in range(len(stencil.shifts)):
        step = stencil.shifts[shift]
        if is_seed(pool, stencil, column, shift) and index_of(pool.keys[SCRATCH], stencil.lines, step.up):
            holders += step.identities
    pool.columns[column].holders, pool.columns[column].scarcity = holders, PLENTY // max(holders, 2)
