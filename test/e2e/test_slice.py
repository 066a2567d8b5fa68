import itertools

import numpy as np
import pytest

import tflower
from oracle import check, exact
from routes import for_each_route
from tools.graph_builder import GraphBuilder

CUBES = [(1, 1, 1), (3, 5, 7), (4, 6, 18), (2, 0, 3)]


def strided_slice(g, x, begin, end, strides, **masks):
    return g.op("STRIDED_SLICE", x, begin, end, strides, **masks)


def test_strided_slice_with_constant_bounds():
    g = GraphBuilder()
    x = g.input([None, None, None])
    model = g.build(
        strided_slice(g, x, [0, 1, 2], [2, 4, 100], [1, 1, 1]),
        strided_slice(g, x, [-2, -100, -3], [100, -1, -1], [1, 2, 1]),
        strided_slice(g, x, [-1, 3, 100], [-100, 0, 1], [-1, -2, -3]),
        strided_slice(g, x, [1], [3], [1]),
        strided_slice(g, x, [2, 2], [1, 2], [1, -1]),
    )
    check(model, *CUBES, compare=exact)


@pytest.mark.parametrize("shape", [[None, None, None], [3, 5, 7]])
def test_strided_slice_masks(shape):
    g = GraphBuilder()
    x = g.input(shape)
    model = g.build(
        strided_slice(g, x, [1, 1, 1], [2, 2, 2], [1, -1, 2], begin_mask=3, end_mask=6),
        strided_slice(g, x, [0, -1], [0, 0], [1, 1], ellipsis_mask=1, shrink_axis_mask=2),
        strided_slice(
            g, x, [0, 0, 0, 1], [0, 0, 0, 0], [1] * 4, new_axis_mask=5, ellipsis_mask=2, end_mask=8
        ),
        strided_slice(g, x, [0, 1, 0], [0, 3, 0], [1, 1, 1], new_axis_mask=1, begin_mask=4, end_mask=4),
        strided_slice(g, x, [0, 0], [0, 1], [1, 1], new_axis_mask=1, ellipsis_mask=1),
        strided_slice(g, x, [5, 0, -1], [0, 0, 0], [1, 1, 1], shrink_axis_mask=7, begin_mask=1),
        strided_slice(g, x, [0, 0, 0, 0], [9, 9, 9, 9], [1] * 4, new_axis_mask=2, shrink_axis_mask=3),
    )
    check(model, *(CUBES[:3] if None in shape else [(3, 5, 7)]), compare=exact)


def test_strided_slice_with_computed_bounds():
    g = GraphBuilder()
    x = g.input([None], "int64")
    begin, end, stride = (g.input([1], "int32") for _ in range(3))
    model = g.build(
        strided_slice(g, x, begin, end, stride),
        strided_slice(g, x, begin, end, stride, begin_mask=1),
        strided_slice(g, x, begin, end, stride, end_mask=1),
        strided_slice(g, x, begin, end, [1]),
        strided_slice(g, x, begin, end, [-2]),
    )
    bounds = [-20, -7, -3, -1, 0, 2, 6, 7, 20]
    cases = itertools.product([(1,), (7,)], bounds, bounds, [-3, -1, 1, 2])
    check(
        model,
        *([size, [first], [last], [step]] for size, first, last, step in cases if first != last or step > 0),
        rejects=[[(7,), [0], [3], [0]]],
        match="stride is zero",
    )


def test_strided_slice_with_offset():
    g = GraphBuilder()
    x, begin = g.input([None, None]), g.input([2], "int32")
    model = g.build(
        strided_slice(g, x, begin, [2, 3], [1, 1], offset=True),
        strided_slice(g, x, begin, [1, 3], [1, 2], offset=True),
        strided_slice(g, x, [-1, -1], [-2, -3], [-1, -1], offset=True),
    )
    check(model, [(3, 4), [0, 0]], [(4, 9), [2, 5]], [(5, 6), [-3, -4]], compare=exact)


def test_offset_past_the_end_gives_zeros_where_litert_writes_nothing():
    g = GraphBuilder()
    for model in for_each_route(g.build(strided_slice(g, g.input([None]), [3], [4], [1], offset=True))):
        assert model(np.arange(5, dtype="float32"))[0].tolist() == [3, 4, 0, 0]
        assert model(np.arange(9, dtype="float32"))[0].tolist() == [3, 4, 5, 6]


def test_shrinking_outside_the_axis_is_an_error():
    g = GraphBuilder()
    for model in for_each_route(
        g.build(strided_slice(g, g.input([None]), [4], [5], [1], shrink_axis_mask=1))
    ):
        with pytest.raises(tflower.InputError, match="index 4 is outside an axis of size 3"):
            model(np.zeros(3, "float32"))


@pytest.mark.parametrize("dtype", ["float32", "int8", "uint8", "int16", "int32", "bool"])
def test_slices_of_each_type(dtype):
    g = GraphBuilder()
    x = g.input([None, None, None], dtype)
    model = g.build(
        strided_slice(g, x, [0, 4, 1], [9, 0, 17], [1, -1, 2]), g.op("SLICE", x, [0, 0, 1], [1, -1, -1])
    )
    check(model, *CUBES[:3], compare=exact)


@pytest.mark.parametrize("index_type", ["int32", "int64"])
def test_slice_with_computed_bounds(index_type):
    g = GraphBuilder()
    x, begin, size = g.input([None, None]), g.input([2], index_type), g.input([2], index_type)
    check(
        g.build(g.op("SLICE", x, begin, size)),
        [(1, 1), [0, 0], [1, 1]],
        [(4, 9), [1, 2], [2, -1]],
        [(4, 9), [4, 3], [-1, 2]],
        rejects=[[(4, 9), [1, 2], [4, 1]], [(4, 9), [0, 0], [1, -2]]],
        match="cannot take",
    )


def test_split():
    g = GraphBuilder()
    x = g.input([None, None, 6])
    parts = g.ops("SPLIT", [1, x], [x] * 2, num_splits=2) + g.ops("SPLIT", [-1, x], [x] * 3, num_splits=3)
    check(g.build(*parts), (1, 2, 6), (3, 10, 6), rejects=[(1, 5, 6)], match="split size 5 into 2")


def test_split_v():
    g = GraphBuilder()
    x, sizes = g.input([None, None]), g.input([2], "int32")
    parts = g.ops("SPLIT_V", [x, [1, -1, 2], 0], [x] * 3, num_splits=3)
    parts += g.ops("SPLIT_V", [x, sizes, 1], [x] * 2, num_splits=2)
    check(g.build(*parts), [(3, 1), [0, 1]], [(7, 5), [2, 3]], [(4, 6), [-1, 2]], rejects=[[(4, 6), [2, 3]]])


def test_unpack():
    g = GraphBuilder()
    x = g.input([None, None, 2])
    parts = g.ops("UNPACK", [x], [x] * 3, num=3, axis=0) + g.ops("UNPACK", [x], [x] * 2, num=2, axis=-1)
    check(g.build(*parts), (3, 1, 2), (3, 9, 2), rejects=[(4, 1, 2)], compare=exact)


def test_dynamic_sizes_that_are_always_tiny():
    """IREE can prove that the tensor between the kernels always takes one cache line."""
    g = GraphBuilder()
    row = strided_slice(g, g.input([17, None]), [-1, -3], [9, 8], [1, 2], end_mask=1, shrink_axis_mask=1)
    padded = g.op("MIRROR_PAD", g.op("RELU", row), [[0, 0]], mode="SYMMETRIC")
    check(g.build(padded, row), (17, 1), (17, 3), (17, 9), compare=exact)
