"""Large exact results, each as a whole command under default settings, from an empty book.

    python -m benchmarks.symbolic [--beside CHECKOUT] [CASE ...]

Each run confirms its coefficients by a separate sweep, at a fresh prime and point. With `--beside`, another checkout
runs ibp-benchmark's three problems too. Two of them are also run with `--expand 0`.
"""

import argparse
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.defaults import Run, run
from benchmarks.harness import ROOT, SHARED

# A folder, and the command that is run in a copy of it, called {}.
CASES = {
    "xbox2l2m": ("public/bench_xbox2l2m", "reduce {}/jobs.yaml"),
    "box2l": ("public/bench_box2l", "reduce {}/jobs.yaml"),
    "tth2l_b25": ("public/bench_tth2l_b25", "reduce {}/jobs.yaml"),
    "pentagonbox_5": ("public/pentagonbox", "reduce {} [1,1,1,1,1,1,1,1,-2,-2,-1]"),
    "double_pentagon_3": ("public/double_pentagon", "reduce {} [1,1,1,1,1,1,1,1,-1,-1,-1]"),
    "kira_topo5": ("hard/kira_topo5", "reduce {}"),
    "tth2l_b16_derive": ("public/bench_tth2l_b16", "derive {}/jobs.yaml --by x12"),
    "tth2l_b16_derive_all": ("public/bench_tth2l_b16", "derive {}/jobs.yaml --by mh2,x12,x23,x35,x41,x54"),
}
EXPANDED = ("xbox2l2m", "tth2l_b25")


def timed(name: str, checkout: Path, *options: str) -> Run:
    source, command = CASES[name]
    with TemporaryDirectory() as scratch:
        folder = shutil.copytree(SHARED / source, Path(scratch) / name, copy_function=shutil.copyfile)
        folder.chmod(0o755)
        return run(checkout, folder / "home", [*(word.format(folder) for word in command.split()), *options])


def row(name: str, beside: Path | None) -> str:
    own = timed(name, ROOT)
    cells = [f"`{name}`", f"{own.seconds:.0f} s", f"{own.megabytes} MB", "", ""]
    if name in EXPANDED:
        cells[3] = f"{timed(name, ROOT, '--expand', '0').seconds:.0f} s"
    if beside and CASES[name][1].endswith("jobs.yaml"):
        other = timed(name, beside)
        cells[4] = f"{other.seconds:.0f} s, {other.megabytes} MB: {other.seconds / own.seconds:.1f} times"
    return f"| {' | '.join(cells)} |"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"of {', '.join(CASES)}")
    parser.add_argument("--beside", type=lambda text: Path(text).resolve(), metavar="CHECKOUT")
    given = parser.parse_args()
    for each in filter(None, [ROOT, given.beside]):  # compiles the kernels
        with TemporaryDirectory() as temporary:
            run(each, Path(temporary), ["reduce", "doublebox", "[1,1,1,1,1,1,1,-2,0]"])
    print("| Case | Time | Memory | `--expand 0` | Beside |\n" + "|---" * 5 + "|")
    for case in given.cases or CASES:
        print(row(case, given.beside), flush=True)
