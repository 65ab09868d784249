"""In a copy of the package with two small kernels, one of which calls the other from another file."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import sailir_core
from sailir_core.arithmetic import signatures
from tests.used_kernels import text_of

HEAD = "from sailir_core.arithmetic.kernels import kernel\n"
RUN = "from sailir_core.caller import twice; print(twice(1), sum(twice.stats.cache_hits.values()))"
AHEAD = "from sailir_core.arithmetic.compiling import compile_kernels; compile_kernels(); "
# All but the first are out of date.
LISTED = """["sailir_core.caller:twice", "int64"]
["sailir_core.caller:twice", "int64", "int64"]
["sailir_core.caller:twice", ["sailir_core.arithmetic.montgomery:Modulus", "int64"]]
["sailir_core.caller:gone", "int64"]
["sailir_core.gone:twice", "int64"]
"""


@pytest.fixture
def package(tmp_path):
    copy = tmp_path / "sailir_core"
    shutil.copytree(Path(sailir_core.__file__).parent, copy, ignore=shutil.ignore_patterns("__pycache__", "compiled"))
    (copy / "arithmetic" / signatures.LIST.name).write_text(LISTED)
    (copy / "constants.py").write_text("STEP = 1\n")
    (copy / "callee.py").write_text(f"{HEAD}from .constants import STEP\n@kernel\ndef step(x): return x + STEP\n")
    (copy / "caller.py").write_text(f"{HEAD}from . import callee\n@kernel\ndef twice(x): return 2 * callee.step(x)\n")
    return copy


def run(package, script=RUN, **variables):
    """The kernel's value, and whether it came from the cache."""
    given = {"PATH": os.environ["PATH"], "PYTHONDONTWRITEBYTECODE": "1", "TMPDIR": str(package.parent)} | variables
    output = subprocess.check_output([sys.executable, "-c", script], cwd=package.parent, env=given, text=True)
    return tuple(map(int, output.split()))


def test_a_kernel_follows_the_code_and_constants_that_it_uses(package):
    assert [run(package), run(package)] == [(4, 0), (4, 1)]
    (package / "constants.py").write_text("STEP = 2\n")
    assert run(package) == (6, 0)
    (package / "callee.py").write_text((package / "callee.py").read_text().replace("x + STEP", "x - STEP"))
    assert run(package) == (-2, 0)


def test_two_kinds_of_cpu_keep_their_own_entries(package):
    plain = {"NUMBA_CPU_NAME": "generic"}
    assert [run(package), run(package, **plain), run(package), run(package, **plain)] == [(4, 0)] * 2 + [(4, 1)] * 2


def test_a_damaged_entry_is_compiled_again(package):
    run(package)
    for entry in (package / "__pycache__" / "kernels").iterdir():
        entry.write_bytes(entry.read_bytes()[:-9])
    assert run(package) == (4, 0)


def test_kernels_are_kept_when_neither_the_install_nor_home_can_be_written(package):
    (package / "__pycache__").write_text("a file, under which not even root can write")
    nowhere = {"HOME": str(package / "__pycache__" / "home")}
    assert [run(package, **nowhere), run(package, **nowhere)] == [(4, 0), (4, 1)]


def test_listed_kernels_are_compiled_ahead_and_only_once(package):
    assert run(package, AHEAD + RUN) == (4, 1)
    assert run(package, "import subprocess; subprocess.Popen = None; " + AHEAD + RUN) == (4, 1)


def test_kernels_that_came_with_the_package_are_used(package):
    run(package)
    (package / "__pycache__" / "kernels").rename(package / "compiled")
    assert run(package) == (4, 1)


def test_the_list_has_the_kernels_that_runs_call():
    command, root = [sys.executable, "-m", "tests.used_kernels", "--print"], Path(__file__).parents[1]
    used = subprocess.check_output(command, cwd=root, text=True)
    assert used == text_of(signatures.listed()), "run: python -m tests.used_kernels"


def test_a_cached_kernel_can_allocate_and_raise(package):
    body = "def step(x):\n    if np.arange(x).max() > 5: raise ValueError(x)\n    return x\n"
    (package / "callee.py").write_text(f"{HEAD}import numpy as np\n@kernel\n{body}")
    script = f"{RUN}\ntry: twice(9)\nexcept ValueError as error: print(error)"
    assert [run(package, script), run(package, script)] == [(2, 0, 9), (2, 1, 9)]
