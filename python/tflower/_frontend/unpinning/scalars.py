"""Frees scalars that stand for a size: the count that divides a sum, and the width that splits an index."""

import math
from dataclasses import replace

from ..tflite.graph import Operator, Tensor
from .folding import to_real
from .forms import ELEMENTWISE, RESHAPES, get_form
from .meanings import Coordinate, Index, Mean, Meaning, Share, Sum, Weights
from .meeting import follow_form
from .plan import RefusalError, create_constant, read_array
from .sizes import MAX_SIZE, Size, multiply, number
from .sweep import Opener, Sweep

# Sizes that a scalar is proportional to, each with its power.
_Powers = list[tuple[Size, float]]

_MOVES = {*RESHAPES, "CAST", "DEQUANTIZE", "QUANTIZE", "TRANSPOSE"}
_GATHERINGS = ("ARG_MAX", "ARG_MIN", "BATCH_MATMUL", "FULLY_CONNECTED", "MEAN", "SUM", "TOPK_V2")
_SCALINGS = ("DIV", "FLOOR_DIV", "FLOOR_MOD", "MUL")
# As many as a box has.
_MAX_SCALARS = 4
# Smaller numbers equal a size by chance all the time, and so do these and the powers of two.
_MIN_TELLING = 9
_USUAL_NUMBERS = (*range(24), 50, 100, 127, 255, 1000)
# Past those of a layer's axes.
_SCALAR_SLOT = 32


def track_meanings(sweep: Sweep, op: Operator) -> None:
    """Notes what the numbers of a layer's result have to do with a freed size."""
    if not op.inputs or not op.outputs:
        return
    known = [sweep.meanings[tensor] for tensor in op.inputs if tensor in sweep.meanings]
    lasting: list[Meaning] = [meaning for meaning in known if isinstance(meaning, Index | Coordinate)]
    match known:
        case _ if op.name == "SOFTMAX":
            known = [Weights()]
        case _ if op.name in _GATHERINGS:
            _track_gathering(sweep, op)
            known = [meaning for meaning in known if isinstance(meaning, Coordinate) and op.name == "SUM"]
        case [Index(), Index(_, stride)] if op.name == "SUB" and stride != 1:
            # The remainder of a division, written out.
            known = [Index(stride, number(1))]
        case _ if op.name not in _MOVES:
            known = lasting if op.name in ELEMENTWISE or op.name in ("SLICE", "STRIDED_SLICE") else []
    if known:
        sweep.meanings[op.outputs[-1]] = sweep.meanings.get(op.outputs[-1], known[0])


def _track_gathering(sweep: Sweep, op: Operator) -> None:
    shape = sweep.plan.get_shape(op.inputs[0])
    if not any(size.is_freed for size in shape) or not (form := get_form(op, sweep.plan)):
        return
    count = multiply(
        size for size, label in zip(shape, form.operands[0], strict=True) if label not in form.results
    )
    known = [sweep.meanings.get(tensor) for tensor in op.inputs]
    if not count.is_freed or Weights() in known:
        return
    if op.name.startswith(("ARG", "TOPK")):
        sweep.meanings[op.outputs[-1]] = Index(count, number(1))
    elif op.name == "MEAN":
        sweep.meanings[op.outputs[0]] = Mean(count)
    elif shares := [
        each for each in known if isinstance(each, Share) and each.divisor.original == count.original
    ]:
        sweep.offers += sweep.solve(shares[0].divisor, count)
    elif not any(isinstance(each, Coordinate) for each in known):
        sweep.meanings[op.outputs[0]] = Sum(count)


def follow_elementwise(sweep: Sweep, op: Operator) -> None:
    plan = sweep.plan
    for position, tensor in enumerate(op.inputs if op.name in _SCALINGS else []):
        constant, other = sweep.exported.constants.fold(tensor), op.inputs[1 - position]
        values = read_array(constant)
        if not constant or values is None or values.dtype.kind not in "fiu" or other in plan.contents:
            continue
        is_scalar = bool(values.size and (values == values.flat[0]).all())
        numbers = values.flat[: 1 if is_scalar else values.size * (values.size <= _MAX_SCALARS)]
        is_divisor = position == 1 and op.name != "MUL"
        for value in (float(each) for each in to_real(constant, numbers) if 0 < each < math.inf):
            divisor = value if is_divisor else 1 / value
            powers = (
                _explain(sweep, op, other, divisor) if is_scalar and (is_divisor or op.name == "MUL") else []
            )
            if not powers:
                _check_unexplained(sweep, other, value, divisor)
                continue
            powers = [(size, power if is_divisor else -power) for size, power in powers]
            scalar = _rescale(sweep, create_constant(values.flat[0], constant), powers)
            inputs = list(op.inputs)
            inputs[position] = plan.reshape(scalar, [number(1)] * values.ndim)
            op = replace(op, inputs=inputs)
    follow_form(sweep, op)


def _explain(sweep: Sweep, op: Operator, operand: Tensor | None, divisor: float) -> _Powers:
    """What the number that `operand` is divided by stands for."""

    def matches(candidate: float) -> bool:
        return math.isclose(divisor, candidate, rel_tol=1e-6) and divisor != 1

    match sweep.meanings.get(operand):
        case Sum(count):
            fixed = [size.original for size in sweep.plan.get_shape(operand) if size.is_fixed]
            if any(matches(count.original * factor) for factor in (1, *fixed)):
                return [(count, 1)]
            if matches(count.original - 1):
                return [(count - 1, 1)]
            if matches(math.sqrt(count.original)):
                return [(count, 0.5)]
        case Mean(count) if count.original > 2 and matches((count.original - 1) / count.original):
            return [(count - 1, 1), (count, -1)]
        case Mean(count) if count.factors[1:] and matches(1 / count.original):
            sweep.meanings[op.outputs[0]] = Sum(count)
            return [(count, -1)]
        case Index(_, stride) if stride.is_freed and matches(1 / stride.original):
            return [(stride, -1)]
        case Index(extent):
            for cut in reversed(range(len(extent.factors))):
                major, minor = multiply(extent.factors[:cut]), multiply(extent.factors[cut:])
                if matches(minor.original):
                    is_remainder = op.name == "FLOOR_MOD"
                    sweep.meanings[op.outputs[0]] = (
                        Index(minor, number(1)) if is_remainder else Index(major, minor)
                    )
                    return [(minor, 1)] if minor.is_freed else []
        case None if 2 <= divisor <= MAX_SIZE and matches(round(divisor)) and op.name in ("DIV", "MUL"):
            # It is a count if a sum over as many elements comes next.
            size = sweep.open(_SCALAR_SLOT, Opener.REPEAT, number(round(divisor)), number(1))
            sweep.meanings[op.outputs[0]] = Share(size)
            return [(size, 1)] if size.is_freed else []
    return []


def _check_unexplained(sweep: Sweep, operand: Tensor | None, value: float, divisor: float) -> None:
    """A number that equals a freed size may stand for it."""
    whole = round(min(max(value, 1 / value), MAX_SIZE))
    if whole < 3 or not math.isclose(whole, max(value, 1 / value), rel_tol=1e-6):
        return
    match sweep.meanings.get(operand):
        case Index(extent):
            suspects = [extent, *extent.factors]
        case Coordinate(sizes) if divisor > 1:
            suspects = list(sizes)
        case _:
            suspects = []
    for size in suspects:
        if size.is_freed and size.original - whole in (0, 1):
            raise RefusalError(f"it scales a position by {value:g}, which may stand for {size}", size)
    for size in sweep.find_sizes(whole)[:1] if whole >= _MIN_TELLING else ():
        has_twin = any(each == whole for shape in sweep.plan.shapes.values() for each in shape)
        if not has_twin and whole not in _USUAL_NUMBERS and whole.bit_count() > 1:
            raise RefusalError(f"its constant {value:g} may stand for {size}, which was {whole}", size)
        sweep.plan.note(f"keeps its constant {value:g}, though {size} was {whole}", is_guess=True)


def _rescale(sweep: Sweep, scalar: Tensor, powers: _Powers) -> Tensor:
    """The result is exactly `scalar` at the exported size."""
    plan, (first, _) = sweep.plan, powers[0]
    if scalar.quantization or scalar.type not in ("FLOAT32", "INT32", "INT64"):
        raise RefusalError(f"its quantised constant stands for {first}", first)
    plan.note(f"scales its constant with {first}", is_guess=True)
    if read_array(scalar) == first.original:
        return plan.hold_scalar(first, scalar.type)
    for size, power in powers:
        now, then = plan.hold_scalar(size, scalar.type), create_constant(size.original, scalar)
        if scalar.type != "FLOAT32":
            return plan.compute("DIV", plan.compute("MUL", scalar, now), then)
        ratio = plan.compute("DIV", *((now, then) if power > 0 else (then, now)))
        scalar = plan.compute("MUL", scalar, ratio if abs(power) == 1 else plan.compute("SQRT", ratio))
    return scalar
