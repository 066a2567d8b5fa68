"""Frees resizes and transposed convolutions, which take the size that they meet, or else keep a ratio."""

from dataclasses import replace

from ..tflite.graph import Operator
from .forms import TRANSPOSED_CONVOLUTIONS
from .meeting import follow_form
from .sizes import Size, get_origins, number, opaque
from .sweep import Opener, Sweep
from .windows import get_windows

_USUAL_DIVISORS = (2, 3, 4, 8)


def follow_resize(sweep: Sweep, op: Operator) -> None:
    plan = sweep.plan
    shape, asked = plan.get_shape(op.inputs[0]), plan.read(op.inputs[1])
    if asked is None:
        # The file computes them, in floating point.
        original, origins = sweep.exported.get_original_shape(op.outputs[0]), get_origins(shape[1:3])
        follow_form(sweep, op, {i: opaque((sweep.position, i), original[i] or 1, origins) for i in (1, 2)})
        return

    sizes = dict(enumerate(asked, start=1))
    folded = {axis: size.original for axis, size in sizes.items() if size.is_fixed}
    scaled = {
        axis: _scale(sweep, op, shape[axis], size) for axis, size in folded.items() if shape[axis].is_freed
    }
    # Only a resize that prepares an image for the rest may have a fixed size where a ratio would fit.
    is_preparing = not any(each.name.endswith("CONV_2D") for each in plan.operators)
    may_be_fixed = is_preparing or any(size < shape[axis].original for axis, size in folded.items())
    choice, key = sweep.choose(2 if may_be_fixed else 1)
    for axis, size in folded.items():
        default = scaled[axis] if scaled.get(axis) and all(scaled.values()) and not choice else None
        sizes[axis] = sweep.open(axis, Opener.RESIZE, (default or number(size)).because_of(key), shape[axis])
    new = list(sizes.values())
    if new != asked:
        op = replace(op, inputs=[op.inputs[0], plan.hold(new)])
    if sweep.exported.is_from_pytorch and op.name == "RESIZE_NEAREST_NEIGHBOR" and scaled:
        # PyTorch's usual mode has no half-pixel centres, which change nothing at a whole ratio.
        is_whole = all(size.original % shape[axis].original == 0 for axis, size in sizes.items())
        op = replace(op, options=op.options | {"half_pixel_centers": False}) if is_whole else op
    if new != asked or scaled:
        plan.note(f"resizes to {new[0]} by {new[1]}", is_guess=not all(map(sweep.has_met, folded)))
    follow_form(sweep, op, sizes)


def _scale(sweep: Sweep, op: Operator, source: Size, size: int) -> Size | None:
    """A simple formula for `size`, if there is one."""
    old = source.original
    if size % old == 0:
        return source * (size // old)
    if earlier := sweep.find_sizes(size, source.origins):
        return earlier[0]
    if op.options["align_corners"] and size > old and (size - 1) % (old - 1) == 0:
        return (source - 1) * ((size - 1) // (old - 1)) + 1
    return next((source // each for each in _USUAL_DIVISORS if size * each == old and size > 1), None)


def follow_transposed_convolution(sweep: Sweep, op: Operator) -> None:
    plan, position = sweep.plan, TRANSPOSED_CONVOLUTIONS[op.name]
    shape, windows = plan.get_shape(op.inputs[position]), get_windows(plan, op)
    # MediaPipe's has no operand for its shape.
    exported = [number(size or 0) for size in sweep.exported.get_original_shape(op.outputs[0])]
    asked = plan.require(op.inputs[0]) if position else exported
    sizes = [shape[0], *asked[1:]]
    for axis, window in windows.items():
        source = shape[axis]
        if asked[axis].is_fixed and not source.is_fixed:
            sizes[axis] = source * window.stride + (asked[axis].original - source.original * window.stride)
            if position and source.is_freed and not sweep.exported.is_from_pytorch:

                def accepts(size: Size, source: Size = source, axis: int = axis) -> bool:
                    return windows[axis].count(size) == source

                sizes[axis] = sweep.open(axis, Opener.TRANSPOSED_CONVOLUTION, sizes[axis], source, accepts)
    if position and sizes != asked:
        op = replace(op, inputs=[plan.hold(sizes), *op.inputs[1:]])
        is_open = any((sweep.position, axis) in sweep.opens and not sweep.has_met(axis) for axis in windows)
        plan.note(f"gives {sizes}", is_guess=is_open)
    follow_form(sweep, op, dict(enumerate(sizes)))
