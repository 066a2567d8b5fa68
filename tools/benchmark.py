"""Times TFLower and LiteRT with XNNPACK in turn, through their Python interfaces.

Each model is compiled once, with its sizes left dynamic. A ratio below 1 means that TFLower is faster.
"""

import argparse
import itertools
import statistics
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import benchmark_models
import tflower
from litert_runner import LiteRT

Inputs = list[NDArray[Any]]


def make_inputs(litert: LiteRT, shapes: Sequence[Sequence[int]], seed: int = 0) -> Inputs:
    rng = np.random.default_rng(seed)
    arrays = []
    for details, shape in zip(litert.inputs, shapes, strict=True):
        dtype = np.dtype(details["dtype"])
        if details["quantization"][0]:
            arrays.append(rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True))
        elif dtype.kind == "f":
            arrays.append(rng.uniform(-1, 1, shape).astype(dtype))
        else:
            arrays.append(rng.integers(0, 2 if dtype.kind == "b" else 8, shape).astype(dtype))
    return arrays


def time_in_turn(
    runners: Sequence[Callable[..., object]], calls: Sequence[Inputs], seconds: float
) -> list[float]:
    """The median time of a call for each runner. They take short turns, so a slow spell hits them all."""
    turns: list[list[float]] = [[] for _ in runners]
    repeats = 1
    deadline = time.perf_counter() + seconds
    for turn in itertools.count():
        for runner, times in zip(runners, turns, strict=True):
            # Untimed: it warms the caches, and outlasts the other runner's spinning threads.
            runner(*calls[-1])
            start = time.perf_counter()
            for inputs in list(calls) * repeats:
                runner(*inputs)
            times.append((time.perf_counter() - start) / (repeats * len(calls)))
        if turn == 0:
            repeats = max(1, round(0.08 / len(calls) / max(times[0] for times in turns)))
        if turn >= 5 and time.perf_counter() > deadline:
            break
    return [statistics.median(times[1:]) for times in turns]


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "models", nargs="*", default=list(benchmark_models.SIZES), help="benchmark models, or .tflite files"
    )
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--seconds", type=float, default=4, help="how long to time each model")
    parser.add_argument("--plain", action="store_true", help="also time the plain Linalg route")
    return parser.parse_args()


def main() -> None:
    arguments = _parse_arguments()
    print(
        f"{'model':<44}{'compile':>9}{'TFLower':>12}{'LiteRT':>12}{'ratio':>7}" + "  plain" * arguments.plain
    )
    ratios = []
    for name in arguments.models:
        is_ours = name in benchmark_models.SIZES
        data = benchmark_models.get_model(name) if is_ours else Path(name).read_bytes()
        litert = LiteRT(data, reference=False, threads=arguments.threads)
        shapes = (
            [benchmark_models.SIZES[name]] if is_ours else [details["shape"] for details in litert.inputs]
        )

        start = time.perf_counter()
        runners: list[Callable[..., object]] = [litert, tflower.compile(data, threads=arguments.threads)]
        compile_time = time.perf_counter() - start
        if arguments.plain:
            runners.append(tflower.compile(data, threads=arguments.threads, kernels=False))
        theirs, ours, *plain = time_in_turn(runners, [make_inputs(litert, shapes)], arguments.seconds)
        ratios.append(ours / theirs)
        print(
            f"{Path(name).stem:<44}{compile_time:>7.1f} s"
            f"{ours * 1e3:>9.3f} ms{theirs * 1e3:>9.3f} ms{ratios[-1]:>7.2f}"
            + "".join(f"{seconds / theirs:>7.2f}" for seconds in plain),
            flush=True,
        )
    print(f"{'geometric mean':<77}{statistics.geometric_mean(ratios):>7.2f}")


if __name__ == "__main__":
    main()
