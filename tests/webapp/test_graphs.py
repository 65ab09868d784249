"""A drawing is right if its lines carry the family's momenta, conserved at every vertex."""

import pytest

from sailir_core import api
from sailir_core.formats.expression import RationalReader
from sailir_core.formats.momenta import MomentumReader
from webapp.topologies.graph import find_graph, flow_of, is_constraint
from webapp.topologies.lines import Legs

# These have more lines than one diagram with their legs.
REPEATED_LEGS = {"magic_by_list", "kira_magic_relations", "name_by_list", "kira2_conformal", "dy_rrr_3loop_cut"}


def read(folder):
    topology = api.load_family(folder)
    return topology, Legs(topology.kinematics)


def checked_legs(family, sector, legs):
    graph, field, loops = find_graph(family, sector, legs), family.kinematics.field, len(family.loops)
    lines = [line for line in range(family.size) if sector >> line & 1 and not is_constraint(family, line)]
    assert [edge.line for edge in graph.edges] == lines
    assert len(graph.edges) - len(graph.legs) + 1 == loops
    sums = [[field(0)] * len(family.momenta) for _ in graph.legs]
    for edge in graph.edges:
        momentum = flow_of(family, family.lines[edge.line]).momentum
        for vertex, sign in zip(edge.ends, (1, -1), strict=True):
            sums[vertex] = [x + sign * y for x, y in zip(sums[vertex], momentum, strict=True)]
    names = {
        leg: {(loops + i,): x for i, x in enumerate(parts) if x} for leg, parts in legs.kinematics.external.items()
    }
    reader = MomentumReader(RationalReader(field), names, {})
    on_wilson_lines = {vertex for edge in graph.edges if edge.linear for vertex in edge.ends}
    for vertex, (total, name) in enumerate(zip(sums, graph.legs, strict=True)):
        assert not any(total[:loops])
        if vertex in on_wilson_lines:
            continue
        found = {(place,): x for place, x in enumerate(total) if x}
        assert found in ([reader.vector(name), reader.vector(f"-({name})")] if name else [{}])
    return [name for vertex, name in enumerate(graph.legs) if name and vertex not in on_wilson_lines]


def test_every_shared_graph_conserves_momentum_and_has_no_leg_too_many(shared):
    checked = 0
    for path in shared.glob("*/*/config/kinematics.yaml"):
        try:
            topology, legs = read(folder := path.parents[1])
        except api.InputError:
            continue
        for family in topology.families.values():
            for top in family.top_sectors:
                if all(flow_of(family, line) for n, line in enumerate(family.lines) if top >> n & 1):
                    names = checked_legs(family, top, legs)
                    forward = len(set(names)) * 2 == len(names)
                    assert len(names) <= len(family.kinematics.legs) + 1 or forward or folder.name in REPEATED_LEGS
                    checked += 1
    assert checked > 100


@pytest.mark.parametrize("name", ["doublebox", "trianglebox"])
def test_every_non_zero_sector_has_a_graph(name):
    topology, legs = read(api.examples()[name])
    for sector in api.nonzero_sectors(family := topology.families[name]):
        assert 2 <= len(checked_legs(family, sector, legs)) <= len(legs.kinematics.external)


def test_the_factors_of_a_product_meet_where_no_leg_enters():
    topology, legs = read(api.examples()["doublebox"])
    assert sorted(checked_legs(topology.families["doublebox"], 0b0111111, legs)) == ["p1", "p2", "p3", "p4"]
    assert len(checked_legs(topology.families["doublebox"], 0b0101101, legs)) == 2


def test_linear_lines_form_wilson_lines_that_end_in_their_directions():
    topology, legs = read(api.examples()["box"].parent / "training" / "cusp")
    [family] = topology.families.values()
    for sector in api.nonzero_sectors(family):
        checked_legs(family, sector, legs)
    graph = find_graph(family, family.top_sectors[0], legs)
    assert sum(edge.linear for edge in graph.edges) == 4
    assert sorted(filter(None, graph.legs)) == ["v1", "v1,v2", "v2"]
