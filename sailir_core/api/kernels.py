"""For a server that forks its runs, so that each starts at once."""

from sailir_core.reconstruct import startup as reconstruction
from sailir_core.reduction import startup as sweep


def load_kernels() -> None:
    """Loads those of the sweep and of exact coefficients. The first time after installing, it compiles them."""
    sweep.load_kernels()
    reconstruction.load_kernels()
