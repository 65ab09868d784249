import json

import pytest
from asgiref.sync import async_to_sync
from django.contrib.auth.models import User
from django.core.cache import cache
from django.test import Client

from webapp.classifiers.models import ModelVersion
from webapp.jobs.models import Job
from webapp.jobs.runner import perform
from webapp.reductions.models import Reduction
from webapp.topologies.models import Topology


def signed_in(user):
    client = Client()
    client.force_login(user)
    client.user = user
    return client


@pytest.fixture
def installed(db):
    cache.clear()
    Topology.install_examples()
    ModelVersion.install_shipped()


@pytest.fixture
def alice(installed):
    return signed_in(User.objects.create_user("alice", password="correct horse"))


@pytest.fixture
def bob(installed):
    return signed_in(User.objects.create_user("bob"))


@pytest.fixture
def owner(installed):
    return signed_in(User.objects.create_superuser("owner"))


@pytest.fixture
def box(installed):
    return Topology.objects.get(name="box")


@pytest.fixture
def work():
    """Does what a worker does, child processes included, until the queue is empty."""

    def run():
        while job := Job.objects.claim("test-worker"):
            perform(job)

    return run


@pytest.fixture
def submit(alice, box):
    """Posts the submit form. Returns the reduction, or the form if it is refused."""

    def post(client=alice, topology=box, page="reduce", **changes):
        fields = {"targets": "box[2,1,1,1]", "at": "d=41/7,s=3,t=17", "prime": 2**31 - 1, "strategy": "exact"}
        response = client.post(f"/topologies/{topology.pk}/{page}/", fields | {"symmetries": "on"} | changes)
        return Reduction.objects.latest("pk") if response.status_code == 302 else response.context["form"]

    return post


@pytest.fixture
def body():
    @async_to_sync
    async def read(response):
        return b"".join([part async for part in response.streaming_content])

    return read


@pytest.fixture
def terms(alice, body):
    """Each target's terms, from the JSON download."""

    def read(reduction):
        reduction.refresh_from_db()
        assert reduction.state == "done", reduction.error
        result = json.loads(body(alice.get(f"/reductions/{reduction.pk}/download/json/")))
        return {row["target"]: row["terms"] for row in result["reductions"]}

    return read
