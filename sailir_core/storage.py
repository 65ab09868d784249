"""Where things are stored, and how a file is replaced whole or not at all."""

import os
from pathlib import Path
from uuid import uuid4

from platformdirs import user_data_path


def home() -> Path:
    return Path(os.environ.get("SAILIR_HOME") or user_data_path("sailir", appauthor=False))


def write_atomically(path: Path, content: bytes) -> None:
    draft = path.with_name(f".{path.name}.{uuid4().hex}")
    try:
        with draft.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
