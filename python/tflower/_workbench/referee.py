"""Runs a compiled model and LiteRT on the same inputs, and says whether they agree."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from .._errors import InputError, UnsupportedError
from .._frontend.state import Feedback
from .._interface import Array, get_unique_names
from .._model import Model
from .contract import Difference, compare_all, get_tolerances, widen
from .litert import run_afresh
from .worker import CrashError, Worker

Status = Literal["match", "mismatch", "refused", "unchecked"]

# State shows only from the second call on.
_STATEFUL_CALLS = 3


@dataclass(frozen=True)
class Verdict:
    status: Status
    note: str | None = None
    outputs: list[Difference] = field(default_factory=list)


class Referee:
    def __init__(self, worker: Worker) -> None:
        self._worker = worker
        self.uses_reference_kernels = True

    def ask_litert(
        self, tflite: bytes, arrays: Sequence[Array], calls: int = 1, feedback: Sequence[Feedback] = ()
    ) -> list[list[Array]]:
        """Some operators have no reference kernel, and then the default kernels have to do."""
        if self.uses_reference_kernels:
            with contextlib.suppress(UnsupportedError):
                return self._worker.call(run_afresh, tflite, arrays, calls, True, feedback)
        results = self._worker.call(run_afresh, tflite, arrays, calls, False, feedback)
        self.uses_reference_kernels = False
        return results

    def judge(
        self,
        model: Model,
        signature: str,
        tflite: bytes,
        arrays: Sequence[Array],
        feedback: Sequence[Feedback] = (),
    ) -> Verdict:
        """`tflite` has `signature` as its first subgraph."""
        entry = model.signatures[signature]
        calls = _STATEFUL_CALLS if model._is_stateful else 1
        model.reset()
        ours: list[list[Array]] | InputError
        try:
            ours = [entry(*arrays) for _ in range(calls)]
        except InputError as error:
            ours = error
        try:
            theirs = self.ask_litert(tflite, arrays, calls, feedback)
        except (CrashError, UnsupportedError, InputError) as error:
            if isinstance(ours, InputError) and not isinstance(error, UnsupportedError):
                return Verdict("refused", str(ours))
            if isinstance(error, InputError):
                return Verdict("mismatch", f"TFLower ran, but LiteRT refused: {error}")
            return Verdict("unchecked", f"LiteRT cannot run it: {error}")
        if isinstance(ours, InputError):
            return Verdict("mismatch", f"LiteRT ran, but TFLower refused: {ours}")

        names, tolerances = get_unique_names(entry.outputs), get_tolerances(tflite)
        tolerances = [each for i, each in enumerate(tolerances) if all(f.output != i for f in feedback)]
        defaults = theirs
        if self.uses_reference_kernels and any(each.is_dynamic_range for each in tolerances):
            with contextlib.suppress(CrashError, UnsupportedError, InputError):
                defaults = self._worker.call(run_afresh, tflite, arrays, calls, False, feedback)
        for call, (mine, reference, default) in enumerate(zip(ours, theirs, defaults, strict=True), start=1):
            widened = list(map(widen, tolerances, reference, default))
            outputs = compare_all(names, mine, reference, widened)
            if not all(output.matches for output in outputs):
                return Verdict("mismatch", f"in call {call} of {calls}" if calls > 1 else None, outputs)
        return Verdict("match", None, outputs)
