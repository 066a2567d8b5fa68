"""Reads FlatBuffers tables, and checks every offset, which the `flatbuffers` package does not."""

from __future__ import annotations

import contextlib
import struct
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._errors import ModelFileError


class FormatError(Exception):
    """The file breaks the rules of its format."""


@contextlib.contextmanager
def naming_file(name: str) -> Iterator[None]:
    try:
        yield
    except FormatError as error:
        raise ModelFileError(f"{name} is damaged or truncated: {error}") from None


def _read(data: bytes, code: str, position: int) -> Any:
    if not 0 <= position <= len(data) - struct.calcsize(code):
        raise FormatError("an offset points outside the file")
    return struct.unpack_from("<" + code, data, position)[0]


class Table:
    """Fields are found by their slot, and typed by a code of the `struct` module."""

    def __init__(self, data: bytes, pointer: int) -> None:
        """The table that the offset stored at `pointer` leads to."""
        self._data = data
        self._start = pointer + _read(data, "I", pointer)
        self._vtable = self._start - _read(data, "i", self._start)
        self._slots = _read(data, "H", self._vtable) // 2 - 2

    def _find(self, slot: int) -> int | None:
        offset = _read(self._data, "H", self._vtable + 4 + 2 * slot) if slot < self._slots else 0
        return self._start + offset if offset else None

    def _find_vector(self, slot: int, item_size: int) -> tuple[int, int]:
        pointer = self._find(slot)
        if pointer is None:
            return 0, 0
        start = pointer + _read(self._data, "I", pointer)
        length = _read(self._data, "I", start)
        if start + 4 + length * item_size > len(self._data):
            raise FormatError("a list runs past the end of the file")
        return start + 4, length

    @property
    def file_size(self) -> int:
        return len(self._data)

    def has(self, slot: int) -> bool:
        return self._find(slot) is not None

    def scalar(self, slot: int, code: str, default: Any = 0) -> Any:
        position = self._find(slot)
        return default if position is None else _read(self._data, code, position)

    def array(self, slot: int, code: str) -> NDArray[Any]:
        start, length = self._find_vector(slot, struct.calcsize(code))
        return np.frombuffer(self._data, "<" + code, length, start)

    def string(self, slot: int) -> str:
        return self.array(slot, "B").tobytes().decode(errors="replace")

    def table(self, slot: int) -> Table | None:
        pointer = self._find(slot)
        return None if pointer is None else Table(self._data, pointer)

    def tables(self, slot: int) -> list[Table]:
        start, length = self._find_vector(slot, 4)
        return [Table(self._data, start + 4 * i) for i in range(length)]
