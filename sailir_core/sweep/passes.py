"""What goes into a pass through a sector, what comes out of it, and what is written down of it."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from sailir_core.tape.graph import Block, Recurrence


class Record(IntEnum):
    """What a sweep writes down of its rules."""

    NOTHING, VALUES, CIRCUITS, PROOF = range(4)

    @property
    def keeps_rules(self) -> bool:
        """For a graph. A proof keeps only the sum of the actions."""
        return self in (Record.VALUES, Record.CIRCUITS)


class Method(IntEnum):
    EPISODES, SYMMETRY, SYZYGIES = range(3)


class Batch(NamedTuple):
    """Integrals on their way to a sector."""

    indices: np.ndarray
    values: np.ndarray  # the generic coefficient, then the coefficient in each sum, in Montgomery form
    rows: np.ndarray  # where the sender keeps them

    def part(self, chosen: np.ndarray | slice) -> "Batch":
        return Batch(self.indices[chosen], self.values[chosen], self.rows[chosen])


class PassOutcome(NamedTuple):
    arrivals: np.ndarray  # the row of each integral that came
    rows: int
    left: Batch  # the masters, and what nothing lowers
    rest: Batch
    written: list[np.ndarray]


class Pass(NamedTuple):
    """A recorded pass. Its rows are numbered from `first` on in the whole sweep."""

    first: int
    family: int
    sector: int
    method: int
    senders: np.ndarray  # the rows in the whole sweep that became `arrivals` here; a proof may lack both
    arrivals: np.ndarray
    left: np.ndarray  # indices
    left_rows: np.ndarray
    # A block whose nodes are rows, then its recurrences. In a proof it is instead the integrals that were mapped, or
    # the actions (identity, seed) that were added, and then the weights of each in the sums.
    written: list[np.ndarray]

    def arrays(self) -> list[np.ndarray]:
        return [np.array(self[:4]), *self[4:-1], *self.written]

    @classmethod
    def of(cls, arrays: list[np.ndarray]) -> "Pass":
        return cls._make([*arrays[0].tolist(), *arrays[1:5], arrays[5:]])

    @property
    def block(self) -> Block:
        return Block._make(self.written[: len(Block._fields)])

    @property
    def recurrences(self) -> list[Recurrence]:
        arrays = iter(self.written[len(Block._fields) :])
        return [*map(Recurrence._make, zip(*[arrays] * len(Recurrence._fields), strict=True))]
