import random
from collections import Counter
from fractions import Fraction
from math import prod

import numpy as np
import pytest

from sailir_core.arithmetic.factored import LONG
from sailir_core.arithmetic.laurent import LaurentExpander
from sailir_core.arithmetic.rational import Field, Point, prime_below
from sailir_core.arithmetic.series import Series
from sailir_core.errors import InputError
from sailir_core.reconstruct import functions as reconstruction
from sailir_core.reconstruct import interpolation, support, vandermonde, zippel
from sailir_core.reconstruct.functions import rational_functions
from sailir_core.reconstruct.sampling import Sampler
from sailir_core.tape.black_box import Quotients, Unlucky


def rebuilt(functions, dimensions=None, threads=1, order=None, has_runs=True):
    field = Field(functions[0].symbols)
    witness = Point.generic(field.symbols, prime_below(2**49))
    expected = [function.at(witness) for function in functions]
    with Sampler(str(functions), 1, threads, lambda *_: None, None, has_runs) as sampler:
        box = Quotients(functions)
        return rational_functions(box, field.symbols, field, dimensions or {}, witness, expected, sampler, order)


def random_polynomial(rng, field, terms, degree, bits):
    symbols = [field.symbol(name) for name in field.symbols]
    monomials = [prod(rng.choices(symbols, k=rng.randint(0, degree)), start=field(1)) for _ in range(terms)]
    return sum(rng.choice([-1, 1]) * rng.randint(1, 2**bits) * monomial for monomial in monomials) or field(1)


@pytest.mark.parametrize("variables", [1, 2, 3, 5, 8, 10])
def test_random_functions_with_shared_factors_come_back(variables):
    rng, field = random.Random(variables), Field([f"x{i}" for i in range(variables)])
    factors = [random_polynomial(rng, field, rng.randint(1, 4), 3, 3) for _ in range(6)]
    functions = [
        random_polynomial(rng, field, rng.randint(1, 12), 5, rng.choice([3, 60, 200]))
        * prod(factor ** rng.randint(-3, 1) for factor in rng.sample(factors, 3))
        / rng.randint(1, 2 ** rng.choice([1, 70]))
        for _ in range(70)
    ]
    assert rebuilt(functions, threads=2) == functions


def test_a_lone_function_whose_factors_mix_the_dimension_with_the_invariants(tmp_path):
    field = Field(["d", "s", "t"])
    d, s, t = map(field.symbol, field.symbols)
    function = (d - 3) * (s - t) / ((d * s - 4 * s + 2 * t) * (s * s + t * t) * (3 * d - 10) ** 2 * (10**20 * s + 7))
    assert rebuilt([function]) == [function]


@pytest.mark.parametrize("extra", [0, 1])
def test_a_scale_is_restored_only_if_all_functions_are_homogeneous(extra):
    field = Field(["d", "s", "m", "x"])
    d, s, m, x = map(field.symbol, field.symbols)
    functions = [
        (d - x) * s**2 / (4 * m * m - s) ** 3 / m,
        (s + d * m * m + extra) * m**5,
        1 / s,
        field(Fraction(-2, 3)),
    ]
    assert rebuilt(functions, {"s": 2, "m": 1}) == functions


def test_high_degrees_and_numbers_of_many_primes():
    field = Field(["d"])
    d = field.symbol("d")
    functions = [
        prod(7 * d - n for n in range(90)) / prod(d * d + n for n in range(40)) + 1,
        field(Fraction(3**900, 7**800)),
    ]
    assert rebuilt(functions) == functions


def test_a_factored_function_is_an_ordinary_one():
    field = Field(["d", "s"])
    d, s = map(field.symbol, field.symbols)
    function = -6 * (3 - d) * (s * s + d + 1) / (35 * (4 - s) ** 3 * d)
    [factored] = rebuilt([function])
    point = Point.generic(field.symbols, 2**61 - 1)
    assert factored.at(point) == function.at(point)
    assert {(str(f.polynomial), power) for f, power in factored.factors} >= {("d - 3", 1), ("s - 4", -3), ("d", -1)}
    assert (factored - function, hash(factored), str(factored)) == (0, hash(function), str(function))
    with pytest.raises(ZeroDivisionError):
        factored.at(Point({"d": 5, "s": 4}, 1009))


def many_variables():
    field = Field(["d", "a", "b", "c", "e", "f"])
    d, a, b, c, e, f = map(field.symbol, field.symbols)
    return [((a * b + c * d + 3**70 * e * f + 1) ** 5 + d**9 * f) / (a - b * c), a**12 - b, field(7)]


def test_in_many_variables_samples_follow_the_terms_and_not_the_degrees(monkeypatch):
    points, sample = Counter(), Sampler.sample

    def counting(sampler, box, at, prime, needs=()):
        points[prime] += len(at)
        return sample(sampler, box, at, prime, needs)

    monkeypatch.setattr(Sampler, "sample", counting)
    [dense, *_] = many_variables()
    functions = [dense * sum(Field(dense.symbols).symbol(name) ** 20 for name in "abc")]
    assert rebuilt(functions) == functions
    assert max(points.values()) < 30 * len(functions[0].numerator)  # A grid would take 3,000 times as many.


@pytest.mark.parametrize(("centre", "bits", "primes"), [(3, 10, 1), (4, 60, 2), (-3, 10, 2)])
def test_numbers_that_are_short_around_three_or_four_take_no_further_prime(centre, bits, primes, monkeypatch):
    rng, field, used = random.Random(bits), Field(["d", "s", "t"]), []
    shifted = [field.symbol("d") - centre, *map(field.symbol, "st")]
    functions = [
        sum(rng.randint(1, 2**bits) * prod(map(pow, shifted, powers)) for powers in np.ndindex(26, 3, size)) / 7
        for size in (2, 3)
    ]
    modulo = interpolation.Interpolation.modulo
    monkeypatch.setattr(interpolation.Interpolation, "modulo", lambda own, *p: used.append(p) or modulo(own, *p))
    assert rebuilt(functions, threads=2) == functions
    assert len(used) == primes


def test_threads_share_a_long_block(monkeypatch):
    monkeypatch.setattr(interpolation, "ROWS_AT_ONCE", 500)
    field = Field(["d", "s", "t"])
    d, s, t = map(field.symbol, field.symbols)
    functions = [(d + 2 * s - t) ** power + power for power in [*range(1, 25), *[2] * 40]]
    assert rebuilt(functions, threads=3) == functions


@pytest.mark.parametrize("has_all_powers", [False, True])
@pytest.mark.parametrize("most", [0, 100], ids=["sparse", "grid"])
def test_a_degree_taken_too_low_is_noticed(monkeypatch, most, has_all_powers):
    monkeypatch.setattr(interpolation, "MAX_GRID", most)
    field, subsets = Field(["x", "y"]), np.array([[1, 0], [0, 1], [1, 1]])
    box = Quotients([field.symbol("x") ** 3 + field.symbol("y")])
    with Sampler("low", 0, 1, lambda *_: None) as sampler, pytest.raises(Unlucky):
        method = interpolation.Interpolation(box, subsets, np.array([[2, 1, 3]]), has_all_powers, sampler)
        next(method.modulo(sampler.fresh_prime()))


@pytest.mark.parametrize("dimensions", [{}, {"a": 1, "b": 1, "c": 1}], ids=["a is like d", "a is an invariant"])
@pytest.mark.parametrize("most", [0, 10**6], ids=["after a search", "after a grid"])
def test_further_primes_take_one_sample_for_each_term(monkeypatch, most, dimensions):
    """The function that is left has its degrees in another order than all of them had."""
    monkeypatch.setattr(interpolation, "MAX_GRID", most)
    rng, field, taken = random.Random(0), Field(["a", "b", "c"]), []
    a, b, c = map(field.symbol, "abc")
    monomials = {a**n * b**k * c ** (k * k % 7 + j) for n in range(4) for k in range(16) for j in (0, 7, 14, 21)}
    functions = [(b + 1) ** 40 + c, sum(rng.randrange(1, 2**120) * monomial for monomial in sorted(monomials, key=str))]
    modulo = interpolation.Interpolation.modulo
    monkeypatch.setattr(
        interpolation.Interpolation, "modulo", lambda own, *p: taken.append(own.sampler.done) or modulo(own, *p)
    )
    assert rebuilt(functions, dimensions, threads=2) == functions
    assert len(taken) == 3 and taken[2] - taken[1] == len(monomials) + 32  # and a batch for the check


def test_long_systems_give_the_same_as_short_ones(monkeypatch):
    monkeypatch.setattr(interpolation, "MAX_GRID", 0)
    monkeypatch.setattr(vandermonde, "LONG", 8)
    monkeypatch.setattr(vandermonde, "LEAF", 16)
    monkeypatch.setattr(support, "TERMS_AT_ONCE", 1)
    assert rebuilt(functions := many_variables(), threads=2) == functions


def test_high_powers_of_two_come_back_though_the_primes_are_one_modulo_them():
    field = Field(["d", "s"])
    functions = [(field.symbol("d") + 3 * field.symbol("s") + 1) / 2**power for power in range(10, 45)]
    assert rebuilt(functions) == functions


def test_too_many_terms_are_refused(monkeypatch):
    monkeypatch.setattr(zippel, "MAX_SYSTEM", 10)
    monkeypatch.setattr(interpolation, "MAX_GRID", 0)
    with pytest.raises(InputError, match="more than 10 terms"):
        rebuilt(many_variables())


@pytest.mark.parametrize(("limit", "value"), [("MAX_GRID", 0), ("GRID_RISK", 10**6)])
def test_a_grid_and_the_sparse_method_find_the_same(monkeypatch, limit, value):
    monkeypatch.setattr(interpolation, limit, value)
    assert rebuilt(functions := many_variables()) == functions


def test_poles_of_one_shape_with_long_numbers_come_back():
    x = Field(["x"]).symbol("x")
    functions = [1 / ((x * x * 3**50 + x + 7) * (x * x * 5**40 + x + 11))]
    assert rebuilt(functions) == functions


def test_the_sparse_method_gives_way_to_a_grid_if_the_terms_are_many(monkeypatch):
    monkeypatch.setattr(interpolation, "GRID_RISK", 3)
    field, freed, free = Field(["d", "a", "b", "c"]), [], zippel.Zippel.free
    monkeypatch.setattr(zippel.Zippel, "free", lambda own, variable: freed.append(variable) or free(own, variable))
    functions = [(1 + field.symbol("d")) * (1 + sum(map(field.symbol, "abc"))) ** 30 + 1]
    assert rebuilt(functions) == functions
    assert freed == [1, 2]


def test_a_box_without_runs_fills_every_lane(monkeypatch):
    requests, sample = [], Sampler.sample
    monkeypatch.setattr(Sampler, "sample", lambda *given: requests.append(len(given[2])) or sample(*given))
    d, x = map(Field(["d", "x"]).symbol, "dx")
    functions = [(d + 2) ** 5 * (x + 1) ** 33 + d * x + 1]
    assert rebuilt(functions, has_runs=False) == functions
    assert requests[-1] == 6 * 34 + 1


@pytest.mark.parametrize("bits", [1, 45, 300, 15_000])
def test_a_long_numerator_kept_on_disk_has_the_text_of_its_polynomial(monkeypatch, bits):
    monkeypatch.setattr(reconstruction, "RESIDENT_BYTES", 0)
    rng, field = random.Random(bits), Field(["d", "s1", "x"])
    functions = [-6 * random_polynomial(rng, field, 150, 12, bits) / (field.symbol("s1") + 2) for _ in range(3)]
    found = rebuilt(functions, {"s1": 2})
    assert found == functions
    for factor in (function.factors[-1][0] for function in found):
        assert factor.length > LONG and factor.text() == str(factor.polynomial).replace(" ", "")


@pytest.mark.parametrize("order", [-2, 0, 1, 3])
@pytest.mark.parametrize("homogeneous", [False, True])
def test_series_from_cut_numerators_are_those_of_the_functions(order, homogeneous):
    rng, field = random.Random(order), Field(["eps", "s", "t"])
    eps, s, t = map(field.symbol, field.symbols)
    u = t if homogeneous else field(3)
    factors = [eps, 2 * eps - 1, 3 * eps + 2, s, s - u, eps * s + 2 * t, eps**2 * t + eps * u - s - t]
    functions = [
        sum(rng.randint(-(2**40), 2**40) * eps ** rng.randrange(7) * s**n * u ** (4 - n) for n in range(5))
        * prod(factor ** rng.randint(-3, 1) for factor in rng.sample(factors, 4))
        for _ in range(40)
    ]
    found, expanded = rebuilt(functions, {"s": 2, "t": 2}, order=order), LaurentExpander(field, "eps", order)
    assert found != functions
    for function, cut in zip(functions, found, strict=True):
        assert expanded(cut).terms == Series.of(function, "eps", order).terms


def test_progress_is_one_figure_that_never_starts_again():
    field, seen = Field(["d", "s"]), []
    d, s = map(field.symbol, field.symbols)
    functions = [((3**20 * s + d + 1) ** 9 + 1) / (5**14 * s + 1) ** 9]
    witness = Point.generic(field.symbols, prime_below(2**49))
    with Sampler("progress", 1, 1, lambda _, done, total: seen.append((done, total))) as sampler:
        rational_functions(Quotients(functions), field.symbols, field, {}, witness, [functions[0].at(witness)], sampler)
    counts, estimates = [done for done, _ in seen], [total for _, total in seen if total]
    assert counts == sorted(counts)
    assert counts[-1] / 2 < estimates[0] < 2 * counts[-1] == 2 * estimates[-1]


def test_the_total_stays_ahead_when_the_numbers_are_longer_than_guessed():
    field, seen = Field(["d", "s"]), []
    d, s = map(field.symbol, field.symbols)
    functions = [(3**60 * s + d + 1) ** power + 1 for power in range(1, 13)]  # No denominator tells of these numbers.
    witness = Point.generic(field.symbols, prime_below(2**49))
    with Sampler("longer", 1, 1, lambda _, done, total: seen.append((done, total))) as sampler:
        expected = [function.at(witness) for function in functions]
        rational_functions(Quotients(functions), field.symbols, field, {}, witness, expected, sampler)
    last = seen[-1][0]
    assert all(last / 1.5 < total < 1.5 * last for done, total in seen if 0.5 * last < done)
