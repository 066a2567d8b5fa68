import numpy as np
import pytest

from graph_builder import GraphBuilder
from oracle import check, operator_tolerance
from routes import for_each_route


def test_fully_connected():
    g = GraphBuilder()
    x = g.input([None, None, 10])
    model = g.build(
        g.op("FULLY_CONNECTED", x, g.weights(7, 10), g.weights(7), fused_activation_function="RELU"),
        g.op("FULLY_CONNECTED", x, g.weights(33, 10), None, keep_num_dims=True),
        g.op("FULLY_CONNECTED", x, g.weights(1, 5)),
    )
    check(model, (1, 1, 10), (3, 5, 10), (2, 8, 10), (0, 3, 10))


def test_fully_connected_cuts_its_input_into_rows():
    g = GraphBuilder()
    model = g.build(g.op("FULLY_CONNECTED", g.input([None, None]), g.weights(3, 4)))
    check(model, (1, 4), (6, 2), (3, 3))


def test_fully_connected_checks_the_depth():
    g = GraphBuilder()
    model = g.build(g.op("FULLY_CONNECTED", g.input([None, None]), g.weights(3, 4), keep_num_dims=True))
    check(model, (1, 4), (6, 4), rejects=[(4, 3)], match="depth 3 and the weights 4")


def test_fully_connected_with_computed_weights():
    g = GraphBuilder()
    x, fixed, free = g.input([None, 6]), g.input([9, 6]), g.input([None, 6])
    model = g.build(g.op("FULLY_CONNECTED", x, fixed, g.weights(9)), g.op("FULLY_CONNECTED", x, free))
    check(model, [(1, 6), (9, 6), (1, 6)], [(7, 6), (9, 6), (20, 6)])


@pytest.mark.parametrize(("adj_x", "adj_y"), [(False, False), (False, True), (True, False), (True, True)])
def test_batch_matmul(adj_x, adj_y):
    g = GraphBuilder()
    x, y = g.input([None] * 4), g.input([None] * 3)

    def make_case(x_batch, y_batch, rows, depth, columns, other_depth=None):
        left, right = (rows, depth), (other_depth or depth, columns)
        return [(*x_batch, *(left[::-1] if adj_x else left)), (y_batch, *(right[::-1] if adj_y else right))]

    check(
        g.build(g.op("BATCH_MATMUL", x, y, adj_x=adj_x, adj_y=adj_y)),
        make_case((1, 1), 1, 1, 1, 1),
        make_case((2, 3), 3, 7, 5, 19),
        make_case((2, 1), 4, 13, 32, 3),
        make_case((2, 3), 1, 2, 9, 40),
        rejects=[make_case((1, 2), 3, 1, 1, 1), make_case((1, 1), 1, 2, 3, 2, other_depth=4)],
    )


def test_batch_matmul_with_constant_weights():
    g = GraphBuilder()
    x = g.input([None, None, 6])
    model = g.build(
        g.op("BATCH_MATMUL", x, g.weights(6, 11)),
        g.op("BATCH_MATMUL", x, g.weights(1, 1, 4, 6), adj_y=True),
        g.op("BATCH_MATMUL", x, g.weights(2, 6, 3)),
    )
    check(model, (1, 1, 6), (2, 9, 6))


@pytest.mark.parametrize("lengths", [[1, 512], [4, 8], [512, 2]])
def test_rfft2d(lengths):
    g = GraphBuilder()
    x, computed = g.input([None, None, None]), g.input([2], "int32")
    model = g.build(*(g.op("RFFT2D", x, item, dtype="complex64") for item in (lengths, computed)))
    check(model, [(1, 1, 1), [2, 2]], [(2, 3, 400), [8, 16]], [(1, 9, 600), [2, 128]])


def test_long_rfft2d():
    """The Fourier matrix of these lengths would take gigabytes."""
    g = GraphBuilder()
    x, computed = g.input([None, 1, None]), g.input([2], "int32")
    model = g.build(*(g.op("RFFT2D", x, item, dtype="complex64") for item in ([1, 2**16], computed)))
    rng = np.random.default_rng(0)
    check(model, [rng.uniform(-1, 1, (1, 1, 2**16)), [1, 2**16]], [(3, 1, 999), [1, 2**17]])


def test_rfft2d_of_lengths_that_litert_refuses():
    g = GraphBuilder()
    x, computed = g.input([None, None]), g.input([2], "int32")
    lengths = [[3, 400], [1, 2 * 331], [5, 300]]
    model = g.build(*(g.op("RFFT2D", x, item, dtype="complex64") for item in (*lengths[:2], computed)))
    signal = np.random.default_rng(0).uniform(-1, 1, (4, 500)).astype("float32")
    for compiled in for_each_route(model):
        for ours, shape in zip(compiled(signal, lengths[2]), lengths, strict=True):
            operator_tolerance(ours, np.fft.rfft2(signal.astype(float), shape))
