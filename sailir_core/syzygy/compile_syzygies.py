"""Writing the circuit that mixes some syzygies from their actions, and adds up their terms."""

from typing import NamedTuple

import numpy as np

from sailir_core.arithmetic.kernels import kernel
from sailir_core.arithmetic.sparse import Factors, System, spans
from sailir_core.episode.compile_circuit import Draft, emit
from sailir_core.episode.sector import MIDDLE, generic_numbers
from sailir_core.family.integral import MAX_LINES
from sailir_core.syzygy.layer import BELOW, WITHIN, ActionTerms
from sailir_core.syzygy.syzygies import Syzygies
from sailir_core.syzygy.transcription import length_of, needed_by, transcribe, with_room
from sailir_core.tape.circuit import FIRST_LOAD, LOAD, ONE, ZERO


class Compiled(NamedTuple):
    """A row for each syzygy, with registers for values."""

    terms: System  # The columns are `ActionTerms.names`, in order.
    mixes: System  # The columns are actions.


def compile_syzygies(found: Syzygies, chosen: np.ndarray, most_terms: int) -> tuple[Compiled, Draft] | None:
    numbers, terms, factors = generic_numbers(found.layer.family), found.terms, found.factors
    pivots = factors.pivots[found.leads[chosen]]
    needed = needed_by(factors, pivots)
    if (length := length_of(factors, needed)) > most_terms:
        return None
    starts, entries = spans(terms.starts, factors.sources[needed])
    loads = np.flatnonzero(np.bincount(terms.loads[entries]))
    registers = np.empty(numbers.multiples.size, np.int64)
    registers[loads] = FIRST_LOAD + np.arange(len(loads))
    rows, (coefficients, multiples) = np.zeros((FIRST_LOAD + len(loads), 4), np.int32), np.divmod(loads, 2 * MIDDLE + 1)
    rows[FIRST_LOAD:, 0], rows[FIRST_LOAD:, 1:3], rows[FIRST_LOAD:, 3] = (
        coefficients,
        (LOAD, MAX_LINES),
        multiples - MIDDLE - 1,
    )
    values = np.append(numbers.modulus.encode([0, 1, -1]), numbers.multiples.ravel()[loads])
    used = int(np.diff(factors.used.starts)[needed].sum())
    room = len(entries) + length + len(chosen) * (used + len(entries))
    draft = with_room(Draft(rows, values, np.array([len(rows)]), numbers.modulus), room)
    sources = System(starts, found.columns[terms.names[entries]], registers[terms.loads[entries]], len(found.columns))
    written = transcribe(draft, sources, factors, needed)
    is_kept = np.repeat((terms.heights == WITHIN) | (terms.heights == BELOW), terms.slots)
    return _mixed(draft, terms, is_kept, registers, factors, written.used, pivots), draft


@kernel
def _mixed(
    draft: Draft,
    terms: ActionTerms,
    is_kept: np.ndarray,
    loads: np.ndarray,
    factors: Factors,
    used: np.ndarray,
    pivots: np.ndarray,
) -> Compiled:
    """The rows of some pivots, from their actions' terms that are kept. `loads` and `used` hold registers."""
    own = _empty(len(pivots), len(is_kept)), _empty(len(pivots), len(factors.sources))
    for number, last in enumerate(pivots):
        shares, totals = np.zeros(last + 1, np.int64), np.zeros(own[0].width, np.int64)
        shares[last], filled = ONE, own[1].starts[number]
        for pivot in range(last, -1, -1):
            share, action = shares[pivot], factors.sources[pivot]
            if not draft.values[share]:
                continue
            own[1].columns[filled], own[1].values[filled], filled = action, share, filled + 1
            for step in range(factors.used.starts[pivot], factors.used.starts[pivot + 1]):
                earlier = factors.used.columns[step]
                shares[earlier] = emit(draft, share, used[step], shares[earlier], ONE)
            for entry in range(terms.starts[action], terms.starts[action + 1]):
                name = terms.names[entry]
                if is_kept[name]:
                    totals[name] = emit(draft, share, loads[terms.loads[entry]], totals[name], ONE)
        own[1].starts[number + 1], filled = filled, own[0].starts[number]
        for name, total in enumerate(totals):
            if total != ZERO and draft.values[total]:
                own[0].columns[filled], own[0].values[filled], filled = name, total, filled + 1
        own[0].starts[number + 1] = filled
    return Compiled(own[0], own[1])


@kernel
def _empty(rows: int, width: int) -> System:
    return System(
        np.zeros(rows + 1, np.int64), np.empty(rows * width, np.int32), np.empty(rows * width, np.int64), width
    )
