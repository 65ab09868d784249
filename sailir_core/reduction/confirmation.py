"""A problem's tape, checked against a new sweep at a fresh prime and point.

An accidental zero while recording drops a term, and a tape would confirm its own error.
"""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple, TypeVar

import numpy as np

from sailir_core import machine
from sailir_core.arithmetic.rational import Field, Point, Rational, digest
from sailir_core.errors import InputError, Singular, Unlucky
from sailir_core.family.integral import Target
from sailir_core.reduction.problem import Problem, Solution
from sailir_core.reduction.problem_tape import problem_tape
from sailir_core.sweep.session import TAPE_REPLAYS
from sailir_core.tape.black_box import Composed, Quotients, values_at
from sailir_core.tape.tape import Tape
from sailir_core.tape.unrolling import NUMBERING_BITS, unrolled

ATTEMPTS = 3
CHECK_BITS = 49  # Such a prime suits the lanes, and is below any that a sampler takes.

T = TypeVar("T")


class Confirmed(NamedTuple):
    tape: Tape  # of the distinct coefficients that are not zero
    box: Composed  # the same, as functions of the symbols left open
    names: list[str]  # those symbols, of which the first is the cheapest to vary
    terms: Solution  # with the number of a coefficient in place of its residue
    witness: Point
    expected: list[int]  # what the new sweep gives for each coefficient at the witness
    fingerprint: int  # of the coefficients, whichever plans found them


def confirmed(
    problem: Problem,
    field: Field,
    fixed: Mapping[str, Rational],
    points: int,
    seed: int,
    is_sampled: bool = False,
    sweeps: bool = True,
) -> Confirmed:
    """With some symbols replaced by functions of the field's others. Raises Singular if a step then divides by zero.

    A caller that will itself confirm its results by a sweep may do without `sweeps`. A failed target is then wrong.
    """
    symbols = {s: fixed[s] if s in fixed else field.symbol(s) for s in problem.topology.kinematics.field.symbols}
    names = sorted((name for name in field.symbols if name not in fixed), key=lambda x: x not in symbols["d"].used)
    probe, witness = (Point.drawn(field.symbols, CHECK_BITS, (problem.seed, fixed, seed, n)) for n in range(2))
    problem.session = problem.session._replace(replays=TAPE_REPLAYS)  # The check too then needs no further plans.
    try:
        tape, keys, values = problem_tape(problem, _placed(symbols, probe), points)
        swept = [] if sweeps else _replayed(problem, tape, keys, _placed(symbols, witness))
        tape = replace(tape)  # without its box, which keeps a long schedule
        machine.return_memory()
        swept = problem.solve(_placed(symbols, witness)) if sweeps else swept
    except ZeroDivisionError as error:
        raise Singular from error
    problem.session.monitor.report("confirm", 0, len(keys))
    kept = {f: (n, m) for f, (n, m) in enumerate(keys) if values[f] and swept[n] is not None}
    kept = {f: (n, master) for f, (n, master) in kept.items() if master not in problem.vanishing}
    if {*kept.values()} != {(n, master) for n, row in enumerate(swept) for master in row or ()}:
        raise Unlucky
    # Symmetries make many coefficients equal. Two residues tell them apart, and order them the same in every run.
    pairs = {f: (values[f], (swept[n] or {})[master]) for f, (n, master) in kept.items()}
    chosen = dict(sorted({pair: function for function, pair in pairs.items()}.items()))
    numbers = {pair: number for number, pair in enumerate(chosen)}
    for function, (n, master) in kept.items():
        (swept[n] or {})[master] = numbers[pairs[function]]
    tape = replace(tape, coefficients=tape.coefficients[:, np.array([*chosen.values()], np.int64)])
    ring, expected = Field(names).ring, [value for _, value in chosen]
    substitution = [
        Rational(*(p.project_to_context(ring) for p in (f.numerator, f.denominator))) for f in symbols.values()
    ]
    machine.return_memory()
    numbering = _placed(symbols, Point.drawn(field.symbols, NUMBERING_BITS, (problem.seed, fixed, seed)))
    box = Composed(unrolled(tape, numbering, "d") if is_sampled and names[1:] else tape.box, Quotients(substitution))
    # A box keeps its schedule, which is long. Sampling makes its own selections, so it gets one that has none yet.
    if values_at(box.select(np.arange(len(box))) if is_sampled else box, names, witness) != expected:
        raise Unlucky
    return Confirmed(tape, box, names, swept, witness, expected, digest(names, [*chosen]))


def persistently(attempt: Callable[[int], T]) -> T:
    """Tries one seed after another while luck is bad."""
    for seed in range(ATTEMPTS):
        with suppress(Unlucky):
            return attempt(seed)
    raise InputError(f"the coefficients failed their check {ATTEMPTS} times, so there is no result; please report this")


def _replayed(problem: Problem, tape: Tape, keys: list[tuple[int, Target]], point: Point) -> Solution:
    rows = [dict[Target, int]() for _ in problem.sums]
    for (row, master), value in zip(keys, values_at(tape.box, tape.field.symbols, point), strict=True):
        rows[row] |= {master: value} if value else {}
    return problem.trimmed([*rows])


def _placed(symbols: Mapping[str, Rational], point: Point) -> Point:
    return Point({name: function.at(point) for name, function in symbols.items()}, point.prime)
