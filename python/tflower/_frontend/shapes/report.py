"""What the pass `tfl-report-shapes` finds: output shapes as formulas, and conditions on the input sizes."""

import contextlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from ..._runtime.formulas import Shapes, evaluate, fill_in


@dataclass(frozen=True)
class Condition:
    # None if it depends on the data.
    formula: str | None
    # What is wrong if it does not hold, with formulas in braces.
    message: str

    def holds(self, shapes: Shapes) -> bool:
        """True also where only a run can tell."""
        try:
            return self.formula is None or bool(evaluate(self.formula, shapes))
        except ZeroDivisionError:
            return False


@dataclass(frozen=True)
class ShapeReport:
    outputs: list[list[str | None]]
    conditions: list[Condition]

    @classmethod
    def from_json(cls, record: Mapping[str, Any]) -> "ShapeReport":
        return cls(record["outputs"], [Condition(**condition) for condition in record["conditions"]])

    def find_broken(self, shapes: Shapes) -> Iterator[int]:
        return (i for i, condition in enumerate(self.conditions) if not condition.holds(shapes))

    def find_problem(self, shapes: Shapes) -> str | None:
        """Why the model refuses these input shapes, if it does."""
        broken = next(self.find_broken(shapes), None)
        return None if broken is None else fill_in(self.conditions[broken].message, shapes)

    def get_static_shape(self, position: int) -> tuple[int | None, ...]:
        return tuple(int(size) if size and size.isdecimal() else None for size in self.outputs[position])

    def get_output_shape(self, position: int, shapes: Shapes) -> list[int] | None:
        """None if it depends on the data."""
        formulas = self.outputs[position]
        with contextlib.suppress(ZeroDivisionError):
            if None not in formulas:
                return [evaluate(formula or "", shapes) for formula in formulas]
        return None
