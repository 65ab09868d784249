import random
from fractions import Fraction
from math import prod

import pytest

from sailir_core.family.rational import Field, Point
from sailir_core.reconstruct.boxes import Quotients
from sailir_core.reconstruct.functions import rational_functions
from sailir_core.reconstruct.lanes import prime_below
from sailir_core.reconstruct.sampling import Sampler


def rebuilt(functions, folder, dimensions=None, threads=1):
    field = Field(functions[0].symbols)
    witness = Point.generic(field.symbols, prime_below(2**49))
    expected = [function.at(witness) for function in functions]
    sampler = Sampler(folder, 1, threads, lambda *_: None)
    return rational_functions(Quotients(functions), field.symbols, field, dimensions or {}, witness, expected, sampler)


def random_polynomial(rng, field, terms, degree, bits):
    symbols = [field.symbol(name) for name in field.symbols]
    monomials = [prod(rng.choices(symbols, k=rng.randint(0, degree)), start=field(1)) for _ in range(terms)]
    return sum(rng.choice([-1, 1]) * rng.randint(1, 2**bits) * monomial for monomial in monomials) or field(1)


@pytest.mark.parametrize("variables", [1, 2, 3, 5, 8, 10])
def test_random_functions_with_shared_factors_come_back(variables, tmp_path):
    rng, field = random.Random(variables), Field([f"x{i}" for i in range(variables)])
    factors = [random_polynomial(rng, field, rng.randint(1, 4), 3, 3) for _ in range(6)]
    functions = [
        random_polynomial(rng, field, rng.randint(1, 12), 5, rng.choice([3, 60, 200]))
        * prod(factor ** rng.randint(-3, 1) for factor in rng.sample(factors, 3))
        / rng.randint(1, 2 ** rng.choice([1, 70]))
        for _ in range(70)
    ]
    assert rebuilt(functions, tmp_path, threads=2) == functions


def test_a_lone_function_whose_factors_mix_the_dimension_with_the_invariants(tmp_path):
    field = Field(["d", "s", "t"])
    d, s, t = map(field.symbol, field.symbols)
    function = (d - 3) * (s - t) / ((d * s - 4 * s + 2 * t) * (s * s + t * t) * (3 * d - 10) ** 2 * (10**20 * s + 7))
    assert rebuilt([function], tmp_path) == [function]


@pytest.mark.parametrize("extra", [0, 1])
def test_a_scale_is_restored_only_if_all_functions_are_homogeneous(extra, tmp_path):
    field = Field(["d", "s", "m", "x"])
    d, s, m, x = map(field.symbol, field.symbols)
    functions = [
        (d - x) * s**2 / (4 * m * m - s) ** 3 / m,
        (s + d * m * m + extra) * m**5,
        1 / s,
        field(Fraction(-2, 3)),
    ]
    assert rebuilt(functions, tmp_path, {"s": 2, "m": 1}) == functions
