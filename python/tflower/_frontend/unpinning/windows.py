"""Follows sizes through layers that slide a window over an image."""

from dataclasses import dataclass, replace

import numpy as np

from ..tflite.graph import Operator
from .forms import POOLS, get_int
from .meeting import follow_form
from .pads import require_multiple
from .plan import Plan, create_constant
from .sizes import Size, get_originals
from .sweep import Sweep


@dataclass(frozen=True)
class Window:
    # From its first element to its last, with the dilation.
    reach: int
    stride: int
    is_same: bool

    def count(self, size: Size) -> Size:
        """How many fit along an axis."""
        return (size + (self.stride - (1 if self.is_same else self.reach))) // self.stride


def get_windows(plan: Plan, op: Operator) -> dict[int, Window]:
    """By the image's axis."""
    if op.name in POOLS:
        sizes = [get_int(op, "filter_height"), get_int(op, "filter_width")]
    else:
        sizes = get_originals(plan.get_shape(op.inputs[1]))
        sizes = sizes[:3] if len(sizes) == 5 else sizes[1:3]
    return {
        axis: Window(
            (size - 1) * get_int(op, f"dilation_{letter}_factor", 1) + 1,
            get_int(op, f"stride_{letter}"),
            op.options["padding"] == "SAME",
        )
        for axis, (letter, size) in enumerate(zip("dhw"[-len(sizes) :], sizes, strict=True), start=1)
    }


def follow_window(sweep: Sweep, op: Operator) -> None:
    if sweep.exported.is_from_pytorch:
        op = _restore_padding(sweep.plan, op)
    shape, sizes = sweep.plan.get_shape(op.inputs[0]), {}
    for axis, window in get_windows(sweep.plan, op).items():
        sizes[axis] = window.count(shape[axis])
        if window.reach == window.stride and not window.is_same:
            require_multiple(sweep, shape[axis], window.stride)
    follow_form(sweep, op, sizes)


def _restore_padding(plan: Plan, op: Operator) -> Operator:
    """PyTorch pads by fixed amounts. Its exporter writes SAME if that gives them at the exported size."""
    data, windows = op.inputs[0], get_windows(plan, op)
    shape = list(plan.get_shape(data))
    if not data or not any(
        w.is_same and min(w.stride, w.reach) > 1 and shape[i].is_freed for i, w in windows.items()
    ):
        return op
    amounts = [0] * 2 * len(shape)
    for axis, window in windows.items():
        size = shape[axis]
        total = max((window.count(size).original - 1) * window.stride + window.reach - size.original, 0)
        amounts[2 * axis : 2 * axis + 2] = total // 2, total - total // 2
        shape[axis] = size + total
    if op.name in POOLS and op.name != "MAX_POOL_2D":
        plan.note("keeps its SAME padding, where PyTorch may have had fixed amounts", is_guess=True)
        return op
    inputs = [data, plan.hold(amounts, [len(shape), 2])]
    if op.name == "MAX_POOL_2D":
        lowest = -np.inf if data.type == "FLOAT32" else np.iinfo(data.type.lower()).min
        inputs.append(create_constant(lowest, data))
    plan.note("pads by the fixed amounts that PyTorch uses, in place of SAME", is_guess=True)
    padded = plan.emit("PADV2" if inputs[2:] else "PAD", inputs, shape)
    return replace(op, inputs=[padded, *op.inputs[1:]], options=op.options | {"padding": "VALID"})


def follow_blocks(sweep: Sweep, op: Operator) -> None:
    shape, block = sweep.plan.get_shape(op.inputs[0]), get_int(op, "block_size")
    if op.name == "DEPTH_TO_SPACE":
        follow_form(sweep, op, {axis: shape[axis] * block for axis in (1, 2)})
        return
    for axis in (1, 2):
        require_multiple(sweep, shape[axis], block)
    follow_form(sweep, op, {axis: shape[axis] / block for axis in (1, 2)})
