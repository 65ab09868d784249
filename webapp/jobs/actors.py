"""The one dramatiq actor. Its message names no job, so a message lost or delivered twice does no harm."""

import os
import socket
import threading
from contextlib import suppress

import dramatiq
import redis
from django.conf import settings
from django.db import connection
from dramatiq.brokers.redis import RedisBroker
from dramatiq.brokers.stub import StubBroker

from webapp.jobs.models import Job
from webapp.jobs.runner import perform, stopping

# No middleware: dramatiq's time limit and retries would fight the job's own.
broker: dramatiq.Broker = (
    RedisBroker(client=redis.Redis.from_url(settings.BROKER_URL, socket_timeout=5), namespace="sailir", middleware=[])
    if settings.BROKER_URL
    else StubBroker(middleware=[])
)
busy = threading.Lock()


@dramatiq.actor(broker=broker, queue_name="jobs")
def work() -> None:
    with busy:
        try:
            while not stopping.is_set() and (job := Job.objects.claim(f"{socket.gethostname()}:{os.getpid()}")):
                perform(job)
        finally:
            connection.close()


def call_worker() -> None:
    # With the broker down the job is still queued, and an idle worker calls again when it is back.
    with suppress(redis.RedisError):
        work.send()
