"""Looks for input sizes that meet a model's conditions."""

import re
from collections.abc import Iterator, Mapping, Sequence

from .ports import Port, Sizes, format_sizes
from .report import ShapeReport

Shape = tuple[int, ...]
# A free size: its name, or else its input and axis.
_Variable = str | tuple[int, int]
_Values = Mapping[_Variable, int]

_MAX_REPAIRS = 32
_MAX_DISTANCE = 520
# Where the search starts: a batch size, and sizes for the other axes. Even, odd and unequal, then small.
_STARTS = [(1, (64, 64, 16)), (2, (97, 61, 13)), (1, (33, 48, 5))]
# The same, as multiples of a size that the model was made for.
_FACTORS = [(1.0, 1.0), (1.3, 0.7), (0.5, 1.15)]


class _Space:
    """The free sizes of some inputs."""

    def __init__(self, sizes: Sequence[Sizes], report: ShapeReport) -> None:
        self._sizes = sizes
        self._report = report
        self.places: dict[tuple[int, int], _Variable] = {
            (position, axis): size or (position, axis)
            for position, shape in enumerate(sizes)
            for axis, size in enumerate(shape)
            if not isinstance(size, int)
        }

    def get_shapes(self, values: _Values) -> list[Shape]:
        return [
            tuple(
                size if isinstance(size, int) else values[self.places[position, axis]]
                for axis, size in enumerate(shape)
            )
            for position, shape in enumerate(self._sizes)
        ]

    def repair(self, values: _Values, movable: set[_Variable]) -> _Values | None:
        """Moves one size at a time, as little as it takes to get past the first broken condition."""
        for _ in range(_MAX_REPAIRS):
            broken = next(self._report.find_broken(self.get_shapes(values)), None)
            if broken is None:
                return values
            better = next(self._find_moves(values, movable, broken), None)
            if better is None:
                break
            values = better
        return None

    def _find_moves(self, values: _Values, movable: set[_Variable], broken: int) -> Iterator[_Values]:
        condition = self._report.conditions[broken]
        formula = condition.formula or ""
        places = [(int(i), int(axis)) for i, axis in re.findall(r"input(\d+)\[(\d+)\]", formula)]
        variables = [
            v for v in dict.fromkeys(self.places.get(place) for place in places) if v and v in movable
        ]
        groups = [[variable] for variable in reversed(variables)] + [variables] * (len(variables) > 1)
        constants = sorted({int(word) + step for word in re.findall(r"\d+", formula) for step in (0, 1)})
        moves = [
            (group, values[group[0]] + sign * distance)
            for distance in range(_MAX_DISTANCE)
            for group in groups
            for sign in (1, -1)
        ] + [(group, constant) for constant in constants for group in groups]
        for group, size in moves:
            moved = {**values, **dict.fromkeys(group, size)}
            shapes = self.get_shapes(moved)
            if (
                size > 0
                and condition.holds(shapes)
                and next(self._report.find_broken(shapes), broken + 1) > broken
            ):
                yield moved


def choose_shapes(sizes: Sequence[Sizes], usual: Sequence[Shape], report: ShapeReport) -> list[list[Shape]]:
    """Up to three ways to fill in the free sizes. The `usual` shapes are those stored in the model."""
    space = _Space(sizes, report)
    starts = [_get_start(space, sizes, usual, turn) for turn in range(len(_STARTS))]
    starts.append({variable: max(usual[i][axis], 1) for (i, axis), variable in space.places.items()})
    found: list[list[Shape]] = []
    for start in starts:
        values = space.repair(start, set(start)) if len(found) < len(_STARTS) else None
        if values is not None and space.get_shapes(values) not in found:
            found.append(space.get_shapes(values))
    return found


def _get_start(space: _Space, sizes: Sequence[Sizes], usual: Sequence[Shape], turn: int) -> _Values:
    batch, others = _STARTS[turn]
    values: dict[_Variable, int] = {}
    for (position, axis), variable in space.places.items():
        if usual[position][axis] > 1:
            size = max(round(usual[position][axis] * _FACTORS[turn][1 - axis % 2]), 1)
        elif axis == 0 and len(sizes[position]) > 1:
            size = batch
        else:
            size = others[min(max(axis - 1, 0), len(others) - 1)]
        values.setdefault(variable, size)
    return values


def find_pin(inputs: Sequence[Port], sizes: Sequence[Sizes], report: ShapeReport) -> str | None:
    """Says which layer ties a size that was static in `inputs`, and is free in `sizes`, to its old value.

    A size counts as tied if it can be neither multiplied nor halved, alone or along with others.
    """
    space = _Space(sizes, report)
    old = {place: (inputs[place[0]].shape or ())[place[1] : place[1] + 1] for place in space.places}
    freed = {space.places[place]: size[0] for place, size in old.items() if size and size[0]}
    base = {**_get_start(space, sizes, [(1,) * len(shape) for shape in sizes], 0), **freed}
    movable = set(base) - set(freed)
    for (position, axis), variable in space.places.items():
        if variable not in freed:
            continue
        alike = [other for other in freed if freed[other] == freed[variable]]
        trials = [
            base | {other: int(freed[other] * factor) or 1 for other in group}
            for factor in (2, 3, 4, 0.5)
            for group in ([variable], alike, list(freed))
            if freed[variable] * factor >= 1
        ]
        if all(space.repair(trial, movable) is None for trial in trials):
            shapes = space.get_shapes(trials[0])
            return (
                f"axis {axis} of input {inputs[position].label!r} cannot be freed, because a layer pins it "
                f"to {freed[variable]}. At {format_sizes(shapes[position])}: {report.find_problem(shapes)}"
            )
    return None
