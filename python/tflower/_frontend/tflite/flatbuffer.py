"""Reads FlatBuffers tables, and checks every offset, which the `flatbuffers` package does not."""

from __future__ import annotations

import contextlib
import functools
import struct
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._errors import ModelFileError
from . import schema

# As the `struct` module spells them.
_SCALARS = {"bool": "?", "byte": "b", "ubyte": "B", "ushort": "H", "int": "i", "uint": "I"}
_SCALARS |= {"long": "q", "ulong": "Q", "float": "f"}
_LAYOUTS = {code: struct.Struct("<" + code) for code in _SCALARS.values()}


class FormatError(Exception):
    """The file breaks the rules of its format."""


@contextlib.contextmanager
def naming_file(name: str) -> Iterator[None]:
    try:
        yield
    except FormatError as error:
        raise ModelFileError(f"{name} is damaged or truncated: {error}") from None


def _read(data: bytes, code: str, position: int) -> Any:
    try:
        if position >= 0:
            return _LAYOUTS[code].unpack_from(data, position)[0]
    except struct.error:
        pass
    raise FormatError("an offset points outside the file")


class Field(NamedTuple):
    slot: int
    kind: str
    default: int


@functools.cache
def get_fields(table: str) -> dict[str, Field]:
    """The fields of one of `schema.TABLES`, without those that are ignored."""
    fields = {}
    for slot, word in enumerate(schema.TABLES[table].split()):
        name, _, kind = word.partition(":")
        kind, _, default = kind.partition("=")
        if kind:
            fields[name] = Field(slot, kind, int(default or 0))
    return fields


def get_name(enum: str, code: int) -> str:
    """A file from a newer schema may hold codes that have no name here."""
    names = schema.ENUMS[enum]
    return names[code] if 0 <= code < len(names) else f"{enum} {code}"


class Table:
    """`table["name"]` is a field: a number, a string, an enum's name, an array, a table or a list of them."""

    def __init__(self, data: bytes, kind: str = "Model", pointer: int = 0) -> None:
        """The table that the offset stored at `pointer` leads to."""
        self._data = data
        self.kind = kind
        self._fields = get_fields(kind)
        self._start = pointer + _read(data, "I", pointer)
        self._vtable = self._start - _read(data, "i", self._start)
        self._slots = _read(data, "H", self._vtable) // 2 - 2

    @property
    def file_size(self) -> int:
        return len(self._data)

    def __getitem__(self, name: str) -> Any:
        """A missing table is None, and a missing string or list is empty."""
        slot, kind, default = self._fields[name]
        position = self._find(slot)
        if kind in _SCALARS:
            code = _SCALARS[kind]
            return _read(self._data, code, position) if position else _get_default(code, default)
        if kind in schema.ENUMS:
            code = "i" if kind in schema.WIDE_ENUMS else "b"
            return get_name(kind, _read(self._data, code, position) if position else default)
        if kind == "string":
            start, length = self._find_vector(position, 1)
            return str(self._data[start : start + length], errors="replace")
        if kind in schema.UNIONS:
            # The slot before a union says which table it holds.
            tag = self._find(slot - 1)
            kind = schema.UNIONS[kind].get(_read(self._data, "B", tag) if tag else 0, "Unknown")
            return Table(self._data, kind, position) if position and tag else None
        if kind in schema.TABLES:
            return Table(self._data, kind, position) if position else None
        item = kind.strip("[]")
        if item in _SCALARS:
            return self._read_array(position, _SCALARS[item])
        start, length = self._find_vector(position, 4)
        return [Table(self._data, item, start + 4 * i) for i in range(length)]

    def _find(self, slot: int) -> int | None:
        offset = _read(self._data, "H", self._vtable + 4 + 2 * slot) if slot < self._slots else 0
        return self._start + offset if offset else None

    def _find_vector(self, pointer: int | None, item_size: int) -> tuple[int, int]:
        if pointer is None:
            return 0, 0
        start = pointer + _read(self._data, "I", pointer)
        length = _read(self._data, "I", start)
        if start + 4 + length * item_size > len(self._data):
            raise FormatError("a list runs past the end of the file")
        return start + 4, length

    def _read_array(self, pointer: int | None, code: str) -> NDArray[Any]:
        start, length = self._find_vector(pointer, _LAYOUTS[code].size)
        return np.frombuffer(self._data, "<" + code, length, start)


def _get_default(code: str, number: int) -> bool | int | float:
    return bool(number) if code == "?" else float(number) if code == "f" else number


def get_empty_table(kind: str) -> Table:
    """A table without fields: a pointer, a list of no slots, and an offset back to that."""
    return Table(struct.pack("<IHHi", 8, 4, 4, 4), kind)
