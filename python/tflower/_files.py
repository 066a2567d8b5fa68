"""Reading and writing whole files, with errors that name them."""

import contextlib
import os
import secrets
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from ._errors import ModelFileError

PathLike = str | os.PathLike[str]


def read_file(path: PathLike) -> bytes:
    try:
        return Path(path).read_bytes()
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
    partial = target.with_name(f".tflower-{secrets.token_hex(8)}.partial")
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
