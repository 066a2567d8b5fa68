"""Reads the tables of a `.tflite` file into a graph, and checks every index on the way."""

import math
import struct
from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from . import schema
from .custom_ops import CUSTOM_OPS
from .flatbuffer import FormatError, Table
from .graph import Graph, Operator, Option, Quantization, Signature, Subgraph, Tensor
from .quantization import is_storage_type
from .sparse import densify

T = TypeVar("T")

# NumPy's arrays end about here, even empty ones.
MAX_RANK = 32
_MAX_ELEMENTS = 2**59

# Members of the union of quantisation details.
_NO_DETAILS, _BLOCKWISE = 0, 2


def read_model(data: bytes) -> Graph:
    return _Reader(data).read()


def _look_up(items: Sequence[T], index: int, what: str) -> T:
    if not 0 <= index < len(items):
        raise FormatError(f"it refers to {what} {index}, and has {len(items)}")
    return items[index]


def _name_of(names: Sequence[str], code: int, what: str) -> str:
    """A file from a newer schema may hold codes that have no name here."""
    return names[code] if 0 <= code < len(names) else f"{what} {code}"


class _Reader:
    def __init__(self, data: bytes) -> None:
        self._data = data
        self._model = Table(data, 0)
        self._buffers = self._model.tables(4)
        self._codes = [_read_operator_code(table) for table in self._model.tables(1)]

    def read(self) -> Graph:
        if (version := self._model.scalar(0, "I")) != schema.SCHEMA_VERSION:
            raise FormatError(f"it has schema version {version}, and TFLower reads {schema.SCHEMA_VERSION}")
        subgraphs = [self._read_subgraph(table, i) for i, table in enumerate(self._model.tables(2))]
        main = _look_up(subgraphs, 0, "subgraph")
        signatures = [_read_signature(table, subgraphs) for table in self._model.tables(7)]
        first = next((entry for entry in signatures if entry.subgraph is main), Signature(None, main))
        return Graph(subgraphs, [first, *(entry for entry in signatures if entry is not first)])

    def _read_subgraph(self, table: Table, index: int) -> Subgraph:
        entries = table.tables(0)
        tensors = [self._read_tensor(entry) for entry in entries]
        for tensor, entry in zip(tensors, entries, strict=True):
            parameters = entry.table(4)
            if parameters and parameters.scalar(4, "B") == _BLOCKWISE and not tensor.problem:
                _read_blockwise(tensor, parameters.table(5), tensors)
        inputs, outputs = (
            [_look_up(tensors, i, "tensor") for i in table.array(slot, "i").tolist()] for slot in (1, 2)
        )
        place = f" of subgraph {index}" if index else ""
        operators = [
            self._read_operator(operator, f"operator {i}{place}", tensors)
            for i, operator in enumerate(table.tables(3))
        ]
        # Elsewhere, as on a bias, LiteRT ignores the scale of an int32 tensor.
        converted = {t for op in operators if op.name == "QUANTIZE" for t in (*op.inputs, *op.outputs)}
        for tensor in tensors:
            if tensor.type == "INT32" and tensor not in converted:
                tensor.quantization = None
        return Subgraph(inputs, outputs, operators, tensors)

    def _read_tensor(self, table: Table) -> Tensor:
        data = self._read_buffer(table.scalar(2, "I"))
        sizes = table.array(0, "i").tolist()
        signature = table.array(7, "i").tolist()
        is_variable = table.scalar(5, "?")
        if data is None and signature and not is_variable:
            sizes = signature
        tensor = Tensor(
            name=table.string(3),
            type=_name_of(schema.TENSOR_TYPES, table.scalar(1, "b"), "type"),
            shape=[size if size >= 0 else None for size in sizes],
            data=None if is_variable else data,
            is_variable=is_variable,
        )
        if not sizes and data is None and not is_variable and not table.scalar(8, "?"):
            tensor.shape = None
        if problem := _find_shape_problem(sizes):
            tensor.shape, tensor.problem = None, problem
            return tensor
        if (parameters := table.table(4)) and is_storage_type(tensor.type):
            if parameters.scalar(4, "B") not in (_NO_DETAILS, _BLOCKWISE):
                tensor.problem = "has custom or multi-axis quantisation"
            elif len(scales := parameters.array(2, "f")):
                zero_points = parameters.array(3, "q")
                # One zero point may stand for all.
                if len(zero_points) == 1:
                    zero_points = np.broadcast_to(zero_points, scales.shape)
                tensor.quantization = Quantization(scales, zero_points, parameters.scalar(6, "i"))
        if (sparsity := table.table(6)) and tensor.type in schema.ELEMENT_TYPES:
            dtype = np.dtype(schema.ELEMENT_TYPES[tensor.type].numpy)
            stored = (
                np.empty(0, dtype)
                if data is None
                else data[: len(data) - len(data) % dtype.itemsize].view(dtype)
            )
            tensor.data = densify(stored, sizes, sparsity).reshape(-1).view(np.uint8)
        if table.scalar(10, "I"):
            tensor.problem = "has its data in another file"
        return tensor

    def _read_buffer(self, index: int) -> NDArray[Any] | None:
        if index == 0:
            return None
        table = _look_up(self._buffers, index, "buffer")
        if len(inline := table.array(0, "B")):
            return inline
        return self._read_past_flatbuffer(table.scalar(1, "Q"), table.scalar(2, "Q"))

    def _read_past_flatbuffer(self, offset: int, size: int) -> NDArray[Any] | None:
        if offset <= 1 or size == 0:
            return None
        if offset + size > len(self._data):
            raise FormatError("a buffer runs past the end of the file")
        return np.frombuffer(self._data, np.uint8, size, offset)

    def _read_operator(self, table: Table, place: str, tensors: list[Tensor]) -> Operator:
        name, is_custom = _look_up(self._codes, table.scalar(0, "I"), "operator code")
        inputs = [None if i == -1 else _look_up(tensors, i, "tensor") for i in table.array(1, "i").tolist()]
        outputs = [_look_up(tensors, i, "tensor") for i in table.array(2, "i").tolist()]
        shown = name if name.isprintable() else repr(name)
        label = f"{place} ({shown}, {outputs[0].name!r})" if outputs else f"{place} ({shown})"
        options = self._read_custom_options(table, name, label) if is_custom else _read_options(table, name)
        intermediates = [_look_up(tensors, i, "tensor") for i in table.array(8, "i").tolist()]
        return Operator(name, is_custom, label, inputs, outputs, options, intermediates)

    def _read_custom_options(self, table: Table, name: str, label: str) -> dict[str, Option]:
        if name not in CUSTOM_OPS:
            return {}
        data = self._read_past_flatbuffer(table.scalar(9, "Q"), table.scalar(10, "Q"))
        try:
            return CUSTOM_OPS[name][1]((table.array(5, "B") if data is None else data).tobytes())
        except (ValueError, TypeError, LookupError, OverflowError, struct.error):
            raise FormatError(f"the options of {label} cannot be read") from None


def _find_shape_problem(sizes: list[int]) -> str | None:
    if len(sizes) > MAX_RANK:
        return f"has rank {len(sizes)}, and the limit is {MAX_RANK}"
    if math.prod(size for size in sizes if size > 0) > _MAX_ELEMENTS:
        return f"has the shape {sizes}, which is too large"
    return None


def _read_blockwise(tensor: Tensor, details: Table | None, tensors: list[Tensor]) -> None:
    """The scales and the zero points are tensors of their own."""
    if not details or not tensor.shape or None in tensor.shape or not is_storage_type(tensor.type):
        tensor.problem = "has blockwise quantisation without a static shape"
        return
    blocks = details.array(3, "i").tolist() or [*[1] * (len(tensor.shape) - 1), details.scalar(2, "i")]
    sizes = [size or 0 for size in tensor.shape]
    if len(blocks) != len(sizes) or any(
        block < 1 or size % block for size, block in zip(sizes, blocks, strict=True)
    ):
        tensor.problem = f"has blocks of {blocks}, which do not divide its shape"
        return
    counts = [size // block for size, block in zip(sizes, blocks, strict=True)]

    def read_values(slot: int, types: tuple[str, ...]) -> NDArray[Any] | None:
        source = _look_up(tensors, details.scalar(slot, "i"), "tensor")
        if source.type not in types or source.data is None:
            return None
        dtype = np.dtype(schema.ELEMENT_TYPES[source.type].numpy)
        fits = len(source.data) == math.prod(counts) * dtype.itemsize
        return source.data.view(dtype).reshape(counts) if fits else None

    scales = read_values(0, ("FLOAT16", "FLOAT32"))
    has_zero_points = details.scalar(1, "i") >= 0
    zero_points = (
        read_values(1, ("INT8", "INT32", "INT64"))
        if has_zero_points
        else np.broadcast_to(np.int64(0), counts)
    )
    if scales is None or zero_points is None:
        tensor.problem = "lacks a scale or a zero point for each of its blocks"
    else:
        tensor.quantization = Quantization(scales, zero_points, 0, blocks)


def _read_operator_code(table: Table) -> tuple[str, bool]:
    name = _name_of(schema.OPERATORS, max(table.scalar(0, "b"), table.scalar(3, "i")), "builtin code")
    return (table.string(1), True) if name == "CUSTOM" else (name, False)


def _read_options(operator: Table, name: str) -> dict[str, Option]:
    """A missing table means that every option has its default."""
    layout = schema.OPTIONS.get(name)
    if layout is None:
        return {}
    tag_slot = 11 if layout.in_second_union else 3
    table = operator.table(tag_slot + 1) if operator.scalar(tag_slot, "B") == layout.tag else None
    options = {}
    for slot, field in enumerate(layout.fields.split()):
        if field != "-":
            attribute, _, kind = field.partition(":")
            kind, _, default = kind.partition("=")
            options[attribute] = _read_option(table, slot, kind, int(default or 0))
    return options


def _read_option(table: Table | None, slot: int, kind: str, default: int) -> Option:
    def scalar(code: str) -> Any:
        return table.scalar(slot, code, default) if table else default

    match kind:
        case "int":
            return int(scalar("i"))
        case "float":
            return float(scalar("f"))
        case "bool":
            return bool(scalar("?"))
        case "string":
            return table.string(slot) if table else ""
        case "ints" | "floats":
            values: list[Any] = table.array(slot, kind[0]).tolist() if table else []
            return values
    return _name_of(schema.ENUMS[kind], scalar("b"), kind)


def _read_signature(table: Table, subgraphs: list[Subgraph]) -> Signature:
    subgraph = _look_up(subgraphs, table.scalar(4, "I"), "subgraph")
    inputs, outputs = (
        [
            (_look_up(subgraph.tensors, pair.scalar(1, "I"), "tensor"), pair.string(0))
            for pair in table.tables(slot)
        ]
        for slot in (0, 1)
    )
    return Signature(table.string(2), subgraph, inputs, outputs)
