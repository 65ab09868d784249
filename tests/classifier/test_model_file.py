import json
import struct
from pathlib import Path

import numpy as np
import pytest

from sailir_core.api import SHIPPED_MODEL, model_info
from sailir_core.beam.features import view
from sailir_core.beam.search_space import SearchSpace
from sailir_core.classifier.model_file import read_model, read_tensors, write_model, write_tensors
from sailir_core.classifier.named_policy import NamedPolicy
from sailir_core.episode.plan import TIERS
from sailir_core.episode.sector import Sector
from sailir_core.errors import InputError
from sailir_core.family.order import Order

SAMPLE = Path(__file__).with_name("model_v1.safetensors")


def test_a_model_of_the_first_format_gives_the_scores_that_it_gave_then(family):
    space = SearchSpace(Sector(family("box"), 0b1111, Order.plain(4)), (2, 1, 2, 1), TIERS[4])
    state = space.play(space.start(), [(0, 0, space.valid(space.start(), 0)[-1])])
    [logits] = NamedPolicy(SAMPLE).policy.logits(view(space, state, np.array([[0, state.obstacles()[0]]]), 5))
    assert logits == pytest.approx([-1.00147, -0.99224, -1.06381, -1.04582, -0.94689], abs=1e-4)


def test_the_checksum_follows_the_weights_alone(tmp_path):
    model, checksums = read_model(SAMPLE), []
    for seconds, factor in ((1, 1), (2, 1), (1, 2)):
        weights = {name: factor * weight for name, weight in model.weights.items()}
        write_model(tmp_path / "model", model.architecture, weights, settings={}, families=[], metrics={"s": seconds})
        checksums.append(model_info(tmp_path / "model").checksum)
    assert checksums[0] == checksums[1] != checksums[2]


def test_a_model_of_the_first_format_still_opens():
    info = model_info(SAMPLE)
    assert (info.families, info.settings["width"]) == (("bubble",), 8)
    assert info.checksum == "c1f23fb4eb6e7ca4"  # as books and sites have stored it


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda weights, header: weights.pop("score.0.bias"), "do not fit"),
        (lambda weights, header: weights.update(extra=np.zeros(1, np.float32)), "do not fit"),
        (lambda weights, header: weights.update(price=weights["price"] * np.nan), "finite"),
        (lambda weights, header: weights.update(price=weights["price"].astype(np.float64)), "32-bit"),
        (lambda weights, header: header["architecture"].update(width=16), "do not fit"),
        (lambda weights, header: header["architecture"].update(layers=10**12), "damaged"),
        (lambda weights, header: header["architecture"].update(preset="paper", indices="7"), "damaged"),
        (lambda weights, header: header["architecture"].update(prime=4), "damaged"),
        (lambda weights, header: header.update(metrics={"top1": "high"}), "damaged"),
        (lambda weights, header: header.pop("families"), "damaged"),
        (lambda weights, header: header.update(format_version=3), "format 3"),
    ],
)
def test_a_model_that_does_not_match_its_settings_is_refused(tmp_path, change, message):
    weights, header = read_tensors(SAMPLE)
    change(weights, header)
    write_tensors(tmp_path / "model", weights, **header)
    with pytest.raises(InputError, match=message):
        model_info(tmp_path / "model")


def framed(header):
    text = json.dumps(header).encode()
    return struct.pack("<Q", len(text)) + text


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b"not a model",
        struct.pack("<Q", 2**62) + b"{}",
        framed({}),
        framed({"__metadata__": {"sailir": "["}}),
        framed({"__metadata__": {"sailir": "9" * 5000}}),
        framed({"huge": {"dtype": "F32", "shape": [2**40], "data_offsets": [0, 2**42]}}),
        framed(
            {
                "__metadata__": {"sailir": '{"format_version": 1}'},
                "x": {"dtype": "BF16", "shape": [1], "data_offsets": [0, 2]},
            }
        )
        + b"00",
        SHIPPED_MODEL.read_bytes()[:-100],
    ],
    ids=range(9),
)
def test_a_file_that_is_no_model_is_refused(tmp_path, content):
    (tmp_path / "model").write_bytes(content)
    with pytest.raises(InputError, match="not a SAILIR model"):
        model_info(tmp_path / "model")


@pytest.mark.parametrize("name", ["missing", "."])
def test_a_path_without_a_file_is_refused(tmp_path, name):
    with pytest.raises(InputError, match="cannot read"):
        model_info(tmp_path / name)
