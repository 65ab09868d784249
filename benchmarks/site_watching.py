"""What watching costs: one reduction on the site with a viewer, against the engine alone. The goal is at most 1.10.

    python -m benchmarks.site_watching

The site's time runs from a worker's claim to the stored downloads. The command's is its reduction alone.
"""

import json
import os
import tempfile

import psutil

from benchmarks.harness import PAPER_POINT, PRIME, sailir
from sailir_core import api
from tests.webapp.stack import Site

TARGET, ROUNDS = "trianglebox[5,5,6,6,5,5,-20]", 5


def busy(processes: list[psutil.Process]) -> float:
    return sum(sum(process.cpu_times()[:2]) for process in processes)


def main() -> None:
    choices = {"at": PAPER_POINT, "prime": PRIME, "strategy": "exact", "threads": 1}
    arguments = [f"--{name}={value}" for name, value in choices.items()]
    alone, watched, overhead = [], [], []
    with tempfile.TemporaryDirectory() as home, Site(home) as site:
        os.environ["SAILIR_HOME"] = home
        site.sign_in()
        for _ in range(ROUNDS + 1):  # the first round fills both plan books
            result = sailir(api.examples()["trianglebox"], TARGET, *arguments)
            alone.append(result["stats"]["seconds"])
            services = site.services("")
            before, job = busy(services), site.submit(topology="trianglebox", targets=TARGET, **choices)
            events, status = site.watch(job)
            watched.append(status["seconds"])
            overhead.append(busy(services) - before)
            assert site.answer(job) == result["reductions"]
    alone_best, watched_best = min(alone[1:]), min(watched[1:])
    print(f"{TARGET}: {result['stats']['episodes']:,} episodes, best of {ROUNDS}")
    print(f"engine alone {alone_best:.2f} s, watched {watched_best:.2f} s: ratio {watched_best / alone_best:.3f}")
    print(f"worker, broker and web server used {min(overhead[1:]):.2f} CPU s beside it")
    print(f"its log: {len(events)} events, {len(json.dumps(events, separators=(',', ':'))) >> 10} kB")


if __name__ == "__main__":
    main()
