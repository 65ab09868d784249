"""Partial fractions are an identity between integrands."""

import random
from math import prod

import pytest

from sailir_core import api
from sailir_core.amplitude.integrands import LoopProducts
from sailir_core.amplitude.partial_fractions import PartialFractions
from sailir_core.amplitude.propagators import Loops
from sailir_core.arithmetic.limited import LimitedArithmetic
from sailir_core.arithmetic.rational import Point
from sailir_core.family.family import Line

KINEMATICS = api.load_family(api.examples()["bubble"]).kinematics


@pytest.mark.parametrize("seed", range(10))
def test_they_add_up_and_have_independent_lines(seed):
    rng, loops, mass = random.Random(seed), Loops(["k", "l"], KINEMATICS), KINEMATICS.field.symbol("m2")
    momenta = [(1, 0, 0), (1, 0, 1), (1, 0, -1), (1, 0, 2), (0, 1, 0), (1, 1, 0), (1, -1, 0), (1, 1, 1)]
    squares = [loops.product(q, q) for q in rng.sample(momenta, 7)]
    lines = [Line(each.products, each.constant - mass * rng.choice([0, 0, 0, 1])) for each in squares]
    powers = {loops.scaled(line)[1]: rng.randint(1, 2) for line in lines}
    pieces, products = (
        PartialFractions(loops, LimitedArithmetic(KINEMATICS.field))(powers),
        LoopProducts(loops, KINEMATICS.field),
    )
    point = Point.drawn(products.field.symbols, 62, seed)

    def value(own):
        return prod(pow(products.of_propagator(each).at(point), -power, point.prime) for each, power in own.items())

    assert len(pieces) > 1
    assert (sum(factor.at(point) * value(own) for own, factor in pieces) - value(powers)) % point.prime == 0
    assert all(len(loops.independent([each.line for each in own])) == len(own) for own, _ in pieces)
