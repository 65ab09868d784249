"""The sweep: sectors from the most lines to the fewest, in all families together.

Among those with equally many lines, the sectors that another stands for come first. Otherwise they are independent.
"""

from collections import defaultdict

from sailir_core.sweep.sector_passes import SectorPasses
from sailir_core.sweep.sector_threads import sector_threads
from sailir_core.sweep.sweep_state import SweepState


class Sweep(SweepState):
    """Takes integrals to masters."""

    def run(self) -> "Sweep":
        by_group = defaultdict(list)
        for group, family, sector in self.inboxes:
            by_group[group].append((self.families[family], sector))
        symmetries = self.session.symmetries
        self.total = sum(len(symmetries.reached(tops)) for tops in by_group.values())
        with sector_threads(self.session.threads, self.session.workers, self.session.monitor) as each:
            try:
                while self.inboxes:
                    group, lines = max((-group, sector.bit_count()) for group, _, sector in self.inboxes)
                    level = [a for a in self.inboxes if a.group == -group and a.sector.bit_count() == lines]
                    level = [a for a in level if symmetries.onto(self.families[a.family], a.sector)] or level
                    level.sort(key=lambda address: (-self.waiting[address], address))
                    list(each(lambda address: SectorPasses(self, address).run(), level))
                    self._spills.pop(lines, None)
                    if self.pausing or (not self.inboxes and self._checkpoint.is_due(at_end=True)):
                        self._save()
            finally:
                self._stopped = True
        return self
