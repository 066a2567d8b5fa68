"""Frees slices and splits, whose bounds count from the start, the end or a seam of their axis."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace

from ..tflite.graph import Operator
from .forms import TRANSPOSED_CONVOLUTIONS, get_int
from .meeting import follow_form
from .plan import RefusalError, create_tensor
from .sizes import Size, get_originals, join, multiply, number
from .sweep import Opener, Sweep

# A position this close to an end is taken for a border.
_BORDER = 2


@dataclass(frozen=True)
class _Range:
    """What a slice takes of one axis. A bound is None at an end, and negative if it counts backwards."""

    begin: Size | None = None
    end: Size | None = None
    stride: int = 1
    is_index: bool = False


@dataclass(frozen=True)
class _Cut:
    start: Size
    stop: Size
    length: Size
    is_guess: bool = False


def _list_seams(size: Size) -> Iterator[Size]:
    """Where the parts of a concatenation begin, or else the steps of the outermost factor."""
    if size.kind == "joined":
        yield from (join(size.parts[:count]) for count in range(1, len(size.parts)))
    elif size.kind == "*" and size.parts[0].is_fixed:
        yield from (multiply(size.parts[1:]) * count for count in range(1, size.parts[0].original))


def locate(size: Size, position: int) -> tuple[Size, bool]:
    """What a position along an axis becomes at other sizes, and whether that is a guess."""
    left = size.original - position
    if not size.is_freed or not position:
        return number(position), False
    if not left:
        return size, False
    if seam := next((seam for seam in _list_seams(size) if seam.original == position), None):
        return seam, False
    if len(size.origins) > 1 and min(position, left) > _BORDER:
        raise RefusalError(f"it cuts {size} at {position}, which is inside a flattened image", size)
    if position == left > _BORDER:
        return size // 2, True
    return (number(position), position > 1 or left <= _BORDER) if position <= left else (size - left, True)


def refuse_unrolled(sweep: Sweep, size: Size, start: int, length: int) -> None:
    """Many equal pieces that make up an axis are the steps of a loop, whose number would have to change."""
    starts = sweep.pieces[size, length]
    if size.is_freed and start % length == 0 and size.original not in (length, 2 * length):
        starts.add(start)
    if len(starts) * length == size.original and not any(
        seam.original == length for seam in _list_seams(size)
    ):
        raise RefusalError(f"it is one of {len(starts)} steps of a loop over {size} that was unrolled", size)


def _measure(size: Size, start: Size, stop: Size) -> Size:
    """Whole parts of a concatenation keep their factors."""
    seams = [number(0), *_list_seams(size), size]
    if size.kind == "joined" and start in seams and stop in seams and start.original < stop.original:
        return join(size.parts[seams.index(start) : seams.index(stop)])
    if size.kind == "*" and start in seams and stop in seams and len(seams) > 2:
        return multiply([number(seams.index(stop) - seams.index(start)), *size.parts[1:]])
    return stop - start


def _read_ranges(sweep: Sweep, op: Operator) -> tuple[list[_Range], list[int]]:
    """One range for each axis of the operand, and the result's axes that are new."""
    rank = len(sweep.plan.get_shape(op.inputs[0]))
    begins, ends, *strides = map(sweep.plan.require, op.inputs[1:])
    if op.name == "SLICE":
        return [_Range(b, None if size == -1 else b + size) for b, size in zip(begins, ends, strict=True)], []

    def has(mask: str, index: int) -> bool:
        return bool(get_int(op, f"{mask}_mask") >> index & 1)

    ranges: list[_Range] = []
    added: list[int] = []
    for index, (begin, end, stride) in enumerate(zip(begins, ends, *strides, strict=True)):
        if has("ellipsis", index):
            later = sum(not has("new_axis", i) for i in range(index + 1, len(begins)))
            ranges += [_Range()] * (rank - len(ranges) - later)
        elif has("new_axis", index):
            added.append(len(added) + sum(not each.is_index for each in ranges))
        elif op.options["offset"] or not stride.is_fixed:
            raise RefusalError("its bounds cannot be followed")
        else:
            first, last = None if has("begin", index) else begin, None if has("end", index) else end
            ranges.append(_Range(first, last, stride.original, has("shrink_axis", index)))
    return ranges + [_Range()] * (rank - len(ranges)), added


def _place(size: Size, bound: Size | None, default: Size, stride: int) -> tuple[Size, bool]:
    if bound is None:
        return default, False
    if not bound.is_fixed:
        return (size + bound if bound.original < 0 else bound), False
    position = bound.original
    if position < -size.original or position > size.original - (stride < 0):
        if size.is_freed and abs(position) < 2**30:
            raise RefusalError(f"its bound {position} lies outside an axis of {size.original}", size)
        return (number(0) if position < 0 else size) - int(stride < 0), False
    return (size + position, False) if position < 0 else locate(size, position)


def _cut(sweep: Sweep, op: Operator, axis: int, size: Size, taken: _Range) -> _Cut:
    stride = taken.stride
    first, last = (number(0), size) if stride > 0 else (size - 1, number(-1))
    start, start_is_guess = _place(size, taken.begin, first, stride)
    if taken.is_index:
        return _Cut(start, start + 1, number(1), start_is_guess)
    stop, stop_is_guess = _place(size, taken.end, last, stride)
    is_folded = taken.end is not None and taken.end.is_fixed and taken.end.original >= 0
    if is_folded and sweep.exported.is_from_pytorch and 0 < size.original - stop.original < stride:
        # Its exporter may stop right after the last element that is taken.
        stop = size
    span = _measure(size, start, stop) if stride > 0 else start - stop
    if span.original <= 0:
        if not span.is_fixed:
            raise RefusalError(f"it took nothing of an axis of {size.original}", size)
        return _Cut(start, stop, number(0))
    length = (span + (abs(stride) - 1)) // abs(stride)
    cut = _Cut(start, stop, length, start_is_guess or stop_is_guess)

    writer = sweep.exported.writers.get(op.inputs[0])
    # This is how PyTorch's padding of a transposed convolution is written.
    is_padding = sweep.exported.is_from_pytorch and writer and writer.name in TRANSPOSED_CONVOLUTIONS
    is_unclear = cut.is_guess or (
        start.is_fixed and start != 0 and length.original > 1 and size.kind != "joined"
    )
    if not size.is_freed or stride != 1 or not is_unclear or is_padding:
        return cut
    length = sweep.open(axis, Opener.SLICE, length, size)
    if length != cut.length:
        before, after = start.original, size.original - stop.original
        if not after:
            start = size - length
        elif before and after - before in (0, 1):
            start = (size - length) // 2
        else:
            start = number(before)
        stop = start + length
    return _Cut(start, stop, length, cut.is_guess and not sweep.has_met(axis))


def follow_slice(sweep: Sweep, op: Operator) -> None:
    """The new slice has a bound for each axis, and leaves those that it takes whole to its masks or -1."""
    plan, data, (result,) = sweep.plan, op.inputs[0], op.outputs
    shape = plan.get_shape(data)
    ranges, added = _read_ranges(sweep, op)
    cuts = [_cut(sweep, op, axis, *pair) for axis, pair in enumerate(zip(shape, ranges, strict=True))]
    kept = [cut.length for cut, taken in zip(cuts, ranges, strict=True) if not taken.is_index]
    for size, taken, cut in zip(shape, ranges, cuts, strict=True):
        if taken.stride == 1 and cut.length.original > 0:
            refuse_unrolled(sweep, size, cut.start.original, cut.length.original)
        moves = [(taken.begin, cut.start), (taken.end, cut.stop)]
        is_changed = any(old and old.is_fixed and old.original >= 0 and old != new for old, new in moves)
        if size.is_freed and (is_changed or cut.is_guess):
            what = "all" if cut.length == size else f"from {cut.start} to {cut.stop}"
            plan.note(f"takes {what} of {size}", cut.is_guess)

    if op.name == "SLICE":
        sizes = [-1 if cut.stop == size else cut.length for cut, size in zip(cuts, shape, strict=True)]
        plan.add(replace(op, inputs=[data, plan.hold([cut.start for cut in cuts]), plan.hold(sizes)]), kept)
        return

    spelt = [_spell(*each) for each in zip(shape, ranges, cuts, strict=True)]
    options = {"ellipsis_mask": 0, "new_axis_mask": 0}
    options["begin_mask"] = sum((each.begin is None) << axis for axis, each in enumerate(spelt))
    options["end_mask"] = sum((each.end is None) << axis for axis, each in enumerate(spelt))
    options["shrink_axis_mask"] = sum(each.is_index << axis for axis, each in enumerate(spelt))
    bounds = zip(*((each.begin or 0, each.end or 0, each.stride) for each in spelt), strict=True)
    inputs = [data, *map(plan.hold, bounds)]
    # A strided slice takes what there is. A SLICE after it refuses a size at which that is too little.
    pairs = [
        (size, cut.length) for size, cut, each in zip(shape, cuts, spelt, strict=True) if not each.is_index
    ]
    needed = [length if size.is_freed and length.is_fixed and length != 1 else -1 for size, length in pairs]
    is_checked = any(length != -1 for length in needed)
    sliced = create_tensor(result, "slice") if added or is_checked else result
    plan.add(replace(op, inputs=inputs, outputs=[sliced], options=op.options | options), kept)
    if is_checked:
        inputs = [sliced, plan.hold([0] * len(kept)), plan.hold(needed)]
        sliced = plan.emit("SLICE", inputs, kept, None, None if added else result)
    if added:
        full = list(kept)
        for axis in added:
            full.insert(axis, number(1))
        plan.reshape(sliced, full, result)


def _spell(size: Size, taken: _Range, cut: _Cut) -> _Range:
    """A position that is a fixed distance from the end is written as a negative number."""
    if taken.stride == 1 and not taken.is_index and cut.start == 0 and cut.stop == size:
        return _Range()
    if not size.is_freed:
        return taken
    start, stop = (
        back if not each.is_fixed and (back := each - size).is_fixed and back.original < 0 else each
        for each in (cut.start, cut.stop)
    )
    if taken.is_index:
        return replace(taken, begin=start, end=start + 1)
    return replace(taken, begin=start, end=None if cut.stop == (size if taken.stride > 0 else -1) else stop)


def follow_split(sweep: Sweep, op: Operator) -> None:
    plan = sweep.plan
    data, position = (1, 0) if op.name == "SPLIT" else (0, 2)
    shape = plan.get_shape(op.inputs[data])
    axis = plan.require(op.inputs[position])[0].original % len(shape)
    size, count = shape[axis], len(op.outputs)
    if op.name == "SPLIT":
        step = size.original // count
        for start in range(size.original if step == 1 else 0):
            refuse_unrolled(sweep, size, start, 1)
        seams = {seam.original: seam for seam in (number(0), *_list_seams(size), size)}
        if count == 1 or not size.is_freed or any(step * index not in seams for index in range(count)):
            follow_form(sweep, op, *[{axis: size / count}] * count)
            return
        # The parts of a concatenation need not stay equal.
        lengths = [number(step)] * count
    else:
        lengths = plan.require(op.inputs[1])

    rest = size - join([number(0), *(length for length in lengths if length != -1)])
    is_folded = size.is_freed and not any(length.is_freed for length in lengths)
    is_inferred = -1 in lengths
    lengths = [rest if length == -1 else length for length in lengths]
    if is_folded:
        located = [locate(size, bound) for bound in (0, *itertools.accumulate(get_originals(lengths)))]
        is_guess = any(is_guess for _, is_guess in located)
        if not (is_guess and is_inferred):
            lengths = [_measure(size, start, stop) for (start, _), (stop, _) in itertools.pairwise(located)]
            plan.note(f"splits into {lengths}", is_guess)
            inputs = [op.inputs[data], plan.hold(lengths), op.inputs[position]]
            op = Operator("SPLIT_V", False, 2, "", inputs, op.outputs, {"num_splits": count})
    follow_form(sweep, op, *({axis: length} for length in lengths))


def follow_top_k(sweep: Sweep, op: Operator) -> None:
    plan = sweep.plan
    *others, size = plan.get_shape(op.inputs[0])
    (count,) = plan.require(op.inputs[1])
    if size.is_freed and count == size.original:
        count, op = size, replace(op, inputs=[op.inputs[0], plan.hold_scalar(size)])
        plan.note(f"sorts all {size} elements", is_guess=True)
    follow_form(sweep, op, *[{len(others): count}] * 2)
