import json

import pytest
from django.test import Client

from webapp import limits
from webapp.accounts.models import Token

BOX = {"topology": "box", "targets": ["box[2,1,1,1]"], "at": "d=8,s=3,t=17", "prime": 1009, "strategy": "exact"}


@pytest.fixture
def script(alice):
    secret = alice.post("/account/", {"action": "token", "name": "script"}).context["secret"]
    return Client(enforce_csrf_checks=True, headers={"Authorization": f"Bearer {secret}"})


def post(client, fields):
    return client.post("/api/v1/reductions", fields, content_type="application/json")


@pytest.mark.parametrize("source", ["name", "id", "files"])
def test_submit_poll_download(script, box, work, body, source):
    files = {"topology": None, "families": box.families_yaml, "kinematics": box.kinematics_yaml}
    address = post(script, BOX | {"name": {}, "id": {"topology": box.pk}, "files": files}[source])["Location"]
    assert script.get(address).json()["downloads"] == {}
    work()
    result = json.loads(body(script.get(script.get(address).json()["downloads"]["json"])))
    assert int(result["reductions"][0]["terms"]["box[1,1,1,1]"]) == 1008  # -(d-5)/s
    assert script.delete(address).status_code == 204 and script.get(address).status_code == 404


def test_cancel_and_a_full_queue(script, monkeypatch):
    monkeypatch.setattr(limits, "MAX_QUEUED", 1)
    address = post(script, BOX)["Location"]
    assert post(script, BOX).status_code == 429
    assert script.post(f"{address}/cancel").json()["state"] == "cancelled"


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("symetries", False),
        ("symmetries", "no"),
        ("prime", 1009.5),
        ("prime", 1010),
        ("targets", [[2, 1, 1, 1]]),
        ("targets", "box[1]"),
        ("targets", "box[1,1,1,1] # \ud800"),
        ("topology", "nothing"),
        ("topology", 10**30),
        ("model", 10**30),
        ("model", "\0"),
        ("job_lists", {"a": "b"}),
    ],
)
def test_a_wrong_field_is_refused_by_name(script, field, value):
    response = post(script, BOX | {field: value})
    assert (response.status_code, list(response.json()["errors"])) == (400, [field])


@pytest.mark.parametrize("text", ["", "[]", "{", "[" * 100_000, b"\xff"], ids=range(5))
def test_a_body_that_is_no_object_is_refused(script, text):
    assert post(script, text).status_code == 400


def test_only_a_live_token_of_an_active_user_counts(alice, script):
    assert alice.get("/api/v1/reductions").status_code == 401
    assert script.get("/reductions/").status_code == 302
    for active, status in ((False, 401), (True, 200)):
        alice.user.is_active = active
        alice.user.save()
        assert script.get("/api/v1/reductions").status_code == status
    alice.post(f"/account/tokens/{Token.objects.get().pk}/revoke/")
    assert script.get("/api/v1/reductions").status_code == 401


@pytest.mark.parametrize("address", ["", "v2/x", "v1/reductions/", "v1/reductions/x", "v1/reductions/" + "9" * 30])
def test_a_bad_address_is_answered_in_json(script, address):
    for send in (script.get, script.post, Client().get):
        response = send(f"/api/{address}")
        assert (response.status_code, list(response.json()["errors"])) == (404, ["request"])


def test_a_run_has_a_title_and_a_model_from_the_list(script):
    (model,) = script.get("/api/v1/models").json()["models"]
    assert model["default"] and model["strategies"] == ["guided", "beam", "paper"]
    run = post(script, BOX | {"title": "check", "strategy": "beam", "model": model["id"]}).json()
    assert (run["title"], run["model"]) == ("check", model["checksum"])
    assert script.get("/api/v1/reductions").json()["reductions"][0]["at"] == BOX["at"]
