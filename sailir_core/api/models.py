"""Training, checking and measuring classifiers. Only `train` needs torch."""

from collections.abc import Callable, Iterable
from importlib.util import find_spec
from pathlib import Path
from threading import Event

from sailir_core.classifier.guided import BEAM_WIDTH
from sailir_core.classifier.model_file import ModelInfo, read_model
from sailir_core.classifier.named_policy import NamedPolicy, checked_width
from sailir_core.episode.steps import Episode
from sailir_core.errors import Cancelled, InputError
from sailir_core.family.family import Topology
from sailir_core.family.sectors import sectors
from sailir_core.formats.families import examples, load_family
from sailir_core.training.settings import TrainMetrics, TrainSettings

NEEDS_TORCH = (
    "training needs PyTorch. In SAILIR's clone, run: pip install '.[train]'. That takes several gigabytes on Linux, "
    "so without a GPU first run: pip install torch --index-url https://download.pytorch.org/whl/cpu"
)


def check_training() -> None:
    """Raises InputError, which says what to install, unless this machine can train."""
    if not find_spec("torch"):
        raise InputError(NEEDS_TORCH)


def model_info(path: Path | str) -> ModelInfo:
    """Raises InputError unless the file is a whole model whose weights fit its settings."""
    return read_model(Path(path)).info


def train(
    topologies: Iterable[Topology],
    output: Path | str,
    settings: TrainSettings = TrainSettings(),  # noqa: B008 (frozen)
    on_metrics: Callable[[TrainMetrics], None] | None = None,
    cancel: Event | None = None,
) -> ModelInfo:
    """Trains on every family of the topologies. The same call resumes a run that was cut off."""
    check_training()
    output = Path(output)
    if output.is_dir() or not output.parent.is_dir():
        raise InputError("the model must go to a file in a folder that exists", str(output))
    families = [f for topology in topologies for f in topology.families.values() if sectors(f).below(*f.top_sectors)]
    if not families:
        raise InputError("there is nothing to train on: every sector is zero")
    from sailir_core.training import fit_classifier

    def report(metrics: TrainMetrics) -> None:
        if on_metrics:
            on_metrics(metrics)
        if cancel and cancel.is_set():
            raise Cancelled

    fit_classifier.train(families, fit_classifier.starting_model(families, settings), output, settings, report)
    return model_info(output)


def evaluate(
    model: Path | str,
    topology: Topology,
    patterns: int = 100,
    beam_width: int | None = None,
    seed: int = 0,
    cancel: Event | None = None,
) -> dict[str, float]:
    """The share of random integrals lowered by the model, by it with random weights, and by three simple policies."""
    if patterns < 1:
        raise InputError("there must be at least one pattern")
    loaded, width = read_model(Path(model)), checked_width(beam_width, BEAM_WIDTH)
    from sailir_core.training.evaluation import solve_rates

    return solve_rates(loaded, topology.families.values(), patterns, width, seed, cancel or Event())


def worked_example(model: Path | str | None = None) -> dict[str, Episode]:
    """The paper's example by policy: "model", "lowest-weight" and "fewest-terms". It takes a few seconds."""
    from sailir_core.paper.worked_example import episodes

    [family], named = load_family(examples()["trianglebox"]).families.values(), NamedPolicy(model)
    named.check(family)
    return episodes(family, named.policy)
