import logging
import signal
from typing import Any

import dramatiq
from django.core.management import BaseCommand
from django.db import Error, connection

from webapp.jobs import actors
from webapp.jobs.child import warm_up
from webapp.jobs.models import Job
from webapp.jobs.runner import stopping

logger = logging.getLogger(__name__)
PATROL_SECONDS = 2


class Command(BaseCommand):
    help = "One dramatiq worker, as `serve` and `worker` start it."
    requires_system_checks = ()

    def handle(self, *_: Any, **options: Any) -> None:
        warm_up()
        signal.signal(signal.SIGTERM, lambda *_: stopping.set())
        worker = dramatiq.Worker(actors.broker, worker_threads=1, worker_timeout=100)
        worker.start()
        while not stopping.is_set():
            try:
                patrol()
            except Error as error:
                logger.warning("cannot reach the database: %s", error)
                connection.close()
            stopping.wait(PATROL_SECONDS)
        worker.stop(timeout=5000)


def patrol() -> None:
    """Makes up for whatever a dead worker or a dead broker lost."""
    Job.objects.recover()
    if not actors.busy.locked() and Job.objects.filter(state=Job.State.QUEUED).exists():
        actors.call_worker()
