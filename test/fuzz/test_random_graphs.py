"""`--graphs N` runs more of them."""

import contextlib
import re

import numpy as np
import pytest

import oracle
import routes
import tflower
from pinning import pin
from random_graphs import RandomGraph, use_computed_sizes
from tools.litert_runner import LiteRT

# Where LiteRT goes on with memory that it never wrote, or is not its own, we stop.
UNDEFINED_IN_LITERT = "is outside an axis|cannot mirror|empty"
# LiteRT works out a depthwise multiplier anew for each size; ours is compiled in.
FIXED_AT_COMPILE_TIME = "DEPTHWISE_CONV_2D.*channels and the filter"
# By axis. They are far from the graphs' own numbers, which would otherwise leave no trace of their meaning.
EXPORTED_SIZES = [23, 61, 67, 37]
OTHER_SIZES = [[27, 65, 71, 41], [34, 64, 58, 20]]


def compare(ours, reference):
    if reference.dtype.kind != "f":
        return oracle.exact(ours, reference)
    np.testing.assert_allclose(ours, reference, rtol=0, atol=1e-4 * (1 + np.abs(reference).max(initial=0)))


def test_random_graph(seed):
    graph = RandomGraph(seed, is_quantized=seed % 4 == 3)
    for model in routes.for_each_route(graph.model, [routes.selected[-1 if seed % 3 == 2 else 0]]):
        check_graph(graph, model)


def check_graph(graph, model):
    for call in graph.calls:
        oracle.assert_same(model(*call), LiteRT(graph.model)(*call), compare, "with sizes that fit")

    for call in (graph.make_wild_call() for _ in range(3)):
        try:
            ours = model(*call)
        except tflower.InputError as error:
            if not re.search(f"{UNDEFINED_IN_LITERT}|{FIXED_AT_COMPILE_TIME}", str(error)):
                with pytest.raises((RuntimeError, ValueError)):
                    LiteRT(graph.model)(*call)
        else:
            oracle.assert_same(ours, LiteRT(graph.model)(*call), compare, "with sizes of their own")


def test_random_graph_unpinned(seed):
    """A match or a refusal. Remainders of sizes, once folded, are like any other constant."""
    graph = RandomGraph(seed, is_quantized=seed % 4 == 3, without=[use_computed_sizes])
    own, *others = (
        [
            oracle.random_array(graph.rng, [size or sizes[i] for i, size in enumerate(shape)], graph.dtype)
            for shape in graph.signatures
        ]
        for sizes in (EXPORTED_SIZES, *OTHER_SIZES)
    )
    try:
        static = pin(graph.model, own)
    except (RuntimeError, ValueError):
        pytest.skip("the graph does not run at the exported size")
    try:
        model = tflower.compile(static, input_shapes=graph.signatures, unpin=True)
    except tflower.CompileError as error:
        if re.match(r"cannot unpin .*operator \d+", str(error)):
            return
        raise

    oracle.assert_same(model(*own), LiteRT(graph.model)(*own), compare, "at the exported size")
    for call in others + graph.calls:
        with contextlib.suppress(tflower.InputError):
            oracle.assert_same(model(*call), LiteRT(graph.model)(*call), compare, oracle.get_shapes(call))
