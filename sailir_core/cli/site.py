"""Hands a command over to the site, which the core never imports."""

import os
import signal
import sys
from pathlib import Path
from typing import NoReturn

# With -P and the path below, a module comes from this installation, never from the working folder.
PYTHON = (sys.executable, "-P", "-m")


def environment() -> dict[str, str]:
    paths = [str(Path(__file__).parents[2]), *os.environ.get("PYTHONPATH", "").split(os.pathsep)]
    return {**os.environ, "PYTHONPATH": os.pathsep.join(dict.fromkeys(filter(None, paths)))}


def become_site(*arguments: str) -> NoReturn:
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])  # until the site can take it without a traceback
    os.execve(sys.executable, [*PYTHON, "webapp", *arguments], environment())
