"""Damaged models may only raise `tflower.Error`.

For 20 minutes of it: PYTHONPATH=.:test/support python test/fuzz/test_damaged_models.py
"""

import contextlib

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from flatbuffers import flexbuffers

import fuzzing
import tflower
from random_graphs import RandomGraph
from sparse_models import build_sparse, make_dense_level, make_sparse_level
from tflower._frontend import tflite_objects
from tools.graph_builder import GraphBuilder, get_window_options

PIPELINE = "builtin.module(tfl-to-tosa-pipeline,tosa-to-linalg-pipeline,tflower-generate-kernels)"
EDGE_VALUES = [0, 1, 2, 3, 4, 255, -1, -2, 2**16, 2**31 - 1, -(2**31)]


def build_pyramid():
    g = GraphBuilder()
    x = g.input([1, None, None, 2], name="image")
    coarse = g.pool("AVERAGE_POOL_2D", g.depthwise(g.conv(x, 2, stride=2), size=2), stride=1)
    y = g.op("ADD", x, g.op("RESIZE_BILINEAR", coarse, g.pack(g.size(x, 1), g.size(x, 2))))
    y = g.op("SOFTMAX", g.op("RESHAPE", g.op("MEAN", y, [1]), [-1, 2]), beta=1.0)
    g.add_signature("serve", {"image": x}, {"scores": y})
    return g.build(y)


def build_quantized():
    g = GraphBuilder()
    x = g.op("QUANTIZE", g.input([1, None, None, 2]), dtype="int8", quantization=(0.1, 3))
    y = g.op("CONV_2D", x, *g.quantized_parameters(x, [2, 1, 1, 2], 0), **get_window_options())
    y = g.op("LOGISTIC", g.op("MUL", x, y), quantization=(1 / 256, -128))
    return g.build(g.op("DEQUANTIZE", y, dtype="float32"))


def build_indexing():
    g = GraphBuilder()
    x = g.input([None, 4])
    parts = g.ops("SPLIT_V", [g.op("PAD", x, [[1, 1], [0, 0]]), [1, -1], 1], [x, x], num_splits=2)
    y = g.op("TRANSPOSE", g.op("CONCATENATION", *parts, axis=1), [1, 0])
    y = g.op("TILE", g.op("GATHER", y, g.input([None], "int32"), axis=1), [1, 2])
    return g.build(*g.ops("TOPK_V2", [y, 2], [y, "int32"]))


def build_stateful_loop():
    g = GraphBuilder()
    cond, body = GraphBuilder(parent=g), GraphBuilder(parent=g)
    cond.returns(cond.op("LESS", cond.size(cond.input([None, 2]), 0), 9, dtype="bool"))
    carried = body.input([None, 2])
    body.returns(body.op("CONCATENATION", carried, carried, axis=0))
    state = g.tensor(shape=[1, 2], isVariable=True)
    weights = g.constant(np.eye(2, dtype="float32"))
    y = g.op("RNN", g.input([1, 2]), weights, weights, g.weights(2), state, fused_activation_function="TANH")
    return g.build(g.op("WHILE", y, cond_subgraph_index=cond.index, body_subgraph_index=body.index))


def build_detector():
    g = GraphBuilder()
    options = {"max_detections": 3, "num_classes": 2, "nms_score_threshold": 0.1, "nms_iou_threshold": 0.5}
    options |= dict.fromkeys(["y_scale", "x_scale", "h_scale", "w_scale"], 5.0)
    inputs = [g.input([1, None, 4]), g.input([1, None, 2]), g.input([None, 4])]
    name = "TFLite_Detection_PostProcess"
    return g.build(*g.ops(name, inputs, ["float32"] * 4, custom=flexbuffers.Dumps(options)))


def build_counter():
    g = GraphBuilder()
    init = GraphBuilder(parent=g)
    init.add_operator("ASSIGN_VARIABLE", [init.variable("count"), [1.0, 2.0]], [])
    g.add_operator("CALL_ONCE", [], [], init_subgraph_index=init.index)
    handle = g.variable("count")
    y = g.op("ADD", g.op("READ_VARIABLE", handle), g.input([2]))
    g.add_operator("ASSIGN_VARIABLE", [handle, y], [])
    return g.build(y)


def build_sparse_blocks():
    columns = make_sparse_level([0, 1, 2], [1, 0], "Int32Vector")
    return build_sparse(12, [make_dense_level(2), columns, make_dense_level(2), make_dense_level(3)], [0, 1])


def change_bytes(model, rng):
    data = bytearray(model)
    for _ in range(rng.randint(1, 3)):
        position = rng.randrange(8, len(data) - 3)
        if rng.random() < 0.5:
            data[position] = rng.choice([rng.randrange(8), rng.randrange(256)])
        else:
            position -= position % 4
            data[position : position + 4] = rng.choice(EDGE_VALUES).to_bytes(4, "little", signed=True)
    return bytes(data)


def change_fields(data, rng):
    """Leaves a well-formed file, so that the damage gets past the reader."""
    model = tflite_objects.unpack(data)
    for _ in range(rng.randint(1, 2)):
        subgraph = rng.choice(model.subgraphs)
        tensor, operator = (
            rng.choice(subgraph.tensors),
            rng.choice(subgraph.operators or [schema.OperatorT()]),
        )
        number = rng.choice([*EDGE_VALUES, *range(-3, 9)])

        def change_one(items, value):
            items = tflite_objects.to_list(items)
            position = rng.randrange(len(items) + 1)
            items[position : position + 1] = [value] * rng.choice([0, 1, 1, 1, 2])
            return items

        match rng.randrange(7):
            case 0:
                tensor.shape = change_one(tensor.shape, number)
                tensor.shapeSignature = rng.choice([None, change_one(tensor.shape, -1)])
            case 1:
                tensor.type = rng.randrange(19)
            case 2:
                operator.inputs = change_one(operator.inputs, rng.randrange(-1, len(subgraph.tensors)))
            case 3:
                code = model.operatorCodes[operator.opcodeIndex]
                code.builtinCode, code.deprecatedBuiltinCode = rng.randrange(162), 0
            case 4 if operator.builtinOptions and vars(operator.builtinOptions):
                field, old = rng.choice(sorted(vars(operator.builtinOptions).items()))
                new = change_one(old, number) if isinstance(old, np.ndarray | None) else number
                setattr(operator.builtinOptions, field, new)
            case 5 if tensor.quantization:
                tensor.quantization.scale = [rng.choice([1e-38, 1e-9, 1, 1e9, 3e38])]
            case _:
                small = [b for b in model.buffers if b.data is not None and len(b.data) in range(4, 65, 4)]
                for buffer in rng.sample(small, min(len(small), 1)):
                    words = buffer.data.copy().view(np.int32)
                    words[rng.randrange(len(words))] = number
                    buffer.data = words.view(np.uint8)
    # A number may not fit its field.
    with contextlib.suppress(TypeError):
        data = tflite_objects.pack(model)
    return data


def make_models():
    models = [build_pyramid(), build_quantized(), build_indexing(), build_stateful_loop()]
    models += [build_detector(), build_counter(), build_sparse_blocks()]
    return models + [RandomGraph(seed, is_quantized=seed % 4 == 3).model for seed in range(8)]


def attempt(model, rng):
    damaged = rng.choice([change_bytes, change_fields])(model, rng)
    tflower.PassManager.parse(PIPELINE).run(tflower.import_model(damaged))


def test_mutated_models():
    outcomes = fuzzing.run_briefly(__file__, 400)
    assert outcomes == {"accepted", "CompileError", "ModelFileError", "UnsupportedError", "VerifierError"}


if __name__ == "__main__":
    fuzzing.main(attempt, make_models)
