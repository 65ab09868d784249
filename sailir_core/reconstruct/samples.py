"""The samples of one request, which lie in a mapped file."""

import mmap
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from sailir_core.arithmetic.kernels import kernel
from sailir_core.arithmetic.lanes import LANES, Integers, Residues, new_rows
from sailir_core.tape.black_box import in_threads

ROW_BYTES = 8 * LANES
RESIDENT_BYTES = 32 << 20  # of a sample file, at most about this much is in memory


@dataclass
class Samples:
    """Block b has the rows from starts[b] to starts[b + 1]."""

    prime: int
    points: Residues
    starts: Integers
    wanted: Integers  # [row]: its point
    memory: mmap.mmap
    rows: Residues
    done: np.ndarray  # [batch]
    resident: int = 0

    def block(self, number: int, places: Integers | None = None, threads: int = 1) -> Residues:
        """A row for each of the block's points, in their order or at these places, with a function in each lane."""
        own, most = self.rows[self.starts[number] : self.starts[number + 1]], RESIDENT_BYTES // ROW_BYTES // threads
        rows = new_rows(len(own))

        def copy(some: slice) -> None:
            rows[some if places is None else places[some]] = own[some]
            self.touched(len(own[some]))

        in_threads(copy, [slice(first, first + most) for first in range(0, len(own), most)], threads)
        return rows

    def missing(self, runs: Iterable[range]) -> list[range]:
        """Each run from its first batch that is not done, if it has one."""
        return [run[int(own.argmin()) :] for run in runs if not (own := self.done[run.start : run.stop]).all()]

    def touched(self, rows: int) -> None:
        self.resident += rows * ROW_BYTES
        if self.resident > RESIDENT_BYTES:
            self.resident = 0
            self.memory.madvise(mmap.MADV_DONTNEED)


@kernel
def file_batch(
    values: Residues, first: int, blocks: Integers, starts: Integers, wanted: Integers, rows: Residues
) -> int:
    """Turns a batch, with points in its lanes, into rows with functions in their lanes. Returns how many rows.

    `values` is [function, lane] for the points from `first` on, with LANES functions for each of `blocks`. Block b
    has the `rows` from starts[b] to starts[b + 1], and `wanted` is the point of each row.
    """
    written = 0
    for place, block in enumerate(blocks):
        row = starts[block] + np.searchsorted(wanted[starts[block] : starts[block + 1]], first)
        while row < starts[block + 1] and wanted[row] < first + LANES:
            for lane in range(min(LANES, len(values) - place * LANES)):
                rows[row, lane] = values[place * LANES + lane, wanted[row] - first]
            row += 1
            written += 1
    return written
