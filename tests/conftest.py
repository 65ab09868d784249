from functools import cache
from pathlib import Path

import pytest

from sailir_core import api

SHARED = Path(__file__).parents[2] / "shared"


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip("needs the shared test data beside the checkout")
    return SHARED


@pytest.fixture(scope="session", autouse=True)
def home(tmp_path_factory):
    """Tests share one plan book, and never touch the user's."""
    with pytest.MonkeyPatch.context() as patch:
        folder = tmp_path_factory.mktemp("home")
        patch.setenv("SAILIR_HOME", str(folder))
        yield folder


@pytest.fixture(scope="session")
def topology():
    """An example by name. The same object each time, so that what is derived from it is cached."""
    return cache(lambda name: api.load_family(api.examples()[name]))


@pytest.fixture(scope="session")
def family(topology):
    return lambda name: topology(name).families[name]


@pytest.fixture
def episodes_only(monkeypatch):
    """No layer is solved, so every integral that is not mapped needs a plan."""
    monkeypatch.setattr("sailir_core.sweep.layer_store.LayerStore.rules", lambda *_: None)
