"""Table 5 of arXiv:2604.05034 and its figures of memory (2) and time (3), with our runs beside the quoted ones.

    python -m benchmarks.paper [-o FOLDER] [--paper ROW ...] [--threads N] [--model FILE]

All 16 integrals are reduced with the strategy `beam` from an empty book, each in a fresh process on one thread.
`--paper` also runs the published method, on all or on some rows, which count from 1.
"""

import argparse
import json
import os
import re
from pathlib import Path
from tempfile import TemporaryDirectory

from plotly import graph_objects
from plotly.subplots import make_subplots

from benchmarks.harness import PAPER_POINT, PRIME, ROOT, sailir

FAMILY = ROOT / "sailir_core" / "examples" / "trianglebox"
# Quoted from the paper and its author's result files: Kira's and SAILIR's seconds and MB, jobs, cache hits and steps.
QUOTED = {
    (2, 1, 2, 1, 2, 2, -4): (8.4, 601, 159, 2801, 3815, 6142, 18774),
    (2, 2, 2, 1, 1, 3, -4): (14.5, 658, 265, 3016, 6426, 11120, 28780),
    (2, 3, 1, 3, 1, 2, -4): (24.2, 1061, 418, 2980, 7806, 15497, 37684),
    (2, 3, 3, 3, 1, 1, -4): (36.0, 1508, 640, 2689, 9096, 17227, 41321),
    (1, 1, 2, 2, 1, 3, -5): (25.6, 1318, 350, 3212, 4902, 9199, 28316),
    (1, 1, 2, 3, 2, 2, -5): (42.4, 1680, 499, 3052, 8317, 17220, 53123),
    (1, 2, 2, 2, 1, 4, -5): (69.5, 1808, 756, 3167, 10390, 20671, 57525),
    (2, 2, 3, 3, 2, 1, -5): (105.0, 1719, 922, 3251, 19763, 47064, 93300),
    (1, 1, 3, 2, 2, 1, -6): (102.8, 1232, 1078, 2813, 6421, 11940, 35536),
    (1, 4, 2, 1, 2, 1, -6): (161.4, 4223, 1443, 3132, 9038, 20363, 50977),
    (3, 2, 3, 2, 1, 1, -6): (242.0, 1494, 1942, 2975, 17255, 39267, 78851),
    (3, 2, 1, 3, 2, 2, -6): (371.3, 1947, 2690, 3325, 19135, 45489, 84782),
    (2, 3, 1, 1, 2, 1, -7): (1039.9, 4852, 4645, 3481, 11442, 31552, 66112),
    (2, 1, 1, 2, 3, 2, -7): (1466.6, 1496, 5655, 3066, 11292, 24972, 60650),
    (3, 1, 1, 1, 1, 5, -7): (2085.8, 5510, 6972, 3612, 23244, 62890, 130598),
    (2, 2, 3, 3, 1, 2, -7): (3086.8, 3240, 8723, 3389, 26553, 66576, 138247),
}
SOURCES = {"Kira (quoted)": "#888888", "SAILIR paper (quoted)": "#d95f02", "beam (measured)": "#1b6ec2"}


def run(indices: tuple[int, ...], *options: object) -> dict:
    target = f"trianglebox[{','.join(map(str, indices))}]"
    before = sum(os.times()[2:4])
    result = sailir(FAMILY, target, "--at", PAPER_POINT, "--prime", PRIME, "--no-symmetries", "--quiet", *options)
    return result | {"cpu": sum(os.times()[2:4]) - before}  # of the whole process, and of its workers


def row(*cells: object) -> str:
    line = "| " + " | ".join(f"{cell:,}" if isinstance(cell, int | float) else str(cell) for cell in cells) + " |"
    print(line, flush=True)
    return line


def published(indices: tuple[int, ...], *options: object) -> str:
    """The row of the published method, which must give the default strategy's answer."""
    result = run(indices, "--strategy", "paper", *options)
    assert result["reductions"] == run(indices)["reductions"]
    jobs, fallbacks, hits, steps, ideal, megabytes = map(json.loads, re.findall(r"[\d.]*\d", result["notes"][-1]))
    quoted, seconds = QUOTED[indices], (round(result["cpu"]), round(result["stats"]["seconds"]))
    counts = quoted[4], jobs, quoted[5], hits, quoted[6], steps, fallbacks
    return row(sum(indices[:-1]), -indices[-1], *counts, ideal, megabytes, *seconds)


def figure(title: str, values: dict[tuple[int, ...], tuple[float, ...]]) -> graph_objects.Figure:
    """Against r, with a panel for each s."""
    ranks = sorted({-indices[-1] for indices in values})
    plot = make_subplots(1, len(ranks), shared_yaxes=True, subplot_titles=[f"s = {rank}" for rank in ranks])
    for panel, rank in enumerate(ranks, 1):
        chosen = [indices for indices in values if indices[-1] == -rank]
        for k, (name, colour) in enumerate(SOURCES.items()):
            x, y = [sum(indices[:-1]) for indices in chosen], [values[indices][k] for indices in chosen]
            looks = {"name": name, "legendgroup": name, "showlegend": panel == 1, "line_color": colour}
            plot.add_scatter(x=x, y=y, row=1, col=panel, **looks)
    return plot.update_yaxes(type="log").update_xaxes(title="r", dtick=1).update_layout(title=title)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("-o", "--output", type=Path, default=Path("build/paper"))
    parser.add_argument("--paper", type=int, nargs="*", choices=range(1, len(QUOTED) + 1), metavar="ROW")
    parser.add_argument("--threads", type=int, default=os.cpu_count(), help="worker processes of the published method")
    parser.add_argument("--model", help="for the published method")
    arguments = parser.parse_args()
    arguments.output.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory() as home:
        os.environ["SAILIR_HOME"] = home
        run((2, 0, 2, 0, 1, 1, 0), "--strategy", "beam")  # compiles the kernels
        names = [f"{name} (quoted)" for name in ("Kira s", "Paper s", "Kira MB", "Paper MB", "Paper jobs")]
        lines = [row("r", "s", "Integral", *names, "CPU s", "MB", "Episodes", "Plans", "From the model")]
        lines.append(row(*["---"] * 13))
        results, seconds, megabytes = {}, {}, {}
        for indices, quoted in QUOTED.items():
            results[indices] = run(indices, "--strategy", "beam", "--fresh-book", "--threads", 1)
            stats, cpu = results[indices]["stats"], results[indices]["cpu"]
            seconds[indices], megabytes[indices] = (*quoted[:2], cpu), (*quoted[2:4], stats["peak_mb"])
            ours = round(cpu, 1), stats["peak_mb"], stats["episodes"]
            plans = stats["plans_from_model"] + stats["plans_from_exact"]
            lines.append(
                row(
                    sum(indices[:-1]),
                    -indices[-1],
                    list(indices),
                    *quoted[:5],
                    *ours,
                    plans,
                    f"{stats['plans_from_model'] / plans:.1%}",
                )
            )
        figure("Peak memory in MB", megabytes).write_html(arguments.output / "figure2.html")
        figure("Time in seconds; the paper's is ideal parallel time", seconds).write_html(
            arguments.output / "figure3.html"
        )
        if arguments.paper is not None:
            print()
            names = [f"{name}{source}" for name in ("Jobs", "Cache hits", "Steps") for source in (" (quoted)", "")]
            lines += ["", row("r", "s", *names, "Ended exactly", "Ideal s", "MB", "CPU s", "Wall s")]
            lines.append(row(*["---"] * 13))
            model = ["--model", arguments.model] if arguments.model else []
            for indices in [list(QUOTED)[number - 1] for number in arguments.paper] or QUOTED:
                lines.append(published(indices, "--threads", arguments.threads, *model))
    (arguments.output / "table5.md").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
