"""The smallest models that show faults which people have reported in other tools."""

import numpy as np
import pytest

import tflower
from oracle import check, exact
from tools.graph_builder import GraphBuilder, get_window_options


def test_upsampling_by_a_computed_size():
    """https://github.com/iree-org/iree/issues/8148"""
    g = GraphBuilder()
    x = g.input([1, None, None, 8])
    height, width = g.size(x, 1), g.size(x, 2)
    up = g.op("RESIZE_NEAREST_NEIGHBOR", x, g.pack(g.op("MUL", height, 2), g.op("MUL", width, 2)))
    crop = g.op("STRIDED_SLICE", up, [0] * 4, g.pack(0, height, width, 0), [1] * 4, begin_mask=15, end_mask=9)
    check(g.build(g.op("ADD", crop, x)), (1, 1, 1, 8), (1, 4, 7, 8))


def test_reshape_of_a_matmul_with_two_free_sizes():
    """https://github.com/iree-org/iree/issues/12048 and https://github.com/tensorflow/tensorflow/issues/48915"""
    g = GraphBuilder()
    x = g.input([None, None, 8])
    model = g.build(
        g.op("RESHAPE", g.op("BATCH_MATMUL", x, g.weights(8, 12)), g.pack(g.size(x, 0), g.size(x, 1), 3, 4))
    )
    check(model, (1, 1, 8), (3, 5, 8))


def test_two_stretched_sizes_are_refused():
    """https://github.com/tensorflow/tensorflow/issues/48915"""
    g = GraphBuilder()
    with pytest.raises(tflower.CompileError, match=r"operator 0 \(RESHAPE.*2 sizes of -1"):
        tflower.compile(g.build(g.op("RESHAPE", g.input([None, None, 4]), [-1, -1, 2, 2])))


def test_pooling_over_free_sizes():
    """https://github.com/iree-org/iree/issues/10290, 12052 there, and https://github.com/apache/tvm/pull/7885"""
    g = GraphBuilder()
    x = g.input([None, None, None, 4])
    pools = [("MAX_POOL_2D", 2), ("AVERAGE_POOL_2D", 1), ("AVERAGE_POOL_2D", 2)]
    check(g.build(*(g.pool(name, x, 3, stride=stride) for name, stride in pools)), (1, 8, 8, 4), (2, 9, 7, 4))


def test_free_batch():
    """https://github.com/iree-org/iree/issues/22493"""
    g = GraphBuilder()
    check(g.build(g.op("SUB", g.input([None, 4, 4, 8]), g.weights(1, 1, 1, 8))), (1, 4, 4, 8), (3, 4, 4, 8))


def test_reshape_target_from_an_input():
    """https://github.com/apache/tvm/pull/6208"""
    g = GraphBuilder()
    check(
        g.build(g.op("RESHAPE", g.input([2, 6]), g.input([2], "int32"))), [(2, 6), [3, 4]], [(2, 6), [-1, 2]]
    )


def test_static_size_against_a_dynamic_one():
    """https://github.com/llvm/llvm-project/issues/64000"""
    g = GraphBuilder()
    model = g.build(g.op("SUB", g.input([2, 5]), g.input([1, None])))
    check(model, [(2, 5), (1, 5)], [(2, 5), (1, 1)], rejects=[[(2, 5), (1, 3)]])


def test_slice_end_from_an_input():
    """https://github.com/tensorflow/tflite-micro/issues/867"""
    g = GraphBuilder()
    model = g.build(g.op("STRIDED_SLICE", g.input([8]), [0], g.input([1], "int32"), [1]))
    check(model, *([(8,), [end]] for end in (0, 3, 8, 20, -1)), compare=exact)


def test_upsampling_size_frozen_at_conversion():
    """https://github.com/tensorflow/tensorflow/issues/33127 and 24311 there"""
    g = GraphBuilder()
    x = g.input([1, None, None, 3])
    up = g.op("RESIZE_NEAREST_NEIGHBOR", g.pool("MAX_POOL_2D", x, 2, stride=2), [8, 8])
    model = g.build(g.op("CONCATENATION", up, x, axis=3))
    check(model, (1, 8, 8, 3), rejects=[(1, 12, 16, 3)], match=r"operator 2 \(CONCATENATION.*sizes 8 and 12")


def test_reshape_frozen_at_conversion():
    """https://github.com/tensorflow/tensorflow/issues/49183"""
    g = GraphBuilder()
    model = g.build(g.op("RESHAPE", g.input([1, 1, None]), [1, 16]))
    check(model, (1, 1, 16), rejects=[(1, 1, 32)], match=r"operator 0 \(RESHAPE.*32 elements into 16")


def test_where_with_one_argument():
    """https://github.com/tensorflow/tensorflow/issues/53231"""
    g = GraphBuilder()
    x = g.input([None])
    model = g.build(g.op("GATHER_ND", x, g.op("WHERE", g.op("GREATER", x, 0.0, dtype="bool"), dtype="int64")))
    check(model, (9,), -np.ones(4), (1,), compare=exact)


def test_non_max_suppression():
    """https://github.com/iree-org/iree/issues/7046"""
    g = GraphBuilder()
    model = g.build(
        *g.ops("NON_MAX_SUPPRESSION_V4", [g.input([None, 4]), g.input([None]), 3, 0.5, -9.0], ["int32"] * 2)
    )
    check(model, [(2, 4), (2,)], [(30, 4), (30,)])


@pytest.mark.parametrize(
    ("shape", "size"), [((1, 4, 5, 3), [8, 10]), ((1, 2, 2, 1), [3, 3]), ((1, 2, 2, 1), [10, 10])]
)
def test_resize_sampling(shape, size):
    """https://github.com/tensorflow/tensorflow/issues/62386, 33691 there, and tensorflow-onnx's pull 2130"""
    g = GraphBuilder()
    x = g.input(shape)
    flags = [{}, {"align_corners": True}, {"half_pixel_centers": True}]
    names = ["RESIZE_NEAREST_NEIGHBOR", "RESIZE_BILINEAR"]
    check(g.build(*(g.op(name, x, size, **options) for name in names for options in flags)), shape)


@pytest.mark.parametrize("length", [4, None])
def test_reversing_and_taking_the_last(length):
    """https://github.com/apache/tvm/pull/19468 and https://github.com/apache/tvm/issues/5172"""
    g = GraphBuilder()
    x = g.input([length])
    model = g.build(
        g.op("STRIDED_SLICE", x, [0], [0], [-1], begin_mask=1, end_mask=1),
        g.op("STRIDED_SLICE", x, [-1], [0], [1], shrink_axis_mask=1),
    )
    check(model, (4,), (length or 7,), compare=exact)


def test_strides_and_masks_on_static_sizes():
    """https://github.com/tensorflow/tensorflow/pull/88530 and 60939 there"""
    g = GraphBuilder()
    model = g.build(
        g.op("STRIDED_SLICE", g.input([1, 7, 3]), [0, 0, 0], [1, 7, 3], [1, 2, 1]),
        g.op(
            "STRIDED_SLICE",
            g.input([3, 4]),
            [0, 1, 0],
            [0, 3, 0],
            [1] * 3,
            new_axis_mask=1,
            begin_mask=4,
            end_mask=4,
        ),
    )
    check(model, [(1, 7, 3), (3, 4)], compare=exact)


def transpose_conv(g, shape, weights, x):
    return g.op("TRANSPOSE_CONV", shape, weights, x, dtype="float32", padding="SAME", stride_h=2, stride_w=2)


def test_transpose_conv_output_shape():
    """https://github.com/tensorflow/tensorflow/issues/57650"""
    g = GraphBuilder()
    x = g.input([1, None, None, 2])
    shape = g.pack(1, g.op("MUL", g.size(x, 1), 2), g.op("MUL", g.size(x, 2), 2), 4)
    check(g.build(transpose_conv(g, shape, g.weights(4, 3, 3, 2), x)), (1, 1, 1, 2), (1, 4, 7, 2))

    g = GraphBuilder()
    stale = g.build(transpose_conv(g, [1, 8, 6, 4], g.weights(4, 3, 3, 2), g.input([1, None, None, 2])))
    check(stale, (1, 4, 3, 2), rejects=[(1, 5, 3, 2)], match="size 8 needs an input of size 4, not 5")


def test_transpose_conv_that_is_not_square():
    """https://github.com/tensorflow/tensorflow/pull/24151 and https://github.com/apache/tvm/pull/9089"""
    g = GraphBuilder()
    check(
        g.build(transpose_conv(g, [1, 10, 12, 4], g.weights(4, 2, 5, 3), g.input([1, 5, 6, 3]))), (1, 5, 6, 3)
    )


def test_grouped_convolution():
    """https://github.com/iree-org/iree/issues/12040"""
    g = GraphBuilder()
    y = g.op(
        "CONV_2D", g.input([1, 8, 1, 64]), g.weights(64, 3, 1, 16), g.weights(64), **get_window_options()
    )
    check(g.build(y), (1, 8, 1, 64))


def test_slice_after_where():
    """https://github.com/apache/tvm/issues/6801"""
    g = GraphBuilder()
    rows = g.op("SQUEEZE", g.op("WHERE", g.input([6], "int32"), dtype="int64"), squeeze_dims=[1])
    pairs = g.op("RESHAPE", g.op("GATHER", g.weights(10, 20), rows, axis=0), [-1, 2, 10])
    y = g.op(
        "STRIDED_SLICE", pairs, [1, 0, 0], [0, 1, 0], [1] * 3, begin_mask=4, end_mask=5, shrink_axis_mask=2
    )
    check(
        g.build(y),
        *(np.array(x) for x in ([0, 1, 1, 0, 3, 0], [1] * 6, [0, 0, 7, 0, 0, 0], [0] * 6)),
        compare=exact,
    )
