"""Turns the engine's events into the viewer's log, in bounded space."""

import time
from collections.abc import Iterable
from dataclasses import asdict, replace
from itertools import islice
from typing import Any

from sailir_core.api import Event, Integral, Note, Progress, SectorDone, Stats, Target, Watch
from sailir_core.api.front_ends import Lowered, SectorKnown, Weight, plain
from webapp.jobs.child import Report

MAX_SECTORS, MAX_EPISODES, MAX_FOLLOWED, MAX_NOTES = 4096, 4096, 24, 50
MAX_PLAN_BYTES, MAX_SCORE_BYTES = 100_000, 2 << 20  # of one plan with its search; of all searches that are kept
SECTORS_PER_EVENT, WEIGHTS_PER_EVENT, MAX_MASTERS = 256, 16, 8
GROWTH = 0.01  # Changes are logged when the run has grown by this share, so a day's run has under a thousand rounds.


class ViewerEvents:
    def __init__(self, report: Report) -> None:
        self.report, self.stats = report, Stats()
        self.watch = Watch(self.on_event, report.cancel, MAX_EPISODES)
        self._began, self._due, self._score_bytes = time.monotonic(), 0.0, 0
        self._notes, self._stages, self._stage = set[str](), set[str](), ""
        self._sectors: dict[tuple[str, int], dict[str, Any]] = {}
        self._changed: dict[tuple[str, int], dict[str, Any]] = {}
        self._weights: list[tuple[float, int, int]] = []

    @property
    def _seconds(self) -> float:
        return round(time.monotonic() - self._began, 3)

    def follow(self, targets: Iterable[Target]) -> None:
        """The first integrals of the targets get episodes of their own."""
        integrals = (
            i for target in targets for i in ([target] if isinstance(target, Integral) else dict(target.terms))
        )
        self.watch.followed = first = [*dict.fromkeys(islice(integrals, MAX_FOLLOWED))]
        self.report.event("targets", integrals=first)

    def on_event(self, event: Event) -> None:
        match event:
            case Progress():
                counts = {"done": event.done, "total": event.total, "frontier": event.frontier}
                self.show(event.stage, event.stats, **counts, seconds_left=event.seconds_left, working=event.working)
            case SectorKnown():
                self._know(event)
            case SectorDone() if (place := (event.family, event.sector)) in self._sectors:
                sector = self._changed[place] = self._sectors[place]
                # Relations among masters are swept too, and the check sweeps everything again.
                sector["episodes"] = sector.get("episodes", 0) + event.episodes
                sector["done"] = sector.get("done") or self._stage != "masters"
            case Weight():
                self._weights.append((self._seconds, event.r, event.s))
            case Lowered():
                self._lowered(event)
            case Note():
                self.note(event.text)

    def beside(self, stage: str) -> Watch:
        """A certificate or a tape takes sweeps of its own, which are not counted."""

        def show(event: Event) -> None:
            if isinstance(event, Progress):
                self.show(stage, done=event.done, total=event.total, working=event.working)

        return Watch(show, self.report.cancel)

    def _know(self, known: SectorKnown) -> None:
        if (place := (known.family, known.sector)) not in self._sectors and len(self._sectors) == MAX_SECTORS:
            return self.note(f"The map shows only the first {MAX_SECTORS:,} sectors.")
        sector = self._changed[place] = self._sectors.setdefault(
            place, {"family": known.family, "sector": known.sector}
        )
        if known.equal_to:
            sector["equal_to"] = known.equal_to
        if known.masters is not None:
            followed = set(map(str, self.watch.followed))  # the viewer must know which of these are masters
            listed = tuple(m for n, m in enumerate(known.masters) if n < MAX_MASTERS or m in followed)
            sector |= {"masters": listed, "master_count": len(known.masters)}

    def _lowered(self, lowered: Lowered) -> None:
        if plan := lowered.plan:
            if len(plan.packed) > MAX_PLAN_BYTES:
                return
            self._score_bytes += len(plan.record)
            if self._score_bytes > MAX_SCORE_BYTES or len(plan.record) > 3 * MAX_PLAN_BYTES:
                lowered = replace(lowered, plan=replace(plan, record="[]"))
        self.report.event("lowered", **plain(lowered))

    def note(self, text: str) -> None:
        """Each part of a shared run may make the same one."""
        if text not in self._notes and len(self._notes) < MAX_NOTES:
            self._notes.add(text)
            self.report.event("note", text=text[:2000])

    def show(self, stage: str, stats: Stats | None = None, **counts: Any) -> None:
        self.stats, self._stage = stats or self.stats, stage
        if stage not in self._stages or self._seconds >= self._due:
            self._log_changes()
        if stage not in self._stages:
            self._stages.add(stage)
            self.report.event("stage", stage=stage, seconds=self._seconds)
        self.report.progress(**{"stage": stage, "done": 0, "total": 0, "frontier": 0} | counts, **asdict(self.stats))

    def _log_changes(self) -> None:
        changed, weights = [*self._changed.values()], self._weights
        self._due, self._changed, self._weights = self._seconds * (1 + GROWTH), {}, []
        for first in range(0, len(changed), SECTORS_PER_EVENT):
            self.report.event("sectors", sectors=changed[first : first + SECTORS_PER_EVENT])
        if weights:
            self.report.event("weights", weights=weights[: -1 : 1 + len(weights) // WEIGHTS_PER_EVENT] + weights[-1:])
