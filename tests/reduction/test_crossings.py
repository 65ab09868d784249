"""Families that are crossings of each other give the rules that each would by itself."""

import random
from fractions import Fraction
from functools import partial

import pytest

from sailir_core import api
from sailir_core.api.reducing import fixed_values, run
from sailir_core.arithmetic.rational import Field
from sailir_core.family.crossings import Crossing, crossings
from sailir_core.family.sectors import sectors
from sailir_core.formats.expression import RationalReader
from sailir_core.reduction import crossed_coefficients, crossed_families
from sailir_core.reduction.crossed_coefficients import CrossedCoefficients
from sailir_core.reduction.exact_coefficients import exact_coefficients, unconfirmed_coefficients
from tests import crossed_families as given
from tests.crossed_families import BOX, FIVE, FOUR, NONPLANAR, PENTAGON, PLANAR, crossed, topology_of


def orders(lines, *some):
    return {f"x{order}": crossed(lines, order) for order in some}


def targets_of(topology, dots=1, rank=2):
    heights = dict.fromkeys([(dots, 0), (0, 0), (0, rank)])
    return [target for height in heights for target in given.on_top(topology, *height)]


@pytest.fixture
def compared(monkeypatch):
    """Checks that crossings change no rule. Gives the families whose own targets were rebuilt from samples."""

    def compare(topology, targets=None, **options):
        targets, rebuilt = targets or targets_of(topology), set()
        options = api.Options(strategy="exact", **options)

        def counted(solve, problem, *rest):
            rebuilt.update(getattr(t, "family", "a sum") for t in problem.targets if not str(t).startswith("("))
            return solve(problem, *rest)

        def work(problem):
            at = fixed_values(topology, options)
            assert CrossedCoefficients(problem, at).solve() == (expected := exact_coefficients(problem, at))
            assert any(expected)

        for name in ("exact_coefficients", "unconfirmed_coefficients"):
            monkeypatch.setattr(crossed_coefficients, name, partial(counted, getattr(crossed_coefficients, name)))
        run(work, topology, targets, options, None)
        return rebuilt

    return compare


BOXES = orders(BOX, "1234", "1324", "2134")
MASSIVE_BOX = "k:m k+p1:m k+p1+p2:m k-p4:m |"
SQUARED = 4, "s t m", "p1=0 p2=0 p3=m^2 p4=m^2 p1+p2=s p2+p3=t"
HALVES = 4, "s t m", "p1=0 p2=0 p3=0 p4=m p1+p2=3*s/2+t p2+p3=t/5-m"


@pytest.mark.parametrize(
    ("kinematics", "families"),
    [
        (FOUR, orders(NONPLANAR, "1234", "2134", "4132")),
        (given.ONE_MASSIVE_LEG, orders(PLANAR, "1234", "2314")),
        (given.TWO_MASSIVE_LEGS, orders(BOX, "1234", "2134", "1243", "4321")),
        (given.MASSIVE_LINES, orders(MASSIVE_BOX, "1234", "1324", "1243")),
        (SQUARED, orders(BOX, "1234", "2134")),
        (HALVES, BOXES),
        (FOUR, {"plain": BOX, "scaled": "-k^2 3*(k+p1)^2 (k+p1+p3)^2/2 k-p4 |"}),
        (FIVE, orders(PENTAGON, "12345", "13524", "52341")),
    ],
)
def test_only_the_first_family_is_rebuilt(compared, monkeypatch, kinematics, families):
    monkeypatch.setattr(crossed_coefficients, "MAX_RATIOS", 4)
    assert compared(topology_of(kinematics, families)) == {next(iter(families))}


@pytest.mark.parametrize("seed", range(3))
def test_routing_and_the_order_of_lines_do_not_matter(compared, seed):
    chance = random.Random(seed)
    lines, numerators = (part.split() for part in crossed(PLANAR, chance.sample("1234", 4)).split("|"))
    k, other = chance.choice([("l+p2", "k"), ("k+l-p4", "l"), ("p1-k", "p3-l")])
    moved = [line.translate({ord("k"): f"({k})", ord("l"): f"({other})"}) for line in chance.sample(lines, 7)]
    moved += ["|", *(line.translate({ord("k"): f"({k})", ord("l"): f"({other})"}) for line in numerators[::-1])]
    assert compared(topology_of(FOUR, {"first": PLANAR, "second": " ".join(moved)})) == {"first"}


@pytest.mark.parametrize(
    ("unit", "at", "rebuilt"),
    [
        ("s", {}, {"x1234"}),
        ("m", {"d": Fraction(41, 7)}, {"x1234"}),
        (None, {"t": Fraction(-3, 2), "m": 0}, {"x1234"}),
        ("m", {"s": 5}, {"x1234", "x1324"}),
        (None, {"s": 2, "t": 7}, {"x1234", "x1324", "x2134"}),
        (None, {"d": 5}, {"x1234"}),
    ],
)
def test_values_share_the_crossings_that_leave_them_alone(compared, unit, at, rebuilt):
    assert compared(topology_of(given.ONE_MASSIVE_LEG, BOXES, unit), at=at) == rebuilt


def test_families_with_many_scales_are_rebuilt_by_themselves(compared):
    topology = topology_of(given.TWO_MASSIVE_LEGS, orders(BOX, "1234", "2134"))
    assert compared(topology) == {"x1234", "x2134"}


def test_cut_lines_must_go_onto_cut_lines(compared):
    families = orders(MASSIVE_BOX, "1234", "1324", "2134")
    topology = topology_of(given.MASSIVE_LINES, families, cuts={"x1234": [1, 3], "x1324": [2, 4], "x2134": [1]})
    assert compared(topology) == {"x1234", "x2134"}


def test_sums_and_targets_outside_the_originals_sectors_are_reduced_by_themselves(compared):
    topology = topology_of(FOUR, BOXES)
    text = "x1234[2,0,1,0] x1234[1,1,1,0] x1234[1,2,1,-1] x1324[1,-2,1,2] x2134[2,1,1,1]"
    assert compared(topology, api.parse_targets(text, topology)) == {"x1234", "x2134"}
    mixed = api.parse_targets("A = s*x1234[2,1,1,1] + t*x1324[1,1,2,1] - x2134[1,1,1,-1];", topology)
    assert compared(topology, targets_of(topology) + mixed) == {"x1234", "a sum"}


def test_preferred_masters_of_any_family_stay(compared):
    topology = topology_of(FOUR, BOXES)
    text = "A = s*t*x1234[1,1,1,1] + x2134[2,0,1,0]/(s-t);\nx1324[2,1,1,1]\nx2134[0,2,0,1]"
    assert compared(topology, preferred=api.parse_targets(text, topology)) == {"x1234"}


def test_masters_that_are_set_to_zero_are_so_in_their_own_family_alone(compared):
    topology = topology_of(FOUR, BOXES)
    assert compared(topology, vanishing=api.parse_targets("x1234[1,1,1,1]", topology)) == {*BOXES}


def test_a_false_crossing_is_not_confirmed(compared, monkeypatch):
    def doubled(*families):
        for renaming, invariants in crossings(*families):
            yield Crossing(renaming, {name: 2 * value for name, value in invariants.items()})

    monkeypatch.setattr(crossed_families, "crossings", doubled)
    assert compared(topology_of(FOUR, BOXES)) == {*BOXES}


@pytest.mark.parametrize("row", [0, -1])  # a target, and the image of a master
def test_a_term_that_the_originals_tape_has_lost_is_noticed(compared, monkeypatch, row):
    def spoiled(*arguments):
        solved = unconfirmed_coefficients(*arguments)
        [terms for terms in solved if terms][row].popitem()
        return solved

    monkeypatch.setattr(crossed_coefficients, "unconfirmed_coefficients", spoiled)
    assert compared(topology_of(FOUR, BOXES)) == {*BOXES}


def test_the_results_may_have_further_symbols():
    topology = topology_of(FOUR, BOXES, "s")
    field = Field([*topology.kinematics.field.symbols, "eps"])
    at = {"d": 4 - 2 * field.symbol("eps"), "s": Fraction(1)}

    def work(problem):
        coefficients = CrossedCoefficients(problem, at, field)
        found = coefficients._confirmed(coefficients._rules(coefficients.families.found))
        assert [found[target] for target in problem.targets] == exact_coefficients(problem, at, field)

    run(work, topology, targets_of(topology), api.Options(strategy="exact"), None)


@pytest.mark.parametrize(
    ("kinematics", "first", "second"),
    [
        (given.ONE_MASSIVE_LEG, PLANAR, PLANAR.replace("| k-p4", "| k+p3")),
        (given.TWO_MASSIVE_LEGS, BOX, crossed(BOX, "1324")),
        (given.MASSIVE_LINES, MASSIVE_BOX, BOX),
        ((4, "s", "p1=0 p2=0 p3=0 p4=0 p1+p2=3 p2+p3=5"), BOX, crossed(BOX, "1324")),
        ((4, "s t", "p1=0 p2=0 p3=0 p4=0 p1+p2=s p2+p3=s/t"), BOX, crossed(BOX, "1324")),
    ],
)
def test_other_families_are_no_crossings(kinematics, first, second):
    assert not list(crossings(*topology_of(kinematics, {"first": first, "second": second}).families.values()))


def crossed_masters(topology):
    def work(problem):
        return CrossedCoefficients(problem, {}).families.crossed_masters(masters := problem.basis.masters()), masters

    return run(work, topology, targets_of(topology, 0, 0), api.Options(strategy="exact"), None)


def test_the_boxes_have_two_masters_up_to_crossing():
    found, masters = crossed_masters(topology_of(FOUR, BOXES))
    assert len(masters) == 6
    assert [(str(master), str(original), invariants) for master, original, invariants in found] == [
        ("x2134[1,1,1,1]", "x1234[1,1,1,1]", {"t": "-s-t"}),
        ("x1324[1,1,1,1]", "x1234[1,1,1,1]", {"s": "-s-t"}),
        ("x1324[1,0,1,0]", "x1234[1,0,1,0]", {"s": "-s-t"}),
        ("x1234[0,1,0,1]", "x1234[1,0,1,0]", {"s": "t"}),
    ]


def test_a_crossed_master_has_the_polynomial_of_its_original_with_the_invariants_changed():
    """Without dots or numerators, U + F is all that an integral depends on."""
    topology = topology_of(FIVE, orders(PENTAGON, "12345", "13524", "21345", "52341"))
    kinematics, (found, masters) = topology.kinematics, crossed_masters(topology)
    assert len(masters) - len(found) == 3  # the bubble, the box and the pentagon
    values = {name: Fraction(7**n) for n, name in enumerate(kinematics.dimensions, 1)}
    reader = RationalReader(kinematics.field)

    def coefficients(master, at):
        special = topology.specialised(at).changed(seed=0)
        polynomial = sectors(special.families[master.family])
        return sorted(polynomial.coefficients[polynomial.monomials(master.sector)])

    for master, original, invariants in found:
        moved = {name: reader.evaluate(text).substituted(values).number() for name, text in invariants.items()}
        assert coefficients(master, values) == coefficients(original, values | moved)
