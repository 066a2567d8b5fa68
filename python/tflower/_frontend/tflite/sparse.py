"""Expands a sparse constant."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .flatbuffer import FormatError, Table

# A small file must not ask for gigabytes: past this size, a tensor has to be in proportion to its file.
_ALWAYS_ALLOWED_ELEMENTS = 2**24
_MAX_ELEMENTS_PER_BYTE = 256


def densify(values: NDArray[Any], shape: list[int], sparsity: Table) -> NDArray[Any]:
    """`values` are the stored elements, in the order in which `sparsity` visits them."""
    order, block_map = sparsity["traversal_order"].tolist(), sparsity["block_map"].tolist()
    levels = sparsity["dim_metadata"]
    rank = len(shape)
    if (
        sorted(order) != list(range(rank + len(block_map)))
        or len(levels) != len(order)
        or not all(0 <= axis < rank for axis in block_map)
        or min(shape, default=0) < 1
    ):
        raise FormatError("a sparse tensor's levels do not fit its shape")
    if math.prod(shape) > max(_ALWAYS_ALLOWED_ELEMENTS, _MAX_ELEMENTS_PER_BYTE * sparsity.file_size):
        raise FormatError(f"a sparse tensor has the shape {shape}, which is too large for the file")

    # Each level splits the entries of the one before it, and gives them one more coordinate.
    coordinates: list[NDArray[Any]] = []
    count = 1
    for level in levels:
        parents, indices = _read_level(level, count, len(values))
        coordinates = [*(earlier[parents] for earlier in coordinates), indices]
        count = len(indices)

    by_axis = dict(zip(order, coordinates, strict=True))
    position = [by_axis[axis] for axis in range(rank)]
    for block, axis in enumerate(block_map):
        size = levels[order.index(rank + block)]["dense_size"]
        position[axis] = position[axis] * size + by_axis[rank + block]
    if count > len(values) or any(
        ((p < 0) | (p >= size)).any() for p, size in zip(position, shape, strict=True)
    ):
        raise FormatError("a sparse tensor's indices do not fit its shape or its values")
    dense = np.zeros(shape, values.dtype)
    dense[tuple(position)] = values[:count]
    return dense


def _read_level(level: Table, parents: int, stored: int) -> tuple[NDArray[Any], NDArray[Any]]:
    """For each entry of the level, its parent and its own index."""
    if level["format"] == "DENSE":
        size = level["dense_size"]
        # A dense level is no longer than the values, or than the segments of a later level.
        if not 0 <= parents * size <= max(stored, level.file_size):
            raise FormatError("a sparse tensor's dense level has an impossible size")
        return np.repeat(np.arange(parents), size), np.tile(np.arange(size), parents)
    segments = _read_vector(level["array_segments"])[: parents + 1]
    indices = _read_vector(level["array_indices"])
    if (
        len(segments) != parents + 1
        or segments[0] != 0
        or (np.diff(segments) < 0).any()
        or segments[-1] > len(indices)
    ):
        raise FormatError("a sparse tensor's segments do not fit its indices")
    return np.repeat(np.arange(parents), np.diff(segments)), indices[: segments[-1]]


def _read_vector(table: Table | None) -> NDArray[Any]:
    if not table or table.kind == "Unknown":
        raise FormatError("a sparse tensor lacks its segments or indices")
    return np.array(table["values"], np.int64)
