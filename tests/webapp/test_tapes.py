"""A run's tape, as a download."""

from fractions import Fraction

import pytest

from sailir_core import api
from tests.webapp.test_json_api import BOX, post
from tests.webapp.test_json_api import script as script


def coefficient(path, **point):
    tape = api.Tape.load(path)
    assert tape.symbols == tuple(point)
    return dict(zip((str(master) for _, master in tape.coefficients), tape.evaluate([point], 1009)[0], strict=True))


def test_the_tape_of_a_symbolic_run_keeps_its_values(alice, bob, submit, work, body, tmp_path):
    run = submit(at="s=3", prime="", tape="on")
    work()
    address = f"/reductions/{run.pk}/download/tape/"
    assert bob.get(address).status_code == 404
    assert address in alice.get(f"/reductions/{run.pk}/results/").text
    response = alice.get(address)
    assert response["Content-Disposition"].endswith(f'box-{run.pk}.tape"')
    (tmp_path / "tape").write_bytes(body(response))
    assert coefficient(tmp_path / "tape", d=8, t=Fraction(1, 2))["box[1,1,1,1]"] == 1008  # -(d-5)/s


def test_a_script_gets_a_tape_for_the_price_of_one_point(script, work, body, tmp_path):
    address = post(script, BOX | {"at": None, "points": "d=7,s=1,t=2", "tape": True})["Location"]
    work()
    (tmp_path / "tape").write_bytes(body(script.get(script.get(address).json()["downloads"]["tape"])))
    assert coefficient(tmp_path / "tape", d=11, s=2, t=5)["box[1,1,1,1]"] == 1006


def test_a_result_stands_if_no_tape_can_hold_it(alice, submit, work, terms):
    run = submit(targets="x = CF*box[2,1,1,1];", symbols="CF", at="", prime="", tape="on")
    work()
    assert terms(run)["x"] and "tape" not in run.downloads()
    assert "There is no tape" in alice.get(f"/reductions/{run.pk}/results/").text


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({}, "nothing open"),
        ({"at": "t=-s", "prime": ""}, "only numbers"),
        ({"at": "", "prime": "", "expand": 0}, "series"),
    ],
)
def test_what_can_have_no_tape_is_refused_at_once(submit, fields, reason):
    assert reason in submit(tape="on", **fields).errors["tape"][0]
