"""The accuracy contract: how far each output of a model may be from LiteRT's."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from .._frontend.tflite import graph
from .._frontend.tflite.reader import read_model
from .._interface import Array, format_shape

_FLOAT_SHARE = 1e-3
_DYNAMIC_RANGE_SHARE = 0.03


@dataclass(frozen=True)
class Tolerance:
    # Of the largest finite magnitude in LiteRT's output.
    share_of_peak: float = 0
    # One step of a quantised tensor.
    step: float = 0
    # What comes on top of those.
    slack: float = 0
    is_dynamic_range: bool = False


@dataclass(frozen=True)
class Difference:
    """How one output compares with LiteRT's."""

    name: str
    matches: bool
    error: float | None
    """The largest absolute difference; None if there is no such number."""
    tolerance: float | None
    summary: str


def get_tolerances(tflite: bytes) -> list[Tolerance]:
    """One for each output of the first subgraph."""
    subgraphs = read_model(tflite).subgraphs
    is_dynamic_range = any(_is_hybrid(op) for subgraph in subgraphs for op in subgraph.operators)
    share = _DYNAMIC_RANGE_SHARE if is_dynamic_range else _FLOAT_SHARE
    steps = {
        op.outputs[0]: float(source.quantization.scales.max())
        for op in subgraphs[0].operators
        if op.name == "DEQUANTIZE" and (source := op.inputs[0]) and source.quantization
    }
    return [
        Tolerance(step=1 if tensor.quantization else 0)
        if "INT" in tensor.type or tensor.type == "BOOL"
        # The float32 product of a step and its scale is rounded too.
        else Tolerance(share, steps.get(tensor, 0) * (1 + _FLOAT_SHARE), is_dynamic_range=is_dynamic_range)
        for tensor in subgraphs[0].outputs
    ]


def widen(tolerance: Tolerance, reference: Array, default: Array) -> Tolerance:
    """Rounding differences grow from layer to layer, as LiteRT's own two sets of kernels show."""
    if not tolerance.is_dynamic_range or reference.shape != default.shape:
        return tolerance
    errors, _ = _measure_floats(default, reference)
    return replace(tolerance, slack=2 * float(errors[np.isfinite(errors)].max(initial=0)))


def _is_hybrid(operator: graph.Operator) -> bool:
    """Whether it multiplies float activations by integer weights."""
    inputs = [tensor for tensor in operator.inputs if tensor]
    return any(tensor.type == "FLOAT32" and tensor.data is None for tensor in inputs) and any(
        tensor.quantization and tensor.data is not None and tensor.type in ("INT2", "INT4", "INT8", "UINT8")
        for tensor in inputs
    )


def compare_all(
    names: Sequence[str], ours: Sequence[Array], theirs: Sequence[Array], tolerances: Sequence[Tolerance]
) -> list[Difference]:
    return [compare(*parts) for parts in zip(names, ours, theirs, tolerances, strict=True)]


def compare(name: str, ours: Array, theirs: Array, tolerance: Tolerance) -> Difference:
    if (ours.shape, ours.dtype) != (theirs.shape, theirs.dtype):
        mine, other = (f"{format_shape(array.shape)} {array.dtype}" for array in (ours, theirs))
        return Difference(name, False, None, None, f"it is {mine}, and LiteRT's is {other}")
    errors, peak = (
        _measure_floats(ours, theirs) if ours.dtype.kind in "fc" else _measure_integers(ours, theirs)
    )
    allowed = max(tolerance.share_of_peak * peak, tolerance.step) + tolerance.slack
    error = float(errors.max(initial=0))
    if error <= allowed:
        return Difference(
            name, True, error, allowed, f"off by {error:.2g} of {allowed:.2g} allowed" if error else "exact"
        )
    worst = np.unravel_index(errors.argmax(), errors.shape)
    summary = (
        f"{np.count_nonzero(errors > allowed)} of {errors.size} elements are off by more than {allowed:.2g}; "
        f"at {list(map(int, worst))} it is {ours[worst]!s}, and LiteRT's is {theirs[worst]!s}"
    )
    return Difference(name, False, error if math.isfinite(error) else None, allowed, summary)


def _measure_integers(ours: Array, theirs: Array) -> tuple[Array, float]:
    # Unsigned subtraction of the smaller from the larger is exact at any width.
    larger, smaller = (np.asarray(pick(ours, theirs)).astype(np.uint64) for pick in (np.maximum, np.minimum))
    return np.asarray(np.subtract(larger, smaller)), 0


def _measure_floats(ours: Array, theirs: Array) -> tuple[Array, float]:
    with np.errstate(invalid="ignore", over="ignore"):
        wide = theirs.astype(np.result_type(theirs, np.float64))
        # Infinity may stay infinity where the reference clamps it.
        is_clamped = np.abs(wide) == np.finfo(theirs.dtype).max
        is_same = (ours == theirs) | (np.isnan(ours) & np.isnan(theirs))
        is_same |= is_clamped & np.isinf(ours) & (np.sign(ours) == np.sign(theirs))
        errors = np.where(is_same, 0, np.nan_to_num(np.abs(ours - wide), nan=np.inf, posinf=np.inf))
    return errors, float(np.abs(wide[np.isfinite(wide) & ~is_clamped]).max(initial=0))
