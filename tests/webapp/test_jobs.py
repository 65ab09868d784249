import json
import os
import signal
import time
from collections import Counter
from datetime import timedelta
from functools import partial

import psutil
import pytest
from asgiref.sync import async_to_sync
from django.utils import timezone
from filelock import FileLock

from sailir_core.arithmetic import compiling
from sailir_core.storage import home
from tests.webapp import tasks
from webapp import limits
from webapp.jobs import models, runner
from webapp.jobs.models import Job, Lost
from webapp.reductions.models import Reduction


@pytest.fixture
def ending(submit, work, monkeypatch):
    """The reduction as it ends, when its child runs the given task."""

    def run(task):
        monkeypatch.setattr(Reduction, "prepare", lambda job, folder: task)
        reduction = submit()
        work()
        return Reduction.objects.get(pk=reduction.pk)

    return run


def fall_silent():
    Job.objects.update(heartbeat=timezone.now() - timedelta(seconds=limits.MAX_SILENCE_SECONDS + 5))


def test_a_job_is_claimed_once(submit):
    reduction = submit()
    assert Job.objects.claim("a").pk == reduction.pk
    assert Job.objects.claim("b") is None


def test_one_users_queue_does_not_hold_up_another(alice, bob, box, submit):
    first, second, other = submit(), submit(), submit(bob)
    alice.get(box.get_absolute_url())
    order = [Job.objects.claim("a").pk for _ in range(4)]
    assert order == [box.survey.pk, first.pk, other.pk, second.pk]


def test_a_silent_workers_job_goes_to_another_and_the_first_can_write_no_more(submit, work, terms):
    reduction, silent = submit(), Job.objects.claim("silent")
    Job.objects.recover()
    assert Job.objects.get().state == "running"
    fall_silent()
    Job.objects.recover()
    second = Job.objects.claim("second")
    with pytest.raises(Lost), silent.held(state="failed"):
        pass
    runner.perform(silent)
    assert not reduction.events.exists()
    runner.perform(second)
    assert terms(reduction) and reduction.rows.count() == 1


def test_a_job_that_keeps_killing_its_process_fails(ending):
    job = ending(partial(tasks.send_itself, signal.SIGKILL))
    assert (job.state, job.attempt) == ("failed", 3) and "died 3 times" in job.error


def test_a_job_past_the_memory_limit_fails_with_the_reason(ending, monkeypatch):
    monkeypatch.setattr(limits, "MAX_JOB_MB", 600)
    job = ending(partial(tasks.hold_memory, 600))
    assert job.state == "failed" and "past the limit of 600 MB" in job.error


def test_a_job_past_the_time_limit_is_killed_even_if_it_does_not_listen(ending, monkeypatch):
    def enforce(run, usual=runner.Run.enforce):
        run.start -= limits.MAX_JOB_SECONDS * ("pid" in run.progress)
        usual(run)

    monkeypatch.setattr(runner.Run, "enforce", enforce)
    job = ending(partial(tasks.hold_memory, 0))
    assert job.state == "failed" and "time limit" in job.error
    assert not psutil.pid_exists(job.progress["pid"]) and job.progress["pid"] != os.getpid()


def test_a_fault_fails_the_job_without_showing_its_text(ending):
    job = ending(tasks.stumble)
    assert job.state == "failed" and "KeyError" in job.error and "private" not in job.error


def test_a_worker_that_shuts_down_hands_its_job_back(submit, monkeypatch):
    submit()
    monkeypatch.setattr(runner.stopping, "is_set", lambda: True)
    runner.perform(Job.objects.claim("leaving"))
    assert Job.objects.values_list("state", "losses").get() == ("queued", 0)


def test_a_job_that_starts_again_lists_no_episode_or_note_twice(submit, work):
    def shown():
        events = map(json.loads, reduction.events.values_list("text", flat=True))
        return Counter(
            event.get("text") or f"{event['way']} {event['integral']}"
            for event in events
            if event["type"] in ("lowered", "note")
        )

    reduction = submit(preferred="box[1,1,0,0]", threads=1)
    work()
    first = shown()
    Job.objects.update(state="queued")
    work()
    assert Job.objects.get().attempt == 2 and len(first) > 1 and all(shown()[key] == first[key] for key in first)


def test_samples_stay_until_the_result_is_in_the_database(submit, work, monkeypatch):
    def full(*_):
        raise OSError("the disk is full")

    def samples():
        return set((home() / "samples").glob("*"))

    earlier, asked = samples(), {"targets": "box[2,3,1,2]", "at": "", "prime": ""}
    with monkeypatch.context() as patch:
        patch.setattr(Reduction, "collect", full)
        submit(**asked)
        work()
    assert Job.objects.get().state == "failed" and samples() - earlier
    submit(**asked)
    work()
    assert Job.objects.latest("pk").state == "done" and not samples() - earlier


def test_a_long_run_logs_few_samples_and_hides_no_spike(submit, tmp_path, monkeypatch):
    submit()
    run = runner.Run(Job.objects.claim("a"), tmp_path)
    for tick in range(400):
        run.start = time.monotonic() - 80_000 - tick * 10
        run.memory_mb = 900 if tick == 191 else 100
        run.heartbeat()
    samples = run.job.events.filter(text__contains="sample")
    assert samples.count() == 5
    assert samples.filter(text__contains='"memory_mb":900').count() == 1


@pytest.mark.parametrize("size", [0, 9, 10, 25, 250])
def test_a_stored_file_comes_back_whole(submit, tmp_path, monkeypatch, size):
    @async_to_sync
    async def read():
        return b"".join([part async for part in job.read("file")])

    monkeypatch.setattr(models, "BLOCK_BYTES", 10)
    submit()
    job = Job.objects.claim("a")
    (tmp_path / "file").write_bytes(bytes(range(size)))
    job.store(tmp_path / "file")
    job.store(tmp_path / "file")
    assert read() == bytes(range(size))


def test_a_queued_job_tells_when_it_waits_for_kernels(monkeypatch, tmp_path):
    monkeypatch.setattr(compiling, "folders", lambda: [tmp_path])
    assert not Job().status()["awaits_kernels"]
    with FileLock(tmp_path / "lock"):
        assert Job().status()["awaits_kernels"]
        assert not Job(state=Job.State.RUNNING).status()["awaits_kernels"]
