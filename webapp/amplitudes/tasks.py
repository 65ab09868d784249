"""What a child process makes of an amplitude."""

import re
from typing import Any

from sailir_core import api
from sailir_core.api.front_ends import FAMILIES_FILE, KINEMATICS_FILE, TARGETS_FILE
from webapp import limits
from webapp.jobs.child import Report
from webapp.topologies.outline import outline

SOURCES = ("the amplitude", "the kinematics", "the families")


def find_families(
    text: str, kinematics: str, families: str, loops: list[str], symbols: list[str], report: Report
) -> tuple[dict[str, Any], list[str]]:
    """The fields of a topology, and a line for each of its families."""
    files, summary = api.find_families(
        text, kinematics, families if families.strip() else None, loops, symbols, SOURCES
    )
    for name, what, most in [
        (FAMILIES_FILE, "its families take", limits.MAX_FAMILY_KB),
        (TARGETS_FILE, "written in its families, it takes", limits.MAX_UPLOAD_MB << 10),
    ]:
        if len(files[name]) > most << 10:
            size = f"{what} {len(files[name]) >> 10:,} kB, and the site's limit is {most:,} kB"
            raise api.InputError(f"{size}; split it, or use the command", SOURCES[0])
    first = re.search(r"^(\w{1,100}) =", files[TARGETS_FILE], re.MULTILINE)
    fields = {
        "name": first[1] if first else "amplitude",
        "families_yaml": files[FAMILIES_FILE],
        "kinematics_yaml": files[KINEMATICS_FILE],
        "sample_targets": files[TARGETS_FILE],
        "outline": outline(files[FAMILIES_FILE], files[KINEMATICS_FILE]),
    }
    return fields, summary
