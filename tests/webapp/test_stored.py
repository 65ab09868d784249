"""A database of the first release must open in every later one."""

import sqlite3
from pathlib import Path
from urllib.request import Request

from django.core.management import call_command

from tests.webapp.stack import Site, until

SAMPLE = Path(__file__).with_name("database_v1.sql")
TOKEN = "the token of the sample"  # the dump holds its digest


def test_the_migrations_match_the_models(db):
    call_command("makemigrations", "--check", "--dry-run", verbosity=0)


def test_a_stored_reduction_can_still_be_watched_read_and_exported(tmp_path):
    (tmp_path / "site").mkdir(mode=0o700)
    database = sqlite3.connect(tmp_path / "site" / "site.sqlite3")
    database.executescript(SAMPLE.read_text())
    database.close()
    with Site(tmp_path) as site:
        site.sign_in().token = TOKEN
        assert site.answer(1)[0]["terms"]["box[1,1,1,1]"] == "-(d-5)/s"
        assert "-(d-5)/s" in site.opener.open(f"{site.url}/reductions/1/results/").read().decode()
        assert any(event["type"] == "episode" and event["steps"] for event in site.watch(1)[0])
        site.api("reductions/1/export/mathematica", {})
        address = until(lambda: site.api("reductions/1")["downloads"].get("mathematica"))
        request = Request(site.url + address, headers={"Authorization": f"Bearer {TOKEN}"})
        assert "box[1,1,1,1]*(-(d-5)/s)" in site.opener.open(request).read().decode()
