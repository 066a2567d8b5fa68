import struct

import pytest

from oracle import check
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


def test_conv_3d():
    g = GraphBuilder()
    x = g.input([None, None, None, None, 2])
    weights, bias = g.weights(2, 3, 2, 2, 5), g.weights(5)
    model = g.build(
        g.op("CONV_3D", x, weights, bias, stride_d=2, **get_window_options(stride=(1, 2), activation="RELU")),
        g.op("CONV_3D", x, weights, stride_d=1, dilation_d_factor=2, **get_window_options(padding="VALID")),
    )
    check(model, (1, 3, 3, 2, 2), (2, 6, 4, 7, 2))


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
