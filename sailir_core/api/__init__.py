"""The public interface, which the command and the site both use. `docs/python.md` is its manual.

A name's module is imported when the name is first used, since importing takes longer than a small reduction.
"""

import re
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sailir_core.api.amplitudes import Folder as Folder
    from sailir_core.api.amplitudes import find_families as find_families
    from sailir_core.api.certificates import certificate as certificate
    from sailir_core.api.certificates import verify as verify
    from sailir_core.api.derivatives import derive as derive
    from sailir_core.api.in_sympy import coefficient_sympy as coefficient_sympy
    from sailir_core.api.in_sympy import to_sympy as to_sympy
    from sailir_core.api.job_loading import job_topology as job_topology
    from sailir_core.api.job_loading import load_job as load_job
    from sailir_core.api.jobs import JobRun as JobRun
    from sailir_core.api.jobs import check_job_files as check_job_files
    from sailir_core.api.jobs import prepare_job as prepare_job
    from sailir_core.api.jobs import write_job as write_job
    from sailir_core.api.models import check_training as check_training
    from sailir_core.api.models import evaluate as evaluate
    from sailir_core.api.models import model_info as model_info
    from sailir_core.api.models import train as train
    from sailir_core.api.models import worked_example as worked_example
    from sailir_core.api.packed_results import pack as pack
    from sailir_core.api.packed_results import packed_json as packed_json
    from sailir_core.api.packed_results import packed_reductions as packed_reductions
    from sailir_core.api.packed_results import unpack as unpack
    from sailir_core.api.points import reduce_points as reduce_points
    from sailir_core.api.points import tape_results as tape_results
    from sailir_core.api.reducing import Options as Options
    from sailir_core.api.reducing import masters as masters
    from sailir_core.api.reducing import nonzero_sectors as nonzero_sectors
    from sailir_core.api.reducing import reduce as reduce
    from sailir_core.api.reducing import without_unit as without_unit
    from sailir_core.api.remote import RemoteEpisodes as RemoteEpisodes
    from sailir_core.api.remote import RemoteWorkers as RemoteWorkers
    from sailir_core.api.remote import run_episode as run_episode
    from sailir_core.api.remote import run_piece as run_piece
    from sailir_core.api.request import Request as Request
    from sailir_core.api.request import read_request as read_request
    from sailir_core.api.scheduler import dask_workers as dask_workers
    from sailir_core.api.split_lists import join_parts as join_parts
    from sailir_core.api.split_lists import reduce_part as reduce_part
    from sailir_core.api.tapes import Tape as Tape
    from sailir_core.api.tapes import record_tape as record_tape
    from sailir_core.arithmetic.compiling import is_compiling as is_compiling
    from sailir_core.arithmetic.compiling import load_kernels as load_kernels
    from sailir_core.arithmetic.rational import Rational as Rational
    from sailir_core.classifier.model_file import SHIPPED_MODEL as SHIPPED_MODEL
    from sailir_core.episode.steps import Episode as Episode
    from sailir_core.errors import Cancelled as Cancelled
    from sailir_core.errors import InputError as InputError
    from sailir_core.family.family import Family as Family
    from sailir_core.family.family import Kinematics as Kinematics
    from sailir_core.family.family import Line as Line
    from sailir_core.family.family import Topology as Topology
    from sailir_core.family.integral import MAX_EXCESS as MAX_EXCESS
    from sailir_core.family.integral import MAX_LINES as MAX_LINES
    from sailir_core.family.integral import Integral as Integral
    from sailir_core.family.integral import Sum as Sum
    from sailir_core.family.integral import Target as Target
    from sailir_core.formats.coefficient_text import coefficient_text as coefficient_text
    from sailir_core.formats.export import FORMATS as FORMATS
    from sailir_core.formats.export import export as export
    from sailir_core.formats.export import export_numbered as export_numbered
    from sailir_core.formats.export.json import load_result as load_result
    from sailir_core.formats.export.latex import coefficient_latex as coefficient_latex
    from sailir_core.formats.export.points import POINT_FORMATS as POINT_FORMATS
    from sailir_core.formats.export.points import export_points as export_points
    from sailir_core.formats.expression import NAME as NAME
    from sailir_core.formats.families import FAMILIES as FAMILIES
    from sailir_core.formats.families import examples as examples
    from sailir_core.formats.families import load_family as load_family
    from sailir_core.formats.families import missing_numerators as missing_numerators
    from sailir_core.formats.families import parse_family as parse_family
    from sailir_core.formats.job import Job as Job
    from sailir_core.formats.job_file import check_job_syntax as check_job_syntax
    from sailir_core.formats.job_file import parse_job as parse_job
    from sailir_core.formats.kinematics import KINEMATICS as KINEMATICS
    from sailir_core.formats.numerical_points import Points as Points
    from sailir_core.formats.numerical_points import read_points as read_points
    from sailir_core.formats.target_lists import parse_preferred as parse_preferred
    from sailir_core.formats.target_lists import parse_targets as parse_targets
    from sailir_core.formats.target_lists import targets_text as targets_text
    from sailir_core.formats.values import parse_point as parse_point
    from sailir_core.formats.values import with_symbols as with_symbols
    from sailir_core.reduction.result import Reduction as Reduction
    from sailir_core.reduction.result import Result as Result
    from sailir_core.storage import keeping_work as keeping_work
    from sailir_core.sweep.book import book_name as book_name
    from sailir_core.sweep.book import merge_books as merge_books
    from sailir_core.sweep.events import Event as Event
    from sailir_core.sweep.events import Note as Note
    from sailir_core.sweep.events import Progress as Progress
    from sailir_core.sweep.events import SectorDone as SectorDone
    from sailir_core.sweep.events import Stats as Stats
    from sailir_core.sweep.events import Watch as Watch
    from sailir_core.training.settings import TrainMetrics as TrainMetrics
    from sailir_core.training.settings import TrainSettings as TrainSettings
else:
    _MODULES = {
        name: module for module, name in re.findall(r"from (\S+) import \w+ as (\w+)", Path(__file__).read_text())
    }
    __all__ = sorted(_MODULES)

    def __getattr__(name):
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return globals().setdefault(name, getattr(import_module(_MODULES[name]), name))

    def __dir__():
        return __all__
