"""What `serve` and `worker` make sure of before they start anything, so that a wrong URL gets one clear line."""

import redis
from django.conf import settings
from django.core.management import CommandError
from django.db import OperationalError, connection


def check_connections() -> None:
    try:
        connection.ensure_connection()
    except OperationalError as error:
        raise CommandError(f"cannot reach the database: {error}") from None
    try:
        if settings.BROKER_URL:
            redis.Redis.from_url(settings.BROKER_URL, socket_timeout=10).ping()
    except (redis.RedisError, ValueError) as error:
        raise CommandError(f"cannot reach the broker at SAILIR_BROKER_URL: {error}") from None
