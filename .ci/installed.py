"""Uses an installed SAILIR as a newcomer would. `run` starts it outside the checkout, beside `stack.py`."""

import json
import subprocess
from pathlib import Path

from stack import Site

import sailir_core

assert Path(sailir_core.__file__).is_relative_to(Path.cwd())

for extra in ("torch", "sympy"):  # The installed package's folder hides those of the extras.
    Path(sailir_core.__file__).parents[1].joinpath(f"{extra}.py").write_text("raise ImportError")

HARDEST = "trianglebox[2,2,3,3,1,2,-7]"
command = ["sailir", "reduce", "trianglebox", HARDEST, "--at=d=41,m1=1,m2=31,m3=47", "--prime=1009", "--format=json"]
run = subprocess.run(command, capture_output=True, text=True)
assert run.returncode == 0 and "Compiling" not in run.stderr, run.stderr
result = json.loads(run.stdout)
assert result["reductions"][0]["status"] == "reduced"
assert result["stats"]["plans_from_model"] > 0

Path("site").mkdir()
with Site(Path("site").resolve()) as site:
    site.sign_in()
    for page in ("/", "/admin/", "/static/sailir/viewer.js", "/static/admin/css/base.css"):
        assert site.opener.open(site.url + page, timeout=60).read()
    job = site.submit(topology="trianglebox", targets=[HARDEST], at="d=41,m1=1,m2=31,m3=47", prime=1009)
    assert site.answer(job) == result["reductions"]
print("The installed wheel reduces and serves.")
