"""The outcome of a reduction."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from sailir_core.arithmetic.rational import Rational
from sailir_core.arithmetic.series import Series
from sailir_core.family.crossings import CrossedMaster
from sailir_core.family.integral import Target
from sailir_core.sweep.events import Stats

ROOT_TAKEN = "At these values, {} is taken as {}."
Status = Literal["reduced", "master", "zero", "failed"]
# A residue if the result has a prime. Otherwise a function of the symbols left open, which may be a constant.
Coefficient = int | Rational


class Expansion(NamedTuple):
    """Coefficients are Laurent series in a symbol, through some order."""

    symbol: str
    order: int


@dataclass(frozen=True)
class Reduction:
    target: Target
    status: Status
    terms: Mapping[Target, Coefficient]  # by master, highest first; empty if the status is zero or failed


@dataclass(frozen=True)
class Result:
    masters: tuple[Target, ...]  # those that the reductions use, highest first
    reductions: tuple[Reduction, ...]  # one per distinct target, in the order given
    at: Mapping[str, Any]  # fractions, or `Rational`s in symbols that have no value
    prime: int | None
    symmetries: tuple[str, ...]  # those used, in words
    notes: tuple[str, ...]
    model: str | None  # the checksum of the model, if the strategy has one
    stats: Stats
    series: Expansion | None = None
    letters: tuple[str, ...] | None = None  # of differential equations that are in eps-form
    further: tuple[str, ...] = ()  # the symbols and roots, beside the family's, in coefficients, sums and values
    crossings: tuple[CrossedMaster, ...] = ()  # if some families are crossings of others, the masters that are
    special: tuple[str, ...] = ()  # the invariants whose values went into the family, since it is another one there
    roots: Mapping[str, str] = field(default_factory=dict)  # what each is taken as, where the values gave it a sign
    verdict: str | None = None  # the note that says whether differential equations are in eps-form

    @property
    def orders(self) -> dict[Target, int]:
        """The power of eps through which each master is needed, for the targets through the order of the series."""
        if not self.series:
            return {}
        symbol, order = self.series
        found: dict[Target, int] = {}
        for reduction in self.reductions:
            for master, x in reduction.terms.items():
                assert isinstance(x, Rational)
                series = x if isinstance(x, Series) else Series.of(x, symbol, order)
                found[master] = max(found.get(master, -1), order - min(series.terms, default=order + 1))
        return {master: found[master] for master in self.masters if master in found}
