"""What `--scheduler` does."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from sailir_core import api
from sailir_core.cli.terminal import note


@contextmanager
def on_cluster(request: api.Request, address: str | None) -> Iterator[api.Request]:
    if address is None:
        yield request
        return
    with api.dask_workers(address) as workers:
        # Dask would log tracebacks for a lost scheduler, which our own error explains.
        logging.getLogger("distributed.client").setLevel(logging.CRITICAL)
        if not workers.threads():
            note("the cluster has no worker yet; the run starts, and its samples will wait for one")
        yield replace(request, options=replace(request.options, executor=workers))
