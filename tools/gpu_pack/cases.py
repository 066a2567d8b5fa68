"""A case is one file: a compiled model, some calls, and what LiteRT's reference kernels gave for them."""

import json
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

import tflower

from .tolerances import TOLERANCES, Array

TARGETS = ("cuda", "vulkan")
# Of a larger output, evenly spaced elements are kept.
_MAX_ELEMENTS = 1 << 12


@dataclass
class Call:
    inputs: Sequence[Array]
    # None if the model has to refuse the inputs.
    outputs: Sequence[Array] | None
    # Whether the model's variables are reset first.
    resets: bool = False
    # Those of the outputs, once these are thinned out.
    shapes: list[list[int]] = field(default_factory=list)


def _thin_out(array: Array) -> Array:
    # An odd step comes by every channel.
    return array.ravel()[:: array.size // _MAX_ELEMENTS | 1]


def write(path: Path, source: bytes, calls: Sequence[Call], tolerance: str) -> None:
    model = tflower.compile(source, target=",".join(TARGETS))
    arrays = {"model": np.frombuffer(model._artifact.data, np.uint8)}
    entries = []
    for number, call in enumerate(calls):
        arrays |= {f"input_{number}_{i}": array for i, array in enumerate(call.inputs)}
        arrays |= {f"output_{number}_{i}": _thin_out(array) for i, array in enumerate(call.outputs or [])}
        shapes = None if call.outputs is None else [array.shape for array in call.outputs]
        entries.append({"inputs": len(call.inputs), "shapes": shapes, "resets": call.resets})
    arrays["index"] = np.array(json.dumps({"tolerance": tolerance, "calls": entries}))
    np.savez(path, allow_pickle=False, **arrays)


class Case:
    def __init__(self, path: Path) -> None:
        with np.load(path) as arrays:
            index = json.loads(arrays["index"].item())
            self._code = arrays["model"]
            self._compare = TOLERANCES[index["tolerance"]]
            self.calls = []
            for number, entry in enumerate(index["calls"]):
                shapes = entry["shapes"]
                inputs = [arrays[f"input_{number}_{i}"] for i in range(entry["inputs"])]
                outputs = shapes and [arrays[f"output_{number}_{i}"] for i in range(len(shapes))]
                self.calls.append(Call(inputs, outputs, entry["resets"], shapes))

    def load(self, target: str) -> tflower.Model:
        with tempfile.NamedTemporaryFile(suffix=".vmfb") as file:
            self._code.tofile(file.name)
            return tflower.load(file.name, target=target)

    def check(self, model: tflower.Model) -> None:
        """Raises AssertionError for a wrong result."""
        for call in self.calls:
            where = f"inputs of {[array.shape for array in call.inputs]}"
            if call.resets:
                model.reset()
            if call.outputs is None:
                np.testing.assert_raises(tflower.InputError, model, *call.inputs)
                continue
            results = model(*call.inputs)
            for ours, expected, shape in zip(results, call.outputs, call.shapes, strict=True):
                assert (list(ours.shape), ours.dtype) == (shape, expected.dtype), f"{ours.shape} for {where}"
                try:
                    self._compare(_thin_out(ours), expected)
                except AssertionError as error:
                    raise AssertionError(f"{where}: {error}") from None
