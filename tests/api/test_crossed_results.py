"""What a result says of crossed families, and that it is proved, stored and joined like any other."""

import json
from dataclasses import replace
from fractions import Fraction

import pytest

from sailir_core import api
from sailir_core.api.packed_results import pack, unpack
from sailir_core.api.split_lists import join_parts, reduce_part
from sailir_core.reduction.crossed_coefficients import CrossedCoefficients
from tests.crossed_families import BOX, FOUR, crossed, on_top, topology_of

TOPOLOGY = topology_of(FOUR, {"box": BOX, "crossed": crossed(BOX, "2134")}, unit="s")
TARGETS, EXACT = on_top(TOPOLOGY, 1, 0), api.Options(strategy="exact")
CROSSINGS = {
    "crossed[1,1,1,1]": {"of": "box[1,1,1,1]", "with": {"t": "-s-t"}},
    "crossed[0,1,0,1]": {"of": "box[1,0,1,0]", "with": {"s": "-s-t"}},
    "box[0,1,0,1]": {"of": "box[1,0,1,0]", "with": {"s": "t"}},
}


@pytest.mark.parametrize(
    "options", [{}, {"expand": 0}, {"at": {"d": Fraction(41, 7), "t": Fraction(3)}, "prime": 2**31 - 1}]
)
def test_the_exports_name_the_crossed_masters_and_the_result_is_proved(tmp_path, options):
    result = api.reduce(TOPOLOGY, TARGETS, options := replace(EXACT, **options))
    text = api.export(result, "json")
    assert json.loads(text)["crossings"] == CROSSINGS
    assert api.load_result(text, TOPOLOGY).crossings == result.crossings
    assert "#   crossed[1,1,1,1] is box[1,1,1,1] with t -> -s-t\n" in api.export(result, "text")
    (tmp_path / "result").write_text(text)
    api.certificate(TOPOLOGY, result, options, tmp_path / "proof")
    assert api.verify(tmp_path / "proof", TOPOLOGY, tmp_path / "result").valid


def test_the_parts_of_a_list_name_the_crossings_of_the_whole():
    targets = api.parse_targets("box[2,1,1,1] crossed[1,2,1,1] box[2,0,1,0]", TOPOLOGY)
    packs = [pack(reduce_part(TOPOLOGY, targets, EXACT, part, 3)) for part in range(3)]
    joined, whole = unpack(join_parts(TOPOLOGY, targets, EXACT, packs), TOPOLOGY), api.reduce(TOPOLOGY, targets, EXACT)
    assert [each[:2] for each in joined.crossings] == [each[:2] for each in whole.crossings]
    assert len(whole.crossings) == 2


def test_sums_with_further_symbols_and_masters_with_roots_keep_their_rules(monkeypatch):
    topology = api.with_symbols(TOPOLOGY, ["CF"])
    targets = [*TARGETS, *api.parse_targets("A = CF*box[2,1,1,1] + eps*crossed[1,1,2,1];", topology)]
    preferred = api.parse_targets("M = sqrt(t)*box[1,1,1,1]; N = eps*t*box[0,2,0,1];", topology)
    result = api.reduce(topology, targets, options := replace(EXACT, preferred=preferred))
    assert [str(master) for master, _, _ in result.crossings] == ["crossed[0,1,0,1]"]
    monkeypatch.setattr(CrossedCoefficients, "_suits", lambda *_: False)
    assert result.reductions == api.reduce(topology, targets, options).reductions


def test_the_crossed_boxes_have_ten_masters_up_to_crossing(shared, monkeypatch):
    topology = api.load_family(folder := shared / "hard" / "crossed_boxes")
    targets = api.parse_targets((folder / "targets.txt").read_text(), topology)
    result = api.reduce(topology, targets, EXACT)
    assert (len(result.masters), len(result.crossings)) == (39, 29)
    monkeypatch.setattr(CrossedCoefficients, "_suits", lambda *_: False)
    assert result.reductions == api.reduce(topology, targets, EXACT).reductions
