"""Unpins one signature of a `.tflite` file, and checks the result with the compiler's own shape analysis."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from ..._errors import CompileError
from ..shapes.adapt import report_shapes
from ..shapes.boundary import Boundary
from ..shapes.layouts import LayoutSpec, read_layouts, to_channels_last
from ..shapes.ports import Port, Sizes
from ..shapes.report import ShapeReport
from ..shapes.search import find_pin
from ..shapes.specs import ShapeSpec, cover, read_spec
from ..shapes.symbols import Symbols
from ..tflite.editor import Editor
from ..tflite.graph import Tensor
from ..tflite.importer import import_tflite
from .batch import Batcher
from .emission import Emitter
from .exported import Exported
from .limits import describe_limits
from .plan import Plan, RefusalError
from .report import Unpinned, Unpinning
from .sizes import Place, Size, number, variable
from .solver import solve


def unpin_tflite(
    data: bytes, name: str, specs: Sequence[ShapeSpec], layout: LayoutSpec | None, signature: str | None
) -> Unpinned:
    """Frees each input size that one of `specs` frees or changes."""
    editor = Editor(data, name, signature)
    key = editor.signature.key or "main"
    ports, asked = _read_request(data, name, key, specs, layout)
    for tensor, port, sizes in zip(editor.subgraph.inputs, ports, asked, strict=True):
        if port.lacks_rank and sizes:
            tensor.shape = [None] * len(sizes)
    exported = Exported(editor, name)
    inputs = _create_sizes(editor, exported, asked)
    freed = {
        (i, axis): size for i, shape in enumerate(inputs) for axis, size in enumerate(shape) if size.is_freed
    }
    if not freed:
        return Unpinned(name, data, Unpinning([], {}))

    if empty := next((size for size in freed.values() if not size.original), None):
        raise CompileError(f"cannot unpin {name}: it was exported with a size of 0 for {empty}")
    batches = [
        i for i, shape in enumerate(inputs) if shape[1:] and shape[0].is_freed and shape[0].original == 1
    ]
    items = [[number(1), *shape[1:]] if i in batches else shape for i, shape in enumerate(inputs)]
    outputs = exported.outputs
    try:
        plan = solve(exported, items, bool(batches))
        if batches:
            batched = [exported.inputs[i] for i in batches]
            batcher = Batcher(plan, batched, inputs[batches[0]][0], exported)
            outputs, plan = batcher.run(outputs), batcher.plan
        emitter = Emitter(plan, exported.inputs)
        outputs = emitter.run(outputs)
    except RefusalError as error:
        raise CompileError(f"cannot unpin {name}: {error}") from None
    tflite = _write(editor, emitter.plan, outputs)

    report = report_shapes(import_tflite(tflite, name))[key]
    _check(name, ports, exported, inputs, report)
    limits = _find_limits(exported, freed, report)
    return Unpinned(name, tflite, Unpinning(list(dict.fromkeys(plan.changes)), limits))


def _read_request(
    data: bytes, name: str, key: str, specs: Sequence[ShapeSpec], layout: LayoutSpec | None
) -> tuple[list[Port], list[Sizes]]:
    """The inputs, and the sizes that they are to have, in the model's own layout."""
    entry = Boundary(import_tflite(data, name)).entry_points[key]
    layouts = read_layouts(layout, entry.inputs + entry.outputs)
    seen = layouts.view(entry.inputs)
    requests = [read_spec(spec, seen) for spec in specs]
    wanted = requests[0] if len(requests) == 1 else cover(seen, requests)
    sizes = [(port.shape or ()) if new is None else new for port, new in zip(seen, wanted, strict=True)]
    transposed = layouts.find_transposed(entry.inputs, "input")
    return entry.inputs, [
        to_channels_last(s) if s and t else s for s, t in zip(sizes, transposed, strict=True)
    ]


def _create_sizes(editor: Editor, exported: Exported, asked: Sequence[Sizes]) -> list[list[Size]]:
    olds = [tensor.shape or [] for tensor in exported.inputs]
    unfixed = [
        tuple(new if isinstance(new, str) or new == old else None for new, old in zip(*pair, strict=True))
        for pair in zip(asked, olds, strict=True)
    ]
    names = Symbols(unfixed, [None] * len(asked)).shapes
    made: dict[tuple[object, int], Size] = {}
    inputs: list[list[Size]] = []
    for position, (tensor, originals) in enumerate(zip(exported.inputs, exported.input_shapes, strict=True)):
        stored = editor.get_stored_shape(tensor)
        inputs.append([])
        for axis, (new, old, original) in enumerate(
            zip(asked[position], olds[position], originals, strict=True)
        ):
            usual = stored[axis] if len(stored) == len(originals) else 1
            # A file may call a size dynamic that its layers pin.
            is_pinned = old is not None or original == usual
            if is_pinned and new == original:
                inputs[-1].append(number(original))
                continue
            label = names[position][axis]
            size = variable(
                str(label), (position, axis), original, new if isinstance(new, int) else usual, is_pinned
            )
            inputs[-1].append(made.setdefault((label, original), size))
    return inputs


def _write(editor: Editor, plan: Plan, outputs: Sequence[Tensor]) -> bytes:
    subgraph = editor.subgraph
    successors = dict(zip(subgraph.outputs, outputs, strict=True))
    subgraph.operators = plan.operators
    editor.set_outputs(outputs, successors)

    # New tensors get names of their own, and a new output that of the old one.
    known = set(subgraph.tensors)
    used = dict.fromkeys(
        t for op in subgraph.operators for t in (*op.inputs, *op.outputs) if t and t not in known
    )
    for index, tensor in enumerate(used):
        tensor.name = f"unpinned/{index}/{tensor.name}"
    for old, new in successors.items():
        if new is not old:
            old.name, new.name = f"unpinned/{old.name}", old.name

    usual = {}
    for tensor, shape in plan.shapes.items():
        if tensor.type != "RESOURCE":
            tensor.shape = [size.original if size.is_fixed else None for size in shape]
            usual[tensor] = [size.stored for size in shape]
    return editor.write(usual)


def _check(
    name: str,
    ports: Sequence[Port],
    exported: Exported,
    inputs: Sequence[Sequence[Size]],
    report: ShapeReport,
) -> None:
    olds = [
        replace(
            port, shape=tuple(size.original if size.is_freed or size.is_fixed else None for size in shape)
        )
        for port, shape in zip(ports, inputs, strict=True)
    ]
    sizes = [tuple(size.original if size.is_fixed else None for size in shape) for shape in inputs]
    problem = report.find_problem(exported.input_shapes) or find_pin(olds, sizes, report)
    if problem := problem or report.find_problem([[size.stored for size in shape] for shape in inputs]):
        raise CompileError(f"cannot unpin {name}: {problem}")


def _find_limits(exported: Exported, freed: Mapping[Place, Size], report: ShapeReport) -> dict[str, str]:
    limits = {}
    left = dict(freed)
    while left:
        place, size = next(iter(left.items()))
        alike = [each for each in left if left[each].original == size.original]
        groups = [
            [each for each in alike if left[each] == size],
            [each for each in alike if each[1] == place[1]],
            alike,
        ]
        places, text = describe_limits(report, exported.input_shapes, groups)
        limits[" = ".join(dict.fromkeys(str(left.pop(each)) for each in places))] = text
    return limits
