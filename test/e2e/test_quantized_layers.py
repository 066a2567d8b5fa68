"""Integer results have to have the same bits as the reference kernels'."""

import numpy as np
import pytest

import tflower
from oracle import check, random_array
from quantized import TYPES, parameters
from routes import for_each_route
from tools.graph_builder import GraphBuilder, get_tensor_type, get_window_options

IMAGES = [(1, 1, 1), (2, 9, 7), (1, 5, 38)]


def start(dtype, shape):
    g = GraphBuilder()
    return g, g.input(shape, dtype, quantization=parameters(dtype, 0.02, -19))


def images(depth):
    return [(*size, depth) for size in IMAGES]


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("depth", [3, 20])
def test_convolutions(dtype, depth):
    """Also https://github.com/iree-org/iree/issues/10291 and https://github.com/tensorflow/tensorflow/issues/99072"""
    g, x = start(dtype, [None, None, None, depth])

    def layer(name, shape, per_channel=True, **window):
        operands = g.quantized_parameters(x, shape, 0 if name == "CONV_2D" else 3, per_channel)
        options = get_window_options(**window) | (
            {} if name == "CONV_2D" else {"depth_multiplier": shape[3] // depth}
        )
        return g.op(name, x, *operands, quantization=parameters(dtype, 0.017, 12), **options)

    model = g.build(
        layer("CONV_2D", (32, 1, 1, depth), activation="RELU6"),
        layer("CONV_2D", (19, 3, 3, depth), stride=2),
        layer("CONV_2D", (5, 2, 3, depth), per_channel=False, dilation=2, activation="RELU"),
        layer("CONV_2D", (12, 3, 1, depth // 2 if depth == 20 else depth)),
        layer("DEPTHWISE_CONV_2D", (1, 3, 3, depth), activation="RELU6"),
        layer("DEPTHWISE_CONV_2D", (1, 3, 2, depth * 2), stride=2),
    )
    check(model, *images(depth))


@pytest.mark.parametrize("activation", ["NONE", "RELU"])
def test_every_sum_is_rounded_twice(activation):
    """Factors that are powers of two make ties, and each range of factors has its own formula."""
    g = GraphBuilder()
    x = g.input([1, 1, None, 1], "int8", quantization=(1, 0))

    def layer(factors):
        scales = np.resize(np.float32(factors), 32)
        weights = g.constant(np.arange(1, 33, dtype="int8").reshape(32, 1, 1, 1), quantization=(scales, 0, 0))
        bias = np.where(scales < 1e-6, 2**31 - 5000, np.arange(32)).astype("int32")
        bias = g.constant(bias, quantization=(scales, 0))
        options = get_window_options(activation=activation)
        return g.op("CONV_2D", x, weights, bias, quantization=(1, -100), **options)

    model = g.build(layer([0.125, 0.2499, 2**-5, 0.03, 2**-24, 2**-31, 1e-9]), layer([0.25, 0.3, 2**-4]))
    check(model, [np.arange(-128, 128, dtype="int8").reshape(1, 1, -1, 1)], (1, 1, 3, 1))


def test_each_sum_near_a_step_of_the_result():
    """The inputs give every sum from -16,000 to 16,000, and the biases spread that over a layer's range."""
    g = GraphBuilder()
    x = g.input([1, None, None, 2], "int8", quantization=(1, 0))

    def layer(exponent, activation, zero):
        scales = np.float32(2.0**exponent * g.rng.uniform(0.25, 1, 48))
        values = np.resize(np.int8([1, 127]), (48, 1, 1, 2))
        bias = np.int32((g.rng.uniform(-128, 127, 48) - zero) / scales)
        operands = g.constant(values, quantization=(scales, 0, 0)), g.constant(bias, quantization=(scales, 0))
        options = get_window_options(activation=activation)
        return g.op("CONV_2D", x, *operands, quantization=(1, zero), **options)

    kinds = [(-1, "NONE", 0), (-7, "NONE", 40), (-7, "RELU", -128), (-13, "NONE", 127), (-20, "RELU", -128)]
    kinds += [(-3, "RELU", 5), (-6, "RELU6", 0), (-8, "NONE", -128), (-9, "NONE", 3), (-10, "RELU", -128)]
    pairs = np.moveaxis(np.mgrid[-128:128, -128:128], 0, -1)[None].astype("int8")
    check(g.build(*(layer(*kind) for kind in kinds)), [pairs], (1, 1, 3, 2))


@pytest.mark.parametrize("dtype", TYPES)
def test_transpose_conv(dtype):
    g, x = start(dtype, [None, None, None, 5])
    weights, bias = g.quantized_parameters(x, (9, 3, 3, 5), 0)
    shape = g.op("ADD", g.op("MUL", g.shape(x), [1, 2, 2, 0]), [0, 0, 0, 9])
    options = {"padding": "SAME", "stride_h": 2, "stride_w": 2, "fused_activation_function": "RELU"}
    y = g.op(
        "TRANSPOSE_CONV",
        shape,
        weights,
        x,
        bias,
        dtype=dtype,
        quantization=parameters(dtype, 0.017, -50),
        **options,
    )
    check(g.build(y), *images(5))


@pytest.mark.parametrize("bias_type", [None, "int32", "int64"])
@pytest.mark.parametrize("has_bias", [False, True])
def test_the_width_of_int16_sums(bias_type, has_bias):
    """32-bit sums are rounded in another way than 64-bit ones. The bias or an option chooses them."""
    g, x = start("int16", [None, None, None, 5])
    weights, bias = g.quantized_parameters(x, (9, 3, 3, 5), 0)
    small = g.constant(random_array(g.rng, (9,), bias_type or "int64"), quantization=bias.quantization)
    bias = small if has_bias else None
    options = {"dtype": "int16", "quantization": parameters("int16", 0.017, 0)}
    if bias_type:
        options["quantized_bias_type"] = get_tensor_type(bias_type)
    shape = g.op("ADD", g.op("MUL", g.shape(x), [1, 2, 2, 0]), [0, 0, 0, 9])
    operands = [shape, weights, x, bias][: 3 + has_bias]
    matrix = g.constant(random_array(g.rng, (9, 5), "int8") | 1, quantization=weights.quantization)
    model = g.build(
        g.op("TRANSPOSE_CONV", *operands, padding="SAME", stride_h=2, stride_w=2, **options),
        g.op("FULLY_CONNECTED", x, matrix, bias, **options),
        g.op("CONV_2D", x, weights, small, **get_window_options(), **options),
    )
    check(model, *images(5))


def test_fully_connected_with_int16_weights():
    g, x = start("int16", [None, 12])
    weights = g.constant(random_array(g.rng, (7, 12), "int16"), quantization=(1e-5, 0))
    bias = g.constant(random_array(g.rng, (7,), "int64") * 10**6, quantization=(x.quantization[0] * 1e-5, 0))
    results = [g.op("FULLY_CONNECTED", x, weights, each, quantization=(2e-4, 0)) for each in (bias, None)]
    check(g.build(*results), (1, 12), (300, 12))


@pytest.mark.parametrize("dtype", ["int8", "int16"])
def test_factors_above_one(dtype):
    g = GraphBuilder()
    x = g.input([1, 1, None, 1], dtype, quantization=(1, 0))
    scales = np.float32([0.7, 1, 1.5, 3.9, 40, 300, 5000])
    weights = g.constant(np.ones((7, 1, 1, 1), "int8"), quantization=(scales, 0, 0))
    bias = g.constant(np.zeros(7, "int64" if dtype == "int16" else "int32"), quantization=(scales, 0))
    model = g.build(g.op("CONV_2D", x, weights, bias, quantization=(1, 0), **get_window_options()))
    check(model, [np.arange(-128, 128).reshape(1, 1, -1, 1)], (1, 1, 3, 1))


def test_sums_saturate_where_the_reference_overflows():
    g = GraphBuilder()
    x = g.input([1, 1, None, 1], "int8", quantization=(1, 0))
    weights = g.constant(np.full((2, 1, 1, 1), 127, "int8"), quantization=([0.001, 1e6], 0, 0))
    y = g.op("CONV_2D", x, weights, g.constant([0, 0]), quantization=(1, 0), **get_window_options())
    for model in for_each_route(g.build(y)):
        (result,) = model(np.int8([-128, -20, 0, 20, 127]).reshape(1, 1, 5, 1))
        assert result[0, 0].T.tolist() == [[-16, -3, 0, 3, 16], [-128, -128, 0, 127, 127]]


@pytest.mark.parametrize("dtype", TYPES)
def test_fully_connected(dtype):
    g, x = start(dtype, [None, 37])
    results = [
        g.op(
            "FULLY_CONNECTED",
            x,
            *g.quantized_parameters(x, (50, 37), 0, per_channel)[:count],
            quantization=parameters(dtype, 0.017, 12),
        )
        for per_channel in (False, True)
        for count in (1, 2)
    ]
    check(g.build(*results), (1, 37), (700, 37))


@pytest.mark.parametrize("dtype", ["int8", "int16"])
def test_batch_matmul(dtype):
    g, x = start(dtype, [None, None, 12])
    y = g.input([None, None, 12], dtype, quantization=parameters(dtype, 0.013, 8))
    weights = g.constant(random_array(g.rng, (12, 9), dtype), quantization=parameters(dtype, 0.004, 0))
    target = parameters(dtype, 0.09, -3)
    model = g.build(
        g.op("BATCH_MATMUL", x, y, adj_y=True, quantization=target),
        g.op("BATCH_MATMUL", x, weights, quantization=target),
    )
    check(model, [(1, 1, 12), (1, 1, 12)], [(3, 17, 12), (3, 40, 12)])


@pytest.mark.parametrize("dtype", TYPES)
def test_pools_and_resizes(dtype):
    g, x = start(dtype, [None, None, None, 10])
    doubled = g.op("MUL", g.pack(g.size(x, 1), g.size(x, 2)), 2)
    model = g.build(
        *(
            g.pool(name, x, size, stride=2, activation=fused)
            for name in ("MAX_POOL_2D", "AVERAGE_POOL_2D")
            for size, fused in [(3, "NONE"), (2, "RELU")]
        ),
        g.op("RESIZE_NEAREST_NEIGHBOR", x, doubled),
        g.op("RESIZE_BILINEAR", x, doubled, half_pixel_centers=True),
    )
    check(model, *images(10))


@pytest.mark.parametrize("dtype", TYPES)
def test_reductions(dtype):
    g, x = start(dtype, [None, None, None, 10])
    other = parameters(dtype, 0.031, 6)
    model = g.build(
        *(
            g.op(name, x, axes, keep_dims=True, quantization=target)
            for name in ("MEAN", "SUM")
            for axes in ([1, 2], [-1])
            for target in (other, None)
        ),
        *(g.op(name, x, [2]) for name in ("REDUCE_MAX", "REDUCE_MIN")),
    )
    check(model, *images(10))


@pytest.mark.parametrize("dtype", TYPES)
def test_softmax(dtype):
    """Also https://github.com/iree-org/iree/issues/8151"""
    g = GraphBuilder()
    inputs = [
        g.input([None, None], dtype, quantization=parameters(dtype, scale, 4)) for scale in (0.011, 0.23)
    ]
    target = (2**-15, 0) if dtype == "int16" else parameters(dtype, 1 / 256, -128)
    results = [
        g.op("SOFTMAX", x, beta=beta, quantization=target) for x, beta in zip(inputs, (1.0, 0.7), strict=True)
    ]
    if dtype != "int16":
        results.append(g.op("SOFTMAX", inputs[0], beta=1.0, dtype="int16", quantization=(2**-16, -32768)))
        results += [g.op("LOG_SOFTMAX", x, quantization=parameters(dtype, 1 / 16, 127)) for x in inputs]
        results.append(g.op("L2_NORMALIZATION", inputs[0], quantization=parameters(dtype, 1 / 128, 0)))
    check(g.build(*results), *([size, size] for size in [(1, 1), (1, 10), (500, 3), (60, 91)]))


@pytest.mark.parametrize("dtype", TYPES)
def test_moving_elements(dtype):
    g, x = start(dtype, [None, None, None, 4])
    model = g.build(
        g.op("PAD", x, [[0, 0], [1, 2], [0, 1], [0, 0]]),
        g.op("SPACE_TO_BATCH_ND", x, [1, 1], [[1, 0], [0, 2]]),
        g.op("CONCATENATION", x, x, axis=2),
        g.op("RESHAPE", g.op("TRANSPOSE", x, [0, 3, 1, 2]), [-1, 2]),
        g.op("GATHER", x, [3, 0], axis=3),
        g.op("STRIDED_SLICE", x, [0, 0, 0], [0, 0, 0], [1, -1, 2], begin_mask=7, end_mask=7),
        *g.ops("SPLIT", [3, x], [x, x], num_splits=2),
        *g.ops("TOPK_V2", [x, 2], [x, "int32"]),
    )
    check(model, *images(4))


def test_concatenation_of_different_scales():
    g, x = start("uint8", [None, 2])
    y = g.input([None, 3], "uint8", quantization=(0.037, 90))
    check(
        g.build(g.op("CONCATENATION", x, y, axis=1, quantization=(0.03, 101))),
        [(1, 2), (1, 3)],
        [(300, 2), (300, 3)],
    )


def test_a_float_input_gets_told_how_to_quantise():
    g, x = start("uint8", [None])
    model = tflower.compile(g.build(g.op("RELU", x, quantization=(0.5, 7))))
    assert [(info.dtype, info.scale, info.zero_point) for info in (*model.inputs, *model.outputs)] == [
        (np.uint8, np.float32(0.02), 109),
        (np.uint8, 0.5, 7),
    ]
    with pytest.raises(tflower.InputError, match=r"np.clip\(np.round\(x / 0.0199999996\) \+ 109, 0, 255\)"):
        model(np.zeros(3, "float32"))


@pytest.mark.parametrize("dtype", ["int8", "int16"])
def test_product(dtype):
    g = GraphBuilder()
    x = g.input([None, None, 3], dtype, quantization=parameters(dtype, 0.012, 5))
    output = parameters(dtype, 0.004, -9)
    products = [g.op("REDUCE_PROD", x, axes, quantization=output) for axes in ([1], [2, 0], [2])]
    check(g.build(*products), (1, 1, 3), (2, 2, 3), (1, 5, 3), (3, 7, 3), (40, 3, 3))


def test_the_product_of_nothing_is_one():
    g, x = start("int8", [None])
    model = g.build(g.op("REDUCE_PROD", x, [0], quantization=(0.02, -9)))
    assert tflower.compile(model)(np.empty(0, "int8")) == [50 - 9]


def test_a_fully_connected_layer_with_one_result():
    g, x = start("int8", [1, 40])
    y = g.op("FULLY_CONNECTED", x, *g.quantized_parameters(x, (1, 40), 0), quantization=(0.05, 3))
    check(g.build(y), (1, 40))
