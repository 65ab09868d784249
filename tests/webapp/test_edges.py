"""Topologies from their graphs."""

import random

import pytest

from sailir_core import api
from tests.webapp.test_graphs import checked_legs
from webapp.topologies.definition import kira_files
from webapp.topologies.edges import momenta_fields
from webapp.topologies.lines import Legs
from webapp.topologies.models import Topology

DOUBLE_BOX = {"way": "graph", "graph_name": "db", "edges": "1-2\n2-3\n3-4\n4-5\n5-6\n6-1\n3 6", "entries": "1\n2\n4\n5"}


def topology(edges, legs):
    return api.parse_family(*kira_files(momenta_fields("f", edges.replace(";", "\n"), legs.replace(";", "\n"))))


@pytest.mark.parametrize(
    ("edges", "legs", "symbols", "masters"),
    [
        ("1-1, m^2", "", "d m", 1),
        ("a-b, m2; a-b, m2; a-b, m2", "a; b", "d m2 s", 3),
        ("1-2, cut; 1-2, 0, cut; 1-2, cut", "1; 2, q2", "d q2", 1),
        ("1-2; 2-3; 3-1", "1; 2; 3", "d s", 1),
        ("1-2; 2-3; 3-4; 4-1", "1; 2; 3; 4", "d s t", 3),
        ("1-2; 2-3; 3-4; 4-5; 5-1", "1; 2; 3; 4; 5", "d s12 s23 s34 s45 s51", 11),
        (DOUBLE_BOX["edges"], DOUBLE_BOX["entries"], "d s t", 8),
    ],
)
def test_a_graph_has_its_known_number_of_masters(edges, legs, symbols, masters):
    found = topology(edges, legs)
    assert (" ".join(found.kinematics.field.symbols), len(api.masters(found))) == (symbols, masters)


def test_the_routed_momenta_give_back_the_legs_in_any_order_of_the_edges():
    tennis_court = ["1-2", "2-3", "3-4", "4-5", "5-6", "6-7", "7-1", "8-3", "8-5", "8-7"]
    shuffler = random.Random(1)
    for _ in range(5):
        edges = [edge[:: shuffler.choice((1, -1))] for edge in shuffler.sample(tennis_court, 10)]
        files = kira_files(momenta_fields("f", "\n".join(edges), "1\n2\n4\n6"))
        family = api.parse_family(*files).families["f"]
        legs = Legs(family.kinematics)
        assert family.size == 15 and sorted(checked_legs(family, 1023, legs)) == ["p1", "p2", "p3", "p4"]


@pytest.mark.parametrize(
    ("field", "text", "message"),
    [
        ("graph_name", "2 boxes", "letter"),
        ("edges", "1-2\n\n2+3", "Line 3: write a line"),
        ("edges", "1-2\n2-4\n4-5", "at least one loop"),
        ("edges", "1-2\n1-2\n4-5\n4-5", "Line 3: this line is not connected"),
        ("edges", "1-2\n1-2\n2-4\n4-5\n4-5", "Line 3: this line is in no loop"),
        ("edges", DOUBLE_BOX["edges"] + ", m+1", "Line 7: write a squared mass"),
        ("edges", DOUBLE_BOX["edges"] + ", k1", "already in use"),
        ("edges", "1-2\n2-4\n4-5\n\n5-7\n7-1", "carry one momentum"),
        ("entries", "1, 2, 4, 5", "Line 1: write one leg"),
        ("entries", "1\n9", "Line 2: no line ends"),
        ("entries", "1", "from 2 to 9"),
    ],
)
def test_an_error_stands_beside_its_box(alice, field, text, message):
    form = alice.post("/topologies/new/", DOUBLE_BOX | {field: text}).context["form"]
    assert list(form.errors) == [field] and message in form.errors[field][0]


def test_two_legs_have_one_square():
    with pytest.raises(api.InputError, match="entries, line 2: this rule contradicts"):
        topology("1-2; 1-2", "1, a; 2, b")


def test_any_text_gives_a_family_or_an_input_error():
    words, chooser = (
        ["1-2", "2-3", "3-1", "1-1", "2-1", ", m2", ", m^2", ", cut", ", 1/0", ", d", "-", "é"],
        random.Random(2),
    )
    made = 0
    for _ in range(300):
        edges = "".join(
            word if word[0] == "," else f"\n{word}" for word in chooser.choices(words[: chooser.choice((8, 12))], k=5)
        )
        try:
            made += bool(
                kira_files(momenta_fields("f", edges, chooser.choice(["", "1\n2", "1, s\n2\n3", "1\n1\n2\n2"])))
            )
        except api.InputError as error:
            assert error.source in ("edges", "entries")
    assert made


def test_a_drawn_topology_is_edited_as_a_graph_or_by_its_momenta(alice):
    assert len({alice.post("/topologies/new/", DOUBLE_BOX | {"once": "a"}).url for _ in range(2)}) == 1
    mine = Topology.objects.get(owner=alice.user)
    page = alice.get(f"{mine.get_absolute_url()}edit/").context
    assert page["way"] == "graph" and page["form"]["edges"].value() == DOUBLE_BOX["edges"]
    momenta = {field.name: field.value() for field in page["forms"]["momenta"]}
    alice.post(f"{mine.get_absolute_url()}edit/", DOUBLE_BOX | momenta | {"way": "momenta", "unit": "s"})
    page = alice.get(f"{mine.get_absolute_url()}edit/").context
    assert (page["way"], page["topology"].outline["unit"]) == ("momenta", "s")
