import subprocess
import sys
from fractions import Fraction
from pathlib import Path
from random import Random

import numpy as np
import pytest

from sailir_core import api
from sailir_core.tape.archive import read_archive, write_archive
from sailir_core.tape.spill import Spill

STORED = Path(__file__).with_name("box_v1.tape")
POINTS, PRIME = [{"d": 101, "t": 7}, {"d": Fraction(41, 7), "t": -1234}], 2**31 - 1


@pytest.fixture(scope="module")
def tape(topology):
    box = topology("box")
    targets = api.parse_targets("box[2,1,1,1]\nx = (d-4)/t*box[3,1,2,-2] + s*box[1,1,1,-1];", box)
    options = api.Options(
        {"s": Fraction(3, 2)}, preferred=api.parse_preferred("y = t*box[0,2,0,1];", box), strategy="exact"
    )
    return api.record_tape(box, targets, options)


def test_a_tape_is_the_same_after_saving_and_loading_and_in_format_1(tape, tmp_path):
    tape.save(tmp_path / "tape")
    for loaded in map(api.Tape.load, (tmp_path / "tape", STORED)):
        assert (loaded.symbols, loaded.coefficients, loaded.failed) == (("d", "t"), tape.coefficients, ())
        assert loaded.evaluate(POINTS, PRIME).tolist() == tape.evaluate(POINTS, PRIME).tolist()


def test_another_process_needs_nothing_but_the_file(tape):
    script = f"from sailir_core import api; print(api.Tape.load('{STORED}').evaluate({POINTS[:1]}, {PRIME}).tolist())"
    output = subprocess.check_output([sys.executable, "-c", script], cwd=Path(__file__).parents[2], text=True)
    assert output == f"{tape.evaluate(POINTS[:1], PRIME).tolist()}\n"


def test_a_damaged_file_is_refused_or_gives_the_same(tape, tmp_path):
    random, refused = Random(0), 0
    for _ in range(100):
        content = bytearray(STORED.read_bytes())
        content[random.randrange(len(content))] ^= 1 << random.randrange(8)
        (tmp_path / "tape").write_bytes(content[: random.choice([None, None, random.randrange(len(content))])])
        try:
            loaded = api.Tape.load(tmp_path / "tape")
        except api.InputError:
            refused += 1
        else:
            assert loaded.evaluate(POINTS, PRIME).tolist() == tape.evaluate(POINTS, PRIME).tolist()
    assert refused > 80


def test_no_number_in_a_file_takes_a_kernel_out_of_its_arrays(tmp_path):
    random, refused = Random(0), 0
    header, groups = read_archive(STORED, Spill(1 << 20))
    for _ in range(120):
        changed = [[np.array(array) for array in group.get()] for group in groups]
        array = random.choice([array for array in random.choice(changed) if array.size])
        array.flat[random.randrange(array.size)] = random.choice([-3, -1, 0, 5, np.iinfo(array.dtype).max])
        write_archive(tmp_path / "tape", header, changed)
        try:
            assert api.Tape.load(tmp_path / "tape").evaluate(POINTS, PRIME).shape[0] == 2
        except api.InputError:
            refused += 1
    assert 20 < refused < 120


@pytest.mark.parametrize(
    "change", [{"format_version": 2}, {"labels": None}, {"labels": {"targets": [3]}}, {"nodes": 1}]
)
def test_a_wrong_header_is_refused(tmp_path, change):
    header, groups = read_archive(STORED, Spill(1 << 20))
    write_archive(tmp_path / "tape", header | change, [group.get() for group in groups])
    with pytest.raises(api.InputError, match="not a tape"):
        api.Tape.load(tmp_path / "tape")


@pytest.mark.parametrize("room", [0, 1 << 20])
def test_part_of_a_stored_group_is_read_alone(room):
    spill, arrays = Spill(room), [np.arange(n * 3, dtype=kind).reshape(n, 3) for n, kind in enumerate("bqhdi")]
    spill.put(*arrays[::-1])
    part = spill.put(*arrays).part(1, 9).part(1, 3)
    assert part.types == [(array.shape, array.dtype) for array in arrays[2:4]]
    assert [array.tolist() for array in part.get()] == [array.tolist() for array in arrays[2:4]]
