"""A signature as it was exported: its layers, and the shape of each tensor at the exported size."""

import collections
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from ..._errors import CompileError
from ..._runtime.formulas import evaluate
from ..shapes.adapt import report_shapes
from ..shapes.report import ShapeReport
from ..shapes.search import choose_shapes
from ..tflite.builder import build_module
from ..tflite.calls import get_callee
from ..tflite.editor import Editor
from ..tflite.graph import Graph, Operator, Signature, Subgraph, Tensor
from .folding import Constants
from .plan import Shape
from .sizes import Key, Size, number, opaque

# Stand-ins for sizes that the file leaves dynamic, by axis, and for those that depend on the data. They are
# prime, so that they are not taken for another size or its factor.
_DYNAMIC_SIZES = (13, 67, 71, 73, 79)
_UNKNOWN_SIZE = 10_007


class Exported:
    def __init__(self, editor: Editor, name: str) -> None:
        subgraph = editor.subgraph
        self.inputs, self.outputs = subgraph.inputs, subgraph.outputs
        self.operators = list(_inline_composites(editor, subgraph.operators))
        self.is_from_pytorch = editor.has_metadata(b"keep_stablehlo_constant")
        self.writers: dict[Tensor | None, Operator] = {t: op for op in self.operators for t in op.outputs}
        self.readers: dict[Tensor | None, list[Operator]] = collections.defaultdict(list)
        for op in self.operators:
            for tensor in op.inputs:
                self.readers[tensor].append(op)

        tensors = [tensor for tensor in self.writers if tensor and tensor.type != "RESOURCE"]
        everything = Subgraph(self.inputs, tensors, self.operators, subgraph.tensors)
        module = build_module(Graph(editor.graph.subgraphs, [Signature(None, everything)]), name)
        (report,) = report_shapes(module).values()
        self._formulas = dict(zip(tensors, report.outputs, strict=True))
        # For each input, with a number that the model takes for each dynamic size.
        self.input_shapes = self._choose_input_shapes(report, name)
        self.constants = Constants(self.operators, {each: self.get_original_shape(each) for each in tensors})
        # The tensors that depend on an input.
        self.activations: set[Tensor | None] = set(self.inputs)
        for op in self.operators:
            if op.name == "READ_VARIABLE" or self.activations.intersection(op.inputs):
                self.activations.update(op.outputs)

    def get_original_shape(self, tensor: Tensor) -> list[int | None]:
        """None stands for a size that depends on the data."""
        formulas = self._formulas.get(tensor, [])
        return [None if formula is None else evaluate(formula, self.input_shapes) for formula in formulas]

    def get_unchanged_shape(self, tensor: Tensor, inputs: Sequence[Shape], key: Key) -> Shape:
        """The shape of a tensor that no freed size reaches."""
        dynamic = {
            f"input{i}[{axis}]": size for i, shape in enumerate(inputs) for axis, size in enumerate(shape)
        }
        shape: list[Size] = []
        originals = self.get_original_shape(tensor)
        for axis, formula in enumerate(self._formulas.get(tensor, [])):
            if formula and formula.isdecimal():
                shape.append(number(int(formula)))
            elif formula in dynamic:
                shape.append(dynamic[formula])
            else:
                shape.append(opaque((key[0], 32 * key[1] + axis), originals[axis] or _UNKNOWN_SIZE))
        return shape

    def _choose_input_shapes(self, report: ShapeReport, name: str) -> list[tuple[int, ...]]:
        sizes = [tuple(tensor.shape or []) for tensor in self.inputs]
        start = [tuple(np.resize(_DYNAMIC_SIZES, len(shape)).tolist()) for shape in sizes]
        found = choose_shapes(sizes, start, report)
        if not found:
            raise CompileError(f"cannot unpin {name}: found no input sizes at which it runs as it is")
        return found[0]


def _inline_composites(editor: Editor, operators: Sequence[Operator]) -> Iterator[Operator]:
    for op in operators:
        if op.name != "STABLEHLO_COMPOSITE":
            yield op
            continue
        callee = get_callee(editor.graph, op, "decomposition")
        twins = {tensor: editor.copy_tensor(tensor) for tensor in callee.tensors}
        twins |= zip(callee.outputs, op.outputs, strict=True)
        twins |= {inner: outer for inner, outer in zip(callee.inputs, op.inputs, strict=True) if outer}
        if any(twins[inner] is not outer for inner, outer in zip(callee.outputs, op.outputs, strict=True)):
            # It returns an argument, or one tensor twice.
            yield op
            continue
        body = [
            replace(
                inner,
                inputs=[tensor and twins[tensor] for tensor in inner.inputs],
                outputs=[twins[tensor] for tensor in inner.outputs],
                intermediates=[twins[tensor] for tensor in inner.intermediates],
            )
            for inner in callee.operators
        ]
        yield from _inline_composites(editor, body)
