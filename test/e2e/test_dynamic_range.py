"""Layers with float activations and integer weights."""

import functools

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema

import tflower
from oracle import assert_same, check, model_tolerance
from routes import for_each_route
from tools.graph_builder import GraphBuilder, get_window_options
from tools.litert_runner import LiteRT

within_contract = functools.partial(model_tolerance, share=0.03)


def make_weights(g, shape, bits=8, axis=None):
    limit = 2 ** (bits - 1) - 1
    values = g.rng.integers(-limit, limit, shape, "int8", endpoint=True)
    scales = g.rng.uniform(0.1, 0.3, 1 if axis is None else shape[axis]) / limit
    if bits == 8:
        return g.constant(values, quantization=(scales, 0, axis or 0))
    nibbles = np.append(values, [0] * (values.size % 2)).astype("uint8") & 0xF
    packed = nibbles[::2] | nibbles[1::2] << 4
    return g.constant(packed, shape=shape, type=schema.TensorType.INT4, quantization=(scales, 0, axis or 0))


def test_convolutions():
    g = GraphBuilder()
    x, options = g.input([None, None, None, 8]), get_window_options(stride=2)
    model = g.build(
        g.op("CONV_2D", x, make_weights(g, (12, 3, 3, 8), axis=0), g.weights(12), **options),
        g.op("CONV_2D", x, make_weights(g, (12, 1, 1, 8)), g.weights(12), **options),
        g.op(
            "DEPTHWISE_CONV_2D",
            x,
            make_weights(g, (1, 3, 3, 8), axis=3),
            g.weights(8),
            depth_multiplier=1,
            **options,
        ),
    )
    check(model, (1, 1, 1, 8), (2, 9, 14, 8), compare=within_contract)


@pytest.mark.parametrize("bits", [8, 4])
def test_fully_connected_and_lookup(bits):
    g = GraphBuilder()
    x, rows = g.input([None, 32]), g.input([None], "int32")
    model = g.build(
        g.op("FULLY_CONNECTED", x, make_weights(g, (9, 32), bits), g.weights(9)),
        g.op("FULLY_CONNECTED", x, make_weights(g, (20, 32), bits, axis=0), asymmetric_quantize_inputs=True),
        g.op("EMBEDDING_LOOKUP", rows, make_weights(g, (7, 6), bits, axis=0), dtype="float32"),
    )
    check(model, [(1, 32), [6]], [(11, 32), [0, 3, 3]], compare=within_contract)


def test_blockwise_weights():
    g = GraphBuilder()
    x, weights = g.input([None, 96]), make_weights(g, (10, 96), bits=4)
    details = schema.BlockwiseQuantizationT()
    details.scales = g.constant(g.rng.uniform(0.01, 0.1, (10, 3)).astype("float16")).index
    details.zeroPoints, details.blockSize = -1, 32
    parameters = g.subgraph.tensors[weights.index].quantization = schema.QuantizationParametersT()
    parameters.detailsType, parameters.details = schema.QuantizationDetails.BlockwiseQuantization, details
    data = g.build(g.op("FULLY_CONNECTED", x, weights, g.weights(10)))
    # LiteRT has no reference kernel for these.
    litert = LiteRT(data, reference=False)
    for model in for_each_route(data):
        for rows in (1, 5):
            inputs = g.rng.standard_normal((rows, 96), "float32")
            assert_same(model(inputs), litert(inputs), within_contract, rows)


def test_int4_weights_in_an_integer_layer():
    g = GraphBuilder()
    x = g.input([None, None, None, 3], "int8", quantization=(0.02, 5))
    weights = make_weights(g, (5, 3, 3, 3), bits=4, axis=0)
    check(
        g.build(g.op("CONV_2D", x, weights, g.constant([0, 90, -50, 7, 1]), **get_window_options())),
        (1, 1, 1, 3),
        (2, 6, 9, 3),
    )


def test_lstm():
    g = GraphBuilder()
    matrices = [make_weights(g, shape) for shape in [(9, 5)] * 4 + [(9, 9)] * 4]
    states = [g.tensor(shape=[1, 9], isVariable=True) for _ in range(2)]
    operands = [
        g.input([1, None, 5]),
        *matrices,
        *[None] * 3,
        *(g.weights(9) for _ in range(4)),
        None,
        None,
        *states,
    ]
    model = g.build(g.op("UNIDIRECTIONAL_SEQUENCE_LSTM", *operands, fused_activation_function="TANH"))
    check(model, (1, 1, 5), (1, 7, 5), compare=within_contract, resets=True)


@pytest.mark.parametrize("bits", [8, 4])
def test_weights_stay_narrow_in_the_file(bits, tmp_path):
    g = GraphBuilder()
    model = g.build(g.op("FULLY_CONNECTED", g.input([None, 400]), make_weights(g, (500, 400), bits, axis=0)))
    tflower.compile(model).save(tmp_path / "model.vmfb")
    assert (tmp_path / "model.vmfb").stat().st_size < 500 * 400 * bits // 8 + 50_000
