"""Checks a tensor's quantisation, and spells it as a type of MLIR's quant dialect."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .graph import Tensor

# The spelling and the range of each storage type.
_STORAGE = {
    "INT4": ("i4", -8, 7),
    "INT8": ("i8", -(2**7), 2**7 - 1),
    "UINT8": ("u8", 0, 2**8 - 1),
    "INT16": ("i16", -(2**15), 2**15 - 1),
    "INT32": ("i32", -(2**31), 2**31 - 1),
}


def is_storage_type(name: str) -> bool:
    return name in _STORAGE or name in ("INT2", "UINT4")


def find_problem(tensor: Tensor) -> str | None:
    assert tensor.quantization
    scales, zero_points = tensor.quantization.scales, tensor.quantization.zero_points
    axis = tensor.quantization.axis
    if tensor.type not in _STORAGE:
        return f"has scales, which {tensor.type.lower()} cannot have"
    _, low, high = _STORAGE[tensor.type]
    if (invalid := ~(np.isfinite(scales) & (scales > 0))).any():
        return f"has the scale {scales[invalid][0]}, and a scale has to be positive and finite"
    if zero_points.shape != scales.shape:
        return f"has {scales.size} scales and {zero_points.size} zero points"
    if (invalid := (zero_points < low) | (zero_points > high)).any():
        first = zero_points[invalid][0]
        return f"has the zero point {first}, which is outside the range of {tensor.type.lower()}"
    if scales.size > 1 and not tensor.quantization.block_shape:
        if not tensor.shape or not 0 <= axis < len(tensor.shape):
            return f"is quantised along axis {axis}, which it does not have"
        if tensor.shape[axis] != scales.size:
            return f"has {scales.size} scales for an axis of size {tensor.shape[axis] or '?'}"
    return None


def spell_type(tensor: Tensor) -> str:
    assert tensor.quantization
    scales, zero_points = tensor.quantization.scales, tensor.quantization.zero_points
    if blocks := tensor.quantization.block_shape:
        layout = ":{" + ", ".join(f"{axis}:{size}" for axis, size in enumerate(blocks)) + "}"
    elif scales.size > 1:
        layout = f":{tensor.quantization.axis}"
    else:
        layout, scales, zero_points = "", scales.reshape(()), zero_points.reshape(())
    return f"!quant.uniform<{_STORAGE[tensor.type][0]}:f32{layout}, {_spell_pairs(scales, zero_points)}>"


def _spell_pairs(scales: NDArray[Any], zero_points: NDArray[Any]) -> str:
    """A large model has millions of blocks, and only some thousand different scales."""
    distinct, positions = np.unique(scales.reshape(-1).astype(np.float64), return_inverse=True)
    # MLIR reads the bits of a double twice as fast as its digits.
    words = np.array(list(map(hex, distinct.view(np.uint64).tolist())), object)[positions]
    if zero_points.any():
        words += [f":{zero_point}" for zero_point in zero_points.flat]
    for size in reversed(scales.shape):
        words = np.array(["{" + ",".join(row) + "}" for row in words.reshape(-1, size).tolist()], object)
    return str(words[0])
