"""A newcomer's first minute: `pip install .` in a new environment, the README's reduction, then a small one."""

import argparse
import os
import resource
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.harness import HARDEST, PAPER_POINT, ROOT

OURS = ("PYTHON", "NUMBA_", "SAILIR_")  # variables that a newcomer has not set


def measure(revision: str, folder: Path) -> dict[str, tuple[float, float]]:
    """Seconds on the clock and of CPU. It prints the installed size."""
    variables = {name: value for name, value in os.environ.items() if not name.startswith(OURS)}

    def timed(*command: object) -> tuple[float, float]:
        before, started = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]), time.perf_counter()
        given = variables | {"SAILIR_HOME": str(folder / "home")}
        subprocess.run([*map(str, command)], cwd=folder, env=given, check=True, stdout=subprocess.DEVNULL)
        return time.perf_counter() - started, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before

    timed("git", "-C", ROOT, "archive", "--prefix=clone/", "-o", folder / "clone.tar", revision)
    timed("tar", "xf", "clone.tar")
    timed(sys.executable, "-m", "venv", "venv")
    reduce, times = (folder / "venv/bin/sailir", "reduce", "--quiet"), {}
    times["install"] = timed(folder / "venv/bin/pip", "install", "-qq", "./clone")
    times["first reduction"] = timed(*reduce, "trianglebox", HARDEST, "--at", PAPER_POINT)
    times["both"] = tuple(map(sum, zip(*times.values(), strict=True)))
    times["small, new family"] = timed(*reduce, "box", "box[2,1,1,1]")
    times["small, again"] = min(timed(*reduce, "box", "box[2,1,1,1]") for _ in range(5))
    size = sum(path.lstat().st_blocks for path in (folder / "venv").rglob("*")) * 512
    print(f"{revision}: {size >> 20} MB installed")
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("revisions", nargs="*", default=["HEAD"], help="of git; times are also ratios to the first's")
    first = None
    for revision in parser.parse_args().revisions:
        with TemporaryDirectory() as folder:
            times = measure(revision, Path(folder))
        first = first or times
        for name, (clock, cpu) in times.items():
            ratios = f"{clock / first[name][0]:.2f} and {cpu / first[name][1]:.2f} of the first"
            print(f"  {name:18} {clock:6.2f} s, {cpu:6.2f} s of CPU; {ratios}", flush=True)


if __name__ == "__main__":
    main()
