"""An export at one size, unpinned, against the same network's export with free sizes."""

import collections

import numpy as np
import pytest

import tflower
from oracle import assert_same, exact, model_tolerance, random_array
from routes import for_each_route
from tools.litert_runner import LiteRT

pytest.importorskip("tensorflow")
from architectures import ARCHITECTURES

LAYERS_WITH_KERNELS = {"convolution", "depthwise convolution", "matrix product", "pool", "reduction"}


def count_kernels(data):
    entries = tflower.inspect(data, kernels=True).kernels
    return collections.Counter(
        (each.work, each.kernel) for each in entries if each.work in LAYERS_WITH_KERNELS
    )


@pytest.mark.parametrize("name", ARCHITECTURES)
def test_architecture(name):
    architecture, rng = ARCHITECTURES[name], np.random.default_rng(0)
    static, free = architecture.export(architecture.shape), architecture.export(architecture.free_shape)
    unpinned = tflower.unpin(static, architecture.free_shape).tflite
    assert count_kernels(unpinned) == count_kernels(free)

    dtype = LiteRT(free).inputs[0]["dtype"]
    own, *others = (
        rng.integers(0, 9, shape, dtype) if dtype == np.int32 else random_array(rng, shape, dtype)
        for shape in (architecture.shape, *architecture.others)
    )
    expected = [LiteRT(static)(own), *map(LiteRT(free), others)]
    # One interpreter takes all the sizes, as on a phone.
    runners = [LiteRT(unpinned), *for_each_route(unpinned)]
    if not architecture.is_quantized:
        runners.append(LiteRT(unpinned, reference=False))
    for run in runners:
        for x, outputs in zip([own, *others], expected, strict=True):
            assert_same(run(x), outputs, exact if architecture.is_quantized else model_tolerance, x.shape)
