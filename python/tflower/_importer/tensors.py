"""The MLIR types and values of a graph's tensors. All of it needs an active `ir.Context`."""

import math

import numpy as np
from iree.compiler import ir

from .flatbuffer import FormatError
from .graph import Tensor

# MLIR's spelling, and the NumPy type that holds the same bits.
_ELEMENT_TYPES = {
    "BOOL": ("i1", "bool"),
    "INT8": ("i8", "int8"),
    "INT16": ("i16", "int16"),
    "INT32": ("i32", "int32"),
    "INT64": ("i64", "int64"),
    "UINT8": ("ui8", "uint8"),
    "UINT16": ("ui16", "uint16"),
    "UINT32": ("ui32", "uint32"),
    "UINT64": ("ui64", "uint64"),
    "FLOAT16": ("f16", "float16"),
    "BFLOAT16": ("bf16", "uint16"),
    "FLOAT32": ("f32", "float32"),
    "FLOAT64": ("f64", "float64"),
    "COMPLEX64": ("complex<f32>", "complex64"),
}


def find_problem(tensor: Tensor) -> str | None:
    """Why no operator can take or give this tensor, if so."""
    problem = tensor.problem
    if tensor.type not in _ELEMENT_TYPES:
        problem = f"has type {tensor.type.lower()}"
    elif tensor.quantization and "INT" in tensor.type:
        problem = "is quantised"
    return f"tensor {tensor.name!r} {problem}" if problem else None


def get_type(tensor: Tensor) -> ir.Type:
    element = ir.Type.parse(_ELEMENT_TYPES[tensor.type][0])
    if tensor.shape is None:
        return ir.UnrankedTensorType.get(element)
    dynamic = ir.ShapedType.get_dynamic_size()
    return ir.RankedTensorType.get([dynamic if size is None else size for size in tensor.shape], element)


def is_constant(tensor: Tensor) -> bool:
    """An empty constant has no data to show for it."""
    return tensor.data is not None or (
        tensor.shape is not None and None not in tensor.shape and 0 in tensor.shape
    )


def get_value(tensor: Tensor) -> ir.Attribute:
    dtype = np.dtype(_ELEMENT_TYPES[tensor.type][1])
    shape = [-1 if size is None else size for size in tensor.shape or []]
    data = np.empty(0, np.uint8) if tensor.data is None else tensor.data
    needed = math.prod(shape) * dtype.itemsize
    if -1 in shape or len(data) < needed:
        raise FormatError(f"tensor {tensor.name!r} has {len(data)} bytes of data for shape {shape}")
    values = data[:needed] != 0 if tensor.type == "BOOL" else data[:needed].view(dtype)
    if tensor.type == "BOOL":
        return ir.DenseElementsAttr.get(values.reshape(shape))
    return ir.DenseElementsAttr.get(values, type=get_type(tensor))
