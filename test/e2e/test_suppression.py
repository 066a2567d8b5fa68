import numpy as np
import pytest
from flatbuffers import flexbuffers

import tflower
from oracle import assert_same, check, operator_tolerance, random_array
from routes import for_each_route
from tools.graph_builder import GraphBuilder
from tools.litert_runner import LiteRT


def make_boxes(count):
    rng = np.random.default_rng(count)
    corners = rng.random((count, 2))
    return np.concatenate([corners, corners + rng.uniform(-0.1, 0.6, (count, 2))], 1), rng.random(count)


def test_non_max_suppression():
    g = GraphBuilder()
    operands = [g.input([None, 4]), g.input([None]), g.input([], "int32"), g.input([]), g.input([])]
    model = g.build(
        *g.ops("NON_MAX_SUPPRESSION_V4", operands, ["int32", "int32"]),
        *g.ops("NON_MAX_SUPPRESSION_V5", [*operands, g.input([])], ["int32", "float32", "int32"]),
    )
    check(
        model,
        [*make_boxes(1), 1, 0.5, 0.0, 0.0],
        [*make_boxes(40), 50, 0.3, 0.2, 0.0],
        [*make_boxes(100), 12, 1.0, 0.1, 0.4],
        [*make_boxes(60), 30, 0.5, 0.3, 0.3],
        [*make_boxes(9), 4, 0.5, 2.0, 0.0],
        rejects=[[make_boxes(3)[0], np.ones(4), 2, 0.5, 0.0, 0.0]],
    )


def build_detector(g, encodings, scores, anchors, **options):
    scales = {"y_scale": 10.0, "x_scale": 9.0, "h_scale": 5.0, "w_scale": 4.0}
    defaults = {
        "max_detections": 12,
        "max_classes_per_detection": 1,
        "num_classes": 3,
        "nms_iou_threshold": 0.4,
    }
    custom = flexbuffers.Dumps(scales | defaults | options)
    return g.build(
        *g.ops("TFLite_Detection_PostProcess", [encodings, scores, anchors], ["float32"] * 4, custom=custom)
    )


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"max_classes_per_detection": 2},
        {"use_regular_nms": True},
        {"use_regular_nms": True, "detections_per_class": 2},
    ],
    ids=str,
)
def test_detection_postprocess(options):
    g = GraphBuilder()
    inputs = g.input([1, None, 4]), g.input([1, None, None]), g.input([None, 4])
    model = build_detector(g, *inputs, nms_score_threshold=0.6, **options)
    rng = np.random.default_rng(0)
    for compiled in for_each_route(model):
        for count, classes, best in [(1, 4, 1.0), (9, 3, 1.0), (200, 4, 1.0), (5, 4, 0.5)]:
            arrays = [
                rng.normal(size=(1, count, 4)),
                rng.uniform(0, best, (1, count, classes)),
                rng.uniform(0.2, 1, (count, 4)),
            ]
            arrays = [array.astype("float32") for array in arrays]
            ours, theirs = compiled(*arrays), LiteRT(model)(*arrays)
            # LiteRT leaves the rows after the last detection unwritten, and we fill them with zeros.
            used = int(theirs[3][0]) * options.get("max_classes_per_detection", 1)
            for array in theirs[:3]:
                array[:, used:] = 0
            assert_same(ours, theirs, operator_tolerance, count)
        with pytest.raises(tflower.InputError, match="2 boxes and 3 rows of scores"):
            compiled(*(np.zeros(shape, "float32") for shape in [(1, 2, 4), (1, 3, 4), (2, 4)]))


def test_quantized_detection_postprocess():
    g = GraphBuilder()
    shapes = [[1, None, 4], [1, None, 4], [None, 4]]
    scales = [(0.03, 128), (1 / 256, 0), (1 / 256, 0)]
    inputs = [
        g.input(shape, "uint8", quantization=scale) for shape, scale in zip(shapes, scales, strict=True)
    ]
    model = build_detector(g, *inputs, nms_score_threshold=0.3, use_regular_nms=True)
    for compiled in for_each_route(model):
        for count in (2, 150):
            arrays = [random_array(g.rng, [size or count for size in shape], "uint8") for shape in shapes]
            assert_same(compiled(*arrays), LiteRT(model)(*arrays), operator_tolerance, count)
