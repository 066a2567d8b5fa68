"""Times the importer and our passes on ever larger models, to show that they grow linearly."""

import time

import numpy as np

import tflower
from tools.graph_builder import GraphBuilder

STAGES = ["tfl-to-tosa-pipeline", "tosa-to-linalg-pipeline", "tflower-generate-kernels"]


def build_deep(operators: int) -> bytes:
    g = GraphBuilder()
    x = g.input([1, None, None, 8])
    for _ in range(operators // 4):
        x = g.op("ADD", x, g.op("TANH", g.depthwise(g.conv(x, 8, activation="RELU"))))
    return g.build(x)


def build_wide(operators: int) -> bytes:
    """Half of its tensors are alive at once, and all have one shape."""
    g = GraphBuilder()
    picks = [g.input([None], "int32")]
    for _ in range(operators // 2):
        picks.append(g.op("GATHER", picks[-1], picks[0]))
    total = picks.pop()
    while picks:
        total = g.op("MAXIMUM", total, picks.pop())
    return g.build(total)


def build_heavy(megabytes: int) -> bytes:
    g = GraphBuilder()
    x = g.input([None, 1580])
    for _ in range(megabytes // 10):
        x = g.op("FULLY_CONNECTED", x, g.constant(g.rng.random((1580, 1580), np.float32)), None)
    return g.build(x)


def main() -> None:
    print(f"{'seconds':<20}", "import", *STAGES, sep="  ")
    for build, size, unit in [
        (build_deep, 1_000, "deep"),
        (build_deep, 10_000, "deep"),
        (build_wide, 1_000, "wide"),
        (build_wide, 10_000, "wide"),
        (build_heavy, 100, "MB"),
        (build_heavy, 1_000, "MB"),
    ]:
        data = build(size)
        marks = [time.perf_counter()]
        module = tflower.import_model(data)
        marks.append(time.perf_counter())
        for stage in STAGES:
            tflower.PassManager.parse(f"builtin.module({stage})").run(module)
            marks.append(time.perf_counter())
        print(
            f"{size:>7,} {unit:<12}", *(f"{seconds:6.1f}" for seconds in np.diff(marks)), sep="  ", flush=True
        )


if __name__ == "__main__":
    main()
