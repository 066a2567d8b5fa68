"""A model's variables, which become `ml_program.global` ops."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace

from iree.compiler import ir

from . import tensors
from .graph import Tensor


@dataclass(eq=False)
class Variable:
    symbol: str
    # How errors refer to it.
    name: str
    # The tensors that are read from it or assigned to it. What they agree on is its type.
    uses: list[Tensor] = field(default_factory=list)
    # A constant; or a variable tensor, which starts as zeros.
    initial: Tensor | None = None
    is_assigned: bool = False


class Variables:
    def __init__(self) -> None:
        self._variables: dict[Hashable, Variable] = {}

    def __bool__(self) -> bool:
        return bool(self._variables)

    def get(self, key: Hashable, name: str) -> Variable:
        return self._variables.setdefault(key, Variable(f"state.{len(self._variables)}", name))

    def get_for_tensor(self, tensor: Tensor) -> Variable:
        variable = self.get(tensor, tensor.name)
        variable.initial = tensor
        return variable

    def declare(self) -> list[str]:
        """Creates the globals at the insertion point, and returns what is wrong with any of them."""
        problems = []
        for variable in self._variables.values():
            if variable.uses and (problem := _declare(variable)):
                problems.append(f"variable {variable.name!r} {problem}")
        return problems


def _declare(variable: Variable) -> str | None:
    if not variable.initial and not variable.is_assigned:
        return "is read, but never assigned"
    uses = [*variable.uses, *filter(None, [variable.initial])]
    shapes = [tensor.shape for tensor in uses if tensor.shape is not None]
    if len({len(shape) for shape in shapes}) != 1 or len({tensor.type for tensor in uses}) != 1:
        return "needs one type and one known rank"
    shape = [
        sizes[0] if len(set(sizes)) == 1 and len(shapes) == len(uses) else None
        for sizes in zip(*shapes, strict=True)
    ]

    initial = variable.initial or replace(uses[0], shape=[size or 0 for size in shape], data=None)
    if initial.data is None:
        # The real value 0, which for an int8 tensor LiteRT takes to be the zero point.
        zero = initial.quantization.zero_points[0] if initial.quantization and initial.type == "INT8" else 0
        value = tensors.get_splat(initial, int(zero))
    else:
        value = tensors.get_stored_value(initial)
    attributes = {
        "sym_name": ir.StringAttr.get(variable.symbol),
        "sym_visibility": ir.StringAttr.get("private"),
        "type": ir.TypeAttr.get(tensors.get_storage_type(replace(initial, shape=shape))),
        "is_mutable": ir.UnitAttr.get(),
        "value": value,
    }
    ir.Operation.create("ml_program.global", attributes=attributes)
    return None
