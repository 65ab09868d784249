"""`sailir families` with a token. docs/site.md describes it."""

from typing import Any

from django.http import Http404, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404
from django.urls import reverse

from webapp.amplitudes.forms import AmplitudeForm
from webapp.amplitudes.models import Amplitude
from webapp.amplitudes.views import mine
from webapp.forms import UserRequest
from webapp.reductions.json_api import LISTED, Refused, endpoint, fields_of, refused, stored_topology
from webapp.topologies import views as topologies

FIELDS = ("amplitude", "name", "symbols", "loops", "kinematics", "families", "topology", "use_families")


@endpoint("GET", "POST")
def amplitudes(request: UserRequest) -> JsonResponse:
    if request.method == "GET":
        return JsonResponse({"amplitudes": list(mine(request).values("id", "name", "state", "topology")[:LISTED])})
    data = fields_of(request.body, FIELDS, flags=["use_families"])
    if stored := "topology" in data:
        data = {"use_families": True} | data | {"topology": stored_topology(request, data["topology"]).pk}
    if extra := sorted(data.keys() & ({"kinematics", "families"} if stored else {"use_families"})):
        raise Refused(
            {name: ["This does not go with topology." if stored else "This needs topology."] for name in extra}
        )
    form = AmplitudeForm(request.user, data | {"source": "stored" if stored else "typed"})
    if not (job := form.submit(request)):
        raise refused(form)
    return JsonResponse(_describe(job), status=201, headers={"Location": reverse("api-amplitude", args=[job.pk])})


@endpoint("GET", "DELETE")
def amplitude(request: UserRequest, pk: int) -> HttpResponse:
    job = get_object_or_404(mine(request), pk=pk)
    if request.method == "GET":
        return JsonResponse(_describe(job))
    job.discard()
    return HttpResponse(status=204)


@endpoint("GET")
def folder(request: UserRequest, pk: int) -> HttpResponse:
    if not (topology := get_object_or_404(mine(request), pk=pk).topology_id):
        raise Http404
    return topologies.export(request, topology)


def _describe(job: Amplitude) -> dict[str, Any]:
    return {
        "id": job.pk,
        "name": job.name,
        "state": job.state,
        "error": job.error or None,
        "topology": job.topology_id,
        "summary": job.summary,
        "folder": job.topology_id and reverse("api-amplitude-folder", args=[job.pk]),
        "page": job.get_absolute_url(),
    }
