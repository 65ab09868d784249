"""`--scheduler`, with a real Dask scheduler and workers on loopback."""

import logging
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from shutil import copytree, ignore_patterns

import pytest
from distributed import Client

import sailir_core
from sailir_core.api import cluster as dask_cluster
from sailir_core.api import scheduler
from sailir_core.reconstruct import sample_pieces
from tests.api.test_sector_pieces import AT, TARGET
from tests.api.test_sector_pieces import eager_sectors as eager_sectors
from tests.cluster import Cluster
from tests.webapp.stack import until

REDUCE = "reduce", "trianglebox", "trianglebox[2,1,2,1,1,1,-2]"
SECTORS = "reduce", "trianglebox", TARGET, f"--at={AT}", "--prime=2147483647", "--fresh-book", "--threads=1"


@pytest.fixture(autouse=True)
def eager(monkeypatch):
    monkeypatch.setattr(sample_pieces, "ROUND_TRIP_SECONDS", -float("inf"))


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("dask")) as cluster, Client(cluster.address, set_as_default=False) as client:
        cluster.client = client
        cluster.add_worker()
        client.wait_for_workers(1, 120)
        yield cluster


def pieces_done(cluster):
    return sum(cluster.client.run(lambda dask_worker: dask_worker.state.executed_count).values())


@pytest.mark.parametrize(
    "command",
    [
        REDUCE,
        ("derive", "box", "--by", "s"),
        ("reduce", "box", "box[2,0,2,0]", "--strategy=paper", "--beam-width=2", "--at=d=41,s=3,t=17", "--prime=1009"),
    ],
    ids=["reduce", "derive", "paper"],
)
def test_a_cluster_gives_the_same_bytes_and_keeps_nothing(sailir, cluster, command):
    before, shared = pieces_done(cluster), sailir(*command, "--scheduler", cluster.file)
    rules, alone = (run.out.partition("#")[0] for run in (shared, sailir(*command, "--strategy=exact")))
    assert shared.status == 0 and rules == alone != ""
    assert pieces_done(cluster) > before
    until(lambda: not cluster.client.run_on_scheduler(lambda dask_scheduler: len(dask_scheduler.task_metadata)))


@pytest.mark.parametrize("command", [REDUCE, SECTORS], ids=["samples", "sectors"])
def test_killing_a_worker_that_holds_pieces_changes_nothing(sailir, cluster, monkeypatch, request, command):
    def put(self, *arguments, original=dask_cluster.DaskWorkers.put):
        victim.send_signal(signal.SIGSTOP)  # once the versions are checked
        original(self, *arguments)

    def kill():
        until(lambda: cluster.client.processing()[address])
        victim.kill()

    if command == SECTORS:
        request.getfixturevalue("eager_sectors")
    others, victim = set(cluster.client.nthreads()), cluster.add_worker()
    (address,) = until(lambda: set(cluster.client.nthreads()) - others)
    monkeypatch.setattr(dask_cluster.DaskWorkers, "put", put)
    with ThreadPoolExecutor() as pool:
        killing = pool.submit(kill)
        assert sailir(*command, "--scheduler", cluster.address)[:2] == sailir(*command)[:2]
    killing.result()
    assert victim.wait() == -signal.SIGKILL


def test_a_worker_of_another_version_is_named(sailir, cluster, tmp_path):
    source = Path(sailir_core.__file__).parent
    with (copytree(source, tmp_path / source.name, ignore=ignore_patterns("__pycache__")) / "errors.py").open("a") as f:
        f.write("# a later release\n")
    others, worker = set(cluster.client.nthreads()), cluster.add_worker(PYTHONPATH=str(tmp_path))
    (address,) = until(lambda: set(cluster.client.nthreads()) - others)
    run = sailir(*REDUCE, "--scheduler", cluster.address)
    worker.kill()
    assert run.status == 2 and f"the worker {address} has another version of SAILIR" in run.err


def test_losing_the_scheduler_is_an_error_that_keeps_the_samples(sailir, tmp_path, monkeypatch, caplog):
    def ask(self, question, original=dask_cluster.DaskWorkers.ask):
        answer = original(self, question)
        empty.scheduler.kill()
        return answer

    monkeypatch.setenv("SAILIR_HOME", str(tmp_path))
    monkeypatch.setattr(dask_cluster.DaskWorkers, "ask", ask)
    monkeypatch.setattr(logging.getLogger("distributed.client"), "handlers", [caplog.handler])
    with Cluster(tmp_path) as empty:
        monkeypatch.setattr(dask_cluster, "CONNECT_SECONDS", 2)
        run = sailir("reduce", "box", "box[2,1,1,1]", "--scheduler", empty.address)
    assert run.status == 2 and "has no worker yet" in run.err and f"{empty.address} was lost" in run.err
    assert list((tmp_path / "samples").iterdir()) and "Traceback" not in caplog.text


def test_what_is_no_scheduler_is_refused(sailir, tmp_path, monkeypatch):
    monkeypatch.setattr(dask_cluster, "CONNECT_SECONDS", 0.2)
    (tmp_path / "empty.json").write_text("{}")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        port = closed.getsockname()[1]
        for address in (f"tcp://127.0.0.1:{port}", "no://such", "", tmp_path / "none.json", tmp_path / "empty.json"):
            run = sailir(*REDUCE, "--scheduler", address)
            assert run.status == 2 and "no Dask scheduler answers at" in run.err


def test_without_dask_it_says_what_to_install(sailir, monkeypatch):
    monkeypatch.setattr(scheduler, "find_spec", lambda name: None)
    run = sailir(*REDUCE, "--scheduler", "scheduler.json")
    assert run.status == 2 and "[cluster]" in run.err
