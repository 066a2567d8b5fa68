"""Runs a model in LiteRT, at any input size."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from numpy.typing import NDArray


class LiteRT:
    def __init__(self, model: bytes, *, reference: bool = True, threads: int = 1) -> None:
        """The reference kernels are the oracle. Without them, LiteRT uses its default, XNNPACK."""
        resolver = OpResolverType.BUILTIN_REF if reference else OpResolverType.AUTO
        self.interpreter = Interpreter(
            model_content=model, experimental_op_resolver_type=resolver, num_threads=threads
        )
        self.inputs = self.interpreter.get_input_details()
        self._outputs = [details["index"] for details in self.interpreter.get_output_details()]
        self._shapes: Sequence[tuple[int, ...]] | None = None

    def __call__(self, *arrays: NDArray[Any]) -> list[NDArray[Any]]:
        shapes = [array.shape for array in arrays]
        if shapes != self._shapes:
            self._shapes = None
            for details, shape in zip(self.inputs, shapes, strict=True):
                self.interpreter.resize_tensor_input(details["index"], shape)
            self.interpreter.allocate_tensors()
            self._shapes = shapes
        for details, array in zip(self.inputs, arrays, strict=True):
            self.interpreter.set_tensor(details["index"], array)
        self.interpreter.invoke()
        return [self._get_output(position) for position in range(len(self._outputs))]

    def _get_output(self, position: int) -> NDArray[Any]:
        try:
            return np.asarray(self.interpreter.get_tensor(self._outputs[position]))
        except ValueError:
            # LiteRT computes an empty tensor, but does not hand it over.
            details = self.interpreter.get_output_details()[position]
            if 0 not in details["shape"]:
                raise
            return np.empty(details["shape"], details["dtype"])
