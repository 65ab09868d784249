"""Exact coefficients: record the sweep, check the tape against a new one, and rebuild the functions from samples."""

import shutil
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from fractions import Fraction
from hashlib import sha256
from pathlib import Path
from typing import cast

import numpy as np

from sailir_core.errors import InputError
from sailir_core.family.integral import Target
from sailir_core.family.rational import Field, Point, Rational
from sailir_core.reconstruct.boxes import Composed, Quotients, Unlucky, values_at
from sailir_core.reconstruct.factored import Factored
from sailir_core.reconstruct.functions import rational_functions
from sailir_core.reconstruct.lanes import PRIME_LIMIT, prime_below
from sailir_core.reconstruct.recording import record_problem
from sailir_core.reconstruct.sampling import FORMAT_VERSION, Sampler
from sailir_core.reduction.descent import Singular
from sailir_core.reduction.problem import Problem
from sailir_core.reduction.watch import Note, Watch
from sailir_core.storage import home

ATTEMPTS = 3
KEEP_SECONDS = 14 * 24 * 3600  # how long the samples of an interrupted run wait for it
STEP = "(step)"  # the parameter of a line through a special point; no user's symbol has such a name


def exact_coefficients(
    problem: Problem, at: Mapping[str, Fraction], watch: Watch, threads: int
) -> list[dict[Target, Rational] | None]:
    """For each target, its coefficients as functions of the symbols that `at` leaves open, or None if it failed."""
    field = problem.topology.kinematics.field
    try:
        found = _along(problem, field, {name: field(value) for name, value in at.items()}, threads)
        return cast(list[dict[Target, Rational] | None], found)
    except (Singular, ZeroDivisionError):
        if not at:
            raise
    place = ",".join(f"{name}={value}" for name, value in at.items())
    watch.tell(Note(f"A step divides by zero at {place}, so the result is found as a limit."))
    # Where several symbols are fixed, a limit can depend on the direction. Such a coefficient has no value.
    first, *others = (_limits(problem, at, place, number, threads) for number in range(min(len(at), 2)))
    for other in others:
        for target, terms, other_terms in zip(problem.targets, first, other, strict=True):
            if terms != other_terms:
                raise _pole(target, place)
    return first


def _limits(
    problem: Problem, at: Mapping[str, Fraction], place: str, number: int, threads: int
) -> list[dict[Target, Rational] | None]:
    field = problem.topology.kinematics.field
    wider = Field((*field.symbols, STEP))
    slopes = Point.generic(list(at), 1009, seed=number).values
    line = {name: (1 + slopes[name] if len(at) > 1 else 1) * wider.symbol(STEP) + value for name, value in at.items()}

    def limit(target: Target, coefficient: Factored) -> Rational:
        parts = [field.ring.constant(n) for n in coefficient.constant.as_integer_ratio()]
        for factor, power in coefficient.factors:
            parts[power < 0] *= factor.subs({STEP: 0}).project_to_context(field.ring) ** abs(power)
        if parts[1].is_zero():
            raise _pole(target, place)
        return Rational(*parts)

    return [
        None if terms is None else {master: value for master, c in terms.items() if (value := limit(target, c))}
        for target, terms in zip(problem.targets, _along(problem, wider, line, threads), strict=True)
    ]


def _pole(target: Target, place: str) -> InputError:
    return InputError(f"{target} has a pole at {place}; leave a symbol open, or choose another point or basis")


def _along(
    problem: Problem, field: Field, fixed: Mapping[str, Rational], threads: int
) -> Sequence[dict[Target, Factored] | None]:
    """The coefficients with some symbols replaced by functions of the field's others."""
    for seed in range(ATTEMPTS - 1):
        with suppress(Unlucky):
            return _attempt(problem, field, fixed, threads, seed)
    try:
        return _attempt(problem, field, fixed, threads, ATTEMPTS - 1)
    except Unlucky as error:
        raise RuntimeError(
            f"the coefficients could not be confirmed in {ATTEMPTS} attempts; please report this input"
        ) from error


def _attempt(
    problem: Problem, field: Field, fixed: Mapping[str, Rational], threads: int, seed: int
) -> list[dict[Target, Factored] | None]:
    kinematics, names = problem.topology.kinematics, [name for name in field.symbols if name not in fixed]
    symbols = {name: fixed[name] if name in fixed else field.symbol(name) for name in kinematics.field.symbols}

    def placed(point: Point) -> Point:
        return Point({name: function.at(point) for name, function in symbols.items()}, point.prime)

    probe, witness = (fresh_point(field.symbols, 2 * seed + n) for n in (1, 2))
    tape, keys, fingerprint = record_problem(problem, placed(probe), 200 * 3 ** len(names))
    problem.session.report("confirm", 0, len(keys))
    swept = problem.solve(placed(witness))
    results: list[dict[Target, Factored] | None] = [None if terms is None else {} for terms in swept]
    wanted = [number for number, (row, _) in enumerate(keys) if swept[row] is not None]
    # In an order that no plan or thread affects, a resumed run asks for the same samples.
    wanted.sort(key=lambda number: (keys[number][0], fingerprint[number]))
    expected = [(swept[row] or {}).get(master, 0) for row, master in map(keys.__getitem__, wanted)]
    if 0 in expected or len(expected) != sum(len(terms or ()) for terms in swept):
        raise Unlucky
    del swept
    if not wanted:
        return results
    box = Composed(tape.select(np.array(wanted)), _substitution(list(symbols.values()), names))
    if values_at(box, names, witness) != expected:
        raise Unlucky
    folder = _folder([seed, names, dict(kinematics.dimensions), sorted(fingerprint)])
    try:
        sampler = Sampler(folder, seed, threads, problem.session.report)
        functions = rational_functions(box, names, field, kinematics.dimensions, witness, expected, sampler)
    except (Unlucky, InputError):
        shutil.rmtree(folder, ignore_errors=True)
        raise
    shutil.rmtree(folder, ignore_errors=True)
    for number, function in zip(wanted, functions, strict=True):
        row, master = keys[number]
        results[row][master] = function  # type: ignore[index]
    return results


def fresh_point(symbols: Sequence[str], seed: int) -> Point:
    """With a prime of its own, which suits the lanes and is below any that a sampler takes."""
    return Point.generic(symbols, prime_below(PRIME_LIMIT // 2 - (seed << 20)), seed)


def _substitution(functions: Sequence[Rational], names: Sequence[str]) -> Quotients:
    ring = Field(names).ring
    return Quotients([Rational(*(p.project_to_context(ring) for p in (f.numerator, f.denominator))) for f in functions])


def _folder(identity: object) -> Path:
    """Where this problem's samples are kept. Those of runs that were given up long ago are removed."""
    root = home() / "samples"
    for old in root.glob("*"):
        with suppress(FileNotFoundError):
            if old.stat().st_mtime < time.time() - KEEP_SECONDS:
                shutil.rmtree(old)
    return root / f"v{FORMAT_VERSION}-{sha256(repr(identity).encode()).hexdigest()[:32]}"
