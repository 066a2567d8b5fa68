"""NaN, infinities and the other edges: LiteRT's result, or the one that docs/accuracy.md gives."""

import numpy as np
import pytest

from oracle import check, exact
from routes import for_each_route
from tools.graph_builder import GraphBuilder, get_tensor_type
from tools.litert_runner import LiteRT

NAN, INF = np.nan, np.inf


def test_as_in_litert():
    g = GraphBuilder()
    x, y = g.input([None]), g.input([None])
    casts = [g.op("CAST", x, dtype=dtype) for dtype in ("uint8", "int32", "int64", "bool")]
    model = g.build(g.op("SIGN", x), g.op("ATAN2", x, y), g.op("MAXIMUM", y, x), *casts)
    check(model, [[NAN, INF, INF, -INF, -INF, 0], [1, INF, -INF, INF, -INF, -1]])


def test_floor_div_of_floats_whose_quotient_is_nearly_whole():
    g = GraphBuilder()
    model = g.build(g.op("FLOOR_DIV", g.input([None, 1]), g.input([None])))
    dividends = np.arange(-40, 41)[:, None] / 10
    check(model, [dividends, [0.1, -0.1, 0.3, 0.7, 0.5, -3, INF]], compare=exact, routes=["kernels", "plain"])


def test_nan_in_extremes_and_sorts():
    g = GraphBuilder()
    x = g.input([None, None])
    index = {"dtype": "int32", "output_type": get_tensor_type("int32")}
    flat = g.op("RESHAPE", x, [-1])
    expected = {
        g.op("MAXIMUM", x, 0.0): [[NAN, 1, 2], [1, NAN, 0]],
        g.op("MINIMUM", x, 0.0): [[NAN, 0, 0], [0, NAN, -2]],
        g.op("REDUCE_MAX", x, [0]): [NAN, NAN, 2],
        g.op("REDUCE_MIN", x, [1]): [NAN, NAN],
        g.op("ARG_MAX", x, 0, **index): [1, 0, 0],
        g.op("ARG_MIN", x, 1, **index): [1, 2],
        g.ops("TOPK_V2", [x, 3], [x, "int32"])[1]: [[0, 2, 1], [1, 0, 2]],
        g.ops("UNIQUE", [flat], [x, "int32"])[0]: [NAN, 1, 2, -2],
    }
    for model in for_each_route(g.build(*expected)):
        for ours, values in zip(model([[NAN, 1, 2], [1, NAN, -2]]), expected.values(), strict=True):
            exact(ours, values)


def test_subnormal_numbers_count_as_zero_on_a_cpu():
    g = GraphBuilder()
    x = g.input([None])
    for model in for_each_route(g.build(g.op("LOG", x), g.op("EQUAL", x, 0.0, dtype="bool")), ["kernels"]):
        logarithm, is_zero = model(np.float32([1e-40]))
        assert (logarithm[0], is_zero[0]) == (-INF, True)


def test_what_only_litert_refuses():
    g = GraphBuilder()
    image, x = g.input([1, None, None, 2]), g.input([None])
    data = g.build(g.conv(image, 3, 3), g.depthwise(image), g.op("FLOOR_DIV", g.constant(1.0), x))
    empty, full, zero = np.ones((1, 0, 5, 2), "f"), np.ones((1, 2, 5, 2), "f"), np.zeros(1, "f")
    for call in ([empty, zero + 1], [full, zero]):
        with pytest.raises(RuntimeError):
            LiteRT(data)(*call)
    for model in for_each_route(data):
        dense, depthwise, quotient = model(empty, zero)
        assert (dense.shape, depthwise.shape, quotient[0]) == ((1, 0, 5, 3), (1, 0, 5, 2), INF)
