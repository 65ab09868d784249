"""The actions that a pass of episodes adds, with their weights in each sum, for a certificate."""

from collections.abc import Sequence

import numpy as np

from sailir_core.episode.keys import BIAS, empty_slots
from sailir_core.episode.program import Program
from sailir_core.episode.sector import Sector
from sailir_core.sweep.sector_kernel import ProofLog

ROOM = 1 << 21  # words. Equal actions are added up while they fit, and otherwise listed twice.
_NONE, _NO_ROWS = np.zeros(0, np.int64), np.zeros((0, 0), np.int64)
NO_PROOF = ProofLog(_NONE, _NO_ROWS, _NONE, _NO_ROWS, np.zeros(0, np.int32), _NONE)


class SectorProof:
    def __init__(self, sector: Sector, sums: int) -> None:
        self._sector, self._words = sector, len(sector.layout.needed)
        self._proof = NO_PROOF._replace(
            used=np.zeros(1, np.int64),
            starts=np.zeros(1, np.int64),
            actions=np.empty((0, self._words + 1), np.int64),
            rows=np.zeros((0, self._words + 1 + sums), np.int64),
        )
        self._actions, self._weights = list[np.ndarray](), list[np.ndarray]()
        self.make_room(1 << 12)

    def of(self, programs: Sequence[Program]) -> ProofLog:
        """For the kernel. Programs are only ever added to."""
        for program in programs[len(self._proof.starts) - 1 :]:
            starts, actions, shares, *rest = self._proof
            table, corner = program.plan.table, self._sector.layout.corner[:-1]
            own = np.column_stack([self._sector.keys(corner + table[:, 1:]) - BIAS, table[:, 0]])
            ends = np.append(starts, starts[-1] + len(own))
            self._proof = ProofLog(ends, np.concatenate([actions, own]), np.append(shares, program.circuit.mix), *rest)
        return self._proof

    def make_room(self, actions: int) -> None:
        rows = self._proof.rows[: self._proof.used[0]]
        self._actions.append(
            np.column_stack([rows[:, self._words], self._sector.unpack(rows[:, : self._words])]).astype(np.int16)
        )
        self._weights.append(rows[:, self._words + 1 :].copy())
        room = max(actions, min(4 * len(self._proof.rows), ROOM // rows.shape[1]))
        self._proof = self._proof._replace(
            rows=np.zeros((room, rows.shape[1]), np.int64), slots=empty_slots(room), used=np.zeros(1, np.int64)
        )

    def written(self) -> list[np.ndarray]:
        """As `Pass.written`."""
        self.make_room(1)
        return [np.concatenate(self._actions), np.concatenate(self._weights)]
