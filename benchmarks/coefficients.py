"""Exact coefficients: `python -m benchmarks.coefficients [units] [NAME ...]`, by default all.

`units` times the double box and a tape against the yardstick. A NAME is one of the public problems below, reduced in a
fresh process on two threads, first from an empty plan book and then again.
"""

import os
import sys
import tempfile
import time

from benchmarks.harness import HARDEST, SHARED, TRIANGLEBOX, sailir, unit
from sailir_core import api
from sailir_core.api.symbolic import record_tape
from sailir_core.family.rational import Point

DOUBLEBOX, RANK_FIVE = SHARED / "reference" / "doublebox", "doublebox[1,1,1,1,1,1,1,-5,0]"
KIRA_SECONDS = {"box1l": 13.6, "diamond2l": 8.7, "diamond3l": 21.3, "tth2l_b16": 21.8}  # published, on eight threads
PRIME, POINTS = 2**50 - 27, 640


def units() -> None:
    runs = [sailir(DOUBLEBOX, RANK_FIVE, "--strategy", "exact", "--threads", 1) for _ in range(4)]
    seconds = min(run["stats"]["seconds"] for run in runs[1:])
    print(f"one unit: {unit():.3f} s")
    print(f"double box, symbolic: {seconds:.3f} s = {seconds / unit():.1f} units (goal: at most 8)")
    topology = api.load_family(TRIANGLEBOX)
    tape = record_tape(topology, api.parse_targets(HARDEST, topology), api.Options(strategy="exact", threads=1))
    points = [Point.generic(tape.symbols, PRIME, seed).values for seed in range(POINTS)]
    times = []
    for _ in range(3):
        began = time.perf_counter()
        tape.evaluate(points, PRIME)
        times.append((time.perf_counter() - began) / POINTS)
    print(f"tape replay: {min(times) * 1e3:.2f} ms a point = 1/{unit() / min(times):.0f} unit (goal: at most 1/100)")


def public(name: str) -> None:
    folder = SHARED / "public" / f"bench_{name}"
    arguments = [*folder.glob("integrals*"), "--strategy", "exact", "--threads", 2]
    if (folder / "preferred-masters").exists():
        arguments += ["--masters", folder / "preferred-masters"]
    for book in ("cold", "warm"):
        began = time.perf_counter()
        stats = sailir(folder, *arguments)["stats"]
        print(
            f"{name}, {book}: {stats['seconds']:.1f} s = {stats['seconds'] / unit():.0f} units, {stats['peak_mb']} MB;",
            f"{time.perf_counter() - began:.1f} s with start-up and output (goal: {KIRA_SECONDS[name]} s, 1000 MB)",
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ["SAILIR_HOME"] = home
        for part in sys.argv[1:] or ["units", *KIRA_SECONDS]:
            units() if part == "units" else public(part)
