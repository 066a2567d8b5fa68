"""What a model computes from its sizes is done on the host, and `inspect` has a formula for it."""

import numpy as np
import pytest

import size_chains
import tflower
from oracle import check, exact
from random_graphs import Chooser
from tools.graph_builder import GraphBuilder
from tools.litert_runner import LiteRT

FUNCTIONS = {name: getattr(np, name) for name in ("float32", "floor", "ceil", "rint", "sqrt")}
SHAPES = [(1, 1, 1), (3, 10, 4), (7, 2, 5)]


def check_formulas(model, shapes):
    (signature,) = tflower.inspect(model, "axbxc").signatures
    for shape in shapes:
        sizes = FUNCTIONS | dict(zip("abc", shape, strict=True))
        for summary, output in zip(signature.outputs, LiteRT(model)(np.ones(shape, "f")), strict=True):
            assert tuple(eval(str(size), sizes) for size in summary.shape) == output.shape


@pytest.mark.parametrize("first", range(0, len(size_chains.STEPS), 3))
def test_chains_of_operators(first):
    r = Chooser(first)
    x = r.g.input([None, None, None])
    vectors, filled = [], []
    for step in size_chains.STEPS[first : first + 3] * 6:
        sizes, length = size_chains.compute_sizes(r, x, 3, [step])
        vectors.append(sizes)
        filled.append(r.g.op("FILL", r.g.op("SLICE", sizes, [r.integer(0, length - 1)], [1]), 1))
    check_formulas(r.g.build(*filled), SHAPES)
    model = r.g.build(*vectors)
    module = tflower.import_model(model)
    tflower.PassManager.parse("builtin.module(tfl-to-tosa-pipeline)").run(module)
    assert "linalg." not in str(module)
    check(model, *SHAPES, compare=exact)


def test_the_reshapes_of_a_dynamic_einsum():
    g = GraphBuilder()
    x = g.input([None, None, None])
    rows = g.op("RESHAPE", x, g.op("UNSORTED_SEGMENT_PROD", g.shape(x), [0, 0, 1], 2))
    model = g.build(g.op("BATCH_MATMUL", rows, rows, adj_y=True))
    assert tflower.inspect(model, "axbxc").signatures[0].outputs[0].shape == ["a * b", "a * b"]
    check(model, *SHAPES)


@pytest.mark.parametrize("dtype", ["int32", "int64"])
def test_a_size_scaled_in_float32(dtype):
    """In float32, 10 * 0.7 is 7. With the same factor in float64 it is less."""
    g = GraphBuilder()
    x = g.input([None, None, None])
    scaled = g.op("CAST", g.op("MUL", g.op("CAST", g.shape(x), dtype="float32"), 0.7), dtype=dtype)
    model = g.build(g.op("SLICE", x, np.zeros(3, dtype), scaled))
    assert tflower.inspect(model, "axbxc").signatures[0].outputs[0].shape[1] == "int(float32(b) * 0.7)"
    check_formulas(model, SHAPES)
    check(model, *SHAPES, compare=exact)


def test_known_indices_are_still_checked():
    g = GraphBuilder()
    sizes = g.shape(g.input([None, None]))
    model = g.build(
        g.op("UNSORTED_SEGMENT_SUM", g.constant([1, 2]), sizes, 5),
        g.op("GATHER_ND", g.constant([4, 5, 6]), g.op("SLICE", sizes, [0], [1])),
    )
    check(model, (2, 4), (1, 1), rejects=[(1, 5), (3, 1)])


def test_tables_of_sizes_as_data():
    """IREE writes past the end of such a table unless it is a vector."""
    g = GraphBuilder()
    x, data = g.input([None, None, 4]), g.input([None], "int32")
    sizes = g.shape(x)
    column, table = g.op("RESHAPE", sizes, [3, 1]), g.pack(sizes, g.op("NEG", sizes), axis=1)
    outputs = [column, table, g.op("MUL", column, data), g.op("UNSORTED_SEGMENT_SUM", sizes, data, 2)]
    outputs += [g.op("CAST", table, dtype=dtype) for dtype in ("int64", "float32", "int8")]
    outputs += [g.op("GREATER", table, 2, dtype="bool"), g.op("RESHAPE", table, [1, 2, 1, 3])]
    check(g.build(*outputs), [(3, 9, 4), [0, 1, 0]], [(1, 2, 4), [1, -1, 1]])
