"""Frees pools whose windows were made to fit the image: one over all of it, or a fixed number of bins."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from ..tflite.graph import Operator, Tensor
from .forms import REDUCTIONS
from .meeting import follow_form
from .plan import Plan, RefusalError
from .sizes import Size, multiply, number
from .sweep import Sweep
from .windows import follow_window, get_windows

_USUAL_BINS = [1, 2, 3, 6]
_ONE_PIXEL = {"filter_height": 1, "filter_width": 1, "stride_h": 1, "stride_w": 1}


def follow_pool(sweep: Sweep, op: Operator) -> None:
    plan, data = sweep.plan, op.inputs[0]
    assert data
    shape, bins = plan.get_shape(data), _count_bins(sweep, op)
    if not bins or not any(shape[axis].is_freed for axis in bins) or not _fits_the_image(sweep, op, bins):
        follow_window(sweep, op)
        return
    if op.name == "L2_POOL_2D":
        raise RefusalError("its window was made to fit the image")

    result = [number(bins[axis]) if axis in bins else size for axis, size in enumerate(shape)]
    if set(bins.values()) == {1}:
        plan.note(f"pools all of {' by '.join(str(shape[axis]) for axis in bins)}", is_guess=True)
        pooled = _reduce(plan, op, data, list(bins))
    else:
        plan.note(f"pools into {result[1]} by {result[2]} bins", is_guess=True)
        parts = [part for axis in (1, 2) for part in (result[axis], shape[axis] / result[axis])]
        pooled = plan.reshape(
            _reduce(plan, op, plan.reshape(data, [shape[0], *parts, shape[3]]), [2, 4]), result
        )
    if op.options["fused_activation_function"] != "NONE":
        follow_form(
            sweep, replace(op, inputs=[pooled], options=op.options | _ONE_PIXEL), dict(enumerate(result))
        )
    else:
        last = plan.operators.pop()
        del plan.shapes[pooled]
        plan.add(replace(last, outputs=op.outputs), result)


def _count_bins(sweep: Sweep, op: Operator) -> dict[int, int] | None:
    """If the windows tile the image: how many there are along each axis that is pooled."""
    shape, bins = sweep.plan.get_shape(op.inputs[0]), {}
    for axis, window in get_windows(sweep.plan, op).items():
        size, count = shape[axis].original, window.count(shape[axis]).original
        if count * window.reach != size or (count > 1 and window.stride != window.reach):
            return None
        if window.reach > 1 or size == 1:
            bins[axis] = count
    return bins


def _fits_the_image(sweep: Sweep, op: Operator, bins: Mapping[int, int]) -> bool:
    if "Adaptive" in op.outputs[0].name:
        return True
    if set(bins.values()) == {1}:
        return not _is_one_of_a_series(sweep, op)
    # In a pyramid, one level is the whole image, and the others have few bins and large windows.
    siblings = _list_siblings(sweep, op)
    levels = [
        _count_bins(sweep, each) for each in siblings if each.name == op.name and each.inputs == op.inputs
    ]
    counts = sorted(max(level.values()) for level in levels if level)
    partial = [count for count in counts if count > 1]
    if len(partial) < 2 or not (1 in counts or any(each.name in REDUCTIONS for each in siblings)):
        return False
    size = max(sweep.plan.get_shape(op.inputs[0])[axis].original for axis in bins)
    # Only PyTorch has a layer that pools into bins. Elsewhere it takes the usual numbers to believe in them.
    has_few = sweep.exported.is_from_pytorch and sum(partial) < sum(size // count for count in partial)
    if not has_few and counts != _USUAL_BINS:
        sweep.plan.note("keeps its window, and not its number of bins", is_guess=True)
    return has_few or counts == _USUAL_BINS


def _list_siblings(sweep: Sweep, op: Operator) -> list[Operator]:
    """The layers that read the same image, in either layout."""
    data = op.inputs[0]
    writer = sweep.exported.writers.get(data)
    readers = sweep.exported.readers[data]
    twins = [each.outputs[0] for each in readers if each.name == "TRANSPOSE"]
    twins += [writer.inputs[0]] if writer and writer.name == "TRANSPOSE" and writer.inputs[0] else []
    return [*readers, *(each for twin in twins for each in sweep.exported.readers[twin])]


def _is_one_of_a_series(sweep: Sweep, op: Operator) -> bool:
    """The last of several pools that each shrink the image covers it only by chance."""
    plan, windows = sweep.plan, get_windows(sweep.plan, op)
    is_halving = op.name == "MAX_POOL_2D" and all(each.reach == each.stride == 2 for each in windows.values())
    earlier = (each for each in plan.operators if each.name == op.name and each.inputs != op.inputs)
    if is_series := is_halving or any(get_windows(plan, each) == windows for each in earlier):
        plan.note("keeps its window, though that covered the whole image", is_guess=True)
    return is_series


def _reduce(plan: Plan, op: Operator, data: Tensor, axes: Sequence[int]) -> Tensor:
    shape = plan.get_shape(data)
    kept: list[Size] = [number(1) if axis in axes else size for axis, size in enumerate(shape)]
    if op.name == "MAX_POOL_2D" or data.type == "FLOAT32":
        name = "REDUCE_MAX" if op.name == "MAX_POOL_2D" else "MEAN"
        return plan.emit(name, [data, plan.hold(axes)], kept, keep_dims=True)
    # A quantised MEAN rounds otherwise than a pool, which rounds the stored numbers half away from zero.
    count = multiply(shape[axis] for axis in axes)
    total = plan.emit("SUM", [plan.cast(data, "INT32"), plan.hold(axes)], kept, keep_dims=True)
    half = plan.compute("MUL", plan.compute("SIGN", total), plan.hold_scalar(count // 2))
    mean = plan.compute("DIV", plan.compute("ADD", total, half), plan.hold_scalar(count))
    return plan.compute("CAST", mean, like=op.outputs[0])
