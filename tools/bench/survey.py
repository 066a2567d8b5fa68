"""Times many `.tflite` files beside LiteRT, and beside OpenVINO if it is installed, and sums them up by kind.

Besides files, it takes the names that `tools.bench.models` builds. Options of the form `--iree-…` go to IREE.
"""

import argparse
import contextlib
import importlib.util
import statistics
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import tflower
from tflower._frontend.tflite.reader import read_model
from tflower._workbench import timing
from tools.bench import models, openvino_peer
from tools.bench.benchmark import Inputs, get_sizes, make_inputs, read_entry, start
from tools.bench.report import plot_by_kind
from tools.litert_runner import LiteRT

THREADS = (1, 2)
# Below this many seconds in LiteRT a model is small, and below the second OpenVINO is not asked.
SMALL, WORTH_OPENVINO = 1e-4, 1e-3


@dataclass
class Result:
    name: str
    kind: str
    compile_seconds: float
    # Seconds for each of `THREADS`.
    ours: list[float] = field(default_factory=list)
    litert: list[float] = field(default_factory=list)
    # On one thread, if it gives LiteRT's results.
    openvino: float | None = None

    def get_ratio(self, position: int) -> float:
        return self.ours[position] / self.litert[position]


def classify(data: bytes) -> str:
    operators = [op for subgraph in read_model(data).subgraphs for op in subgraph.operators]
    names = {op.name for op in operators}
    layers = [op for op in operators if op.name in ("CONV_2D", "FULLY_CONNECTED")]
    is_quantized = any((weights := op.inputs[1]) and weights.quantization for op in layers)
    if {"BATCH_MATMUL", "SOFTMAX"} <= names:
        return "Transformers, quantised" if is_quantized else "Transformers, float"
    if "WHILE" in names or "VAR_HANDLE" in names or any("LSTM" in name for name in names):
        return "Recurrent and streaming"
    return "Convolutional, quantised" if is_quantized else "Convolutional, float"


def start_openvino(data: bytes, calls: Sequence[Inputs], stack: contextlib.ExitStack) -> list[timing.Runner]:
    """None if it cannot run the model, or gets it wrong."""
    path = Path(stack.enter_context(tempfile.TemporaryDirectory()), "model.tflite")
    path.write_bytes(data)
    with contextlib.suppress(Exception):
        runner = stack.enter_context(timing._run(openvino_peer.load, str(path), 1, calls))
        results = [LiteRT(data, reference=False)(*calls[0])]
        share = 1e-2 if "quantised" in classify(data) else 1e-3
        if runner._worker.call(openvino_peer.gives, results, share) or runner._worker.call(
            openvino_peer.gives, [LiteRT(data)(*calls[0])], share
        ):
            return [runner]
    return []


def measure(name: str, seconds: float, iree_flags: Sequence[str]) -> Result:
    path = Path(name)
    data = path.read_bytes() if path.suffix else models.get_model(name)
    litert = LiteRT(data, reference=False)
    calls = [make_inputs(litert, get_sizes(path, litert)[0] if path.suffix else [models.ALL_SIZES[name]])]
    before = time.perf_counter()
    model = tflower.compile(data, iree_flags=iree_flags)
    result = Result(path.stem, classify(data), time.perf_counter() - before)
    # All take turns, so that the thread counts can be compared too.
    with contextlib.ExitStack() as stack:
        runners = [stack.enter_context(start(each, calls, n)) for n in THREADS for each in (model, data)]
        count = len(runners)
        if min(runners[1].time_calls([0], 0.01)) > WORTH_OPENVINO and importlib.util.find_spec("openvino"):
            runners += start_openvino(data, calls, stack)
        times = timing.time_in_turn(runners, [0], seconds)
    result.ours, result.litert = times[0:count:2], times[1:count:2]
    result.openvino = times[count] if len(times) > count else None
    return result


def summarize(kind: str, results: Sequence[Result]) -> list[str]:
    cells = [kind, str(len(results))]
    for position in range(len(THREADS)):
        cells.append(f"{statistics.geometric_mean(each.get_ratio(position) for each in results):.2f}")
        cells.append(f"{max(each.get_ratio(position) for each in results):.2f}")
    ratios = [each.ours[0] / each.openvino for each in results if each.openvino]
    if ratios:
        return [*cells, f"{statistics.geometric_mean(ratios):.2f} of {len(ratios)}", f"{max(ratios):.2f}"]
    return [*cells, "", ""]


def report(results: Sequence[Result]) -> dict[str, list[Result]]:
    large = [each for each in results if each.litert[0] > SMALL]
    kinds = {kind: [each for each in large if each.kind == kind] for kind in sorted({e.kind for e in large})}
    head = ["Kind", "Models", "1 thread", "Worst", "2 threads", "Worst", "Over OpenVINO", "Worst"]
    lines = [head, ["---"] * len(head), *(summarize(*item) for item in kinds.items())]
    print(
        "\n".join(f"| {' | '.join(line)} |" for line in lines + ([summarize("All", large)] if large else []))
    )
    if behind := [max(map(float.__sub__, e.ours, e.litert)) for e in results if e.litert[0] <= SMALL]:
        print(f"{len(behind)} small models are {min(behind) * 1e6:.0f} to {max(behind) * 1e6:.0f} µs behind")
    share, name = max((each.ours[1] / each.ours[0], each.name) for each in results)
    print(f"Two threads take at most {share:.2f} of the time of one, for {name}")
    compiles = [each.compile_seconds for each in results]
    print(
        f"Compiling takes {statistics.median(compiles):.1f} s as a median, and at most {max(compiles):.1f} s"
    )
    return kinds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+")
    parser.add_argument("--seconds", type=float, default=0.5, help="how long to time each figure")
    parser.add_argument("--plot", type=Path, metavar="FILE.svg", help="also draw each model's ratios")
    arguments, iree_flags = parser.parse_known_args()
    results = []
    for name in arguments.models:
        if read_entry(Path(name)).get("runs_in_litert", True):
            results.append(each := measure(name, arguments.seconds, iree_flags))
            ratios = [
                each.get_ratio(0),
                each.get_ratio(1),
                *([each.ours[0] / each.openvino] if each.openvino else []),
            ]
            figures = " ".join(f"{ratio:.2f}" for ratio in ratios)
            print(
                f"{each.name}: {each.compile_seconds:.1f} s, {each.ours[0] * 1e3:.3f} ms, {figures}",
                file=sys.stderr,
            )
    kinds = report(results)
    if arguments.plot:
        points = {kind: [(e.get_ratio(0), e.get_ratio(1)) for e in group] for kind, group in kinds.items()}
        arguments.plot.write_text(plot_by_kind(points))


if __name__ == "__main__":
    main()
