"""What a child process works out about a topology."""

from itertools import groupby
from pathlib import Path
from typing import Any

from sailir_core import api
from webapp.jobs.child import Report

MAX_LISTED = 1000
PER_ROW = 100  # sectors with one number of lines


def survey(families_yaml: str, kinematics_yaml: str, books: Path, report: Report) -> dict[str, Any]:
    topology = api.parse_family(families_yaml, kinematics_yaml)
    sectors = [
        (family.name, lines, list(group))
        for family in topology.families.values()
        for lines, group in groupby(reversed(api.nonzero_sectors(family)), int.bit_count)
    ]
    masters, plain = (
        api.masters(topology, api.Options(symmetries=use, book=books), api.Watch(cancel=report.cancel))
        for use in (True, False)
    )
    return {
        "sector_count": sum(len(group) for *_, group in sectors),
        "sectors": [(name, lines, len(group), group[:PER_ROW]) for name, lines, group in sectors[:MAX_LISTED]],
        "master_count": len(masters),
        "masters": [str(master) for master in masters[:MAX_LISTED]],
        "count_without_symmetries": len(plain),
    }
