"""Follows a layer by its form: axes with one label meet, and constants are rebuilt to fit."""

import collections
from collections.abc import Mapping
from dataclasses import replace

from ..tflite.graph import Operator
from .constants import rebuild
from .forms import Form, Label, get_form
from .plan import RefusalError, Shape
from .sizes import Size, number
from .sweep import Opener, Sweep


def follow_form(sweep: Sweep, op: Operator, *changed: Mapping[int, Size]) -> None:
    """Adds `op`. `changed` has each result's sizes that are neither an operand's nor as exported."""
    plan = sweep.plan
    form = get_form(op, plan)
    if form is None:
        raise RefusalError("unpinning cannot follow a size through this operator")
    computed = _get_computed_sizes(sweep, op, form)
    sizes = _meet_operands(sweep, op, form, computed)
    inputs = list(op.inputs)
    for position, labels in form.operands.items():
        tensor = inputs[position]
        if tensor and tensor in sweep.exported.constants:
            wanted = _find_wanted(sweep, op, form, position, sizes)
            # Along these, another operand gives the result its size.
            given = [
                axis for axis in wanted if form.broadcasts and sizes[labels[axis]] in computed[labels[axis]]
            ]
            inputs[position] = rebuild(sweep, tensor, wanted, given) if wanted else tensor

    shapes: list[Shape] = []
    for index, tensor in enumerate(op.outputs):
        own, original = changed[index] if changed else {}, sweep.exported.get_original_shape(tensor)
        if len(original) != len(form.results):
            raise RefusalError(f"no formula explains its shape, {original}")
        labelled = enumerate(form.results)
        shapes.append([own.get(i) or sizes.get(label) or number(original[i] or 0) for i, label in labelled])
    plan.add(replace(op, inputs=inputs), *shapes)


def _get_computed_sizes(sweep: Sweep, op: Operator, form: Form) -> dict[Label, list[Size]]:
    """The sizes that the operands other than constants have for each label."""
    sizes = collections.defaultdict(list)
    for position, labels in form.operands.items():
        if op.inputs[position] not in sweep.exported.constants:
            for label, size in zip(labels, sweep.plan.get_shape(op.inputs[position]), strict=True):
                sizes[label].append(size)
    return sizes


def _meet_operands(
    sweep: Sweep, op: Operator, form: Form, computed: Mapping[Label, list[Size]]
) -> dict[Label, Size]:
    met = {}
    for position, labels in form.operands.items():
        if "sum" in labels and op.inputs[position] not in sweep.exported.activations:
            # Weights are no table, even if the file computes them.
            sweep.settle(sweep.plan.get_shape(op.inputs[position])[labels.index("sum")])
    for label, sizes in computed.items():
        if form.broadcasts and label != "sum":
            largest = max(size.original for size in sizes)
            if odd := next((size for size in sizes if size.original != largest and size.is_freed), None):
                raise RefusalError(f"it repeats {odd}, which was 1, to a size of {largest}", odd)
            sizes = [size for size in sizes if size != 1 and size.original == largest] or sizes[:1]
        met[label] = sweep.meet_all(sizes)
        if label in form.pinned and met[label].is_freed:
            reason = "the state that it keeps" if "SEQUENCE" in op.name else "it"
            raise RefusalError(f"{reason} needs {met[label]} to stay {met[label].original}", met[label])

    for position, labels in form.operands.items():
        if op.inputs[position] in sweep.exported.constants:
            for label, size in zip(labels, sweep.plan.get_shape(op.inputs[position]), strict=True):
                if label in met and (met[label] != 1 or size == 1):
                    continue
                # Only the constant has this axis, so what the result meets will tell whether it is freed.
                is_open = form.takes_tables and isinstance(label, int) and size != 1
                met[label] = sweep.open(int(label), Opener.REPEAT, size, size) if is_open else size
    return met


def _find_wanted(
    sweep: Sweep, op: Operator, form: Form, position: int, sizes: Mapping[Label, Size]
) -> dict[int, Size]:
    """The axes of a constant that meet a freed size."""
    wanted = {}
    shape = sweep.plan.get_shape(op.inputs[position])
    for axis, label in enumerate(form.operands[position]):
        size = sizes[label]
        if not size.is_freed or (shape[axis] == 1 and form.broadcasts and label != "sum"):
            continue
        if not form.takes_tables or shape[axis] != size.original:
            what = "its weights are" if label == "sum" else "a constant is"
            raise RefusalError(f"{what} made for {shape[axis]} elements, and would get {size}", size)
        wanted[axis] = size
    return wanted
