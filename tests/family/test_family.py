from random import Random

import pytest

from sailir_core import api
from sailir_core.family.identities import identities
from sailir_core.family.integral import corner_of
from sailir_core.family.order import Order
from sailir_core.family.sectors import sectors
from tests.plain import RandomFamily, laporta, point_of


def test_the_triangleboxs_identities_and_zero_sectors_are_the_papers(family):
    trianglebox = family("trianglebox")
    shifts = [len({term.shifted((0,) * 7) for term in identity.terms}) for identity in identities(trianglebox)]
    assert sorted(shifts) == [7, 7, 12, 12, 13, 14, 14, 14, 16]
    assert sum(map(sectors(trianglebox).is_zero, range(1, 64))) == 40


@pytest.mark.parametrize("seed", range(8))
def test_a_sector_is_zero_just_when_its_identities_say_that_its_corner_is(seed):
    topology = RandomFamily(seed).topology()
    [family] = topology.families.values()
    corners = {sector: corner_of(sector, family.size) for sector in range(1, family.top_sectors[0] + 1)}
    reduced = laporta(family, point_of(topology), corners.values(), 1, 1)
    assert {s for s, corner in corners.items() if not reduced[corner]} == set(filter(sectors(family).is_zero, corners))


@pytest.mark.parametrize(
    ("folder", "name", "count"),
    [("double_pentagon", "doublePentagon", 466), ("kira_prop2L", "b1", 24), ("kira_prop2L", "b2", 14)],
)
def test_as_many_zero_sectors_as_kira_finds(shared, folder, name, count):
    family = api.load_family(shared / "public" / folder).families[name]
    assert sum(map(sectors(family).is_zero, range(1 << family.size))) == count


def test_every_public_family_loads_but_the_inconsistent_one(shared):
    for folder in filter(lambda path: path.is_dir(), (shared / "public").iterdir()):
        if folder.name == "toybox_inconsistent":
            with pytest.raises(api.InputError, match=r"4 .*3|3 .*4"):
                api.load_family(folder)
            continue
        for family in api.load_family(folder).families.values():
            loops, legs = len(family.loops), len(family.kinematics.legs)
            assert len(identities(family)) == loops * (loops + legs) + legs * (legs - 1) // 2


def test_an_order_is_total_and_puts_subsectors_first():
    random = Random(0)
    integrals = {tuple(random.randint(-2, 3) for _ in range(4)) for _ in range(300)}
    for order in (Order.plain(4), Order.along(range(4), 0b0011, 0b1000)):
        assert len(set(map(order.key, integrals))) == len(integrals)
        assert order.key((9, 0, -9, -9)) < order.key((1, 1, 0, 0)) < order.key((1, 1, 0, -9)) < order.key((2, 1, 0, 0))
    assert order.key((1, 1, 0, -1)) < order.key((1, 1, 0, -2)) < order.key((1, 1, -1, 0)) < order.key((1, 1, 0, -3))
