"""Rules for many integrals at once, whose factors all come from one circuit."""

from typing import NamedTuple

import numpy as np

from sailir_core.arithmetic.kernels import lean
from sailir_core.arithmetic.montgomery import Modulus, add, mul


class Rules(NamedTuple):
    """Node r has the rule r, whose children are earlier rules or leaves. The leaves' nodes come after all rules."""

    circuit: np.ndarray  # It reads no index, and its loads come first.
    starts: np.ndarray  # Rule r has the edges from starts[r] to starts[r + 1].
    children: np.ndarray  # [edge]
    factors: np.ndarray  # [edge]: a register
    roots: np.ndarray  # the node of each integral that was given
    leaves: np.ndarray  # [leaf, line]: its indices

    def applied(
        self, values: np.ndarray, registers: tuple[np.ndarray, np.ndarray], moduli: tuple[Modulus, Modulus]
    ) -> np.ndarray:
        """From the roots' coefficients to those of all nodes, by lane.

        The first lane takes the first of the `registers` and `moduli`, and the other lanes the second.
        """
        nodes = np.zeros((len(self.starts) - 1 + len(self.leaves), values.shape[1]), np.int64)
        accumulate(nodes, self.roots, values, moduli)
        _apply(self.starts, self.children, self.factors, registers, nodes, moduli)
        return nodes


@lean
def accumulate(totals: np.ndarray, rows: np.ndarray, values: np.ndarray, moduli: tuple[Modulus, Modulus]) -> None:
    """Adds each row of `values` to some row of `totals`."""
    for item, row in enumerate(rows):
        for lane in range(values.shape[1]):
            totals[row, lane] = add(totals[row, lane], values[item, lane], moduli[min(lane, 1)])


@lean
def _apply(
    starts: np.ndarray,
    children: np.ndarray,
    factors: np.ndarray,
    registers: tuple[np.ndarray, np.ndarray],
    nodes: np.ndarray,
    moduli: tuple[Modulus, Modulus],
) -> None:
    for rule in range(len(starts) - 2, -1, -1):
        for lane in range(nodes.shape[1]):
            value, own, modulus = nodes[rule, lane], registers[min(lane, 1)], moduli[min(lane, 1)]
            for edge in range(starts[rule], starts[rule + 1] if value else 0):
                child = children[edge]
                nodes[child, lane] = add(nodes[child, lane], mul(own[factors[edge]], value, modulus), modulus)
