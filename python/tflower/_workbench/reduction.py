"""Finds the first layer that differs from LiteRT's, and the fewest layers that show it.

The search cuts the model short and compiles that, because a model with every layer as an output would not be
fused as the real one is.
"""

import bisect
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from .._errors import Error
from .._frontend.shapes.adapt import report_shapes
from .._frontend.shapes.ports import Sizes
from .._frontend.sources import import_model
from .._frontend.tflite.reader import read_model
from .._interface import Array
from .._model import Model
from .._system.progress import working_on
from .cuts import Cutter
from .referee import Referee
from .trials import Trial


@dataclass(frozen=True)
class Reduction:
    index: int
    layer: str
    tflite: bytes
    operators: int
    inputs: list[Array]


class Reducer:
    def __init__(
        self, trial: Trial, arrays: Sequence[Array], referee: Referee, compile: Callable[[bytes], Model]
    ) -> None:
        self._trial = trial
        self._referee = referee
        self._compile = compile
        self._cutter = Cutter(trial.tflite)
        # The tensors that a cut may take as inputs: their sizes as compiled, and LiteRT's values.
        self._known: dict[int, tuple[Sizes, Array]] = dict(
            zip(self._cutter.inputs, zip(trial.sizes, arrays, strict=True), strict=True)
        )
        self._wrong: dict[int, list[int]] = {}

    def reduce(self) -> Reduction | None:
        layers = self._cutter.layers
        position = bisect.bisect_left(layers, True, key=self._differs_up_to)
        if position == len(layers):
            return None
        index = layers[position]
        label = read_model(self._trial.tflite).subgraphs[0].operators[index].label
        outputs = self._wrong[index]
        first, count = index, 1
        while first and not self._differs_from(first, outputs):
            count *= 2
            first = layers[position - count + 1] if count <= position else 0
        tflite, arrays = self._cut(first, outputs)
        return Reduction(index, label, tflite, len(self._cutter.trace(first, outputs)[0]), arrays)

    def _differs_up_to(self, last: int) -> bool:
        with working_on(f"checking up to operator {last}"):
            self._wrong[last] = self._find_wrong(0, self._cutter.find_live(last))
        return bool(self._wrong[last])

    def _differs_from(self, first: int, outputs: Sequence[int]) -> bool:
        with working_on(f"trying a reproducer from operator {first}"):
            return bool(self._find_wrong(first, outputs))

    def _find_wrong(self, first: int, outputs: Sequence[int]) -> list[int]:
        if not outputs:
            return []
        try:
            tflite, arrays = self._cut(first, outputs)
            verdict = self._referee.judge(self._compile(tflite), "main", tflite, arrays)
        except Error:
            # Not every cut is a model: a size that was known may have become data.
            return []
        if verdict.status != "mismatch" or not verdict.outputs:
            return list(outputs) if verdict.status == "mismatch" else []
        return [tensor for tensor, each in zip(outputs, verdict.outputs, strict=True) if not each.matches]

    def _cut(self, first: int, outputs: Sequence[int]) -> tuple[bytes, list[Array]]:
        fed = self._cutter.trace(first, outputs)[1]
        if missing := [tensor for tensor in fed if tensor not in self._known]:
            tflite, arrays = self._cut(0, missing)
            report = report_shapes(import_model(tflite))["main"]
            for position, array in enumerate(self._referee.ask_litert(tflite, arrays)[0]):
                self._known[missing[position]] = (report.get_static_shape(position), array)
        shapes = {tensor: (sizes, array.shape) for tensor, (sizes, array) in self._known.items()}
        return self._cutter.cut(first, outputs, shapes), [self._known[tensor][1] for tensor in fed]
