"""Reading and writing whole files, with errors that name them."""

import contextlib
import io
import os
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import numpy as np

from .._errors import ModelFileError

PathLike = str | os.PathLike[str]

ALIGNMENT = 64


def read_file(path: PathLike) -> bytes:
    with _reading(path) as file:
        return file.read()


def allocate_aligned(size: int) -> memoryview:
    """For a model that is used in place, or its tensors. NumPy asks for huge pages, which fill faster."""
    memory = np.empty(size + ALIGNMENT, np.uint8)
    start = -memory.ctypes.data % ALIGNMENT
    return memory[start : start + size].data


def read_aligned(path: PathLike) -> memoryview:
    with _reading(path) as file:
        data = allocate_aligned(os.fstat(file.fileno()).st_size)
        data = data[: file.readinto(data)]
        # A pipe has no size.
        rest = file.read()
        return memoryview(bytes(data) + rest) if rest else data


@contextlib.contextmanager
def _reading(path: PathLike) -> Iterator[io.BufferedReader]:
    try:
        with Path(path).open("rb") as file:
            yield file
    except IsADirectoryError:
        raise ModelFileError(f"{os.fspath(path)} is a folder, not a file") from None
    except (OSError, ValueError) as error:
        raise ModelFileError(f"cannot read {os.fspath(path)}: {_reason(error)}") from None


@contextlib.contextmanager
def replacing(path: PathLike) -> Iterator[BinaryIO]:
    """Opens a file that takes the place of `path` only once it is complete."""
    try:
        with _open_replacement(Path(path)) as file:
            yield file
    except OSError as error:
        raise ModelFileError(f"cannot write {os.fspath(path)}: {_reason(error)}") from None


@contextlib.contextmanager
def _open_replacement(path: Path) -> Iterator[BinaryIO]:
    if path.exists() and not path.is_file():
        # A device or a pipe is written to, never replaced.
        with path.open("wb") as file:
            yield file
        return
    target = path.resolve()
    partial = target.with_name(f".tflower-{os.urandom(8).hex()}.partial")
    try:
        with partial.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            partial.chmod(stat.S_IMODE(target.stat().st_mode))
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def _reason(error: Exception) -> str:
    return getattr(error, "strerror", None) or str(error)
