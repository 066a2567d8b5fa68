import numpy as np
import pytest

from oracle import check, exact
from tools.graph_builder import GraphBuilder, get_tensor_type


@pytest.mark.parametrize("dtype", ["bool", "float32", "int8"])
def test_where(dtype):
    g = GraphBuilder()
    model = g.build(g.op("WHERE", g.input([None, None, None], dtype), dtype="int64"))
    sparse = np.random.default_rng(0).random((3, 5, 70)) < 0.2
    check(model, np.ones((1, 1, 1)), sparse, np.zeros((2, 2, 2)), (2, 0, 3))


def test_an_empty_selection_flows_through_later_layers():
    g = GraphBuilder()
    x = g.input([None, 6])
    rows = g.op("WHERE", g.op("GREATER", g.op("REDUCE_MIN", x, [1]), 0.0, dtype="bool"), dtype="int64")
    chosen = g.op("GATHER_ND", x, rows)
    scores = g.op("SOFTMAX", g.op("FULLY_CONNECTED", chosen, g.weights(4, 6)), beta=1.0)
    model = g.build(
        scores, g.op("SUM", scores, [0]), g.op("CONCATENATION", chosen, x, axis=0), g.shape(scores)
    )
    check(model, np.ones((3, 6)), -np.ones((3, 6)), np.arange(-12, 30).reshape(7, 6))


@pytest.mark.parametrize(
    ("dtype", "index_type"), [("float32", "int32"), ("int64", "int64"), ("uint8", "int32")]
)
def test_unique(dtype, index_type):
    g = GraphBuilder()
    x = g.input([None], dtype)
    model = g.build(*g.ops("UNIQUE", [x], [x, index_type], idx_out_type=get_tensor_type(index_type)))
    check(
        model,
        (1,),
        np.array([5, 200, 5, 1, 200, 0, 0]),
        np.random.default_rng(0).integers(0, 250, 333),
        compare=exact,
    )


@pytest.mark.parametrize("dtype", ["float32", "int32", "uint8", "int64"])
def test_top_k(dtype):
    g = GraphBuilder()
    x, k = g.input([None, None], dtype), g.input([], "int32")
    model = g.build(*g.ops("TOPK_V2", [x, k], [x, "int32"]), *g.ops("TOPK_V2", [x, 1], [x, "int32"]))
    cases = [[(1, 1), 1], [(3, 100), 7], [(2, 37), 37], [(2, 1000), 200], [[[3, 1, 3, 3, 1]], 4]]
    check(model, *cases, rejects=[[(2, 3), 4]], match="of 3 elements", compare=exact)


def test_top_one_of_short_rows():
    g = GraphBuilder()
    x = g.input([12, None, None, 3])
    values, _ = g.ops("TOPK_V2", [x, 1], [x, "int32"])
    check(g.build(values), [(12, 4, 5, 3)], [(12, 8, 11, 3)], compare=exact)
