"""Compiles the listed kernels that the cache lacks, on all cores. Numba compiles one at a time in a process."""

import gc
import os
import subprocess
import sys
from contextlib import ExitStack, suppress
from functools import cache

from filelock import FileLock, Timeout
from numba.core.event import trigger_event

from sailir_core import machine
from sailir_core.arithmetic.kernels import folders
from sailir_core.arithmetic.signatures import Call, listed

EVENT = "sailir:compile"  # for Numba's listeners
MOST_PROCESSES = 8  # With more, the slowest kernel sets the time.
TICKET_BYTES = 2


@cache
def compile_kernels() -> None:
    """Of several processes that ask at once, one does it and the others wait."""
    if _missing(calls := listed()):
        with trigger_event(EVENT), suppress(OSError), _lock():
            if missing := _missing(calls):
                _share_out(missing)


def load_kernels() -> None:
    """Compiles them if need be. Processes that are forked afterwards start at once."""
    compile_kernels()
    for call in listed():
        _load(call)


def is_compiling() -> bool:
    with suppress(OSError):
        try:
            _lock().acquire(blocking=False).lock.release()
        except Timeout:
            return True
    return False


def _lock() -> FileLock:
    return FileLock(folders()[-1] / "lock")


def _missing(calls: list[Call]) -> list[int]:
    names = (kernel.entry_name(signature) for kernel, signature in calls)
    return [n for n, name in enumerate(names) if not any(os.path.exists(folder / name) for folder in folders())]


def _share_out(numbers: list[int]) -> None:
    """Each process takes its next number from one pipe. Whatever they fail to do is left to the kernel's first call."""
    readable, writable = os.pipe()
    with open(writable, "wb") as tickets:
        tickets.write(b"".join(number.to_bytes(TICKET_BYTES) for number in numbers))
    command = [sys.executable, "-P", "-m", __name__, str(os.getpid())]
    variables = os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
    with open(readable, "rb") as tickets, ExitStack() as stack:
        helpers = []
        for _ in range(min(len(numbers), machine.processes(), MOST_PROCESSES)):
            helper = subprocess.Popen(command, stdin=tickets, env=variables, process_group=0)  # Ctrl-C is ours
            helpers.append(stack.enter_context(helper))
            stack.callback(helper.kill)
        for helper in helpers:
            helper.wait()


def _load(call: Call) -> None:
    kernel, signature = call
    with suppress(Exception):  # The list may be older than the kernel. A real fault shows when it is called.
        kernel.compile(signature)


def _help(parent: int) -> None:
    calls = listed()
    gc.set_threshold(1_000_000)  # Numba makes millions of objects, and keeps most.
    while os.getppid() == parent and (ticket := os.read(0, TICKET_BYTES)):
        _load(call := calls[int.from_bytes(ticket)])
        with suppress(OSError):  # An empty entry counts as damaged, and keeps later runs from trying here again.
            (folders()[-1] / call[0].entry_name(call[1])).touch()
    os._exit(0)  # Freeing all that Numba made would take a second.


if __name__ == "__main__":
    _help(int(sys.argv[1]))
