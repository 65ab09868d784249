"""Loading the kernels, so that a run's clock and progress start after it, and cancelling never waits for a compiler."""

from functools import cache
from pathlib import Path

from sailir_core.family.family import Family, Kinematics, Line, Topology
from sailir_core.family.integral import Integral
from sailir_core.family.rational import Field
from sailir_core.reconstruct.coefficients import exact_coefficients
from sailir_core.reduction.problem import Problem
from sailir_core.reduction.session import Session


@cache
def load_kernels() -> None:
    """Finds a tadpole's coefficient in another basis. The session is never left, so it stores no book."""
    field = Field(["d", "m"])
    kinematics = Kinematics(field, {}, (), ())
    tadpole = Family("tadpole", ("k",), kinematics, (Line({(0, 0): field(1)}, -field.symbol("m")),), (1,))
    session, (target, master) = Session(Path(), fresh=True), (Integral("tadpole", (n,)) for n in (2, 4))
    problem = Problem(session, Topology(kinematics, {"tadpole": tadpole}), [target], False, [master])
    exact_coefficients(problem, {}, session.watch, 1)
