"""The beam's kernels against the plain episode of `episode/plain_episode.py`."""

from random import Random

import numpy as np
import pytest

from sailir_core.arithmetic.rational import Point
from sailir_core.beam.features import ACTION, SHOWN_TERMS, STATE, TERM, view
from sailir_core.beam.search_space import ANY_SEED, SearchSpace
from sailir_core.episode.plain_episode import IdentitiesAt, State, seeded
from sailir_core.episode.plan import TIERS, Action
from sailir_core.family.integral import dots_of, rank_of, sector_of
from sailir_core.training.trajectories import RandomIntegrals
from tests.beam.plain_features import PlainFeatures, distance


def expression_of(space, state):
    values = space.pool.modulus.decode(state.terms["value"][: len(state.obstacles())])
    return list(zip(map(tuple, space.indices(state.obstacles()).tolist()), values, strict=True))


def actions_of(space, rows):
    table = space.table(np.array(rows, int)).tolist()
    return [seeded(Action(identity, offset), space.origin) for identity, *offset in table]


def walk(family, floor, seed):
    """A random episode in both the kernels and their twin. Every other one is modulo the paper's prime."""
    random, source = Random(seed), RandomIntegrals(family)
    sector, _, plan = source.draw(random)
    if floor != "order":  # Only the paper's method has these floors.
        sector = source.sector(sector.mask, 0)
    origin, key, masters = plan.origin, sector.order.key, source.masters(sector.mask)
    high = {"order": lambda i: sector.order.obstructs(i, origin), "weight": lambda i: key(i)[:4] >= key(origin)[:4]}
    high = high.get(floor, lambda i: True)
    point = Point.generic(family.kinematics.field.symbols, 1009) if seed % 2 else None
    space = SearchSpace(sector, origin, random.choice([*TIERS[1:4], ANY_SEED]), floor, masters, point)

    def keep(integral):
        return sector_of(integral) == sector.mask and high(integral) and integral not in masters

    state, plain = (
        space.start(),
        State(IdentitiesAt(family, point or family.kinematics.generic_point, keep), {origin: 1}),
    )
    for _ in range(4):
        if not plain.expression or not len(rows := space.valid(state, state.obstacles()[0])):
            return
        yield space, state, plain
        row, target = random.choice(rows.tolist()), max(plain.expression, key=key)
        state, plain = (
            space.play(state, [(0, state.obstacles()[0], row)]),
            plain.after(target, *actions_of(space, [row])),
        )
        assert expression_of(space, state) == sorted(plain.expression.items(), key=lambda t: key(t[0]), reverse=True)


@pytest.mark.parametrize("floor", ["order", "weight", "none"])
@pytest.mark.parametrize("name", ["box", "sunrise", "trianglebox"])
def test_the_kernels_offer_and_play_what_the_plain_state_does(family, name, floor):
    steps = 0
    for seed in range(6):
        for space, state, plain in walk(family(name), floor, seed):
            origin, tier, target = space.origin, space.tier, max(plain.expression, key=space.sector.order.key)
            expected = {
                action
                for action in plain.actions(target)
                if sector_of(action.seed) == space.sector.mask
                and dots_of(action.seed) <= dots_of(origin) + tier.dots
                and rank_of(action.seed) <= rank_of(origin) + tier.rank
                and distance(action.seed, origin) <= tier.reach
            }
            assert sorted(actions_of(space, space.valid(state, state.obstacles()[0]))) == sorted(expected)
            steps += 1
    assert steps > 10


def listed(names, features):
    assert set(names) == features.keys()
    return [features[name] for name in names]


@pytest.mark.parametrize("name", ["box", "trianglebox", "doublebox"])
def test_every_feature_is_as_defined(family, name):
    checked = 0
    for seed in range(5):
        for space, state, plain in walk(family(name), "order", seed):
            target = state.obstacles()[0]
            seen = view(space, state, np.array([[0, target]]), 12)
            valid, shown = actions_of(space, space.valid(state, target)), actions_of(space, seen.rows[0])
            twin = PlainFeatures(space, plain, actions_of(space, state.moves["row"][0]), valid)
            assert set(shown) == set(sorted(valid, key=twin.remoteness)[:12])
            assert seen.overall[0].tolist() == [listed(STATE, twin.of_state())]
            terms = [listed(TERM, twin.of_term(term)) for term in twin.terms[:SHOWN_TERMS]]
            assert seen.terms[0, : len(terms)].tolist() == terms
            assert seen.actions[0].tolist() == [listed(ACTION, twin.of_action(action, shown)) for action in shown]
            for action, links in zip(shown, seen.links[0].tolist(), strict=True):
                equation, after = plain.rewritten(action), plain.after(twin.terms[0], action).expression
                assert links[: len(twin.terms)] == [
                    (t in equation) + (t not in after) for t in twin.terms[:SHOWN_TERMS]
                ]
                checked += 1
    assert checked > 50


def test_no_seed_is_so_high_that_its_terms_overflow_a_key(family):
    source = RandomIntegrals(family("bubble"))
    space = SearchSpace(source.sector(0b11, 0), (100, 1), floor="none")
    state = space.start()
    for _ in range(40):
        if not len(rows := space.valid(state, state.obstacles()[0])):
            break
        highest = max(rows, key=lambda row: space.table([row])[0, 1:].sum())
        state = space.play(state, [(0, state.obstacles()[0], highest)])
    dots = space.indices(np.arange(space.pool.extent[0]["columns"])).sum(axis=1) - 2
    assert (dots.min() > 90, dots.max()) == (True, 125)


def test_states_in_a_batch_are_played_and_seen_as_each_alone(family):
    space = SearchSpace(RandomIntegrals(family("trianglebox")).sector(0b111111, 0), (1, 1, 2, 1, 1, 1, -1), TIERS[4])
    first = [(0, 0, row) for row in space.valid(space.start(), 0)[::7]]
    first = [action for action in first if len(space.play(space.start(), [action]).obstacles())][:5]
    states = space.play(space.start(), first)
    asked = np.array([(number, states.obstacles(number)[0]) for number in range(5)])
    together = view(space, states, asked, 30)
    after = space.play(states, np.column_stack([asked, together.rows[:, 0]]))
    for number, (_, target) in enumerate(asked):
        state = space.play(space.start(), [first[number]])
        alone = view(space, state, np.array([[0, target]]), 30)
        assert np.array_equal(alone.actions[0], together.actions[number, : together.counts[number]])
        assert np.array_equal(space.play(state, [(0, target, alone.rows[0, 0])]).obstacles(), after.obstacles(number))
