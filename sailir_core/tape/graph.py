"""The rules of a reduction as a graph. A node is an integral or a sum, and its rule gives it as factors times children.

A node without a rule is a master, or zero. A rule comes after those of its children.
"""

import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from sailir_core.arithmetic.kernels import lean
from sailir_core.arithmetic.lanes import Integers, bit_count
from sailir_core.arithmetic.montgomery import Modulus, add, mul
from sailir_core.family.integral import MAX_LINES
from sailir_core.tape.circuit import (
    INVERSE,
    KIND,
    LOADS,
    MINUS_ONE,
    OPERAND,
    RESULT,
    assemble,
    by_depth,
    flag_needed,
    reads_indices,
)
from sailir_core.tape.spill import Spill, Stored

SUM = -1  # in place of a recurrence: the factors are inputs
NOTHING = 0  # the node of every integral that is zero
BLOCK_EDGES = 1 << 17  # few enough that replaying a block takes well under a second


class Block(NamedTuple):
    """Some rules. Rule r has the edges from starts[r] to starts[r + 1]."""

    nodes: np.ndarray  # [rule]
    recurrences: np.ndarray  # [rule]: the one that gives its factors, or SUM
    indices: np.ndarray  # [rule, line]: at which that is run, with ones after the last line
    starts: np.ndarray
    children: np.ndarray  # [edge]
    factors: np.ndarray  # [edge]: which output of the recurrence, or which input
    values: np.ndarray  # [edge]: of a sweep's factor at the point of that sweep, in Montgomery form


BLOCK_TYPES = (np.int32, np.int32, np.int8, np.int64, np.int32, np.int32, np.int64)


class Recurrence(NamedTuple):
    """A plan as a circuit with one inversion, or that of some `Rules`."""

    rows: np.ndarray
    outputs: np.ndarray  # the register of each child's factor


class Assembled(NamedTuple):
    """All recurrences. Number n has the steps from starts[n] on, and its outputs' registers from firsts[n] on."""

    steps: np.ndarray
    starts: Integers
    places: Integers
    firsts: Integers
    shared: np.ndarray  # [recurrence]: it reads no index, so rules in a row share one run of it
    registers: int  # the most that any other needs
    shared_registers: int
    inputs: int  # They read only that many.

    def only_for(self, wanted: np.ndarray) -> "Assembled":
        """With shared recurrences cut down to the outputs flagged in `wanted`, which is like `places`."""
        needed = np.ones(len(self.steps), np.bool_)
        for number in np.flatnonzero(self.shared[:-1]):
            own, outputs = slice(*self.starts[number : number + 2]), slice(*self.firsts[number : number + 2])
            live = np.zeros(self.shared_registers, np.bool_)
            live[self.places[outputs][wanted[outputs]]] = True
            flag_needed(self.steps[own], live, needed[own])
        kept = np.flatnonzero(needed)
        return self._replace(steps=self.steps.take(kept, 0), starts=np.searchsorted(kept, self.starts))


class Recurrences(list[Stored]):
    @cached_property
    def assembled(self) -> Assembled:
        # A bytearray grows in place, where joining arrays would take twice the memory.
        steps, lengths, places = bytearray(), [0], [np.empty(0, np.int64)]
        shared, registers = [], [MINUS_ONE, MINUS_ONE]
        for rows, outputs, *_ in (stored.get() for stored in self):
            shared.append(not reads_indices(rows))
            wanted = (
                by_depth(rows, outputs)
                if shared[-1]
                else (rows, np.append(outputs, np.flatnonzero(rows[:, 1] == INVERSE)))
            )
            own, held = assemble(*wanted, np.zeros(len(rows), np.bool_))
            steps += own.tobytes()
            lengths.append(len(own))
            places.append(held)
            registers[shared[-1]] = max(registers[shared[-1]], int(own[:, RESULT].max(initial=0)))
        starts, firsts = np.cumsum(lengths), np.cumsum([*map(len, places)])
        whole = np.frombuffer(steps, np.uint32).reshape(-1, OPERAND + 4)
        inputs = int(whole[whole[:, KIND] == LOADS, OPERAND].astype(int).max(initial=-1)) + 1
        flags = np.array([*shared, True])  # The last is that of SUM.
        return Assembled(
            whole, starts, np.concatenate(places), firsts, flags, registers[0] + 1, registers[1] + 1, inputs
        )


@dataclass
class Graph:
    """Past an eighth of `memory`, its blocks are on disk. `check` is called between blocks, and raises to cancel."""

    memory: int
    check: Callable[[], None] = lambda: None
    size: int = NOTHING + 1
    blocks: list[Stored] = field(default_factory=list)
    recurrences: Recurrences = field(default_factory=Recurrences)
    lock: threading.Lock = field(default_factory=threading.Lock)

    @cached_property
    def spill(self) -> Spill:
        return Spill(self.memory // 8)

    def new_nodes(self, count: int) -> Integers:
        self.size += count
        return np.arange(self.size - count, self.size)

    def stored(self, blocks: Iterable[Block]) -> Iterator[Stored]:
        """The same rules, with long blocks cut and short ones joined."""
        pending: list[Block] = []
        for block in blocks:
            cuts = np.searchsorted(block.starts, range(BLOCK_EDGES, block.starts[-1], BLOCK_EDGES))
            for first, end in pairwise(sorted({0, *cuts, len(block.nodes)})):
                starts, edges = block.starts[first : end + 1], slice(block.starts[first], block.starts[end])
                pending.append(
                    Block._make([*(a[first:end] for a in block[:3]), starts, *(a[edges] for a in block[4:])])
                )
                if sum(len(part.children) for part in pending) >= BLOCK_EDGES // 2:
                    yield self.spill.put(*_joined(pending))
                    pending = []
        if pending:
            yield self.spill.put(*_joined(pending))

    def walk(self, upward: bool) -> Iterator[Block]:
        for block in self.blocks if upward else reversed(self.blocks):
            self.check()
            yield Block(*block.get())

    def reached(self, nodes: Integers, columns: Integers, upward: bool) -> np.ndarray:
        """For each node, a bit for each column that has one of the given nodes at or below it (or at or above it)."""
        bits = np.zeros((self.size, columns.max(initial=0) // 64 + 1), np.uint64)
        np.bitwise_or.at(bits, (nodes, columns >> 6), np.uint64(1) << (columns & 63).astype(np.uint64))
        for block in self.walk(upward):
            _spread(block, upward, bits)
        return bits

    def below(self, roots: Integers, leaves: Integers) -> tuple[Integers, Integers]:
        """The position of a root and that of a leaf, for each leaf below each root."""
        bits = self.reached(leaves, np.arange(len(leaves)), upward=True)[roots]
        rows, columns = np.nonzero(np.unpackbits(bits.view(np.uint8), axis=1, bitorder="little"))
        return rows, columns

    def recorded(self, roots: Integers, leaves: Integers, modulus: Modulus) -> Iterator[tuple[int, int, int]]:
        """The same positions, with the leaf's residue in the root at the point of the sweep, unless that is zero."""
        width = min(max(self.memory // 8 // (8 * self.size), 1), 64)
        for first in range(0, len(leaves), width):
            some = leaves[first : first + width]
            values, live = np.zeros((self.size, len(some)), np.int64), np.zeros(self.size, np.uint64)
            values[some, range(len(some))], live[some] = modulus.one, [1 << column for column in range(len(some))]
            for block in self.walk(upward=True):
                _lift(block, live, values, modulus)
            rows, columns = np.nonzero(values[roots])
            yield from zip(
                rows.tolist(), (first + columns).tolist(), modulus.decode(values[roots[rows], columns]), strict=True
            )


def block_of(sums: Mapping[int, Sequence[tuple[int, int, int]]]) -> Block:
    """From each node's terms, as (child, input, value)."""
    edges = np.array([term for terms in sums.values() for term in terms], np.int64).reshape(-1, 3).T
    starts, indices = np.cumsum([0, *map(len, sums.values())]), np.ones((len(sums), MAX_LINES + 1), np.int8)
    return Block(np.array(list(sums)), np.full(len(sums), SUM), indices, starts, *edges)


def _joined(parts: Sequence[Block]) -> Block:
    """Always of the same types, so that kernels are compiled once."""
    columns = zip(zip(*parts, strict=True), BLOCK_TYPES, strict=True)
    block = Block._make(np.concatenate(arrays, dtype=kind) for arrays, kind in columns)
    return block._replace(starts=np.cumsum(np.concatenate([[0], *(np.diff(part.starts) for part in parts)])))


@lean
def _spread(block: Block, upward: bool, bits: np.ndarray) -> None:
    """Passes `bits`, by node and word, along the edges: from children to their parents, or the other way."""
    for turn in range(len(block.nodes)):
        rule = turn if upward else len(block.nodes) - 1 - turn
        node = block.nodes[rule]
        for child in block.children[block.starts[rule] : block.starts[rule + 1]]:
            source, result = (child, node) if upward else (node, child)
            for word in range(bits.shape[1]):
                bits[result, word] |= bits[source, word]


@lean
def _lift(block: Block, live: np.ndarray, values: np.ndarray, modulus: Modulus) -> None:
    """Gives each rule's node its `values`, by node and column. `live` has a bit for each column that a node holds."""
    for rule, node in enumerate(block.nodes):
        for edge in range(block.starts[rule], block.starts[rule + 1]):
            child, factor = block.children[edge], block.values[edge]
            columns = live[child]
            live[node] |= columns
            while columns:
                column = bit_count(~columns & columns - np.uint64(1))
                columns &= columns - np.uint64(1)
                values[node, column] = add(values[node, column], mul(factor, values[child, column], modulus), modulus)
