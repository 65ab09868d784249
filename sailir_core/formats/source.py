"""The text of an input file, and the place in it that an error names."""

import gzip
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sailir_core.errors import InputError

MAX_CHARACTERS = 100_000_000


def read_text(path: Path) -> str:
    try:
        with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8-sig") as file:
            text = str(file.read(MAX_CHARACTERS + 1))
    except UnicodeDecodeError:
        raise InputError("this is not UTF-8 text; save it as UTF-8", str(path)) from None
    except (OSError, EOFError, ValueError, zlib.error) as error:
        raise InputError(f"cannot be read: {getattr(error, 'strerror', None) or error}", str(path)) from None
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"the file is longer than {MAX_CHARACTERS:,} characters", str(path))
    return text


@contextmanager
def located(source: str | None, line: int | None = None) -> Iterator[None]:
    """Gives a place to an error that has none."""
    try:
        yield
    except InputError as error:
        if error.source or error.line:
            raise
        raise InputError(error.reason, source, line) from None
