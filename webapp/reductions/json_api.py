"""Submit, poll and download with a token. docs/site.md describes it."""

import json
import logging
from collections.abc import Callable, Collection
from functools import wraps
from typing import Any

from django import forms
from django.contrib.auth.decorators import login_not_required
from django.http import Http404, HttpResponse, HttpResponseBase, JsonResponse
from django.shortcuts import get_object_or_404
from django.urls import reverse
from django.views.decorators.csrf import csrf_exempt

from webapp.accounts.models import Token
from webapp.classifiers.models import ModelVersion
from webapp.forms import UserRequest
from webapp.reductions import views
from webapp.reductions.forms import ReductionForm
from webapp.reductions.models import Reduction
from webapp.topologies.forms import KiraForm
from webapp.topologies.models import Topology
from webapp.topologies.outline import outline

View = Callable[..., HttpResponseBase]
LISTED = 100
FLAGS = ("symmetries", "fresh_book", "keep_scale", "certificate", "tape")
SOURCES = ("topology", "families", "kinematics")


class Refused(Exception):
    def __init__(self, errors: dict[str, list[str]], status: int = 400) -> None:
        self.errors, self.status = errors, status


def endpoint(*methods: str) -> Callable[[View], View]:
    """Only a token counts here, never a cookie, which is why no CSRF token is needed."""

    def decorate(view: View) -> View:
        @wraps(view)
        def checked(request: UserRequest, **arguments: Any) -> HttpResponseBase:
            scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
            if scheme.lower() != "bearer" or not (user := Token.holder(secret.strip())):
                return _refusal("Send a token: Authorization: Bearer TOKEN", 401, {"WWW-Authenticate": "Bearer"})
            if request.method not in methods:
                return _refusal(f"Use {' or '.join(methods)}.", 405, {"Allow": ", ".join(methods)})
            request.user = user
            try:
                return view(request, **arguments)
            except Http404:
                return _refusal("Not found.", 404)
            except Refused as error:
                return JsonResponse({"errors": error.errors}, status=error.status)
            except Exception:
                logging.getLogger("django.request").exception("The API failed at %s", request.path)
                return _refusal("The site could not answer. Its log says why.", 500)

        return login_not_required(csrf_exempt(checked))

    return decorate


def _refusal(reason: str, status: int, headers: dict[str, str] | None = None) -> JsonResponse:
    return JsonResponse({"errors": {"request": [reason]}}, status=status, headers=headers)


def refused(form: forms.BaseForm) -> Refused:
    errors = {"request" if name == "__all__" else name: list(map(str, found)) for name, found in form.errors.items()}
    return Refused(errors, 429 if form.has_error("__all__", "queue_full") else 400)


@login_not_required
@csrf_exempt
def nowhere(request: UserRequest) -> JsonResponse:
    return _refusal("There is no such address. Those of the API start with /api/v1/ and end without a slash.", 404)


@endpoint("GET")
def models(request: UserRequest) -> JsonResponse:
    return JsonResponse({"models": [_describe_model(version) for version in ModelVersion.objects.offered()]})


def _describe_model(version: ModelVersion) -> dict[str, Any]:
    return {
        "id": version.pk,
        "name": version.name,
        "checksum": version.checksum,
        "default": version.is_default,
        "families": version.families,
        "strategies": ["paper"] if version.tied_to else ["guided", "beam", "paper"],
    }


@endpoint("GET")
def topologies(request: UserRequest) -> JsonResponse:
    found = Topology.objects.visible_to(request.user).order_by("pk").values_list("pk", "name", "owner")
    return JsonResponse({"topologies": [{"id": pk, "name": name, "example": not owner} for pk, name, owner in found]})


@endpoint("GET", "POST")
def reductions(request: UserRequest) -> JsonResponse:
    if request.method == "GET":
        latest = views.mine(request).values("id", "name", "title", "at", "expand", "prime", "state", "created")
        return JsonResponse({"reductions": list(latest[:LISTED])})
    data: dict[str, Any] = {"symmetries": True, "strategy": Reduction.Strategy.GUIDED}
    data |= fields_of(request.body, (*Reduction.CHOICES, *SOURCES), FLAGS)
    mode = "derive" if "derive_by" in data else "job" if "job_file" in data else "targets"
    topology = _topology(request, data)
    if mode == Reduction.Mode.TARGETS:
        data.setdefault("targets", topology.sample_targets)
    form = ReductionForm(request.user, topology, mode, data)
    if extra := sorted(data.keys() & form.unused):
        source = {"derive": "derive_by", "job": "job_file"}.get(mode, "targets")
        raise Refused({name: [f"This does not go with {source}."] for name in extra})
    if not (reduction := form.submit(request)):
        raise refused(form)
    location = {"Location": reverse("api-reduction", args=[reduction.pk])}
    return JsonResponse(_describe(reduction), status=201, headers=location)


@endpoint("GET", "DELETE")
def reduction(request: UserRequest, pk: int) -> HttpResponse:
    found = get_object_or_404(views.mine(request), pk=pk)
    if request.method == "GET":
        return JsonResponse(_describe(found))
    found.discard()
    return HttpResponse(status=204)


@endpoint("POST")
def cancel(request: UserRequest, pk: int) -> JsonResponse:
    views.own(request, pk).cancel()
    return JsonResponse(_describe(views.own(request, pk)))


@endpoint("POST")
def export(request: UserRequest, pk: int, name: str) -> JsonResponse:
    try:
        return JsonResponse(_describe(views.ask_for(request, pk, name)), status=202)
    except forms.ValidationError as error:
        raise Refused({"request": error.messages}, 429) from None


download = endpoint("GET")(views.download)


def fields_of(body: bytes, names: Collection[str], flags: Collection[str]) -> dict[str, Any]:
    """The request as the form's fields. An unknown key or a wrong type is refused, never skipped."""
    try:
        given = json.loads(body)
    except (ValueError, RecursionError):
        given = None
    if not isinstance(given, dict):
        raise Refused({"request": ["The body must be a JSON object."]})
    data: dict[str, Any] = {}
    for name, value in given.items():
        if name not in names:
            raise Refused({name[:100]: ["There is no such field."]})
        if name == "targets" and isinstance(value, list) and all(isinstance(entry, str) for entry in value):
            value = "\n".join(value)
        if name == "job_lists" and isinstance(value, dict):
            value = json.dumps(value, ensure_ascii=False)
        if value is None:
            continue
        if type(value) not in ((bool,) if name in flags else (str, int)):
            raise Refused({name: ["Give true or false." if name in flags else "Give a string or a whole number."]})
        if isinstance(value, str) and any("\ud800" <= letter <= "\udfff" for letter in set(value)):
            raise Refused({name: ["This is not Unicode text."]})
        data[name] = value
    return data


def stored_topology(request: UserRequest, key: int | str) -> Topology:
    found = Topology.objects.visible_to(request.user)
    found = found.filter(pk=key) if isinstance(key, int) else found.filter(name=key.replace("\0", " "))
    if len(found) != 1:
        raise Refused({"topology": ["Several have this name: give the id." if found else "There is no such one."]})
    return found[0]


def _topology(request: UserRequest, data: dict[str, Any]) -> Topology:
    if ("topology" in data) == ("families" in data or "kinematics" in data):
        raise Refused({"topology": ["Give either topology, or families and kinematics."]})
    if "topology" in data:
        return stored_topology(request, data["topology"])
    form = KiraForm({name: data.get(name) for name in ("families", "kinematics")})
    if not form.is_valid():
        raise refused(form)
    families, kinematics = files = form.cleaned_data["files"]
    return Topology(
        name=form.cleaned_data["name"], families_yaml=families, kinematics_yaml=kinematics, outline=outline(*files)
    )


def _describe(reduction: Reduction) -> dict[str, Any]:
    return {
        "id": reduction.pk,
        "name": reduction.name,
        "title": reduction.title,
        "at": reduction.at,
        "expand": reduction.expand,
        "prime": reduction.prime,
        "state": reduction.state,
        "error": reduction.error or None,
        "created": reduction.created,
        "progress": reduction.progress,
        "model": reduction.model.checksum if reduction.model else None,
        "summary": reduction.summary,
        "page": reduction.get_absolute_url(),
        "downloads": {name: reverse("api-download", args=[reduction.pk, name]) for name in reduction.downloads()},
        "on_request": {
            name: job and {"state": job.state, "error": job.error or None}
            for name, job in reduction.on_request().items()
        },
    }
