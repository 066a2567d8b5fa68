"""Arrays that stay on the GPU, and the buffers that its programs keep."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import tflower
from tflower._runtime.gpu import vulkan
from tflower._runtime.gpu.choice import choose_gpu
from tools.graph_builder import GraphBuilder


@pytest.fixture(scope="module")
def source():
    g = GraphBuilder()
    x = g.input([None, 4])
    return g.build(g.op("ADD", x, 1.0), g.op("RESHAPE", x, [-1]))


@pytest.fixture(scope="module")
def counter(source):
    return tflower.compile(source, target="vulkan")


def test_results_outlast_later_calls_and_their_model(counter):
    model, kept = counter.copy(), [[np.zeros((3, 4), "float32")]]
    for _ in range(3):
        kept.append(model.call_on_device(kept[-1][0]))
        model(np.full((3, 4), 99, "float32"))
    del model
    for count, (added, flat) in enumerate(kept[1:]):
        assert isinstance(added, tflower.DeviceArray)
        np.testing.assert_array_equal(added, np.full((3, 4), count + 1, "float32"), strict=True)
        np.testing.assert_array_equal(flat, np.full(12, count, "float32"), strict=True)


def test_any_model_takes_them(counter, source):
    added, _ = counter.call_on_device(t0=np.ones((2, 4), "float32"))
    for model in [counter, counter.copy(), tflower.compile(source)]:
        np.testing.assert_array_equal(model.call_on_device(added)[0], np.full((2, 4), 3))
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(added)), np.full((2, 4), 2))


def test_empty_ones(counter):
    added, _ = counter.call_on_device(np.ones((0, 4), "float32"))
    assert [each.shape for each in counter(added)] == [(0, 4), (0,)]


def test_they_are_checked_like_any_input(counter):
    _, flat = counter.call_on_device(np.ones((2, 4), "float32"))
    with pytest.raises(tflower.InputError, match=r"'t0' takes shape \?x4, but got 8"):
        counter(flat)
    with pytest.raises(BufferError, match="only arrays on CUDA"):
        flat.__dlpack__()


def test_calls_from_several_threads(counter):
    def count(rows):
        x = np.full((rows, 4), rows, "float32")
        for _ in range(5):
            x, _ = counter.call_on_device(x)
        return np.asarray(x).mean()

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(count, range(1, 13))) == list(range(6, 18))


def test_a_buffer_beyond_the_range_of_the_device(source, monkeypatch):
    name = choose_gpu("vulkan", {}).name
    abilities = vulkan.describe_devices()[name]
    assert 2**27 <= abilities.buffer_range < 2**31
    monkeypatch.setitem(vulkan.describe_devices(), name, abilities._replace(buffer_range=1024))
    model = tflower.compile(source, target="vulkan")
    with pytest.raises(tflower.InputError, match=r"larger buffer than this Vulkan device can bind.*65x4"):
        model(np.ones((65, 4), "float32"))
    np.testing.assert_array_equal(model(np.ones((64, 4), "float32"))[0], np.full((64, 4), 2))


def test_a_device_without_int64(monkeypatch):
    name = choose_gpu("vulkan", {}).name
    abilities = vulkan.describe_devices()[name]
    assert "shaderInt64" not in abilities.missing_features
    monkeypatch.setitem(vulkan.describe_devices(), name, abilities._replace(missing_features={"shaderInt64"}))
    g = GraphBuilder()
    x = g.input([None], "int64")
    with pytest.raises(tflower.UnsupportedError, match="lacks shaderInt64"):
        tflower.compile(g.build(g.op("MUL", x, x)), target="vulkan")(np.ones(2, "int64"))
