"""What workers send each other: packs, parts of a list, and the episodes of the strategy `paper`."""

import json
from concurrent.futures import Future
from dataclasses import replace
from pathlib import Path

import pytest

from sailir_core import api

LIST = """box[2,1,1,1] box[3,1,2,-2] box[1,1,1,1] box[1,0,0,0] box[0,2,0,3] box[-1,1,0,1]
x = s*box[1,2,1,-1] - 10^30*box[2,1,1,2]/(d-3);"""
PREFERRED = "box[2,0,1,0]\n\nbox[1,1,1,1]*(s*t)\nbox[0,1,0,2]*(d-4)"


def problem(folder, targets, at="", preferred="", **options):
    topology = api.load_family(folder)
    options = {"at": api.parse_point(at, topology), "preferred": api.parse_preferred(preferred, topology)} | options
    return topology, api.parse_targets(targets, topology), api.Options(strategy="exact", threads=1, **options)


def joined(topology, targets, options, parts):
    packs = [api.pack(api.reduce_part(topology, targets, options, part, parts)) for part in range(parts)]
    return api.unpack(api.join_parts(topology, targets, options, packs), topology)


def answer(result):
    return replace(result, stats=None, notes=None)


@pytest.mark.parametrize("preferred", ["", PREFERRED], ids=["usual", "preferred"])
@pytest.mark.parametrize(
    ("at", "prime"), [("", None), ("t=17/3", None), ("d=41/7,s=3,t=17", None), ("d=41/7,s=3,t=17", 2**63 - 25)]
)
def test_packs_and_parts_give_the_result_of_one_run(at, prime, preferred):
    topology, targets, options = problem(api.examples()["box"], LIST, at, preferred, prime=prime)
    whole = api.reduce(topology, targets, options)
    assert "".join(api.packed_json(api.pack(whole))) == api.export(whole, "json")
    assert api.unpack(api.pack(whole), topology) == whole
    for parts in (2, len(targets)):
        assert answer(joined(topology, targets, options, parts)) == answer(whole)


def test_a_coefficient_that_is_not_factored_is_packed_too():
    topology, targets, options = problem(api.examples()["box"], "box[3,1,1,1]")
    result = api.reduce(topology, targets, options)
    terms = {master: value * 10**5000 + 1 for master, value in result.reductions[0].terms.items()}
    result = replace(result, reductions=(replace(result.reductions[0], terms=terms),))
    assert api.unpack(api.pack(result), topology) == result


def test_parts_share_the_basis_of_the_whole_list():
    """The first tadpole's sector is not declared."""
    topology = api.parse_family(
        "integralfamilies: [{name: b, loop_momenta: [k], top_level_sectors: [2], propagators: [[k, m], [k+p, m]]}]",
        "kinematics: {incoming_momenta: [p], kinematic_invariants: [[m, 2]], scalarproduct_rules: [[[p, p], 3*m]]}",
    )
    targets, options = api.parse_targets("b[2,0] b[0,2]", topology), api.Options(strategy="exact")
    whole = api.reduce(topology, targets, options)
    assert whole.masters == api.reduce(topology, targets[1:], options).masters
    assert answer(joined(topology, targets, options, 2)) == answer(whole)


def test_parts_of_different_runs_are_not_joined():
    topology, targets, options = problem(api.examples()["box"], LIST, "d=41/7,s=3,t=17", prime=1009)
    first = list(api.pack(api.reduce_part(topology, targets, options, 0, 2)))
    other = list(api.pack(api.reduce_part(topology, targets, replace(options, prime=1013), 1, 2)))
    for packs in ([first], [first, first], [first, other]):
        with pytest.raises(ValueError, match="not the parts"):
            list(api.join_parts(topology, targets, options, packs))


def test_episodes_travel_as_json(tmp_path):
    def ask(question):
        questions.append(json.loads(question))
        (path := tmp_path / str(len(questions))).write_text(api.run_episode(theirs, Path("fewest-terms"), question))
        (future := Future()).set_result(path)
        return future

    questions, theirs = [], api.load_family(api.examples()["box"])
    topology, targets, options = problem(api.examples()["box"], "box[2,1,1,2]", "d=41/7,s=3,t=17", prime=1009)
    remote = replace(options, strategy="paper", model="fewest-terms", executor=api.RemoteEpisodes(ask))
    result = api.reduce(topology, targets, remote)
    assert result.reductions == api.reduce(topology, targets, options).reductions
    assert f"ran {len(questions)} jobs" in result.notes[0]
