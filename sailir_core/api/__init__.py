"""The public interface, which the command and the site both use. `docs/python.md` is its manual."""

from sailir_core.api.certificates import certificate, verify
from sailir_core.api.derive import derive
from sailir_core.api.files import (
    examples,
    export,
    load_family,
    load_result,
    parse_family,
    parse_job,
    parse_point,
    parse_preferred,
    parse_targets,
    targets_text,
)
from sailir_core.api.jobs import load_job, prepare_job, without_unit, write_job
from sailir_core.api.models import (
    SHIPPED_MODEL,
    ModelInfo,
    TrainMetrics,
    TrainSettings,
    evaluate,
    model_info,
    train,
    worked_example,
)
from sailir_core.api.reducing import STRATEGIES, Options, masters, nonzero_sectors, reduce
from sailir_core.api.symbolic import Tape, coefficient_sympy, record_tape, to_sympy
from sailir_core.episode.record import Episode
from sailir_core.errors import Cancelled, InputError
from sailir_core.family.family import Family, Topology
from sailir_core.family.integral import Integral, Sum, Target
from sailir_core.family.rational import Rational
from sailir_core.formats.coefficient import coefficient_latex, coefficient_text
from sailir_core.formats.export import FORMATS
from sailir_core.formats.jobs import Job
from sailir_core.reduction.book import book_name, merge_books
from sailir_core.reduction.result import Reduction, Result
from sailir_core.reduction.watch import Event, Note, Progress, SectorDone, Stats, Watch

__all__ = [
    "FORMATS",
    "SHIPPED_MODEL",
    "STRATEGIES",
    "Cancelled",
    "Episode",
    "Event",
    "Family",
    "InputError",
    "Integral",
    "Job",
    "ModelInfo",
    "Note",
    "Options",
    "Progress",
    "Rational",
    "Reduction",
    "Result",
    "SectorDone",
    "Stats",
    "Sum",
    "Tape",
    "Target",
    "Topology",
    "TrainMetrics",
    "TrainSettings",
    "Watch",
    "book_name",
    "certificate",
    "coefficient_latex",
    "coefficient_sympy",
    "coefficient_text",
    "derive",
    "evaluate",
    "examples",
    "export",
    "load_family",
    "load_job",
    "load_result",
    "masters",
    "merge_books",
    "model_info",
    "nonzero_sectors",
    "parse_family",
    "parse_job",
    "parse_point",
    "parse_preferred",
    "parse_targets",
    "prepare_job",
    "record_tape",
    "reduce",
    "targets_text",
    "to_sympy",
    "train",
    "verify",
    "without_unit",
    "worked_example",
    "write_job",
]
