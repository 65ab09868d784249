"""Imports point down the list of layers only, and a type's name has one meaning."""

import ast
import re
from collections import Counter
from pathlib import Path

import pytest

from sailir_core import api

ROOT = Path(__file__).parents[1]
LAYERS = [
    *("cli", "api", "certificate", "formats", "paper", "training", "reduction", "reconstruct", "basis", "sweep"),
    *(
        "classifier",
        "beam",
        "syzygy",
        "masters",
        "episode",
        "tape",
        "amplitude",
        "family",
        "arithmetic",
        "storage",
        "machine",
        "errors",
    ),
]


def imports(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


def sources(layer):
    core = ROOT / "sailir_core"
    return [*(core / layer).rglob("*.py"), *core.glob(f"{layer}.py")]


@pytest.mark.parametrize("layer", LAYERS)
def test_a_layer_imports_no_higher_one_and_nothing_of_the_site(layer):
    higher = LAYERS[: LAYERS.index(layer)]
    assert sources(layer)
    for path in sources(layer):
        for package, *rest in imports(path):
            assert package not in ("django", "channels", "dramatiq", "webapp", "frontend"), path
            assert not (package == "sailir_core" and rest and rest[0] in higher), path


def test_every_part_of_the_core_is_in_a_layer():
    parts = {path.stem for path in (ROOT / "sailir_core").iterdir() if path.suffix == ".py" or any(path.glob("*.py"))}
    assert parts == {*LAYERS, "__init__"}


def test_the_command_and_the_site_reach_the_engine_only_through_the_api():
    allowed = {("api",), *(("api", name) for name in dir(api))}
    for path in [*sources("cli"), *(ROOT / "webapp").rglob("*.py")]:
        for package, *rest in imports(path):
            if package == "sailir_core" and rest[:1] not in (["cli"], ["errors"]):
                assert tuple(rest) in allowed or rest[:2] == ["api", "front_ends"], (path, rest)


def test_no_two_types_share_a_name():
    defined = re.compile(r"^(?:class |(?=\w+ = (?!TypeVar)))([A-Z][a-z]\w*)", re.MULTILINE)
    names = Counter(name for layer in LAYERS for path in sources(layer) for name in defined.findall(path.read_text()))
    assert [name for name, count in names.items() if count > 1] == ["Tape"]  # The public one labels the other.
