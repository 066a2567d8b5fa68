"""Turns a model for one item into one for a batch of them, each of which gets the result it would alone.

A batch of 1 leaves no trace in a shape, so exporters drop its axis and merge it with others. Here the batch
is the outermost factor of some axis of each tensor, its home, and is moved where a layer would mix it.
"""

from collections.abc import Sequence
from dataclasses import replace

from ..tflite.graph import Operator, Tensor
from .exported import Exported
from .forms import REDUCTIONS, RESHAPES, TRANSPOSED_CONVOLUTIONS, Form, Label, get_form, get_int
from .pads import find_dilation
from .plan import Plan, RefusalError, Shape, create_constant
from .sizes import Size, multiply, number

# The home of a batch that has an axis of its own, before all the others.
_EXTRA = -1
_REASONS = {
    "TFLite_Detection_PostProcess": "it takes only a batch of 1; --outputs can end the model before it",
    "WHILE": "a loop has the batch of 1 built into its body",
}


class Batcher:
    def __init__(self, items: Plan, inputs: Sequence[Tensor], batch: Size, exported: Exported) -> None:
        """`inputs` are those with a batch, which is their first axis."""
        self._items, self._batch, self._exported = items, batch, exported
        self.plan = Plan(
            shapes=dict(items.shapes), contents=dict(items.contents), changes=list(items.changes)
        )
        self._homes: dict[Tensor | None, int] = dict.fromkeys(inputs, 0)
        self._moved: dict[tuple[Tensor, int], Tensor] = {}
        self.plan.shapes |= {tensor: self._widen(items.get_shape(tensor), 0) for tensor in inputs}

    def run(self, outputs: Sequence[Tensor]) -> list[Tensor]:
        """Returns the new outputs."""
        for op in self._items.operators:
            self.plan.label = self._items.labels[op]
            try:
                self._add(op)
            except RefusalError as error:
                raise RefusalError(f"{self.plan.label}: {_REASONS.get(op.name, error)}") from None
        return [self._finish(tensor) for tensor in outputs]

    def _finish(self, tensor: Tensor) -> Tensor:
        if tensor not in self._homes:
            return tensor
        shape, home = self._items.get_shape(tensor), self._homes[tensor]
        if not shape or (shape[0] != 1 and home > 0 and shape[home] == 1):
            return tensor
        if shape[0] != 1:
            self.plan.label = f"output {tensor.name!r}"
            self.plan.note("has no axis for the batch, so the items follow each other along its first", True)
        return self._move(tensor, 0)

    def _widen(self, shape: Shape, home: int) -> list[Size]:
        if home == _EXTRA:
            return [self._batch, *shape]
        return [self._batch * size if axis == home else size for axis, size in enumerate(shape)]

    def _get_crossed(self, tensor: Tensor | None, home: int) -> Size:
        """How many elements lie between the batch's home and another."""
        low, high = sorted(max(axis, 0) for axis in (self._homes[tensor], home))
        return multiply(self._items.get_shape(tensor)[low:high])

    def _move(self, tensor: Tensor, home: int) -> Tensor:
        old, shape, plan = self._homes[tensor], self._items.get_shape(tensor), self.plan
        if home != old and (tensor, home) not in self._moved:
            moved, crossed = tensor, self._get_crossed(tensor, home)
            if crossed != 1:
                low, high = sorted(max(axis, 0) for axis in (old, home))
                middle = [self._batch, crossed] if old < home else [crossed, self._batch]
                moved = plan.reshape(tensor, [multiply(shape[:low]), *middle, multiply(shape[high:])])
                moved = plan.transpose(moved, [0, 2, 1, 3])
            self._moved[tensor, home] = plan.reshape(moved, self._widen(shape, home))
        return self._moved.get((tensor, home), tensor)

    def _lead(self, tensor: Tensor, rank: int) -> Tensor:
        """`tensor` with the batch as its first axis, and axes of size 1 after it to make up the rank."""
        shape = self._items.get_shape(tensor)
        first = tensor if self._get_crossed(tensor, 0) == 1 else self._move(tensor, _EXTRA)
        padded = [*[number(1)] * rank, *shape]
        return self.plan.reshape(first, [self._batch, *padded[len(padded) - rank + 1 :]])

    def _put(self, op: Operator, home: int, inputs: Sequence[Tensor | None]) -> None:
        shapes = [self._widen(self._items.get_shape(tensor), home) for tensor in op.outputs]
        self.plan.add(replace(op, inputs=[*inputs]), *shapes)
        self._homes |= dict.fromkeys(op.outputs, home)

    def _add(self, op: Operator) -> None:
        batched = [position for position, tensor in enumerate(op.inputs) if tensor in self._homes]
        if not batched:
            self.plan.add(op, *map(self._items.get_shape, op.outputs))
        elif op.name == "SHAPE":
            # Its result is then computed from its known contents, which are those of one item.
            pass
        elif op.name == "ASSIGN_VARIABLE" or any(tensor and tensor.is_variable for tensor in op.inputs):
            raise RefusalError("the state that it keeps is that of one item")
        elif op.name in RESHAPES and batched == [0]:
            self._add_reshape(op)
        elif (
            op.name in ("SPACE_TO_BATCH_ND", "BATCH_TO_SPACE_ND")
            and batched == [0]
            and find_dilation(self._exported, op)
        ):
            self._put(op, 0, [self._move(self._get(op, 0), 0), *op.inputs[1:]])
        elif op.name == "BROADCAST_TO" and batched == [0]:
            shape = self._widen(self._items.get_shape(op.outputs[0]), _EXTRA)
            self._put(op, _EXTRA, [self._lead(self._get(op, 0), len(shape)), self.plan.hold(shape)])
        elif op.name == "GATHER" and batched == [0, 1]:
            self._add_gather(op)
        elif op.name == "GATHER_ND" and 0 in batched:
            self._add_gather_nd(op)
        elif op.name == "FULLY_CONNECTED" and 1 in batched:
            self._add_product(op)
        else:
            self._add_by_form(op, batched)

    @staticmethod
    def _get(op: Operator, position: int) -> Tensor:
        tensor = op.inputs[position]
        assert tensor
        return tensor

    def _add_reshape(self, op: Operator) -> None:
        data, (result,) = self._get(op, 0), op.outputs
        shape = self._items.get_shape(result)
        outer = self._get_crossed(data, 0)
        home = next((axis for axis in range(len(shape)) if multiply(shape[:axis]) == outer), None)
        if home is None:
            data, home = self._move(data, _EXTRA), 0 if shape else _EXTRA
        self.plan.reshape(data, self._widen(shape, home), result)
        self._homes[result] = home
        self.plan.note("takes each item of the batch")

    def _add_gather(self, op: Operator) -> None:
        ranks = [len(self._items.get_shape(tensor)) for tensor in op.inputs]
        shared = get_int(op, "batch_dims")
        options = {
            "axis": get_int(op, "axis") % ranks[0] + 1,
            "batch_dims": shared + ranks[1] * (shared < 0) + 1,
        }
        inputs = [self._move(self._get(op, position), _EXTRA) for position in (0, 1)]
        self._put(replace(op, options={**options}), _EXTRA, inputs)

    def _add_gather_nd(self, op: Operator) -> None:
        """The items of the operand follow each other along its first axis, so each has an offset."""
        plan, data, indices = self.plan, self._get(op, 0), self._get(op, 1)
        *others, depth = self._items.get_shape(indices)
        rank = len(others) + 2
        first = create_constant([1] + [0] * (depth.original - 1), indices.type)
        step = plan.compute("MUL", first, plan.hold_scalar(self._items.get_shape(data)[0], indices.type))
        offsets = plan.compute("MUL", plan.count_along(0, rank, self._batch, indices.type), step)
        moved = plan.compute("ADD", self._lead(indices, rank) if indices in self._homes else indices, offsets)
        self._put(op, _EXTRA, [self._move(data, 0), moved])
        plan.note("takes each item's elements from that item")

    def _add_product(self, op: Operator) -> None:
        """A dense layer whose weights differ from item to item."""
        if any(op.inputs[2:]) or op.options["fused_activation_function"] != "NONE":
            raise RefusalError("its weights differ from item to item, and it has a bias or an activation")
        product = Operator(
            "BATCH_MATMUL", False, 1, "", op.inputs[:2], op.outputs, {"adj_x": False, "adj_y": True}
        )
        self._add(product)
        self.plan.note("becomes a product for each item")

    def _get_form(self, op: Operator) -> Form | None:
        if op.name not in ("SLICE", "STRIDED_SLICE"):
            return get_form(op, self._items)
        # The sweep has left whole axes to -1 or to a mask, unless it could not follow the bounds.
        if not all(tensor in self._items.contents for tensor in op.inputs[1:]):
            return None
        begins, ends, *strides = map(self._items.require, op.inputs[1:])
        labels: list[Label] = []
        for axis, (begin, end) in enumerate(zip(begins, ends, strict=True)):
            reaches_end = (
                get_int(op, "end_mask") >> axis & 1 and strides[0][axis] == 1 if strides else end == -1
            )
            if not get_int(op, "shrink_axis_mask") >> axis & 1:
                labels.append(axis if begin == 0 and reaches_end else f"new{axis}")
        return Form({0: range(len(begins))}, labels)

    def _add_by_form(self, op: Operator, batched: Sequence[int]) -> None:
        form = self._get_form(op)
        if form is None or not set(batched) <= set(form.operands):
            raise RefusalError("unpinning cannot follow a batch through this operator")
        costs = {home: self._get_cost(op, form, batched, home) for home in range(len(form.results))}
        cost, home = min(
            ((cost, home) for home, cost in costs.items() if cost is not None), default=(None, 0)
        )
        inputs = list(op.inputs)
        if form.broadcasts and (cost is None or cost >= 100):
            shape = self._items.get_shape(op.outputs[0])
            home = 0 if shape and shape[0] == 1 and isinstance(form.results[0], int) else _EXTRA
            for position in batched:
                inputs[position] = self._lead(self._get(op, position), len(shape) + (home == _EXTRA))
            self._put(op, home, inputs)
            return
        self._refuse_mixing(op, form, batched, None if cost is None else home)

        label = form.results[home]
        for position, labels in form.operands.items():
            tensor = self._get(op, position)
            if position in batched:
                inputs[position] = self._move(tensor, labels.index(label))
            elif label in labels and not form.broadcasts:
                counts = [self._batch if each == label else 1 for each in labels]
                shape = self._widen(self._items.get_shape(tensor), labels.index(label))
                inputs[position] = self.plan.emit("TILE", [tensor, self.plan.hold(counts)], shape)
                self.plan.note("repeats a constant for each item")
        if TRANSPOSED_CONVOLUTIONS.get(op.name):
            inputs[0] = self.plan.hold(self._widen(self._items.get_shape(op.outputs[0]), home))
            self.plan.note("takes each item of the batch")
        self._put(op, home, inputs)

    def _get_cost(self, op: Operator, form: Form, batched: Sequence[int], home: int) -> int | None:
        """What it takes to have the batch along this axis of the result, if it can be there."""
        label, size = form.results[home], self._items.get_shape(op.outputs[0])[home]
        if label in form.mixed or any(label not in form.operands[position] for position in batched):
            return None
        cost = 0
        for position, labels in form.operands.items():
            if label not in labels:
                continue
            tensor, axis = op.inputs[position], labels.index(label)
            own = self._items.get_shape(tensor)[axis]
            if position not in batched:
                if form.broadcasts and own != 1:
                    return None
                cost += 0 if form.broadcasts else 10
            elif own == 1 != size:
                return None
            elif self._homes[tensor] != axis:
                cost += 1 if self._get_crossed(tensor, axis) == 1 else 100
        return cost

    def _refuse_mixing(self, op: Operator, form: Form, batched: Sequence[int], home: int | None) -> None:
        """A layer that works along the batch's own axis may have been meant to mix the items."""
        if home is None:
            raise RefusalError("it would mix the items of a batch")
        shape = self._items.get_shape(op.outputs[0])
        # This is how PyTorch's layer and instance norms are written for one item.
        is_norm = self._exported.is_from_pytorch and op.name in REDUCTIONS and form.results[home] == 1
        if shape[home] == 1 or is_norm or op.name in ("SLICE", "STRIDED_SLICE", "UNPACK"):
            return
        for position in batched:
            tensor = op.inputs[position]
            if (old := self._homes[tensor]) != _EXTRA and self._items.get_shape(tensor)[old] == 1:
                label = form.operands[position][old]
                if label in form.mixed or label not in form.results:
                    raise RefusalError("it works along the batch, so it may be meant to mix the items")
