"""What `guided` and `beam` cost from an empty book beside `exact`, and how many plans the model finds.

    python -m benchmarks.guided [--strategies NAME ...] [--model FILE] [CASE ...]

Each run is a fresh process on one thread, modulo a prime and without symmetries. Its CPU time includes the start-up.
"""

import argparse
import os
from tempfile import TemporaryDirectory

from benchmarks.harness import PRIME, SHARED, TRIANGLEBOX, point_for, sailir

PUBLIC, NON_PLANAR = SHARED / "public", SHARED / "reference" / "npdoublebox"
# The shipped model was trained on the first family only.
CASES = {
    "trianglebox": (TRIANGLEBOX, "trianglebox[2,2,3,3,1,2,-7]"),
    "non-planar double box": (NON_PLANAR, "npdoublebox[1,1,1,1,1,1,1,-3,-3]"),
    "non-planar double box, rank 40": (NON_PLANAR, "npdoublebox[1,1,1,1,1,1,1,-20,-20]"),
    "pentagon-box": (PUBLIC / "pentagonbox", "TA[1,1,1,1,1,1,1,1,-2,-2,-1]"),
    "double pentagon": (PUBLIC / "double_pentagon", "doublePentagon[1,1,1,1,1,1,1,1,-2,-2,-1]"),
    "hexabox, rank 13": (PUBLIC / "hexabox", "TB[1,1,1,1,1,1,1,1,-5,-4,-4]"),
    "three-loop non-planar propagator": (SHARED / "hard" / "p3_nonplanar", "p3_nonplanar[1,1,1,1,1,1,1,1,-6]"),
    "three-loop gravity": (PUBLIC / "gravity3L", "GR[2,1,1,1,1,1,1,1,1,1,0,0,0,0,0]"),
}


def run(case: str, *options: object) -> tuple[dict, float]:
    folder, target = CASES[case]
    fixed = ["--at", point_for(folder), "--prime", PRIME, "--no-symmetries", "--fresh-book", "--threads", 1, "--quiet"]
    before = sum(os.times()[2:4])
    return sailir(folder, target, *fixed, *options), sum(os.times()[2:4]) - before


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"of {'; '.join(CASES)}")
    parser.add_argument("--strategies", nargs="+", default=["guided", "beam"])
    parser.add_argument("--model", help="a file, or a rival such as fewest-terms or random")
    arguments = parser.parse_args()
    model = ["--model", arguments.model] if arguments.model else []
    with TemporaryDirectory() as folder:
        os.environ["SAILIR_HOME"] = folder
        run("trianglebox")  # compiles the kernels
        print("| Case | Strategy | CPU s | Episodes | Plans | From the model | MB |\n" + "|---" * 7 + "|")
        for case in arguments.cases or CASES:
            runs = {name: run(case, "--strategy", name, *model) for name in ["exact", *arguments.strategies]}
            for name, (result, seconds) in runs.items():
                assert result["reductions"] == runs["exact"][0]["reductions"], f"{name} and exact disagree on {case}"
                stats = result["stats"]
                plans = stats["plans_from_model"] + stats["plans_from_exact"]
                cells = [case, name, f"{seconds:.1f}", f"{stats['episodes']:,}", f"{plans:,}"]
                cells += [f"{stats['plans_from_model'] / max(plans, 1):.1%}", str(stats["peak_mb"])]
                print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
