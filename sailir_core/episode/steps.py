"""An episode for people to look at: the little that a run keeps of it, and its steps once they are written out."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Literal

from flint import fmpq

from sailir_core.arithmetic.rational import Rational, Values
from sailir_core.episode.plan import BeamEntry, Plan
from sailir_core.family.integral import Indices, Integral
from sailir_core.family.order import Order

# A plan that the beam found before the sweep; one from the beam or from exact search that was replayed; or no plan.
Way = Literal["search", "beam", "exact", "layer", "map"]
ShownTerms = tuple[tuple[Indices, int | fmpq | Rational], ...]  # highest integral first, subsectors included


@dataclass(frozen=True)
class Lowered:
    """How an integral got its rule. It holds no coefficient, so it costs a run nothing to tell."""

    integral: Integral
    way: Way
    values: Values  # those that were put into the family
    plan: Plan | None = None
    order: Order | None = None  # None for the paper's episodes, which end once the weight has fallen
    from_book: bool = False
    masters: tuple[Indices, ...] = ()  # of a layer, or for the paper's episodes
    image: str = ""  # the family that a map leads to
    lines: tuple[tuple[int, int], ...] = ()  # and its renaming


@dataclass(frozen=True)
class Option:
    identity: str
    seed: Indices
    probability: float


@dataclass(frozen=True)
class Step:
    target: Indices  # the integral that this step eliminates
    identity: str  # empty for a layer's rule or a map's, which is one step
    seed: Indices
    expression: ShownTerms  # after the step
    weight: tuple[int, int]  # (r, s) of the highest integral left in the sector; (0, 0) if there is none
    options: tuple[Option, ...] = ()  # empty, like the beam, unless a classifier chose the step
    beam: tuple[BeamEntry, ...] = ()
    equation: ShownTerms = ()  # the identity at the seed, which adds up to zero


@dataclass(frozen=True)
class Episode:
    """Coefficients are residues if there is a prime. Otherwise they are functions, or else their values `at`."""

    integral: Integral
    prime: int | None
    finder: str  # "exact", or the checksum of the model that found the plan; empty if there is no plan
    from_book: bool  # the plan was found in an earlier run
    origin: Indices  # where the plan was found; options and beams are those of that search, shifted here
    steps: tuple[Step, ...]
    at: Mapping[str, Fraction] = field(default_factory=dict)
    momenta: tuple[tuple[Fraction, ...], ...] = ()  # of a map: each one as a sum of the image's
