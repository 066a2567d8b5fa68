"""LiteRT, as `verify` and `bench` run it. It may abort on odd sizes, so it belongs in a `Worker`."""

from collections.abc import Sequence

import numpy as np

from .._errors import InputError, UnsupportedError
from .._interface import Array


class LiteRT:
    """Runs the first subgraph at any input size, with the reference kernels or else the default ones."""

    def __init__(self, data: bytes, *, reference: bool, threads: int = 1) -> None:
        from ai_edge_litert.interpreter import Interpreter, OpResolverType

        resolver = OpResolverType.BUILTIN_REF if reference else OpResolverType.AUTO
        try:
            self.interpreter = Interpreter(
                model_content=data, experimental_op_resolver_type=resolver, num_threads=threads
            )
        except (RuntimeError, ValueError) as error:
            raise self._translate(error, is_unsupported=True) from None
        self._inputs = [details["index"] for details in self.interpreter.get_input_details()]
        self._outputs = [details["index"] for details in self.interpreter.get_output_details()]
        self._shapes: list[tuple[int, ...]] | None = None

    def __call__(self, *arrays: Array) -> list[Array]:
        shapes = [array.shape for array in arrays]
        try:
            if shapes != self._shapes:
                self._shapes = None
                for index, shape in zip(self._inputs, shapes, strict=True):
                    self.interpreter.resize_tensor_input(index, shape)
                self.interpreter.allocate_tensors()
                self._shapes = shapes
            for index, array in zip(self._inputs, arrays, strict=True):
                self.interpreter.set_tensor(index, array)
            self.interpreter.invoke()
            return [self._get_output(position) for position in range(len(self._outputs))]
        except (RuntimeError, ValueError) as error:
            raise self._translate(error, "unresolved custom op" in str(error)) from None

    def _translate(self, error: Exception, is_unsupported: bool) -> Exception:
        return (UnsupportedError if is_unsupported else InputError)(" ".join(str(error).split()))

    def _get_output(self, position: int) -> Array:
        try:
            return np.asarray(self.interpreter.get_tensor(self._outputs[position]))
        except ValueError:
            # LiteRT computes an empty tensor, but does not hand it over.
            details = self.interpreter.get_output_details()[position]
            if 0 not in details["shape"]:
                raise
            return np.empty(details["shape"], details["dtype"])


def run_afresh(data: bytes, arrays: Sequence[Array], calls: int, reference: bool) -> list[list[Array]]:
    """The outputs of some calls in a row, starting from the model's first state."""
    litert = LiteRT(data, reference=reference)
    return [litert(*arrays) for _ in range(calls)]
