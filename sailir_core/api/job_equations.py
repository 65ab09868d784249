"""The files in `input_kira/`: a job's equations and amplitudes, for a later job or another program to solve."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path, PurePath

from sailir_core import machine
from sailir_core.api.job_masters import solve
from sailir_core.api.reducing import Options, fixed_values
from sailir_core.arithmetic.rational import Rational
from sailir_core.basis.basis import combination
from sailir_core.errors import InputError
from sailir_core.family.family import Topology
from sailir_core.family.integral import Combination, Integral, Sum, Target
from sailir_core.family.sectors import sectors
from sailir_core.formats.equation_files import SUFFIX, write_equations
from sailir_core.formats.integral_ordering import AMPLITUDE, Ordering
from sailir_core.formats.job import Job
from sailir_core.formats.output_file import set_aside
from sailir_core.formats.system_files import BASIS, basis_heading
from sailir_core.formats.weights import WeightNotation
from sailir_core.reduction.implying_equations import implying
from sailir_core.reduction.user_system import WEIGHTS, UserSystem
from sailir_core.sweep.events import Watch

EQUATIONS = "input_kira"

Files = Iterable[tuple[PurePath, Iterable[str]]]


def equation_files(job: Job, topology: Topology, options: Options, watch: Watch, masters: Sequence[Target]) -> Files:
    """One for each sector, and beside them the masters that they lead to."""
    assert job.results
    ordering, options = Ordering(topology, job.ordering), replace(options, prime=None)
    weights, key = WeightNotation(ordering, job.preferred), cache(ordering.system_key)
    files = defaultdict[tuple[str, int], list[list[tuple[Integral, Rational]]]](list)
    equations, basis = _equations(job, topology, options, watch, masters)
    for terms in equations:
        ordered = sorted(terms.items(), key=lambda term: key(term[0]), reverse=True)
        files[ordered[0][0].family, ordered[0][0].sector].append(ordered)
    name: Callable[[Integral], object] = cache(weights.of if job.weights else str)
    folder, families = job.results.with_name(EQUATIONS), sorted({family for family, _ in files})
    for (family, sector), own in sorted(files.items()):
        named = ([(name(integral), factor) for integral, factor in terms] for terms in own)
        yield folder / family / f"SYSTEM_{family}_{sector:010}{SUFFIX}.gz", write_equations(named)
    for family in families:
        listed = (f"{WEIGHTS}[{name(master)}]\n" if job.weights else f"{master}\n" for master in basis)
        yield folder / family / BASIS, [basis_heading(job.ordering), *listed]
    if "generate_input" in job.further_keys:
        integrals = sorted({integral for terms in equations for integral in terms}, key=weights.of)
        for place, family in enumerate(topology.families):
            if family in families:
                rows = (
                    (weights.of(i), *i.indices, i.sector, place, i.sector.bit_count(), i.dots, i.rank, 0)
                    for i in integrals
                    if i.family == family
                )
                yield job.results / family / "id2int", [f"- [{','.join(map(str, row))}]\n" for row in rows]


def _equations(
    job: Job, topology: Topology, options: Options, watch: Watch, masters: Sequence[Target]
) -> tuple[list[Combination], list[Integral]]:
    field, at = topology.kinematics.field, fixed_values(topology, options)

    def rules(integrals: list[Integral]) -> list[Combination]:
        found: list[Combination] = []
        for integral, rule in zip(integrals, solve(topology, integrals, options, watch).reductions, strict=True):
            if rule.status == "failed":
                raise InputError(f"no equations are written, since {integral} was not reduced")
            terms = {_symbol(master): field(1) * value for master, value in rule.terms.items()}
            found.append({} if rule.status == "master" else {integral: field(-1)} | terms)
        return found

    given = [
        outside_zero_sectors(topology, master) | ({} if master in options.vanishing else {_symbol(master): field(-1)})
        for master in options.preferred
        if isinstance(master, Sum) and (master in masters or master in options.vanishing)
    ]
    targets = {integral: None for target in job.targets for integral in combination(topology, target)}
    alive = [integral for integral in targets if outside_zero_sectors(topology, integral)]
    memory = (options.max_memory_mb or machine.budget_mb()) << 20
    system, basis = implying(topology, alive, given, [*map(_symbol, masters)], rules, at, memory)
    equations: list[Combination] = []
    for row in system.rows():
        terms = combination(topology, Sum("", tuple((system.integrals[n], system.factors[entry]) for n, entry in row)))
        equations.append({integral: factor for integral, factor in terms.items() if factor})
    # Whoever solves them cannot know which sectors vanish, or of a target that is in none of them.
    met, zeros = {integral for terms in equations for integral in terms}, targets.keys() - set(alive)
    return equations + [{i: field(int(i in zeros))} for i in targets if i not in met], basis


def amplitude_files(job: Job, topology: Topology, options: Options) -> Files:
    if not job.amplitudes or not job.results:
        return
    weights, folder = WeightNotation(Ordering(topology, job.ordering), job.preferred), job.results.with_name(EQUATIONS)
    at, index = fixed_values(topology, replace(options, prime=None)), []
    for number, (file, block, amplitude) in enumerate(job.amplitudes, 1):
        label, alive = weights.of_amplitude(number), outside_zero_sectors(topology, amplitude)
        try:
            terms = [(weights.of(i) if job.weights else i, factor.substituted(at)) for i, factor in alive.items()]
        except ZeroDivisionError:
            raise InputError("a coefficient has a pole at these values", file) from None
        first = label if job.weights else f"{AMPLITUDE}[1]", topology.kinematics.field(-1)
        yield folder / f"amplitude_{label}", write_equations([[first, *terms]])
        index.append(f"{label} {file} {block}\n")
    yield folder / "amplitude", index


def set_aside_equations(new: Sequence[Path]) -> list[str]:
    """Those that an earlier run left beside the new ones may hold at other values, so no reader must take them."""
    old = {path for folder in {path.parent for path in new} for path in folder.glob(f"SYSTEM_*{SUFFIX}.gz")}
    return [f"the earlier {path} is now {set_aside(path).name}" for path in sorted(old.difference(new))]


def outside_zero_sectors(topology: Topology, target: Target) -> Combination:
    terms = combination(topology, target)
    if isinstance(topology, UserSystem):
        return terms
    return {i: factor for i, factor in terms.items() if not sectors(topology.families[i.family]).is_zero(i.sector)}


def _symbol(master: Target) -> Integral:
    """A combination `BASISLC[n]` stands in an equation as an integral does."""
    if isinstance(master, Integral):
        return master
    name, _, number = master.name.partition("[")
    if not number:
        raise InputError(f"a file of equations cannot hold the named sum {master}")
    return Integral(name, (int(number[:-1]),))
