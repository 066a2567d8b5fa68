"""Times the operators that could be quadratic, at a usual size and at ten times that, beside LiteRT."""

import argparse
from collections.abc import Callable
from typing import Any

import numpy as np
from flatbuffers import flexbuffers

import tflower
from tools.bench.benchmark import compare
from tools.graph_builder import GraphBuilder, get_tensor_type

# A model, its usual size, and what makes its inputs for a size.
Case = tuple[bytes, int, Callable[[int], list[Any]]]

_RNG = np.random.default_rng(0)


def _floats(*shape: int) -> Any:
    return _RNG.random(shape, np.float32)


def _integers(count: int, below: int) -> Any:
    return _RNG.integers(0, below, count, np.int32)


def _boxes(count: int) -> Any:
    corners = _floats(count, 2)
    return np.concatenate([corners, corners + _floats(count, 2) / 4], 1)


def build_top_k(k: int | None) -> Case:
    g = GraphBuilder()
    x = g.input([None])
    model = g.build(*g.ops("TOPK_V2", [x, k or g.size(x, 0)], [x, "int32"]))
    return model, 50_000, lambda n: [_floats(n)]


def build_unique() -> Case:
    g = GraphBuilder()
    x = g.input([None], "int32")
    results = g.ops("UNIQUE", [x], [x, "int32"], idx_out_type=get_tensor_type("int32"))
    return g.build(*results), 50_000, lambda n: [_integers(n, n)]


def build_cumsum() -> Case:
    g = GraphBuilder()
    return g.build(g.op("CUMSUM", g.input([None]), 0)), 100_000, lambda n: [_floats(n)]


def build_where() -> Case:
    g = GraphBuilder()
    model = g.build(g.op("WHERE", g.input([None], "bool"), dtype="int64"))
    return model, 100_000, lambda n: [_floats(n) < 0.5]


def build_scatter() -> Case:
    g = GraphBuilder()
    indices, updates = g.input([None, 1], "int32"), g.input([None, 8])
    model = g.build(g.op("SCATTER_ND", indices, updates, g.shape(updates), dtype="float32"))
    return model, 20_000, lambda n: [_integers(n, n)[:, None], _floats(n, 8)]


def build_segments() -> Case:
    g = GraphBuilder()
    x, ids = g.input([None, 8]), g.input([None], "int32")
    model = g.build(g.op("UNSORTED_SEGMENT_SUM", x, ids, g.size(x, 0)))
    return model, 20_000, lambda n: [_floats(n, 8), _integers(n, n)]


def build_suppression() -> Case:
    g = GraphBuilder()
    operands = [g.input([None, 4]), g.input([None]), 100, 0.5, 0.05, 0.0]
    model = g.build(*g.ops("NON_MAX_SUPPRESSION_V5", operands, ["int32", "float32", "int32"]))
    return model, 10_000, lambda n: [_boxes(n), _floats(n)]


def build_detector() -> Case:
    g = GraphBuilder()
    options = {"max_detections": 100, "max_classes_per_detection": 1, "num_classes": 20}
    thresholds = {"use_regular_nms": True, "nms_iou_threshold": 0.5, "nms_score_threshold": 0.9}
    custom = flexbuffers.Dumps(options | thresholds | {f"{axis}_scale": 5.0 for axis in "yxhw"})
    operands = [g.input([1, None, 4]), g.input([1, None, 21]), g.input([None, 4])]
    model = g.build(*g.ops("TFLite_Detection_PostProcess", operands, ["float32"] * 4, custom=custom))
    return model, 2_000, lambda n: [_floats(1, n, 4), _floats(1, n, 21), _floats(n, 4)]


def build_fourier() -> Case:
    """The transform's length is a power of two, so ten times the size is a length of 16 times."""
    g = GraphBuilder()
    model = g.build(g.op("RFFT2D", g.input([1, None]), g.input([2], "int32"), dtype="complex64"))
    return model, 16_384, lambda n: [_floats(1, n), np.array([1, 1 << (n - 1).bit_length()], np.int32)]


CASES: dict[str, Callable[[], Case]] = {
    "TOPK_V2, 10": lambda: build_top_k(10),
    "TOPK_V2, all": lambda: build_top_k(None),
    "UNIQUE": build_unique,
    "CUMSUM": build_cumsum,
    "WHERE": build_where,
    "SCATTER_ND": build_scatter,
    "UNSORTED_SEGMENT_SUM": build_segments,
    "NON_MAX_SUPPRESSION_V5": build_suppression,
    "Detection": build_detector,
    "RFFT2D": build_fourier,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES))
    print("| Operator | Size | Time at 10× | LiteRT's | Memory at 10× | Over LiteRT's time |")
    print("| --- " * 6 + "|")
    for name in parser.parse_args().cases:
        data, size, make = CASES[name]()
        model, small, large = tflower.compile(data), [make(size)], [make(10 * size)]
        ours, theirs = (compare((each, large), (each, small), 1) for each in (model, data))
        figures = (ours.time, theirs.time, ours.memory, compare((model, small), (data, small), 1).time)
        print(f"| {name} | {size:,} |", *(f"{figure:.1f} |" for figure in figures), flush=True)


if __name__ == "__main__":
    main()
