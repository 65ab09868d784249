"""Model files: safetensors, with the architecture, training settings, families and metrics inside."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from sailir_core.classifier.architecture import HEADS, PAPER_PRIME, Architecture
from sailir_core.errors import InputError
from sailir_core.storage import write_atomically

SHIPPED_MODEL = Path(__file__).with_name("shipped.safetensors")
FORMAT_VERSION = 2
MAX_BYTES = 256 << 20
MAX_WIDTH, MAX_LAYERS = 512, 8
PRESETS = ("portable", "transformer", "paper")
PRICES = {"order": (2, 17), "price": (16,)}  # Files of format 1 hold these too. Only their checksum reads them.


@dataclass(frozen=True)
class ModelInfo:
    settings: Mapping[str, Any]  # of the training
    families: tuple[str, ...]  # those it was trained on
    checksum: str
    metrics: Mapping[str, float]
    parameters: int


@dataclass(frozen=True)
class Model:
    architecture: Architecture
    weights: Mapping[str, np.ndarray]
    info: ModelInfo


def check_size(preset: str, width: int, layers: int) -> None:
    multiple = 2 * HEADS
    if preset not in PRESETS:
        raise InputError("the preset must be portable or paper")
    if not (type(width) is int and 0 < width <= MAX_WIDTH and width % multiple == 0):
        raise InputError(f"the width must be a multiple of {multiple}, at most {MAX_WIDTH}")
    if not (type(layers) is int and 0 < layers <= MAX_LAYERS):
        raise InputError(f"the number of layers must be from 1 to {MAX_LAYERS}")


def write_tensors(path: Path, tensors: Mapping[str, np.ndarray], **header: Any) -> None:
    text = json.dumps({"format_version": FORMAT_VERSION, **header}, sort_keys=True)
    write_atomically(path, save(dict(tensors), {"sailir": text}))


def read_tensors(path: Path) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    """The tensors and header of a file. safetensors checks every stated size against the file's own."""
    if path.is_file() and path.stat().st_size > MAX_BYTES:
        raise InputError(f"a model may have at most {MAX_BYTES >> 20} MB", path.name)
    try:
        with safe_open(path, "numpy") as file:
            header, names = json.loads(file.metadata()["sailir"]), file.keys()
            if (version := header["format_version"]) in (1, FORMAT_VERSION):
                return {name: file.get_tensor(name) for name in names}, header
    except OSError as error:
        raise InputError(f"cannot read the model: {error.strerror or 'there is no such file'}", str(path)) from None
    except (SafetensorError, ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise InputError("this is not a SAILIR model", path.name) from None
    raise InputError(f"the model has format {version!r:.20}, and this release reads up to {FORMAT_VERSION}", path.name)


def write_model(
    path: Path, architecture: Architecture, weights: Mapping[str, np.ndarray], **training: Mapping[str, Any] | list[str]
) -> None:
    """`training` is the settings, families and metrics."""
    write_tensors(path, weights, architecture=asdict(architecture), checksum="weights", **training)


def read_model(path: Path) -> Model:
    weights, header = read_tensors(path)
    try:
        stored = architecture = Architecture(**header["architecture"])
        if (is_first := header["format_version"] == 1) and stored.preset == "portable":
            architecture = replace(stored, preset="transformer")
        check_size(architecture.preset, architecture.width, architecture.layers)
        if not _is_tied_soundly(architecture):
            raise ValueError
        settings, families = dict(header["settings"]), tuple(map(str, header["families"]))
        metrics = {name: float(value) for name, value in header["metrics"].items()}
        shapes = architecture.shapes() | (PRICES if is_first else {})
        fits = shapes == {name: w.shape for name, w in weights.items()}
    except (KeyError, TypeError, ValueError, AttributeError, OverflowError):
        raise InputError("the model's settings are damaged", path.name) from None
    if not fits:
        raise InputError("the model's weights do not fit its settings", path.name)
    if not all(weight.dtype == np.float32 and np.isfinite(weight).all() for weight in weights.values()):
        raise InputError("the model's weights must be finite 32-bit numbers", path.name)
    # A file that does not ask for a checksum of its weights keeps that of its bytes, which books and sites have stored.
    parts = [repr(stored).encode(), *(weights[name].tobytes() for name in shapes)]
    checksum = sha256(b"".join(parts) if "checksum" in header else path.read_bytes()).hexdigest()[:16]
    info = ModelInfo(settings, families, checksum, metrics, sum(weight.size for weight in weights.values()))
    return Model(architecture, {name: weights[name] for name in architecture.shapes()}, info)


def _is_tied_soundly(architecture: Architecture) -> bool:
    if architecture.preset != "paper":
        return architecture == Architecture(architecture.preset, architecture.width, architecture.layers)
    numbers = [architecture.indices, architecture.identities, *architecture.values.values()]
    residues = all(type(value) is int and 0 <= value < PAPER_PRIME for value in numbers)
    return residues and architecture.prime == PAPER_PRIME and bool(architecture.family) and architecture.indices > 0
