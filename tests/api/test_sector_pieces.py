"""Sectors as pieces. test_scheduler.py and test_sharing.py send them through Dask and dramatiq."""

import threading
from concurrent.futures import Future
from itertools import count
from types import SimpleNamespace
from zipfile import ZipFile

import pytest

from sailir_core import api
from sailir_core.sweep import sector_pieces, sector_threads
from sailir_core.sweep.monitor import Monitor
from tests.api.test_remote import Far
from tests.webapp.stack import until

TARGET, AT = "trianglebox[2,1,1,1,1,1,-2]", "d=41/7,m1=1,m2=31,m3=47"


@pytest.fixture
def eager_sectors(monkeypatch):
    monkeypatch.setattr(sector_threads, "LEAST_SECONDS", 0)
    monkeypatch.setattr(sector_threads, "START_SECONDS", 0)
    monkeypatch.setattr(sector_pieces, "QUICK_SECONDS", 0)


def reduced(book, **options):
    """The text and the pages of the book, for a family of which nothing is known yet."""
    family = api.load_family(api.examples()["trianglebox"])
    options = api.Options(api.parse_point(AT, family), 2**31 - 1, strategy="exact", book=book, threads=1, **options)
    text = api.export(api.reduce(family, api.parse_targets(TARGET, family), options), "text")
    with ZipFile(next(book.glob("*.book"))) as pages:
        return text, {name: pages.read(name) for name in pages.namelist()}


def test_workers_give_the_same_bytes_and_book(eager_sectors, tmp_path):
    far = Far()
    assert reduced(tmp_path / "far", executor=far) == reduced(tmp_path / "here")
    assert any(b"SyzygyPiece" in question for question in far.questions)
    assert any(b"MastersPiece" in question for question in far.questions)
    assert [*far.fetched.values()] == [1]  # the family
    reduced(tmp_path / "far", executor=(again := Far()))
    assert not again.questions


def test_where_a_search_is_cut_changes_nothing(monkeypatch, tmp_path):
    monkeypatch.setattr(sector_pieces, "time", SimpleNamespace(thread_time=count().__next__))
    outcomes = []
    for degrees in (0, 1, 2, 9):
        monkeypatch.setattr(sector_pieces, "QUICK_SECONDS", degrees + 1)
        outcomes.append(reduced(tmp_path / str(degrees)))
    assert outcomes[1:] == outcomes[:-1]


def test_a_small_run_stays_here(tmp_path):
    reduced(tmp_path, executor=(far := Far()))
    assert not far.questions and not far.stored


@pytest.mark.parametrize(
    ("times", "repays"), [([0.1] * 30, True), ([0.1] * 5, False), ([0.005] * 999 + [60], False), ([60] * 9, True)]
)
def test_only_much_work_in_long_pieces_repays(times, repays):
    cost = sector_threads._Cost()
    for seconds in times:
        cost.measured(seconds)
    assert cost.repays == repays


class Held(Far):
    """Its answers wait for the test."""

    def submit(self, function, piece):
        self.questions.append(answer := Future())
        return answer


def share(_):
    return sector_threads.shared("piece", lambda: "here", str)


def test_a_sector_that_waits_makes_way_for_others(eager_sectors):
    far, computing = Held(slots=2), threading.Lock()

    def work(number):
        outcome = share(number)
        assert computing.acquire(blocking=False)
        threading.Event().wait(0.002)
        computing.release()
        return outcome

    with sector_threads.sector_threads(1, far, Monitor()) as each:
        queued = threading.Event()
        each(queued.wait, [60])
        outcomes = each(work, range(9))
        queued.set()
        until(lambda: len(far.questions) == 4 and not each.__self__._waiting, pause=0.01)
        for answer in far.questions:
            answer.set_result(("far", 1.0))
        assert [*outcomes] == ["here", *["far"] * 4, *["here"] * 4]


@pytest.mark.parametrize("error", [api.Cancelled, ZeroDivisionError])
def test_a_run_that_ends_waits_for_no_answer(eager_sectors, error):
    far, monitor, queued = Held(), Monitor(), threading.Event()
    with pytest.raises(error), sector_threads.sector_threads(1, far, monitor) as each:
        each(queued.wait, [60])
        outcomes = each(share, range(4))
        queued.set()
        until(lambda: len(far.questions) == 2, pause=0.01)
        if error is api.Cancelled:
            monitor.watch.cancel.set()
            list(outcomes)
        raise ZeroDivisionError
