"""Writes the cases that a pack times: the benchmark models, and single layers.

Usage: python -m tools.gpu_pack.workloads FOLDER [NAME...]
"""

import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

from tools.bench import models
from tools.bench.benchmark import make_inputs, scale
from tools.graph_builder import GraphBuilder, Tensor
from tools.litert_runner import LiteRT

from . import cases
from .tolerances import Array

# Weights and inputs repeat after this many elements, a prime, so that they take little room in the pack.
_PERIOD = 2039


def _attention(g: GraphBuilder, x: Tensor) -> Tensor:
    scores = g.op("MUL", g.op("BATCH_MATMUL", x, x, adj_y=True), 0.125)
    return g.op("BATCH_MATMUL", g.op("SOFTMAX", scores, beta=1.0), x)


# The input's shape with None for a free size, the size that is timed, and the layer. `peers.py` has the same.
_LAYERS: dict[str, tuple[list[int | None], int, Callable[[GraphBuilder, Tensor], Tensor]]] = {
    "convolution": ([1, None, None, 64], 128, lambda g, x: g.conv(x, 64, 3, activation="RELU")),
    "depthwise": ([1, None, None, 128], 128, lambda g, x: g.depthwise(x, activation="RELU")),
    "product": (
        [None, 2048],
        2048,
        lambda g, x: g.op("FULLY_CONNECTED", x, g.weights(2048, 2048, scale=0.02), g.weights(2048)),
    ),
    "softmax": ([None, 1000], 2048, lambda g, x: g.op("SOFTMAX", x, beta=1.0)),
    "attention": ([12, None, 64], 512, _attention),
}


def _repeat(array: Array) -> Array:
    return np.resize(array.ravel()[:_PERIOD], array.shape)


def _repeat_weights(source: bytes) -> bytes:
    model = schema.ModelT.InitFromPackedBuf(source)
    for tensor in model.subgraphs[0].tensors:
        buffer = model.buffers[tensor.buffer]
        if buffer.data is not None and tensor.type in (schema.TensorType.FLOAT32, schema.TensorType.INT8):
            buffer.data = _repeat(buffer.data.view("i1" if tensor.type else "f4")).view("u1")
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
    return bytes(builder.Output())


def _describe(name: str) -> tuple[bytes, list[Sequence[int]]]:
    """A model, the input's shape that is timed, and one that no tile divides."""
    if name in models.SIZES:
        return models.get_model(name), [models.SIZES[name], *scale(models.SIZES[name], 0.21, 0.303)]
    shape, size, build = _LAYERS[name]
    g = GraphBuilder()
    return g.build(build(g, g.input(shape))), [[each or free for each in shape] for free in (size, 37)]


def _write(path: Path) -> None:
    source, shapes = _describe(path.stem)
    source = _repeat_weights(source)
    litert = LiteRT(source)
    calls = [[_repeat(*make_inputs(litert, [shape]))] for shape in shapes]
    cases.write(path, source, [cases.Call(inputs, litert(*inputs)) for inputs in calls], "model_tolerance")


if __name__ == "__main__":
    names = sys.argv[2:] or [*models.SIZES, *_LAYERS]
    with ProcessPoolExecutor() as pool:
        list(pool.map(_write, [Path(sys.argv[1], f"{name}.npz") for name in names]))
