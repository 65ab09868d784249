"""The policy that a user names: a model file, the shipped model, or one of the policies that need none."""

from functools import cached_property
from pathlib import Path

from sailir_core.beam.policies import SIMPLE, Policy
from sailir_core.classifier.model_file import SHIPPED_MODEL, read_model
from sailir_core.classifier.network import Classifier
from sailir_core.errors import InputError
from sailir_core.family.family import Family

MAX_BEAM_WIDTH = 1000


def checked_width(width: int | None, default: int) -> int:
    if width is not None and not 1 <= width <= MAX_BEAM_WIDTH:
        raise InputError(f"the beam width must be from 1 to {MAX_BEAM_WIDTH}")
    return width or default


class NamedPolicy:
    def __init__(self, model: Path | str | None) -> None:
        self._path = path = Path(model or SHIPPED_MODEL)
        self._model = None if str(path) in SIMPLE and not path.exists() else read_model(path)
        self.checksum = self._model.info.checksum if self._model else str(path)
        self.tied_to = self._model.architecture.family if self._model else ""  # a family's fingerprint

    def check(self, family: Family) -> None:
        if self._model and not self._model.architecture.serves(family):
            raise InputError(f"the model is tied to another family than {family.name}", str(self._path))

    @cached_property
    def policy(self) -> Policy:
        if not self._model:
            return SIMPLE[self.checksum]
        return Classifier(self._model.architecture, self._model.weights, self.checksum)
