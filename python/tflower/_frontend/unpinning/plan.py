"""A subgraph in the making, whose shapes and shape operands are formulas."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..tflite import schema
from ..tflite.graph import Operator, Option, Tensor
from .report import Change
from .sizes import Key, Size, number, to_size

Shape = Sequence[Size]

# Where version 1 of an operator does not exist, or lacks a type or rank that unpinning needs.
_VERSIONS = {"BROADCAST_TO": 2, "TRANSPOSE": 4, "FLOOR_DIV": 2, "SIGN": 2, "SLICE": 2}
_MAX_OPERAND_LENGTH = 64


class RefusalError(Exception):
    """Why a layer cannot follow the freed sizes. `sizes` are those at fault."""

    def __init__(self, reason: str, *sizes: Size) -> None:
        super().__init__(reason)
        self.causes = frozenset[Key]().union(*(size.causes for size in sizes))


def read_array(tensor: Tensor | None) -> NDArray[Any] | None:
    """The stored numbers of a constant."""
    if not tensor or tensor.data is None or tensor.type in ("INT4", "BFLOAT16"):
        return None
    shape = [size or 0 for size in tensor.shape or []]
    dtype = np.dtype(schema.ELEMENT_TYPES[tensor.type].numpy)
    return tensor.data[: int(np.prod(shape)) * dtype.itemsize].view(dtype).reshape(shape)


def create_tensor(like: Tensor | str, name: str) -> Tensor:
    if isinstance(like, str):
        return Tensor(name, like, None)
    return Tensor(name, like.type, None, like.quantization)


def create_constant(values: ArrayLike, like: Tensor | str = "INT32") -> Tensor:
    tensor = create_tensor(like, "constant")
    array = np.asarray(values, schema.ELEMENT_TYPES[tensor.type].numpy)
    tensor.shape, tensor.data = [*array.shape], np.frombuffer(array.tobytes(), np.uint8)
    return tensor


@dataclass
class Plan:
    operators: list[Operator] = field(default_factory=list)
    shapes: dict[Tensor, Shape] = field(default_factory=dict)
    # The elements of tensors that hold sizes. Those that no operator writes are still to be computed.
    contents: dict[Tensor | None, Shape] = field(default_factory=dict)
    changes: list[Change] = field(default_factory=list)
    # The label of the file's layer that each operator stands for.
    labels: dict[Operator, str] = field(default_factory=dict)
    label: str = ""

    def get_shape(self, tensor: Tensor | None) -> Shape:
        if tensor is None or tensor not in self.shapes:
            return [number(size or 0) for size in (tensor and tensor.shape) or []]
        return self.shapes[tensor]

    def read(self, tensor: Tensor | None) -> list[Size] | None:
        """The elements of a short integer tensor, if they are known."""
        if tensor in self.contents:
            return list(self.contents[tensor])
        if tensor and tensor.type in ("INT32", "INT64") and (array := read_array(tensor)) is not None:
            return list(map(to_size, array.flat)) if array.size <= _MAX_OPERAND_LENGTH else None
        return None

    def require(self, tensor: Tensor | None) -> list[Size]:
        if (sizes := self.read(tensor)) is None:
            raise RefusalError("it takes sizes or axes that are computed in a way that cannot be followed")
        return sizes

    def note(self, description: str, is_guess: bool = False) -> None:
        self.changes.append(Change(self.label, description, is_guess))

    def add(self, operator: Operator, *shapes: Shape) -> None:
        self.operators.append(operator)
        self.labels[operator] = self.label
        self.shapes |= zip(operator.outputs, shapes, strict=True)

    def hold(self, sizes: Sequence[Size | int], shape: Sequence[int] | None = None) -> Tensor:
        """An int32 tensor of these elements, by default a vector."""
        elements = list(map(to_size, sizes))
        tensor = Tensor("sizes", "INT32", [len(sizes)] if shape is None else [*shape])
        self.contents[tensor] = elements
        return tensor

    def hold_scalar(self, size: Size | int, type: str = "INT32") -> Tensor:
        return self.cast(self.hold([size], []), type)

    def emit(
        self,
        name: str,
        inputs: Sequence[Tensor | None],
        shape: Shape,
        like: Tensor | str | None = None,
        result: Tensor | None = None,
        /,
        **options: Option,
    ) -> Tensor:
        """Adds a new operator. It writes `result`, or a new tensor with the type of `like` or its operand."""
        result = result or create_tensor(like or inputs[0] or "", name.lower())
        self.add(Operator(name, False, _VERSIONS.get(name, 1), "", [*inputs], [result], options), shape)
        return result

    def compute(self, name: str, *inputs: Tensor, like: Tensor | str | None = None) -> Tensor:
        """Adds an elementwise operator."""
        shapes = [self.get_shape(tensor) for tensor in inputs]
        rank = max(map(len, shapes))
        axes = zip(*([number(1)] * (rank - len(shape)) + [*shape] for shape in shapes), strict=True)
        shape = [next((size for size in sizes if size != 1), number(1)) for sizes in axes]
        has_activation = name in ("ADD", "SUB", "MUL", "DIV")
        options = {"fused_activation_function": "NONE"} if has_activation else {}
        return self.emit(name, inputs, shape, like, None, **options)

    def cast(self, tensor: Tensor, type: str) -> Tensor:
        return tensor if tensor.type == type else self.compute("CAST", tensor, like=type)

    def reshape(self, tensor: Tensor, shape: Shape, result: Tensor | None = None) -> Tensor:
        if result is None and [*shape] == [*self.get_shape(tensor)]:
            return tensor
        can_infer = sum(not size.is_fixed for size in shape) == 1 and 0 not in shape
        sizes = [-1 if can_infer and not size.is_fixed else size for size in shape]
        return self.emit("RESHAPE", [tensor, self.hold(sizes)], shape, None, result)

    def transpose(self, tensor: Tensor, order: Sequence[int]) -> Tensor:
        shape = self.get_shape(tensor)
        return self.emit("TRANSPOSE", [tensor, self.hold(order)], [shape[axis] for axis in order])

    def count_along(self, axis: int, rank: int, size: Size, type: str = "INT32") -> Tensor:
        """0, 1, 2 and so on along one axis of a tensor whose other sizes are 1."""
        indices = self.emit("RANGE", [self.hold_scalar(each) for each in (0, size, 1)], [size])
        return self.reshape(self.cast(indices, type), [size if i == axis else number(1) for i in range(rank)])
