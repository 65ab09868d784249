"""What a running reduction tells its caller, and how the caller stops it."""

import resource
import sys
import threading
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from pathlib import Path

from sailir_core.episode.steps import Lowered
from sailir_core.errors import Cancelled
from sailir_core.family.integral import Integral


@dataclass
class Stats:
    episodes: int = 0
    plans_from_model: int = 0
    plans_from_exact: int = 0
    plans_from_book: int = 0
    seconds: float = 0.0
    peak_mb: int = 0


@dataclass(frozen=True)
class Progress:
    """Sent a few times a second. `done` and `total` count sectors in a sweep, and samples or coefficients after it."""

    stage: str  # "masters", "sweep", "jobs", "sample", "reconstruct", "confirm" or "certify"
    done: int
    total: int
    frontier: int  # integrals waiting to be lowered
    stats: Stats
    seconds_left: float | None = None  # of sampling and reconstruction, once their pace is known
    working: tuple[tuple[str, int], ...] = ()  # the sectors in work, by family and mask


@dataclass(frozen=True)
class SectorDone:
    family: str
    sector: int
    episodes: int
    seconds: float


@dataclass(frozen=True)
class SectorKnown:
    """A sector that the targets may reach. It is told again as more becomes known."""

    family: str
    sector: int
    equal_to: tuple[str, int] | None = None  # the sector that stands for it
    masters: tuple[str, ...] | None = None


@dataclass(frozen=True)
class Weight:
    """The highest (r, s) that is still to be lowered has changed. It is (0, 0) when only masters are left."""

    r: int
    s: int


@dataclass(frozen=True)
class Note:
    text: str


Event = Progress | SectorDone | Note | SectorKnown | Weight | Lowered


@dataclass
class Watch:
    """`on_event` may be called from any thread, one call at a time. Setting `cancel` raises Cancelled in the run."""

    on_event: Callable[[Event], None] | None = None
    cancel: threading.Event = field(default_factory=threading.Event)
    # Asks for `SectorKnown`, `Weight` and at most this many `Lowered`: one of each way in a sector, or of a `followed`.
    episodes: int = 0
    followed: Collection[Integral] = ()
    _lock: threading.Lock = field(default_factory=threading.Lock, repr=False)

    def tell(self, event: Event) -> None:
        if self.on_event:
            with self._lock:
                self.on_event(event)

    def check(self) -> None:
        if self.cancel.is_set():
            raise Cancelled


def peak_mb() -> int:
    if sys.platform == "linux":  # where `ru_maxrss` starts at the peak of the process that launched this one
        return int(Path("/proc/self/status").read_bytes().split(b"VmHWM:")[1].split()[0]) >> 10
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 20
