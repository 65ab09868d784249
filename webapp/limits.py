"""What the site refuses. Each limit can be set in the environment as SAILIR_<its name>."""

import os
import sys

from sailir_core.api.front_ends import memory_mb


def _limit(name: str, default: int) -> int:
    if not (text := os.environ.get(f"SAILIR_{name}", "").strip() or str(default)).isdecimal():
        sys.exit(f"sailir: SAILIR_{name} must be a whole number, but it is {text!r}")
    return int(text)


MAX_UPLOAD_MB = _limit("MAX_UPLOAD_MB", 8)  # one list of integrals
MAX_FAMILY_KB = _limit("MAX_FAMILY_KB", 256)  # each of Kira's two files
MAX_MODEL_MB = _limit("MAX_MODEL_MB", 64)
MAX_TARGETS = _limit("MAX_TARGETS", 100_000)
MAX_WORKERS = _limit("MAX_WORKERS", 64)  # for one reduction
MAX_EAGER_KB = _limit("MAX_EAGER_KB", 1024)  # of JSON; the other formats of a larger result are written on request
MAX_QUEUED = _limit("MAX_QUEUED", 100)  # one user's jobs, waiting or running
# These two are read by each worker, on its own machine.
MAX_JOB_MB = _limit("MAX_JOB_MB", memory_mb() // 2)
MAX_JOB_SECONDS = _limit("MAX_JOB_SECONDS", 24 * 3600)
# A running job whose worker has been silent this long goes back to the queue.
MAX_SILENCE_SECONDS = _limit("MAX_SILENCE_SECONDS", 20)
MAX_LOSSES = 3  # after which the job itself is taken to be what kills its workers
MAX_SIGN_IN_FAILURES = 10  # for one name, in five minutes
