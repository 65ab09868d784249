"""Writing an elimination that `factorise` has made as a circuit, so that it can be repeated at any point."""

from typing import NamedTuple

import numpy as np

from sailir_core.arithmetic.kernels import kernel
from sailir_core.arithmetic.montgomery import invert
from sailir_core.arithmetic.sparse import Factors, System, spans
from sailir_core.episode.compile_circuit import Draft, append, emit
from sailir_core.tape.circuit import INVERSE, MINUS_ONE, ONE, ZERO

SPARE = 1 << 20  # registers, which take no memory until they are written


class Transcript(NamedTuple):
    """Registers for `Factors`. A pivot's row is its source plus the rows of earlier pivots, times `used`. If that row
    is zero, the column that it leads is `tails` times the later columns, plus `scales` times anything else in the row.
    """

    scales: np.ndarray  # [pivot]
    tails: np.ndarray  # [entry]
    used: np.ndarray  # [entry]


def with_room(draft: Draft, more: int) -> Draft:
    if (used := draft.used[0]) + more <= len(draft.rows):
        return draft
    rows, values = np.empty((used + more + SPARE, 4), np.int32), np.empty(used + more + SPARE, np.int64)
    rows[:used], values[:used] = draft.rows[:used], draft.values[:used]
    return draft._replace(rows=rows, values=values)


def length_of(factors: Factors, needed: np.ndarray) -> int:
    """At most how many registers it takes to transcribe these pivots, once their rows are summed."""
    used, lengths = factors.used.columns[spans(factors.used.starts, needed)[1]], np.diff(factors.tails.starts)
    return int(lengths[used].sum() + lengths[needed].sum()) + len(used) + 2 * len(needed)


@kernel
def needed_by(factors: Factors, pivots: np.ndarray) -> np.ndarray:
    """These, and those that were taken out of them, in order."""
    needed = np.zeros(len(factors.sources), np.bool_)
    for pivot in pivots:
        needed[pivot] = True
    for pivot in range(len(needed) - 1, -1, -1):
        for entry in range(factors.used.starts[pivot], factors.used.starts[pivot + 1] if needed[pivot] else 0):
            needed[factors.used.columns[entry]] = True
    return np.nonzero(needed)[0]


@kernel
def transcribe(draft: Draft, rows: System, factors: Factors, needed: np.ndarray) -> Transcript:
    """`rows` are the sources of the needed pivots, with registers for values. Negative columns are skipped."""
    tails, used = factors.tails, factors.used
    scales, leads = np.empty(len(factors.sources), np.int32), np.empty(len(factors.sources), np.int64)
    written = Transcript(scales, np.empty(tails.starts[-1], np.int32), np.empty(used.starts[-1], np.int32))
    dense, owner = np.zeros(tails.width, np.int64), np.full(tails.width, -1)  # a register counts only for its owner
    for column, pivot in enumerate(factors.pivots):
        if pivot >= 0:
            leads[pivot] = column
    for row, pivot in enumerate(needed):
        for entry in range(rows.starts[row], rows.starts[row + 1]):
            column = rows.columns[entry]
            if column >= 0:
                before, owner[column] = dense[column] * (owner[column] == row), row
                dense[column] = emit(draft, rows.values[entry], ONE, before, ONE)
        for step in range(used.starts[pivot], used.starts[pivot + 1]):
            earlier = used.columns[step]
            share = dense[leads[earlier]]
            written.used[step] = emit(draft, share, scales[earlier], ZERO, ZERO)
            for entry in range(tails.starts[earlier], tails.starts[earlier + 1]):
                column = tails.columns[entry]
                before, owner[column] = dense[column] * (owner[column] == row), row
                dense[column] = emit(draft, share, written.tails[entry], before, ONE)
        minus = emit(draft, dense[leads[pivot]], MINUS_ONE, ZERO, ZERO)
        scales[pivot] = append(draft, invert(draft.values[minus], draft.modulus), minus, INVERSE, ZERO, ZERO)
        for entry in range(tails.starts[pivot], tails.starts[pivot + 1]):
            written.tails[entry] = emit(draft, dense[tails.columns[entry]], scales[pivot], ZERO, ZERO)
    return written
