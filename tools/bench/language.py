"""Times a language model from litert-torch beside LiteRT's `CompiledModel`, with the cache in its buffers.

A ratio below 1 means that TFLower is faster, or smaller.
"""

import argparse
import math
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import tflower
from tflower._frontend.tflite.reader import read_model
from tflower._workbench.stopwatch import read_memory
from tflower._workbench.worker import Worker
from tools.bench.compiling import measure_compile
from tools.bench.report import measure_peak

STATE = "kv_cache_*"
POSITION = 200
TURNS = 6

_calls: dict[str, Callable[[], object]] = {}


def make_inputs(shapes: dict[str, Any]) -> dict[str, Any]:
    """A prompt at the start, or one token at `POSITION`."""
    count = shapes["input_pos"][0]
    positions = np.arange(count, dtype=np.int32) + (POSITION if count == 1 else 0)
    inputs = {"input_pos": positions, "tokens": (positions + 1000).reshape(shapes["tokens"])}
    if "mask" in shapes:
        is_visible = np.arange(shapes["mask"][-1]) <= positions[:, None]
        inputs["mask"] = np.where(is_visible, 0, -1e30).astype(np.float32).reshape(shapes["mask"])
    return inputs


def load_tflower(path: Path, threads: int) -> None:
    for key, entry in tflower.load(path, threads).signatures.items():
        inputs = make_inputs({str(info.signature_name): info.shape for info in entry.inputs})
        _calls[key] = lambda entry=entry, inputs=inputs: entry(inputs)  # type: ignore[misc]


def load_litert(path: Path, threads: int) -> None:
    from ai_edge_litert.compiled_model import CompiledModel
    from ai_edge_litert.options import CpuOptions, Options

    model = CompiledModel.from_file(str(path), options=Options(cpu_options=CpuOptions(num_threads=threads)))
    cache: dict[str, Any] = {}
    for key, names in model.get_signature_list().items():
        shapes = {name: details["shape"] for name, details in model.get_input_tensor_details(key).items()}
        arrays = make_inputs(shapes)
        for name in (name for name in names["inputs"] if name not in arrays and name not in cache):
            cache[name] = model.create_input_buffer_by_name(key, name)
            cache[name].write(np.zeros(shapes[name], np.float32))
        inputs = {
            name: cache.get(name) or model.create_input_buffer_by_name(key, name) for name in names["inputs"]
        }
        outputs = {
            name: cache.get(name) or model.create_output_buffer_by_name(key, name)
            for name in names["outputs"]
        }
        for name, array in arrays.items():
            inputs[name].write(array)
        _calls[key] = lambda key=key, buffers=(inputs, outputs): model.run_by_name(key, *buffers)  # type: ignore[misc]


def start(load: Callable[[Path, int], None], path: Path, threads: int) -> tuple[float, list[str]]:
    """Returns the time to the first token, and the signatures."""
    before = time.perf_counter()
    load(path, threads)
    _calls["decode"]()
    return time.perf_counter() - before, list(_calls)


def time_calls(key: str, seconds: float) -> list[float]:
    _calls[key]()
    times = [0.0]
    while sum(times) < seconds:
        before = time.perf_counter()
        _calls[key]()
        times.append(time.perf_counter() - before)
    return times[1:]


def measure_bandwidth(size: int) -> float:
    """The time of reading this many bytes once."""
    data, times = np.ones(size // 8, np.int64), []
    for _ in range(5):
        before = time.perf_counter()
        data.max()
        times.append(time.perf_counter() - before)
    return min(times)


def measure_limits(tflite: Path) -> dict[str, tuple[float, str]]:
    """For each signature, the least time on one thread and what sets it. An instruction of VNNI does four
    products in the place of one FMA."""
    reading, rate = measure_bandwidth(tflite.stat().st_size), 4 * measure_peak() / 2
    limits = {}
    for signature in read_model(tflite.read_bytes()).signatures:
        products = sum(
            math.prod(size or 1 for size in (*(x.shape or []), (weights.shape or [1])[0]))
            for op in signature.subgraph.operators
            if op.name == "FULLY_CONNECTED" and (x := op.inputs[0]) and (weights := op.inputs[1])
        )
        limits[str(signature.key)] = max((reading, "bandwidth"), (products / rate, "arithmetic"))
    return limits


def compare(tflite: Path, compiled: Path, threads: int) -> None:
    limits = measure_limits(tflite) if threads == 1 else {}
    with Worker() as ours, Worker() as theirs:
        first, keys = ours.call(start, load_tflower, compiled, threads)
        their_first, _ = theirs.call(start, load_litert, tflite, threads)
        print(f"{threads} thread(s): load and first token {first:.2f} s, LiteRT {their_first:.2f} s")
        for key in keys:
            times: list[list[float]] = [[], []]
            for _ in range(TURNS):
                for worker, own in zip((ours, theirs), times, strict=True):
                    own += worker.call(time_calls, key, 0.3)
            mine, other = map(statistics.median, times)
            share = f", {limits[key][0] / mine:.0%} of the {limits[key][1]} limit" if limits else ""
            print(f"  {key}: {mine * 1e3:.1f} ms, {mine / other:.2f} of LiteRT's{share}")
        mine, other = (worker.call(read_memory, "VmHWM") or np.nan for worker in (ours, theirs))
        print(f"  peak memory: {mine / 1e6:.0f} MB, {mine / other:.2f} of LiteRT's")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", type=Path, help=".tflite files with the signature `decode`")
    for path in parser.parse_args().models:
        with tempfile.TemporaryDirectory() as folder:
            compiled = Path(folder, "model.vmfb")
            seconds, peak = measure_compile(path, "--state", STATE, "-o", compiled)
            share = compiled.stat().st_size / path.stat().st_size
            print(f"{path.name}: compiled in {seconds:.1f} s and {peak / 1e9:.2f} GB; file {share:.2f}")
            for threads in (1, 2):
                compare(path, compiled, threads)


if __name__ == "__main__":
    # The workers find the functions by the module's own name.
    from tools.bench.language import main as run

    run()
