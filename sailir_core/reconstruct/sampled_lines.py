"""Samples on lines along the first variable, of which each function needs only the first few lines and steps."""

import numpy as np

from sailir_core.arithmetic.kernels import kernel
from sailir_core.arithmetic.lanes import LANES, Integers, Residues
from sailir_core.reconstruct.samples import RESIDENT_BYTES, ROW_BYTES
from sailir_core.reconstruct.sampling import Sampler
from sailir_core.tape.black_box import BlackBox


class SampledLines:
    """Function f is sampled at the first counts[f] of the `feet`, with 0 to heights[f] - 1 added to the first variable.

    A bundle of LANES lines takes one batch for each step, so that the tape repeats only what holds that variable.
    """

    def __init__(
        self, box: BlackBox, feet: Residues, counts: Integers, heights: Integers, prime: int, sampler: Sampler
    ) -> None:
        self._counts, self._heights, self._sampler = counts * (heights > 0), heights.astype(np.int64), sampler
        widest, highest = (
            np.maximum.reduceat(each, range(0, len(each), LANES)).clip(min=1) for each in (self._counts, self._heights)
        )
        last, tallest = (widest - 1) // LANES, np.zeros(-(-widest.max() // LANES), np.int64)
        np.maximum.at(tallest, last, highest)
        tallest = np.maximum.accumulate(tallest[::-1])[::-1]  # by bundle
        ends = np.cumsum(tallest)
        self._bundles = np.arange(len(ends)).repeat(tallest)  # by batch, as are the steps
        self._steps = np.arange(ends[-1]) - (ends - tallest).repeat(tallest)
        lines = self._bundles[:, None] * LANES + np.arange(LANES)
        points = feet.take(lines, 0, mode="clip")
        points[:, :, 0] += self._steps[:, None]
        needs = [
            np.flatnonzero((lines[:end] < width) & (self._steps[:end, None] < height))
            for end, width, height in zip(ends[last], widest, highest, strict=True)
        ]
        self._samples = sampler.sample(box, points.reshape(lines.size, -1), prime, needs)

    def read(self, block: int, values: Residues, starts: Integers) -> None:
        """Writes the [step, line] of each function of a block into `values`, from its entry in `starts` on."""
        samples, own = self._samples, slice(block * LANES, (block + 1) * LANES)
        layout = self._bundles, self._steps, self._counts[own], self._heights[own], starts
        (first, end), most = samples.starts[block : block + 2], RESIDENT_BYTES // ROW_BYTES // self._sampler.threads

        def copy(some: slice) -> None:
            _by_function(samples.rows[some], samples.wanted[some], *layout, values)
            samples.touched(some.stop - some.start)

        self._sampler.map(copy, [slice(row, min(row + most, end)) for row in range(first, end, most)])


@kernel
def _by_function(
    rows: Residues,
    points: Integers,
    bundles: Integers,
    steps: Integers,
    counts: Integers,
    heights: Integers,
    starts: Integers,
    values: Residues,
) -> None:
    """`rows` is [row, function] and `points` [row]. The next two are by batch, and the three after them by function."""
    for first in range(0, len(rows), LANES):  # A function's values at so many rows mostly follow each other.
        for function, count in enumerate(counts):
            for row in range(first, min(first + LANES, len(rows))):
                batch, lane = divmod(points[row], LANES)
                line, step = bundles[batch] * LANES + lane, steps[batch]
                if line < count and step < heights[function]:
                    values[starts[function] + step * count + line] = rows[row, function]
