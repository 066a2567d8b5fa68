"""Frees gathers whose constant indices run along a freed axis."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..tflite.graph import Operator, Tensor
from .forms import get_int
from .meeting import follow_form
from .plan import RefusalError, create_constant, read_array
from .reshapes import reshape
from .sizes import Size, get_originals, number
from .slices import locate, refuse_unrolled
from .sweep import Sweep


def follow_gather(sweep: Sweep, op: Operator) -> None:
    plan, (data, tensor) = sweep.plan, op.inputs
    shape, indices = plan.get_shape(data), read_array(sweep.exported.constants.fold(tensor))
    size = shape[get_int(op, "axis") % len(shape)]
    if tensor and indices is not None and indices.size and size.is_freed:
        op = replace(op, inputs=[data, _rebuild_indices(sweep, tensor, indices, size)])
    elif size.is_freed and tensor not in sweep.exported.activations:
        raise _refuse(size)
    follow_form(sweep, op)


def _refuse(size: Size) -> RefusalError:
    return RefusalError(
        f"its constant indices are made for {size.original} elements, and would get {size}", size
    )


def _rebuild_indices(sweep: Sweep, tensor: Tensor, indices: NDArray[Any], size: Size) -> Tensor:
    plan = sweep.plan
    if indices.size == 1:
        refuse_unrolled(sweep, size, indices.item(), 1)
        position, is_guess = locate(size, indices.item())
        plan.note(f"takes element {position} of {size}", is_guess)
        return plan.hold([position], indices.shape)
    if 4 * indices.max() < size.original:
        plan.note(f"still takes the same {indices.size} elements of {size}", is_guess=True)
        return tensor
    # Frames: the first row again and again, a step further each time, for as long as it fits.
    first = indices[:1]
    step = int((indices[1:2] - first).flat[0]) if len(indices) > 1 else 0
    offsets = np.arange(len(indices)).reshape(-1, *[1] * (indices.ndim - 1)) * step
    if step <= 0 or (indices != first + offsets).any() or indices.max() + step < size.original:
        raise _refuse(size)
    count = (size + (step - 1 - int(first.max()))) // step
    plan.note(f"takes {count} frames, {step} apart", is_guess=True)
    starts = plan.compute("MUL", plan.count_along(0, indices.ndim, count), plan.hold_scalar(step))
    return plan.compute("ADD", starts, create_constant(first))


def follow_gather_nd(sweep: Sweep, op: Operator) -> None:
    plan, (data, tensor), (result,) = sweep.plan, op.inputs, op.outputs
    shape, indices = plan.get_shape(data), read_array(sweep.exported.constants.fold(tensor))
    indexed = shape[: plan.get_shape(tensor)[-1].original]
    if data and indices is not None:
        rows, originals = indices.reshape(-1, len(indexed)), get_originals(indexed)
        if len(rows) == np.prod(originals) and (rows == np.argwhere(np.ones(originals, bool))).all():
            # It takes every element in order.
            target = [*indices.shape[:-1], *get_originals(shape[len(indexed) :])]
            reshape(sweep, data, list(map(number, target)), result)
            return
    freed = next((size for size in indexed if size.is_freed), None)
    if freed and tensor not in sweep.exported.activations:
        raise _refuse(freed)
    follow_form(sweep, op)
