"""The custom operators that real models carry, and their options."""

import struct
from collections.abc import Callable
from typing import Any

from flatbuffers import flexbuffers

from .graph import Option

_DETECTION_OPTIONS: dict[str, Callable[[Any], Option]] = {
    **dict.fromkeys(
        ["max_detections", "max_classes_per_detection", "detections_per_class", "num_classes"],
        lambda value: max(-1, min(value.AsInt, 2**31 - 1)),
    ),
    **dict.fromkeys(
        ["nms_score_threshold", "nms_iou_threshold", "y_scale", "x_scale", "h_scale", "w_scale"],
        lambda value: value.AsFloat,
    ),
    "use_regular_nms": lambda value: value.AsBool,
}


def _read_detection_options(data: bytes) -> dict[str, Option]:
    entries = flexbuffers.GetRoot(data).AsMap
    options = {}
    for key, read in _DETECTION_OPTIONS.items():
        try:
            value = entries[key]
        except KeyError:
            continue
        if value.IsNumeric or value.IsBool:
            options[key] = read(value)
    return options


def _read_transpose_conv_options(data: bytes) -> dict[str, Option]:
    """MediaPipe stores a C struct, with a padding enum of its own."""
    padding, stride_w, stride_h = struct.unpack_from("<iii", data)
    return {"padding": {1: "SAME", 2: "VALID"}[padding], "stride_w": stride_w, "stride_h": stride_h}


# The tfl op of each, and what reads its options.
CUSTOM_OPS = {
    "TFLite_Detection_PostProcess": ("tfl.detection_postprocess", _read_detection_options),
    "Convolution2DTransposeBias": ("tfl.transpose_conv_bias", _read_transpose_conv_options),
}
