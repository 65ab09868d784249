"""The plan book: what was found for a family, kept for later runs.

A book is a zip archive with one JSON page per sector and order. Zip's checksums show damage, and a page is read only
when its sector is reached.
"""

import io
import json
from base64 import b64decode, b64encode
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple
from zipfile import ZIP_DEFLATED, ZipFile

from filelock import FileLock

from sailir_core.episode.plan import Plan
from sailir_core.family.family import Family
from sailir_core.family.integral import Indices
from sailir_core.family.order import Order
from sailir_core.storage import write_atomically
from sailir_core.sweep.monitor import Monitor
from sailir_core.tape.archive import DAMAGE

FORMAT_VERSION = 1
_STAMP = f"sailir plan book, format_version {FORMAT_VERSION}".encode()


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

    def merged(self, other: "Page") -> "Page":
        plans = {(plan.origin, plan.packed): plan for plan in other.plans + self.plans}
        masters = other.masters if self.masters is None else self.masters
        magic = other.magic if self.magic is None else self.magic
        syzygies = dict(sorted([*other.syzygies.items(), *self.syzygies.items()]))
        return Page(masters, list(plans.values()), self.explored | other.explored, magic, syzygies)

    def encode(self) -> bytes:
        plans = [(plan.origin, b64encode(plan.packed).decode(), plan.finder, plan.record) for plan in self.plans]
        syzygies = [
            (powers, degree, b64encode(packed).decode()) for powers, (degree, packed) in list(self.syzygies.items())
        ]
        content = {"masters": self.masters or (), "settled": self.masters is not None, "telling": self.magic}
        lists = {"plans": plans, "explored": sorted(self.explored), "syzygies": syzygies}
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
        return cls(masters, plans, set(content["explored"]), content["telling"], syzygies)


def _unpack(content: bytes) -> dict[str, bytes] | None:
    """The pages by name, or None if the book is damaged."""
    try:
        with ZipFile(io.BytesIO(content)) as archive:
            return {name: archive.read(name) for name in archive.namelist()} if archive.comment == _STAMP else None
    except DAMAGE:
        return None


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


class Book:
    """A family's book as one run sees it. Runs that share the file keep each other's plans."""

    def __init__(self, folder: Path, family: Family, fresh: bool, monitor: Monitor) -> None:
        self.path, self._monitor = folder / book_name(family), monitor
        self._pages: dict[tuple[int, Order], Page] = {}
        self._changed: dict[tuple[int, Order], Page] = {}
        stored = {} if fresh else self._read()
        if stored is None:
            monitor.note(f"The plan book of {family.name} was damaged, and is being rebuilt.")
        self._stored = stored or {}

    def _read(self) -> dict[str, bytes] | None:
        try:
            return _unpack(self.path.read_bytes())
        except OSError:
            return {}

    def page(self, sector: int, order: Order) -> Page:
        if (sector, order) not in self._pages:
            text = self._stored.get(_page_name(sector, order))
            self._pages.setdefault((sector, order), Page.decode(text) if text else Page())
        return self._pages[sector, order]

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
                write_atomically(self.path, _joined(pages, self._read() or {}))
        except OSError as error:
            self._monitor.note(f"The plans found could not be stored in {self.path.parent}: {error.strerror}.")
