"""Counts of masters against the known ones: `python -m benchmarks.masters [NAME ...]`. Exit status 1 if one differs."""

import sys
import tempfile
import time
from pathlib import Path

from benchmarks.harness import SHARED
from sailir_core import api

# With and without symmetries, where the folder's README gives a number.
KNOWN = {
    "reference/sunrise": (3, 7),
    "reference/doublebox": (8, 12),
    "reference/npdoublebox": (12, 16),
    "public/bench_box1l": (None, 8),
    "public/bench_diamond2l": (None, 15),
    "public/bench_diamond3l": (40, None),
    "public/bench_tth2l_b16": (38, None),
    "public/bench_xbox2l2m": (76, None),
    "public/trianglebox": (None, 16),
    "public/kira_topo7": (31, None),
    "public/pentagonbox": (61, 62),
    "public/neatibp_pentabox": (61, 62),
    "public/hexabox": (73, 75),
    "public/double_pentagon": (108, 113),
    "hard/p3_nonplanar": (5, None),
    "hard/box3_tennis": (41, 88),
    "hard/kira3_tennis1m": (166, None),
    "hard/formfactor3": (22, None),
    "hard/banana4": (5, None),
    "hard/pb1m_zzz": (86, None),
    "hard/kira3_dp1m": (142, None),
    "hard/crossed_boxes": (39, None),
}


def row(name: str) -> tuple[str, bool]:
    topology, counts = api.load_family(SHARED / name), []
    with tempfile.TemporaryDirectory() as book:
        began = time.process_time()
        counts.append(len(api.masters(topology, api.Options(book=Path(book), threads=1))))
        seconds = time.process_time() - began
        counts.append(len(api.masters(topology, api.Options(book=Path(book), threads=1, symmetries=False))))
    cells = " | ".join(f"{count} | {known or ''}" for count, known in zip(counts, KNOWN[name], strict=True))
    agrees = all(known in (None, count) for count, known in zip(counts, KNOWN[name], strict=True))
    return f"| `{Path(name).name}` | {cells} | {seconds:.1f} s |", agrees


if __name__ == "__main__":
    api.load_kernels()
    print("| Family | With symmetries | Known | Without | Known | CPU time, empty book |\n|---|---|---|---|---|---|")
    differ = False
    for name in KNOWN:
        if Path(name).name in sys.argv or len(sys.argv) == 1:
            text, agrees = row(name)
            print(text, flush=True)
            differ |= not agrees
    sys.exit(differ)
