"""Solving low integrals together, against lowering them by episodes."""

from itertools import cycle
from random import Random

import numpy as np
import pytest

from sailir_core import api
from sailir_core.arithmetic.montgomery import Modulus
from sailir_core.arithmetic.sparse import mix_of
from sailir_core.family.identities import identities
from sailir_core.family.integral import sector_of
from sailir_core.family.order import Order
from sailir_core.family.sectors import sectors
from sailir_core.sweep import at_once, layer_store, sector_passes
from sailir_core.syzygy.layer import Layer, counts, monomials, positions
from sailir_core.syzygy.syzygies import by_degree
from tests.plain import RandomFamily, equation, options_at, point_of


@pytest.mark.parametrize(("variables", "degree"), [(0, 2), (1, 5), (4, 0), (4, 3)])
def test_monomials_stand_in_the_plain_order_and_are_found_there(variables, degree):
    listed = monomials(variables, degree)
    indices = [*map(tuple, (-listed).tolist())]
    assert indices == sorted(set(indices), key=Order.plain(variables).key, reverse=True)
    assert positions(listed, counts(variables, degree)).tolist() == [*range(len(listed))]


@pytest.mark.parametrize("powers", [(1, 1, 1, 1, 1, 1, 1, 0, 0), (0, 1, 2, 1, 1, 0, 1, 0, 0)])
def test_a_syzygy_raises_no_line_whatever_the_numerators(family, powers):
    box, random = family("doublebox"), Random(0)
    point, degrees = box.kinematics.generic_point, by_degree(Layer(box, powers))
    _, found, modulus = next(degrees), next(degrees), Modulus.of(point.prime)
    assert len(found.leads) > 3
    for lead in found.leads:
        seed, total = np.array([power or -random.randrange(4) for power in powers]), {}
        mix = modulus.decode(mix_of(found.factors, lead, len(found.actions), modulus))
        for share, (number, *monomial) in zip(mix, found.actions.tolist(), strict=True):
            row = equation(identities(box)[number], tuple((seed - monomial).tolist()), point) if share else {}
            for integral, value in row.items():
                total[integral] = (total.get(integral, 0) + share * value) % point.prime
        left = [i for i, value in total.items() if value and not sectors(box).is_zero(sector_of(i))]
        assert left
        assert (np.array(left) <= powers).all()


@pytest.mark.parametrize("seed", range(12))
def test_layers_and_episodes_agree(seed, monkeypatch):
    random = RandomFamily(seed)
    topology = random.topology()
    targets = [api.Integral("f", indices) for indices in random.indices(5, most=3)]
    options = options_at(point_of(topology), symmetries=seed % 2 == 0)
    monkeypatch.setattr(sector_passes, "TERMS_PER_LAYER", 0)
    solved = api.reduce(topology, targets, options)
    monkeypatch.setattr(layer_store.LayerStore, "rules", lambda *_: None)
    assert solved.reductions == api.reduce(topology, targets, options).reductions


def test_low_integrals_need_no_plan(topology, tmp_path):
    box, target = topology("doublebox"), api.Integral("doublebox", (1,) * 7 + (-2, -2))
    assert api.reduce(box, [target], options_at(point_of(box), book=tmp_path)).stats.plans_from_exact == 0


def test_a_pivot_that_vanishes_at_the_point_leaves_the_layer_to_episodes(topology, tmp_path, monkeypatch):
    box, target = topology("doublebox"), [api.Integral("doublebox", (1,) * 7 + (-3, -1))]
    options, evaluate, turns = options_at(point_of(box), book=tmp_path), at_once.fill_registers, cycle([True, False])
    expected = api.reduce(box, target, options)
    monkeypatch.setattr(at_once, "fill_registers", lambda *given: next(turns) and evaluate(*given))
    result = api.reduce(box, target, options)
    assert (result.reductions, result.stats.plans_from_exact > 0) == (expected.reductions, True)
