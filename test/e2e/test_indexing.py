import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema

from oracle import assert_same, check, exact
from routes import for_each_route
from sample_models import make_array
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


def test_gather_after_an_empty_axis_takes_any_index():
    g = GraphBuilder()
    x, indices = g.input([None, None]), g.input([None], "int32")
    model = g.build(g.op("GATHER", x, indices, axis=1), g.op("GATHER", x, [2], axis=1))
    check(model, [(0, 1), [5]], [(2, 3), [1]], rejects=[[(2, 3), [3]], [(2, 2), [0]]])


def test_gather_checks_its_indices_though_a_later_axis_is_empty():
    g = GraphBuilder()
    x, indices = g.input([None, None]), g.input([None], "int32")
    for result in (g.op("GATHER", x, indices), g.op("EMBEDDING_LOOKUP", indices, x, dtype="float32")):
        check(g.build(result), [(3, 0), [2]], rejects=[[(3, 0), [3]]])


def test_many_checks_on_single_indices():
    """IREE merges scalar work into one dispatch, however many buffers that takes."""
    g = GraphBuilder()
    indices, table = g.input([40], "int32"), g.weights(5, 3)
    parts = g.ops("UNPACK", [indices], ["int32"] * 40, num=40)
    model = g.build(g.op("ADD_N", *(g.op("GATHER", table, part) for part in parts)))
    check(model, np.arange(40) % 5, rejects=[np.arange(40) % 5 + (np.arange(40) == 34)], match="operator 35 ")


@pytest.mark.parametrize("dtype", ["int32", "int64"])
def test_stablehlo_gather_moves_its_boxes_to_fit(dtype):
    g = GraphBuilder()
    x, corners = g.input([None, None, 4]), g.input([None, 2, None], dtype)

    def gather(indices, rank, **axes):
        result = g.tensor(shape=[None] * rank)
        g.add_operator("STABLEHLO_GATHER", [x, indices], [result], **axes)
        return result

    boxes = {"slice_sizes": [1, 2, 3], "collapsed_slice_dims": [0]}
    pairs = gather(corners, 4, offset_dims=[1, 3], start_index_map=[1, 0], index_vector_dim=1, **boxes)
    singles = {"offset_dims": [3, 4], "start_index_map": [2], "index_vector_dim": 3, **boxes}
    # LiteRT writes past a buffer unless the indices have the axis of their vectors.
    reference = g.build(pairs, gather(g.op("EXPAND_DIMS", corners, 3), 5, **singles))
    outputs = [pairs, gather(corners, 5, **singles)]
    # LiteRT reads outside its input for a negative index.
    few = np.random.default_rng(0).integers(0, 7, (3, 2, 5))
    check(
        g.build(*outputs), [(1, 2, 4), few[:1, :, :1]], [(5, 6, 4), few], compare=exact, reference=reference
    )
    for model in for_each_route(g.build(*outputs)):
        values = make_array(5, 6, 4)
        assert_same(model(values, -few.astype(dtype)), model(values, 0 * few.astype(dtype)), exact, "")


@pytest.mark.parametrize("combiner", range(3))
def test_sparse_embeddings(combiner):
    g = GraphBuilder()
    inputs = [g.input([None], "int32"), g.input([None, 3], "int32"), g.input([3], "int32"), g.input([None])]
    y = g.op("EMBEDDING_LOOKUP_SPARSE", *inputs, g.weights(6, 2, 3), dtype="float32", combiner=combiner)
    places = [[0, 0, 0], [0, 0, 4], [0, 2, 1], [1, 1, 0], [1, 1, 1]]
    check(
        g.build(y),
        [[3], places[:1], [1, 1, 1], (1,)],
        [[5, 0, 2, 2, 1], places, [2, 3, 5], (5,)],
        rejects=[[[6], places[:1], [1, 1, 1], (1,)]],
    )


@pytest.mark.parametrize("values", [np.float32([[1, 2], [3, 4], [5, 6], [7, 8]]), np.int32([9, 8, 7, 6])])
def test_hashtable_lookup(values):
    g = GraphBuilder()
    found = g.ops(
        "HASHTABLE_LOOKUP", [g.input([None], "int32"), [-7, 0, 3, 900], values], [values.dtype, "uint8"]
    )
    check(g.build(*found), [[3]], [[-8, -7, 1, 900, 901, 0]], compare=exact)


def test_a_hash_table_with_integer_keys():
    """LiteRT's own tables all have strings on one side."""
    g = GraphBuilder()
    init, types = GraphBuilder(parent=g), schema.TensorType

    def open_table(owner):
        handle = owner.tensor(shape=[1], type=types.RESOURCE)
        owner.add_operator(
            "HASHTABLE", [], [handle], table_id=4, key_dtype=types.INT64, value_dtype=types.INT64
        )
        return handle

    init.add_operator(
        "HASHTABLE_IMPORT", [open_table(init), np.int64([9, -2, 2**40]), np.int64([1, 2, 3])], []
    )
    g.add_operator("CALL_ONCE", [], [], init_subgraph_index=init.returns())
    table = open_table(g)
    found = g.op("HASHTABLE_FIND", table, g.input([None, None], "int64"), np.int64([-1]), dtype="int64")
    for model in for_each_route(g.build(found, g.op("HASHTABLE_SIZE", table, dtype="int64"))):
        assert [x.tolist() for x in model([[9]])] == [[[1]], [3]]
        assert model([[2**40, 0], [-2, 2**41]])[0].tolist() == [[3, -1], [2, -1]]
