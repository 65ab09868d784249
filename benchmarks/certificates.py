"""What a certificate costs: time to write and to check it, and its size, beside the reduction's episodes."""

import sys
import tempfile
import time
from pathlib import Path

from sailir_core import api
from sailir_core.sweep.events import peak_mb

TARGETS = sys.argv[1:] or ["trianglebox[2,2,3,3,1,2,-7]", "pentagonbox[1,1,1,1,1,1,1,1,-2,-2,-1]"]

if __name__ == "__main__":
    for text in TARGETS:
        topology = api.load_family(api.examples()[text.partition("[")[0]])
        point = topology.kinematics.generic_point
        options = api.Options(at=point.values, prime=point.prime, strategy="exact", threads=1)
        result = api.reduce(topology, api.parse_targets(text, topology), options)
        with tempfile.TemporaryDirectory() as folder:
            path, began = Path(folder, "proof.gz"), time.process_time()
            api.certificate(topology, result, options, path)
            written = time.process_time()
            verdict = api.verify(path)
            print(
                f"{text}: {result.stats.episodes:,} episodes, written in {written - began:.1f} s,"
                f" checked in {time.process_time() - written:.1f} s, {path.stat().st_size / 2**20:.1f} MB,"
                f" peak {peak_mb()} MB\n  {verdict}"
            )
