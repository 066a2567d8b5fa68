"""Compiles a small feature pyramid with free height and width, and compares it with LiteRT."""

import sys
import time

import numpy as np

import tflower
from tools.graph_builder import GraphBuilder
from tools.litert_runner import LiteRT

SIZES = [(320, 320), (481, 643), (33, 97)]
TOLERANCE = 1e-3


def build_pyramid() -> bytes:
    g = GraphBuilder()
    x = g.input([1, None, None, 3], name="image")
    laterals = []
    for channels in (16, 32, 64):
        x = g.conv(x, channels, 3, stride=2, activation="RELU6")
        x = g.conv(g.depthwise(x, activation="RELU6"), channels)
        laterals.append(g.conv(x, 32))

    levels = [laterals.pop()]
    for lateral in reversed(laterals):
        # Twice the size, cropped to the lateral's: all of it is computed from the input's shape.
        top = levels[-1]
        doubled = g.pack(*(g.op("MUL", g.size(top, axis), 2) for axis in (1, 2)))
        top = g.op("RESIZE_NEAREST_NEIGHBOR", top, doubled)
        top = g.op("STRIDED_SLICE", top, [0, 0, 0, 0], g.shape(lateral), [1, 1, 1, 1])
        levels.append(g.op("ADD", top, lateral))
    scores = [g.op("RESHAPE", g.conv(level, 12, 3), [1, -1, 4]) for level in levels]
    return g.build(g.op("LOGISTIC", g.op("CONCATENATION", *scores, axis=1)))


def main() -> int:
    data = build_pyramid()
    start = time.perf_counter()
    model = tflower.compile(data)
    print(f"Compiled once, in {time.perf_counter() - start:.1f} s, for {model.inputs[0]}")

    litert = LiteRT(data)
    all_agree = True
    for height, width in SIZES:
        image = np.random.default_rng(0).uniform(-1, 1, (1, height, width, 3)).astype(np.float32)
        (ours,), (reference,) = model(image), litert(image)
        error = (
            np.abs(ours - reference).max() / np.abs(reference).max()
            if ours.shape == reference.shape
            else np.inf
        )
        all_agree &= bool(error <= TOLERANCE)
        verdict = "agrees with" if error <= TOLERANCE else "DIFFERS FROM"
        print(
            f"{height}x{width}: output {ours.shape} {verdict} LiteRT (largest error {error:.1e} of the peak)"
        )
    return 0 if all_agree else 1


if __name__ == "__main__":
    sys.exit(main())
