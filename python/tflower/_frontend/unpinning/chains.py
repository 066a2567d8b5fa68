"""Follows the arithmetic on shapes that a file still has, as one with a free batch does."""

import functools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from ..tflite.graph import Operator
from .forms import RESHAPES, get_int
from .plan import Plan
from .sizes import combine, get_originals, multiply

_ARITHMETIC: dict[str, Callable[..., Any]] = {
    "ADD": operator.add,
    "SUB": operator.sub,
    "MUL": operator.mul,
    "FLOOR_DIV": operator.floordiv,
    "FLOOR_MOD": lambda a, b: a - a // b * b,
    "MAXIMUM": functools.partial(combine, "max"),
    "MINIMUM": functools.partial(combine, "min"),
    "NEG": lambda a: a * -1,
}


def track_contents(plan: Plan, op: Operator) -> None:
    if op.name == "SHAPE":
        plan.contents[op.outputs[0]] = plan.get_shape(op.inputs[0])
        return
    if not any(tensor in plan.contents for tensor in op.inputs):
        return
    operands = []
    for tensor in op.inputs:
        if (sizes := plan.read(tensor)) is None:
            return
        operands.append(np.array(sizes, object).reshape(get_originals(plan.get_shape(tensor))))
    is_plain = op.options.get("fused_activation_function", "NONE") == "NONE"
    if is_plain and all(tensor.type in ("INT32", "INT64") for tensor in op.outputs):
        for tensor, result in zip(op.outputs, _evaluate(op, operands), strict=False):
            plan.contents[tensor] = list(np.asarray(result, object).flat)


def _evaluate(op: Operator, operands: list[Any]) -> list[Any]:
    first = operands[0]
    match op.name:
        case name if name in _ARITHMETIC:
            return [np.frompyfunc(_ARITHMETIC[name], len(operands), 1)(*operands)]
        case name if name in RESHAPES or name == "CAST":
            return [first]
        case "PACK":
            return [np.stack(operands, get_int(op, "axis"))]
        case "CONCATENATION":
            return [np.concatenate(operands, get_int(op, "axis"))]
    if first.ndim != 1 or not all(size.is_fixed for operand in operands[1:] for size in operand.flat):
        return []
    numbers = [get_originals(operand.flat) for operand in operands[1:]]
    match op.name, numbers:
        case "UNPACK", []:
            return list(first)
        case "REDUCE_PROD", [[_]]:
            return [multiply(first)]
        case "GATHER", [indices]:
            return [first[indices]]
        case "SLICE", [[begin], [size]]:
            return [first[begin:][: None if size < 0 else size]]
        case "STRIDED_SLICE", [[begin], [end], [stride]] if not op.options["ellipsis_mask"]:
            if op.options["new_axis_mask"] or op.options["offset"]:
                return []
            start = None if op.options["begin_mask"] else begin
            if op.options["shrink_axis_mask"]:
                return [first[start or 0]]
            return [first[start : None if op.options["end_mask"] else end : stride]]
    return []
