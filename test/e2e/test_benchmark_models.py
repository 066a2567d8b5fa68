import collections

import numpy as np
import pytest

import tflower
from oracle import assert_same, model_tolerance
from routes import for_each_route
from tools.bench.benchmark import make_inputs
from tools.bench.models import VOCABULARY, get_model
from tools.litert_runner import LiteRT


@pytest.mark.parametrize("name", ["ssd", "unet"])
def test_image_models(name):
    model, litert = tflower.compile(get_model(name)), LiteRT(get_model(name))
    for size in [(320, 320), (481, 643), (97, 211), (33, 33)]:
        image = np.random.default_rng(0).uniform(-1, 1, (1, *size, 3)).astype("float32")
        assert_same(model(image), litert(image), model_tolerance, size)


def test_encoder():
    model, litert = tflower.compile(get_model("encoder")), LiteRT(get_model("encoder"))
    for size in [(1, 128), (3, 37), (1, 1)]:
        tokens = np.random.default_rng(0).integers(0, VOCABULARY, size, "int32")
        assert_same(model(tokens), litert(tokens), model_tolerance, size)


def test_quantized_ssd():
    model, litert = tflower.compile(get_model("ssd_int8")), LiteRT(get_model("ssd_int8"))
    for size in [(320, 320), (481, 643)]:
        image = np.random.default_rng(0).integers(-128, 128, (1, *size, 3), "int8")
        assert_same(model(image), litert(image), model_tolerance, size)


@pytest.mark.parametrize(
    ("name", "shape"),
    [("ssd", (1, 67, 45, 3)), ("ssd_int8", (1, 67, 45, 3)), ("unet", (1, 21, 30, 3)), ("encoder", (2, 5))],
)
def test_on_a_gpu(name, shape, request):
    asked = [route for route in request.config.getoption("--route") or [] if route in ("vulkan", "cuda")]
    if not asked and name != "encoder":
        pytest.skip("it is slow; ask for it with --route vulkan")
    litert = LiteRT(get_model(name), reference=True)
    inputs = make_inputs(litert, [shape])
    for model in for_each_route(get_model(name), asked or ["vulkan"]):
        assert_same(model(*inputs), litert(*inputs), model_tolerance, shape)


@pytest.mark.parametrize("cpu", ["x86-64-v3", "cascadelake"])
@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("ssd", {"chain": 92, "matmul": 20, "depthwise": 11}),
        ("ssd_int8", {"chain": 36, "matmul": 48, "depthwise": 39}),
        ("unet", {"convolution": 1, "winograd": 13, "pool": 3, "matmul": 1, "normalize": 2}),
        # The loops check the tokens against the vocabulary.
        ("encoder", {"matmul": 36, "attention": 18, "normalize": 36, "transpose": 6, "map": 18, "loops": 1}),
    ],
)
def test_the_kernels_of_the_heavy_layers(name, expected, cpu):
    flags = ["--iree-llvmcpu-target-triple=x86_64-linux-gnu", f"--iree-llvmcpu-target-cpu={cpu}"]
    entries = tflower.inspect(get_model(name), kernels=True, iree_flags=flags).kernels
    assert collections.Counter(entry.kernel for entry in entries if entry.work != "map") == expected
