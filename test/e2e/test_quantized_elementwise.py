"""Each operator gets every value of its type, or every pair, and has to give the same bits."""

import numpy as np
import pytest

import tflower
from oracle import check, exact
from quantized import TYPES, parameters
from routes import for_each_route
from tools.graph_builder import GraphBuilder

COMPARISONS = ["EQUAL", "NOT_EQUAL", "GREATER", "GREATER_EQUAL", "LESS", "LESS_EQUAL"]


def every_value(dtype):
    return np.arange(np.iinfo(dtype).min, np.iinfo(dtype).max + 1)


def every_pair(dtype):
    """For int16, 256 values across the range."""
    values = every_value(dtype)[:: 257 if dtype == "int16" else 1]
    return [values[:, None], values[None, :]]


@pytest.mark.parametrize(
    ("names", "dtype"),
    [
        ("RELU RELU6 RELU_N1_TO_1 RELU_0_TO_1 HARD_SWISH ABS EXP ELU GELU LOG", "int8"),
        ("RELU RELU6 RELU_N1_TO_1 RELU_0_TO_1 HARD_SWISH GELU", "uint8"),
        ("RELU RELU6 ABS EXP LOG", "int16"),
    ],
)
def test_unary(names, dtype):
    g = GraphBuilder()
    x = g.input([None], dtype, quantization=parameters(dtype, 0.031, -11))
    # With the last, the ratio of the scales puts some values next to a tie.
    targets = [parameters(dtype, 0.021, -90), parameters(dtype, 0.11, 7), parameters(dtype, 0.04, -128)]
    model = g.build(*(g.op(name, x, quantization=target) for name in names.split() for target in targets))
    check(model, every_value(dtype), (3,))


@pytest.mark.parametrize("dtype", TYPES)
def test_logistic_and_tanh(dtype):
    g = GraphBuilder()
    inputs = [
        g.input([None], dtype, quantization=parameters(dtype, scale, 9))
        for scale in (0.083, 1 / 16, 1 / 8, 0.004)
    ]
    targets = {"LOGISTIC": parameters(dtype, 1 / 256, -128), "TANH": parameters(dtype, 1 / 128, 0)}
    if dtype == "int16":
        targets["LOGISTIC"] = targets["TANH"]
    model = g.build(*(g.op(name, x, quantization=target) for x in inputs for name, target in targets.items()))
    check(model, [every_value(dtype)] * 4, [(3,)] * 4)


@pytest.mark.parametrize("dtype", ["int8", "int16"])
def test_roots(dtype):
    g = GraphBuilder()
    source = parameters(dtype, 0.031, -120)
    x = g.input([None], dtype, quantization=source)
    model = g.build(
        *(g.op(name, x, quantization=parameters(dtype, 0.023, -128)) for name in ("RSQRT", "SQRT"))
    )
    valid = every_value(dtype)[every_value(dtype) >= source[1]]
    check(model, valid, valid[:3], rejects=[np.array([5, source[1] - 1])], match="negative")


@pytest.mark.parametrize("dtype", TYPES)
def test_leaky_relu(dtype):
    g = GraphBuilder()
    x = g.input([None], dtype, quantization=parameters(dtype, 0.05, 13))
    model = g.build(
        *(
            g.op("LEAKY_RELU", x, alpha=alpha, quantization=parameters(dtype, 0.03, -70))
            for alpha in (0.2, 1.7, -0.4)
        )
    )
    check(model, every_value(dtype), (3,))


@pytest.mark.parametrize(
    ("names", "dtype"),
    [("ADD SUB MUL SQUARED_DIFFERENCE", "int8"), ("ADD SUB MUL", "uint8"), ("ADD SUB MUL", "int16")],
)
def test_binary(names, dtype):
    """Also https://github.com/tensorflow/tensorflow/pull/59859"""
    g = GraphBuilder()
    a = g.input([None, None], dtype, quantization=parameters(dtype, 0.031, -17))
    b = g.input([None, None], dtype, quantization=parameters(dtype, 0.019, 40))
    results = [g.op(name, a, b, quantization=parameters(dtype, 0.057, 5)) for name in names.split()]
    fused = g.op("ADD", a, b, fused_activation_function="RELU6", quantization=parameters(dtype, 0.04, -60))
    check(g.build(*results, fused), every_pair(dtype), [(3, 5), (3, 5)])


@pytest.mark.parametrize("dtype", ["int8", "uint8"])
def test_sums_of_bytes_at_many_scales(dtype):
    """Most become one shift. Round scales have ties, and the last one leaves too few bits for it."""
    rng = np.random.default_rng(0)
    scales = [*np.exp(rng.uniform(-5, -2, (8, 3))), (0.5, 0.25, 1), (0.1, 0.1, 0.1), (0.3, 1e-4, 0.31)]
    scales += [(0.9, 0.7, 1e-3), (1e-3, 2e-3, 9), (0.9, 0.8, 1e-4)]
    g = GraphBuilder()
    results = []
    for position, three in enumerate(scales):
        zeros = rng.choice([-128, -40, 0, 3, 127], 3)
        first, second, target = (parameters(dtype, s, int(z)) for s, z in zip(three, zeros, strict=True))
        a, b = (g.input([None, None], dtype, quantization=each) for each in (first, second))
        activation = ("NONE", "RELU", "RELU_N1_TO_1")[position % 3]
        results.append(g.op("ADD", a, b, fused_activation_function=activation, quantization=target))
        results.append(g.op("SUB", a, b, quantization=target))
        results += [g.op(name, a, quantization=target) for name in ("QUANTIZE", "RELU")]
    check(g.build(*results), every_pair(dtype) * len(scales), [(3, 5)] * 2 * len(scales), compare=exact)


def test_int16_sums_with_scales_that_are_powers_of_two():
    g = GraphBuilder()
    a, b = (g.input([None, None], "int16", quantization=(scale, 0)) for scale in (2**-12, 2**-15))
    results = [
        g.op(name, a, b, pot_scale_int16=shifts) for name in ("ADD", "SUB") for shifts in (True, False)
    ]
    check(g.build(*results), list(np.broadcast_arrays(*every_pair("int16"))), [(3, 5), (3, 5)])


@pytest.mark.parametrize("dtype", ["int8", "uint8"])
def test_div(dtype):
    g = GraphBuilder()
    divisor = parameters(dtype, 0.02, 3)
    a, b = (
        g.input([None, None], dtype, quantization=parameters(dtype, 0.03, -17)),
        g.input([None, None], dtype, quantization=divisor),
    )
    left, right = every_pair(dtype)
    model = g.build(g.op("DIV", a, b, quantization=parameters(dtype, 0.05, 5)))
    right = right[:, right[0] != divisor[1]]
    # For the smallest dividends LiteRT shifts by more than 31 bits, and what it returns is noise.
    is_tiny = np.abs(left[:, 0] - parameters(dtype, 0.03, -17)[1] + 0.5) < 4
    check(model, [left[~is_tiny], right], [left[:3], right[:, :1]])

    (tiny,) = tflower.compile(model)(left[is_tiny].astype(dtype), right.astype(dtype))
    real = 0.03 * (left[is_tiny] - parameters(dtype, 0.03, -17)[1]) / (0.02 * (right - divisor[1]))
    np.testing.assert_allclose(tiny, real / 0.05 + parameters(dtype, 0.05, 5)[1], rtol=0, atol=0.51)


@pytest.mark.parametrize("dtype", ["int8", "uint8"])
def test_comparisons_extremes_and_prelu(dtype):
    g = GraphBuilder()
    first = parameters(dtype, 0.031, -17)
    a, b, c = (
        g.input([None, None], dtype, quantization=item)
        for item in (first, parameters(dtype, 0.019, 40), first)
    )
    model = g.build(
        *(g.op(name, a, b, dtype="bool") for name in COMPARISONS),
        *(g.op(name, a, c) for name in ("MAXIMUM", "MINIMUM")),
        g.op("PRELU", a, b, quantization=parameters(dtype, 0.04, 5)),
    )
    left, right = every_pair(dtype)
    check(model, [left + 0 * right, right, right], [(3, 5)] * 3)


def test_int16_div_and_prelu():
    g = GraphBuilder()
    a, b = (g.input([None, None], "int16", quantization=(scale, 0)) for scale in (3e-4, 1e-4))
    slopes = g.input([None, None], "int8", quantization=(0.011, 9))
    model = g.build(
        *(g.op(name, a, y, quantization=(4e-4, 0)) for name, y in [("DIV", b), ("PRELU", slopes)])
    )
    left, right = every_pair("int16")
    check(model, [left + 0 * right, right, every_pair("int8")[1]], [(3, 5), [[7000]], (1, 5)])


def build_comparisons(dtype, scales):
    g = GraphBuilder()
    a, b = (g.input([None, None], dtype, quantization=(scale, 0)) for scale in scales)
    return g.build(*(g.op(name, a, b, dtype="bool") for name in COMPARISONS))


@pytest.mark.parametrize(("dtype", "scales"), [("int16", (3e-4, 1e-4)), ("int8", (0.9, 0.004))])
def test_comparisons_across_scales(dtype, scales):
    check(build_comparisons(dtype, scales), every_pair(dtype), [(3, 5), (3, 5)])


def test_comparisons_with_scales_above_one():
    """LiteRT then shifts by a negative amount."""
    a, b = every_pair("int8")
    for model in for_each_route(build_comparisons("int8", (40, 3))):
        for name, ours in zip(COMPARISONS, model(a.astype("int8"), b.astype("int8")), strict=True):
            exact(ours, getattr(np, name.lower())(40 * a, 3 * b))


@pytest.mark.parametrize("dtype", TYPES)
def test_quantize_and_dequantize(dtype):
    g = GraphBuilder()
    x, real = g.input([None], dtype, quantization=parameters(dtype, 0.047, -11)), g.input([None])
    targets = ["int8", "int16", "int32"] if dtype == "int16" else TYPES
    others = [
        (other, (0.0003, 0) if other == "int32" else parameters(other, scale, zero))
        for other in targets
        for scale, zero in [(0.047, -11), (0.06, 20)]
    ]
    model = g.build(
        g.op("DEQUANTIZE", x, dtype="float32"),
        g.op("CAST", x, dtype="float32"),
        *(
            g.op("QUANTIZE", real, dtype=dtype, quantization=parameters(dtype, scale, 3))
            for scale in (0.5, 0.013)
        ),
        *(g.op("QUANTIZE", x, dtype=other, quantization=target) for other, target in others),
    )
    check(model, [every_value(dtype), np.arange(-400, 400) / 4], [(3,), (1000,)])


@pytest.mark.parametrize("dtype", ["int8", "uint8"])
def test_functions_of_one_value(dtype):
    """Several operators that become one table, and some that another reader keeps apart."""
    g = GraphBuilder()
    x = g.input([None], dtype, quantization=parameters(dtype, 0.06, -9))

    def op(name, *operands, scale=0.04, zero=-100, **options):
        return g.op(name, *operands, quantization=parameters(dtype, scale, zero), **options)

    def number(value):
        return g.constant([np.iinfo(dtype).max], dtype, quantization=parameters(dtype, value / 255, -128))

    swish = op("MUL", x, op("LOGISTIC", x, scale=1 / 256, zero=-128))
    gate = op("ADD", x, number(3), scale=6 / 255, zero=-128, fused_activation_function="RELU6")
    hard_swish = op("MUL", op("MUL", gate, number(1 / 6), scale=1 / 255, zero=-128), x)
    floats = g.op("DEQUANTIZE", x, dtype="float32", quantization=None)
    island = op("QUANTIZE", g.op("MUL", g.op("ABS", floats), floats), dtype=dtype, scale=0.5, zero=3)
    shared = op("TANH", swish, scale=1 / 128, zero=0)
    model = g.build(hard_swish, island, shared, op("ADD", op("MUL", shared, shared), swish))
    check(model, every_value(dtype), (1,), (77,), compare=exact)
