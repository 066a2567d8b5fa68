"""The tensors of a `.tflite` file, with the indices and the details that LiteRT shows."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._frontend.tflite.flatbuffer import Table, naming_file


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
        model = Table(data)
        subgraphs = [
            Subgraph(
                [_describe(tensor, index) for index, tensor in enumerate(table["tensors"])],
                table["inputs"].tolist(),
                table["outputs"].tolist(),
                any(tensor["is_variable"] for tensor in table["tensors"]),
            )
            for table in model["subgraphs"]
        ]
        signatures = {
            table["signature_key"]: SignatureDef(
                table["subgraph_index"], _read_names(table["inputs"]), _read_names(table["outputs"])
            )
            for table in model["signature_defs"]
        }
    return subgraphs, dict(sorted(signatures.items()))


def _read_names(pairs: list[Table]) -> dict[str, int]:
    return dict(sorted((pair["name"], pair["tensor_index"]) for pair in pairs))


def _describe(tensor: Table, index: int) -> dict[str, Any]:
    shape, signature = tensor["shape"], tensor["shape_signature"]
    table = tensor["quantization"]
    scales = table["scale"] if table else np.empty(0, np.float32)
    zero_points = table["zero_point"][: len(scales)] if table else np.empty(0)
    is_per_tensor = len(scales) == len(zero_points) == 1
    return {
        "name": tensor["name"],
        "index": index,
        "shape": shape,
        "shape_signature": signature if len(signature) else shape,
        "dtype": _get_dtype(tensor["type"].lower()),
        "quantization": (float(scales[0]), int(zero_points[0])) if is_per_tensor else (0.0, 0),
        "quantization_parameters": {
            "scales": scales,
            "zero_points": zero_points.astype(np.int32),
            "quantized_dimension": table["quantized_dimension"] if table and len(scales) else 0,
            "block_size": 0,
        },
        "sparsity_parameters": {},
    }


def _get_dtype(name: str) -> type[np.generic]:
    name = {"string": "bytes", "int2": "int8", "int4": "int8", "uint4": "uint8"}.get(name, name)
    return np.sctypeDict.get(name, np.object_)
