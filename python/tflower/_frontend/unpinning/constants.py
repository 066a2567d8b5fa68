"""Rebuilds a constant that has an axis of a freed size, if its numbers show how."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..tflite.graph import Tensor
from .folding import to_real
from .meanings import Coordinate
from .plan import Plan, RefusalError, create_constant, create_tensor, read_array
from .ramps import is_nearly_affine, rebuild_ramp
from .sizes import Size, number
from .sweep import Sweep


def rebuild(sweep: Sweep, tensor: Tensor, wanted: Mapping[int, Size], given: Collection[int] = ()) -> Tensor:
    """`tensor` with the `wanted` sizes. The axes in `given` may have a size of 1 instead."""
    plan, shape = sweep.plan, [wanted.get(i, size) for i, size in enumerate(sweep.plan.get_shape(tensor))]
    constant = sweep.exported.constants.fold(tensor)
    values = read_array(constant)
    if constant is None or values is None:
        raise _refuse(tensor, wanted, "is packed in a way that cannot be rebuilt")

    varying = {}
    for axis, size in wanted.items():
        first = values.take([0], axis)
        if (values == first).all():
            values = first
        else:
            varying[axis] = size
    if varying:
        result = _rebuild_pattern(sweep, tensor, create_constant(values, constant), varying)
    else:
        result = create_constant(values, constant)
        plan.note(f"repeats a uniform constant to {shape}")

    present = plan.get_shape(result)
    needed = [present[axis] if axis in given else size for axis, size in enumerate(shape)]
    return result if needed == present else plan.emit("BROADCAST_TO", [result, plan.hold(needed)], needed)


def _rebuild_pattern(sweep: Sweep, tensor: Tensor, constant: Tensor, axes: Mapping[int, Size]) -> Tensor:
    plan, values = sweep.plan, read_array(constant)
    assert values is not None
    is_square = len(axes) == 2 and len(set(axes.values())) == 1
    diagonals = _read_diagonals(values, *axes) if is_square else None
    is_flattened = not all(map(_is_a_line, axes.values()))
    # The width of a band over a flattened image may stand for the image's.
    if diagonals is not None and (mask := _rebuild_mask(plan, constant, diagonals, axes, not is_flattened)):
        return mask
    if is_flattened:
        raise _refuse(tensor, axes, "is a flattened table, as anchors and the positions of patches are")

    is_exact = sweep.exported.constants.is_exact(tensor) and tensor.type in ("FLOAT32", "INT32", "INT64")
    if is_exact and (ramp := rebuild_ramp(plan, constant, values, axes, keeps_slopes=is_square)):
        if np.ptp(values) >= min(size.original for size in axes.values()) - 1 and not is_square:
            sweep.meanings[tensor] = Coordinate(tuple(axes.values()))
        return ramp
    real = to_real(constant, values).astype(float)
    if is_nearly_affine(real, axes):
        raise _refuse(tensor, axes, "holds coordinates, and does not show how they follow the size")
    if diagonals is None and not (len(axes) == 1 and _is_a_table(real, *axes)):
        raise _refuse(tensor, axes, "is neither uniform, affine, a mask nor a table of positions")

    shape = [axes.get(axis, number(size)) for axis, size in enumerate(values.shape)]
    size = next(iter(axes.values()))
    plan.note(f"takes the first {size} of the {size.original} positions in a table", is_guess=True)
    table = create_tensor(constant, "table_of_positions")
    return plan.emit("SLICE", [constant, plan.hold([0] * len(shape)), plan.hold(shape)], shape, None, table)


def _refuse(tensor: Tensor, axes: Mapping[int, Size], reason: str) -> RefusalError:
    shape = "x".join(map(str, tensor.shape or []))
    return RefusalError(f"its {shape} constant {tensor.name!r} {reason}", *axes.values())


def _is_a_line(size: Size) -> bool:
    """Whether it counts along one axis of an input, and not across several that were merged."""
    if size.kind == "joined":
        *_, last = size.parts
        return _is_a_line(last) and all(part.is_fixed for part in size.parts[:-1])
    return size.kind != "*" and len(size.origins) == 1


def _is_a_table(values: NDArray[Any], axis: int) -> bool:
    """A window function is symmetric, and a mask repeats itself. Both are tied to the far end as well."""
    rows = np.nan_to_num(np.moveaxis(values, axis, 0).reshape(values.shape[axis], -1), posinf=0, neginf=0)
    tolerance = np.abs(rows).max() * 1e-3
    is_symmetric = any(
        np.allclose(part, part[::-1], atol=tolerance) for part in (rows, rows[1:]) if len(part) > 2
    )
    return not is_symmetric and 2 * len(np.unique(rows, axis=0)) > len(rows)


def _read_diagonals(values: NDArray[Any], first: int, second: int) -> NDArray[Any] | None:
    """If the values depend only on the difference of two indices: those of each difference, in order."""
    square = np.moveaxis(values, (first, second), (0, 1))
    if not np.array_equal(square[1:, 1:], square[:-1, :-1]):
        return None
    return np.concatenate([square[:0:-1, 0], square[0]])


def _rebuild_mask(
    plan: Plan, constant: Tensor, diagonals: NDArray[Any], axes: Mapping[int, Size], may_be_band: bool
) -> Tensor | None:
    """A triangle or a band has one value inside, and another outside."""
    (first, size), (second, _) = axes.items()
    rank = len(constant.shape or [])
    rows = diagonals.reshape(len(diagonals), -1)
    edges = np.flatnonzero((rows[1:] != rows[:-1]).any(axis=1))
    if len(edges) > 2 or (len(edges) == 2 and (rows[0] != rows[-1]).any()):
        return None
    if not may_be_band and any(abs(edge + 1.5 - size.original) > 1 for edge in edges):
        return None
    plan.note(f"builds a {'band' if edges[1:].size else 'triangular'} mask of {size} by {size}")
    distances = plan.compute("SUB", plan.count_along(second, rank, size), plan.count_along(first, rank, size))
    result, *rest = (
        create_constant(np.expand_dims(diagonals[index], (first, second)), constant)
        for index in (0, *(edges + 1))
    )
    for edge, beyond in zip(edges, rest, strict=True):
        is_beyond = plan.compute(
            "GREATER", distances, plan.hold_scalar(int(edge) + 1 - size.original), like="BOOL"
        )
        result = plan.compute("SELECT_V2", is_beyond, beyond, result, like=constant)
    return result
