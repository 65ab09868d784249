"""The cores and memory that a run may use: the machine's, unless a container, a batch job or the user allows less."""

import ctypes
import os
import resource
from collections.abc import Iterator
from contextlib import suppress
from math import inf
from pathlib import Path

import psutil

PROCESS_MB = 400  # resident, for Python with the kernels, or while it compiles them
THREAD_MB = 72  # of address space, for a thread's stack and its arena in glibc's malloc
MIN_MEMORY_MB, USUAL_MEMORY_MB = 64, 1024  # of a budget
OWN_GROUPS, GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# Set by the user, PBS, Grid Engine, LSF and HTCondor, which need not enforce them.
CORE_VARIABLES = ("NUMBA_NUM_THREADS", "NCPUS", "NSLOTS", "LSB_DJOB_NUMPROC", "OMP_THREAD_LIMIT")


def cores() -> int:
    affinity = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    quotas = [*_group_numbers("cpu.max"), *_group_numbers("cpu.cfs_quota_us", "cpu.cfs_period_us")]
    shares = [quota / period for quota, period in quotas]
    return _least(affinity, *shares, _slurm_cores(), *map(_variable, CORE_VARIABLES))


def memory_mb() -> int:
    """For this process and those that it starts, together."""
    sizes = [size for name in ("max", "high", "limit_in_bytes") for (size,) in _group_numbers(f"memory.{name}")]
    slurm = _variable("SLURM_MEM_PER_NODE") or _variable("SLURM_MEM_PER_CPU") * _slurm_cores()
    return _least(_least(psutil.virtual_memory().total, *sizes) >> 20, slurm)


def threads() -> int:
    """One for each core, in at most a quarter of the free address space."""
    return _least(cores(), _free_address_space_mb() / 4 / THREAD_MB)


def processes() -> int:
    """One for each core, as far as they fit beside this one with half as much again for their data."""
    return _least(cores(), max(1, memory_mb() / (1.5 * PROCESS_MB) - 1))


def budget_mb(within_mb: float = inf) -> int:
    """For the integrals in flight. Half of the room is left for plans and results, which never go to disk."""
    room = min(min(within_mb, memory_mb()) - PROCESS_MB, _free_address_space_mb())
    return int(max(MIN_MEMORY_MB, min(USUAL_MEMORY_MB, room / 2)))


def return_memory() -> None:
    """glibc keeps what a stage has freed, mostly in the arenas of ended threads, where the next stage cannot use it."""
    with suppress(AttributeError):
        ctypes.CDLL(None).malloc_trim(0)


def _group_numbers(*names: str) -> Iterator[list[int]]:
    """The numbers in these files, for each of Linux's control groups (version 1 or 2) that holds this process."""
    for line in OWN_GROUPS.read_text().splitlines() if OWN_GROUPS.exists() else ():
        _, controllers, path = line.split(":", 2)
        own = Path(path.lstrip("/"))
        for folder in (GROUPS / name / group for name in controllers.split(",") for group in (own, *own.parents)):
            with suppress(OSError, ValueError):  # no limit is written as "max", as -1, or not at all
                numbers = [int(word) for name in names for word in (folder / name).read_text().split()]
                if min(numbers) > 0:
                    yield numbers


def _free_address_space_mb() -> float:
    limit, _ = resource.getrlimit(resource.RLIMIT_AS)
    return inf if limit == resource.RLIM_INFINITY else (limit - psutil.Process().memory_info().vms) / 2**20


def _slurm_cores() -> int:
    return _variable("SLURM_CPUS_PER_TASK") or _variable("SLURM_CPUS_ON_NODE")


def _variable(name: str) -> int:
    return int(text) if (text := os.environ.get(name, "")).isdecimal() else 0


def _least(*limits: float | None) -> int:
    """Zero and None stand for no limit."""
    return max(1, int(min(filter(None, limits))))
