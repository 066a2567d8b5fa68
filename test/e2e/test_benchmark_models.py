import numpy as np
import pytest

import tflower
from benchmark_models import VOCABULARY, get_model
from litert_runner import LiteRT
from oracle import assert_same, model_tolerance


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
