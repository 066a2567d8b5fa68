"""Finds the constants behind tensors. Exporters leave an operator unfolded if its result would be large."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..tflite import schema
from ..tflite.graph import Operator, Tensor
from .forms import RESHAPES, get_int
from .plan import create_constant, read_array

_Array = NDArray[Any]

_MAX_ELEMENTS = 2**26
_WIDENINGS = ("DENSIFY", "DEQUANTIZE")
_ARITHMETIC: dict[str, Callable[..., Any]] = {
    "ADD": np.add,
    "SUB": np.subtract,
    "MUL": np.multiply,
    "CAST": np.asarray,
    "EQUAL": np.equal,
    "NOT_EQUAL": np.not_equal,
    "GREATER": np.greater,
    "GREATER_EQUAL": np.greater_equal,
    "LESS": np.less,
    "LESS_EQUAL": np.less_equal,
    "LOGICAL_AND": np.logical_and,
    "LOGICAL_OR": np.logical_or,
    "LOGICAL_NOT": np.logical_not,
}
# Each takes the operator, its operands and the shape of its result.
_MOVES: dict[str, Callable[[Operator, Sequence[_Array], Sequence[int]], Any]] = {
    **dict.fromkeys(RESHAPES, lambda _, arrays, shape: arrays[0].reshape(shape)),
    **dict.fromkeys(["SELECT", "SELECT_V2"], lambda _, arrays, __: np.where(*arrays)),
    "BROADCAST_TO": lambda _, arrays, shape: np.broadcast_to(arrays[0], shape),
    "CONCATENATION": lambda op, arrays, _: np.concatenate(arrays, get_int(op, "axis")),
    "FILL": lambda _, arrays, shape: np.broadcast_to(arrays[1], shape),
    "PACK": lambda op, arrays, _: np.stack(arrays, get_int(op, "axis")),
    "TILE": lambda _, arrays, __: np.tile(arrays[0], arrays[1]),
    "TRANSPOSE": lambda _, arrays, __: arrays[0].transpose(arrays[1]),
}


def to_real(tensor: Tensor, values: _Array) -> _Array:
    """The numbers that a tensor's stored ones stand for."""
    if not tensor.quantization:
        return values
    zero_point = next(iter(tensor.quantization.zero_points), 0)
    return np.asarray((values.astype(np.float32) - np.float32(zero_point)) * tensor.quantization.scales[0])


class Constants:
    """Holds the tensors that are stored, or that simple operators make of stored ones."""

    def __init__(self, operators: Sequence[Operator], shapes: Mapping[Tensor, Sequence[int | None]]) -> None:
        self._shapes = shapes
        self._writers: dict[Tensor | None, Operator] = {}
        self._folded: dict[Tensor, Tensor | None] = {}
        for op in operators:
            if all(tensor in self for tensor in op.inputs) and self._can_fold(op):
                self._writers[op.outputs[0]] = op

    def __contains__(self, tensor: Tensor | None) -> bool:
        return tensor is not None and (tensor.data is not None or tensor in self._writers)

    def is_exact(self, tensor: Tensor | None) -> bool:
        """Whether its numbers were never rounded to fewer than 32 bits."""
        if tensor in self._writers:
            return all(map(self.is_exact, self._writers[tensor].inputs))
        return tensor is not None and not tensor.quantization and tensor.type not in ("FLOAT16", "BFLOAT16")

    def fold(self, tensor: Tensor | None) -> Tensor | None:
        """`tensor` as a stored one, if its numbers can be read and have at most one scale."""
        if tensor is None or tensor not in self._writers:
            has_scales = tensor and tensor.quantization and tensor.quantization.scales.size > 1
            return None if has_scales or read_array(tensor) is None else tensor
        if tensor not in self._folded:
            self._folded[tensor] = self._evaluate(self._writers[tensor])
        return self._folded[tensor]

    def _can_fold(self, op: Operator) -> bool:
        if op.name in _WIDENINGS:
            return True
        if op.name not in _MOVES and op.name not in _ARITHMETIC:
            return False
        is_quantized = any(tensor and tensor.quantization for tensor in (*op.inputs, *op.outputs))
        needs_equal_scales = op.name in ("CONCATENATION", "SELECT", "SELECT_V2", *_ARITHMETIC)
        shape = self._shapes[op.outputs[0]]
        return (
            not (is_quantized and needs_equal_scales)
            and op.options.get("fused_activation_function", "NONE") == "NONE"
            and (op.name != "SELECT" or all(len(t.shape or []) == len(shape) for t in op.inputs if t))
            and 0 < math.prod(size or 0 for size in shape) <= _MAX_ELEMENTS
        )

    def _evaluate(self, op: Operator) -> Tensor | None:
        operands, (result,) = [self.fold(tensor) for tensor in op.inputs], op.outputs
        arrays = [array for array in map(read_array, operands) if array is not None]
        if len(arrays) < len(operands) or not operands[0]:
            return None
        with np.errstate(all="ignore"):
            if op.name in _MOVES:
                values = _MOVES[op.name](op, arrays, [size or 0 for size in self._shapes[result]])
            elif op.name in _ARITHMETIC:
                values = _ARITHMETIC[op.name](*arrays)
            else:
                values = to_real(operands[0], arrays[0]) if op.name == "DEQUANTIZE" else arrays[0]
            return create_constant(values.astype(schema.ELEMENT_TYPES[result.type].numpy), result)
