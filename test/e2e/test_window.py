import struct

import numpy as np
import pytest

import tflower
from oracle import assert_same, check, exact, random_array
from routes import for_each_route
from tools.graph_builder import GraphBuilder, get_window_options

IMAGES = [(1, 1, 1), (1, 8, 8), (2, 9, 7), (1, 5, 38)]


def images(depth, sizes=IMAGES):
    return [(*size, depth) for size in sizes]


def test_conv_2d_with_same_padding():
    g = GraphBuilder()
    x = g.input([None, None, None, 5])
    model = g.build(
        g.conv(x, 16, activation="RELU6"),
        g.conv(x, 7, 3, activation="RELU"),
        g.conv(x, 20, 3, stride=2),
        g.conv(x, 4, (2, 5), stride=(3, 1), activation="RELU_N1_TO_1"),
        g.conv(x, 9, 3, dilation=(2, 3)),
        g.conv(x, 8, 1, stride=2),
    )
    check(model, *images(5))


def test_conv_2d_with_valid_padding():
    g = GraphBuilder()
    x = g.input([None, None, None, 3])
    model = g.build(
        g.conv(x, 10, 3, padding="VALID"), g.conv(x, 6, (3, 2), stride=2, dilation=(1, 2), padding="VALID")
    )
    check(
        model,
        *images(3, [(1, 3, 3), (2, 8, 9), (1, 4, 21), (1, 2, 5)]),
        rejects=[(1, 1, 5, 3)],
        match="does not fit",
    )


def test_windows_on_static_sizes():
    g = GraphBuilder()
    x = g.input([1, 10, 15, 4])
    model = g.build(
        g.conv(x, 6, 3, stride=2, padding="VALID"),
        g.conv(x, 6, 1, stride=4),
        g.depthwise(x, 3, stride=(2, 5)),
        g.pool("MAX_POOL_2D", x, 3, stride=4, padding="VALID"),
        g.pool("AVERAGE_POOL_2D", x, (4, 2), stride=(3, 5)),
        g.pool("AVERAGE_POOL_2D", x, (10, 15), padding="VALID"),
    )
    check(model, (1, 10, 15, 4))


def test_grouped_conv_2d():
    g = GraphBuilder()
    x = g.input([None, None, None, 12])
    model = g.build(g.conv(x, 6, 3, groups=3, stride=2), g.conv(x, 40, groups=2, activation="RELU"))
    check(model, *images(12))


def test_conv_2d_with_computed_weights():
    g = GraphBuilder()
    x, weights, bias = g.input([1, None, None, 3]), g.input([10, 2, 2, 3]), g.input([10])
    model = g.build(g.op("CONV_2D", x, weights, bias, **get_window_options()))
    check(model, *([(1, height, width, 3), (10, 2, 2, 3), (10,)] for _, height, width in IMAGES))


def test_conv_2d_checks_a_dynamic_depth():
    g = GraphBuilder()
    x = g.input([1, None, None, None])
    model = g.build(g.op("CONV_2D", x, g.weights(4, 1, 1, 3), g.weights(4), **get_window_options()))
    check(model, (1, 2, 5, 3), rejects=[(1, 2, 5, 4)], match="4 channels and the filter 3")


@pytest.mark.parametrize("multiplier", [1, 2])
def test_depthwise_conv_2d_on_a_dynamic_depth(multiplier):
    g = GraphBuilder()
    x, options = g.input([1, None, None, None]), get_window_options()
    y = g.op(
        "DEPTHWISE_CONV_2D", x, g.weights(1, 3, 3, 6), g.weights(6), depth_multiplier=multiplier, **options
    )
    depth = 6 // multiplier
    check(g.build(y), (1, 2, 5, depth), (1, 7, 3, depth), rejects=[(1, 2, 5, 4)], match="4 channels")


@pytest.mark.parametrize("depth", [3, 20])
def test_depthwise_conv_2d(depth):
    g = GraphBuilder()
    x = g.input([None, None, None, depth])
    model = g.build(
        g.depthwise(x, activation="RELU6"),
        g.depthwise(x, 5, stride=2),
        g.depthwise(x, (1, 9)),
        g.depthwise(x, dilation=2),
        g.depthwise(x, multiplier=3, stride=(1, 2)),
        g.depthwise(g.op("PAD", x, [[0, 0], [1, 1], [2, 0], [0, 0]]), stride=2, padding="VALID"),
    )
    check(model, *images(depth))


@pytest.mark.parametrize("name", ["MAX_POOL_2D", "AVERAGE_POOL_2D"])
def test_pools(name):
    g = GraphBuilder()
    x = g.input([None, None, None, 10])
    model = g.build(
        g.pool(name, x, 3),
        g.pool(name, x, 3, stride=2, activation="RELU"),
        g.pool(name, x, 2, stride=2),
        g.pool(name, x, (2, 9), stride=(1, 3)),
        g.pool(name, x, 2, stride=2, padding="VALID"),
        g.pool(name, x, 6, padding="VALID"),
    )
    check(model, *images(10), (1, 9, 5, 10), (1, 9, 3, 10), (1, 3, 9, 10))


@pytest.mark.parametrize(
    ("shape", "sizes"), [([1, 9, None, 2], [(9, 3), (9, 5), (9, 7)]), ([1, None, 3, 2], [(9, 3), (2, 3)])]
)
def test_pools_that_are_wider_than_their_input(shape, sizes):
    g = GraphBuilder()
    x = g.input(shape)
    model = g.build(*(g.pool(name, x, 6, padding="VALID") for name in ["MAX_POOL_2D", "AVERAGE_POOL_2D"]))
    check(model, *((1, *size, 2) for size in sizes))


def test_pools_on_a_dynamic_depth():
    g = GraphBuilder()
    x = g.input([None] * 4)
    model = g.build(g.pool("MAX_POOL_2D", x, 3, stride=2), g.pool("AVERAGE_POOL_2D", x, 3, stride=2))
    check(model, (1, 1, 1, 1), (2, 5, 6, 3), (1, 4, 7, 17))


def test_zero_padding_counts_in_a_pool():
    g = GraphBuilder()
    x = g.op("PAD", g.input([1, None, None, 4]), [[0, 0], [1, 1], [1, 1], [0, 0]])
    model = g.build(*(g.pool(name, x, 3, padding="VALID") for name in ("MAX_POOL_2D", "AVERAGE_POOL_2D")))
    check(model, (1, 1, 1, 4), (1, 4, 9, 4))


def test_l2_pool():
    g = GraphBuilder()
    x = g.input([None, None, None, 10])
    check(
        g.build(g.pool("L2_POOL_2D", x, 3, stride=2), g.pool("L2_POOL_2D", x, 2, activation="RELU6")),
        *images(10),
    )


@pytest.mark.parametrize(("size", "stride"), [((3, 3), (2, 2)), ((2, 5), (3, 1)), ((7, 6), (1, 1))])
def test_transpose_conv(size, stride):
    g = GraphBuilder()
    x, shape = g.input([None, None, None, 3]), g.input([4], "int32")
    weights, options = (
        g.weights(10, *size, 3),
        {"stride_h": stride[0], "stride_w": stride[1], "dtype": "float32"},
    )
    scaled = g.pack(g.size(x, 0), *(g.op("MUL", g.size(x, axis + 1), stride[axis]) for axis in (0, 1)), 10)
    full = g.op("ADD", scaled, [0, *(max(size[axis] - stride[axis], 0) for axis in (0, 1)), 0])
    model = g.build(
        g.op(
            "TRANSPOSE_CONV",
            scaled,
            weights,
            x,
            g.weights(10),
            padding="SAME",
            fused_activation_function="RELU",
            **options,
        ),
        g.op("TRANSPOSE_CONV", full, weights, x, padding="VALID", **options),
        g.op("TRANSPOSE_CONV", shape, weights, x, padding="SAME", **options),
    )
    cases = [[(n, h, w, 3), [n, (h - 1) * stride[0] + 1, w * stride[1], 10]] for n, h, w in IMAGES]
    check(model, *cases, rejects=[[(1, 2, 2, 3), [1, 20, 2, 10]]])


@pytest.mark.parametrize("dtype", ["float32", "int8"])
def test_large_max_pools(dtype):
    """They go by rows and then by columns."""
    g = GraphBuilder()
    x = g.input([None, None, None, 19], dtype, quantization=(0.1, 3) if dtype == "int8" else None)
    outputs = [g.pool("MAX_POOL_2D", x, 13), g.pool("MAX_POOL_2D", x, (9, 8), stride=(2, 3))]
    check(g.build(*outputs), (1, 1, 1, 19), (2, 20, 31, 19), compare=exact)
    check(g.build(g.pool("MAX_POOL_2D", x, (7, 9), padding="VALID")), (1, 7, 9, 19), (2, 12, 10, 19))


def test_conv_3d():
    g = GraphBuilder()
    x = g.input([None, None, None, None, 2])
    weights, bias = g.weights(2, 3, 2, 2, 5), g.weights(5)
    model = g.build(
        g.op("CONV_3D", x, weights, bias, stride_d=2, **get_window_options(stride=(1, 2), activation="RELU")),
        g.op("CONV_3D", x, weights, stride_d=1, dilation_d_factor=2, **get_window_options(padding="VALID")),
    )
    check(model, (1, 3, 3, 2, 2), (2, 6, 4, 7, 2))


@pytest.mark.parametrize("shape", [[None, None, None, None, 6], [2, 5, 6, 7, 6]])
def test_conv_3d_gets_the_kernels_of_two_axes(shape):
    g = GraphBuilder()
    x = g.input(shape)
    layers = [((3, 3, 3), 1, 1), ((1, 3, 3), 1, 1), ((3, 1, 1), 3, 1), ((1, 1, 1), 2, 1), ((2, 1, 2), 1, 3)]
    outputs = []
    for size, stride, dilation in layers:
        options = get_window_options() | {"stride_d": stride, "dilation_d_factor": dilation}
        outputs.append(g.op("CONV_3D", x, g.weights(*size, 6, 17, scale=0.2), **options))
    model = g.build(*outputs)
    check(model, (2, 5, 6, 7, 6), *([] if shape[0] else [(1, 1, 1, 1, 6), (3, 4, 9, 2, 6)]))
    assert all(entry.kernel for entry in tflower.inspect(model, kernels=True).kernels)


def test_conv_3d_transpose():
    g = GraphBuilder()
    x, shape, weights = g.input([None, None, None, None, 2]), g.input([5], "int32"), g.weights(3, 2, 2, 4, 2)
    results = [
        g.op(
            "CONV_3D_TRANSPOSE",
            shape,
            weights,
            x,
            *bias,
            dtype="float32",
            stride_d=2,
            **get_window_options(**window),
        )
        for bias, window in [
            ([g.weights(4)], {"stride": (1, 2)}),
            ([], {"stride": (1, 2), "dilation": (2, 3)}),
        ]
    ]
    check(g.build(*results), [(1, 1, 1, 1, 2), [1, 2, 1, 1, 4]], [(2, 3, 4, 3, 2), [2, 5, 4, 6, 4]])


@pytest.mark.parametrize(("padding", "size"), [("SAME", 2), ("VALID", 3)])
def test_mediapipe_transpose_conv_bias(padding, size):
    """Of LiteRT's kernels only XNNPACK's runs it, at stored sizes, so the builtin operator is the oracle."""

    def build(is_custom):
        g = GraphBuilder()
        x, weights, bias = g.input([1, None, None, 3]), g.weights(4, size, size, 3), g.weights(4)
        if is_custom:
            options = struct.pack("<iii", {"SAME": 1, "VALID": 2}[padding], 2, 2)
            return g.build(g.op("Convolution2DTransposeBias", x, weights, bias, custom=options))
        shape = g.op("ADD", g.op("MUL", g.shape(x), [1, 2, 2, 0]), [0, size - 2, size - 2, 4])
        options = {"padding": padding, "stride_h": 2, "stride_w": 2, "dtype": "float32"}
        return g.build(g.op("TRANSPOSE_CONV", shape, weights, x, bias, **options))

    check(build(is_custom=True), (1, 2, 2, 3), (1, 6, 10, 3), reference=build(is_custom=False))


@pytest.mark.parametrize(
    ("function", "dtype"), list(enumerate(["float32", "int32", "uint8", "float32", "bool", "bool"], 1))
)
def test_reduce_window(function, dtype):
    g = GraphBuilder()
    window = map(np.int64, ([2, 1, 18], [1, 2, 3], [2, 1, 1]))
    initial = np.array([2, 2, 9, 1, 1, 0][function - 1], dtype)
    y = g.op("REDUCE_WINDOW", g.input([None] * 3, dtype), initial, *window, reduce_function=function)
    check(g.build(y), (3, 1, 18), (5, 4, 25), (2, 3, 20))


@pytest.mark.parametrize("name", ["STABLEHLO_ADD", "MAXIMUM"])
def test_stablehlo_reduce_window(name):
    g = GraphBuilder()
    body = GraphBuilder(parent=g)
    window = {"window_dimensions": [3, 2], "window_strides": [2, 1], "window_dilations": [1, 3]}
    index = body.returns(body.op(name, body.input([]), body.input([])))
    margins = {"base_dilations": [2, 1], "padding": [1, 2, -1, 3]}
    y = g.op(
        "STABLEHLO_REDUCE_WINDOW", g.input([None, None]), 0.5, body_subgraph_index=index, **window, **margins
    )
    check(g.build(y), (1, 2), (4, 7))


def pool_and_unpool(x, size, stride):
    """MediaPipe's pair with SAME padding. LiteRT has no kernel for either."""
    counts = [-(-length // stride) for length in x.shape[1:3]]
    before = [
        max((n - 1) * stride + size - length, 0) // 2 for n, length in zip(counts, x.shape[1:3], strict=True)
    ]
    padded = np.pad(x, [(0, 0), (before[0], size), (before[1], size), (0, 0)], constant_values=-np.inf)
    windows = np.lib.stride_tricks.sliding_window_view(padded, (size, size), (1, 2))[:, ::stride, ::stride]
    cells = windows[:, : counts[0], : counts[1]].reshape(len(x), *counts, x.shape[3], -1)
    spread = np.zeros((len(x), counts[0] * size, counts[1] * size, x.shape[3]), "float32")
    for (n, i, j, c), cell in np.ndenumerate(cells.argmax(-1)):
        spread[n, i * stride + cell // size, j * stride + cell % size, c] = cells[n, i, j, c, cell]
    return [cells.max(-1), cells.argmax(-1).astype("float32") + np.float32(0.1), spread]


@pytest.mark.parametrize(("size", "stride"), [(2, 2), (3, 2)])
def test_mediapipe_s_pooling_and_unpooling(size, stride):
    g = GraphBuilder()
    options = struct.pack("<10i", 1, stride, stride, size, size, *[0] * 5)
    pooled = g.ops(
        "MaxPoolingWithArgmax2D", [g.input([None, None, None, 3])], ["float32"] * 2, custom=options
    )
    for model in for_each_route(g.build(*pooled, g.op("MaxUnpooling2D", *pooled, custom=options))):
        for shape in [(1, 1, 1, 3), (2, 6, 9, 3)]:
            x = random_array(np.random.default_rng(0), shape, "float32")
            assert_same(model(x), pool_and_unpool(x, size, stride), exact, shape)
