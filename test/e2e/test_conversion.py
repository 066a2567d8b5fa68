import numpy as np
import pytest

from oracle import check, exact, random_array
from tools.graph_builder import GraphBuilder

SIZES = [(1, 1), (3, 7), (4, 16), (0, 5)]


def test_cast_between_all_types():
    types = [
        "float32",
        "float16",
        "float64",
        "int8",
        "uint8",
        "int16",
        "uint16",
        "int32",
        "uint32",
        "int64",
        "bool",
    ]
    g = GraphBuilder()
    inputs = [g.input([None], dtype) for dtype in types]
    model = g.build(*(g.op("CAST", x, dtype=dtype) for x in inputs for dtype in types if dtype != x.dtype))
    rng = np.random.default_rng(0)

    def make_case(size):
        arrays = [random_array(rng, size, dtype) for dtype in types]
        return [np.abs(array) * 9 if array.dtype.kind == "f" else array for array in arrays]

    check(model, make_case(1), make_case(37), compare=exact)


def test_cast_of_floats_rounds_towards_zero():
    g = GraphBuilder()
    x = g.input([None])
    model = g.build(*(g.op("CAST", x, dtype=dtype) for dtype in ("int8", "int32", "int64", "bool")))
    check(model, np.array([-2.9, -0.5, 0, 0.5, 1.5, 2.5, 99.99]), np.array([-127.5]))


def test_float16_weights():
    g = GraphBuilder()
    x, halves = g.input([None, None, 6]), g.input([6], "float16")
    weights = g.constant(g.rng.standard_normal((5, 6)).astype("float16"))
    y = g.op("ADD", x, g.op("DEQUANTIZE", halves, dtype="float32"))
    model = g.build(g.op("FULLY_CONNECTED", y, g.op("DEQUANTIZE", weights, dtype="float32")))
    check(model, [(1, 1, 6), (6,)], [(3, 4, 6), (6,)])


def test_complex_numbers():
    g = GraphBuilder()
    product = g.op("MUL", *(g.input([None, None], "complex64") for _ in range(2)))
    parts = [g.op(name, product, dtype="float32") for name in ("REAL", "IMAG", "COMPLEX_ABS", "CAST")]
    model = g.build(product, *parts, g.op("CAST", parts[0], dtype="complex64"))
    check(model, [(3, 7), (3, 7)], [(1, 7), (4, 7)], [(4, 1), (4, 18)], [(3, 1), (1, 9)], [(1, 1), (1, 1)])


def test_fake_quant():
    g = GraphBuilder()
    x = g.input([None, None])
    ranges = [(-1.0, 2.5, 8), (0.1, 3.0, 4), (-3.0, -0.2, 16)]
    check(
        g.build(*(g.op("FAKE_QUANT", x, min=low, max=high, num_bits=bits) for low, high, bits in ranges)),
        *SIZES,
    )


@pytest.mark.parametrize("dtype", ["float32", "int64"])
def test_bucketize(dtype):
    g = GraphBuilder()
    model = g.build(
        g.op("BUCKETIZE", g.input([None, None], dtype), dtype="int32", boundaries=[-2, 0, 0.5, 3, 50])
    )
    check(model, *SIZES, np.array([[-2, 0, 3]]))


def test_bitcast():
    g = GraphBuilder()
    x, parts = g.input([None, None]), g.input([None, 4], "uint8")
    model = g.build(
        *(g.op("BITCAST", x, dtype=dtype) for dtype in ("int32", "int16")),
        g.op("BITCAST", parts, dtype="uint32"),
    )
    check(model, [(1, 1), (1, 4)], [(3, 19), (11, 4)])
