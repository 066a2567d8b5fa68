"""Times a compiled model beside LiteRT."""

import contextlib
import math
import statistics
import time
from collections.abc import Iterator, Sequence

from .._compiler import build
from .._errors import Error, InputError
from .._litert import require_litert
from .._model import Model
from .._progress import working_on
from .._runtime import resolve_threads
from .._shapes.specs import ShapeSpec
from .._targets import resolve_targets
from .._worker import Worker
from . import stopwatch
from .results import Benchmark, Timing
from .trials import make_inputs, name_shapes, plan_trials, require_runs

# The two runtimes take short turns, so that a slow spell of the machine hits both.
_TURNS = 5


class _Side:
    """One runtime in its own process."""

    def __init__(self, worker: Worker, load: float) -> None:
        self._worker = worker
        self._load = load
        (self._first_call,) = worker.call(stopwatch.time_calls, [0], 0)
        self._times: dict[tuple[int, ...], list[float]] = {}

    def take_turn(self, positions: tuple[int, ...], seconds: float) -> None:
        # Untimed: it settles the buffers, and outlasts the other runtime's spinning threads.
        self._worker.call(stopwatch.time_calls, positions, seconds / 4)
        self._times.setdefault(positions, []).extend(
            self._worker.call(stopwatch.time_calls, positions, seconds)
        )

    def finish(self) -> Timing:
        steady = [statistics.median(times) for key, times in self._times.items() if len(key) == 1]
        changing = next(
            (statistics.median(times) for key, times in self._times.items() if len(key) > 1), None
        )
        return Timing(
            self._load, self._first_call, steady, changing, self._worker.call(stopwatch.get_added_memory)
        )


def bench(
    source: object,
    input_shapes: ShapeSpec | Sequence[ShapeSpec] | None = None,
    *,
    seconds: float = 1.0,
    target: str = "llvm-cpu",
    threads: int | None = None,
    iree_flags: Sequence[str] = (),
    signature: str | None = None,
    kernels: bool = True,
    gpu_arch: str | None = None,
) -> Benchmark:
    """Compiles a model once, and times it beside LiteRT with its default kernels, XNNPACK.

    Args:
        source: What `compile` takes, except IR.
        input_shapes: The shapes of one run, or a list of such. Sizes that they leave free are chosen.
        seconds: How long each runtime is timed for each figure.

    The other arguments are those of `compile`.
    """
    require_litert()
    if not isinstance(seconds, int | float) or not 0 <= seconds < math.inf:
        raise InputError(f"seconds has to be a number of at least 0, not {seconds!r}")
    resolved, workers = resolve_targets(target, iree_flags, gpu_arch), resolve_threads(threads)
    start = time.perf_counter()
    module, (trial, *_) = plan_trials("bench", source, input_shapes, signature)
    name = module._name
    require_runs(trial, name)
    artifact = build(module, resolved, kernels)
    compile_time = time.perf_counter() - start

    inputs = Model(artifact, name, 1).inputs
    calls = [make_inputs(inputs, shapes, seed=0) for shapes in trial.runs]
    stages = [(position,) for position in range(len(calls))] + [tuple(range(len(calls)))] * (len(calls) > 1)
    problems: list[str] = []

    @contextlib.contextmanager
    def tolerating_failure() -> Iterator[None]:
        try:
            yield
        except Error as error:
            problems.append(str(error))

    with Worker() as our_worker, Worker() as their_worker:
        with working_on("making the first calls"):
            ours = _Side(our_worker, our_worker.call(stopwatch.load_tflower, artifact, name, workers, calls))
            with tolerating_failure():
                theirs = _Side(
                    their_worker, their_worker.call(stopwatch.load_litert, trial.tflite, workers, calls)
                )
        for number, positions in enumerate(stages, start=1):
            with working_on(f"timing {number} of {len(stages)}"):
                for _turn in range(_TURNS):
                    ours.take_turn(positions, seconds / _TURNS)
                    if not problems:
                        with tolerating_failure():
                            theirs.take_turn(positions, seconds / _TURNS)
        timings = (ours.finish(), None if problems else theirs.finish())
    shapes = [name_shapes(inputs, run) for run in trial.runs]
    return Benchmark(
        name, trial.signature, workers, shapes, compile_time, *timings, next(iter(problems), None)
    )
