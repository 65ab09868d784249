"""Two one-core workers against one, on one large target: `python -m benchmarks.cluster [dask] [site] [options]`.

It needs two idle cores. Each run is symbolic, from an empty book, and must give the same bytes.
On a busy machine, `--cpu` makes only the run with two workers, and estimates the ratio from CPU times.
"""

import argparse
import json
import os
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

import psutil
from distributed import Client

from benchmarks.harness import SHARED
from sailir_core import api
from sailir_core.cli.site import PYTHON, environment
from tests.cluster import Cluster
from tests.webapp.stack import WORKER, Site, until

FAMILY, TARGET = SHARED / "public" / "double_pentagon", "[1,1,1,1,1,1,1,1,-2,-1,-1]"


class Run(NamedTuple):
    seconds: float
    digest: str  # of the result
    cpu: dict[str, float]
    alone: float  # CPU seconds that no other worker can take over
    shared: float


def cpu_of(process: psutil.Process) -> float:
    return sum(process.cpu_times()[:2])


def digest_of(result: dict[str, object]) -> str:
    return sha256(json.dumps([result["masters"], result["reductions"]]).encode()).hexdigest()[:16]


def under_dask(family: Path, target: str, workers: int, kill: float | None, folder: Path) -> Run:
    with Cluster(folder) as cluster, Client(cluster.address, set_as_default=False) as client:
        processes = [psutil.Process(cluster.add_worker().pid) for _ in range(workers)]
        client.wait_for_workers(workers)
        scheduler, output = psutil.Process(cluster.scheduler.pid), folder / "result.json"
        before, began, own = [*map(cpu_of, [scheduler, *processes])], time.perf_counter(), sum(os.times()[2:4])
        after(kill, processes[-1].kill)
        command = [*PYTHON, "sailir_core.cli", "reduce", family, target, "--strategy=exact", "-qo", output]
        home = {"SAILIR_HOME": str(folder)}
        subprocess.run([*command, "--scheduler", cluster.address], env=environment() | home, check=True)
        seconds, own = time.perf_counter() - began, sum(os.times()[2:4]) - own
        placing, *sampling = (cpu_of(p) - then for p, then in zip([scheduler, *processes], before, strict=True))
    cpu = {"command": own, "scheduler": placing, "workers": sum(sampling)}
    return Run(seconds, digest_of(json.loads(output.read_text())), cpu, own + placing, sum(sampling))


def on_site(family: Path, target: str, workers: int, kill: float | None, folder: Path) -> Run:
    files = {"families": "integralfamilies", "kinematics": "kinematics"}
    asked = {key: (family / "config" / f"{name}.yaml").read_text() for key, name in files.items()}
    with Site(folder, workers=workers) as site:
        until(lambda: sum(worker.num_threads() > 2 for worker in site.services(WORKER)) == workers)
        job = site.sign_in().submit(**asked, targets=target, strategy="exact", threads=1, workers=workers)
        after(kill, lambda: max(site.computing(), key=psutil.Process.create_time).parent().parent().kill())
        used: dict[psutil.Process, float] = {}
        while (status := site.api(f"reductions/{job}"))["state"] in ("queued", "running"):
            with suppress(psutil.NoSuchProcess):
                used |= {process: cpu_of(process) for process in site.computing()}
            time.sleep(1)
        assert status["state"] == "done", status["error"]
        seconds, result = site.watch(job)[1]["seconds"], site.api(f"reductions/{job}/download/json")
    own, helping = max(used.values()), sum(used.values()) - max(used.values())
    cpu = {"its own worker": own, "the other": helping}
    return Run(seconds, digest_of(result), cpu, own - helping, 2 * helping)


def after(seconds: float | None, action: Callable[[], None]) -> None:
    if seconds:
        threading.Timer(seconds, action).start()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("engines", nargs="*", default=["dask", "site"])
    parser.add_argument("--family", type=Path, default=FAMILY)
    parser.add_argument("--target", default=TARGET, help="its indices")
    parser.add_argument("--cpu", action="store_true")
    parser.add_argument("--kill", action="store_true", help="run once more, and kill -9 a worker half way")
    arguments = parser.parse_args()
    family = arguments.family.resolve()
    target = next(iter(api.load_family(family).families)) + arguments.target

    def run(engine: str, workers: int, kill: float | None = None) -> Run:
        with tempfile.TemporaryDirectory() as folder:
            return {"dask": under_dask, "site": on_site}[engine](family, target, workers, kill, Path(folder))

    for engine in arguments.engines:
        two = run(engine, 2)
        ratio = (two.alone + two.shared) / (two.alone + two.shared / 2)
        cpu = ", ".join(f"{name} {seconds:.1f} s" for name, seconds in two.cpu.items())
        print(f"{engine}: two workers {two.seconds:.1f} s, result {two.digest}", flush=True)
        print(f"{engine}: CPU of {cpu}; from that, a ratio of {ratio:.2f}", flush=True)
        if not arguments.cpu:
            one = run(engine, 1)
            assert one.digest == two.digest
            print(f"{engine}: one worker {one.seconds:.1f} s; ratio {one.seconds / two.seconds:.2f}", flush=True)
        if arguments.kill:
            killed = run(engine, 2, two.seconds / 2)
            assert killed.digest == two.digest
            print(f"{engine}: with one of two killed half way, {killed.seconds:.1f} s", flush=True)


if __name__ == "__main__":
    main()
