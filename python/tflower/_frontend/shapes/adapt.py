"""Applies `signature`, `input_shapes` and `layout` to a module."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace

from ..._compiler.ir import Module, PassManager
from ..._errors import CompileError, UnsupportedError
from .boundary import Boundary, is_at_tfl_stage
from .layouts import LayoutSpec, read_layouts
from .ports import Sizes
from .report import ShapeReport
from .search import find_pin
from .specs import ShapeSpec, read_spec


def report_shapes(module: Module) -> dict[str, ShapeReport]:
    """A report for each entry point of a module at the tfl stage."""
    module = module.copy()
    PassManager("builtin.module(func.func(tfl-fold-weights,tfl-report-shapes))").run(module)
    return {
        key: ShapeReport.from_json(json.loads(entry.get_text("tflower.shape_report") or ""))
        for key, entry in Boundary(module).entry_points.items()
    }


def retype(module: Module, shapes: Mapping[str, Sequence[Sizes | None]]) -> Module:
    """Gives the inputs of each named entry point new shapes, whatever its layers make of them."""
    boundary = Boundary(module)
    for key, inputs in shapes.items():
        for position, sizes in enumerate(inputs):
            if sizes is not None:
                boundary.entry_points[key].retype(position, sizes)
    return boundary.to_module()


def adapt(
    module: Module, input_shapes: ShapeSpec | None, layout: LayoutSpec | None, signature: str | None
) -> Module:
    """The shapes and the layout are those of `signature`, or else of the main entry point."""
    if not is_at_tfl_stage(module):
        raise UnsupportedError(
            f"{module._name} is past the tfl stage, so its input shapes, layout and signature are settled; "
            "give them for the model that it was made from"
        )
    boundary = Boundary(module)
    if signature is not None:
        boundary.keep_only(signature)
    entry = boundary.main
    layouts = read_layouts(layout, entry.inputs + entry.outputs)
    inputs = layouts.view(entry.inputs)
    asked = read_spec(input_shapes, inputs)
    sizes = [(port.shape or ()) if new is None else new for port, new in zip(inputs, asked, strict=True)]
    # Only now is every rank known, which a layout has to fit.
    ranked = [replace(port, shape=(None,) * len(sizes[i]), lacks_rank=False) for i, port in enumerate(inputs)]
    transposed = layouts.find_transposed(ranked, "input")
    for position, new in enumerate(asked):
        if new is not None or transposed[position]:
            entry.retype(position, sizes[position], transposed=transposed[position])

    module = boundary.to_module()
    report = report_shapes(module)[entry.key]
    if pin := find_pin(inputs, sizes, report):
        raise CompileError(f"cannot compile {module._name}: {pin}; --unpin, or unpin=True, may free it")
    outputs = [replace(port, shape=report.get_static_shape(i)) for i, port in enumerate(entry.outputs)]
    transposed = layouts.find_transposed(outputs, "output")
    for position, is_transposed in enumerate(transposed):
        if is_transposed:
            entry.transpose_output(position, len(report.outputs[position]))
    return boundary.to_module() if any(transposed) else module
