"""Kernels that need more sizes than a device can pass as arguments."""

import numpy as np
import pytest

from oracle import check
from routes import for_each_route
from tools.graph_builder import GraphBuilder


@pytest.fixture
def routes(request):
    """The plain route has no way round the limit."""
    asked = request.config.getoption("--route") or ["kernels", "vulkan"]
    return [route for route in asked if route != "plain"] or pytest.skip("it needs kernels")


def build_difference(rank):
    g = GraphBuilder()
    return g.build(g.op("SUB", g.input([None] * rank), g.input([None] * rank)))


def test_a_broadcast_along_eight_dynamic_axes(routes):
    stretched = [(2, 1, 1, 2, 1, 3, 1, 2), (1, 4, 1, 2, 2, 3, 1, 1)]
    check(build_difference(8), stretched, [(1,) * 7 + (19,), (3, 1, 2, 1, 1, 1, 2, 19)], routes=routes)


def test_a_broadcast_at_the_highest_rank(routes):
    """LiteRT aborts at this rank."""
    a, b = np.float32([[1], [2]]).reshape(2, *[1] * 31), np.float32([10, 20, 30]).reshape(*[1] * 31, 3)
    for model in for_each_route(build_difference(32), routes):
        np.testing.assert_array_equal(model(a, b)[0], a - b, strict=True)


def test_a_sum_of_many_computed_slices(routes):
    g = GraphBuilder()
    x = g.input([None] * 4)
    parts = [g.op("SLICE", x, g.input([4], "int32"), [2, 1, 2, 3]) for _ in range(8)]
    begins = np.random.default_rng(0).integers(0, 3, (8, 4))
    check(
        g.build(g.op("ADD_N", *parts)), [(4, 3, 4, 5), *begins], [(5, 7, 6, 9), *begins[::-1]], routes=routes
    )
