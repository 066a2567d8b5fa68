import numpy as np
import pytest

from oracle import check, exact, operator_tolerance
from tools.graph_builder import GraphBuilder

FLAGS = [{}, {"align_corners": True}, {"half_pixel_centers": True}]
ALL_FLAGS = [*FLAGS, {"align_corners": True, "half_pixel_centers": True}]
NAMES = ["RESIZE_NEAREST_NEIGHBOR", "RESIZE_BILINEAR"]


def test_nearest_picks_litert_s_pixel_for_every_pair_of_sizes():
    g = GraphBuilder()
    x, size = g.input([1, None, None, 1]), g.input([2], "int32")
    model = g.build(*(g.op("RESIZE_NEAREST_NEIGHBOR", x, size, **flags) for flags in ALL_FLAGS))
    cases = [
        [np.arange(old).reshape(1, old, 1, 1), [new, 1]] for old in range(1, 33) for new in range(1, 100)
    ]
    check(model, *cases, compare=exact)


@pytest.mark.parametrize("dtype", ["float32", "uint8", "int8", "int16"])
@pytest.mark.parametrize("name", NAMES)
def test_size_from_an_input(name, dtype):
    g = GraphBuilder()
    x, size = g.input([None, None, None, 9], dtype), g.input([2], "int32")

    def within_a_step(ours, reference):
        np.testing.assert_allclose(ours.astype(int), reference.astype(int), rtol=0, atol=1)

    check(
        g.build(*(g.op(name, x, size, **flags) for flags in FLAGS)),
        [(1, 1, 1, 9), [3, 4]],
        [(2, 5, 8, 9), [1, 1]],
        [(1, 4, 7, 9), [13, 3]],
        [(1, 100, 2, 9), [333, 2]],
        # LiteRT interpolates uint8 in floats.
        compare=within_a_step if (name, dtype) == ("RESIZE_BILINEAR", "uint8") else operator_tolerance,
    )


@pytest.mark.parametrize("name", NAMES)
def test_whole_factors(name):
    g = GraphBuilder()
    x = g.input([None, None, None, 3])
    sizes = [g.op("MUL", g.pack(g.size(x, 1), g.size(x, 2)), factors) for factors in ([2, 2], [1, 4], [3, 2])]
    model = g.build(*(g.op(name, x, size, **flags) for size in sizes for flags in FLAGS))
    check(model, (1, 1, 1, 3), (2, 4, 7, 3), (1, 41, 6, 3))


@pytest.mark.parametrize("name", NAMES)
def test_constant_size(name):
    g = GraphBuilder()
    x = g.input([None] * 4)
    check(
        g.build(*(g.op(name, x, [6, 5], **flags) for flags in FLAGS)),
        (1, 1, 1, 1),
        (2, 3, 10, 2),
        (1, 6, 5, 19),
    )


def test_feature_pyramid():
    g = GraphBuilder()
    lateral = g.input([None, None, None, 8])
    top = g.pool("MAX_POOL_2D", lateral, 2, stride=2)
    doubled = g.pack(g.op("MUL", g.size(top, 1), 2), g.op("MUL", g.size(top, 2), 2))
    up = g.op("RESIZE_NEAREST_NEIGHBOR", top, doubled)
    end = g.pack(0, g.size(lateral, 1), g.size(lateral, 2), 0)
    crop = g.op("STRIDED_SLICE", up, [0] * 4, end, [1] * 4, begin_mask=15, end_mask=9)
    check(g.build(g.op("ADD", crop, g.conv(lateral, 8))), (1, 1, 1, 8), (2, 7, 10, 8), (1, 16, 33, 8))
