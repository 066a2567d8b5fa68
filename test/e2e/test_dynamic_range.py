"""Layers with float activations and integer weights."""

import numpy as np
import pytest

import tflower
from narrow_weights import make_weights
from oracle import assert_same, check, model_tolerance, operator_tolerance, random_array
from routes import for_each_route
from tools.graph_builder import GraphBuilder, get_window_options
from tools.litert_runner import LiteRT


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
    check(model, (1, 1, 1, 8), (2, 9, 14, 8), compare=model_tolerance)


@pytest.mark.parametrize("channels", [1, 3, 20])
def test_each_image_is_padded_with_its_own_zero_point(channels):
    g = GraphBuilder()
    x = g.input([None, None, None, channels])
    layers = [
        ((3, 3), {"axis": 0}, {}),
        ((3, 3), {}, {}),
        ((2, 5), {"axis": 0, "bits": 4}, {"stride": (1, 3)}),
        ((3, 2), {"axis": 0}, {"dilation": 4}),
        ((3, 3), {"axis": 0}, {"stride": 2, "padding": "VALID"}),
    ]
    outputs = []
    for size, kind, window in layers:
        weights = make_weights(g, (19, *size, channels), **kind)
        outputs.append(g.op("CONV_2D", x, weights, g.weights(19), **get_window_options(**window)))
    rng = np.random.default_rng(0)
    # Their zero points are -128, 127, and in between.
    offsets = np.float32([1, -1, 0.4]).reshape(3, 1, 1, 1)
    cases = [rng.uniform(-1, 1, (3, *size, channels)) + offsets for size in [(3, 3), (8, 13)]]
    check(g.build(*outputs), *cases, compare=model_tolerance)


@pytest.mark.parametrize("bits", [8, 4, 2])
def test_fully_connected_and_lookup(bits):
    g = GraphBuilder()
    x, rows = g.input([None, 32]), g.input([None], "int32")
    model = g.build(
        g.op("FULLY_CONNECTED", x, make_weights(g, (9, 32), bits), g.weights(9)),
        g.op("FULLY_CONNECTED", x, make_weights(g, (20, 32), bits, axis=0), asymmetric_quantize_inputs=True),
        g.op("EMBEDDING_LOOKUP", rows, make_weights(g, (7, 12), bits, axis=0), dtype="float32"),
    )
    check(model, [(1, 32), [6]], [(11, 32), [0, 3, 3]], compare=model_tolerance)


@pytest.mark.parametrize(("units", "block"), [(10, 32), (70, 96), (4, 32)])
def test_blockwise_weights(units, block):
    g = GraphBuilder()
    x, weights = g.input([None, 96]), make_weights(g, (units, 96), bits=4, block=block)
    rows = g.op("EMBEDDING_LOOKUP", g.input([None], "int32"), weights, dtype="float32")
    model = g.build(g.op("FULLY_CONNECTED", x, weights, g.weights(units)), rows)
    check(model, [(1, 96), [3]], [(21, 96), [0, 3, 1]], compare=model_tolerance)


@pytest.mark.parametrize("is_asymmetric", [False, True])
def test_rows_are_rounded_by_their_own_range(is_asymmetric):
    g = GraphBuilder()
    x, options = g.input([None, 24]), {"asymmetric_quantize_inputs": is_asymmetric}
    model = g.build(
        g.op("FULLY_CONNECTED", x, make_weights(g, (33, 24), axis=0), g.weights(33), **options),
        g.op("BATCH_MATMUL", x, make_weights(g, (24, 7)), **options),
        g.op("BATCH_MATMUL", x, make_weights(g, (18, 24)), adj_y=True, **options),
    )
    rows = g.rng.standard_normal((5, 24))
    check(
        model,
        (1, 24),
        rows * [[1], [0], [1e-3], [3], [1]],
        np.abs(rows) + 1,
        -np.abs(rows),
        compare=model_tolerance,
    )


def test_transposed_and_grouped_convolutions():
    g = GraphBuilder()
    x, window = g.input([None, 5, 6, 8]), {"padding": "SAME", "stride_h": 2, "stride_w": 2}
    shape = g.pack(g.size(x, 0), *map(g.constant, (10, 12, 6)))
    model = g.build(
        g.op("TRANSPOSE_CONV", shape, make_weights(g, (6, 3, 3, 8), axis=0), x, dtype="float32", **window),
        g.op("CONV_2D", x, make_weights(g, (6, 3, 3, 4), axis=0), g.weights(6), **get_window_options()),
    )
    check(model, (1, 5, 6, 8), (3, 5, 6, 8), compare=model_tolerance)


@pytest.mark.parametrize("kind", [{"axis": 0}, {"bits": 4, "axis": 0}, {"bits": 4, "block": 32}])
def test_float_activations_are_not_rounded(kind):
    def build(widen):
        g = GraphBuilder()
        x, weights = g.input([None, None, 4, 64]), make_weights(g, (40, 64), **kind)
        dense = g.op("FULLY_CONNECTED", x, widen(g, weights), None)
        filters = widen(g, make_weights(g, (20, 3, 3, 64), axis=0))
        return g.build(dense, g.op("CONV_2D", x, filters, g.weights(20), **get_window_options()))

    def look_up(g, weights):
        shape = g.subgraph.tensors[weights.index].shape
        if len(shape) == 2:
            return g.op("EMBEDDING_LOOKUP", list(range(shape[0])), weights, dtype="float32")
        return g.op("DEQUANTIZE", weights, dtype="float32")

    litert = LiteRT(build(look_up))
    for model in for_each_route(build(lambda _, weights: weights), float_activations=True):
        for shape in ((1, 1, 4, 64), (2, 7, 4, 64)):
            x = random_array(np.random.default_rng(0), shape, "float32")
            assert_same(model(x), litert(x), operator_tolerance, shape)


def test_int4_weights_in_an_integer_layer():
    g = GraphBuilder()
    x = g.input([None, None, None, 3], "int8", quantization=(0.02, 5))
    weights = make_weights(g, (5, 3, 3, 3), bits=4, axis=0)
    check(
        g.build(g.op("CONV_2D", x, weights, g.constant([0, 90, -50, 7, 1]), **get_window_options())),
        (1, 1, 1, 3),
        (2, 6, 9, 3),
    )


@pytest.mark.parametrize("is_asymmetric", [False, True])
def test_lstm(is_asymmetric):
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
    model = g.build(
        g.op(
            "UNIDIRECTIONAL_SEQUENCE_LSTM",
            *operands,
            fused_activation_function="TANH",
            asymmetric_quantize_inputs=is_asymmetric,
        )
    )
    check(model, (1, 1, 5), (1, 7, 5), compare=model_tolerance, resets=True)


@pytest.mark.parametrize("bits", [8, 4])
def test_weights_stay_narrow_in_the_file(bits, tmp_path):
    g = GraphBuilder()
    model = g.build(g.op("FULLY_CONNECTED", g.input([None, 400]), make_weights(g, (500, 400), bits, axis=0)))
    tflower.compile(model).save(tmp_path / "model.vmfb")
    assert (tmp_path / "model.vmfb").stat().st_size < 500 * 400 * bits // 8 + 50_000


@pytest.mark.parametrize("kind", [{"axis": 0}, {"bits": 4, "block": 32}])
def test_a_table_that_is_also_a_layer_is_stored_once(kind, tmp_path):
    g = GraphBuilder()
    table = make_weights(g, (1003, 512), **kind)
    rows = g.op("EMBEDDING_LOOKUP", g.input([None], "int32"), table, dtype="float32")
    data = g.build(rows, g.op("FULLY_CONNECTED", rows, table, None))
    model = tflower.compile(data)
    model.save(tmp_path / "model.vmfb")
    assert (tmp_path / "model.vmfb").stat().st_size < len(data) + 200_000
    check(data, [[0, 1002, 500, 990]], compare=model_tolerance)
