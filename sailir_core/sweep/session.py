"""What the sweeps of one run share."""

from collections.abc import Collection
from typing import NamedTuple

from sailir_core.family.symmetries import Place, Symmetries
from sailir_core.sweep.monitor import Monitor
from sailir_core.sweep.plan_store import PlanStore
from sailir_core.tape.remote_executor import Workers

TAPE_REPLAYS = 100  # A tape's episodes are run at thousands of points, or proved one by one.


class Session(NamedTuple):
    monitor: Monitor
    plans: PlanStore
    threads: int = 1
    memory: int = 1 << 30  # bytes, past which work in flight goes to disk
    replays: int = 1  # what an episode will cost in the end, in units of sweeping it once
    symmetries: Symmetries = Symmetries()
    solves: bool = True  # whether low integrals are solved together, with syzygies
    by_episodes: Collection[Place] = ()  # sectors where they are not, unless for a tape, which that would lengthen
    workers: Workers | None = None  # other machines, which take samples and pieces of sectors

    @property
    def memory_of_thread(self) -> int:
        return self.memory // self.threads
