"""The tensors of a `.tflite` file, with the indices and the details that LiteRT shows."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._importer import schema
from .._importer.flatbuffer import Table, naming_file


@dataclass(frozen=True)
class Subgraph:
    tensors: list[dict[str, Any]]
    inputs: list[int]
    outputs: list[int]
    # Whether it has state of the kind that LSTM operators keep, as opposed to resource variables.
    has_variable_tensors: bool


@dataclass(frozen=True)
class SignatureDef:
    subgraph: int
    inputs: dict[str, int]
    outputs: dict[str, int]


def read_details(data: bytes, name: str) -> tuple[list[Subgraph], dict[str, SignatureDef]]:
    """The importer's graph has no use for the stored sizes of dynamic axes, so this reads the tables."""
    with naming_file(name):
        model = Table(data, 0)
        subgraphs = [
            Subgraph(
                [_describe(tensor, index) for index, tensor in enumerate(table.tables(0))],
                table.array(1, "i").tolist(),
                table.array(2, "i").tolist(),
                any(tensor.scalar(5, "?") for tensor in table.tables(0)),
            )
            for table in model.tables(2)
        ]
        signatures = {
            table.string(2): SignatureDef(table.scalar(4, "I"), _read_names(table, 0), _read_names(table, 1))
            for table in model.tables(7)
        }
    return subgraphs, dict(sorted(signatures.items()))


def _read_names(signature: Table, slot: int) -> dict[str, int]:
    return dict(sorted((pair.string(0), pair.scalar(1, "I")) for pair in signature.tables(slot)))


def _describe(tensor: Table, index: int) -> dict[str, Any]:
    shape, signature = tensor.array(0, "i"), tensor.array(7, "i")
    table = tensor.table(4)
    scales = table.array(2, "f") if table else np.empty(0, np.float32)
    zero_points = table.array(3, "q")[: len(scales)] if table else np.empty(0)
    is_per_tensor = len(scales) == len(zero_points) == 1
    return {
        "name": tensor.string(3),
        "index": index,
        "shape": shape,
        "shape_signature": signature if len(signature) else shape,
        "dtype": _get_dtype(tensor.scalar(1, "b")),
        "quantization": (float(scales[0]), int(zero_points[0])) if is_per_tensor else (0.0, 0),
        "quantization_parameters": {
            "scales": scales,
            "zero_points": zero_points.astype(np.int32),
            "quantized_dimension": table.scalar(6, "i") if table and len(scales) else 0,
            "block_size": 0,
        },
        "sparsity_parameters": {},
    }


def _get_dtype(code: int) -> type[np.generic]:
    name = schema.TENSOR_TYPES[code].lower() if 0 <= code < len(schema.TENSOR_TYPES) else ""
    name = {"string": "bytes", "int2": "int8", "int4": "int8", "uint4": "uint8"}.get(name, name)
    return np.sctypeDict.get(name, np.object_)
