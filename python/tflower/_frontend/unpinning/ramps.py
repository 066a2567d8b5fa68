"""Rebuilds constants that are affine in their indices: ranges, coordinates and distances."""

import math
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..tflite.graph import Tensor
from .plan import Plan, create_constant
from .sizes import Size, combine, number

_Array = NDArray[Any]


def _fit(values: _Array, axes: Collection[int]) -> tuple[_Array, dict[int, _Array], float]:
    """The first value, the slope along each axis, and the largest error as a share of the peak."""
    values = values.astype(float)
    corner = [slice(0, 1) if axis in axes else slice(None) for axis in range(values.ndim)]
    base = values[tuple(corner)]
    slopes, fitted = {}, base
    with np.errstate(all="ignore"):
        for axis in axes:
            last = values[(*corner[:axis], slice(-1, None), *corner[axis + 1 :])]
            slopes[axis] = (last - base) / (values.shape[axis] - 1)
            fitted = fitted + slopes[axis] * np.indices(values.shape, sparse=True)[axis]
        return base, slopes, float(np.abs(fitted - values).max() / np.abs(values).max())


def is_nearly_affine(values: _Array, axes: Collection[int]) -> bool:
    """As a ramp is after it was rounded to 8 or 16 bits. Any two rows would be."""
    return max(values.shape[axis] for axis in axes) > 2 and _fit(values, axes)[2] < 0.01


def _is_whole(values: _Array) -> bool:
    return bool(np.allclose(values, np.round(values), rtol=0, atol=1e-4))


def _find_steps(slope: _Array, count: int) -> int | None:
    """How many steps make up a ramp's span, if the span is what stays and not the slope."""
    used = np.abs(slope[slope != 0])
    if _is_whole(used):
        return None
    is_round = _is_whole(used * 100) or _is_whole(np.log2(used))
    for steps in (count - 1, count):
        spans = used * steps
        is_usual = np.isclose(spans[:, None], [1, 2, math.pi, 2 * math.pi], rtol=1e-4).any(axis=1).all()
        if is_usual or (_is_whole(spans) and not is_round):
            return steps
    return None


def rebuild_ramp(
    plan: Plan, like: Tensor, values: _Array, axes: Mapping[int, Size], keeps_slopes: bool
) -> Tensor | None:
    """None unless the values are affine, and it is clear which of their numbers stay at another size."""
    base, slopes, error = _fit(values, axes)
    is_float = like.type == "FLOAT32"
    if not error <= (1e-6 if is_float else 0) or (is_float and max(values.shape[axis] for axis in axes) < 3):
        return None
    terms, is_guess = [], False
    for axis, size in axes.items():
        slope, count = slopes[axis], size.original
        start = base[slope != 0] / slope[slope != 0]
        if any(np.any(np.abs(slope) == other.original) for other in axes.values() if other is not size):
            # They are indices into a flattened image.
            return None
        steps = None if keeps_slopes else _find_steps(slope, count)
        indices = plan.count_along(axis, values.ndim, size, like.type)
        if steps is not None:
            if steps == count and not _is_whole(base[slope != 0]):
                # The centres of pixels.
                indices, base = plan.compute("ADD", indices, create_constant(0.5, like)), base - slope / 2
            total = combine("max", size + (steps - count), number(1))
            indices, slope = plan.compute("DIV", indices, plan.hold_scalar(total, like.type)), slope * steps
        elif np.allclose(start, 1 - count) or np.allclose(start, -count):
            # It counts down to the end.
            indices, base = (
                plan.compute("SUB", indices, plan.hold_scalar(size, like.type)),
                base + slope * count,
            )
        elif np.any(np.abs(start) >= (count - 1) / 2) and count > 3:
            return None
        is_guess |= not _is_whole(slopes[axis])
        terms.append(plan.compute("MUL", indices, create_constant(slope, like)))
    result = create_constant(base, like)
    for term in terms:
        result = plan.compute("ADD", term, result)
    plan.note(f"builds a ramp along {' and '.join(map(str, axes.values()))}", is_guess)
    return result
