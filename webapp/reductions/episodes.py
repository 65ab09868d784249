"""An episode as the pages show it. The log keeps only its plan, so it is written out when somebody looks."""

import json
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from flint import fmpq

from sailir_core import api
from sailir_core.api.front_ends import TooLong, from_plain, write_out
from webapp.topologies.lines import sum_text
from webapp.topologies.special_values import values_in

TERMS_PER_EPISODE, TERMS_PER_STEP, TERMS_PER_RULE = 2400, 40, 120
MAX_OPTIONS, MAX_BEAM = 6, 10

_topology = lru_cache(4)(api.parse_family)


@lru_cache(32)
def written_out(files: tuple[str, str], point: str, event: str) -> dict[str, Any]:
    topology, lowered = _topology(*files), from_plain(json.loads(event))
    try:
        episode = write_out(topology, lowered, values_in(topology, point))
    except TooLong:
        return {"steps": []}
    fields = episode_fields(episode)
    if episode.momenta:
        old, new = (topology.families[name].momenta for name in (lowered.integral.family, lowered.image))
        images = (sum_text(zip(map(topology.kinematics.field, row), new, strict=True)) for row in episode.momenta)
        fields["momenta"] = [pair for pair in zip(old, images, strict=True) if pair[0] != pair[1]]
    return fields


def episode_fields(episode: api.Episode) -> dict[str, Any]:
    """Numbers are text, since JavaScript's stop at 2^53."""

    @lru_cache(None, typed=True)
    def text(value: Any) -> str:
        if episode.prime:
            return str(value - episode.prime * (2 * value > episode.prime))
        return api.coefficient_text(value) if isinstance(value, api.Rational) else str(value)

    def terms(some: Any, old: Any = None) -> list[list[Any]]:
        """Each has its indices, its coefficient, whether it is new, and whether that is only a value at the point."""
        return [[_text(i), text(c), int(old is not None and i not in old), int(isinstance(c, fmpq))] for i, c in some]

    start, steps = episode.integral.indices, episode.steps
    shown = min(TERMS_PER_STEP, TERMS_PER_EPISODE // max(1, len(steps)))
    return {
        "family": episode.integral.family,
        "integral": _text(start),
        "sector": episode.integral.sector,
        "weight": [sum(index for index in start if index > 0), episode.integral.rank],
        "prime": episode.prime and str(episode.prime),
        "at": [f"{name}={value}" for name, value in episode.at.items()],
        "finder": episode.finder,
        "from_book": episode.from_book,
        "origin": _text(episode.origin),
        "step_count": len(steps),
        "steps": [_step_fields(episode, number, shown, terms) for number in range(len(steps))],
        "rule": terms(steps[-1].expression[:TERMS_PER_RULE]) if steps else [],
    }


def _step_fields(episode: api.Episode, number: int, shown: int, terms: Callable[..., Any]) -> dict[str, Any]:
    step, start = episode.steps[number], episode.integral
    before = dict(episode.steps[number - 1].expression) if number else {start.indices: 1}
    after = dict(step.expression)
    cancelled = [indices for indices in before if indices not in after and indices != step.target]
    return {
        "target": _text(step.target),
        "identity": step.identity,
        "seed": _text(step.seed),
        "equation": terms(step.equation[:shown]),
        "equation_count": len(step.equation),
        "weight": step.weight,
        "term_count": len(after),
        "in_sector": sum(api.Integral(start.family, indices).sector == start.sector for indices in after),
        "appeared_count": len(after.keys() - before.keys()),
        "cancelled_count": len(cancelled),
        "cancelled": [_text(indices) for indices in cancelled[: shown // 3]],
        "terms": terms(step.expression[:shown], before),
        "options": [[o.identity, _text(o.seed), round(o.probability, 4)] for o in step.options[:MAX_OPTIONS]],
        "beam_size": len(step.beam),
        "beam": [
            [place + 1, round(entry.score, 3), *entry.weight, entry.obstacles, int(entry.winner)]
            for place, entry in enumerate(step.beam)
            if place < MAX_BEAM or entry.winner
        ],
    }


def _text(indices: tuple[int, ...]) -> str:
    return ",".join(map(str, indices))
