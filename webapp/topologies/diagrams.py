"""Diagrams, which a page asks for as they come into view."""

from functools import lru_cache

from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render

from sailir_core import api
from sailir_core.api.front_ends import sectors
from webapp.forms import number_in
from webapp.topologies.drawing import draw, laid_out
from webapp.topologies.graph import find_graph
from webapp.topologies.lines import Legs
from webapp.topologies.special_values import towards_point


@lru_cache(8)
def _read(families_yaml: str, kinematics_yaml: str, point: str) -> tuple[api.Topology, Legs]:
    topology = towards_point(api.parse_family(families_yaml, kinematics_yaml), point)[-1]
    return topology, Legs(topology.kinematics)


def diagram(request: HttpRequest, files: tuple[str, str], point: str = "") -> HttpResponse:
    """Of the integral `?of=`. It is empty for a sum, and for lines that form no graph."""
    topology, legs = _read(*files, point)
    try:
        targets = api.parse_targets(request.GET.get("of", "")[:500], topology)
    except api.InputError:
        targets = []
    if len(targets) != 1 or not isinstance(integral := targets[0], api.Integral):
        return HttpResponse()
    family = topology.families[integral.family]
    if not (graph := find_graph(family, integral.sector, legs)):
        return HttpResponse()
    shown = {"name": integral, "propagators": len(graph.edges), "drawing": draw(graph, family.cut, integral.indices)}
    return render(request, "topologies/graph.html", {"family": shown})


def _sector(request: HttpRequest, topology: api.Topology) -> tuple[api.Family, int]:
    family, sector = topology.families.get(request.GET.get("family", "")), number_in(request, "sector")
    if not family or sector is None or sector >> family.size:
        raise Http404("There is no such sector.")
    return family, sector


def sector_is_zero(request: HttpRequest, files: tuple[str, str], point: str) -> HttpResponse:
    """Of `?family=&sector=`."""
    family, sector = _sector(request, _read(*files, point)[0])
    return JsonResponse(sectors(family).is_zero(sector), safe=False)


def sector_graph(request: HttpRequest, files: tuple[str, str], point: str) -> HttpResponse:
    """Of `?family=&sector=`, or null. From it the viewer draws every subsector, by pinching lines."""
    topology, legs = _read(*files, point)
    family, sector = _sector(request, topology)
    if not sector:
        raise Http404("There is no such sector.")
    if not (graph := find_graph(family, sector, legs)):
        return JsonResponse(None, safe=False)
    points = [[round(point.real, 3), round(point.imag, 3)] for point in laid_out(graph).tolist()]
    entries = [(vertex, name) for vertex, name in enumerate(graph.legs) if name]
    return JsonResponse(
        {
            "vertices": points[: len(graph.legs)],
            "edges": [vars(edge) | {"cut": bool(family.cut >> edge.line & 1)} for edge in graph.edges],
            "legs": [
                {"vertex": vertex, "name": name, "tip": tip}
                for (vertex, name), tip in zip(entries, points[len(graph.legs) :], strict=True)
            ],
        }
    )
