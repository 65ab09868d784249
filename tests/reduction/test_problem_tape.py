"""Tapes against the sweep that they record, and the check that would catch a wrong one."""

import numpy as np
import pytest

from sailir_core import api
from sailir_core.api.reducing import run
from sailir_core.arithmetic.rational import Point, prime_below
from sailir_core.reduction import confirmation
from sailir_core.reduction.laporta_tape import laporta_rules
from sailir_core.reduction.problem_tape import problem_tape
from sailir_core.tape import graph
from sailir_core.tape.black_box import values_at
from sailir_core.tape.tape import Tape

DOUBLEBOX = api.load_family(api.examples()["doublebox"])
FIELD = DOUBLEBOX.kinematics.field
RECORDED, REPLAYED = (Point.generic(FIELD.symbols, prime_below(2**50 - 1000 * seed), seed) for seed in (1, 2))
D, S, T = map(FIELD.symbol, FIELD.symbols)


def integral(*indices):
    return api.Integral("doublebox", indices)


TOP, DOTTED, ZERO = integral(1, 1, 1, 1, 1, 1, 1, -2, 0), integral(1, 2, 1, 1, 1, 1, 1, 0, 0), integral(1, *[0] * 8)
AMPLITUDE = api.Sum("amplitude", ((TOP, (D - 4) / (S + 7 * T)), (DOTTED, S * S + 1), (ZERO, T)))
MANY = [integral(1, a, 1, 1, b, 1, c, -n, -m) for a, b, c, n, m in np.ndindex(2, 2, 2, 2, 2)]
PREFERRED = [DOTTED, api.Sum("mixed", ((TOP, S), (integral(*[1] * 7, 0, 0), D)))]


def problem_of(targets, preferred=(), topology=DOUBLEBOX):
    return run(lambda problem: problem, topology, targets, api.Options(strategy="exact", preferred=preferred), None)


@pytest.fixture
def laporta(monkeypatch):
    monkeypatch.setattr(
        "sailir_core.reduction.problem_tape.laporta_rules", lambda *given: laporta_rules(*given[:4], 10**7)
    )


def assert_replays(problem, tape, keys, folder):
    swept = {(n, m): value for n, terms in enumerate(problem.solve(REPLAYED)) for m, value in terms.items()}
    values = values_at(tape.box, FIELD.symbols, REPLAYED)
    assert {key: value for key, value in zip(keys, values, strict=True) if value} == swept
    for some in ([len(values) - 1], [5, 0, 3], range(0, len(values), 2)):
        assert values_at(tape.box.select(np.array(some)), FIELD.symbols, REPLAYED) == [values[n] for n in some]
    tape.save(folder / "tape")
    loaded, _ = Tape.load(folder / "tape", 1 << 20)
    assert loaded.evaluate(np.array([[*REPLAYED.values.values()]]), REPLAYED.prime).tolist() == [values]


@pytest.mark.parametrize("targets", [[TOP], [AMPLITUDE, ZERO, DOTTED], MANY], ids=["one", "sum", "many"])
@pytest.mark.parametrize("preferred", [(), PREFERRED], ids=["plain", "preferred"])
def test_a_tape_gives_what_a_sweep_does_at_another_prime_and_point(targets, preferred, tmp_path):
    problem = problem_of(targets, preferred)
    assert_replays(problem, *problem_tape(problem, RECORDED, points=0)[:2], tmp_path)


@pytest.mark.parametrize("targets", [[TOP], [AMPLITUDE, ZERO, DOTTED], MANY], ids=["one", "sum", "many"])
@pytest.mark.parametrize("preferred", [(), PREFERRED], ids=["plain", "preferred"])
def test_so_does_a_laporta_tape(targets, preferred, laporta, tmp_path):
    problem = problem_of(targets, preferred)
    tape, keys, _ = problem_tape(problem, RECORDED, points=0)
    assert not tape.graph.recurrences
    assert_replays(problem, tape, keys, tmp_path)


def test_a_laporta_tape_spans_families(shared, laporta):
    topology = api.load_family(shared / "public" / "kira_prop2L")
    problem = problem_of([api.Integral(name, (1, 2, 1, 1, 1)) for name in topology.families], topology=topology)
    assert not confirmation.confirmed(problem, topology.kinematics.field, {}, 0, 0).tape.graph.recurrences


def test_so_does_a_tape_of_episodes(tmp_path):
    problem = problem_of([AMPLITUDE, *MANY], PREFERRED)
    problem.session = problem.session._replace(solves=False)
    assert_replays(problem, *problem_tape(problem, RECORDED, points=0)[:2], tmp_path)


def test_a_tape_in_many_blocks_on_disk(monkeypatch, tmp_path):
    monkeypatch.setattr(graph, "BLOCK_EDGES", 50)
    problem = problem_of([AMPLITUDE, *MANY], PREFERRED)
    problem.session = problem.session._replace(memory=8000)
    tape, keys, _ = problem_tape(problem, RECORDED, points=0)
    assert len(tape.graph.blocks) > 20
    assert_replays(problem, tape, keys, tmp_path)


@pytest.mark.parametrize("fault", ["a wrong factor", "a lost master"])
def test_a_faulty_recording_is_caught_and_made_again(fault, monkeypatch):
    options = api.Options(strategy="exact")
    right, recordings = api.reduce(DOUBLEBOX, [TOP], options), []

    def faulty(problem, point, points):
        tape, keys, values = problem_tape(problem, point, 0)
        recordings.append(point)
        if len(recordings) > faults:
            return tape, keys, values
        if fault == "a lost master":
            return tape, keys, [0, *values[1:]]
        graph.Block(*tape.graph.blocks[0].get()).factors[::2] = 0
        return tape, keys, values

    monkeypatch.setattr(confirmation, "problem_tape", faulty)
    faults = 1
    assert api.reduce(DOUBLEBOX, [TOP], options).reductions == right.reductions
    assert len(recordings) == 2
    faults = 100
    with pytest.raises(api.InputError, match="failed their check"):
        api.reduce(DOUBLEBOX, [TOP], options)
