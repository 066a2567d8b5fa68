"""Compares each model in the folder given by `--models` with LiteRT.

A `manifest.json` there may list, for each `file`, the `sizes` of its inputs and whether it `runs_in_litert`.
"""

import functools

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema

import tflower
from oracle import assert_same, model_tolerance
from routes import for_each_route
from tools.bench.benchmark import get_sizes, make_inputs, read_entry
from tools.litert_runner import LiteRT

DYNAMIC_RANGE_SHARE = 0.03


def clear_unused_detections(theirs):
    """LiteRT leaves the rows after the last detection unwritten."""
    count = next(int(array[0]) for array in theirs if array.shape == (1,))
    rows = next(array.shape[1] for array in theirs if array.ndim == 3 and array.shape[2] == 4)
    for array in theirs:
        if array.shape in ((1, rows), (1, rows, 4)):
            array[:, count:] = 0


def assert_within_dynamic_range(ours, references, defaults):
    for mine, reference, default in zip(ours, references, defaults, strict=True):
        slack = 2 * np.abs(default - reference).max() / np.abs(reference).max()
        model_tolerance(mine, reference, DYNAMIC_RANGE_SHARE + slack)


def test_model(model_path, request):
    """Only the default route, unless others are asked for."""
    entry = read_entry(model_path)
    if not entry.get("runs_in_litert", True):
        pytest.skip("LiteRT does not run it")
    for model in for_each_route(model_path, request.config.getoption("--route") or ["kernels"]):
        check_model(model, model_path, entry)


def check_model(model, model_path, entry):
    data = model_path.read_bytes()
    custom = {code.customCode for code in schema.ModelT.InitFromPackedBuf(data).operatorCodes}
    # Only XNNPACK has a kernel for MediaPipe's operator.
    litert = LiteRT(data, reference=b"Convolution2DTransposeBias" not in custom)
    defaults = LiteRT(data, reference=False)
    is_stateful = "tfl.stateful" in tflower.import_model(model_path).to_text()
    for shapes in get_sizes(model_path, litert):
        for seed in range(30 if entry.get("kind") == "dynamic-range" else 4 if is_stateful else 1):
            inputs = make_inputs(litert, shapes, seed)
            ours, theirs = model(*inputs), litert(*inputs)
            if b"TFLite_Detection_PostProcess" in custom:
                clear_unused_detections(theirs)
            if entry.get("kind") == "dynamic-range":
                assert_within_dynamic_range(ours, theirs, defaults(*inputs))
            else:
                assert_same(ours, theirs, model_tolerance, f"call {seed} at {shapes}")
            assert all(np.isfinite(array).all() for array in theirs)


def test_unpinned_model(model_path):
    """An image model is refused, or takes a batch of larger images, each of which gets its own result."""
    data, entry = model_path.read_bytes(), read_entry(model_path)
    if not entry.get("runs_in_litert", True):
        pytest.skip("LiteRT does not run it")
    litert = LiteRT(data, reference=b"Convolution2DTransposeBias" not in data)
    shapes = [details["shape"].tolist() for details in litert.inputs]
    if len(shapes[0]) != 4 or shapes[0][3] > 6:
        pytest.skip("it takes no image")
    images = [shape[1:3] == shapes[0][1:3] for shape in shapes]
    free = [
        ["n", "h", "w", s[3]] if is_image else ["n", *s[1:]]
        for s, is_image in zip(shapes, images, strict=True)
    ]
    try:
        unpinned = tflower.unpin(model_path, free)
    except tflower.CompileError as error:
        pytest.skip(str(error))

    model = tflower.compile(unpinned.tflite)
    share = DYNAMIC_RANGE_SHARE if entry.get("kind") == "dynamic-range" else 1e-3
    compare = functools.partial(model_tolerance, share=share)
    inputs = make_inputs(litert, shapes)
    assert_same(model(*inputs), litert(*inputs), compare, "at the exported size")

    larger = [
        [1, s[1] * 2, s[2] * 3, s[3]] if is_image else s for s, is_image in zip(shapes, images, strict=True)
    ]
    items = [make_inputs(litert, larger, seed) for seed in range(2)]
    resized = LiteRT(unpinned.tflite, reference=b"Convolution2DTransposeBias" not in data)
    singly = [np.concatenate(parts) for parts in zip(*(resized(*item) for item in items), strict=True)]
    batch = [np.concatenate(parts) for parts in zip(*items, strict=True)]
    assert_same(resized(*batch), singly, compare, "LiteRT, in a batch")
    # Scores that differ by a rounding may be sorted either way, so their indices are left out.
    pairs = [pair for pair in zip(model(*batch), singly, strict=True) if pair[1].dtype != np.int32]
    assert_same(*zip(*pairs, strict=True), compare, "in a batch")
