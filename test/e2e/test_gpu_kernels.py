"""The tiled kernels of GPUs, at sizes that divide no tile. Large sizes take the large tiles."""

import numpy as np
import pytest

import tflower
from narrow_weights import make_weights
from oracle import check, model_tolerance
from tools.graph_builder import GraphBuilder, get_window_options

pytestmark = pytest.mark.gpu


def get_kernels(model):
    return {entry.kernel for entry in tflower.inspect(model, kernels=True, target="vulkan").kernels}


def ramp(*shape, dtype="float32"):
    """Large inputs repeat, so that they take little room in a pack."""
    values = np.random.default_rng(0).uniform(-1, 1, 509)
    return np.resize(values * (1 if dtype == "float32" else 127), shape).astype(dtype)


@pytest.mark.parametrize(("units", "depth"), [(3, 7), (8, 20), (13, 33), (32, 12), (96, 40), (126, 130)])
def test_products(units, depth):
    g = GraphBuilder()
    x = g.input([None, depth])
    y = g.op("FULLY_CONNECTED", x, g.weights(units, depth, scale=0.3), g.weights(units))
    check(g.build(g.op("TANH", y)), (1, depth), (37, depth), ramp(12301, depth))


@pytest.mark.parametrize("rows", [1, 3])
def test_a_few_rows_split_a_long_depth(rows):
    g = GraphBuilder()
    x = g.input([rows, 300])
    check(g.build(g.op("FULLY_CONNECTED", x, g.weights(22, 300, scale=0.1), None)), (rows, 300))


@pytest.mark.parametrize("sizes", [(None, None), (12, 8)])
def test_batched_products(sizes):
    g = GraphBuilder()
    depth, columns = sizes[0] or 19, sizes[1] or 70
    model = g.build(g.op("BATCH_MATMUL", g.input([None, None, sizes[0]]), g.input([None, *sizes])))
    check(
        model, *([ramp(n, rows, depth), ramp(n, depth, columns)] for n, rows in [(1, 1), (3, 21), (49, 131)])
    )


@pytest.mark.parametrize(
    ("depth", "channels", "window"),
    [
        (3, 16, {"size": 3, "stride": 2}),
        (8, 70, {"size": (2, 3), "dilation": 2}),
        (12, 24, {"size": 3, "groups": 3, "padding": "VALID"}),
    ],
)
def test_convolutions(depth, channels, window):
    g = GraphBuilder()
    model = g.build(g.conv(g.input([None, None, None, depth]), channels, activation="RELU6", **window))
    check(model, (1, 3, 3, depth), (2, 9, 14, depth), ramp(3, 131, 127, depth))


def test_a_quantized_convolution():
    g = GraphBuilder()
    x = g.input([1, None, None, 8], "int8", quantization=(0.01, 5))
    parameters = g.quantized_parameters(x, (36, 3, 3, 8), 0)
    y = g.op("CONV_2D", x, *parameters, quantization=(0.02, -9), **get_window_options())
    check(g.build(y), (1, 5, 7, 8), ramp(1, 113, 109, 8, dtype="int8"))


@pytest.mark.parametrize("form", [{"axis": 0}, {"bits": 4, "axis": 0}, {"bits": 4, "block": 32}])
def test_weights_stay_narrow(form):
    g = GraphBuilder()
    model = g.build(g.op("FULLY_CONNECTED", g.input([None, 512]), make_weights(g, (518, 512), **form), None))
    check(model, (1, 512), (35, 512), compare=model_tolerance)
    assert len(tflower.compile(model, target="vulkan")._artifact.data) < 1.2 * len(model) + 60_000


@pytest.mark.parametrize("channels", [5, 8])
def test_windows(channels):
    g = GraphBuilder()
    x = g.input([None, None, None, channels])
    model = g.build(
        g.depthwise(x, activation="RELU"),
        g.depthwise(x, (3, 5), stride=2),
        g.depthwise(x, dilation=2),
        g.pool("MAX_POOL_2D", x, 3, stride=2),
        g.pool("AVERAGE_POOL_2D", x, 9),
    )
    check(model, *((n, h, w, channels) for n, h, w in [(1, 1, 1), (2, 6, 7), (1, 11, 18)]))


@pytest.mark.parametrize("length", [None, 1028])
def test_reductions(length):
    g = GraphBuilder()
    x = g.input([None, length])
    folded = [g.op(name, x, [axis]) for name in ("MEAN", "REDUCE_MAX") for axis in (0, 1)]
    model = g.build(g.op("SOFTMAX", x, beta=1.0), *folded)
    sizes = [(1, 1), (130, 3), (37, 9), (5, 33), (3, 1031)]
    check(model, *(ramp(rows, length or own) for rows, own in sizes))


def build_attention(depth, is_masked):
    g = GraphBuilder()
    queries, keys, values = (g.input([2, None, each]) for each in (20, 20, depth))
    scores = g.op("MUL", g.op("BATCH_MATMUL", queries, keys, adj_y=True), 0.2)
    if is_masked:
        # It hides the keys that start with a negative number.
        signs = g.op("TRANSPOSE", g.op("SLICE", keys, [0, 0, 0], [2, -1, 1]), [0, 2, 1])
        scores = g.op("ADD", scores, g.op("MUL", g.op("MINIMUM", signs, 0.0), 1e30))
    return g.build(g.op("BATCH_MATMUL", g.op("SOFTMAX", scores, beta=1.0), values))


@pytest.mark.parametrize(("depth", "is_masked"), [(7, False), (64, True), (100, False), (132, False)])
def test_attention(depth, is_masked):
    def make_case(queries, keys):
        # A mask then hides the whole first tile of keys.
        known = ramp(2, keys, 20)
        known[:, :40, 0], known[:, -1, 0] = -1, 1
        return [(2, queries, 20), known, (2, keys, depth)]

    model = build_attention(depth, is_masked)
    check(model, make_case(1, 1), make_case(67, 45), make_case(5, 97))
    assert ("attention" in get_kernels(model)) == (depth <= 128)


def test_tensors_that_start_inside_a_quad():
    g = GraphBuilder()
    rows = g.op("RESHAPE", g.op("SLICE", g.op("ABS", g.input([21])), [1], [16]), [2, 8])
    y = g.op("FULLY_CONNECTED", rows, g.weights(4, 8), None)
    parts = [g.input([None]), g.op("RESHAPE", y, [8])] * 5
    check(g.build(g.op("NEG", rows), g.op("CONCATENATION", *parts, axis=0)), [(21,), (3,)], [(21,), (6,)])


def test_a_short_table_of_complex_numbers():
    g = GraphBuilder()
    table = np.exp(1j * np.arange(8)).astype("complex64")
    x = g.input([None, 8], "complex64")
    check(g.build(g.op("REAL", g.op("MUL", x, table), dtype="float32")), (3, 8), (1, 8))
