"""A graph as a black box: pruned to the coefficients wanted, and replayed with no search, hashing or queue.

Values flow down from the sums, one column per sum, or up from the masters, one column per master, whichever is less
work. A node holds a value only in the columns that lead from a start to a wanted end, and only until its last use.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sailir_core.arithmetic.kernels import inlined, kernel, lean
from sailir_core.arithmetic.lanes import (
    AHEAD,
    CACHED_ROWS,
    LANES,
    Integers,
    Residues,
    bit_count,
    invert,
    load,
    muladd,
    new_rows,
    prefetch,
    store,
)
from sailir_core.errors import Unlucky
from sailir_core.tape.black_box import BlackBox, Evaluator
from sailir_core.tape.circuit import ONE, OPERAND, RESULT, ZERO, new_registers, perform, run
from sailir_core.tape.graph import SUM, Assembled, Block, Graph
from sailir_core.tape.spill import Spill, Stored

GROUP = 12  # rules that share one inversion
# The columns of a move, which puts FACTOR times the slot SOURCE into a slot, or adds it. SUM_IN is twice that slot's
# number, plus one if it adds.
SUM_IN, FACTOR, SOURCE = range(3)


class Schedule(NamedTuple):
    """A block's rules that matter, in the order of replay. Rule r has the moves from starts[r] to starts[r + 1]."""

    recurrences: np.ndarray
    indices: np.ndarray
    starts: np.ndarray
    moves: np.ndarray  # A factor is a register of the recurrence, or an input.


class Flow(NamedTuple):
    upward: bool
    live: np.ndarray  # [node, word]: a bit for each column in which the node holds a value
    uses: np.ndarray  # [node]: how many edges have yet to read it
    read: np.ndarray  # [input]: whether any move or recurrence does


class Slots(NamedTuple):
    """Where values are kept during a replay. Those of a node and word are numbered from `firsts[node, word]` on."""

    firsts: Integers
    taken: np.ndarray  # [value]: its slot, or ZERO until it has one
    free: np.ndarray  # a stack of slots whose values have had their last use
    counts: Integers  # the height of that stack, and the number of slots


@dataclass(frozen=True)
class Replay:
    """Function f is the coefficient of the node `leaves[f]` in the node `roots[f]`."""

    graph: Graph
    inputs: BlackBox
    roots: Integers
    leaves: Integers

    def __len__(self) -> int:
        return len(self.roots)

    def select(self, functions: Integers) -> Replay:
        return replace(self, roots=self.roots[functions], leaves=self.leaves[functions])

    def evaluator(self, prime: int) -> Evaluator:
        if not len(self):
            return lambda points: points[:0]
        with self.graph.lock:
            schedules, size, outputs, source, circuits = self.scheduled
        evaluate_inputs = source.evaluator(prime)
        values, held = new_rows(size), new_registers(circuits.registers, GROUP)
        values[ONE], shared = 1, new_registers(circuits.shared_registers)

        def evaluate(points: Residues) -> Residues:
            inputs, current = evaluate_inputs(points), np.full(1, SUM)
            for schedule in schedules:
                self.graph.check()
                if not _replay(
                    Schedule(*schedule.get()), circuits, inputs, held, shared, current, values, float(prime)
                ):
                    raise Unlucky
            return values[outputs]

        return evaluate

    @cached_property
    def scheduled(self) -> tuple[list[Stored], int, Integers, BlackBox, Assembled]:
        """The schedules, how many slots they use, each function's slot, and the inputs and circuits that they read."""
        ways = [(True, self.leaves, self.roots), (False, self.roots, self.leaves)]
        # Counting the work of a way with far more columns would take longer than it could save.
        few_roots = len(np.unique(self.roots)) <= 2 * len(np.unique(self.leaves))
        _, flow, starts, ends = min((self._flow(*way) for way in ways[: 1 + few_roots]), key=lambda found: found[0])
        starts, columns = np.unique(starts, return_inverse=True)
        sizes = np.bitwise_count(flow.live).ravel()
        firsts = (np.cumsum(sizes, dtype=np.int64) - sizes).reshape(flow.live.shape)
        taken = np.zeros(sizes.sum(dtype=np.int64) + 1, np.uint32)  # the last stands for any value that is zero

        def numbers(nodes: Integers, columns: Integers) -> Integers:
            words, bits = flow.live[nodes, columns >> 6], np.uint64(1) << (columns & 63).astype(np.uint64)
            return np.where(words & bits, firsts[nodes, columns >> 6] + np.bitwise_count(words & bits - 1), -1)

        taken[numbers(starts, np.arange(len(starts)))], taken[-1] = ONE, ZERO
        flow.uses[ends] += 1
        flow.uses[starts] += 1
        slots = Slots(firsts, taken, np.empty_like(taken), np.array([0, ONE + 1]))
        spill, inputs, schedules = Spill(self.graph.memory // 8), np.cumsum(flow.read) - 1, []
        circuits = self.graph.recurrences.assembled
        wanted = np.zeros(len(circuits.places), np.bool_)
        for block in self.graph.walk(flow.upward):
            kept, edges, moves = _schedule(block, flow, slots, circuits, inputs, wanted)
            if len(kept):
                schedules.append(spill.put(block.recurrences[kept], block.indices[kept], edges, moves))
        read = self.inputs.select(np.flatnonzero(flow.read))
        return schedules, int(slots.counts[1]), taken[numbers(ends, columns)], read, circuits.only_for(wanted)

    def _flow(self, upward: bool, starts: Integers, ends: Integers) -> tuple[int, Flow, Integers, Integers]:
        """The number of moves from these starts to these ends, and what they need."""
        distinct, columns = np.unique(starts, return_inverse=True)
        live = self.graph.reached(distinct, np.arange(len(distinct)), upward)
        live &= self.graph.reached(ends, columns, not upward)
        read = np.arange(len(self.inputs)) < self.graph.recurrences.assembled.inputs
        flow = Flow(upward, live, np.zeros(len(live), np.int32), read)
        return sum(_count(block, flow, True) for block in self.graph.walk(upward)), flow, starts, ends


@lean
def _count(block: Block, flow: Flow, marks: bool) -> int:
    """The block's number of moves. With `marks`, it also adds to each node's uses, and flags the inputs read."""
    work = 0
    for rule, node in enumerate(block.nodes):
        for edge in range(block.starts[rule], block.starts[rule + 1]):
            child, before = block.children[edge], work
            for word in range(flow.live.shape[1]):
                work += bit_count(flow.live[node, word] & flow.live[child, word])
            if marks and work > before:
                flow.uses[child if flow.upward else node] += 1
                if block.recurrences[rule] == SUM:
                    flow.read[block.factors[edge]] = True
    return work


@kernel
def _schedule(
    block: Block, flow: Flow, slots: Slots, circuits: Assembled, inputs: Integers, wanted: np.ndarray
) -> tuple[Integers, Integers, np.ndarray]:
    """The numbers of the rules that matter, the starts of their moves, and the moves.

    `inputs` renumbers those that are read, and it flags in `wanted` the circuits' outputs that are.
    It changes `slots` and the uses, so blocks must come in the flow's order.
    """
    rules, live, one = len(block.nodes), flow.live, np.uint64(1)
    firsts, taken, free, counts = slots
    moves = np.empty((_count(block, flow, False), SOURCE + 1), np.uint32)
    kept, starts, used, made = np.empty(rules, np.int64), np.zeros(rules + 1, np.int64), 0, 0
    for turn in range(rules):
        rule = turn if flow.upward else rules - 1 - turn
        node, recurrence = block.nodes[rule], block.recurrences[rule]
        for edge in range(block.starts[rule], block.starts[rule + 1]):
            child, number, before = block.children[edge], block.factors[edge], made
            source, result = (child, node) if flow.upward else (node, child)
            factor = inputs[number] if recurrence == SUM else circuits.places[circuits.firsts[recurrence] + number]
            for word in range(live.shape[1]):
                columns = live[source, word] & live[result, word]
                while columns:
                    lower = ~columns & columns - one
                    columns &= columns - one
                    value = firsts[result, word] + bit_count(live[result, word] & lower)
                    adds = taken[value] != ZERO
                    if taken[value] == ZERO and counts[0]:
                        counts[0] -= 1
                        taken[value] = free[counts[0]]
                    elif taken[value] == ZERO:
                        taken[value] = counts[1]
                        counts[1] += 1
                    moves[made, SUM_IN], moves[made, FACTOR] = 2 * taken[value] + adds, factor
                    moves[made, SOURCE] = taken[firsts[source, word] + bit_count(live[source, word] & lower)]
                    made += 1
            if made > before:
                if recurrence != SUM:
                    wanted[circuits.firsts[recurrence] + number] = True
                flow.uses[source] -= 1
                if not flow.uses[source]:
                    for value in range(firsts[source, 0], firsts[source, -1] + bit_count(live[source, -1])):
                        free[counts[0]] = taken[value]
                        counts[0] += 1
        if made > starts[used]:
            kept[used], starts[used + 1], used = rule, made, used + 1
    return kept[:used], starts[: used + 1], moves


@kernel
def _replay(
    schedule: Schedule,
    circuits: Assembled,
    inputs: Residues,
    held: Residues,
    shared: Residues,
    current: Integers,
    values: Residues,
    prime: float,
) -> bool:
    """Makes the moves on `values`, by slot. False if a pivot vanishes.

    `held` has registers for GROUP circuits, and `shared` those of the shared one whose number is in `current`.
    """
    steps, starts, size = circuits.steps, circuits.starts, circuits.registers
    pivots, inversions = np.ones((GROUP, LANES)), np.empty(GROUP, np.int64)
    for first in range(0, len(schedule.recurrences), GROUP):
        group = schedule.recurrences[first : first + GROUP]
        waits = False
        for member, number in enumerate(group):
            if not circuits.shared[number]:
                waits = True
                own, indices = held[member * size :], schedule.indices[first + member]
                inversions[member] = starts[number] + perform(steps[starts[number] :], indices, inputs, own, prime)
                store(pivots, member, load(own, steps[inversions[member], OPERAND]))
        if waits and not invert(pivots, prime):
            return False
        for member, number in enumerate(group):
            rule, factors = first + member, inputs
            if number != SUM and circuits.shared[number]:
                if number != current[0] and not run(steps[starts[number] : starts[number + 1]], inputs, shared, prime):
                    return False
                factors, current[0] = shared, number
            elif number != SUM:
                factors, inversion = held[member * size :], inversions[member]
                store(factors, steps[inversion, RESULT], load(pivots, member))
                perform(steps[inversion + 1 : starts[number + 1]], schedule.indices[rule], inputs, factors, prime)
            _move(
                schedule.moves[schedule.starts[rule] :],
                schedule.starts[rule + 1] - schedule.starts[rule],
                factors,
                values,
                prime,
            )
    return True


@lean
def _move(moves: np.ndarray, count: int, factors: Residues, values: Residues, prime: float) -> None:
    """The first `count` moves."""
    prefetching = len(moves) - AHEAD if len(values) > CACHED_ROWS else 0
    for move in range(count):
        if move < prefetching:
            later = moves[move + AHEAD]
            prefetch(values, later[SOURCE])
            if not later[SUM_IN] & 1:
                prefetch(values, later[SUM_IN] >> 1)
            if later[FACTOR] != moves[move + AHEAD - 1, FACTOR]:
                prefetch(factors, later[FACTOR])
        factor, source = load(factors, moves[move, FACTOR]), load(values, moves[move, SOURCE])
        total, addend = slots_of(moves[move, SUM_IN])
        store(values, total, muladd(factor, source, load(values, addend), prime))


@inlined
def slots_of(sum_in: int) -> tuple[int, int]:
    """Of a move's outcome, and of what it adds to, which may be ZERO."""
    return sum_in >> 1, (sum_in >> 1) * (sum_in & 1)
