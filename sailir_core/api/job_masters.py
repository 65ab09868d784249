"""A job's masters: those that its ordering favours, that its targets reach, and that it keeps."""

import random
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import cast

from sailir_core.api.reducing import Options, fixed_values, masters_below, reduce, run
from sailir_core.api.user_systems import reduce_system, run_system
from sailir_core.arithmetic.elimination import Elimination, Modular
from sailir_core.arithmetic.rational import Point
from sailir_core.basis.basis import combination, places
from sailir_core.errors import InputError
from sailir_core.family.family import Topology
from sailir_core.family.integral import Integral, Sum, Target, corner_of, level
from sailir_core.family.sectors import sectors
from sailir_core.family.symmetries import Place
from sailir_core.formats.integral_ordering import Ordering
from sailir_core.formats.job import Job, home_of
from sailir_core.formats.target_lists import merged
from sailir_core.reduction.problem import Problem
from sailir_core.reduction.result import Result
from sailir_core.reduction.user_system import SystemProblem, UserSystem
from sailir_core.sweep.events import Note, Stats, Watch

MAX_SWEPT = 200_000  # A larger range is taken to reach all the masters of its sectors.

MasterShares = dict[Target, int]
Lists = dict[str, list[Target]]  # of masters, by the family of the targets that reach them


def without_notes(watch: Watch) -> Watch:
    """For work beside the reduction, which would only repeat its notes."""
    return Watch(lambda event: None if isinstance(event, Note) else watch.tell(event), watch.cancel)


def solve(topology: Topology, targets: Sequence[Target], options: Options, watch: Watch) -> Result:
    if not targets:
        return Result((), (), fixed_values(topology, options), options.prime, (), (), None, Stats())
    if isinstance(topology, UserSystem):
        return reduce_system(topology, targets, options, watch)
    return reduce(topology, targets, options, watch)


def reached(
    topology: Topology, groups: Sequence[Sequence[Target]], options: Options, watch: Watch
) -> list[set[Target] | None]:
    """The masters that each group of targets needs, from one sweep of a random sum. None if some target fails."""
    chance, field, sums = random.Random(0), topology.kinematics.field, []
    for number, group in enumerate(groups):
        terms = []
        for target in group:
            weight = field(chance.getrandbits(60) + 1)
            terms += [(target, weight)] if isinstance(target, Integral) else [(i, weight * x) for i, x in target.terms]
        sums.append(Sum(f"(group {number})", tuple(combination(topology, Sum("", tuple(terms))).items())))

    def swept(problem: Problem) -> list[set[Target] | None]:
        return [None if own is None else set(own) for own in problem.solve(problem.topology.kinematics.generic_point)]

    def solved(problem: SystemProblem) -> list[set[Target] | None]:
        return [set(own) for own in problem.residues(Point.drawn(field.symbols, 62, problem.seed))]

    if isinstance(topology, UserSystem):
        return run_system(solved, topology, sums, _quick(options), watch)
    return run(swept, topology, sums, _quick(options), watch) if sums else []


def _quick(options: Options) -> Options:
    """No model changes the masters."""
    return replace(options, strategy="exact", prime=None)


def masters_lists(
    topology: Topology, job: Job, options: Options, watch: Watch, known: Result | None = None
) -> tuple[Lists, list[Target]]:
    """And the targets that fail. Those in the `known` result are not reduced again."""
    found, groups = defaultdict[str, set[Target]](set), defaultdict[str, list[Target]](list)
    done = {reduction.target: reduction.terms for reduction in known.reductions} if known else {}
    targets = merged([job.listed, *(export.targets for export in job.exports), done])
    for name, family in () if known and len(done) == len(job.targets) else topology.families.items():
        spans = [span for span in job.ranges if span.family == name]
        if isinstance(topology, UserSystem):
            targets += [i for i in topology.equations.integrals if any(span.holds(i) for span in spans)]
        elif tops := [span.sector for span in spans] if job.selects else family.top_sectors:
            every = masters_below(topology, [(family, top) for top in tops], options, watch)
            inside = all(isinstance(m, Integral) and any(span.holds(m) for span in spans) for m in every)
            if inside or not spans or sum(span.total for span in spans) > MAX_SWEPT:
                found[name].update(every)
            else:
                targets += [Integral(name, indices) for span in spans for indices in span.indices()]
    for target in targets:
        home = next(iter(topology.families)) if isinstance(topology, UserSystem) else home_of(target, topology)
        if target in done:
            found[home].update(done[target])
        else:
            groups[home].append(target)
    failed = []
    for (name, group), own in zip(groups.items(), reached(topology, [*groups.values()], options, watch), strict=True):
        each = [own] if own is not None else reached(topology, [[target] for target in group], options, watch)
        found[name].update(master for masters in each for master in masters or ())
        failed += [target for target, masters in zip(group, each, strict=False) if masters is None]
    return in_order(found, topology, job), failed


def in_order(masters: Mapping[str, Iterable[Target]], topology: Topology, job: Job) -> Lists:
    """As Kira lists them: the preferred ones, then the others from the lowest."""
    ordering, place = Ordering(topology, job.ordering), {master: n for n, master in enumerate(job.preferred)}

    def key(master: Target) -> tuple[object, ...]:
        last = ordering.key(master) if isinstance(master, Integral) else (-1, len(master.name), master.name)
        return place.get(master, len(place)), *last

    return {family: sorted(own, key=key) for family, own in masters.items()}


def ordered_basis(topology: Topology, job: Job, options: Options, watch: Watch) -> tuple[Target, ...]:
    """The user's preferred masters, then those that Kira would choose."""
    ordering, plain = Ordering(topology, job.ordering), replace(options, preferred=(), vanishing=())
    tops = [(family, top) for family in topology.families.values() for top in family.top_sectors]
    spans = [(topology.families[span.family], span.sector) for span in job.ranges]
    scope = [*spans, *places(topology, (i for target in job.targets for i in combination(topology, target)))] or tops
    usual, listed, below = list[Integral](), list[Integral](), scope
    # A candidate that needed a master of an unlisted sector would take its place, so list those sectors too.
    while new := [
        m for m in masters_below(topology, below, plain, watch) if isinstance(m, Integral) and m not in usual
    ]:
        usual += new
        listed = _candidates(topology, usual, ordering, plain, watch)
        below = places(topology, listed)
    every = merged([options.preferred, listed])
    chosen = masters_below(topology, scope, replace(options, preferred=tuple(every)), watch)
    if not options.preferred and set(chosen) <= set(usual):
        return ()
    return tuple(master for master in every if master in options.preferred or master in chosen)


def _candidates(
    topology: Topology, usual: list[Integral], ordering: Ordering, options: Options, watch: Watch
) -> list[Integral]:
    """For each sector with masters, integrals that span it, in the lowest sector that is equal to it by symmetry."""
    own = defaultdict[Place, list[Integral]](list)
    for master in usual:
        own[topology.families[master.family], master.sector].append(master)
    lowest = {(f, sector): Integral(f.name, corner_of(sector, f.size)) for f, sector in own}
    shapes = {(f, sector.bit_count(), len(sectors(f).monomials(sector))) for f, sector in own}
    corners = [
        Integral(family.name, corner_of(sector, family.size))
        for family in dict(own.keys())
        for sector in sectors(family).below(*family.top_sectors)
        if (family, sector) not in own
        and (family, sector.bit_count(), len(sectors(family).monomials(sector))) in shapes
    ]
    for corner, masters in zip(corners, reached(topology, [[c] for c in corners], options, watch), strict=True):
        for place in lowest.keys() & _sectors_beside(corner, masters or (), topology):
            lowest[place] = min(lowest[place], corner, key=ordering.key)
    found = []
    for place, corner in sorted(lowest.items(), key=lambda item: (item[1].sector.bit_count(), ordering.key(item[1]))):
        found += [*ordering.candidates(corner, max(m.dots + m.rank for m in own[place])), *own[place]]
    return list(dict.fromkeys(found))


def _sectors_beside(integral: Integral, masters: Iterable[Target], topology: Topology) -> set[Place]:
    """Those of an integral's masters that have as many lines as it has."""
    tops = (_top(master, topology) for master in masters)
    return {(family, sector) for family, sector in tops if sector.bit_count() == integral.sector.bit_count()}


def _top(master: Target, topology: Topology) -> Place:
    integral = max(combination(topology, master), key=lambda i: (i.sector.bit_count(), i.sector))
    return topology.families[integral.family], integral.sector


def after_earlier(topology: Topology, job: Job, lists: Lists, options: Options, watch: Watch) -> Lists:
    """The masters that an earlier job listed keep their places, since the user counted there. Others follow them."""
    lists = dict(lists)
    for family, earlier in job.earlier_lists.items():
        own, path = lists.get(family, []), f"{job.results}/{family}/masters"
        if [*map(str, own[: len(earlier)])] == [*map(str, earlier)]:
            continue
        found = reached(topology, [[master] for master in earlier], options, without_notes(watch))
        for master, masters in zip(earlier, found, strict=True):
            if [*map(str, masters or ())] != [str(master)]:
                reason = f"select_masters_reduction counts in this list, but {master} is no master of this job"
                raise InputError(f"{reason}; list them anew with run_initiate: masters", path)
        lists[family] = merged([*(masters or () for masters in found), own])
        watch.tell(Note(f"select_masters_reduction counts in the earlier {path}, and further masters join its end."))
    return lists


def kept_masters(topology: Topology, job: Job, lists: Lists, options: Options, watch: Watch) -> set[Target]:
    """Those that `select_masters_reduction` and `set_zero_sectors` leave."""
    kept, named = (
        {m for own in lists.values() for m in own if str(m) in job.kept},
        set(places(topology, job.kept_sectors)),
    )
    for family, place in job.kept_masters:
        if place > len(own := lists.get(family, [])):
            raise InputError(f"select_masters_reduction: {family} has {len(own)} masters, and not {place}", job.source)
        kept.add(own[place - 1])
    if not isinstance(topology, UserSystem):  # The masters of a sector may be named in one that is equal to it.
        groups = [[Integral(f.name, i) for dots in range(2) for i in level(s, f.size, dots, 0)] for f, s in named]
        for group, masters in zip(groups, reached(topology, [*groups], options, watch), strict=True):
            named |= _sectors_beside(group[0], masters or (), topology)
    return kept | {master for own in lists.values() for master in own if _top(master, topology) in named}


def relations_at(topology: Topology, relations: Sequence[Sum], options: Options, watch: Watch) -> list[Sum]:
    """With the values that are in the family, and without those that say nothing new at the chosen dimension."""
    values, point = topology.kinematics.values, topology.kinematics.generic_point
    try:
        relations = [Sum(name, tuple((i, x.substituted(values)) for i, x in terms)) for name, terms in relations]
    except ZeroDivisionError:
        raise InputError("a coefficient in extra_relations has a pole at these values") from None
    at = {name: Fraction(value) for name, value in point.values.items()} | fixed_values(topology, options)
    found = solve(
        topology, relations, replace(options, at=at, prime=point.prime, preferred=(), strategy="exact"), watch
    )
    known, rules = Elimination[Target](Modular(point.prime)), zip(relations, found.reductions, strict=True)
    return [
        relation for relation, rule in rules if rule.status == "failed" or known.add(cast(MasterShares, rule.terms))
    ]
