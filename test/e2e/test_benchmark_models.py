import numpy as np
import pytest

import tflower
from benchmark import make_inputs
from benchmark_models import VOCABULARY, get_model
from litert_runner import LiteRT
from oracle import assert_same, model_tolerance
from routes import for_each_route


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
    if not asked and name.startswith("ssd"):
        pytest.skip("it is slow; ask for it with --route vulkan")
    litert = LiteRT(get_model(name), reference=True)
    inputs = make_inputs(litert, [shape])
    for model in for_each_route(get_model(name), asked or ["vulkan"]):
        assert_same(model(*inputs), litert(*inputs), model_tolerance, shape)
