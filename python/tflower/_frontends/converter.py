"""Runs TensorFlow's converter, and restores the names and the order that it loses."""

import contextlib
import re
import tempfile
from collections.abc import Iterator, Sequence
from typing import Any

import tensorflow as tf

from .. import _tflite_objects
from .._errors import CompileError, Error, InputError, ModelFileError, list_problems
from .._shapes.layouts import LayoutSpec, read_layouts, to_channels_last
from .._shapes.ports import Port, Sizes
from .._shapes.specs import ShapeSpec, cover, read_spec
from .programs import Program, open_program

_MAX_PROBLEMS = 6


def convert(
    source: object, name: str, specs: Sequence[ShapeSpec], layout: LayoutSpec | None, signature: str | None
) -> bytes:
    with _explaining(ModelFileError, f"TensorFlow cannot read {name}"):
        program = open_program(source, name, signature)
    shapes = _choose_shapes(program, specs, layout, name)
    with _explaining(CompileError, f"TensorFlow cannot convert {name}"):
        data, output_names = _trace_and_convert(program, shapes)
    return _restore_interface(data, program, output_names)


@contextlib.contextmanager
def _explaining(kind: type[Error], heading: str) -> Iterator[None]:
    """TensorFlow raises errors of any class, with pages of stack frames and colours in their text."""
    try:
        yield
    except Error:
        raise
    except Exception as error:
        lines = [line.strip() for line in re.sub(r"\x1b\[\d+m", "", str(error)).splitlines() if line.strip()]
        errors = [line.partition("error: ")[2] for line in lines if "error: " in line]
        causes = [line for line in lines if not re.match(r'in user code|File "', line)]
        problems = list(dict.fromkeys(errors or causes or [type(error).__name__]))[:_MAX_PROBLEMS]
        raise kind(list_problems(heading, problems)) from error


def _choose_shapes(
    program: Program, specs: Sequence[ShapeSpec], layout: LayoutSpec | None, name: str
) -> list[Sizes]:
    """The shapes to trace at. Options that do not fit are refused here, ahead of the slow work."""
    # The outputs are not known yet, so any other name in the layout may be one of theirs.
    words = re.findall(r"([^,;\s]+)\s*[:=]", layout) if isinstance(layout, str) else layout or ()
    layouts = read_layouts(layout, [*program.inputs, *(Port(str(word), None, None) for word in words)])
    transposed = layouts.find_transposed(program.inputs, "input")
    requests = [
        [
            to_channels_last(sizes) if sizes and sizes[1:] and is_transposed else sizes
            for sizes, is_transposed in zip(
                read_spec(spec, layouts.view(program.inputs)), transposed, strict=True
            )
        ]
        for spec in specs
    ]
    shapes: list[Sizes] = []
    for port, sizes in zip(program.inputs, cover(program.inputs, requests), strict=True):
        if sizes is None:
            raise InputError(
                f"{name} does not say what shape input {port.name!r} has; give the input shapes, "
                f"as in {port.name}:1x?x?x3"
            )
        shapes.append(sizes if program.is_retraceable or port.shape is None else port.shape)
    return shapes


def _trace_and_convert(program: Program, shapes: Sequence[Sizes]) -> tuple[bytes, list[str]]:
    """Inputs and outputs go by their position, because a SavedModel respells many names."""
    output_names: list[str] = []

    def call(*inputs: Any) -> dict[str, Any]:
        results = program.call(inputs)
        output_names[:] = results
        return {f"output_{position}": result for position, result in enumerate(results.values())}

    specs = [tf.TensorSpec(shapes[i], dtype, f"input_{i}") for i, dtype in enumerate(program.dtypes)]
    concrete = tf.function(call).get_concrete_function(*specs)
    root = tf.Module()
    root.owner = program.owner
    root.used_variables = list(concrete.variables)
    with tempfile.TemporaryDirectory() as folder:
        tf.saved_model.save(root, folder, signatures=concrete)
        return tf.lite.TFLiteConverter.from_saved_model(folder).convert(), output_names


def _restore_interface(data: bytes, program: Program, output_names: Sequence[str]) -> bytes:
    model = _tflite_objects.unpack(data)
    (signature,) = model.signatureDefs
    signature.signatureKey = program.signature
    subgraph = model.subgraphs[signature.subgraphIndex]
    for side, names in (("outputs", output_names), ("inputs", [port.name for port in program.inputs])):
        pairs = sorted(getattr(signature, side) or [], key=lambda pair: int(pair.name.rpartition(b"_")[2]))
        for pair, name in zip(pairs, names, strict=True):
            pair.name = subgraph.tensors[pair.tensorIndex].name = name
        setattr(subgraph, side, [pair.tensorIndex for pair in pairs])
    # The inputs get their own shapes back, so that a size counts as freed just as in a `.tflite` file.
    for index, port in zip(subgraph.inputs, program.inputs, strict=True):
        if port.shape is not None:
            _tflite_objects.set_shape(subgraph.tensors[index], port.shape, [size or 1 for size in port.shape])
    return _tflite_objects.pack(model)
