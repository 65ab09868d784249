"""Runs that are cut off, or find no room, go on from where they were."""

import errno
import os
import re
import signal
import threading
from dataclasses import replace

import pytest

from sailir_core import api
from sailir_core.reconstruct import sampling
from sailir_core.sweep import checkpoint, plan_store
from tests.plain import options_at, point_of

HIGH = api.Integral("doublebox", (1, 1, 1, 1, 1, 1, 1, -7, -6))
APART = [api.Integral("doublebox", (1,) * 7 + powers) for powers in [(-20, 0), (0, -20)]]
MANY = [api.Integral("doublebox", (1,) * 7 + (-rank, -1)) for rank in range(14)]
RESUMED = "The run goes on from where an earlier one was cut off."


@pytest.fixture
def work(tmp_path, monkeypatch):
    """The files of unfinished work, in a home of the test's own."""
    api.load_kernels()
    monkeypatch.setenv("SAILIR_HOME", str(tmp_path))
    return lambda: sorted(tmp_path.glob("s*/*"))


@pytest.mark.parametrize(
    ("targets", "exact", "threads", "share", "damaged"),
    [
        ([HIGH], False, 1, 0.5, False),
        ([HIGH], False, 3, 0.8, False),
        (APART, False, 2, 0.7, False),
        (MANY, False, 3, 0.6, False),
        (MANY, False, 1, 0.6, True),
        (MANY[3:4], True, 2, 0.3, False),
        (MANY[3:4], True, 1, 0.8, False),
    ],
)
def test_a_run_that_was_cut_off_goes_on(topology, home, work, monkeypatch, targets, exact, threads, share, damaged):
    doublebox = topology("doublebox")
    options = options_at(point_of(doublebox), book=home / "books", threads=threads)
    options = replace(options, at={}, prime=None) if exact else options
    api.reduce(doublebox, targets, options)
    expected = api.reduce(doublebox, targets, options)

    # From the first episode on, every pause of a sweep is a checkpoint, until one finds enough of the work done.
    watch, save = api.Watch(), checkpoint.Checkpoint.save
    due = iter(range(10**9))

    def saving(own, *arguments):
        save(own, *arguments)
        if own._monitor.stats().episodes > share * expected.stats.episodes:
            watch.cancel.set()

    with monkeypatch.context() as patch:
        patch.setattr(checkpoint.Checkpoint, "is_due", lambda _, at_end=False: at_end or next(due) % 23 == 0)
        patch.setattr(checkpoint.Checkpoint, "save", saving)
        with pytest.raises(api.Cancelled):
            api.reduce(doublebox, targets, options, watch)
    for path in work()[-1:] if damaged else ():
        content = bytearray(path.read_bytes())
        content[len(content) // 3] ^= 1
        path.write_bytes(content)
    result = api.reduce(doublebox, targets, options)
    assert result.reductions == expected.reductions
    if not damaged:
        assert result.notes == (RESUMED,)
        assert result.stats.episodes < (1.05 - share) * expected.stats.episodes
        assert not work()


def test_the_papers_method_goes_on_too(topology, work, monkeypatch):
    box, targets = topology("box"), [api.Integral("box", (2, 2, 1, -2))]
    options = options_at(point_of(box), strategy="paper", threads=1)
    expected, watch, save = api.reduce(box, targets, options), api.Watch(), checkpoint.Checkpoint.save

    def saving(own, header, state, journal):
        save(own, header, state, journal)
        if header is None and len(journal) >= 8:
            watch.cancel.set()

    def jobs(result):
        return int(re.search(r"ran (\d+) jobs", result.notes[-1])[1])

    with monkeypatch.context() as patch:
        patch.setattr(checkpoint, "EVERY_SECONDS", 0)
        patch.setattr(checkpoint.Checkpoint, "save", saving)
        with pytest.raises(api.Cancelled):
            api.reduce(box, targets, options, watch)
    result = api.reduce(box, targets, options)
    assert result.reductions == expected.reductions
    assert jobs(result) <= jobs(expected) - 7


@pytest.fixture
def symbolic(topology, home, work, monkeypatch):
    """Runs a reduction, and gives its reductions and how many batches of samples it took."""
    trianglebox, batch_of = topology("trianglebox"), sampling.batch_of
    targets = api.parse_targets("trianglebox[2,1,2,1,1,1,-2]", trianglebox)

    def run():
        batches = []
        monkeypatch.setattr(sampling, "batch_of", lambda *given: batches.append(1) or batch_of(*given))
        return api.reduce(trianglebox, targets, api.Options(strategy="exact", book=home / "books")).reductions, len(
            batches
        )

    return run


def test_samples_stay_until_the_result_is_written(symbolic, work):
    def write():
        with api.keeping_work():
            symbolic()
            raise OSError(errno.ENOSPC, "No space left on device")

    right, batches = symbolic()
    with pytest.raises(OSError, match="No space"):
        write()
    assert batches > 0
    assert symbolic() == (right, 0)
    assert not work()


def test_a_full_disk_is_an_error_that_keeps_the_samples_taken(symbolic, work, monkeypatch):
    (right, batches), claim = symbolic(), os.posix_fallocate

    def filling(*arguments):
        if len(work()) > 4:
            raise OSError(errno.ENOSPC, "No space left on device")
        claim(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(os, "posix_fallocate", filling)
        with pytest.raises(api.InputError, match=r"No space left.*kept"):
            symbolic()
    assert [path.stat().st_blocks * 512 >= path.stat().st_size for path in work()] == [True] * 4
    found, again = symbolic()
    assert found == right
    assert again < batches


def test_a_home_that_cannot_be_written_stops_nothing(topology, tmp_path, monkeypatch):
    box, targets = topology("box"), [api.Integral("box", (2, 2, 1, -2))]
    expected = api.reduce(box, targets, api.Options(strategy="exact"))
    (tmp_path / "file").touch()
    monkeypatch.setenv("SAILIR_HOME", str(tmp_path / "file" / "home"))
    monkeypatch.setattr("sailir_core.machine.budget_mb", lambda: 0)  # so that everything spills
    result = api.reduce(box, targets, api.Options(strategy="exact"))
    assert result.reductions == expected.reductions
    assert ["could not be stored" in note for note in result.notes] == [True]


@pytest.mark.parametrize("stop", [api.Cancelled, KeyboardInterrupt])
def test_stopping_does_not_wait_for_a_kernel(topology, tmp_path, monkeypatch, stop, episodes_only):
    box, watch, release = topology("box"), api.Watch(), threading.Event()

    def endless(*_):
        watch.cancel.set() if stop is api.Cancelled else os.kill(os.getpid(), signal.SIGINT)
        release.wait()

    api.load_kernels()
    monkeypatch.setattr(plan_store, "search", endless)
    with pytest.raises(stop):
        api.reduce(box, [api.Integral("box", (2, 1, 1, 1))], options_at(point_of(box), book=tmp_path), watch)
    release.set()
    assert watch.cancel.is_set() == (stop is api.Cancelled)
