"""Frees paddings, which are fixed borders unless they fill up to a multiple or to what they meet."""

import math
from dataclasses import replace

from ..tflite.graph import Operator
from .exported import Exported
from .forms import CONVOLUTIONS, ELEMENTWISE, POOLS, RESHAPES, get_int
from .meeting import follow_form
from .plan import RefusalError
from .sizes import Key, Size, get_originals, multiply, number
from .sweep import Opener, Sweep


def follow_pad(sweep: Sweep, op: Operator) -> None:
    plan = sweep.plan
    amounts = plan.require(op.inputs[1])
    old, sizes = list(amounts), {}
    is_border = _feeds_windows(sweep, op)
    for axis, size in enumerate(plan.get_shape(op.inputs[0])):
        before, after = amounts[2 * axis : 2 * axis + 2]
        sizes[axis] = literal = size + before + after
        is_filling = after.is_fixed and after != 0 and (before == 0 or after - before in (0, 1))
        if size.is_freed and is_border and sweep.exported.is_from_pytorch and after - before == 1:
            # Ports of TensorFlow's models work such amounts out from the size.
            plan.note(f"still pads {size} by {before} and {after}", is_guess=True)
        if not size.is_freed or not is_filling or is_border:
            continue
        sizes[axis] = padded = sweep.open(axis, Opener.PAD, literal, size)
        if padded != literal:
            before = before if before == 0 else (padded - size) // 2
            amounts[2 * axis : 2 * axis + 2] = before, padded - size - before
            plan.note(f"pads {size} to {padded}", is_guess=True)
        elif not sweep.has_met(axis) and before != after:
            plan.note(f"still pads {size} by {before} and {after}", is_guess=True)
    if amounts != old:
        op = replace(op, inputs=[op.inputs[0], plan.hold(amounts, [len(sizes), 2]), *op.inputs[2:]])
    follow_form(sweep, op, sizes)


def _feeds_windows(sweep: Sweep, op: Operator) -> bool:
    """Whether it is the border of convolutions or pools whose windows overlap."""
    readers = sweep.exported.readers[op.outputs[0]]
    return bool(readers) and all(
        _feeds_windows(sweep, reader)
        if reader.name in RESHAPES or reader.name in ("TRANSPOSE", op.name)
        else reader.options.get("padding") == "VALID" and _overlaps(sweep, reader)
        for reader in readers
    )


def _overlaps(sweep: Sweep, op: Operator) -> bool:
    strides = [get_int(op, key) for key in ("stride_h", "stride_w")]
    if op.name in POOLS:
        return [get_int(op, key) for key in ("filter_height", "filter_width")] != strides
    return op.name in CONVOLUTIONS and get_originals(sweep.plan.get_shape(op.inputs[1])[1:3]) != strides


def _offer_multiple(sweep: Sweep, key: Key, multiple: int) -> list[tuple[Key, Size]]:
    pad = sweep.opens[key]
    padded = pad.source.round_up(multiple)
    return [(key, padded)] if pad.opener == Opener.PAD and padded.original == pad.default.original else []


def require_multiple(sweep: Sweep, size: Size, multiple: int) -> None:
    """Tells a padding that made `size` what it may have been for."""
    if size.kind == "open" and size.tag in sweep.get_loose(size):
        sweep.offers += _offer_multiple(sweep, size.tag, multiple)


def offer_multiples(sweep: Sweep) -> list[tuple[Key, Size]]:
    """A padding that comes out at a multiple of all the strides after it was made for them."""
    strides: dict[Key, int] = {}
    for size in (size for shape in sweep.plan.shapes.values() for size in shape if size.is_freed):
        for key in sweep.get_loose(size):
            padded = sweep.opens[key].default
            if size.origins == padded.origins and size.original and padded.original % size.original == 0:
                stride = padded.original // size.original
                if (size * stride).grows_like(padded):
                    strides[key] = math.lcm(strides.get(key, 1), stride)
    met = {key for key, size in sweep.offers if not sweep.get_loose(size) and size.kind != "*"}
    return [
        offer
        for key, stride in strides.items()
        if key not in met
        for offer in _offer_multiple(sweep, key, stride)
    ]


def find_dilation(exported: Exported, op: Operator) -> tuple[Operator, Operator] | None:
    """The first and last layer of a dilated convolution that is written as several, of which `op` is one."""
    firsts = [each for each in exported.operators if each.name == "SPACE_TO_BATCH_ND"]
    for first in firsts:
        chain = [first]
        while len(readers := _get_data_readers(exported, chain[-1])) == 1 and _is_within_dilation(*readers):
            chain += readers
        ends = [first, *(each for each in readers if each.name == "BATCH_TO_SPACE_ND")]
        is_whole = len(readers) == 1 and len(ends) == 2 and any(each.name in CONVOLUTIONS for each in chain)
        if is_whole and any(each.outputs == op.outputs for each in ends):
            return first, readers[0]
    return None


def _get_data_readers(exported: Exported, op: Operator) -> list[Operator]:
    return [each for each in exported.readers[op.outputs[0]] if each.name != "SHAPE"]


def _is_within_dilation(op: Operator) -> bool:
    """Whether more padding only adds to the end of its result."""
    return op.options["padding"] == "VALID" if op.name in CONVOLUTIONS else op.name in RESHAPES | ELEMENTWISE


def _find_extra(sweep: Sweep, op: Operator) -> list[Size]:
    """How much more padding each axis needs to be a multiple of its block."""
    blocks, amounts = map(sweep.plan.require, op.inputs[1:])
    shape = sweep.plan.get_shape(op.inputs[0])
    padded = [shape[1 + i] + amounts[2 * i] + amounts[2 * i + 1] for i in range(len(blocks))]
    return [
        size.round_up(block.original) - size if size.is_freed and amount.is_fixed else number(0)
        for size, block, amount in zip(padded, blocks, amounts[1::2], strict=True)
    ]


def follow_space_to_batch(sweep: Sweep, op: Operator) -> None:
    plan = sweep.plan
    if not find_dilation(sweep.exported, op):
        raise RefusalError("it is not the start of a dilated convolution")
    blocks, amounts = map(plan.require, op.inputs[1:])
    shape = list(plan.get_shape(op.inputs[0]))
    for index, extra in enumerate(_find_extra(sweep, op)):
        amounts[2 * index + 1] += extra
        shape[1 + index] = (shape[1 + index] + amounts[2 * index] + amounts[2 * index + 1]) // blocks[index]
    shape[0] = multiply([*blocks, shape[0]])
    if amounts != plan.require(op.inputs[2]):
        plan.note("pads to a multiple of the dilation")
    plan.add(replace(op, inputs=[*op.inputs[:2], plan.hold(amounts, [len(blocks), 2])]), shape)


def follow_batch_to_space(sweep: Sweep, op: Operator) -> None:
    plan = sweep.plan
    if not (ends := find_dilation(sweep.exported, op)):
        raise RefusalError("it is not the end of a dilated convolution")
    blocks, crops = map(plan.require, op.inputs[1:])
    shape, first = list(plan.get_shape(op.inputs[0])), plan.get_shape(ends[0].inputs[0])
    for index, extra in enumerate(_find_extra(sweep, ends[0])):
        crops[2 * index + 1] += extra
        size = shape[1 + index] * blocks[index] - crops[2 * index] - crops[2 * index + 1]
        border = size - first[1 + index]
        shape[1 + index] = first[1 + index] + border if border.is_fixed else size
    shape[0] = first[0]
    plan.add(replace(op, inputs=[*op.inputs[:2], plan.hold(crops, [len(blocks), 2])]), shape)
