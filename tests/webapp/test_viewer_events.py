import json

from sailir_core.episode.plan import Plan
from sailir_core.episode.steps import Episode, Lowered, Step
from sailir_core.family.integral import Integral
from sailir_core.sweep.events import Note, Progress, SectorDone, SectorKnown, Stats, Weight
from webapp.jobs.child import Report
from webapp.jobs.consumers import MESSAGE_CHARACTERS
from webapp.reductions import viewer_events
from webapp.reductions.episodes import episode_fields

PRIME = 2**61 - 1


class Pipe(list):
    send = list.append

    def logged(self, kind):
        events = (json.loads(text) for message, text in self if message == "event")
        return [event for event in events if event["type"] == kind]


def log_of(reduction):
    return {number: json.loads(text) for number, text in reduction.events.values_list("number", "text")}


def test_a_step_says_what_appeared_and_what_cancelled():
    first = Step((2, 1), "dk.k", (1, 1), (((3, 1), 5), ((1, 2), PRIME - 2), ((1, 0), 7)), (4, 0))
    second = Step((3, 1), "dk.p", (2, 1), (((1, 1), 1), ((1, 0), 9)), (2, 0))
    steps = episode_fields(Episode(Integral("f", (2, 1)), PRIME, "exact", False, (2, 1), (first, second)))["steps"]
    assert steps[0]["terms"] == [["3,1", "5", 1, 0], ["1,2", "-2", 1, 0], ["1,0", "7", 1, 0]]
    assert steps[1]["terms"] == [["1,1", "1", 1, 0], ["1,0", "9", 0, 0]]
    assert (steps[1]["cancelled"], steps[1]["appeared_count"], steps[1]["in_sector"]) == (["1,2"], 1, 1)


def test_what_is_logged_does_not_grow_with_the_run_and_fits_in_messages(tmp_path):
    pipe, name = Pipe(), "family" * 5
    viewer = viewer_events.ViewerEvents(Report(pipe, tmp_path))
    viewer.watch.tell(Progress("sweep", 0, 2, 3, Stats()))
    for number in range(10_000):
        known = SectorKnown(name, number % 5000, masters=(f"{name}{[1] * 30}",) * 20)
        for event in (known, SectorDone(name, number % 5000, number, 0.0), Note(f"{number}"), Weight(9, number)):
            viewer.watch.tell(event)
    for size in [10**4, 10**5, 10**6] * 30:
        plan = Plan((1,), bytes(size), "model", json.dumps([0] * (size // 2)))
        viewer.watch.tell(Lowered(Integral(name, (1,)), "beam", {}, plan))
    viewer.show("export")
    sectors = [sector for event in pipe.logged("sectors") for sector in event["sectors"]]
    assert len(sectors) == viewer_events.MAX_SECTORS and (sectors[7]["episodes"], sectors[7]["done"]) == (5014, True)
    assert len(pipe.logged("note")) == viewer_events.MAX_NOTES
    [weights] = (event["weights"] for event in pipe.logged("weights"))
    assert len(weights) <= viewer_events.WEIGHTS_PER_EVENT + 1 and weights[-1][1:] == [9, 9999]
    assert 0 < sum(len(event["plan"][3]) for event in pipe.logged("lowered")) <= viewer_events.MAX_SCORE_BYTES + 200
    assert max(len(text) for _, text in pipe) + MESSAGE_CHARACTERS < 1 << 20


def test_an_episode_is_written_out_for_its_owner_in_functions(alice, bob, submit, work):
    reduction = submit(strategy="guided")
    work()
    page, log = f"/reductions/{reduction.pk}", log_of(reduction)
    number = min(number for number, event in log.items() if event["type"] == "lowered")
    episode = alice.get(f"{page}/episodes/{number}/").json()
    assert (episode["integral"], episode["rule"][0][:2]) == ("2,1,1,1", ["1,2,1,1", "t/s"])
    assert episode["at"] == ["d=41/7", "s=3", "t=17"]
    graph = alice.get(f"{page}/graph/?family=box&sector=15").json()
    assert (len(graph["vertices"]), len(graph["edges"]), len(graph["legs"])) == (4, 4, 4)
    wrong = ["episodes/1/", "episodes/99999/", "graph/", "graph/?family=box&sector=16", "graph/?family=x&sector=1"]
    assert {alice.get(f"{page}/{path}").status_code for path in wrong} == {404}
    assert {
        bob.get(f"{page}/{path}").status_code for path in (f"episodes/{number}/", "graph/?family=box&sector=15")
    } == {404}
