"""Frees scalars that stand for a size: the count that divides a sum, and the width that splits an index."""

import math
from dataclasses import replace

from ..tflite.graph import Operator, Tensor
from .folding import to_real
from .forms import ELEMENTWISE, RESHAPES, get_form
from .meeting import follow_form
from .plan import RefusalError, create_constant, read_array
from .sizes import Size, multiply, number
from .sweep import Sweep

_MOVES = {*RESHAPES, "CAST", "DEQUANTIZE", "QUANTIZE", "TRANSPOSE"}
_SCALINGS = ("DIV", "FLOOR_DIV", "FLOOR_MOD", "MUL")
# Smaller numbers equal a size by chance all the time.
_MIN_TELLING = 9


def track_meanings(sweep: Sweep, op: Operator) -> None:
    """Notes the results that are sums over a freed size, or indices into one."""
    plan = sweep.plan
    if not op.inputs or not op.outputs:
        return
    data, result = op.inputs[0], op.outputs[-1]
    if op.name in ("SUM", "BATCH_MATMUL", "FULLY_CONNECTED", "ARG_MAX", "ARG_MIN", "TOPK_V2"):
        shape = plan.get_shape(data)
        if any(size.is_freed for size in shape) and (form := get_form(op, plan)):
            gone = multiply(
                s for s, label in zip(shape, form.operands[0], strict=True) if label not in form.results
            )
            if gone.is_freed and op.name.startswith(("ARG", "TOPK")):
                sweep.indices[result] = (gone, number(1))
            elif gone.is_freed:
                sweep.counts[result] = gone
    elif op.name in _MOVES and data in sweep.counts:
        sweep.counts[result] = sweep.counts[data]
    elif op.name in _MOVES or op.name in ELEMENTWISE or op.name in ("SLICE", "STRIDED_SLICE"):
        meanings = [sweep.indices[tensor] for tensor in op.inputs if tensor in sweep.indices]
        if op.name == "SUB" and len(meanings) == 2 and meanings[1][1] != 1:
            # The remainder of a division, written out.
            meanings = [(meanings[1][1], number(1))]
        if meanings:
            sweep.indices.setdefault(result, meanings[0])


def follow_elementwise(sweep: Sweep, op: Operator) -> None:
    plan = sweep.plan
    for position, tensor in enumerate(op.inputs if op.name in _SCALINGS else []):
        constant, other = sweep.exported.constants.fold(tensor), op.inputs[1 - position]
        values = read_array(constant)
        if not constant or values is None or not values.size or values.dtype.kind not in "fiu":
            continue
        value = float(to_real(constant, values.flat[:1])[0])
        is_scalar = (values == values.flat[0]).all() and other not in plan.contents
        if is_scalar and 0 < value < math.inf and (explained := _explain(sweep, op, position, value)):
            scalar = _rescale(sweep, create_constant(values.flat[0], constant), *explained)
            inputs = list(op.inputs)
            inputs[position] = plan.reshape(scalar, [number(1)] * values.ndim)
            op = replace(op, inputs=inputs)
            break
    follow_form(sweep, op)


def _explain(sweep: Sweep, op: Operator, position: int, value: float) -> tuple[Size, float] | None:
    """The size that the scalar operand is proportional to, and to which power."""
    other = op.inputs[1 - position]
    is_divisor = position == 1 and op.name in ("DIV", "FLOOR_DIV", "FLOOR_MOD")
    divisor, sign = (value, 1) if is_divisor else (1 / value, -1)

    def matches(number: float) -> bool:
        return math.isclose(divisor, number, rel_tol=1e-5) and divisor != 1

    if other in sweep.counts and (is_divisor or op.name == "MUL"):
        count = sweep.counts[other]
        fixed = [size.original for size in sweep.plan.get_shape(other) if size.is_fixed]
        if any(matches(count.original * factor) for factor in (1, *fixed)):
            return count, sign
        if matches(count.original - 1):
            return count - 1, sign
        if matches(math.sqrt(count.original)):
            return count, sign / 2
    if other in sweep.indices:
        extent, stride = sweep.indices[other]
        if op.name == "MUL" and stride.is_freed and value == stride.original:
            return stride, 1
        factors = extent.factors
        for cut in reversed(range(len(factors))) if is_divisor or op.name == "MUL" else ():
            minor = multiply(factors[cut:])
            if matches(minor.original):
                meaning = (minor, number(1)) if op.name == "FLOOR_MOD" else (multiply(factors[:cut]), minor)
                sweep.indices[op.outputs[0]] = meaning
                return (minor, sign) if minor.is_freed else None
        if value > 2 and any(
            size.is_freed and size.original - value in (0, 1) for size in (extent, *factors)
        ):
            raise RefusalError(f"it applies {value:g} to an index, which may stand for the size", extent)
    for candidate in (value, 1 / value) if op.name in ("MUL", "DIV") else ():
        if _MIN_TELLING <= candidate < 2**31 and math.isclose(candidate, round(candidate), rel_tol=1e-5):
            for size in sweep.find_sizes(round(candidate))[:1]:
                sweep.plan.note(
                    f"keeps its constant {value:g}, though {size} was {size.original}", is_guess=True
                )
    return None


def _rescale(sweep: Sweep, scalar: Tensor, size: Size, power: float) -> Tensor:
    """The result is exactly `scalar` at the exported size."""
    plan = sweep.plan
    if scalar.quantization or scalar.type not in ("FLOAT32", "INT32", "INT64"):
        raise RefusalError(f"its quantised constant stands for {size}", size)
    plan.note(f"scales its constant with {size}", is_guess=True)
    now, then = plan.hold_scalar(size, scalar.type), create_constant(size.original, scalar)
    if scalar.type != "FLOAT32":
        return plan.compute("DIV", plan.compute("MUL", scalar, now), then)
    ratio = plan.compute("DIV", *((now, then) if power > 0 else (then, now)))
    if abs(power) == 1 and read_array(scalar) == size.original:
        return now
    return plan.compute("MUL", scalar, ratio if abs(power) == 1 else plan.compute("SQRT", ratio))
