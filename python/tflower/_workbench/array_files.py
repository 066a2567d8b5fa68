"""Reads and writes NumPy's files."""

import io
import zipfile
import zlib
from collections.abc import Mapping

import numpy as np

from .._errors import ModelFileError
from .._interface import Array
from .._system.files import PathLike, replacing


def is_numpy_file(data: bytes) -> bool:
    return data.startswith((b"\x93NUMPY", b"PK"))


def read_arrays(data: bytes, name: str) -> dict[str, Array]:
    """Arrays without a name are numbered, as `np.savez` does it: `arr_0`, `arr_1`."""
    try:
        loaded = np.load(io.BytesIO(data), allow_pickle=False)
        arrays = {"arr_0": loaded} if isinstance(loaded, np.ndarray) else dict(loaded)
        if all(isinstance(array, np.ndarray) for array in arrays.values()):
            return arrays
    except (ValueError, OSError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error):
        pass
    raise ModelFileError(f"{name} is not a .npy or .npz file of numbers, or is damaged")


def write_npz(path: PathLike, arrays: Mapping[str, Array]) -> None:
    # `np.savez` would take an array called `file` for its own argument.
    with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array)
