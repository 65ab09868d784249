"""The inner loop of a sweep: take a sector's highest waiting integral and replace it by its rule.

Every rule is evaluated twice, at the generic point and at the user's. The generic value says which terms exist, so a
coefficient that vanishes by accident at the user's point cannot hide a pole further down.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import intrinsic

from sailir_core.arithmetic.kernels import lean
from sailir_core.arithmetic.montgomery import Modulus, add, dot, invert, mul
from sailir_core.episode.keys import MAX_BYTE, byte_at, enter, is_inside, locate, pop, prefetch, push
from sailir_core.episode.plan import TIERS
from sailir_core.episode.sector import MIDDLE, Layout, Numbers, index_at
from sailir_core.tape.circuit import FIRST_LOAD, MINUS_ONE, ONE, ZERO

# Why `advance` came back.
DONE, PAUSED, FULL, PROOF_FULL, NO_PLAN, NEW_PATTERN, ACCIDENT, OVERFLOW = range(8)
# The counters of a frontier. Keys whose dots and rank are not above FLOOR are not lowered.
ROWS, WAITING, EPISODES, CHILDREN, LAST_PROGRAM, FLOOR = range(6)
# The columns of `Programs.headers`: where a circuit and its parts are, how good the plan is, the masks of the lines
# whose excess must be zero and must be positive, how often it was replayed, and its last inverses at the two points.
ADDRESS, OPERATIONS, INVERSION, LENGTH, FIRST_OUTPUT, LAST_OUTPUT, TIER, ACTIONS, ZEROS, POSITIVES, USES = range(11)
INVERSES, COLUMNS = USES + 1, USES + 3
# The columns of a log's episodes and children. END counts the children up to the end of that episode.
(ROW, PROGRAM, END), OUTPUT = range(3), 1
FIRST_DOTLESS_TIER = sum(tier.dots < 0 for tier in TIERS)


class Frontier(NamedTuple):
    rows: np.ndarray  # an integral's key, its generic coefficient, then its coefficient in each target
    slots: np.ndarray  # the hash table of the rows
    heap: np.ndarray  # of the rows that wait to be lowered; masters and subsectors' integrals only collect
    counters: np.ndarray


class Programs(NamedTuple):
    """A sector's programs. Circuits can take hundreds of megabytes, so they are read in place, by their address."""

    headers: np.ndarray  # [program, column]
    preference: np.ndarray  # program numbers, best first
    boxes: np.ndarray  # [program, 2, line]: the least and greatest excess
    outputs: np.ndarray  # those of all circuits, one after another
    shifts: np.ndarray  # [output, word]
    explored: np.ndarray  # by index pattern: lower tiers have been searched
    registers: np.ndarray  # [register, 2]: at the generic point and at the user's
    indices: np.ndarray  # of the integral last looked at
    keys: np.ndarray  # [child, word]: room for those of one episode
    children: np.ndarray  # [2, child]: and for each one's output and slot


class Log(NamedTuple):
    """Room to record the episodes. It is empty if they are not wanted."""

    episodes: np.ndarray  # [episode, column]
    children: np.ndarray  # [child, column]
    coefficients: np.ndarray  # [child]: at the user's point


class ProofLog(NamedTuple):
    """Room to add up the episodes' actions. It has no rows if they are not wanted.

    Program n has the actions from starts[n] to starts[n + 1].
    """

    starts: np.ndarray
    actions: np.ndarray  # [action, word]: what to add to the target's key for the seed's, then the identity
    shares: np.ndarray  # [action]: a register
    rows: np.ndarray  # a seed's key, an identity, then the weight in each sum
    slots: np.ndarray
    used: np.ndarray  # one number: how many rows there are so far


@lean
def _count(frontier: Frontier, key: np.ndarray, waits: bool) -> None:
    """After a key has got a new row, which starts with zero coefficients."""
    counters = frontier.counters
    if waits and is_inside(key) and key[-1] >> 48 > counters[FLOOR]:
        push(frontier.heap, counters[WAITING], counters[ROWS], frontier.rows, len(key))
        counters[WAITING] += 1
    counters[ROWS] += 1


@lean
def receive(
    frontier: Frontier,
    keys: np.ndarray,
    values: np.ndarray,
    waits: bool,
    generic: Numbers,
    user: Numbers,
    at: np.ndarray,
) -> None:
    """Adds keys, by item and word, with their coefficients, by item and lane. Writes each item's row into `at`."""
    rows, words = frontier.rows, keys.shape[1]
    for item in range(len(keys)):
        row = at[item] = enter(rows, frontier.slots, keys[item], frontier.counters[ROWS])
        if row == frontier.counters[ROWS]:
            _count(frontier, keys[item], waits)
        for lane in range(values.shape[1]):
            modulus = user.modulus if lane else generic.modulus
            rows[row, words + lane] = add(rows[row, words + lane], values[item, lane], modulus)


@lean
def rehash(frontier: Frontier, words: int) -> None:
    """Fills empty slots from the rows."""
    for row in range(frontier.counters[ROWS]):
        frontier.slots[locate(frontier.rows, frontier.slots, frontier.rows[row, :words])] = row


@lean
def take_highest(frontier: Frontier, words: int) -> int:
    """Takes the highest integral off the heap. Its row stays as it is."""
    frontier.counters[WAITING] -= 1
    return pop(frontier.heap, frontier.counters[WAITING] + 1, frontier.rows, words)


@intrinsic
def _pointer(context: Any, address: Any) -> Any:
    def generate(context: Any, build: Any, signature: Any, arguments: Any) -> Any:
        return build.inttoptr(arguments[0], context.get_value_type(signature.return_type))

    return types.CPointer(types.uint32)(types.int64), generate


@lean
def _operate(circuit: np.ndarray, start: int, stop: int, held: np.ndarray, generic: Numbers, user: Numbers) -> None:
    """Runs some rows of a circuit, given as a flat pointer, on the registers `held`."""
    for row in range(start, stop):
        a, b, c, d = circuit[4 * row], circuit[4 * row + 1], circuit[4 * row + 2], circuit[4 * row + 3]
        held[row, 0] = dot(held[a, 0], held[b, 0], held[c, 0], held[d, 0], generic.modulus)
        held[row, 1] = dot(held[a, 1], held[b, 1], held[c, 1], held[d, 1], user.modulus)


@lean
def _run(table: Programs, number: int, generic: Numbers, user: Numbers) -> int:
    """Fills the registers for the integral in `table.indices`. Gives DONE, NO_PLAN or ACCIDENT."""
    program, held = table.headers[number], table.registers
    circuit, inversion = _pointer(program[ADDRESS]), program[INVERSION]
    for row in range(FIRST_LOAD, program[OPERATIONS]):
        coefficient, line, offset = circuit[4 * row], circuit[4 * row + 2], np.int32(circuit[4 * row + 3])
        column = np.uint64(MIDDLE + table.indices[line] + offset)
        held[row, 0], held[row, 1] = generic.multiples[coefficient, column], user.multiples[coefficient, column]
    _operate(circuit, program[OPERATIONS], inversion, held, generic, user)
    pivots = circuit[4 * inversion]
    if not held[pivots, 0]:
        return NO_PLAN
    if not held[pivots, 1]:
        return ACCIDENT
    for lane, modulus in enumerate((generic.modulus, user.modulus)):
        # Most plans for dots divide by the same number every time.
        last = program[INVERSES + lane]
        if last >= modulus.prime or mul(last, held[pivots, lane], modulus) != modulus.one:
            program[INVERSES + lane] = invert(held[pivots, lane], modulus)
        held[inversion, lane] = program[INVERSES + lane]
    _operate(circuit, inversion + 1, program[LENGTH], held, generic, user)
    return DONE


@lean
def _choose(table: Programs, layout: Layout, top: np.ndarray, generic: Numbers, user: Numbers) -> tuple[int, int]:
    """Runs the best program that lowers the key `top`. Gives the outcome and that program."""
    size, pattern, outcome = len(layout.place), 0, NO_PLAN
    for line in range(size):
        pattern |= (byte_at(top, layout.place[line]) > 0) << line
        table.indices[line] = index_at(top, layout, line)
    lowest = 0 if byte_at(top, 8 * table.keys.shape[1] - 1) else FIRST_DOTLESS_TIER
    for number in table.preference:
        if pattern & table.headers[number, ZEROS] or ~pattern & table.headers[number, POSITIVES]:
            continue
        inside = True
        for line in range(size):
            inside &= table.boxes[number, 0, line] <= byte_at(top, layout.place[line]) <= table.boxes[number, 1, line]
        if not inside:
            continue
        if table.headers[number, TIER] > lowest and not table.explored[pattern % len(table.explored)]:
            return NEW_PATTERN, number
        result = _run(table, number, generic, user)
        if result == DONE:
            return DONE, number
        outcome = max(outcome, result)
    return outcome, -1


@lean
def _prove(proof: ProofLog, number: int, top: np.ndarray, held: np.ndarray, modulus: Modulus) -> None:
    """Adds the actions of the program that has just run, times the coefficients in the frontier's row `top`."""
    words = proof.actions.shape[1] - 1
    for action in range(proof.starts[number], proof.starts[number + 1]):
        key = proof.rows[proof.used[0], : words + 1]
        for word in range(words + 1):
            key[word] = proof.actions[action, word] + (top[word] if word < words else 0)
        row, share = enter(proof.rows, proof.slots, key, proof.used[0]), held[proof.shares[action], 1]
        proof.used[0] += row == proof.used[0]
        for at in range(words + 1, len(top)):
            proof.rows[row, at] = add(proof.rows[row, at], mul(share, top[at], modulus), modulus)


@lean
def advance(
    frontier: Frontier,
    table: Programs,
    layout: Layout,
    generic: Numbers,
    user: Numbers,
    log: Log,
    proof: ProofLog,
    episodes: int,
) -> int:
    """Lowers up to `episodes` integrals. When it needs help, the integral in question is on top of the heap."""
    rows, counters, held, keys = frontier.rows, frontier.counters, table.registers, table.keys
    words, recording, outputs = keys.shape[1], len(log.episodes) > 0, table.children[0]
    for lane, modulus in enumerate((generic.modulus, user.modulus)):
        held[ZERO, lane], held[ONE, lane], held[MINUS_ONE, lane] = 0, modulus.one, modulus.prime - modulus.one
    while counters[WAITING]:
        top = frontier.heap[0, 0]
        if not rows[top, words]:
            take_highest(frontier, words)
            continue
        if not episodes:
            return PAUSED
        if max(byte_at(rows[top], 8 * words - 1), byte_at(rows[top], 8 * words - 2)) > MAX_BYTE:
            return OVERFLOW
        outcome, number = _choose(table, layout, rows[top], generic, user)
        counters[LAST_PROGRAM] = number
        if outcome != DONE:
            return outcome
        first, last = table.headers[number, FIRST_OUTPUT], table.headers[number, LAST_OUTPUT]
        if counters[ROWS] + last - first > len(rows):
            return FULL
        if recording and (
            counters[EPISODES] == len(log.episodes) or counters[CHILDREN] + last - first > len(log.children)
        ):
            return FULL
        if len(proof.rows):
            if proof.used[0] + table.headers[number, ACTIONS] > len(proof.rows):
                return PROOF_FULL
            _prove(proof, number, rows[top], held, user.modulus)
        take_highest(frontier, words)
        count = 0
        for output in range(first, last):
            lost = 0
            for word in range(words):
                keys[count, word] = rows[top, word] + table.shifts[output, word]
                lost |= layout.needed[word] & ~keys[count, word]
            outputs[count] = output
            count += (lost == 0) & (held[table.outputs[output], 0] != 0)
        prefetch(rows, frontier.slots, keys[:count], table.children[1])
        for item in range(count):
            output, register = outputs[item], table.outputs[outputs[item]]
            row = enter(rows, frontier.slots, keys[item], counters[ROWS])
            if row == counters[ROWS]:
                _count(frontier, keys[item], True)
            rows[row, words] = add(
                rows[row, words], mul(held[register, 0], rows[top, words], generic.modulus), generic.modulus
            )
            for at in range(words + 1, rows.shape[1]):
                rows[row, at] = add(rows[row, at], mul(held[register, 1], rows[top, at], user.modulus), user.modulus)
            if recording:
                child = counters[CHILDREN]
                log.children[child, ROW], log.children[child, OUTPUT] = row, output - first
                log.coefficients[child] = held[register, 1]
                counters[CHILDREN] += 1
        if recording:
            entry = log.episodes[counters[EPISODES]]
            entry[ROW], entry[PROGRAM], entry[END] = top, number, counters[CHILDREN]
        for at in range(words, rows.shape[1]):
            rows[top, at] = 0
        table.headers[number, USES] += 1
        counters[EPISODES] += 1
        episodes -= 1
    return DONE
