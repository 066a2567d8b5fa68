import pytest

from oracle import check, exact
from tools.graph_builder import GraphBuilder


@pytest.mark.parametrize("dtype", ["float32", "int32", "uint8", "bool"])
def test_scatter_nd(dtype):
    g = GraphBuilder()
    indices, updates, shape = g.input([None, 2], "int32"), g.input([None, None], dtype), g.input([3], "int32")
    check(
        g.build(g.op("SCATTER_ND", indices, updates, shape, dtype=dtype)),
        [[[0, 0]], (1, 1), [1, 1, 1]],
        [[[2, 1], [0, 3], [2, 1], [1, 0], [2, 1]], (5, 9), [3, 4, 9]],
        rejects=[[[[3, 0]], (1, 2), [3, 4, 2]], [[[0, 0]], (1, 3), [3, 4, 2]]],
    )


def test_sparse_to_dense():
    g = GraphBuilder()
    indices, shape, values = g.input([None, 2], "int32"), g.input([2], "int32"), g.input([None])
    model = g.build(
        *(g.op("SPARSE_TO_DENSE", indices, shape, item, -1.0, dtype="float32") for item in (values, 7.0))
    )
    check(model, [[[0, 0]], [1, 1], (1,)], [[[2, 1], [0, 3], [2, 1]], [3, 5], (3,)], compare=exact)


@pytest.mark.parametrize("dtype", ["float32", "int32"])
def test_segment_sum(dtype):
    g = GraphBuilder()
    x, ids = g.input([None, None], dtype), g.input([None], "int32")
    check(
        g.build(g.op("NEG", g.op("SEGMENT_SUM", x, ids))),
        [(1, 1), [0]],
        [(6, 9), [0, 0, 1, 2, 2, 2]],
        rejects=[[(3, 2), [0, 1, 0]], [(3, 2), [0, 1]]],
    )


@pytest.mark.parametrize("dtype", ["float32", "int32"])
def test_unsorted_segments(dtype):
    g = GraphBuilder()
    x, ids, count = g.input([None, None], dtype), g.input([None], "int32"), g.input([], "int32")
    check(
        g.build(*(g.op(f"UNSORTED_SEGMENT_{kind}", x, ids, count) for kind in ("SUM", "PROD", "MAX", "MIN"))),
        [(1, 1), [0], 1],
        [(7, 9), [3, 0, -1, 3, 1, 0, 3], 5],
        rejects=[[(2, 2), [0, 2], 2]],
    )
