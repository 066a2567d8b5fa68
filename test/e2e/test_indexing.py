import numpy as np
import pytest

from oracle import check, exact
from tools.graph_builder import GraphBuilder


@pytest.mark.parametrize(
    ("dtype", "index_type"), [("float32", "int32"), ("int64", "int64"), ("uint8", "int16"), ("bool", "int32")]
)
def test_gather(dtype, index_type):
    g = GraphBuilder()
    x, indices = g.input([None, None, None], dtype), g.input([None, None], index_type)
    check(
        g.build(
            *(g.op("GATHER", x, indices, axis=axis) for axis in (0, -1)),
            g.op("GATHER", x, indices, axis=1, batch_dims=1),
            g.op("GATHER", x, 0, axis=1),
        ),
        [(1, 1, 1), [[0]]],
        [(3, 4, 19), [[2, 0], [1, 1], [0, 2]]],
        [(2, 2, 2), (2, 0)],
        rejects=[[(2, 4, 4), [[0], [2]]], [(2, 4, 4), [[-1], [0]]], [(2, 4, 4), [[0], [30000]]]],
        match="an index is outside its axis, of size 2",
        compare=exact,
    )


@pytest.mark.parametrize(("dtype", "index_type"), [("float32", "int32"), ("int8", "int64")])
def test_gather_nd(dtype, index_type):
    g = GraphBuilder()
    x, pairs = g.input([None, None, None], dtype), g.input([None, 2], index_type)
    check(
        g.build(g.op("GATHER_ND", x, pairs), g.op("GATHER_ND", x, [[[0, 0, 0]]])),
        [(1, 1, 1), [[0, 0]]],
        [(3, 4, 19), [[2, 3], [0, 1], [2, 3]]],
        rejects=[[(3, 4, 2), [[3, 0]]], [(3, 4, 2), [[0, -1]]]],
        compare=exact,
    )


def test_embedding_lookup():
    g = GraphBuilder()
    model = g.build(g.op("EMBEDDING_LOOKUP", g.input([None], "int32"), g.weights(7, 2, 5), dtype="float32"))
    check(model, [[6]], [[0, 3, 3, 1]], rejects=[[[7]], [[-1]]], compare=exact)


def test_reverse_sequence():
    g = GraphBuilder()
    x, lengths = g.input([None, None, 3]), g.input([None], "int32")
    check(
        g.build(g.op("REVERSE_SEQUENCE", x, lengths, seq_dim=1, batch_dim=0)),
        [(1, 1, 3), [1]],
        [(3, 5, 3), [5, 0, 3]],
        rejects=[[(2, 5, 3), [6, 1]], [(2, 5, 3), [1]]],
        compare=exact,
    )


@pytest.mark.parametrize("dtype", ["float32", "int32", "bool"])
def test_dynamic_update_slice(dtype):
    g = GraphBuilder()
    x, update, starts = g.input([None, None], dtype), g.input([None, None], dtype), g.input([2], "int32")
    check(
        g.build(g.op("DYNAMIC_UPDATE_SLICE", x, update, starts), g.op("TRANSPOSE", x, [1, 0])),
        [(1, 1), (1, 1), [0, 0]],
        [(5, 9), (2, 3), [1, 4]],
        [(5, 9), (2, 9), [100, -3]],
        rejects=[[(2, 2), (3, 1), [0, 0]]],
        compare=exact,
    )


def test_gather_of_empty_slices_takes_any_index():
    g = GraphBuilder()
    x, indices = g.input([None, None]), g.input([None], "int32")
    model = g.build(g.op("GATHER", x, indices, axis=1), g.op("GATHER", x, [2], axis=1))
    check(model, [(0, 1), [5]], [(2, 3), [1]], rejects=[[(2, 3), [3]], [(2, 2), [0]]])


def test_many_checks_on_single_indices():
    """IREE merges scalar work into one dispatch, however many buffers that takes."""
    g = GraphBuilder()
    indices, table = g.input([40], "int32"), g.weights(5, 3)
    parts = g.ops("UNPACK", [indices], ["int32"] * 40, num=40)
    model = g.build(g.op("ADD_N", *(g.op("GATHER", table, part) for part in parts)))
    check(model, np.arange(40) % 5, rejects=[np.arange(40) % 5 + (np.arange(40) == 34)], match="operator 35 ")
