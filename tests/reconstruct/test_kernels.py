"""The lane kernels against plain Python."""

import random
from fractions import Fraction
from itertools import pairwise, product
from math import lcm, prod

import numpy as np
import pytest
from flint import nmod_poly
from numba import njit

from sailir_core.arithmetic.convolution import cyclic, reciprocal, transform_primes
from sailir_core.arithmetic.lanes import LANES, PRIME_LIMIT, invert, load, muladd, store, whole
from sailir_core.arithmetic.rational import Field, prime_below, residue
from sailir_core.errors import Unlucky
from sailir_core.reconstruct import grid, vandermonde
from sailir_core.reconstruct.numerators import primitive, written
from sailir_core.reconstruct.rational_numbers import Lifter, denominator_of
from sailir_core.tape.spill import Spill

PRIMES = [1009, 2**31 - 1, prime_below(PRIME_LIMIT - 2**44), prime_below(PRIME_LIMIT)]


@njit
def multiply_add(a, b, c, prime):
    for row in range(len(a)):
        store(c, row, muladd(load(a, row), load(b, row), load(c, row), prime))


@pytest.mark.parametrize("prime", PRIMES)
def test_products_are_exact_and_stay_below_the_prime(prime):
    rng = np.random.default_rng(0)
    near_the_prime = (prime - 1 - rng.integers(0, prime // 64, (3, 1000, LANES))) * rng.choice(
        [-1, 1], (3, 1000, LANES)
    )
    a, b, c = np.concatenate([rng.integers(1 - prime, prime, (3, 1000, LANES)), near_the_prime], axis=1)
    result = c.astype(float)
    multiply_add(a.astype(float), b.astype(float), result, float(prime))
    assert whole(result, prime) == ((a.astype(object) * b.astype(object) + c) % prime).tolist()
    assert abs(result).max() < prime


@pytest.mark.parametrize("prime", PRIMES)
def test_rows_are_inverted_together_unless_a_lane_is_zero(prime):
    numbers = np.random.default_rng(0).integers(1, prime, (5, LANES))
    rows = numbers.astype(float)
    assert invert(rows, float(prime))
    assert whole(rows, prime) == [[pow(x, -1, prime) for x in row] for row in numbers.tolist()]
    rows[3, LANES - 1] = 0
    assert not invert(rows, float(prime))


@pytest.mark.parametrize("seed", range(5))
def test_interpolation_on_a_set_bounded_in_every_subset(seed):
    rng, prime, strides = random.Random(seed), PRIMES[2], np.array([512, 64, 8, 1])
    subsets = np.array([*product([0, 1], repeat=3)][1:])
    bounds = np.array([rng.randint(sum(subset) - 1, 2 + 2 * sum(subset)) for subset in subsets])
    allowed = [powers for powers in product(range(7), repeat=3) if (subsets @ powers <= bounds).all()]
    keys = grid.monomials(subsets, bounds, strides, 1000)
    assert [*map(tuple, grid.exponents_of(keys, strides).tolist())] == allowed
    origin = [rng.randrange(2**48) for _ in range(3)]
    coefficients = np.array([[rng.randrange(prime) for _ in range(LANES)] for _ in allowed], object)
    at = np.array(
        [
            [prod((x + k) ** n for x, k, n in zip(origin, step, powers, strict=True)) for powers in allowed]
            for step in allowed
        ],
        object,
    )
    values = (at @ coefficients % prime).astype(float)
    grid.interpolate(values, keys, strides, np.array(origin, float), prime)
    assert whole(values, prime) == coefficients.tolist()


@pytest.mark.parametrize("long", [vandermonde.LONG, 2])
@pytest.mark.parametrize("sizes", [[1], [2, LANES, 1], [LANES + 1, 100]])
def test_vandermonde_systems_are_solved_unless_two_nodes_are_equal(sizes, long, monkeypatch):
    monkeypatch.setattr(vandermonde, "LONG", long)
    monkeypatch.setattr(vandermonde, "LEAF", 16)
    rng, prime, edges = random.Random(0), next(transform_primes(0)), np.cumsum([0, *sizes])
    nodes, *unknowns = ([rng.randrange(1, prime) for _ in range(edges[-1])] for _ in range(3))
    values = np.array(
        [
            [
                sum(side[term] * pow(nodes[term], power + 1, prime) for term in range(first, end)) % prime
                for first, end in pairwise(edges)
                for power in range(end - first)
            ]
            for side in unknowns
        ],
        float,
    )
    vandermonde.solve(np.array(nodes, float), values, edges, prime)
    assert whole(values, prime) == unknowns
    if sizes != [1]:
        with pytest.raises(Unlucky):
            vandermonde.solve(np.array([*nodes[:-2], nodes[0], nodes[-3]], float), values, edges[[0, -1]], prime)


@pytest.mark.parametrize("length", [LANES, 2 * LANES, 4096])
@pytest.mark.parametrize("skipped", [0, 2**24])
def test_cyclic_products_and_reciprocals_are_those_of_flint(length, skipped):
    rng, prime = np.random.default_rng(length), next(transform_primes(skipped))
    many, one = rng.integers(1 - prime, prime, (3, length)), rng.integers(1 - prime, prime, length - 5)
    many[0], one[0] = prime - 1, 1
    factor, modulus = nmod_poly(one.tolist(), prime), nmod_poly([-1, *[0] * (length - 1), 1], prime)
    found = whole(cyclic(many.astype(float), one.astype(float), length, prime), prime)
    assert [nmod_poly(row, prime) for row in found] == [nmod_poly(x, prime) * factor % modulus for x in many.tolist()]
    inverse = whole(reciprocal(one.astype(float), length, prime), prime)
    assert nmod_poly(inverse, prime) == factor.inverse_series_trunc(length)


def test_fractions_are_lifted_only_with_enough_primes():
    rng, primes = random.Random(0), [prime_below(PRIME_LIMIT - 1000 * n) for n in range(5)]
    numbers = [Fraction(rng.randint(-(2**195), 2**195), rng.choice([1, 6, 35])) for _ in range(50)] + [
        Fraction(-1, 210)
    ]
    residues = np.array([[residue(number, prime) for number in numbers] for prime in primes], float)
    assert Lifter(primes[:4])(residues[:4]) is None
    lifted = Lifter(primes)(residues)
    assert lifted.denominator == lcm(*(number.denominator for number in numbers))
    assert [Fraction(numerator, lifted.denominator) for numerator in lifted.numerators] == numbers


@pytest.mark.parametrize("count", [1, 2, 3, 14, 60])
def test_a_lone_number_gets_the_first_denominator_that_euclid_gives(count):
    rng, lift, found = random.Random(count), Lifter([prime_below(PRIME_LIMIT - 1000 * n) for n in range(count)]), 0
    for _ in range(300):
        above = rng.randrange(50 * count)
        value = rng.randint(-(2**above), 2**above) * pow(3 ** rng.randint(0, 50 * count - above), -1, lift.modulus)
        lifted = lift(np.array([[value % prime] for prime in lift.primes], float))
        right = {denominator_of(sign * value, lift.modulus, lift.margin) for sign in (1, -1)}
        assert (lifted and lifted.denominator) in right
        found += bool(lifted)
    assert 0 < found < 300


@pytest.mark.parametrize("digits", [0, 1, 3, 20])
def test_keys_sort_as_their_digits_do(digits):
    table = np.random.default_rng(digits).choice(np.array([0, 1, 8000], np.int16), (digits, 500))
    keys, columns = grid.sorting_keys(table).tolist(), table.T.tolist()
    assert [(a < b, a == b) for a, b in pairwise(keys)] == [(a < b, a == b) for a, b in pairwise(columns)]


def test_a_fraction_that_chance_could_give_is_not_certain():
    # About one in 2,000 residues of a long number looks like this, and a result can have 100,000 such numbers.
    primes, fraction = [prime_below(PRIME_LIMIT - 1000 * n) for n in range(3)], Fraction(2**48 + 1, 3**21)
    residues = np.array([[residue(fraction, prime)] for prime in primes], float)
    for count, is_certain in ((2, False), (3, True)):
        lifted = Lifter(primes[:count])(residues[:count])
        assert (lifted.numerators, lifted.denominator, lifted.certain) == ([2**48 + 1], 3**21, is_certain)


@pytest.mark.parametrize("content", [1, -1, 6, -(2**47) + 1, 2**48, 3**70])
@pytest.mark.parametrize("bits", [3, 27, 53, 400])
def test_a_numerator_written_from_its_digits_is_that_of_its_numbers(content, bits):
    rng, ring = random.Random(bits), Field(["d", "s12", "t"]).ring
    primes = [prime_below(PRIME_LIMIT - 1000 * n) for n in range((bits + 200) // 50)]
    exponents = np.array([*np.ndindex(11, 3, 3)], np.int16).T.copy()
    # The factor 5 is common to all but two, and a power of ten has limbs that are zero.
    numbers = [
        5 * rng.choice([-1, 1]) * rng.choice([1, 2**bits, 10 ** (bits // 4), rng.randint(1, 2**bits)])
        for _ in exponents.T
    ]
    numbers[1] = 1
    numbers[5] = -1
    numbers = [content * number for number in numbers]
    lifted = Lifter(primes)(np.array([[residue(Fraction(x, 7**9), prime) for x in numbers] for prime in primes], float))
    (found, text), (right, factor) = written(ring, exponents, lifted, Spill(0)), primitive(ring, exponents, numbers)
    assert (found, text.text(), text.polynomial) == (right, factor.text(), factor.polynomial)
