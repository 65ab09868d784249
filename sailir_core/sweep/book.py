"""The plan book: what was found for a family, kept for later runs.

A book is a zip archive with one JSON page per sector and order. Zip's checksums show damage, and a page is read only
when its sector is reached.

Families that differ only in their numbers lend each other plans and syzygies' actions. Those hold no numbers, and are
worked out anew for the borrower, so one that does not suit it is only a waste. Masters and relations are never lent.
"""

import io
import json
import re
from base64 import b64decode, b64encode
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple
from zipfile import ZIP_DEFLATED, ZipFile

from filelock import FileLock

from sailir_core.episode.plan import Plan
from sailir_core.family.family import Family
from sailir_core.family.identities import identities
from sailir_core.family.integral import Indices
from sailir_core.family.order import Order
from sailir_core.storage import write_atomically
from sailir_core.sweep.monitor import Monitor
from sailir_core.tape.archive import DAMAGE

FORMAT_VERSION = 1
MAX_LENDERS = 6  # for one shape of identities; the largest books are kept
_STAMP = f"sailir plan book, format_version {FORMAT_VERSION}".encode()

Draws = list[list[int]]  # each a position among a scope's magic sectors, and the number of a random relation


class Actions(NamedTuple):
    """Those of a layer's syzygies up to some degree."""

    degree: int
    packed: bytes


@dataclass
class Page:
    """What is known of one sector under one order. Only the plain order's page has more than plans."""

    masters: tuple[Indices, ...] | None = None  # once they are settled
    plans: list[Plan] = field(default_factory=list)
    explored: set[int] = field(default_factory=set)  # index patterns whose lower tiers hold no plan
    magic: bool | None = None  # whether its identities may relate masters of subsectors, once that is known
    syzygies: dict[Indices, Actions] = field(default_factory=dict)  # by the powers of the lines
    draws: dict[str, Draws] = field(default_factory=dict)  # that gave magic relations, by a hash of the scope

    def merged(self, other: "Page") -> "Page":
        plans = {(plan.origin, plan.packed): plan for plan in other.plans + self.plans}
        masters = other.masters if self.masters is None else self.masters
        magic = other.magic if self.magic is None else self.magic
        syzygies = dict(sorted([*other.syzygies.items(), *self.syzygies.items()]))
        return Page(
            masters, list(plans.values()), self.explored | other.explored, magic, syzygies, other.draws | self.draws
        )

    def encode(self) -> bytes:
        plans = [(plan.origin, b64encode(plan.packed).decode(), plan.finder, plan.record) for plan in self.plans]
        syzygies = [
            (powers, degree, b64encode(packed).decode()) for powers, (degree, packed) in list(self.syzygies.items())
        ]
        content = {"masters": self.masters or (), "settled": self.masters is not None, "telling": self.magic}
        lists = {"plans": plans, "explored": sorted(self.explored), "syzygies": syzygies, "draws": dict(self.draws)}
        return json.dumps({**content, **lists}, separators=(",", ":")).encode()

    @classmethod
    def decode(cls, text: bytes) -> "Page":
        """Masters that do not say that they are settled are found again."""
        content = json.loads(text)
        plans = [
            Plan(tuple(origin), b64decode(packed), finder, record)
            for origin, packed, finder, record in content["plans"]
        ]
        masters = tuple(map(tuple, content["masters"])) if content.get("settled") else None
        syzygies = {
            tuple(powers): Actions(degree, b64decode(packed)) for powers, degree, packed in content.get("syzygies", ())
        }
        return cls(masters, plans, set(content["explored"]), content["telling"], syzygies, content.get("draws", {}))


def _unpack(content: bytes) -> dict[str, bytes] | None:
    """The pages by name, or None if the book is damaged."""
    try:
        with ZipFile(io.BytesIO(content)) as archive:
            return {name: archive.read(name) for name in archive.namelist()} if archive.comment == _STAMP else None
    except DAMAGE:
        return None


def _read(path: Path) -> dict[str, bytes] | None:
    try:
        return _unpack(path.read_bytes())
    except OSError:
        return {}


def _joined(pages: dict[str, bytes], others: dict[str, bytes]) -> bytes:
    content = io.BytesIO()
    with ZipFile(content, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        archive.comment = _STAMP
        for name, text in (others | pages).items():
            same = others.get(name, text) == text
            archive.writestr(name, text if same else Page.decode(text).merged(Page.decode(others[name])).encode())
    return content.getvalue()


def merge_books(first: bytes, second: bytes) -> bytes:
    """One book with the plans of two books of the same family. A damaged one adds nothing."""
    return _joined(_unpack(first) or {}, _unpack(second) or {})


def _page_name(sector: int, order: Order) -> str:
    return f"{sector}/{'-'.join(map(str, order.tie_break))}.{order.heavy}.{order.frozen}.json"


def book_name(family: Family) -> str:
    return f"{family.fingerprint}.v{FORMAT_VERSION}.book"


def _lenders_name(family: Family) -> str:
    """Equal for families whose identities have the same terms, whatever their coefficients."""
    terms = [[(term.up, term.down) for term in identity.terms] for identity in identities(family)]
    shape = sha256(repr((family.size, terms, family.cut, sorted(family.zero_sectors))).encode()).hexdigest()[:32]
    return f"{shape}.v{FORMAT_VERSION}.lenders"


class Book:
    """A family's book as one run sees it. Runs that share the file keep each other's plans."""

    def __init__(self, folder: Path, family: Family, fresh: bool, monitor: Monitor) -> None:
        self.path, self._monitor = folder / book_name(family), monitor
        self._index, self._fresh = folder / _lenders_name(family), fresh
        self._pages: dict[tuple[int, Order], Page] = {}
        self._changed: dict[tuple[int, Order], Page] = {}
        stored = {} if fresh else _read(self.path)
        if stored is None:
            monitor.note(f"The plan book of {family.name} was damaged, and is being rebuilt.")
        self._stored = stored or {}

    def page(self, sector: int, order: Order) -> Page:
        if (sector, order) not in self._pages:
            text = self._stored.get(_page_name(sector, order))
            self._pages.setdefault((sector, order), Page.decode(text) if text else Page())
        return self._pages[sector, order]

    def borrowed(self, sector: int, order: Order) -> Page:
        """What other families of this shape found. It is not stored again."""
        name = _page_name(sector, order)
        pages = (Page.decode(stored[name]) for stored in self._lent if name in stored)
        return replace(reduce(Page.merged, pages, Page()), masters=None, magic=None, draws={})

    @cached_property
    def _lent(self) -> list[dict[str, bytes]]:
        others = [] if self._fresh else [path for path in self._lenders() if path != self.path]
        return [_read(path) or {} for path in others]

    def _lenders(self) -> list[Path]:
        try:
            names = re.findall(rf"[0-9a-f]{{32}}\.v{FORMAT_VERSION}\.book", self._index.read_text("latin-1"))
        except OSError:
            return []
        return [self.path.with_name(name) for name in names[:MAX_LENDERS]]

    def _offer(self) -> None:
        sizes = {}
        for path in (*(before := self._lenders()), self.path):
            with suppress(OSError):
                sizes[path] = path.stat().st_size
        if (largest := sorted(sizes, key=lambda path: -sizes[path])[:MAX_LENDERS]) != before:
            write_atomically(self._index, "".join(f"{path.name}\n" for path in largest).encode())

    def touch(self, sector: int, order: Order) -> None:
        """Marks a page as worth storing."""
        self._changed[sector, order] = self._pages[sector, order]

    def save(self) -> None:
        pages = {_page_name(*place): self._changed.pop(place).encode() for place in list(self._changed)}
        if not pages:
            return
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(self.path.with_suffix(".lock")):
                write_atomically(self.path, _joined(pages, _read(self.path) or {}))
            if any(page.plans or page.syzygies or page.explored for page in list(self._pages.values())):
                self._offer()
        except OSError as error:
            self._monitor.note(f"The plans found could not be stored in {self.path.parent}: {error.strerror}.")
