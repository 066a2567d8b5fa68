"""Checks and times TFLower's compiled cases on this machine's GPU, and writes a report to send back."""

import argparse
import importlib.util
import json
import multiprocessing
import os
import re
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import tflower
from tflower._runtime.gpu.choice import choose_gpu
from tflower._workbench.tables import format_table

from . import checking, timing
from .cases import TARGETS

# With these, two targets and the peer take under eight minutes.
_SECONDS_TO_CHECK = 120
_SECONDS_TO_TIME = 0.5
_NO_FAILURES = (checking.PASSED, checking.NOT_REACHED)


def _name_device(target: str) -> str:
    try:
        return choose_gpu(target, {}).name
    except tflower.UnsupportedError as error:
        print(f"{target}: skipped, since {error}")
        return ""


def _name_peer() -> str:
    import torch

    return f"{torch.__version__} on {torch.cuda.get_device_name()}" if torch.cuda.is_available() else ""


def _time_all(paths: Sequence[Path], runner: str) -> dict[str, dict[str, float]]:
    times = {path.stem: timing.time_case(path, runner, _SECONDS_TO_TIME) for path in paths}
    return {name: each for name, each in times.items() if each}


def _apart(function: Callable[..., Any], *arguments: object) -> Any:
    """No runner finds the GPU as another left it."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def _format_times(times: dict[str, Any]) -> str:
    peer = times.get(timing.PEER, {})
    rows = [["case", "on", "steady ms", "of PyTorch", "changing ms", "of PyTorch"]]
    for runner, entries in times.items():
        for name, entry in entries.items():
            rows.append([name, runner])
            for kind, value in entry.items():
                rows[-1] += [f"{value:.3f}", f"{value / peer[name][kind]:.2f}" if name in peer else ""]
    return "\n".join(format_table([rows[0], *sorted(rows[1:])]))


def main(folder: Path) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--target", action="append", choices=TARGETS, help="by default each that has a device"
    )
    parser.add_argument("--only", default="", help="a regular expression for the names of the cases")
    parser.add_argument("--no-timing", action="store_true", help="only check")
    parser.add_argument(
        "--seconds", type=float, default=_SECONDS_TO_CHECK, help="how long to check each target"
    )
    parser.add_argument("-o", "--output", type=Path, default=Path("gpu-report.json"))
    options = parser.parse_args()

    def find(kind: str) -> list[Path]:
        return sorted(path for path in (folder / kind).glob("*.npz") if re.search(options.only, path.stem))

    found = {target: _apart(_name_device, target) for target in options.target or TARGETS}
    report: dict[str, Any] = {"tflower": tflower.__version__, "devices": {}, "checks": {}, "times": {}}
    for target in filter(found.get, found):
        processes = min(os.cpu_count() or 1, 12)
        outcomes = checking.check(find("timed") + find("checked"), target, processes, options.seconds)
        report["devices"][target], report["checks"][target] = found[target], outcomes
        failures = {name: each for name, each in outcomes.items() if each not in _NO_FAILURES}
        for name, outcome in failures.items():
            print(f"FAILED on {target}: {name}: {outcome}")
        counts = Counter("failed" if name in failures else each for name, each in outcomes.items())
        print(
            f"{target} on {found[target]}:",
            ", ".join(f"{n} {each}" for each, n in counts.items()),
            flush=True,
        )
        if not options.no_timing:
            sound = [path for path in find("timed") if outcomes[path.stem] == checking.PASSED]
            report["times"][target] = _apart(_time_all, sound, target)

    if report["times"] and importlib.util.find_spec("torch") and (peer := _apart(_name_peer)):
        report["devices"][timing.PEER] = peer
        report["times"][timing.PEER] = _apart(_time_all, find("timed"), timing.PEER)
    if report["times"]:
        print(_format_times(report["times"]))
    options.output.write_text(json.dumps(report, indent=1))
    print(f"wrote {options.output}")
    return int(
        {each for outcomes in report["checks"].values() for each in outcomes.values()} != {checking.PASSED}
    )
