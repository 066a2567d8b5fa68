"""Times runtimes side by side. Each has a process of its own, so that its memory can be measured."""

import contextlib
import statistics
from collections.abc import Callable, Iterator, Sequence

from .._artifact import Artifact
from .._errors import Error
from .._frontend.state import Feedback
from .._interface import Array
from . import stopwatch
from .worker import Worker

Calls = Sequence[Sequence[Array]]

# Short turns let a slow spell of the machine hit every runtime.
_TURNS = 10


class Runner:
    """A loaded model that has made the first of its calls."""

    def __init__(self, worker: Worker, load: float) -> None:
        self._worker = worker
        self.load = load
        self.has_failed = False
        (self.first_call,) = self.time_calls([0], 0)

    def time_calls(self, positions: Sequence[int], seconds: float) -> list[float]:
        try:
            return self._worker.call(stopwatch.time_calls, positions, seconds)
        except Error:
            self.has_failed = True
            raise

    def get_added_memory(self) -> int | None:
        """What loading and the calls so far have added to the peak of the process."""
        return self._worker.call(stopwatch.get_added_memory)


def run_tflower(
    artifact: Artifact, name: str, threads: int, calls: Calls
) -> contextlib.AbstractContextManager[Runner]:
    return _run(stopwatch.load_tflower, artifact, name, threads, calls)


def run_litert(
    tflite: bytes, threads: int, calls: Calls, feedback: Sequence[Feedback] = ()
) -> contextlib.AbstractContextManager[Runner]:
    return _run(stopwatch.load_litert, tflite, threads, calls, feedback)


@contextlib.contextmanager
def _run(load: Callable[..., float], *arguments: object) -> Iterator[Runner]:
    with Worker() as worker:
        yield Runner(worker, worker.call(load, *arguments))


def time_in_turn(runners: Sequence[Runner], positions: Sequence[int], seconds: float) -> list[float]:
    """For each runner, the median time of a call as it makes those at `positions` over and over."""
    rounds: list[list[float]] = [[] for _ in runners]
    for _ in range(_TURNS):
        for runner, times in zip(runners, rounds, strict=True):
            # Untimed: it settles the buffers, and outlasts another runtime's spinning threads.
            runner.time_calls(positions, seconds / _TURNS / 4)
            times += runner.time_calls(positions, seconds / _TURNS)
    return [statistics.median(times) for times in rounds]
