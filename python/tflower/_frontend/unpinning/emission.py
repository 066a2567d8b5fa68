"""Writes a plan's formulas as the arithmetic on shapes that an exporter would have kept."""

import functools
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..tflite.graph import Operator, Tensor
from .plan import Plan, RefusalError, create_constant
from .sizes import MAX_SIZE, Size, get_originals, number

_OPERATORS = {
    "+": "ADD",
    "joined": "ADD",
    "-": "SUB",
    "*": "MUL",
    # The layer that needs it to come out even checks that.
    "/": "FLOOR_DIV",
    "//": "FLOOR_DIV",
    "min": "MINIMUM",
    "max": "MAXIMUM",
}


class Emitter:
    def __init__(self, plan: Plan, inputs: Sequence[Tensor]) -> None:
        self._old = plan
        self._written = {tensor for op in plan.operators for tensor in op.outputs}
        self.plan = Plan(shapes=dict(plan.shapes))
        # A tensor that has each size, and the axis.
        self._holders: dict[Size, tuple[Tensor, int]] = {}
        self._made: dict[object, Tensor] = {}
        for tensor in inputs:
            self._register(tensor)

    def run(self, outputs: Sequence[Tensor]) -> list[Tensor]:
        """Returns the new outputs."""
        for op in self._old.operators:
            try:
                self._add(op)
            except RefusalError as error:
                raise RefusalError(f"{self._old.labels[op]}: {error}") from None
        return [self._get(tensor) for tensor in outputs]

    def _add(self, op: Operator) -> None:
        inputs = [tensor and self._get(tensor) for tensor in op.inputs]
        self.plan.add(replace(op, inputs=inputs), *map(self._old.get_shape, op.outputs))
        for tensor in op.outputs:
            self._register(tensor)

    def _register(self, tensor: Tensor) -> None:
        for axis, size in enumerate(self._old.get_shape(tensor)):
            self._holders.setdefault(size, (tensor, axis))

    def _get(self, tensor: Tensor) -> Tensor:
        if tensor in self._written or tensor not in self._old.contents:
            return tensor
        sizes, shape = self._old.contents[tensor], self._old.get_shape(tensor)
        key = (tuple(sizes), tuple(shape), tensor.type)
        if key in self._made:
            return self._made[key]
        if all(size.is_fixed for size in sizes):
            # A slice's bound may be the largest int64, for "to the end".
            values = [max(-MAX_SIZE - 1, min(size.original, MAX_SIZE)) for size in sizes]
            result = create_constant(np.reshape(values, get_originals(shape)), tensor.type)
        elif not shape:
            result = self._compute(sizes[0])
        else:
            scalars = [self._compute(size) for size in sizes]
            result = self.plan.emit("PACK", scalars, [number(len(sizes))], values_count=len(sizes), axis=0)
            if len(shape) > 1:
                result = self.plan.emit("RESHAPE", [result, create_constant(get_originals(shape))], shape)
        self._made[key] = self.plan.cast(result, tensor.type)
        return self._made[key]

    def _compute(self, size: Size) -> Tensor:
        """A size is read from a tensor that has it, if there is one, so that they are plainly equal."""
        if size in self._made:
            return self._made[size]
        if size.is_fixed:
            result = create_constant(size.original)
        elif size in self._holders:
            result = self._read_size(*self._holders[size])
        elif size.parts:
            combine = functools.partial(self.plan.compute, _OPERATORS.get(size.kind, ""))
            result = functools.reduce(combine, map(self._compute, size.parts))
        else:
            raise RefusalError("it needs a size that is not known before it runs")
        self._made[size] = result
        return result

    def _read_size(self, tensor: Tensor, axis: int) -> Tensor:
        if tensor not in self._made:
            rank = number(len(self.plan.get_shape(tensor)))
            self._made[tensor] = self.plan.emit("SHAPE", [tensor], [rank], "INT32", out_type="INT32")
        bounds = [create_constant([bound]) for bound in (axis, axis + 1, 1)]
        return self.plan.emit("STRIDED_SLICE", [self._made[tensor], *bounds], [], shrink_axis_mask=1)
