"""A list of targets in parts, which other machines can reduce and write out."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from sailir_core.api.packed_results import first_line, opened, pack
from sailir_core.api.reducing import Options, reaching, reduce, run
from sailir_core.basis.basis import combination, places
from sailir_core.family.family import Topology
from sailir_core.family.integral import Integral, Sum, Target
from sailir_core.formats.export.json import crossings_json
from sailir_core.formats.target_lists import parse_targets
from sailir_core.reduction.crossed_families import CrossedFamilies
from sailir_core.reduction.problem import Problem
from sailir_core.reduction.result import Result
from sailir_core.sweep.events import Watch

SHARED = ("at", "prime", "symmetries", "model", "series")  # by all parts of one result


def reduce_part(
    topology: Topology, targets: Sequence[Target], options: Options, part: int, parts: int, watch: Watch | None = None
) -> Result:
    """One part, counted from 0, in the basis of the whole list."""
    result = reduce(topology, [*_dealt(topology, targets)[part::parts], _scope(topology, targets)], options, watch)
    return replace(result, reductions=result.reductions[:-1])


def join_parts(
    topology: Topology, targets: Sequence[Target], options: Options, packs: Iterable[Iterable[str]]
) -> Iterator[str]:
    """The pack of the whole result. Its counts are sums over the parts, and its time and memory the largest."""
    names = dict.fromkeys(map(str, targets))
    parts, lines = zip(*map(opened, packs), strict=True)
    if len({tuple(part.get("special", ())) for part in parts}) > 1:
        yield from pack(reduce(topology, targets, options))  # Only some parts met a pole, so their bases differ.
        return
    pairs = (pair for part, own in zip(parts, lines, strict=True) for pair in zip(part["reductions"], own, strict=True))
    found = {entry["target"]: (entry, line) for entry, line in pairs}
    if any(part.get(key) != parts[0].get(key) for part in parts for key in SHARED) or found.keys() != names.keys():
        raise ValueError("these are not the parts of one result")
    whole: dict[str, Any] = {
        **_basis(topology, targets, options, {name for part in parts for name in part["masters"]}),
        "reductions": [found[name][0] for name in names],
        "sums": {name: terms for part in parts for name, terms in part["sums"].items()},
        "symbols": _joined(parts, "symbols"),
        "notes": _joined(parts, "notes"),
        "stats": {
            key: (max if key in ("seconds", "peak_mb") else sum)(part["stats"][key] for part in parts)
            for key in parts[0]["stats"]
        },
    }
    newest = max(parts, key=lambda part: part["format_version"])
    if "further" in newest:
        orders = (
            (name, [part["orders"][name] for part in parts if name in part.get("orders", ())])
            for name in whole["masters"]
        )
        whole |= {
            "further": sorted(_joined(parts, "further")),
            "orders": {name: max(own) for name, own in orders if own},
        }
    if roots := {name: text for part in parts for name, text in part.get("roots", {}).items()}:
        whole["roots"] = roots
    yield first_line({key: value for key, value in newest.items() if key != "crossings"} | whole)
    yield from (found[name][1] for name in names)


def _joined(parts: Iterable[dict[str, Any]], key: str) -> list[str]:
    return list(dict.fromkeys(entry for part in parts for entry in part.get(key, ())))


def _integrals(topology: Topology, targets: Iterable[Target]) -> Iterator[Integral]:
    return (integral for target in targets for integral in combination(topology, target))


def _dealt(topology: Topology, targets: Sequence[Target]) -> list[Target]:
    """By height, so that parts which take every n-th target cost about the same."""

    def height(target: Target) -> tuple[int, int]:
        return max(((i.sector.bit_count(), i.dots + i.rank) for i in _integrals(topology, [target])), default=(0, 0))

    return sorted(dict.fromkeys(targets), key=height, reverse=True)


def _scope(topology: Topology, targets: Sequence[Target]) -> Sum:
    return reaching(topology, places(topology, _integrals(topology, targets)))


def _basis(topology: Topology, targets: Sequence[Target], options: Options, names: set[str]) -> dict[str, Any]:
    preferred = {str(master): master for master in options.preferred if str(master) in names}
    masters = [*preferred.values(), *parse_targets("\n".join(names - preferred.keys()), topology)]
    options, scope = replace(options, strategy="exact", fresh_book=False), [_scope(topology, targets)]

    def work(problem: Problem) -> dict[str, Any]:
        ordered = problem.basis.ordered(masters)
        return {"masters": [*map(str, ordered)]} | crossings_json(CrossedFamilies(problem).crossed_masters(ordered))

    return run(work, topology, scope, options, None)
