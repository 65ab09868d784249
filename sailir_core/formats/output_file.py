"""Output files: checked before the work, and written whole or not at all."""

import filecmp
import gzip
import os
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from io import BufferedIOBase
from itertools import count
from pathlib import Path
from tempfile import TemporaryFile
from typing import BinaryIO

from sailir_core.errors import InputError
from sailir_core.storage import replacing

CHUNK = 4 << 20  # characters


@contextmanager
def _blaming(path: Path) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(f"cannot be written: {error.strerror or error}", str(path)) from None


def check_writable(path: Path, make_folders: bool = False) -> None:
    with _blaming(path):
        if path.is_dir():
            raise InputError("cannot be written: it is a folder", str(path))
        if path.exists() and not os.access(path, os.W_OK):
            raise InputError("cannot be written: it is read-only", str(path))
        if path.is_file() or not path.exists():
            folder = Path(os.path.realpath(path)).parent
            while make_folders and not folder.exists():
                folder = folder.parent
            with TemporaryFile(dir=folder, buffering=0) as probe:
                probe.write(b"\n")


@contextmanager
def writing(path: Path) -> Iterator[BinaryIO]:
    """A link is followed, and a pipe or a device is written to: replacing either would destroy it."""
    with _blaming(path):
        special = path.exists() and not path.is_file()
        with path.open("ab") if special else replacing(Path(os.path.realpath(path))) as file:
            yield file


def write_pieces(file: BinaryIO | BufferedIOBase, pieces: Iterable[str]) -> None:
    """Another thread writes, and compresses, one chunk while the next is made."""
    chunk, size, written = list[str](), 0, None
    with ThreadPoolExecutor(1) as writer:
        for piece in pieces:
            chunk.append(piece)
            if (size := size + len(piece)) >= CHUNK:
                content, chunk, size = "".join(chunk).encode(), [], 0
                if written:
                    written.result()
                written = writer.submit(file.write, content)
    if written:
        written.result()
    file.write("".join(chunk).encode())


def write_keeping(path: Path, pieces: Iterable[str]) -> Path | None:
    """An earlier file with other content is kept as `name.1`, `name.2` and so on. Returns where."""
    with _blaming(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as file:
            with gzip.GzipFile("", "wb", 3, file, mtime=0) if path.suffix == ".gz" else nullcontext(file) as packed:
                write_pieces(packed, pieces)
            file.flush()
            if not path.exists() or filecmp.cmp(file.name, path, shallow=False):
                return None
            return set_aside(path)


def set_aside(path: Path) -> Path:
    names = (path.with_name(f"{path.name}.{number}") for number in count(1))
    return path.rename(next(name for name in names if not os.path.lexists(name)))
