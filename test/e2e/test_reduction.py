import numpy as np
import pytest

from oracle import check
from tools.graph_builder import GraphBuilder, get_tensor_type

CUBES = [(1, 1, 1), (3, 5, 2), (2, 2, 19)]


@pytest.mark.parametrize(
    ("names", "dtype"),
    [
        ("SUM MEAN REDUCE_MAX REDUCE_MIN", "float32"),
        ("SUM MEAN REDUCE_MAX REDUCE_MIN", "int32"),
        ("SUM MEAN REDUCE_MAX", "int64"),
        ("REDUCE_MAX REDUCE_MIN", "uint8"),
        ("REDUCE_ANY REDUCE_ALL", "bool"),
    ],
)
def test_reductions(names, dtype):
    g = GraphBuilder()
    x = g.input([None, None, None], dtype)
    variants = [([-1], True), ([0, 1, 1], False), ([0, 1, 2], False)]
    check(
        g.build(*(g.op(name, x, axes, keep_dims=keep) for name in names.split() for axes, keep in variants)),
        *CUBES,
    )


@pytest.mark.parametrize("dtype", ["float32", "int32"])
def test_product(dtype):
    g = GraphBuilder()
    x = g.input([None, None], dtype)
    check(
        g.build(g.op("REDUCE_PROD", x, [0]), g.op("REDUCE_PROD", x, 1, keep_dims=True)),
        (1, 1),
        (3, 4),
        (0, 2),
    )


def test_reducing_nothing():
    g = GraphBuilder()
    x = g.input([None, None])
    results = [g.op(name, x, [1]) for name in ("SUM", "MEAN", "REDUCE_MAX", "REDUCE_MIN")]
    check(g.build(*results, g.op("SUM", x, [])), (3, 0), (0, 3), (2, 2))


def test_global_mean():
    g = GraphBuilder()
    x = g.input([None, None, None, 20])
    model = g.build(g.op("MUL", x, g.op("LOGISTIC", g.op("MEAN", x, [1, 2], keep_dims=True))))
    check(model, (1, 1, 1, 20), (2, 7, 4, 20), (1, 30, 30, 20))


@pytest.mark.parametrize("depth", [None, 1, 3, 21])
def test_softmax(depth):
    g = GraphBuilder()
    x = g.input([None, None, depth])
    large = g.op("MUL", x, 100.0)
    model = g.build(
        g.op("SOFTMAX", x, beta=0.5), g.op("SOFTMAX", large, beta=1.0), g.op("LOG_SOFTMAX", large)
    )
    check(model, *((rows, columns, depth or size) for rows, columns, size in CUBES))


@pytest.mark.parametrize("dtype", ["float32", "int32", "uint8", "int8", "bool"])
def test_arg_max_and_min(dtype):
    g = GraphBuilder()
    x = g.input([None, None, None], dtype)
    variants = [(-1, "int32"), (1, "int64")]
    results = [
        g.op(name, x, axis, dtype=index, output_type=get_tensor_type(index))
        for name in ("ARG_MAX", "ARG_MIN")
        for axis, index in variants
    ]
    check(g.build(*results), *CUBES, np.array([[[1, 0, 1, 0], [1, 0, 1, 0]]]))


@pytest.mark.parametrize("dtype", ["float32", "int8"])
def test_arg_max_takes_the_first_of_equals_in_any_lane(dtype):
    g = GraphBuilder()
    lengths = (3, 16, 21, 150)
    inputs = [g.input([None, length], dtype) for length in lengths]
    results = [
        g.op("ARG_MAX", x, axis, dtype="int64", output_type=get_tensor_type("int64"))
        for x in inputs
        for axis in (0, 1)
    ]
    rng = np.random.default_rng(0)
    cases = [
        [rng.integers(-n, 0, (rows, n)).clip(-128).astype(dtype) for n in lengths] for rows in (1, 17, 70)
    ]
    check(g.build(*results), *cases)


@pytest.mark.parametrize("dtype", ["float32", "int64"])
def test_cumsum(dtype):
    g = GraphBuilder()
    x = g.input([None, None, None], dtype)
    variants = [(2, False, False), (-2, True, False), (0, False, True), (-1, True, True)]
    model = g.build(*(g.op("CUMSUM", x, axis, exclusive=skip, reverse=back) for axis, skip, back in variants))
    check(model, *CUBES, (1, 2, 300))


def test_normalizations():
    g = GraphBuilder()
    x = g.input([None] * 4)
    local = g.op("LOCAL_RESPONSE_NORMALIZATION", x, radius=2, bias=1.5, alpha=0.1, beta=0.75)
    check(g.build(g.op("L2_NORMALIZATION", x), local), (1, 1, 1, 1), (2, 3, 2, 19), np.zeros((1, 1, 1, 3)))


def test_arg_max_of_one_element():
    g = GraphBuilder()
    x = g.input([None, None, 2, 1, 5])
    index = g.op("ARG_MAX", x, 3, dtype="int32", output_type=get_tensor_type("int32"))
    check(g.build(g.op("CAST", index, dtype="float32")), (1, 1, 2, 1, 5), (3, 2, 2, 1, 5))


@pytest.mark.parametrize("dtype", ["float32", "int32"])
def test_sum_of_a_fill_and_of_a_broadcast(dtype):
    g = GraphBuilder()
    x, column = g.input([None, None], dtype), g.input([None, 1], dtype)
    filled = g.op("FILL", g.shape(x), np.array(3, dtype), dtype=dtype)
    spread = g.op("BROADCAST_TO", column, g.shape(x))
    model = g.build(*(g.op("SUM", each, [1]) for each in (filled, g.op("ADD", spread, filled))))
    check(model, [(2, 6), (2, 1)], [(3, 1), (3, 1)], [(1, 37), (1, 1)])


@pytest.mark.parametrize("keep_dims", [False, True])
def test_axes_that_the_model_computes(keep_dims):
    g = GraphBuilder()
    x, axes = g.input([None, 3, None]), g.input([2], "int32")
    rounded = g.op("QUANTIZE", x, dtype="int8", quantization=(0.05, 3))
    outputs = [g.op(name, x, axes, keep_dims=keep_dims) for name in ("SUM", "MEAN", "REDUCE_MAX")]
    outputs.append(g.op("SUM", rounded, axes, keep_dims=keep_dims, quantization=(0.4, -2)))
    cases = [
        [(1, 3, 1), [0, 1]],
        [(2, 3, 5), [-1, 0]],
        [(4, 3, 2), [1, 2]],
        *[[(2, 3, 2), [1, 1]]] * keep_dims,
    ]
    check(g.build(*outputs), *cases, rejects=[[(2, 3, 2), [0, 3]]])
