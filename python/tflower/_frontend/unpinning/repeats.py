"""Frees the layers that repeat or join their operands."""

from collections.abc import Sequence
from dataclasses import replace

from ..tflite.graph import Operator
from .forms import get_int
from .meeting import follow_form
from .plan import RefusalError
from .sizes import Size, join, multiply, number
from .sweep import Opener, Sweep


def follow_concatenation(sweep: Sweep, op: Operator) -> None:
    shapes = [sweep.plan.get_shape(tensor) for tensor in op.inputs]
    axis = get_int(op, "axis") % len(shapes[0])
    follow_form(sweep, op, {axis: join([shape[axis] for shape in shapes])})


def follow_broadcast(sweep: Sweep, op: Operator) -> None:
    """A FILL is a broadcast of its scalar."""
    plan, position = sweep.plan, 0 if op.name == "FILL" else 1
    data, asked = op.inputs[1 - position], plan.require(op.inputs[position])
    assert data
    shape = plan.get_shape(data)
    added = len(asked) - len(shape)
    sizes = []
    for axis, (old, new) in enumerate(zip([number(1)] * added + [*shape], asked, strict=True)):
        if old.is_freed and old.original != new.original:
            raise RefusalError(f"it repeats {old}, which was 1, to a size of {new}", old)
        if old == 1:
            sizes.append(sweep.open(axis, Opener.REPEAT, new, old) if new.is_fixed else new)
        else:
            sizes.append(old if new.is_fixed else new)
    inputs = [data]
    inputs.insert(position, plan.hold(sizes))
    _note(sweep, asked, sizes, f"repeats to {sizes}")
    plan.add(op if sizes == asked else replace(op, inputs=[*inputs]), sizes)


def follow_tile(sweep: Sweep, op: Operator) -> None:
    plan = sweep.plan
    shape, asked = plan.get_shape(op.inputs[0]), plan.require(op.inputs[1])
    counts = [
        sweep.open(axis, Opener.REPEAT, count, size)
        if count.is_fixed and count != 1 and size.is_fixed
        else count
        for axis, (size, count) in enumerate(zip(shape, asked, strict=True))
    ]
    _note(sweep, asked, counts, f"tiles {counts} times")
    inputs = [op.inputs[0], op.inputs[1] if counts == asked else plan.hold(counts)]
    plan.add(replace(op, inputs=inputs), [multiply(pair) for pair in zip(counts, shape, strict=True)])


def _note(sweep: Sweep, asked: Sequence[Size], sizes: Sequence[Size], description: str) -> None:
    is_guess = any(
        size.original > 2 and sweep.get_loose(size) and sweep.find_sizes(size.original) for size in sizes
    )
    if sizes != asked or is_guess:
        sweep.plan.note(description, is_guess)


def follow_range(sweep: Sweep, op: Operator) -> None:
    (start,), (limit,), (step,) = map(sweep.plan.require, op.inputs)
    if not step.is_fixed:
        raise RefusalError("its step is not a constant")
    span = limit - start if step.original > 0 else start - limit
    sweep.plan.add(op, [(span + (abs(step.original) - 1)) // abs(step.original)])
