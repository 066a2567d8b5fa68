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


def test_model(model_path, request):
    """Only the default route, unless others are asked for."""
    entry = read_entry(model_path)
    if not entry.get("runs_in_litert", True):
        pytest.skip("LiteRT does not run it")
    compare = model_tolerance
    if entry.get("kind") == "dynamic-range":
        compare = functools.partial(model_tolerance, share=DYNAMIC_RANGE_SHARE)

    for model in for_each_route(model_path, request.config.getoption("--route") or ["kernels"]):
        check_model(model, model_path, compare)


def check_model(model, model_path, compare):
    data = model_path.read_bytes()
    custom = {code.customCode for code in schema.ModelT.InitFromPackedBuf(data).operatorCodes}
    # Only XNNPACK has a kernel for MediaPipe's operator.
    litert = LiteRT(data, reference=b"Convolution2DTransposeBias" not in custom)
    is_stateful = "tfl.stateful" in tflower.import_model(model_path).to_text()
    for shapes in get_sizes(model_path, litert):
        for seed in range(4 if is_stateful else 1):
            inputs = make_inputs(litert, shapes, seed)
            ours, theirs = model(*inputs), litert(*inputs)
            if b"TFLite_Detection_PostProcess" in custom:
                clear_unused_detections(theirs)
            assert_same(ours, theirs, compare, f"call {seed} at {shapes}")
            assert all(np.isfinite(array).all() for array in theirs)
