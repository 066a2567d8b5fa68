"""Says in words which values a freed size may take, by trying them on the model's conditions."""

import bisect
import functools
from collections.abc import Callable, Collection, Sequence

from ..shapes.report import ShapeReport
from .sizes import Place

# How many steps from the exported size are checked for a pattern, and how far a limit is looked for.
_STEPS = 8
_MAX_GROWTH = 16
_MAX_STEP = 1024


def describe_limits(
    report: ShapeReport, shapes: Sequence[Sequence[int]], groups: Sequence[Collection[Place]]
) -> tuple[Collection[Place], str]:
    """For the first group of sizes that can change together, while the others stay as in `shapes`."""
    for places in groups:
        position, axis = next(iter(places))
        if text := _describe(_create_test(report, shapes, places), shapes[position][axis]):
            return places, text
    return groups[0], "as the conditions allow"


def _create_test(
    report: ShapeReport, shapes: Sequence[Sequence[int]], places: Collection[Place]
) -> Callable[[int], bool]:
    names = [f"input{position}[{axis}]" for position, axis in places]
    conditions = [each for each in report.conditions if any(name in (each.formula or "") for name in names)]

    @functools.cache
    def holds(size: int) -> bool:
        moved = [list(shape) for shape in shapes]
        for position, axis in places:
            moved[position][axis] = size
        return size > 0 and all(condition.holds(moved) for condition in conditions)

    return holds


def _describe(holds: Callable[[int], bool], original: int) -> str | None:
    steps = range(1, min(max(original, _STEPS), _MAX_STEP) + 1)
    # Strides that round make runs of sizes that fit, so the step is the first that keeps fitting.
    step = next((step for step in steps if _keeps_fitting(holds, original, step)), None)
    if step is None:
        return None
    below = range(original, 0, -step)
    above = range(original, _MAX_GROWTH * max(original, _STEPS * step), step)
    lowest, highest = (
        run[bisect.bisect(run, False, key=lambda size: not holds(size)) - 1] for run in (below, above)
    )
    remainder = original % step
    words = [f"{f'{remainder} more than ' * bool(remainder)}a multiple of {step}"] * (step > 1)
    words += [f"at least {lowest}"] * (lowest != below[-1]) + [f"at most {highest}"] * (highest != above[-1])
    has_others = any(holds(original + offset) or holds(original - offset) for offset in range(1, step))
    return (", ".join(words) or "any size") + ", and some others" * has_others


def _keeps_fitting(holds: Callable[[int], bool], original: int, step: int) -> bool:
    """Upwards, or else downwards if a table ends at the exported size."""
    if holds(original + step):
        return all(holds(original + step * count) for count in (*range(2, _STEPS), 31, 32, 33))
    lower = range(original - step, original // 2 - 1, -step)[: 4 * _STEPS]
    return not holds(2 * original) and not holds(4 * original) and bool(lower) and all(map(holds, lower))
