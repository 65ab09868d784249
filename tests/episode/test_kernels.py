"""Each kernel beside plain Python."""

from random import Random

import numpy as np
import pytest
from flint import nmod_mat

from sailir_core.arithmetic import montgomery as field
from sailir_core.arithmetic.sparse import factorise, mix_of_last, useful
from sailir_core.episode import keys
from sailir_core.episode.exact_search import with_ring
from sailir_core.episode.linear_system import build
from sailir_core.episode.plan import Tier
from sailir_core.episode.sector import Sector
from sailir_core.family.identities import identities
from sailir_core.family.integral import dots_of, level, sector_of
from sailir_core.family.order import Order
from tests.plain import equation

ORDERS = [Order.plain(7), Order((3, 6, 0, 5, 1, 4, 2)), Order.along(range(7), 0b0110101, 0b1000000)]


@pytest.fixture(params=ORDERS, ids=["plain", "shuffled", "weighted"])
def sector(family, request):
    return Sector(family("trianglebox"), 0b0110101, request.param)


def around(sector, dots, rank):
    return [i for d in range(dots + 1) for s in range(rank + 1) for i in level(sector.mask, 7, d, s)]


@pytest.mark.parametrize("prime", [1009, 2**31 - 1, 2**32 + 15, 2**61 - 1, 2**63 - 25])
def test_field_arithmetic(prime):
    random, modulus = Random(prime), field.Modulus.of(prime)
    for _ in range(300):
        a, b, c, d = plain = [random.choice([0, 1, prime - 1, random.randrange(prime)]) for _ in range(4)]
        x, y, z, w = modulus.encode(plain)
        found = [field.dot(x, y, z, w, modulus), field.mul(x, y, modulus), field.add(x, y, modulus)]
        found += [field.negate(x, modulus), field.invert(x, modulus)]
        expected = [a * b + c * d, a * b, a + b, -a, pow(a, prime - 2, prime)]
        assert found == modulus.encode(value % prime for value in expected).tolist()


def test_keys_unpack_and_sort_as_the_order_does(sector):
    random = Random(0)
    integrals = list({tuple(sector.indices(np.array(random.choices([0, 1, 2, 15], k=7))).tolist()) for _ in range(400)})
    packed = sector.keys(np.array(integrals))
    assert list(map(tuple, sector.unpack(packed).tolist())) == integrals
    descending = keys.descending(packed, len(packed), packed.shape[1])
    assert [integrals[row] for row in descending] == sorted(integrals, key=sector.order.key, reverse=True)
    for _ in range(100):
        indices = tuple(index + random.choice([0, 0, 0, 1, -1]) for index in random.choice(integrals))
        assert keys.is_inside(sector.keys(np.array(indices))) == (sector_of(indices) == sector.mask)


def test_a_table_numbers_keys_as_a_dictionary_does():
    random, rows, slots, plain = Random(0), np.empty((400, 2), np.int64), keys.empty_slots(400), {}
    for _ in range(1000):
        key = random.randrange(20) << 56, random.randrange(-10, 10)
        assert keys.enter(rows, slots, np.array(key), len(plain)) == plain.setdefault(key, len(plain))


@pytest.mark.parametrize(("dots", "rank"), [(-1, -1), (0, 0), (0, 1), (1, 1)])
def test_a_ring_holds_the_seeds_at_its_distance_lowest_first(sector, dots, rank):
    target, order = (2, -1, 1, 0, 2, 1, -1), sector.order
    for distance in range(4):
        ring = with_ring(
            np.empty((0, 7), np.int64), sector.layout, sector.excess(target), Tier(dots, rank, 3), distance
        )
        expected = [
            seed
            for seed in around(sector, dots_of(target) + dots, 2 + rank)
            if np.abs(np.subtract(seed, target)).sum() == distance
        ]
        assert list(map(tuple, sector.indices(ring).tolist())) == sorted(expected, key=order.key)


@pytest.mark.parametrize("floor", [(1, 0, 1, 0, 1, 1, 0), (2, 0, 1, -1, 1, 1, 0), (1, -1, 1, 0, 1, 1, -1)])
def test_a_system_and_its_elimination(sector, floor):
    seeds, key, modulus = around(sector, 1, 2), sector.order.key, sector.numbers.modulus
    point = sector.family.kinematics.generic_point
    system, found = build(
        sector.terms, sector.numbers, sector.layout, sector.excess(np.array(seeds)), sector.excess(floor)
    )
    columns = list(map(tuple, sector.unpack(found).tolist()))
    plain = [equation(identity, seed, point) for seed in seeds for identity in identities(sector.family)]
    plain = [{i: c for i, c in row.items() if sector_of(i) == sector.mask and key(i) >= key(floor)} for row in plain]
    assert columns == sorted(columns, key=key, reverse=True)
    for number, expected in enumerate(plain):
        row, entries = dict.fromkeys(columns, 0), slice(*system.starts[number : number + 2])
        for column, value in zip(system.columns[entries], modulus.decode(system.values[entries]), strict=True):
            row[columns[column]] = (row[columns[column]] + value) % point.prime
        assert {i: c for i, c in row.items() if c} == expected

    matrix, rows = nmod_mat([[row.get(i, 0) for i in columns] for row in plain], point.prime), np.arange(len(plain))
    echelon, rank = matrix.rref()
    leads = [next(n for n, value in enumerate(row) if value != 0) for row in echelon.tolist()[:rank]]
    assert (
        np.flatnonzero(factorise(system, rows, modulus, np.ones(system.width, bool), True).pivots >= 0).tolist()
        == leads
    )
    mix = mix_of_last(system, useful(system, rows, 1), modulus)
    left = nmod_mat([modulus.decode(mix)], point.prime) * matrix
    assert list(map(int, left.entries())) == [0] * (len(columns) - 1) + [leads[-1] == len(columns) - 1]
