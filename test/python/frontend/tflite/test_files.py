"""The ways in which a file stores its contents, and the ways in which it can be broken."""

import io
import re
import zipfile

import numpy as np
import pytest

import tflower
from sparse_models import build_sparse, make_dense_level, make_sparse_level
from tools.graph_builder import GraphBuilder
from tools.litert_runner import LiteRT

VALUES = np.array([1.5, -2, 4], "float32")


def build_sum():
    g = GraphBuilder()
    return g, g.op("ADD", g.input([None, 3]), g.constant(VALUES))


def get_ir(model):
    return str(tflower.import_model(model))


def get_constant(model):
    """The one constant of the imported model."""
    module = tflower.import_model(model).to_text()
    (values,) = re.findall(r"value = dense<(.*?)>", module)
    return np.array(re.findall(r"[\d.e+-]+", values), "float32")


def assert_densified_as_litert(model, count):
    (reference,) = LiteRT(model)(np.zeros((4, 6), "float32"))
    assert np.count_nonzero(reference) == count
    np.testing.assert_array_equal(get_constant(model), reference.ravel())


@pytest.mark.parametrize("vector", ["Int32Vector", "Uint16Vector", "Uint8Vector"])
def test_sparse_rows(vector):
    levels = [make_dense_level(4), make_sparse_level([0, 2, 2, 3, 5], [0, 5, 2, 1, 4], vector)]
    assert_densified_as_litert(build_sparse(5, levels), 5)


def test_sparse_blocks():
    columns = make_sparse_level([0, 1, 3], [1, 0, 1], "Int32Vector")
    levels = [make_dense_level(2), columns, make_dense_level(2), make_dense_level(3)]
    assert_densified_as_litert(build_sparse(18, levels, block_map=[0, 1]), 18)


def test_sparse_index_outside_the_shape():
    levels = [make_dense_level(4), make_sparse_level([0, 1, 1, 1, 1], [6], "Int32Vector")]
    with pytest.raises(tflower.ModelFileError, match="a sparse tensor's indices do not fit"):
        tflower.import_model(build_sparse(1, levels))


@pytest.mark.parametrize(
    ("shape", "problem"),
    [([], "do not fit its shape"), ([-2, -2], "do not fit its shape"), ([2**15, 2**15], "too large")],
)
def test_impossible_sparse_shape(shape, problem):
    with pytest.raises(tflower.ModelFileError, match=problem):
        tflower.import_model(build_sparse(1, [make_dense_level(0) for _ in shape], shape=shape))


def test_buffer_past_the_flatbuffer():
    g, y = build_sum()
    inline = g.build(y)
    buffer = g.model.buffers[1]
    buffer.data, buffer.offset, buffer.size = None, 4096, VALUES.nbytes
    model = g.build(y).ljust(4096, b"\0") + VALUES.tobytes()
    assert get_ir(model) == get_ir(inline)
    with pytest.raises(tflower.ModelFileError, match="a buffer runs past the end of the file"):
        tflower.import_model(model[:-1])


def test_appended_metadata():
    g, y = build_sum()
    stream = io.BytesIO(g.build(y))
    with zipfile.ZipFile(stream, "a") as archive:
        archive.writestr("labels.txt", "cat\ndog\n")
    assert get_ir(stream.getvalue()) == get_ir(g.build(y))


def test_truncated_file():
    g, y = build_sum()
    model = g.build(y)
    for length in range(8, len(model.rstrip(b"\0"))):
        with pytest.raises(tflower.ModelFileError, match="damaged or truncated"):
            tflower.import_model(model[:length])


def test_newer_schema_version():
    g, y = build_sum()
    g.model.version = 4
    with pytest.raises(tflower.ModelFileError, match="schema version 4"):
        tflower.import_model(g.build(y))


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("IF", {"then_subgraph_index": 0, "else_subgraph_index": 0}),
        ("WHILE", {"cond_subgraph_index": 0, "body_subgraph_index": 0}),
        ("STABLEHLO_COMPOSITE", {"decomposition_subgraph_index": 0}),
    ],
)
def test_subgraph_that_calls_itself(name, options):
    g = GraphBuilder()
    x = g.input([], "bool")
    model = g.build(g.op(name, *[x] * (2 if name == "IF" else 1), **options))
    with pytest.raises(tflower.ModelFileError, match="its subgraphs call themselves"):
        tflower.import_model(model)


def test_tensor_returned_under_two_names():
    g, y = build_sum()
    g.add_signature("serve", {}, {"first": y, "second": y})
    assert re.findall(r'tfl\.signature_name = "(\w+)"', get_ir(g.build(y, y))) == ["first", "second"]


@pytest.mark.parametrize(("dtype", "zero"), [("complex64", "(0.0"), ("bool", "false"), ("float16", "0.0")])
def test_a_variable_tensor_starts_as_zeros(dtype, zero):
    g = GraphBuilder()
    model = g.build(g.op("RESHAPE", g.tensor(dtype, [2, 3], isVariable=True), [6]))
    assert f"@state.0(dense<{zero}" in get_ir(model)
