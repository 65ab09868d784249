"""Episodes, time and memory against rank and dots, from an empty book on one thread.

python -m benchmarks.growth [docs/growth.svg]
"""

import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import matplotlib as mpl
from matplotlib.figure import Figure

from benchmarks.harness import PRIME, ROOT, point_for, sailir

EXAMPLES = ROOT / "examples"
# The family, the amounts, and the indices' excess for one amount.
CURVES = {
    "double box, one numerator": ("doublebox", (12, 24, 48, 96), lambda n: [0] * 7 + [-n, 0]),
    "double box, two numerators": ("doublebox", (12, 24, 48, 96), lambda n: [0] * 7 + [-n // 2] * 2),
    "pentagon-box, one numerator": ("pentagonbox", (12, 24, 48, 96), lambda n: [0] * 10 + [-n]),
    "pentagon-box, three numerators": ("pentagonbox", (6, 12, 18, 24), lambda n: [0] * 8 + [-n // 3] * 3),
    "double box, dots on one line": ("doublebox", (6, 12, 24), lambda n: [n] + [0] * 8),
    "trianglebox, dots on all lines": ("trianglebox", (6, 12, 24, 48), lambda n: [n // 6] * 6 + [0]),
}
LINES = {"trianglebox": 6, "doublebox": 7, "pentagonbox": 8}
MEASURES = {"episodes": "Episodes", "seconds": "Seconds", "peak_mb": "Peak memory in MB"}


def stats(name: str, excess: list[int]) -> dict:
    indices = [value + (line < LINES[name]) for line, value in enumerate(excess)]
    fixed = ["--at", point_for(EXAMPLES / name), "--prime", PRIME, "--no-symmetries", "--fresh-book", "--threads", 1]
    return sailir(EXAMPLES / name, f"{name}{indices}", *fixed, "--strategy", "exact", "--quiet")["stats"]


if __name__ == "__main__":
    figure = Figure((10, 6.5), layout="constrained")
    by_rank, by_dots = figure.subplots(2, len(MEASURES))
    with TemporaryDirectory() as home:
        os.environ["SAILIR_HOME"] = home
        sailir("box", "--quiet")  # compiles the kernels
        for colour, (label, (name, amounts, excess)) in enumerate(CURVES.items()):
            runs, dotted = [stats(name, excess(amount)) for amount in amounts], "dots" in label
            print(label, amounts, *([run[measure] for run in runs] for measure in MEASURES), flush=True)
            for axes, (measure, title) in zip(by_dots if dotted else by_rank, MEASURES.items(), strict=True):
                legend = label if measure == "episodes" else None
                axes.plot(amounts, [run[measure] for run in runs], f"C{colour}o-", label=legend)
                axes.set(xlabel="Dots" if dotted else "Rank", title=title, xscale="log")
                axes.set(yscale="linear" if measure == "peak_mb" else "log")
                axes.set_xticks(ticks := [6, 12, 24, 48, 96][: 5 - dotted], map(str, ticks))
                axes.set_xticks([], minor=True)
    for axes in by_rank[-1], by_dots[-1]:
        axes.set_ylim(bottom=0)
    figure.legend(loc="outside lower center", ncols=3, frameon=False)
    with mpl.rc_context({"svg.fonttype": "none"}):
        figure.savefig(
            Path(sys.argv[1] if sys.argv[1:] else ROOT / "docs" / "growth.svg"),
            metadata={"Date": None, "Creator": None},
        )
