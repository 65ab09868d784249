"""The sweep: sectors from the most lines to the fewest. Those with equally many lines are independent."""

import time
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

import numpy as np

from sailir_core.episode.explain import explain
from sailir_core.episode.sector import numbers_at
from sailir_core.family.family import Family
from sailir_core.family.integral import Indices
from sailir_core.family.rational import Point
from sailir_core.family.sectors import sectors
from sailir_core.reduction.descent import Batch, Descent
from sailir_core.reduction.frontier import EPISODES, ROWS, WAITING
from sailir_core.reduction.session import Session
from sailir_core.reduction.spool import Spool, Stored
from sailir_core.reduction.trace import TARGETS, Link, SectorTrace, Trace
from sailir_core.reduction.watch import SectorDone


class Parcel(NamedTuple):
    sender: int
    batch: Stored


class Sweep:
    """Reduces sums of integrals of one family at a point.

    `values` has a row per integral: a generic coefficient, then its coefficient in each sum, in Montgomery form.
    """

    def __init__(self, session: Session, family: Family, point: Point, trace: Trace | None = None) -> None:
        self.session, self.family, self.point, self.trace = session, family, point, trace
        self.numbers = numbers_at(family, point)
        self.left: dict[Indices, list[int]] = {}
        self._inboxes: dict[int, list[Parcel]] = {}
        self._spools: dict[int, Spool] = {}  # by number of lines, so that each is freed in turn
        self._waiting: dict[int, int] = defaultdict(int)
        self._done = self._total = self._lanes = 0
        self._stopped = False

    def run(self, integrals: Sequence[Indices] | np.ndarray, values: np.ndarray) -> dict[Indices, list[int]]:
        """Each master's coefficients, and those of any integral that could not be lowered."""
        indices = np.array(integrals, np.int8).reshape(-1, self.family.size)
        self._lanes = values.shape[1]
        self._spools = {lines: Spool(self.session.memory // 16) for lines in range(self.family.size + 1)}
        self._hand_down(TARGETS, Batch(indices, values, np.arange(len(indices), dtype=np.int32)))
        self._total = len(sectors(self.family).below(*self._inboxes))
        with ThreadPoolExecutor(self.session.threads) as pool:
            try:
                for lines in range(self.family.size, 0, -1):
                    del self._spools[lines]
                    level = [sector for sector in self._inboxes if sector.bit_count() == lines]
                    level.sort(key=lambda sector: (-self._waiting[sector], sector))
                    parts = (pool.map if self.session.threads > 1 else map)(self._descend, level)
                    for part in sorted(filter(None, parts), key=lambda part: -part.sector.mask):
                        if self.trace:
                            self.trace.sectors.append(part)
            finally:
                self._stopped = True
        return self.left

    def _hand_down(self, sender: int, batch: Batch) -> None:
        masks = (batch.indices > 0) @ (1 << np.arange(self.family.size))
        order = np.argsort(masks, kind="stable")
        found, starts = np.unique(masks[order], return_index=True)
        for sector, chosen in zip(found.tolist(), np.split(order, starts[1:]), strict=False):
            if not sectors(self.family).is_zero(sector):
                stored = self._spools[sector.bit_count()].put(*(array[chosen] for array in batch))
                self._inboxes.setdefault(sector, []).append(Parcel(sender, stored))
                self._waiting[sector] += len(chosen)

    def _descend(self, sector: int) -> SectorTrace | None:
        session, began = self.session, time.perf_counter()
        shelf = session.shelf(self.family, sector)
        descent, links = Descent(session, shelf, self.numbers, self._lanes, self.trace is not None), []
        for sender, batch in sorted(self._inboxes.pop(sector), key=lambda parcel: parcel.sender):
            indices, values, sender_rows = batch.get()
            rows = descent.receive(indices, values)
            if self.trace:
                links.append(Link(sender, sender_rows, rows))
        quota = -(-session.episodes_left // max(self._total - self._done, 1))
        for lowered in descent.run(partial(self._hand_down, sector)):
            if self._stopped:
                return None
            if lowered and quota:
                (target, number), quota = descent.last(), quota - 1
                plan = shelf.programs[number].plan
                session.show(partial(explain, shelf.sector, plan, target, self.point, number < shelf.stored))
            self._waiting[sector] = int(descent.counters[WAITING])
            session.report("sweep", self._done, self._total, sum(list(self._waiting.values())))
        self._done, self._waiting[sector] = self._done + 1, 0
        left = descent.left()
        for integral, row in left.items():
            self.left[integral] = self.numbers.modulus.decode(descent.frontier.rows[row, descent.words + 1 :])
        episodes, seconds = int(descent.counters[EPISODES]), time.perf_counter() - began
        session.watch.tell(SectorDone(self.family.name, sector, episodes, seconds))
        if not self.trace:
            return None
        stored = self.trace.spool.put(*descent.episodes())
        return SectorTrace(shelf.sector, shelf.programs, int(descent.counters[ROWS]), left, links, stored)
