"""The plans of one run, for all its families: read from books, searched for, compiled, and stored again."""

import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Protocol

from sailir_core.episode.exact_search import search
from sailir_core.episode.plan import EXACT, Plan, Tier
from sailir_core.episode.program import Program, compile_plan
from sailir_core.episode.sector import Sector
from sailir_core.family.family import Family, Topology
from sailir_core.family.integral import Indices, sector_of
from sailir_core.family.order import Order
from sailir_core.family.symmetries import Place, Symmetries
from sailir_core.masters.critical_points import critical_points
from sailir_core.sweep.book import Book, Draws
from sailir_core.sweep.checkpoint import EVERY_SECONDS
from sailir_core.sweep.layer_store import LayerStore
from sailir_core.sweep.monitor import Monitor
from sailir_core.sweep.sector_pieces import masters_of
from sailir_core.sweep.sector_rules import SectorRules
from sailir_core.sweep.showing import by_plan

UNSETTLED = (
    "The number of masters in sector {} of {} could not be settled. The rules that are given hold, but some targets "
    "may fail, or the basis may be larger than it need be."
)


class Guide(Protocol):
    def begin(self, plans: "PlanStore", topology: Topology, symmetries: Symmetries) -> set[Place]:
        """Before a problem's basis is chosen. Gives the sectors in which it wants episodes in place of layers."""

    def __call__(self, sector: Sector, target: Indices, tier: Tier) -> Plan | None:
        """Asked first for a plan with the seeds of a tier. Exact search finishes what it gives up."""


class PlanStore:
    """Compiled plans take about `memory` bytes for each sector in work, and `idle_memory` for all the others."""

    def __init__(
        self,
        monitor: Monitor,
        folder: Path,
        guide: Guide | None,
        fresh: bool,
        memory: int,
        idle_memory: int,
    ) -> None:
        self._monitor, self._folder, self.guide, self._fresh = monitor, folder, guide, fresh
        self._memory, self._idle_memory = memory, idle_memory
        self._books: dict[Family, Book] = {}
        self._rules: dict[tuple[Family, int, Order], SectorRules] = {}
        self._idle: dict[SectorRules, int] = {}  # with their bytes
        self._lock, self._idle_bytes, self._saved = threading.RLock(), 0, time.monotonic()
        self.layers = LayerStore(self._book, 3 * memory, idle_memory)

    def rules(self, family: Family, sector: int, order: Order | None = None) -> SectorRules:
        """For the plain order, unless another is given. Only one thread works on a sector at a time."""
        place = family, sector, order or Order.plain(family.size)
        if place not in self._rules:
            self._rules[place] = SectorRules(Sector(*place), self._book(family), self._memory)
        return self._rules[place]

    def _book(self, family: Family) -> Book:
        self._attend()
        with self._lock:
            if family not in self._books:
                self._books[family] = Book(self._folder, family, self._fresh, self._monitor)
        return self._books[family]

    def masters(self, family: Family, sector: int) -> tuple[Indices, ...]:
        book, order = self._book(family), Order.plain(family.size)
        if (page := book.page(sector, order)).masters is not None:
            return page.masters
        masters, settled, page.magic = masters_of(family, sector)
        page.masters = masters if settled else None
        book.touch(sector, order)
        if not settled:
            self._monitor.note(UNSETTLED.format(sector, family.name))
        return masters

    def may_be_magic(self, family: Family, sector: int) -> bool:
        """Whether its identities may relate masters of its subsectors: its critical points are not isolated."""
        book, order = self._book(family), Order.plain(family.size)
        if (page := book.page(sector, order)).magic is None:
            page.magic = critical_points(family, sector) is None
            book.touch(sector, order)
        return page.magic

    def magic_draws(self, family: Family, sector: int, scope: str) -> Draws | None:
        """Those that gave relations in a scope that begins with this sector, if an earlier run has kept them."""
        return self._book(family).page(sector, Order.plain(family.size)).draws.get(scope)

    def keep_draws(self, family: Family, sector: int, scope: str, draws: Draws) -> None:
        book, order = self._book(family), Order.plain(family.size)
        book.page(sector, order).draws[scope] = draws
        book.touch(sector, order)

    def leave(self, rules: SectorRules) -> None:
        """After a sector's sweep. Its programs stay for the next sweep while they take little of the memory."""
        with self._lock:
            self._monitor.count(reused=rules.newly_reused())
            self._idle_bytes -= self._idle.pop(rules, 0)
            if self._idle_bytes + rules.size > self._idle_memory:
                rules.release()
            self._idle[rules] = rules.size
            self._idle_bytes += rules.size

    def find_ahead(self, family: Family, target: Indices, search: Callable[[Sector], Plan | None]) -> bool:
        """Keeps the guide's plan for an integral, unless the book has one, for a sweep that has not begun."""
        rules = self.rules(family, sector_of(target))
        if not (plan := next((p for p in rules.page.plans if p.origin == target and p.finder != EXACT), None)):
            if not (plan := search(rules.sector)) or not compile_plan(rules.sector, plan):
                return False
            rules.adopt(plan)
            self._monitor.count(found=plan)
        self._monitor.lowered(by_plan(rules, plan, target, "search"))
        return True

    def find(self, sector: Sector, target: Indices, tier: Tier) -> Program | None:
        self._attend()
        for finder in (self.guide, search):
            if finder and (plan := finder(sector, target, tier)) and (program := compile_plan(sector, plan)):
                return program
        return None

    def _attend(self) -> None:
        self._monitor.check()
        if time.monotonic() - self._saved > EVERY_SECONDS:
            self.save()

    def save(self) -> None:
        with self._lock:
            self._saved = time.monotonic()
            for book in self._books.values():
                book.save()
