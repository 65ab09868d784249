"""An episode as published: an expression, the substitutions made so far, and the actions open to it.

This is the plain version, for any prime. `beam/search_state.py` takes the same steps fast, inside one sector.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from operator import add, sub
from typing import NamedTuple

from sailir_core.arithmetic.elimination import Modular
from sailir_core.arithmetic.rational import Point
from sailir_core.episode.plan import Action, Plan
from sailir_core.family.family import Family
from sailir_core.family.identities import identities
from sailir_core.family.integral import Indices, dots_of, rank_of, sector_of
from sailir_core.family.order import Order
from sailir_core.family.sectors import sectors

Expression = Mapping[Indices, int]  # non-zero residues


class Seeded(NamedTuple):
    """One identity, by its position in the family's list, at one seed."""

    identity: int
    seed: Indices


def seeded(action: Action, origin: Indices) -> Seeded:
    return Seeded(action.identity, tuple(map(add, origin, action.offset)))


def weight_of(indices: Indices) -> tuple[int, int]:
    """The paper's (r, s)."""
    return sector_of(indices).bit_count() + dots_of(indices), rank_of(indices)


class IdentitiesAt:
    """A family's identities at a point. Integrals that `keep` refuses are left out of every equation."""

    def __init__(self, family: Family, point: Point, keep: Callable[[Indices], bool] = lambda _: True) -> None:
        self.identities, self.point, self.keep = identities(family), point, keep
        self.prime = point.prime
        self.residues = lru_cache(None)(self._residues)
        self.row = lru_cache(4096)(self._row)

    @classmethod
    def nonzero(cls, family: Family, point: Point) -> "IdentitiesAt":
        is_zero = sectors(family).is_zero
        return cls(family, point, lambda integral: not is_zero(sector_of(integral)))

    def _residues(self, identity: int) -> list[int]:
        return [term.coefficient.at(self.point) for term in self.identities[identity].terms]

    def _row(self, action: Seeded) -> Expression:
        totals: dict[Indices, int] = {}
        for term, value in zip(self.identities[action.identity].terms, self.residues(action.identity), strict=True):
            integral = term.shifted(action.seed)
            totals[integral] = (totals.get(integral, 0) + value * term.factor(action.seed)) % self.prime
        return {integral: value for integral, value in totals.items() if value and self.keep(integral)}

    def around(self, integral: Indices, numbers: Sequence[int]) -> Iterator[Seeded]:
        """The actions whose equation holds `integral`: by identity, then by ascending shift."""
        for number in numbers:
            for shift in sorted({term.shifted((0,) * len(integral)) for term in self.identities[number].terms}):
                action = Seeded(number, tuple(map(sub, integral, shift)))
                if integral in self.row(action):
                    yield action


@dataclass(frozen=True)
class State:
    equations: IdentitiesAt
    expression: Expression
    history: Mapping[Indices, Expression] = field(default_factory=dict)  # no right side holds an eliminated integral

    def rewritten(self, action: Seeded) -> Expression:
        return substitute(self.equations.row(action), self.history, self.equations.prime)

    def actions(self, target: Indices, numbers: Sequence[int] | None = None) -> list[Seeded]:
        """The valid actions on `target`, direct ones first, with the identities in the order of `numbers`."""
        numbers = numbers or range(len(self.equations.identities))
        anchors = [target, *self.history]
        candidates = dict.fromkeys(action for anchor in anchors for action in self.equations.around(anchor, numbers))
        outside = ~sector_of(target)
        return [
            action
            for action in candidates
            if target in (row := self.rewritten(action)) and not any(sector_of(other) & outside for other in row)
        ]

    def solution(self, target: Indices, action: Seeded) -> dict[Indices, Expression]:
        """The action's equation, solved for `target`."""
        return {target: Modular(self.equations.prime).solved(self.rewritten(action), target)}

    def after(self, target: Indices, action: Seeded) -> "State":
        prime, solved = self.equations.prime, self.solution(target, action)
        history = {
            integral: substitute(rule, solved, prime) if target in rule else rule
            for integral, rule in self.history.items()
        }
        return State(self.equations, substitute(self.expression, solved, prime), history | solved)


def unfold(
    states: list[State], plan: Plan, target: Indices, order: Order, is_obstacle: Callable[[Indices], bool]
) -> Iterator[tuple[Indices, Action, list[State]]]:
    """Plays a plan on `target`, taking the same steps in each state. Gives what each step eliminated, and by what.

    A step takes the first state's highest obstacle, and the first unused action that holds it in every state.
    Raises ValueError if there is none: the plan does not apply.
    """
    waiting = [action for action in plan.actions if sector_of(seeded(action, target).seed) == sector_of(target)]
    while top := max(filter(is_obstacle, states[0].expression), key=order.key, default=None):
        fitting = (action for action in waiting if all(top in s.rewritten(seeded(action, target)) for s in states))
        if not (action := next(fitting, None)):
            raise ValueError(f"the plan does not lower {list(target)}")
        waiting.remove(action)
        states = [state.after(top, seeded(action, target)) for state in states]
        yield top, action, states


def substitute(terms: Expression, rules: Mapping[Indices, Expression], prime: int) -> dict[Indices, int]:
    totals = {integral: value for integral, value in terms.items() if integral not in rules}
    for integral, value in terms.items():
        for other, share in rules.get(integral, {}).items():
            totals[other] = (totals.get(other, 0) + value * share) % prime
    return {integral: value for integral, value in totals.items() if value}
