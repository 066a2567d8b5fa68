"""Times TFLower and LiteRT with XNNPACK in turn, through their Python interfaces.

Each model is compiled once, with its sizes left dynamic. A ratio below 1 means that TFLower is faster.
"""

import argparse
import itertools
import json
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import benchmark_models
import tflower
from benchmark_report import Row, count_flops, format_table, measure_peak, plot
from litert_runner import LiteRT
from tflower._workbench import stopwatch
from tflower._worker import Worker

Inputs = list[NDArray[Any]]

# The changing sizes, as shares of the quoted one.
SCALES = [(1, 1), (0.8, 1.1), (1.15, 0.9), (0.7, 0.75), (1.05, 1.2), (0.9, 0.6)]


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


def read_entry(path: Path) -> dict[str, Any]:
    """What a `manifest.json` beside the model says about it."""
    manifest = path.with_name("manifest.json")
    entries = json.loads(manifest.read_text()) if manifest.exists() else []
    return next((entry for entry in entries if entry["file"] == path.name), {})


def get_sizes(path: Path, litert: LiteRT) -> list[list[list[int]]]:
    """The input shapes of some calls: the manifest's `sizes`, or else the stored ones."""
    return read_entry(path).get("sizes") or [[details["shape"].tolist() for details in litert.inputs]]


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


def scale(shape: Sequence[int], rows: float, columns: float) -> list[list[int]]:
    """An image's height and width, or a sequence's length, times these factors."""
    if len(shape) == 2:
        return [[shape[0], round(shape[1] * rows * columns)]]
    return [[shape[0], round(shape[1] * rows), round(shape[2] * columns), shape[3]]]


def measure_memory(model: tflower.Model | bytes, inputs: Inputs) -> float:
    """How much a new process grows by loading a model and calling it."""
    with Worker() as worker:
        if isinstance(model, bytes):
            worker.call(stopwatch.load_litert, model, 1, [inputs])
        else:
            worker.call(stopwatch.load_tflower, model._artifact, "the model", 1, [inputs])
        worker.call(stopwatch.time_calls, [0, 0], 0)
        return worker.call(stopwatch.get_added_memory) or float("nan")


def measure(name: str, arguments: argparse.Namespace, peak: float) -> Row | None:
    """None for a file that LiteRT runs too quickly to count."""
    shape = benchmark_models.SIZES.get(name)
    data = benchmark_models.get_model(name) if shape else Path(name).read_bytes()
    litert = LiteRT(data, reference=False)
    inputs = make_inputs(litert, [shape] if shape else get_sizes(Path(name), litert)[0])
    if time_in_turn([litert], [inputs], 0)[0] < arguments.at_least / 1000:
        return None

    row: Row = {"Model": Path(name).stem}
    with tempfile.TemporaryDirectory() as folder:
        path, start = Path(folder, "model.vmfb"), time.perf_counter()
        tflower.compile(data).save(path)
        row["Compile, s"], start = time.perf_counter() - start, time.perf_counter()
        models = {1: tflower.load(path, 1)}
        row["Load, ms"] = (time.perf_counter() - start) * 1000
        models |= {threads: tflower.load(path, threads) for threads in arguments.threads}

    for threads in arguments.threads:
        runners: list[Callable[..., object]] = [
            LiteRT(data, reference=False, threads=threads),
            models[threads],
        ]
        theirs, ours = time_in_turn(runners, [inputs], arguments.seconds)
        row[f"{threads} thread{'s' * (threads > 1)}"] = ours / theirs
        if shape and threads == 1:
            row["FMA peak, %"] = 100 * count_flops(data, inputs) / ours / peak
    if arguments.plain:
        plain = tflower.compile(data, threads=1, kernels=False)
        theirs, ours = time_in_turn([litert, plain], [inputs], 0)
        row["Plain Linalg"] = ours / theirs
    if shape:
        calls = [make_inputs(litert, scale(shape, *factors)) for factors in SCALES]
        theirs, ours = time_in_turn([litert, models[1]], calls, arguments.seconds)
        row["Changing sizes"] = ours / theirs
        memory = measure_memory(models[1], inputs)
        row["Memory"] = memory / measure_memory(data, inputs)
        if len(shape) == 4:
            large = make_inputs(litert, scale(shape, 2.5, 4))
            runs = [lambda: models[1](*inputs), lambda: models[1](*large)]
            before, after = time_in_turn(runs, [[]], arguments.seconds)
            row["Time at 10× pixels"] = after / before
            row["Memory at 10× pixels"] = measure_memory(models[1], large) / memory
    return row


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "models", nargs="*", default=list(benchmark_models.SIZES), help="benchmark models, or .tflite files"
    )
    parser.add_argument("--threads", type=int, action="append", help="repeat it for several; default: 1")
    parser.add_argument("--seconds", type=float, default=4, help="how long to time each figure")
    parser.add_argument("--plain", action="store_true", help="also time the plain Linalg route")
    parser.add_argument(
        "--at-least", type=float, default=0, metavar="MS", help="skip what LiteRT runs faster"
    )
    parser.add_argument("--plot", type=Path, metavar="FILE.svg", help="also draw the ratios")
    arguments = parser.parse_args()
    arguments.threads = arguments.threads or [1]
    return arguments


def main() -> None:
    arguments, peak = _parse_arguments(), measure_peak()
    print(f"One core's FMA peak: {peak / 1e9:.0f} GFLOP/s", file=sys.stderr)
    rows = []
    for name in arguments.models:
        try:
            if row := measure(name, arguments, peak):
                rows.append(row)
                print(format_table([row]).splitlines()[2], file=sys.stderr)
        except (RuntimeError, ValueError) as error:
            print(f"LiteRT does not run {name}: {str(error)[:80]}", file=sys.stderr)
    print(format_table(rows))
    if arguments.plot:
        arguments.plot.write_text(plot(rows))


if __name__ == "__main__":
    main()
