"""Times a case from NumPy arrays to NumPy arrays, at one size and at sizes that no call has had before."""

import statistics
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from .cases import Case
from .tolerances import Array

PEER = "pytorch"
_NEW_SIZES = 24


def _measure(call: Callable[[Array], Any], arrays: Iterable[Array], seconds: float) -> float:
    """The median time of the calls for which there is time, in milliseconds."""
    times, end = [], time.perf_counter() + seconds
    for array in arrays:
        start = time.perf_counter()
        call(array)
        times.append(time.perf_counter() - start)
        if start > end:
            break
    return statistics.median(times) * 1000


def _vary(array: Array, free: Sequence[bool]) -> Iterator[Array]:
    """Sizes on both sides of the array's own."""
    for step in np.random.default_rng(0).permutation(_NEW_SIZES):
        change = int(step) - _NEW_SIZES // 2
        change += change >= 0
        yield np.resize(array, [size + change * each for size, each in zip(array.shape, free, strict=True)])


def time_case(path: Path, runner: str, seconds: float) -> dict[str, float] | None:
    """`runner` is a target or the peer, which may lack the case."""
    case = Case(path)
    (array,), (other,) = (each.inputs for each in case.calls)
    call: Callable[[Array], Any]
    if runner == PEER:
        from . import peers

        if path.stem not in peers.NETWORKS:
            return None
        call = peers.Peer(path.stem)
    else:
        call = case.load(runner)
    call(other)
    _measure(call, [array] * 20, seconds)
    free = [size != each for size, each in zip(array.shape, other.shape, strict=True)]
    return {
        "steady": _measure(call, [array] * 500, seconds),
        "changing": _measure(call, list(_vary(array, free)), 2 * seconds),
    }
