"""The change of basis as a black box: the factors that write each eliminated master as a sum of later ones."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from sailir_core.episode.circuit import FIRST_LOAD, INVERSE, MINUS_ONE, ONE, ZERO
from sailir_core.episode.field import kernel
from sailir_core.reconstruct.boxes import BlackBox, Evaluator, Unlucky
from sailir_core.reconstruct.lanes import Integers, Residues, invert, load, muladd, new_rows, store
from sailir_core.reduction.descent import Singular


@dataclass(frozen=True)
class Change:
    """Registers hold 0, 1 and -1, the functions of `entries`, then a b + c for each step (a, b, c), or 1/a."""

    entries: BlackBox
    steps: Integers
    outputs: Integers

    def __len__(self) -> int:
        return len(self.outputs)

    def select(self, functions: Integers) -> Change:
        first, outputs = FIRST_LOAD + len(self.entries), self.outputs[functions]
        needed = np.zeros(first + len(self.steps), np.bool_)
        needed[:FIRST_LOAD] = needed[outputs] = True
        _mark_operands(self.steps, needed, first)
        renamed = np.append(np.cumsum(needed) - 1, INVERSE)
        entries = self.entries.select(np.flatnonzero(needed[FIRST_LOAD:first]))
        return replace(self, entries=entries, steps=renamed[self.steps[needed[first:]]], outputs=renamed[outputs])

    def evaluator(self, prime: int) -> Evaluator:
        first, entries = FIRST_LOAD + len(self.entries), self.entries.evaluator(prime)
        held = new_rows(first + len(self.steps))
        held[ONE], held[MINUS_ONE] = 1, -1

        def evaluate(points: Residues) -> Residues:
            held[FIRST_LOAD:first] = entries(points)
            if not _perform(self.steps, held, first, float(prime)):
                raise Unlucky
            return held[self.outputs]

        return evaluate


def eliminate(
    entries: BlackBox, values: Sequence[int], prime: int, relations: Sequence[tuple[Mapping[int, int], int, int | None]]
) -> tuple[Change, dict[int, dict[int, int]]]:
    """Records the elimination, given the entries' values at a random point. Masters are known by any numbers.

    A relation is the number of the entry for each master in it, its pivot, and the master that it equals, if any.
    Gives the box, and for each pivot, in order, the number in the box of each master's factor.
    """
    residues, steps = [0, 1, prime - 1, *values], []
    rules: dict[int, dict[int, int]] = {}

    def step(a: int, b: int, c: int = ZERO) -> int:
        steps.append((a, b, c))
        value = pow(residues[a], -1, prime) if b == INVERSE else residues[a] * residues[b] + residues[c]
        residues.append(value % prime)
        return len(residues) - 1

    for terms, pivot, equals in relations:
        row = {master: FIRST_LOAD + entry for master, entry in terms.items()}
        for earlier, rule in rules.items():
            if residues[factor := row.pop(earlier, ZERO)]:
                row |= {master: step(factor, share, row.get(master, ZERO)) for master, share in rule.items()}
        if not residues[lead := row.pop(pivot, ZERO)]:
            raise Singular
        if equals is not None:
            row[equals] = MINUS_ONE
        scale = step(step(lead, MINUS_ONE), INVERSE)
        rules[pivot] = {master: step(register, scale) for master, register in row.items() if residues[register]}
    outputs = [register for rule in rules.values() for register in rule.values()]
    numbers = iter(range(len(outputs)))
    change = Change(entries, np.array(steps, np.int64).reshape(-1, 3), np.array(outputs, np.int64))
    return change, {pivot: {master: next(numbers) for master in rule} for pivot, rule in rules.items()}


@kernel
def _mark_operands(steps: Integers, needed: np.ndarray, first: int) -> None:
    for step in range(len(steps) - 1, -1, -1):
        if needed[first + step]:
            for operand in steps[step]:
                needed[max(operand, ZERO)] = True


@kernel
def _perform(steps: Integers, held: Residues, first: int, prime: float) -> bool:
    for step in range(len(steps)):
        a, b, c, result = steps[step, 0], steps[step, 1], steps[step, 2], first + step
        if b != INVERSE:
            store(held, result, muladd(load(held, a), load(held, b), load(held, c), prime))
        else:
            store(held, result, load(held, a))
            if not invert(held[result : result + 1], prime):
                return False
    return True
