"""Reducing sums of integrals to the masters of their own sectors, at one point."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain

import numpy as np

from sailir_core.arithmetic.montgomery import Modulus
from sailir_core.arithmetic.rational import Point
from sailir_core.family.family import Family, Topology
from sailir_core.family.integral import Combination, Integral
from sailir_core.sweep.passes import Record
from sailir_core.sweep.recording import MasterResidues, Recording, given, in_families, random_weights
from sailir_core.sweep.session import Session
from sailir_core.sweep.sweep import Sweep

# Carrying a sum through a term of a rule takes one product. Recording the term and reading it back takes this many.
RECORDING_COST = 12


def reduce_sums(
    session: Session, topology: Topology, sums: Sequence[Combination], point: Point
) -> list[MasterResidues]:
    """Raises ZeroDivisionError or Singular if the point is special."""
    parts = {n: own for n, terms in enumerate(sums) if (own := {i: factor for i, factor in terms.items() if factor})}
    if len(parts) > RECORDING_COST:
        recording = Recording(session, point)
        reduced = recording.residues(recording.sweep(topology, [*parts.values()], Record.VALUES))
    else:
        reduced = carry(session, point, lanes_of(topology, [*parts.values()], point)) if parts else []
    totals = dict(zip(parts, reduced, strict=True))
    return [totals.get(number, {}) for number in range(len(sums))]


def lanes_of(
    topology: Topology, sums: Sequence[Combination], point: Point
) -> dict[Family, tuple[np.ndarray, np.ndarray]]:
    """What a `Sweep` is given, to carry these sums."""
    grouped, modulus = in_families(topology, sums), Modulus.of(point.prime)
    rows = {integral: row for row, integral in enumerate(chain(*grouped.values()))}
    values = np.pad(random_weights(len(rows)), [(0, 0), (0, len(sums))])
    for lane, terms in enumerate(sums, 1):
        own = {rows[integral]: factor.at(point) for integral, factor in terms.items() if factor}
        values[[*own], lane] = modulus.encode(own.values())
    return given(grouped, values)


def carry(
    session: Session, point: Point, given: Mapping[Family, tuple[np.ndarray, np.ndarray]]
) -> list[MasterResidues]:
    """The outcome of a `Sweep`, for each sum."""
    swept, modulus = Sweep(session, point, given).run(), Modulus.of(point.prime)
    columns = map(modulus.decode, np.array([*swept.left.values()], np.int64).reshape(-1, swept.lanes - 1).T)
    return [{master: c for master, c in zip(swept.left, column, strict=True) if c} for column in columns]


def unlowered(session: Session, topology: Topology, sums: Iterable[MasterResidues]) -> set[Integral]:
    """The integrals in some reduced sums that are not masters: no plan was found for them."""
    left = set[Integral]().union(*sums)
    return {i for i in left if i.indices not in session.plans.masters(topology.families[i.family], i.sector)}
