"""The database is the truth about every job. The broker only says when to look at it."""

from __future__ import annotations

import zlib
from collections import deque
from collections.abc import AsyncIterator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO, ClassVar, Self, TypeVar

from django.conf import settings
from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.db import models, transaction
from django.db.models import Case, F, Q, Sum, When
from django.db.models.functions import Now

from sailir_core.api import is_compiling
from sailir_core.api.front_ends import threads
from webapp import limits
from webapp.jobs.child import Task
from webapp.jobs.notifications import notify_viewers, notify_workers
from webapp.jobs.piece_queue import PieceQueue
from webapp.jobs.pieces import PIECE

BLOCK_BYTES = 4 << 20
MAX_COMPRESSING = 8  # threads; the database takes blocks no faster


class Lost(Exception):
    """The job was cancelled, deleted or given to another worker."""


def _piece_queue(name: str) -> PieceQueue:
    return PieceQueue(settings.BROKER_URL, f"sailir-job-{name}", limits.MAX_SILENCE_SECONDS)


Kind = TypeVar("Kind", bound="Job", covariant=True)


class Jobs(models.QuerySet[Kind]):
    def visible_to(self, user: User) -> Self:
        """Jobs without an owner belong to the shipped examples."""
        allowed = Q(owner=user) | Q(owner=None)
        for kind in ("training", "comparison"):
            if user.has_perm(f"classifiers.view_{kind}"):
                allowed |= Q(kind=kind)
        return self.filter(allowed)

    def unfinished(self) -> Self:
        return self.filter(state__in=[Job.State.QUEUED, Job.State.RUNNING])

    def claim(self, worker: str) -> Job | None:
        """Takes the next job: quick kinds, then those of users with nothing running, then the oldest, then helpers."""
        served = self.filter(state=Job.State.RUNNING, owner__isnull=False).values("owner")
        turns = When(quick=True, then=0), When(parent__isnull=False, then=3), When(owner__in=served, then=2)
        while job := self.filter(state=Job.State.QUEUED).order_by(Case(*turns, default=1), "pk").first():
            unclaimed = self.filter(pk=job.pk, state=Job.State.QUEUED, attempt=job.attempt)
            changes = {"worker": worker, "started": Now(), "heartbeat": Now(), "progress": {}}
            if unclaimed.update(state=Job.State.RUNNING, attempt=job.attempt + 1, **changes):
                job.attempt, job.worker = job.attempt + 1, worker
                return job
        return None

    def recover(self) -> None:
        silent = self.filter(heartbeat__lt=Now() - timedelta(seconds=limits.MAX_SILENCE_SECONDS))
        for job in list(silent.filter(state=Job.State.RUNNING)):
            silent.filter(pk=job.pk).lose()
            job.after_change()

    def lose(self) -> None:
        """Running jobs go back to the queue, unless this keeps happening to them."""
        running = self.filter(state=Job.State.RUNNING)
        running.filter(losses__gte=limits.MAX_LOSSES - 1).update(
            state=Job.State.FAILED,
            finished=Now(),
            error=f"Its worker died {limits.MAX_LOSSES} times, perhaps because the machine ran out of memory.",
        )
        running.update(state=Job.State.QUEUED, losses=F("losses") + 1)


class Job(models.Model):
    """A subclass says what to compute, in `prepare`, and what to make of the outcome, in `keep`."""

    class State(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        DONE = "done"
        FAILED = "failed"
        CANCELLED = "cancelled"

    QUICK: ClassVar[bool] = False

    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, null=True, editable=False)
    parent = models.ForeignKey("self", models.CASCADE, null=True, related_name="helpers", editable=False)
    kind = models.CharField(max_length=20, editable=False)
    quick = models.BooleanField(default=False, editable=False)
    state = models.CharField(max_length=10, choices=State, default=State.QUEUED, db_index=True, editable=False)
    error = models.TextField(blank=True, editable=False)
    progress = models.JSONField(default=dict, editable=False)
    worker = models.CharField(max_length=300, blank=True, editable=False)
    attempt = models.PositiveIntegerField(default=0, editable=False)
    losses = models.PositiveIntegerField(default=0, editable=False)
    created = models.DateTimeField(auto_now_add=True)
    started = models.DateTimeField(null=True, editable=False)
    heartbeat = models.DateTimeField(null=True, editable=False)
    finished = models.DateTimeField(null=True, editable=False)

    objects = Jobs.as_manager()

    @property
    def unfinished(self) -> bool:
        return self.state in (Job.State.QUEUED, Job.State.RUNNING)

    @property
    def awaits_kernels(self) -> bool:
        """Workers take no job before they have compiled. Only those on this machine can be seen doing so."""
        return self.state == Job.State.QUEUED and is_compiling()

    @property
    def seconds(self) -> float | None:
        end = self.finished or self.heartbeat
        return round((end - self.started).total_seconds(), 2) if self.started and end else None

    @staticmethod
    def check_room(owner: User) -> None:
        if Job.objects.filter(owner=owner, parent=None).unfinished().count() >= limits.MAX_QUEUED:
            raise ValidationError(
                f"You have {limits.MAX_QUEUED} jobs waiting or running, which is the limit. "
                "Wait for one to end, or cancel one.",
                code="queue_full",
            )

    def submit(self) -> None:
        self.kind, self.quick = str(self._meta.model_name), self.QUICK
        with transaction.atomic():
            if self.owner and not self.parent_id:
                # The lock makes one user's simultaneous submissions count each other.
                self.check_room(User.objects.select_for_update().get(pk=self.owner.pk))
            self.save()
            transaction.on_commit(notify_workers)

    def cancel(self) -> None:
        """Its worker finds out at the next heartbeat."""
        Job.objects.filter(pk=self.pk).unfinished().update(state=Job.State.CANCELLED, finished=Now())
        self.after_change()

    def after_change(self) -> None:
        """A job that has ended needs no more help, and none of its pieces."""
        shared = self.parent_id or self.pk
        if not Job.objects.filter(pk=shared).unfinished().exists():
            Block.objects.filter(job=shared, name__startswith=PIECE).delete()
            if self.parent_id or self.helpers.exists():
                self.helpers.unfinished().update(state=Job.State.CANCELLED, finished=Now())
                transaction.on_commit(_piece_queue(f"{shared}-*").delete)
        transaction.on_commit(partial(notify_viewers, self.pk))

    @property
    def piece_queue(self) -> PieceQueue:
        """Its time keeps it apart from a job of the same number, of another database on the same broker."""
        return _piece_queue(f"{self.pk}-{self.created.timestamp()}")

    @transaction.atomic
    def discard(self) -> None:
        """Cancelling first keeps its worker from adding to what is being deleted. No viewer sees that state."""
        self.cancel()
        self.delete()

    def status(self) -> dict[str, Any]:
        fields = ("state", "error", "progress", "worker", "attempt", "seconds", "awaits_kernels")
        return {name: getattr(self, name) for name in fields}

    def as_claimed(self) -> Jobs[Job]:
        return Job.objects.filter(pk=self.pk, attempt=self.attempt, state=Job.State.RUNNING)

    @contextmanager
    def held(self, **changes: Any) -> Iterator[None]:
        """A heartbeat, and a transaction that only the job's present worker can commit."""
        with transaction.atomic():
            if not self.as_claimed().update(heartbeat=Now(), **changes):
                raise Lost
            yield

    def store(self, path: Path) -> None:
        """Keeps a file for download, in blocks, so that neither side holds all of it in memory."""
        with self.held():
            self.blocks.filter(name=path.name).delete()
        with path.open("rb") as file:
            self.store_from(path.name, file)

    def store_from(self, name: str, file: BinaryIO) -> None:
        count, size = min(threads(), MAX_COMPRESSING), BLOCK_BYTES
        with ThreadPoolExecutor(count) as pool:
            ahead = deque[tuple[int, Future[bytes]]]()
            while size == BLOCK_BYTES or ahead:
                while size == BLOCK_BYTES and len(ahead) <= count:
                    size = len(plain := file.read(BLOCK_BYTES))
                    ahead.append((size, pool.submit(zlib.compress, plain, 1)))
                length, compressed = ahead.popleft()
                content = compressed.result()
                with self.held():
                    self.blocks.create(name=name, size=length, content=content)

    def sizes(self) -> dict[str, int]:
        return dict(self.blocks.values_list("name").annotate(Sum("size")))

    def fetch(self, keeper: int, path: Path) -> None:
        """Writes out the file of that name which a job has stored."""
        with path.open("wb") as file:
            file.writelines(self.fetched(keeper, path.name))

    def fetched(self, keeper: int, name: str) -> Iterator[bytes]:
        blocks = Block.objects.filter(job=keeper, name=name).order_by("pk")
        for pk in list(blocks.values_list("pk", flat=True)):
            with self.held():
                content = blocks.get(pk=pk).content
            yield zlib.decompress(content)

    async def read(self, name: str) -> AsyncIterator[bytes]:
        blocks = self.blocks.filter(name=name).order_by("pk")
        for pk in [pk async for pk in blocks.values_list("pk", flat=True)]:
            yield zlib.decompress((await blocks.aget(pk=pk)).content)

    def prepare(self, folder: Path) -> Task:
        """Lays out the inputs in an empty folder, and returns what a child process is to call."""
        raise NotImplementedError

    @property
    def helpers_wanted(self) -> int:
        """How many other workers may do the pieces that its child offers."""
        return 0

    def new_helper(self) -> Job:
        raise NotImplementedError

    def keep_partial(self, folder: Path) -> None:
        """Takes what is worth keeping however the child ended."""

    def collect(self, folder: Path) -> None:
        """Stores the large outputs of a child that succeeded, in many short transactions."""

    def keep(self, folder: Path, outcome: Any) -> None:
        """Stores the outcome, in the transaction that marks the job done."""


class Event(models.Model):
    """One entry of a job's log. A viewer's cursor is the last number that it has seen."""

    job = models.ForeignKey(Job, models.CASCADE, related_name="events", db_index=False)
    number = models.PositiveIntegerField()
    text = models.TextField()  # JSON, passed to viewers as it stands

    class Meta:
        constraints = (models.UniqueConstraint(fields=["job", "number"], name="one_event_per_number"),)


class Block(models.Model):
    """A compressed block of a file that a job made."""

    job = models.ForeignKey(Job, models.CASCADE, related_name="blocks", db_index=False)
    name = models.CharField(max_length=100)
    size = models.PositiveIntegerField()
    content = models.BinaryField()

    class Meta:
        indexes = (models.Index(fields=["job", "name"]),)
