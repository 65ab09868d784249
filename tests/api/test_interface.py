"""The interface imports a name's module only when the name is used."""

import subprocess
import sys
from types import ModuleType

import pytest

from sailir_core import api
from sailir_core.api import front_ends


def test_every_name_is_there_and_no_module_hides_one():
    assert all(hasattr(front_ends, name) for name in dir(front_ends)) and "home" in dir(front_ends)
    values = {name: getattr(api, name) for name in dir(api)}
    assert {"reduce", "derive", "Options", "TrainSettings"} <= values.keys()
    assert not [name for name in values if isinstance(getattr(api, name), ModuleType)]
    with pytest.raises(AttributeError, match="no attribute 'reduse'"):
        _ = api.reduse


def test_a_small_reduction_imports_nothing_for_jobs_amplitudes_certificates_or_training():
    script = (
        "import sys; from sailir_core.cli import main; main(['reduce', 'box', 'box[2,1,1,1]']); print(*sys.modules)"
    )
    printed = subprocess.run([sys.executable, "-c", script], check=True, capture_output=True, text=True).stdout.split()
    unused = ("api.jobs", "api.amplitudes", "api.points", "certificate", "training", "paper")
    assert "box[0,1,0,1]" in printed and not {f"sailir_core.{name}" for name in unused}.intersection(printed)
