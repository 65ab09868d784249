"""The passes through one sector, in turn. Each leaves to the next what is not its own.

Episodes in weighted orders bring high ranks down. Layers with dots are solved, once episodes in the plain order have
left few of them. Episodes lower what is still too high or has dots.
The rest is solved at once, or mapped onto the sector that stands for this one. Episodes finish anything that is left.
"""

import time
from collections.abc import Callable
from functools import partial
from itertools import count
from math import comb

import numpy as np

from sailir_core.episode.keys import MAX_BYTE, distinct
from sailir_core.episode.sector import terms_of
from sailir_core.family.integral import MAX_EXCESS, Indices, corner_of, rank_of
from sailir_core.family.order import Order
from sailir_core.sweep.events import SectorDone
from sailir_core.sweep.passes import Batch, Method, PassOutcome, Record
from sailir_core.sweep.sector_kernel import EPISODES, ROWS, WAITING
from sailir_core.sweep.sector_sweep import SectorSweep, floor_of
from sailir_core.sweep.showing import PlansShown
from sailir_core.sweep.sweep_state import Address, SweepState

LOW_RANK = 2  # is left to the last passes, which meet it anyway
BYTES_PER_INTEGRAL = 10_000  # while a layer is solved or mapped
# Episodes share their plans among all patterns of dots, and each layer has its own work. Plans cost more as the
# identities grow: about one layer's work for this many terms.
TERMS_PER_LAYER = 25
TAPE_LAYERS = 30  # are solved in any family if the rules will be replayed, since they leave fewer than episodes


class SectorPasses:
    def __init__(self, sweep: SweepState, address: Address) -> None:
        self.sweep, self.address, self.session, self.episodes = sweep, address, sweep.session, 0
        self.family, self.sector = sweep.families[address.family], address.sector
        self.symmetry = self.session.symmetries.onto(self.family, self.sector)
        by_episodes = sweep.record < Record.CIRCUITS and (self.family, self.sector) in self.session.by_episodes
        self.solves = self.session.solves and not (self.symmetry or by_episodes)

    def run(self) -> None:
        """Unless a checkpoint comes between."""
        sweep, address, began, size = self.sweep, self.address, time.perf_counter(), self.family.size
        owner, schedule = sweep.schedules[address.group] if address.group < len(sweep.schedules) else (None, None)
        orders = schedule.orders(self.family, self.sector) if schedule and owner is self.family else []
        passes: list[Callable[[], None]] = [partial(self._weighted, order) for order in orders]
        passes += [self._many_dots, self._dotted, self._high, self._corner] if self.solves else []
        passes += [self._high, self._map] if self.symmetry else [partial(self._episodes, Order.plain(size), None)]
        with self.session.monitor.working_on(self.family.name, self.sector):
            sweep.attend(False)
            while address in sweep.inboxes:
                if sweep.pausing:
                    return
                self.is_paused = False
                passes[sweep.turns[address]]()
                sweep.turns[address] += not self.is_paused
                sweep.weigh(address)
        sweep.leave(address)
        self.session.monitor.tell(SectorDone(self.family.name, self.sector, self.episodes, time.perf_counter() - began))

    def _floor(self, order: Order) -> int:
        """The rank of the masters. A frozen numerator acts as one more line, which brings more."""
        masters = self.session.plans.masters(*self.session.symmetries.representative(self.family, self.sector))
        # Those of an equivalent sector may have their numerators on any lines here.
        ranks = (rank_of(m) * (1 + bool(order.heavy)) if self.symmetry else order.rank(m) for m in masters)
        return max([LOW_RANK, *ranks]) + bool(order.frozen)

    def _heights(self) -> tuple[int, np.ndarray]:
        """The highest rank that waits, and the distinct powers of the lines."""
        rank, powers = 0, [np.empty((0, self.family.size), np.int8)]
        for batch in self.sweep.taken(self.address, keeps=True):
            rank = max(rank, -int(batch.indices.clip(max=0).sum(axis=1).min()))
            powers.append(distinct(batch.indices.clip(min=0))[0])
        return rank, distinct(np.concatenate(powers))[0]

    def _is_low(self, rank: int) -> bool:
        numerators = self.family.size - self.sector.bit_count()
        integrals = comb(numerators + rank + 1, numerators)
        return rank <= MAX_EXCESS and integrals * BYTES_PER_INTEGRAL <= self.session.memory_of_thread

    def _are_few(self, layers: float) -> bool:
        is_worth_a_tape = self.session.replays > 1 and layers <= TAPE_LAYERS
        return is_worth_a_tape or layers * TERMS_PER_LAYER <= len(terms_of(self.family).up)

    def _weighted(self, order: Order) -> None:
        self._episodes(order, self._floor(order))

    def _many_dots(self) -> None:
        lines, (_, powers) = self.sector.bit_count(), self._heights()
        if not self._are_few(_layers_below(powers)):
            dots = next(dots for dots in count() if not self._are_few(comb(lines + dots + 1, lines)))
            if dots:
                self._episodes(Order.plain(self.family.size), floor_of(dots, MAX_BYTE))

    def _dotted(self) -> None:
        tried = {corner_of(self.sector, self.family.size)}
        while self.address in self.sweep.inboxes:
            _, powers = self._heights()
            if not self._are_few(_layers_below(powers)) or not (left := {*map(tuple, powers.tolist())} - tried):
                return
            tried.add(highest := max(left, key=lambda each: (sum(each), each)))
            self._layer(highest)

    def _high(self) -> None:
        (rank, powers), plain = self._heights(), Order.plain(self.family.size)
        if not self._is_low(rank):
            self._episodes(plain, self._floor(plain))
        elif not self.symmetry and powers.max() > 1:
            self._episodes(plain, max(rank, self._floor(plain)) + 1)

    def _corner(self) -> None:
        self._layer(corner_of(self.sector, self.family.size))

    def _layer(self, powers: Indices) -> None:
        batch = Batch._make(map(np.concatenate, zip(*self.sweep.taken(self.address), strict=True)))
        is_own = (batch.indices.clip(min=0) == powers).all(axis=1)
        own, others = (batch, batch.part(slice(0))) if is_own.all() else (batch.part(is_own), batch.part(~is_own))
        is_low = len(own.rows) and self._is_low(-int(own.indices.clip(max=0).sum(axis=1).min()))
        if is_low and (solved := self.sweep.at_once.solved(self.family, powers, own)):
            self.sweep.close(self.address, Method.SYZYGIES, own.rows, solved[0], self.family)
            batch, self.episodes = others, self.episodes + solved[1]
        if len(batch.rows):
            self.sweep.hand_on(self.address.group, self.family, batch)
        self.sweep.attend(True)

    def _map(self) -> None:
        assert self.symmetry
        for batch in self.sweep.taken(self.address):
            outcome = self.sweep.at_once.mapped(self.symmetry, batch)
            self.sweep.close(self.address, Method.SYMMETRY, batch.rows, outcome, self.symmetry.renaming.image)
        self.sweep.attend(True)

    def _episodes(self, order: Order, floor: int | None) -> None:
        sweep, monitor, plans, family = self.sweep, self.session.monitor, self.session.plans, self.family
        rules, hand_on = plans.rules(family, self.sector, order), partial(sweep.hand_on, self.address.group, family)
        masters = plans.masters(family, self.sector) if order == Order.plain(family.size) and not self.symmetry else ()
        work = SectorSweep(
            self.session, rules, sweep.at_once.numbers(family), sweep.lanes, sweep.record, floor, masters
        )
        senders, arrivals, shown = [np.empty(0, np.int32)], [np.empty(0, np.int32)], PlansShown(monitor, rules)
        for batch in sweep.taken(self.address):
            if not (fitting := work.fits(batch.indices)).all():
                hand_on(batch.part(~fitting))
                batch = batch.part(fitting)
            rows = work.receive(batch.indices, batch.values)
            shown.receive(batch.indices)
            if sweep.record.keeps_rules:
                senders.append(batch.rows)
                arrivals.append(rows)
        for lowered in work.run(hand_on):
            shown.pause(*work.last(), lowered)
            sweep.waiting[self.address] = int(work.counters[WAITING])
            sweep.attend(bool(work.counters[EPISODES]))
            if sweep.pausing:
                break
        written = work.written()
        left, rest = work.finish()
        shown.finish(left.indices, rest.indices)
        outcome = PassOutcome(np.concatenate(arrivals), int(work.counters[ROWS]), left, rest, written)
        sweep.close(self.address, Method.EPISODES, np.concatenate(senders), outcome, family)
        self.episodes, self.is_paused = self.episodes + int(work.counters[EPISODES]), bool(work.counters[WAITING])
        if not self.is_paused:
            plans.leave(rules)


def _layers_below(powers: np.ndarray) -> float:
    """At most how many layers it takes to remove these dots."""
    lines, dots = np.count_nonzero(powers.max(axis=0) > 1), int((powers - 1).clip(min=0).sum(axis=1).max())
    return min(comb(lines + dots, dots), float(powers.clip(min=1).prod(axis=1, dtype=float).sum()))
