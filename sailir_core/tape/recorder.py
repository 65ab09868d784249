"""Arithmetic that writes itself down as a circuit."""

from array import array
from collections.abc import Mapping

import numpy as np

from sailir_core.arithmetic.elimination import Modular
from sailir_core.arithmetic.lanes import Integers
from sailir_core.family.integral import MAX_LINES
from sailir_core.tape.circuit import FIRST_LOAD, INVERSE, LOAD, MINUS_ONE, ONE, ZERO, by_depth
from sailir_core.tape.graph import Block, block_of

Row = dict[int, int]  # a sum of nodes, with the register of each one's factor


class Recorder(Modular):
    """Its numbers are registers. It knows their residues at a random point, and equal ones share a register."""

    def __init__(self, prime: int) -> None:
        self.prime, self.minus_one = prime, MINUS_ONE
        self._rows, self._residues = array("i", [0] * 4 * FIRST_LOAD), [0, 1, prime - 1]
        self._registers = {0: ZERO, 1: ONE, prime - 1: MINUS_ONE}

    def load(self, number: int, residue: int) -> int:
        """The register of an input."""
        return self._register(residue, number, LOAD, MAX_LINES, 0)

    def muladd(self, a: int, b: int, c: int = ZERO) -> int:
        residues = self._residues
        return self._register((residues[a] * residues[b] + residues[c]) % self.prime, a, b, c, ONE)

    def inverse(self, a: int) -> int:
        return self._register(pow(self._residues[a], -1, self.prime), a, INVERSE, 0, 0)

    def _register(self, residue: int, *row: int) -> int:
        register = self._registers.setdefault(residue, len(self._residues))
        if register == len(self._residues):
            self._residues.append(residue)
            self._rows.extend(row)
        return register

    def finish(self, rules: Mapping[int, Row], first_input: int) -> tuple[np.ndarray, Integers, Block]:
        """The circuit, its outputs, and the rules as a block in which those are the inputs from `first_input` on.

        Each rule must come before those of its children.
        """
        outputs: dict[int, int] = {}
        sums = {
            node: [(child, first_input + outputs.setdefault(factor, len(outputs)), 0) for child, factor in row.items()]
            for node, row in reversed(list(rules.items()))
        }
        # The constants get rows of their own, so that all outputs can lie side by side.
        copies = [(constant, ONE, ZERO, ZERO) for constant in range(FIRST_LOAD)]
        rows = np.vstack([np.array(self._rows).reshape(-1, 4), copies], dtype=np.int32)
        registers = np.array([x if x >= FIRST_LOAD else len(self._residues) + x for x in outputs], np.int64)
        return *by_depth(rows, registers), block_of(sums)
