from contextlib import suppress

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.db import IntegrityError
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from webapp.archives import archive, config_files
from webapp.forms import UserRequest
from webapp.topologies.forms import FieldsForm, KiraForm
from webapp.topologies.models import Survey, Topology


def visible(request: UserRequest, pk: int) -> Topology:
    return get_object_or_404(Topology.objects.visible_to(request.user), pk=pk)


def gallery(request: UserRequest) -> HttpResponse:
    examples = sorted(Topology.objects.filter(owner=None), key=lambda t: len(t.outline["families"][0]["lines"]))
    own = Topology.objects.filter(owner=request.user).order_by("-changed")
    return render(request, "topologies/gallery.html", {"examples": examples, "own": own})


def detail(request: UserRequest, pk: int) -> HttpResponse:
    topology = visible(request, pk)
    return render(request, "topologies/detail.html", {"topology": topology, "survey": _survey(topology)})


def survey(request: UserRequest, pk: int) -> HttpResponse:
    """The part of the page that a worker fills in. A POST stops the work, or starts it again."""
    topology = visible(request, pk)
    if request.method != "POST":
        return render(request, "topologies/survey.html", {"topology": topology, "survey": _survey(topology)})
    if (job := _survey(topology)) and job.unfinished:
        job.cancel()
    elif job and job.state != job.State.DONE:
        job.delete()
    return redirect(topology)


def _survey(topology: Topology) -> Survey | None:
    """Starts on the first look. There is none while the owner's queue is full."""
    surveys = Survey.objects.filter(topology=topology)
    if not surveys.exists():
        with suppress(IntegrityError, ValidationError):
            job = Survey(owner=topology.owner, topology=topology)
            job.files = topology.files
            job.submit()
    return surveys.first()


def edit(request: UserRequest, pk: int | None = None, kira: bool = False) -> HttpResponse:
    """Defines a topology, changes one, or with `?copy=` starts from another."""
    topology = get_object_or_404(Topology, owner=request.user, pk=pk) if pk else Topology(owner=request.user)
    copied = request.GET.get("copy", "")
    source = visible(request, int(copied[:18])) if copied.isdecimal() else topology
    kira = kira or (source.pk is not None and source.fields is None)
    as_files = {"name": source.name, "families": source.families_yaml, "kinematics": source.kinematics_yaml}
    data = (request.POST, request.FILES) if request.method == "POST" else ()
    form = KiraForm(*data, initial=as_files) if kira else FieldsForm(*data, initial=source.fields)
    if form.is_valid() and "complete" not in request.POST:
        files = form.cleaned_data.pop("files")
        topology.name = form.cleaned_data["name" if kira else "family"][:100]
        topology.fields = None if kira else form.cleaned_data
        topology.define(*files)
        return redirect(topology)
    return render(request, "topologies/edit.html", {"form": form, "topology": topology, "kira": kira})


@require_POST
def delete(request: UserRequest, pk: int) -> HttpResponse:
    get_object_or_404(Topology, owner=request.user, pk=pk).delete()
    messages.success(request, "The topology is deleted. Its reductions are kept.")
    return redirect("home")


def export(request: UserRequest, pk: int) -> HttpResponse:
    topology = visible(request, pk)
    return archive(topology.name, config_files(*topology.files))
