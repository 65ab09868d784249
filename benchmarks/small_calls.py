"""Many small calls, as AMFlow makes them: `python -m benchmarks.small_calls [NAME ...]`.

Each run is two whole commands, for the masters and for their derivatives by eta, with numbers as kinematics.
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
from fractions import Fraction
from pathlib import Path

from benchmarks.harness import ROOT

FOUR_LEGS = {"p1,p1": "0", "p2,p2": "0", "p3,p3": "0", "p1,p2": "{s}/2", "p2,p3": "{t}/2", "p1,p3": "-({s}+{t})/2"}
# The loops, the scalar products, the lines of the top sector with eta in the first, and the numerators.
CASES = {
    "sunrise": ("k l", {"p1,p1": "{s}"}, "k^2-{m} l^2-1 (k+l+p1)^2-1", "(k+p1)^2 (l+p1)^2"),
    "double box": (
        "k l",
        FOUR_LEGS,
        "k^2-{m} (k+p1)^2 (k+p1+p2)^2 (l+p1+p2)^2 (l-p3)^2 l^2 (k-l)^2",
        "(k-p3)^2 (l+p1)^2",
    ),
    "massive double box": (
        "k l",
        FOUR_LEGS,
        "k^2-{m} (k+p1)^2-{m} (k+p1+p2)^2-{m} (l+p1+p2)^2 (l-p3)^2-1 l^2 (k-l)^2",
        "(k-p3)^2 (l+p1)^2",
    ),
    "three-loop propagator": (
        "k l q",
        {"p1,p1": "{s}"},
        "k^2-{m} l^2-1 q^2 (k+p1)^2-1 (l+p1)^2 (q+p1)^2 (k-l)^2 (l-q)^2",
        "(k-q)^2",
    ),
}
NUMBERS = [("100", "-1/3", "7/5"), ("37", "-11/7", "2/9"), ("53/2", "-5", "13/4")]


def call(folder: Path, family: dict, job: dict, *export: dict) -> float:
    """The CPU time of one command."""
    (folder / "config" / "integralfamilies.yaml").write_text(json.dumps({"integralfamilies": [family]}))
    (folder / "jobs.yaml").write_text(
        json.dumps({"jobs": [{"reduce_sectors": job | {"integral_ordering": 5}}, *export]})
    )
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    command = [sys.executable, "-m", "sailir_core.cli.kira", "-p1", "jobs.yaml", "-sd=1999/500", "--silent"]
    environment = os.environ | {"PYTHONPATH": str(ROOT), "SAILIR_HOME": str(folder / "home")}
    subprocess.run(command, cwd=folder, env=environment, check=True)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def run(folder: Path, name: str, numbers: tuple[str, str, str]) -> tuple[float, int]:
    """With the number of masters."""
    loops, products, lines, numerators = CASES[name]
    values = {symbol: f"({Fraction(number)})" for symbol, number in zip("stm", numbers, strict=True)}
    lines, top = f"-eta+{lines} {numerators}".format(**values).split(), len(lines.split())
    kinematics = {
        "incoming_momenta": sorted({leg for pair in products for leg in pair.split(",")}),
        "kinematic_invariants": [["eta", 2]],
        "scalarproduct_rules": [[pair.split(","), value.format(**values)] for pair, value in products.items()],
    }
    (folder / "config").mkdir(exist_ok=True)
    (folder / "config" / "kinematics.yaml").write_text(json.dumps({"kinematics": kinematics}))
    family = {"name": "fam", "loop_momenta": loops.split(), "top_level_sectors": [2**top - 1]}
    family["propagators"] = [[line, 0] for line in lines]
    seeds = {"reduce": [{"r": top + 1, "s": 3}]}
    selection = {"select_mandatory_recursively": [{"r": top + 1, "s": 3, "d": 1}]}
    seconds = call(folder, family, seeds | {"select_integrals": selection, "run_initiate": "masters"})
    listed = (folder / "results" / "fam" / "masters").read_text().splitlines()
    masters = [json.loads(line.split()[0].removeprefix("fam")) for line in listed]
    (folder / "target").write_text("".join(f"fam{[first + 1, *rest]}\n" for first, *rest in masters if first))
    selection, export = {"select_mandatory_list": [["fam", "target"]]}, {"kira2math": {"target": [["fam", "target"]]}}
    return seconds + call(folder, family, seeds | {"select_integrals": selection}, export), len(masters)


if __name__ == "__main__":
    print("| Family | Masters | First run | Same again | Other numbers | Ratio |\n" + "|---" * 6 + "|")
    for name in sys.argv[1:] or CASES:
        with tempfile.TemporaryDirectory() as folder:
            (cold, count), (warm, _) = (run(Path(folder), name, NUMBERS[0]) for _ in range(2))
            other = max(run(Path(folder), name, numbers)[0] for numbers in NUMBERS[1:])
        print(f"| {name} | {count} | {cold:.1f} s | {warm:.1f} s | {other:.1f} s | {other / warm:.2f} |", flush=True)
