from __future__ import annotations

import json
import shlex
from contextlib import suppress
from functools import cached_property, partial
from itertools import islice
from pathlib import Path, PurePath
from typing import Any

from django.db import IntegrityError, models
from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from django.urls import reverse

from sailir_core import api
from webapp import limits
from webapp.accounts.models import SentForm
from webapp.archives import config_files, file_stem
from webapp.classifiers.models import ModelVersion
from webapp.jobs.child import Task
from webapp.jobs.models import Job
from webapp.reductions import many_points, outputs, sharing, tasks
from webapp.reductions.submission import Submission, is_inside
from webapp.topologies.models import FamilyJob, Topology
from webapp.wording import in_site_words

ROWS_PER_WRITE = 500


class Reduction(FamilyJob):
    """Targets reduced to masters or, with `derive_by`, the masters' differential equations."""

    class Strategy(models.TextChoices):
        GUIDED = "guided", "Guided: the model within a budget, then exact search"
        BEAM = "beam", "Beam: the model first, for every plan"
        EXACT = "exact", "Exact search alone"
        PAPER = "paper", "As published: no plan is reused"

    # What the submit form and the JSON API set, and what a retry copies.
    CHOICES = (
        *("title", "symbols", "expand", "points", "tape"),
        *("targets", "job_file", "job_lists", "derive_by", "at", "prime", "symmetries", "preferred", "strategy"),
        *("model", "beam_width", "fresh_book", "keep_scale", "certificate", "threads", "max_memory_mb", "workers"),
    )

    class Mode(models.TextChoices):
        TARGETS = "targets"
        JOB = "job"
        DERIVE = "derive"

    mode = models.CharField(max_length=10, choices=Mode, default=Mode.TARGETS)
    topology = models.ForeignKey(Topology, models.SET_NULL, null=True)
    name = models.CharField(max_length=100)  # the topology's, when it was submitted
    title = models.CharField(max_length=100, blank=True)  # the name that its owner gave it
    caption = models.CharField(max_length=300)  # its targets, in a few words
    targets = models.TextField(blank=True)
    job_file = models.TextField(blank=True)
    job_lists = models.JSONField(default=dict)  # the text of each file that the job names
    derive_by = models.TextField(blank=True)  # invariants, with commas
    at = models.TextField(blank=True)
    symbols = models.TextField(blank=True)  # those that only sums hold, with commas
    expand = models.SmallIntegerField(null=True)
    points = models.TextField(blank=True)
    has_points = models.BooleanField(default=False)  # so that a list of runs need not load them
    prime = models.BigIntegerField(null=True)
    unit = models.CharField(max_length=100, blank=True)  # the invariant that the kinematics set to one in this run
    keep_scale = models.BooleanField(default=False)
    symmetries = models.BooleanField(default=True)
    preferred = models.TextField(blank=True)
    strategy = models.CharField(max_length=10, choices=Strategy, default=Strategy.GUIDED)
    model = models.ForeignKey(ModelVersion, models.PROTECT, null=True)
    beam_width = models.PositiveIntegerField(null=True)
    fresh_book = models.BooleanField(default=False)
    certificate = models.BooleanField(default=False)
    tape = models.BooleanField(default=False)
    threads = models.PositiveIntegerField(null=True)
    max_memory_mb = models.PositiveIntegerField(null=True)
    workers = models.PositiveIntegerField(null=True)
    summary = models.JSONField(null=True)

    def __str__(self) -> str:
        return f"Reduction {self.pk} of {self.name}"

    def get_absolute_url(self) -> str:
        return reverse("viewer", args=[self.pk])

    def again(self) -> Reduction:
        names = ("owner", "mode", "topology", "name", "files", "caption", "unit", "has_points", *self.CHOICES)
        again = Reduction(**{name: getattr(self, name) for name in names})
        if self.model and self.model.retired:
            again.model = ModelVersion.objects.offered().first()
        return again

    def submit_once(self, request: HttpRequest) -> Reduction:
        """Itself, or the run that the same form started when it first arrived."""

        def submit() -> int:
            self.submit()
            return int(self.pk)

        return get_object_or_404(Reduction, pk=SentForm.once(request, submit))

    @property
    def coefficients(self) -> str:
        if self.has_points:
            return "many points" + f" modulo {self.prime}" * bool(self.prime)
        if self.expand is not None:
            return f"series through order {self.expand}"
        return f"modulo {self.prime}" if self.prime else "exact" if self.point else "symbolic"

    @property
    def point(self) -> str:
        return ", ".join(filter(None, [*self.at.split(","), self.unit and f"{self.unit}=1"]))

    def file_name(self, download: str) -> str:
        return f"{file_stem(self.title or self.name)}-{self.pk}{outputs.SUFFIXES[download]}"

    def inputs(self) -> dict[str, str | bytes]:
        paths = self.summary["job_paths"] if self.summary else {}
        lists = {paths.get(name, name): text for name, text in self.job_lists.items()}
        files: dict[str, str | bytes] = {path: text for path, text in lists.items() if is_inside(PurePath(path))}
        named = {"targets.txt": self.targets, "jobs.yaml": self.job_file, "sailir-masters.txt": self.preferred}
        named["sailir-points.txt"] = self.points
        files |= {name: text for name, text in named.items() if text.strip()} | config_files(*self.files)
        if self.model and not self.model.shipped:
            files["model.safetensors"] = bytes(self.model.weights)
        return files

    def command_line(self) -> str:
        """Reproduces this run, in the folder that `inputs` make."""
        reduce = ["reduce", "jobs.yaml"] if self.job_file else ["reduce", ".", "targets.txt"]
        words = ["sailir", *(["derive", ".", "--by", self.derive_by] if self.derive_by else reduce)]
        values = {
            "at": self.at,
            "points": self.has_points and "sailir-points.txt",
            "symbols": self.symbols,
            "expand": self.expand is not None and str(self.expand),
            "prime": self.prime,
            "masters": self.preferred.strip() and "sailir-masters.txt",
            "strategy": self.strategy,
            "model": self.model and not self.model.shipped and "model.safetensors",
            "beam-width": self.beam_width,
            "threads": self.threads,
            "max-memory": self.max_memory_mb,
            "certificate": self.certificate and "certificate.jsonl",
        }
        words += [word for name, value in values.items() if value for word in (f"--{name}", str(value))]
        flags = {
            "--no-symmetries": not self.symmetries,
            "--fresh-book": self.fresh_book,
            "--keep-scale": self.keep_scale,
        }
        return shlex.join(words + [flag for flag, wanted in flags.items() if wanted])

    def downloads(self) -> dict[str, tuple[Job, int]]:
        """The job that keeps each file, and its size."""
        keepers = [self, *self.exports.filter(state=Job.State.DONE)] if self.state == Job.State.DONE else []
        found = {name: (job, size) for job in keepers for name, size in job.sizes().items()}
        return {name: found[name] for name in outputs.SUFFIXES if name in found}

    def on_request(self) -> dict[str, Export | None]:
        """The formats that are not written yet, each with the job that is to write it, if someone has asked."""
        exports = {export.format: export for export in self.exports.all()}
        found = {name: exports.get(name) for name in (self.summary["on_request"] if self.summary else ())}
        return {name: export for name, export in found.items() if not export or export.state != Job.State.DONE}

    def ask_for(self, format: str) -> None:
        self.exports.filter(format=format, state=Job.State.FAILED).delete()
        with suppress(IntegrityError):  # it has been asked for already
            Export(owner=self.owner, source=self, format=format).submit()

    def discard(self) -> None:
        for export in self.exports.all():
            export.discard()
        super().discard()

    @property
    def helpers_wanted(self) -> int:
        return (self.workers or 1) - 1

    def new_helper(self) -> Helper:
        return Helper(owner=self.owner, parent=self)

    def prepare(self, folder: Path) -> Task:
        return partial(in_site_words, many_points.reduce if self.has_points else tasks.reduce, self.submission(folder))

    def submission(self, folder: Path) -> Submission:
        options = api.Options(
            prime=self.prime,
            expand=self.expand,
            symmetries=self.symmetries,
            strategy=self.strategy,
            model=self.model.write_to(folder) if self.model else None,
            beam_width=self.beam_width,
            fresh_book=self.fresh_book,
            threads=self.threads,
            max_memory_mb=self.max_memory_mb,
            book=self.write_books(folder),
        )
        asked = {name: getattr(self, name) for name in self.CHOICES if name in Submission.__annotations__}
        return Submission(self.files, options, queue=self.piece_queue, eager_bytes=limits.MAX_EAGER_KB << 10, **asked)

    def collect(self, folder: Path) -> None:
        for path in (folder / outputs.DOWNLOADS).iterdir():
            self.store(path)
        with self.held():
            self.rows.all().delete()  # an earlier attempt may have got this far
        with (folder / outputs.ROWS).open() as lines:
            while rows := [Row(reduction=self, **json.loads(line)) for line in islice(lines, ROWS_PER_WRITE)]:
                with self.held():
                    Row.objects.bulk_create(rows)

    def keep(self, folder: Path, outcome: Any) -> None:
        Reduction.objects.filter(pk=self.pk).update(summary=outcome)


class Helper(Job):
    """Another worker's share in a reduction, which is its parent."""

    @cached_property
    def helped(self) -> Reduction:
        return Reduction.objects.get(pk=self.parent_id or 0)

    def prepare(self, folder: Path) -> Task:
        return partial(in_site_words, sharing.help_with, self.helped.submission(folder))

    def keep_partial(self, folder: Path) -> None:
        self.helped.keep_partial(folder)


class Export(Job):
    """Writes a large result in one more format."""

    source = models.ForeignKey(Reduction, models.CASCADE, related_name="exports")
    format = models.CharField(max_length=20)

    class Meta:
        constraints = (models.UniqueConstraint(fields=["source", "format"], name="one_export_per_format"),)

    def prepare(self, folder: Path) -> Task:
        assert self.source.summary
        self.fetch(self.source.pk, folder / (outputs.PACK if self.source.has_points else outputs.JSON))
        if self.source.has_points:
            return partial(in_site_words, many_points.export, self.source.files, self.format)
        return partial(in_site_words, tasks.export, self.source.files, self.format, self.source.summary["problems"])

    def collect(self, folder: Path) -> None:
        self.store(folder / self.format)


class Row(models.Model):
    """One target of a result, as the results page shows it."""

    reduction = models.ForeignKey(Reduction, models.CASCADE, related_name="rows")
    point = models.TextField(blank=True)  # in a run at many
    target = models.TextField()
    status = models.CharField(max_length=10)
    terms = models.JSONField()
    omitted = models.PositiveIntegerField()


class WorkedExample(Job):
    """The paper's worked example under one model and under the two naive policies. It belongs to no user."""

    QUICK = True

    model = models.OneToOneField(ModelVersion, models.CASCADE)

    def prepare(self, folder: Path) -> Task:
        return partial(in_site_words, tasks.worked_example, self.model.write_to(folder))
