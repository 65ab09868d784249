"""All that the command and the site use beside the public interface. These names may change in any release."""

from typing import TYPE_CHECKING

from sailir_core.api.lazy import deferred

if TYPE_CHECKING:
    from sailir_core.api.amplitudes import FAMILIES_FILE as FAMILIES_FILE
    from sailir_core.api.amplitudes import KINEMATICS_FILE as KINEMATICS_FILE
    from sailir_core.api.amplitudes import TARGETS_FILE as TARGETS_FILE
    from sailir_core.api.reducing import MAX_ORDER as MAX_ORDER
    from sailir_core.api.reducing import expansion_of as expansion_of
    from sailir_core.api.reducing import values_of as values_of
    from sailir_core.api.shown_episodes import from_plain as from_plain
    from sailir_core.api.shown_episodes import plain as plain
    from sailir_core.api.shown_episodes import write_out as write_out
    from sailir_core.arithmetic.compiling import EVENT as EVENT
    from sailir_core.episode.exact_terms import TooLong as TooLong
    from sailir_core.episode.steps import Lowered as Lowered
    from sailir_core.family.family import EPS as EPS
    from sailir_core.family.sectors import sectors as sectors
    from sailir_core.formats.export.fire import plain_integrals as plain_integrals
    from sailir_core.formats.export.json import read_document as read_document
    from sailir_core.formats.export.json import result_of as result_of
    from sailir_core.formats.export.json import write_masters_json as write_masters_json
    from sailir_core.formats.export.text import write_masters as write_masters
    from sailir_core.formats.export.text import write_summary as write_summary
    from sailir_core.formats.expression import quoted as quoted
    from sailir_core.formats.families import config_of as config_of
    from sailir_core.formats.input_file import read_text as read_text
    from sailir_core.formats.numerical_points import MAX_PRIME as MAX_PRIME
    from sailir_core.formats.numerical_points import MIN_PRIME as MIN_PRIME
    from sailir_core.formats.output_file import check_writable as check_writable
    from sailir_core.formats.output_file import write_pieces as write_pieces
    from sailir_core.formats.output_file import writing as writing
    from sailir_core.formats.target_lists import merged as merged
    from sailir_core.machine import MIN_MEMORY_MB as MIN_MEMORY_MB
    from sailir_core.machine import budget_mb as budget_mb
    from sailir_core.machine import memory_mb as memory_mb
    from sailir_core.machine import threads as threads
    from sailir_core.reduction.user_system import UserSystem as UserSystem
    from sailir_core.storage import first_writable as first_writable
    from sailir_core.storage import home as home
    from sailir_core.storage import keep as keep
    from sailir_core.storage import work_folder as work_folder
    from sailir_core.storage import write_atomically as write_atomically
    from sailir_core.sweep.events import SectorKnown as SectorKnown
    from sailir_core.sweep.events import Weight as Weight
else:
    __getattr__, __dir__, __all__ = deferred(globals())
