"""Tells a job's viewers to look at the database again."""

import asyncio
from contextlib import suppress

from asgiref.sync import async_to_sync
from channels.layers import get_channel_layer
from redis import RedisError


def group(job: int) -> str:
    return f"job-{job}"


@async_to_sync
async def wake_viewers(job: int) -> None:
    # Viewers also look every few seconds, so a lost wake-up only makes them late.
    with suppress(RedisError, OSError):
        await asyncio.wait_for(get_channel_layer().group_send(group(job), {"type": "wake"}), 1)
