"""Every feature of `beam/features.py`, from its definition on the plain episode of `episode/plain_episode.py`."""

from sailir_core.episode.plain_episode import IdentitiesAt
from sailir_core.family.integral import dots_of, rank_of, sector_of
from sailir_core.family.sectors import sectors


def distance(a, b):
    return sum(abs(x - y) for x, y in zip(a, b, strict=True))


def excess(integral):
    return [index - 1 if index > 0 else -index for index in integral]


class PlainFeatures:
    """`played` are the actions so far, and `valid` those that can eliminate the state's highest term."""

    def __init__(self, space, state, played, valid):
        self.space, self.state, self.played, self.valid = space, state, played, valid
        self.origin, self.key, self.family = space.origin, space.sector.order.key, space.sector.family
        self.terms = sorted(state.expression, key=self.key, reverse=True)
        self.held = {*state.expression, *(i for rule in state.history.values() for i in rule)}

    def place(self, integral):
        here, there = excess(integral), excess(self.origin)
        steps = [here[line] - there[line] for line in self.space.sector.order.tie_break]
        return {
            "dots": dots_of(integral) - dots_of(self.origin),
            "rank": rank_of(integral) - rank_of(self.origin),
            "distance": distance(integral, self.origin),
            "lean": sum((len(steps) - turn) * step for turn, step in enumerate(steps)),
            "dotted_lines": sum(index > 1 for index in integral),
            "numerators": sum(index < 0 for index in integral),
            "side_of_origin": next((step // abs(step) for step in steps if step), 0),
            "distance_to_target": distance(integral, self.terms[0]),
        }

    def of_state(self):
        origin, tier = self.origin, self.space.tier
        return {
            "lines": sector_of(origin).bit_count(),
            "indices": len(origin),
            "identities": len(self.state.equations.identities),
            "own_dots": dots_of(origin),
            "own_rank": rank_of(origin),
            "dotted_lines": sum(index > 1 for index in origin),
            "numerators": sum(index < 0 for index in origin),
            "tier_dots": min(tier.dots, 3),
            "tier_rank": min(tier.rank, 3),
            "tier_reach": min(tier.reach, 8),
            "steps": len(self.played),
            "obstacles": len(self.terms),
            "valid_actions": len(self.valid) // 8,
        }

    def of_term(self, term):
        uses = sum(term in rule for rule in self.state.history.values())
        return self.place(term) | {"position": self.terms.index(term), "uses_in_history": uses}

    def of_action(self, action, shown):
        return self.of_result(action) | self.of_equation(action) | self.of_seed(action.seed, shown)

    def of_result(self, action):
        before, equation = self.state.expression.keys(), self.state.rewritten(action).keys()
        after = self.state.after(self.terms[0], action).expression.keys()
        top = self.place(max(after, key=self.key)) if after else {"dots": -1, "rank": -1, "distance": 0}
        added = [self.place(i) for i in after - before]
        return {
            "obstacles": len(after),
            "change": len(after) - len(before),
            **{f"top_{name}": top[name] for name in ("dots", "rank", "distance")},
            **{f"summed_{name}": sum(self.place(i)[name] for i in after) for name in ("dots", "rank", "distance")},
            "terms": len(equation),
            "shared": len(equation & before),
            "cancelled": len(before - after),
            "added": len(added),
            "unseen": len(equation - self.held),
            "added_above": sum(self.key(i) > self.key(self.terms[0]) for i in after),
            "added_with_dots": sum(place["dots"] > 0 for place in added),
            "added_with_rank": sum(place["rank"] > 0 for place in added),
            "farthest_added": max((place["distance"] for place in added), default=0),
            "fewest_holders": min([64, *map(self.holders, after - before)]),
            "scarcity": sum(64 // max(self.holders(i), 2) for i in after - before),
            "added_lean": sum(place["lean"] for place in added),
        }

    def holders(self, integral):
        """The actions of the tier that have a term with this integral, and no index of zero as its factor."""
        tier, found = self.space.tier, set()
        for number, identity in enumerate(self.state.equations.identities):
            for term in identity.terms:
                seed = tuple(a - b for a, b in zip(integral, term.shifted((0,) * len(integral)), strict=True))
                if sector_of(seed) == sector_of(integral) and (seed == integral or term.factor(seed)):
                    place = self.place(seed)
                    if place["dots"] <= tier.dots and place["rank"] <= tier.rank and place["distance"] <= tier.reach:
                        found.add((number, seed))
        return len(found)

    def of_equation(self, action):
        equations, mask = self.state.equations, sector_of(self.origin)
        row, whole = equations.row(action).keys(), IdentitiesAt(self.family, equations.point).row(action)
        below = [i for i in whole if sector_of(i) != mask and not sectors(self.family).is_zero(sector_of(i))]
        name = equations.identities[action.identity].name
        by, _, along = name.removeprefix("d").partition(".")
        return {
            "eliminated_terms": len(row & self.state.history.keys()),
            "direct": self.terms[0] in row,
            "raw_terms": len(row),
            "raw_unseen": len(row - self.held - self.state.history.keys()),
            "lower_terms": sum(sector_of(i) == mask for i in whole) - len(row),
            "subsector_terms": len(below),
            "dotted_subsector_terms": sum(dots_of(i) > dots_of(action.seed) for i in below),
            "is_divergence": by == along,
            "is_by_loop": by != along and along in self.family.loops,
            "is_lorentz": name.startswith("LI"),
            "identity": 24 * action.identity // len(equations.identities),
        }

    def of_seed(self, seed, shown):
        def priority(seed):
            return distance(seed, self.origin), self.key(seed)

        def surplus(integral):
            return self.space.sector.order.rank(integral) - rank_of(integral)

        past = [action.seed for action in reversed(self.played)]
        return self.place(seed) | {
            "plays": past.count(seed),
            "steps_since_play": past.index(seed) + 1 if seed in past else 0,
            "actions_at_seed": sum(action.seed == seed for action in self.valid),
            "distance_to_played": min((distance(seed, other) for other in past), default=-1),
            "heavy_rank": surplus(seed) - surplus(self.origin),
            "turn": sum(priority(other) < priority(seed) for other in {action.seed for action in shown}),
        }

    def remoteness(self, action):
        again = any(action.seed == other.seed for other in self.played)
        return self.of_equation(action)["raw_unseen"] + 2 * distance(action.seed, self.origin) - 3 * again
