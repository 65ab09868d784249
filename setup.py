"""Compiles the kernels when the package is built, so that the first reduction does not wait for them.

They serve this kind of CPU and these versions of Python, Numba and NumPy. Anywhere else they are compiled again.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from setuptools import setup
from setuptools.command.build_py import build_py

COMPILE = "from sailir_core.arithmetic.compiling import compile_kernels; compile_kernels()"


class BuildWithKernels(build_py):
    def run(self) -> None:
        if self.editable_mode:
            return super().run()
        package = Path(self.build_lib, "sailir_core")
        shutil.rmtree(package, ignore_errors=True)  # what an earlier build left
        super().run()
        with TemporaryDirectory() as cache:
            # The processes that compile share their bytecode, which stays out of the package.
            variables = {"NUMBA_CACHE_DIR": cache, "PYTHONPYCACHEPREFIX": cache, "PYTHONDONTWRITEBYTECODE": ""}
            done = subprocess.run([sys.executable, "-c", COMPILE], cwd=self.build_lib, env=os.environ | variables)
            if done.returncode == 0:
                shutil.copytree(Path(cache, "kernels"), package / "compiled", ignore=shutil.ignore_patterns("lock"))


setup(cmdclass={"build_py": BuildWithKernels})
