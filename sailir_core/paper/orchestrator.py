"""The method as published: one search for every integral, run by an asynchronous orchestrator with a cache."""

from collections import Counter
from collections.abc import Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from contextlib import nullcontext
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cache
from heapq import heappop, heappush
from pathlib import Path
from random import Random
from typing import Any

import numpy as np

from sailir_core.arithmetic.elimination import Modular
from sailir_core.arithmetic.rational import Point, digest, residue
from sailir_core.classifier.named_policy import NamedPolicy, checked_width
from sailir_core.episode.plain_episode import weight_of
from sailir_core.episode.plan import EXACT
from sailir_core.errors import Singular
from sailir_core.family.family import Family
from sailir_core.family.integral import Combination, Indices, Integral, Target, sector_of
from sailir_core.family.sectors import sectors
from sailir_core.paper.lowering import Lowering, Outcome, lower
from sailir_core.reduction.problem import Problem, Solution
from sailir_core.sweep.checkpoint import Checkpoint
from sailir_core.sweep.events import SectorDone, peak_mb
from sailir_core.sweep.monitor import REPORT_SECONDS
from sailir_core.sweep.recording import MasterResidues
from sailir_core.sweep.reduce_sums import reduce_sums, unlowered
from sailir_core.sweep.sector_rules import SectorRules
from sailir_core.sweep.session import Session
from sailir_core.sweep.showing import by_plan
from sailir_core.tape.remote_executor import Workers
from sailir_core.tape.spill import Spill, Stored
from sailir_core.training.process_pool import process_pool

BEAM_WIDTH = 20


@dataclass
class Tally:
    """The columns of the paper's Table 5."""

    jobs: int = 0
    cache_hits: int = 0  # times that an integral came back and was replaced by its cached rule
    steps: int = 0  # of the winning paths
    fallbacks: int = 0  # jobs that exact search had to end
    ideal_seconds: float = 0.0  # of the longest chain of jobs that wait for each other
    worker_mb: int = 0  # the largest worker's peak

    def __str__(self) -> str:
        return (
            f"The paper's method ran {self.jobs} jobs ({self.fallbacks} ended by exact search), with "
            f"{self.cache_hits} cache hits and {self.steps} steps, in an ideal parallel time of "
            f"{self.ideal_seconds:.1f} s and at most {self.worker_mb} MB per worker."
        )


class Paper:
    """Jobs go to `executor`, or else to local processes. Unless it is `Workers`, it runs `session.threads` at once."""

    def __init__(
        self, model: Path | None = None, beam_width: int | None = None, executor: Executor | None = None
    ) -> None:
        self.model, self.width, self.executor = model, checked_width(beam_width, BEAM_WIDTH), executor
        self.named, self.tally = NamedPolicy(model), Tally()

    def solve(self, problem: Problem, point: Point) -> Solution:
        """As `Problem.solve`. The figures of the run go to the caller as a note."""
        session, totals = problem.session, list[MasterResidues]({} for _ in problem.sums)
        with nullcontext(self.executor) if self.executor else _local_workers(session.threads) as executor:
            for name in dict.fromkeys(integral.family for terms in problem.sums for integral in terms):
                family = problem.topology.families[name]
                self.named.check(family)
                for integral, shares in Orchestrator(self, session, family, point, problem.sums).run(executor).items():
                    for number, value in shares.items():
                        totals[number][Integral(name, integral)] = value
        session.monitor.note(str(self.tally))
        # Jobs end at the masters of each sector. The sweep takes those to the sectors that stand for their classes.
        field = problem.topology.kinematics.field
        failed = unlowered(session, problem.topology, totals)
        sums = [{i: field(value) for i, value in terms.items() if i not in failed} for terms in totals]
        swept = reduce_sums(session, problem.topology, sums, point)
        totals = [own if failed.isdisjoint(terms) else terms for terms, own in zip(totals, swept, strict=True)]
        return problem.trimmed(problem.in_basis(totals, point))

    def confirm(
        self, problem: Problem, at: Mapping[str, Fraction], exact: Sequence[Mapping[Target, Any] | None]
    ) -> None:
        """The method gives only residues. So exact coefficients come from the sweep, and must agree with them."""
        drawn = Point.drawn(problem.topology.kinematics.field.symbols, 62, (problem.seed, at))
        point = Point({**drawn.values, **{s: residue(value, drawn.prime) for s, value in at.items()}}, drawn.prime)
        try:
            solved = self.solve(problem, point)
        except ArithmeticError:
            return problem.session.monitor.note("The paper's method divides by zero here; the sweep alone was used.")
        for target, terms, residues in zip(problem.targets, exact, solved, strict=True):
            if terms is not None and residues is not None and residues != {m: c.at(point) for m, c in terms.items()}:
                raise RuntimeError(f"the sweep and the paper's method disagree on {target}")
        problem.session.monitor.note("The exact coefficients come from the sweep, and agree with the paper's method.")


def _local_workers(count: int) -> Executor:
    return process_pool(count) if count > 1 else ThreadPoolExecutor(1)


def measured(job: Lowering) -> tuple[Outcome, int]:
    """What an executor runs: the job, and its worker's peak memory."""
    return lower(job), peak_mb()


class Orchestrator:
    """One expression for all the sums of a family. There is no barrier between weights or sectors."""

    def __init__(
        self, paper: Paper, session: Session, family: Family, point: Point, sums: Sequence[Combination]
    ) -> None:
        self.paper, self.session, self.family, self.point = paper, session, family, point
        self.generic: dict[Indices, int] = {}  # a random mix of the sums at the generic point: which terms there are
        self.shares: dict[Indices, dict[int, int]] = {}  # each term's coefficient in each sum
        self.cache: dict[Indices, Outcome] = {}
        self.uses: Counter[Indices] = Counter()
        self.running: dict[Future[tuple[Outcome, int]], Lowering] = {}
        # Heaps of the terms that came without a cached rule, and with one. A term may since have cancelled.
        self._unsolved: list[tuple[Indices, Indices]] = []
        self._solved: list[tuple[Indices, Indices]] = []
        checksum = paper.named.checksum
        self._search = paper.model, checksum, paper.width
        self._turn = cache(lambda i: tuple(-x for x in self._rules(i).sector.order.key(i)))  # the highest sorts first
        self._field, self._generic_field = Modular(point.prime), Modular(family.kinematics.generic_point.prime)
        task = digest("paper", family.fingerprint, family.kinematics.seed, point, checksum, paper.width, sums)
        self._checkpoint, random = Checkpoint(session.monitor, task), Random(0)
        _, _, self._journal = self._checkpoint.load(Spill(session.memory)) or (None, None, [])
        for parent, children, values in (stored.get() for stored in self._journal):
            generic, rule = (dict(zip(map(tuple, children.tolist()), own, strict=True)) for own in values.tolist())
            self.cache[tuple(parent.tolist())] = Outcome(None, generic, rule, 0)
        for number, terms in enumerate(sums):
            for integral, coefficient in terms.items():
                if integral.family == family.name and not sectors(family).is_zero(integral.sector):
                    value = random.randrange(1, family.kinematics.generic_point.prime)
                    self._add(integral.indices, value, coefficient.at(point), {number: 1})

    def run(self, executor: Executor) -> dict[Indices, dict[int, int]]:
        """The coefficients of the masters, and of any integral that no job could lower."""
        self.session.monitor.has_swept = True
        try:
            self._substitute()
            while self._launch(executor):
                done, left = len(self.cache), len(self.generic)
                self.session.monitor.report("jobs", done, done + left, self._frontier)
                for future in wait(self.running, REPORT_SECONDS, FIRST_COMPLETED).done:
                    self._collect(self.running.pop(future), *future.result())
                self._substitute()
                if self._checkpoint.is_due():
                    self._checkpoint.save(None, [], self._journal)
            self._frontier()
        finally:
            for future in self.running:
                future.cancel()
        chains: dict[Indices, float] = {}
        for integral in sorted(self.cache, key=self._turn, reverse=True):
            outcome = self.cache[integral]
            chains[integral] = outcome.seconds + max((chains.get(i, 0.0) for i in outcome.generic or ()), default=0.0)
        self.paper.tally.ideal_seconds = max([self.paper.tally.ideal_seconds, *chains.values()])
        return self.shares

    def _frontier(self) -> int:
        """Its size. A viewer also learns its highest weight, and its sectors, which are all in work at once."""
        if (monitor := self.session.monitor).is_detailed:
            waiting = [integral for _, integral in [*self._unsolved] if integral in self.generic]
            waiting += [job.integral for job in [*self.running.values()]]
            monitor.working = {(self.family.name, sector_of(integral)) for integral in waiting}
            monitor.weigh(max(map(weight_of, waiting), default=(0, 0)))
        return len(self.generic)

    def _rules(self, integral: Indices) -> SectorRules:
        return self.session.plans.rules(self.family, sector_of(integral))

    def _add(self, integral: Indices, generic: int, factor: int, shares: dict[int, int]) -> None:
        if integral not in self.generic:
            heappush(self._solved if integral in self.cache else self._unsolved, (self._turn(integral), integral))
        self._generic_field.add_multiple(self.generic, generic, {integral: 1})
        self._field.add_multiple(self.shares.setdefault(integral, {}), factor, shares)
        if integral not in self.generic:
            del self.shares[integral]

    def _launch(self, executor: Executor) -> bool:
        """Fills the free slots, highest integral first. False once there is nothing left to wait for."""
        slots = executor.slots() if isinstance(executor, Workers) else self.session.threads
        while self._unsolved and len(self.running) < 2 * slots:
            _, integral = heappop(self._unsolved)
            is_running = any(job.integral == integral for job in self.running.values())
            if is_running or integral in self.cache or integral not in self.generic:
                continue
            rules = self._rules(integral)
            if integral not in (masters := self.session.plans.masters(self.family, rules.sector.mask)):
                job = Lowering(self.family, integral, rules.sector.order, masters, self.point, *self._search)
                self.running[executor.submit(measured, job)] = job
        return bool(self.running)

    def _collect(self, job: Lowering, outcome: Outcome, megabytes: int) -> None:
        tally, plan, integral = self.paper.tally, outcome.plan, job.integral
        self.cache[integral] = outcome
        heappush(self._solved, (self._turn(integral), integral))
        tally.jobs, tally.steps = tally.jobs + 1, tally.steps + outcome.steps
        tally.worker_mb = max(tally.worker_mb, megabytes)
        if plan is None:
            return
        if outcome.generic is None or outcome.rule is None:
            raise Singular
        values = [[*outcome.generic.values()], [outcome.rule.get(child, 0) for child in outcome.generic]]
        self._journal.append(Stored((np.array(integral), np.array([*outcome.generic]), np.array(values))))
        tally.fallbacks += plan.finder == EXACT
        self.session.monitor.count(1, plan)
        self.session.monitor.tell(SectorDone(self.family.name, sector_of(integral), 1, outcome.seconds))
        episode = by_plan(self._rules(integral), plan, integral)
        self.session.monitor.lowered(
            episode if plan.finder == EXACT else replace(episode, order=None, masters=job.masters)
        )

    def _substitute(self) -> None:
        """Puts in cached rules, highest integral first, until none applies."""
        while self._solved:
            _, integral = heappop(self._solved)
            _, generic, rule, *_ = self.cache[integral]
            if integral not in self.generic or generic is None or rule is None:
                continue
            self.paper.tally.cache_hits += self.uses[integral] > 0
            self.uses[integral] += 1
            weight, shares = self.generic.pop(integral), self.shares.pop(integral)
            for child, value in generic.items():
                self._add(child, weight * value, rule.get(child, 0), shares)
