"""The part of `timing` that runs in a `Worker`. Each process times one runtime."""

import contextlib
import importlib
import re
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from .._artifact import Artifact
from .._frontend.state import Feedback
from .._interface import Array
from .._model import Model
from .litert import LiteRT, feed_back


class _State:
    calls: Sequence[Sequence[Array]]
    runner: Callable[..., object]
    memory_at_start: int | None


_state = _State()


def load_tflower(artifact: Artifact, name: str, threads: int, calls: Sequence[Sequence[Array]]) -> float:
    return _load(lambda: Model(artifact, name, threads), calls)


def load_litert(
    tflite: bytes, threads: int, calls: Sequence[Sequence[Array]], feedback: Sequence[Feedback]
) -> float:
    importlib.import_module("ai_edge_litert.interpreter")
    return _load(lambda: feed_back(LiteRT(tflite, reference=False, threads=threads), feedback), calls)


def _load(create: Callable[[], Callable[..., object]], calls: Sequence[Sequence[Array]]) -> float:
    _state.calls = calls
    with contextlib.suppress(OSError):
        # Linux then starts the peak anew.
        Path("/proc/self/clear_refs").write_text("5")
    _state.memory_at_start = read_memory("VmRSS")
    start = time.perf_counter()
    _state.runner = create()
    return time.perf_counter() - start


def time_calls(positions: Sequence[int], seconds: float) -> list[float]:
    """Makes these calls over and over for a while, at least once. Returns the mean time of each round."""
    calls = [_state.calls[position] for position in positions]
    times: list[float] = []
    now = time.perf_counter()
    deadline = now + seconds
    while not times or now < deadline:
        start = now
        for arrays in calls:
            _state.runner(*arrays)
        now = time.perf_counter()
        times.append((now - start) / len(calls))
    return times


def get_added_memory() -> int | None:
    peak = read_memory("VmHWM")
    return None if peak is None or _state.memory_at_start is None else peak - _state.memory_at_start


def read_memory(field: str) -> int | None:
    with contextlib.suppress(OSError):
        if found := re.search(rf"{field}:\s*(\d+) kB", Path("/proc/self/status").read_text()):
            return int(found[1]) * 1024
    return None
