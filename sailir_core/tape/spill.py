"""Arrays put aside in memory or, once there are too many, on disk."""

import mmap
import os
import threading
from math import prod
from tempfile import TemporaryFile
from typing import IO

import numpy as np

from sailir_core.storage import first_writable, home

MAP_BYTES = 64 << 20  # in one mapping, since each holds a file descriptor

ArrayType = tuple[tuple[int, ...], np.dtype]


def _new_file() -> IO[bytes]:
    """The system's temporary folder may itself be memory."""
    return TemporaryFile(dir=first_writable(home()))


class Spill:
    """The first `room` bytes stay in memory. Its file is freed with the last group in it."""

    def __init__(self, room: int) -> None:
        self._room, self._lock = room, threading.Lock()
        self._file: IO[bytes] | None = None

    def put(self, *arrays: np.ndarray) -> "Stored":
        with self._lock:
            self._room -= sum(array.nbytes for array in arrays)
            if self._room >= 0:
                return Stored(arrays)
            self._file = self._file or _new_file()
            start = self._file.seek(0, 2)
            for array in arrays:
                self._file.write(np.ascontiguousarray(array).reshape(-1).data)
        return _OnDisk(Stored(arrays).types, self, start)

    def fill(self, start: int, arrays: list[np.ndarray]) -> None:
        with self._lock:
            assert self._file
            self._file.seek(start)
            for array in arrays:
                self._file.readinto(array.reshape(-1).data)  # type: ignore[attr-defined]

    def __del__(self) -> None:
        if self._file:
            self._file.close()


class Stored:
    """A group of arrays. Those that `get` gives must not be changed."""

    def __init__(self, arrays: tuple[np.ndarray, ...]) -> None:
        self._arrays = arrays

    @property
    def types(self) -> list[ArrayType]:
        return [(array.shape, array.dtype) for array in self._arrays]

    def part(self, first: int, end: int) -> "Stored":
        """Some of its arrays, which are not read for that."""
        return Stored(self._arrays[first:end])

    def get(self) -> list[np.ndarray]:
        return list(self._arrays)


class _OnDisk(Stored):
    def __init__(self, types: list[ArrayType], spill: Spill, start: int) -> None:
        self._types, self._spill, self._start = types, spill, start

    @property
    def types(self) -> list[ArrayType]:
        return self._types

    def part(self, first: int, end: int) -> Stored:
        skipped = sum(prod(shape) * kind.itemsize for shape, kind in self.types[:first])
        return _OnDisk(self.types[first:end], self._spill, self._start + skipped)

    def get(self) -> list[np.ndarray]:
        arrays = [np.empty(*each) for each in self.types]
        self._spill.fill(self._start, arrays)
        return arrays


class MappedSpill:
    """For arrays that kernels read in place. What they read counts as memory until `shed`."""

    def __init__(self) -> None:
        self.maps: list[mmap.mmap] = []

    def put(self, array: np.ndarray) -> np.ndarray:
        if not self.maps or self.maps[-1].tell() + array.nbytes > len(self.maps[-1]):
            with _new_file() as file:
                self.maps.append(mapped(file, max(array.nbytes, MAP_BYTES)))
        room = self.maps[-1]
        moved = np.frombuffer(room, array.dtype, array.size, room.tell()).reshape(array.shape)
        room.write(array.reshape(-1).data)
        return moved

    def shed(self) -> None:
        for room in self.maps:
            room.madvise(mmap.MADV_DONTNEED)


def mapped(file: IO[bytes], size: int) -> mmap.mmap:
    """Claims the disk space first, so that a full disk is an OSError here, and not SIGBUS at some later page."""
    os.posix_fallocate(file.fileno(), 0, size)
    return mmap.mmap(file.fileno(), size)
