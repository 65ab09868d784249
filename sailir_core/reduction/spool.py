"""Arrays put aside in memory, or on disk once there are too many."""

import threading
from tempfile import SpooledTemporaryFile

import numpy as np

from sailir_core.storage import home


class Spool:
    def __init__(self, bytes_in_memory: int) -> None:
        # The system's temporary folder may itself be memory.
        folder = str(home()) if home().is_dir() else None
        self._file = SpooledTemporaryFile(bytes_in_memory, dir=folder)  # noqa: SIM115
        self._lock = threading.Lock()

    def put(self, *arrays: np.ndarray) -> "Stored":
        with self._lock:
            start = self._file.seek(0, 2)
            for array in arrays:
                self._file.write(np.ascontiguousarray(array).reshape(-1).data)
        return Stored(self, start, [(array.shape, array.dtype) for array in arrays])

    def fill(self, start: int, arrays: list[np.ndarray]) -> None:
        with self._lock:
            self._file.seek(start)
            for array in arrays:
                self._file.readinto(array.reshape(-1).data)

    def __del__(self) -> None:
        self._file.close()


class Stored:
    """A claim on some arrays. The spool is freed with its last claim."""

    def __init__(self, spool: Spool, start: int, forms: list[tuple[tuple[int, ...], np.dtype]]) -> None:
        self._spool, self._start, self._forms = spool, start, forms

    def __len__(self) -> int:
        return self._forms[0][0][0]

    def get(self) -> list[np.ndarray]:
        arrays = [np.empty(shape, kind) for shape, kind in self._forms]
        self._spool.fill(self._start, arrays)
        return arrays
