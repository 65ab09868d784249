"""Families that are written in unusual ways, against the same integrals written plainly."""

from fractions import Fraction
from math import prod

import pytest

from sailir_core import api
from tests.plain import RandomFamily, options_at, point_of

EXACT = api.Options(strategy="exact")
OUR_NUMBERS = [2**61 - 1, 2**31 - 1, 562949952372707, 562949951324117]  # primes that were once fixed in the code


def topology_of(families, rules="[[p, p], s]", legs="p", loops="k"):
    listed = (f"{{name: {name}, loop_momenta: [{loops}], {keys}}}" for name, keys in families.items())
    return api.parse_family(
        f"integralfamilies: [{', '.join(listed)}]",
        f"kinematics: {{incoming_momenta: [{legs}], kinematic_invariants: [[s, 2], [m2, 2]], "
        f"scalarproduct_rules: [{rules}]}}",
    )


def certified(topology, text, folder, options=EXACT):
    result = api.reduce(topology, api.parse_targets(text, topology), options)
    api.certificate(topology, result, options, folder / "proof")
    assert api.verify(folder / "proof", topology).valid
    return [{str(master): c for master, c in reduction.terms.items()} for reduction in result.reductions]


@pytest.mark.parametrize("number", OUR_NUMBERS)
@pytest.mark.parametrize("prime", [None, 1_000_003])
def test_no_number_of_a_user_vanishes_at_a_prime_of_ours(topology, tmp_path, number, prime):
    bubble = topology("bubble")
    number *= bubble.kinematics.generic_point.prime
    at = {"d": Fraction(41, 7), "s": Fraction(1), "m2": Fraction(3 * number)} if prime else {}
    options = api.Options(at, prime, strategy="exact")

    def times(terms, factor):
        return {
            m: c * factor.numerator * pow(factor.denominator, -1, prime) % prime if prime else c * factor
            for m, c in terms.items()
        }

    text = f"bubble[2,1] x = {number}*bubble[2,1]; y = 1/{number}*bubble[2,1];".replace(" x", "\nx")
    plain, multiple, fraction = certified(bubble, text, tmp_path, options)
    assert len(plain) == 2
    assert (multiple, fraction) == (times(plain, Fraction(number)), times(plain, Fraction(1, number)))

    preferred = api.parse_preferred(f"x = {number}*bubble[1,1];", bubble)
    [terms] = certified(bubble, "bubble[2,1]", tmp_path, api.Options(at, prime, preferred=preferred, strategy="exact"))
    assert terms["x"] == times(plain, Fraction(1, number))["bubble[1,1]"]


@pytest.mark.parametrize("number", OUR_NUMBERS)
@pytest.mark.parametrize("strategy", ["exact", "guided"])
def test_nor_does_a_number_in_the_family(number, strategy):
    heavy = topology_of({"b": f'propagators: [[k, "{number}*m2"], [k+p, "m2/{number}"]]'})
    d, m2 = map(heavy.kinematics.field.symbol, ("d", "m2"))
    result = api.reduce(heavy, api.parse_targets("b[2,0] b[0,2]", heavy), api.Options(strategy=strategy))
    assert [[*r.terms.values()] for r in result.reductions] == [
        [(d - 2) / (2 * number * m2)],
        [(d - 2) * number / (2 * m2)],
    ]


@pytest.mark.parametrize("factors", [("-1", "-1", "-1"), ("1", "-1", "4"), ("1/3", "1/m2", "-2")])
def test_a_quadratic_line_may_carry_any_factor(factors, tmp_path):
    squares = ["k^2-m2", "l^2-m2", "(k+l+p)^2-m2"]
    scaled = (f'["({factor})*({square})", 0]' for factor, square in zip(factors, squares, strict=True))
    rest = "[k+p, 0], [l+p, 0]], top_level_sectors: [7]"
    families = {
        "A": f"propagators: [[k, m2], [l, m2], [k+l+p, m2], {rest}",
        "B": f"propagators: [{', '.join(scaled)}, {rest}",
    }
    both = topology_of(families, loops="k, l")
    ratio = "*".join(f"({factor})^{power}" for factor, power in zip(factors, (1, 3, 2), strict=True))
    assert certified(both, f"z = A[1,3,2,0,-1] - {ratio}*B[1,3,2,0,-1];", tmp_path) == [{}]
    assert len(api.masters(both)) == len(api.masters(topology_of({"B": families["B"]}, loops="k, l"))) == 3


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ('propagators: [[k, m2], ["k*p", s]]', 'propagators: [[k, m2], ["-k*p", "-s"]]'),
        (
            "propagators: [[k, m2], [k+p, 0]], cut_propagators: [1]",
            'propagators: [["m2-k^2", 0], [k+p, 0]], cut_propagators: [1]',
        ),
        ("propagators: [[k, m2], [k+p, m2]], zero_sectors: [1]", "propagators: [[k, m2], [k+p, m2]]"),
    ],
    ids=["linear", "cut", "zero sector"],
)
def test_what_only_looks_alike_stays_apart(first, second):
    masters = map(str, api.masters(topology_of({"A": first, "B": second})))
    assert {"A[1,1]", "B[1,1]"} <= set(masters)


def test_a_symmetry_takes_zero_sectors_onto_each_other(tmp_path):
    lines = "propagators: [[k, m2], [k+p, m2]]"
    both = topology_of({"A": f"{lines}, zero_sectors: [1]", "B": f"{lines}, zero_sectors: [2]"})
    mirrored, swapped = certified(both, "x = A[2,1] - B[1,2]; y = A[2,1] - A[1,2];", tmp_path)
    assert not mirrored
    assert swapped


def test_on_shell_legs_in_the_forward_limit(tmp_path):
    """The vertex of g - 2, whose two massive lines become one."""
    rules = "[[p, p], m2], [[q, q], m2], [[p, q], m2]"
    vertex = topology_of({"v": "propagators: [[k, 0], [k+p, m2], [k+q, m2]]"}, rules, "p, q")
    bubble = topology_of({"v": "propagators: [[k, 0], [k+p, m2]]"}, "[[p, p], m2]")
    found = certified(vertex, "v[1,1,1] v[2,3,-1] v[-2,1,2]", tmp_path)
    expected = certified(bubble, "v[1,2] v[2,2] v[-2,3]", tmp_path)
    assert found == [{"v[0,1,0]": terms["v[0,1]"]} for terms in expected]


@pytest.mark.parametrize("seed", [1, 3, 4, 5, 9, 11])
def test_with_no_scale_in_the_legs_they_can_be_left_out(seed):
    random = RandomFamily(seed)
    general = random.topology()
    zeros = {name: Fraction(0) for name in general.kinematics.field.symbols if name.startswith("s")}
    special = general.specialised(zeros)
    # Lines that differ only by legs are then one line, so moving a power from one to another changes nothing.
    shapes = [(line[: random.loops], mass) for line, mass in zip(random.lines, random.masses, strict=True)]
    sums = []
    for indices in random.indices(6):
        moved = [
            sum(n for n, other in zip(indices, shapes, strict=True) if other == shape) * (shapes.index(shape) == line)
            for line, shape in enumerate(shapes)
        ]
        terms = (
            (api.Integral("f", tuple(own)), special.kinematics.field(sign)) for own, sign in ((indices, 1), (moved, -1))
        )
        sums.append(api.Sum(f"{indices}", tuple(terms)))
    result = api.reduce(special, sums, options_at(point_of(special), symmetries=True))
    assert {reduction.status for reduction in result.reductions} == {"zero"}
    assert len(api.masters(special)) <= prod(1 + len(set(random.masses)) for _ in range(random.loops))


def test_what_one_family_sets_to_zero_reaches_no_other():
    """The identities of Z's bubbles make its other tadpoles zero too."""
    lines, rules = "propagators: [[k, m2], [k+p, m2], [k+p+q, m2]]", "[[p, p], 0], [[q, q], 0], [[p, q], s/2]"
    both, alone = (
        topology_of(own, rules, "p, q") for own in ({"Z": f"{lines}, zero_sectors: [1]", "A": lines}, {"A": lines})
    )
    found, expected = (api.reduce(own, api.parse_targets("A[1,0,0] A[2,1,1]", own), EXACT) for own in (both, alone))
    assert found.reductions == expected.reductions


LIGHTLIKE, FORWARD = "[[p, p], 0], [[q, q], 0], [[p, q], s]", "[[p, p], s], [[q, q], s], [[p, q], {}s]"


@pytest.mark.parametrize(
    ("keys", "rules", "legs", "finite", "pinched"),
    [
        ('propagators: [[k, m2], ["k*p", 0]]', "[[p, p], 0]", "p", "G[1,0]", "G[1,1]"),
        (
            "propagators: [[k, 0], [k+p, 0], [k+q, 0]], cut_propagators: [1, 2]",
            FORWARD.format(""),
            "p, q",
            "G[1,1,0]",
            "G[1,1,2]",
        ),
        ('propagators: [[k, m2], ["k*p", 0], ["3*k*q", 0]]', FORWARD.format("-"), "p, q", "G[1,1,0]", "G[1,2,1]"),
        ('propagators: [[k, m2], ["k*p", 0], ["-k*q", 0]]', FORWARD.format(""), "p, q", "G[1,1,0]", "G[1,1,1]"),
        (
            'propagators: [[k, m2], ["k*p", 0], ["-1.2345677*k*q", 0]]',
            FORWARD.format(""),
            "p, q",
            "G[1,1,0]",
            "G[1,1,1]",
        ),
    ],
)
def test_an_integral_that_does_not_exist_is_refused_and_spoils_no_other(keys, rules, legs, finite, pinched, tmp_path):
    topology = topology_of({"G": keys}, rules, legs)
    assert certified(topology, finite, tmp_path) == [{finite: 1}]
    assert finite in map(str, api.masters(topology))
    with pytest.raises(api.InputError, match="does not exist"):
        api.reduce(topology, api.parse_targets(f"{finite} {pinched}", topology), EXACT)


def test_linear_lines_that_coincide_with_one_sign_are_one_line(tmp_path):
    cusp = topology_of({"G": 'propagators: [[k, m2], ["k*p", 0], ["3*k*q", 0]]'}, FORWARD.format(""), "p, q")
    assert certified(cusp, "x = 9*G[1,1,2] - G[1,3,0];", tmp_path) == [{}]
    assert certified(cusp, "G[1,3,0]", tmp_path) != [{}]


def test_a_pinched_subsector_is_left_alone_unless_a_target_needs_it():
    families = {
        "G": 'propagators: [[k, m2], ["k*p", 0], ["k*q", s]]',
        "A": "propagators: [[k, m2], [k+p, 0], [k+q, 0]]",
    }
    topology = topology_of(families, LIGHTLIKE, "p, q")
    alone, beside = (
        api.reduce(topology, api.parse_targets(t, topology), EXACT) for t in ("G[1,0,0]", "A[1,0,0] G[1,1,1]")
    )
    assert (alone.reductions[0].status, alone.notes) == ("master", ())
    assert beside.reductions[0].status == "master"
    assert "pinch" in beside.notes[0]
    with pytest.raises(api.InputError, match=r"need G\[1,0,0\]; reduce the two kinds"):
        api.reduce(topology, api.parse_targets("G[2,0,0] G[1,1,1]", topology), EXACT)
