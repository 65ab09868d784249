"""A sweep as it stands: the integrals that wait for each sector, those that are left, and the passes made."""

import threading
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from hashlib import sha256
from typing import NamedTuple

import numpy as np

from sailir_core.arithmetic.rational import Point, digest
from sailir_core.errors import Cancelled
from sailir_core.family.family import Family
from sailir_core.family.integral import Integral
from sailir_core.family.sectors import sectors
from sailir_core.sweep.at_once import AtOnce
from sailir_core.sweep.checkpoint import Checkpoint
from sailir_core.sweep.order_schedule import OrderSchedule, scheduled
from sailir_core.sweep.passes import Batch, Method, Pass, PassOutcome, Record
from sailir_core.sweep.session import Session
from sailir_core.tape.spill import Spill, Stored

BATCH_ROWS = 1 << 14  # Fewer cost more in Python than in the kernels.


class Address(NamedTuple):
    group: int  # of targets
    family: int
    sector: int


class SweepState:
    """Each family is given with the indices of its integrals, and a row of values for each: a generic coefficient,
    then that in each sum, if any. All are in Montgomery form.

    In the end, `left` has those in each sum of the masters, and of any integral that nothing lowers. A recorded
    sweep has `passes`, whose integrals are numbered from 0 up to `rows`, beginning with those given.
    """

    def __init__(
        self,
        session: Session,
        point: Point,
        given: Mapping[Family, tuple[np.ndarray, np.ndarray]],
        record: Record = Record.NOTHING,
    ) -> None:
        self.session, self.point, self.record = session, point, record
        self.families = [*dict.fromkeys([*session.symmetries.families, *given])]
        self._numbers = {family: number for number, family in enumerate(self.families)}
        kinematics, self.lanes = self.families[0].kinematics, next(iter(given.values()))[1].shape[1]
        self.at_once = AtOnce(session, kinematics.generic_point, point, record)
        self.left: dict[Integral, list[int]] = {}
        self.passes, self.rows, self._spill = list[Stored](), 0, Spill(session.memory // 8)
        self.inboxes: dict[Address, list[Stored]] = {}
        self._spills = defaultdict[int, Spill](lambda: Spill(session.memory // 16))  # by lines, to be freed in turn
        self.turns, self.waiting = Counter[Address](), Counter[Address]()  # the passes made, and the integrals
        self.done = self.total = 0  # sectors
        monitor = session.monitor
        self._weighs = monitor.is_detailed and monitor.has_basis and not monitor.has_swept  # the targets' first sweep
        monitor.has_swept = monitor.has_basis
        self._weights: dict[Address, tuple[int, int]] = {}  # the highest in each inbox
        self._taken: dict[Address, tuple[int, int]] = {}  # and in each pass at work
        self._lock, self.pausing, self._stopped = threading.Lock(), False, False
        # Targets in the plain order are swept last, and all together.
        self.schedules, batches, hashed = list[tuple[Family, OrderSchedule]](), [], sha256()
        for family, (indices, values) in given.items():
            indices = np.array(indices, np.int8).reshape(-1, family.size)
            hashed.update(repr(self._numbers[family]).encode() + indices.tobytes() + values.tobytes())
            for rows, schedule in scheduled(family, indices, session.replays):
                self.schedules += [(family, schedule)] * bool(schedule.light)
                batch = Batch(indices[rows], values[rows], rows + self.rows)
                batches.append((len(self.schedules) - 1 if schedule.light else None, family, batch))
            self.rows += len(indices)
        known = [(family.fingerprint, family.top_sectors) for family in self.families], len(session.symmetries.families)
        schedules = [schedule for _, schedule in self.schedules]
        passes = session.solves, sorted((self._numbers.get(f, -1), sector) for f, sector in session.by_episodes)
        task = digest(known, passes, kinematics.seed, point, record, schedules, self.lanes, hashed.hexdigest())
        self._checkpoint = Checkpoint(session.monitor, task)
        if not self._resume():
            for group, family, batch in batches:
                self.hand_on(len(self.schedules) if group is None else group, family, batch)
        self.weigh()

    def hand_on(self, group: int, family: Family, batch: Batch) -> None:
        masks = (batch.indices > 0) @ (1 << np.arange(family.size))
        order = np.argsort(masks, kind="stable")
        found, starts = np.unique(masks[order], return_index=True)
        for sector, start, end in zip(
            found.tolist(), starts.tolist(), [*starts[1:].tolist(), len(order)], strict=False
        ):
            if not sectors(family).is_zero(sector):
                address, chosen = Address(group, self._numbers[family], sector), order[start:end]
                stored = self._spills[sector.bit_count()].put(*(array.take(chosen, 0) for array in batch))
                self.inboxes.setdefault(address, []).append(stored)
                self.waiting[address] += end - start
                if self._weighs:
                    weight = _highest_weight(batch.indices[chosen])
                    with self._lock:
                        self._weights[address] = max(weight, self._weights.get(address, weight))

    def weigh(self, ended: Address | None = None) -> None:
        """Tells the highest weight that is left after a pass."""
        if self._weighs:
            with self._lock:
                self._taken = {address: weight for address, weight in self._taken.items() if address != ended}
                self.session.monitor.weigh(max([(0, 0), *self._weights.values(), *self._taken.values()]))

    def taken(self, address: Address, keeps: bool = False) -> Iterator[Batch]:
        """What waits in an inbox, with small batches joined. Unless it `keeps` them, it empties the inbox."""
        inbox = [*self.inboxes[address]] if keeps else self.inboxes.pop(address)
        self.waiting[address] *= keeps
        if self._weighs and not keeps:
            with self._lock:
                self._taken[address] = self._weights.pop(address)
        while inbox:
            parts, rows = [], 0
            while inbox and rows < BATCH_ROWS:
                parts.append(inbox.pop().get())
                rows += len(parts[-1][0])
            yield Batch._make(map(np.concatenate, zip(*parts, strict=True)))

    @property
    def _stage(self) -> str:
        if not self.session.monitor.has_basis:
            return "masters"
        if self.record == Record.PROOF:
            return "certify"
        return "confirm" if self.session.replays > 1 and self.record < Record.CIRCUITS else "sweep"

    def attend(self, has_advanced: bool) -> None:
        """Call it often. It reports progress, stops a sweep that failed elsewhere, and asks for a pause when a
        checkpoint is due.
        """
        if self._stopped:
            raise Cancelled
        self.session.monitor.report(self._stage, self.done, self.total, lambda: sum(list(self.waiting.values())))
        self.pausing |= has_advanced and self._checkpoint.is_due()

    def close(self, address: Address, method: Method, senders: np.ndarray, outcome: PassOutcome, image: Family) -> None:
        """Takes what a pass has made of some rows, as integrals of the family `image`."""
        left, rest = outcome.left, outcome.rest
        with self._lock:
            first = self.rows
            for indices, row in zip(left.indices.tolist(), left.values[:, 1:].tolist(), strict=True):
                earlier = self.left.get(integral := Integral(image.name, tuple(indices)), [0] * len(row))
                self.left[integral] = [(a + b) % self.point.prime for a, b in zip(earlier, row, strict=True)]
            if self.record:
                self.rows += outcome.rows
                links = senders, outcome.arrivals, left.indices, left.rows
                made = Pass(first, address.family, address.sector, method, *links, outcome.written)
                self.passes.append(self._spill.put(*made.arrays()))
        self.hand_on(address.group, image, rest._replace(rows=rest.rows + first))

    def leave(self, address: Address) -> None:
        with self._lock:
            self.done += 1
            del self.turns[address], self.waiting[address]

    def _save(self) -> None:
        """Between passes, the integrals on their way and those left add up to the targets."""

        def batches() -> Iterator[list[np.ndarray]]:
            for address, inbox in self.inboxes.items():
                yield from ([np.array(address), *stored.get()] for stored in inbox)

        numbers = {family.name: number for family, number in self._numbers.items()}
        left = [(numbers[name], indices, shares) for (name, indices), shares in self.left.items()]
        self._checkpoint.save((self.rows, left, [*self.turns.items()]), batches(), self.passes)
        self.pausing = False

    def _resume(self) -> bool:
        if not (saved := self._checkpoint.load(self._spill)):
            return False
        (self.rows, left, turns), batches, self.passes = saved
        self.left = {Integral(self.families[family].name, tuple(indices)): shares for family, indices, shares in left}
        self.turns.update({Address(*address): turn for address, turn in turns})
        for (group, family, _), *batch in (stored.get() for stored in batches):
            self.hand_on(int(group), self.families[family], Batch(*batch))
        return True


def _highest_weight(indices: np.ndarray) -> tuple[int, int]:
    r = indices.clip(min=0).sum(axis=1)
    return int(r.max()), int(r.max() - indices[r == r.max()].sum(axis=1).min())
