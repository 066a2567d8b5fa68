import pytest

from oracle import check
from tools.graph_builder import GraphBuilder

SIZES = [(1, 1), (3, 19), (0, 2)]


@pytest.mark.parametrize("dtype", ["float32", "int64"])
def test_rank_and_zeros_like(dtype):
    g = GraphBuilder()
    x = g.input([None, None], dtype)
    check(g.build(g.op("RANK", x, dtype="int32"), g.op("ZEROS_LIKE", x)), *SIZES)


@pytest.mark.parametrize("dtype", ["float32", "int32", "bool"])
def test_fill(dtype):
    g = GraphBuilder()
    sizes, value = g.input([2], "int32"), g.input([], dtype)
    model = g.build(*(g.op("FILL", sizes, item, dtype=dtype) for item in (value, g.constant(1, dtype))))
    check(model, *([list(size), ()] for size in SIZES), rejects=[[[2, -1], ()]], match="negative")


@pytest.mark.parametrize("dtype", ["int32", "int64", "float32"])
def test_range(dtype):
    g = GraphBuilder()
    step = 0.25 if dtype == "float32" else 2
    model = g.build(
        g.op("RANGE", *(g.input([], dtype) for _ in range(3))),
        g.op("RANGE", *(g.constant(value, dtype) for value in (1, 6, step))),
    )
    check(
        model, [0, 1, 1], [-3, 40, step], [9, -4, -3], [5, 5, 1], rejects=[[0, 5, 0], [0, 5, -1], [5, 0, 1]]
    )


def test_range_of_a_size():
    g = GraphBuilder()
    x = g.input([None, None], "int32")
    check(g.build(g.op("ADD", x, g.op("RANGE", 0, g.size(x, 1), 1))), *SIZES[:2])


@pytest.mark.parametrize("dtype", ["float32", "int32", "bool"])
def test_one_hot(dtype):
    g = GraphBuilder()
    indices, depth = g.input([None, None], "int32"), g.input([], "int32")
    on, off = g.constant(5, dtype), g.constant(0, dtype)
    model = g.build(
        *(g.op("ONE_HOT", indices, depth, on, off, dtype=dtype, axis=axis) for axis in (-1, 0, 1))
    )
    check(model, [[[0]], 1], [[[0, 2, -1], [11, 1, 10]], 11])


def test_broadcast_args():
    g = GraphBuilder()
    model = g.build(g.op("BROADCAST_ARGS", g.shape(g.input([None] * 3)), g.shape(g.input([None] * 2))))
    check(model, [(1, 1, 1), (1, 1)], [(2, 1, 5), (4, 1)], [(2, 3, 5), (3, 5)])
