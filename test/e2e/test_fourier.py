import numpy as np
import pytest

from oracle import check, operator_tolerance
from routes import for_each_route
from tools.graph_builder import GraphBuilder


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
