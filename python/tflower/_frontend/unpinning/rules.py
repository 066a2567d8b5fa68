"""Sends each layer to the rule that frees it, and checks the result against the exported shapes."""

from collections.abc import Callable

from ..tflite.graph import Operator
from . import chains, forms, gathers, pads, pools, repeats, reshapes, resizes, scalars, slices, windows
from .meeting import follow_form
from .plan import RefusalError
from .sizes import MAX_SIZE, get_originals
from .sweep import Sweep

_Rule = Callable[[Sweep, Operator], None]

# These can make a freed size where their operands have none.
_OPENERS: dict[str, _Rule] = {
    **dict.fromkeys(forms.RESIZES, resizes.follow_resize),
    "BROADCAST_TO": repeats.follow_broadcast,
    "FILL": repeats.follow_broadcast,
    "RANGE": repeats.follow_range,
    "TILE": repeats.follow_tile,
}
_RULES: dict[str, _Rule] = {
    **_OPENERS,
    **dict.fromkeys(forms.ELEMENTWISE, scalars.follow_elementwise),
    **dict.fromkeys(forms.CONVOLUTIONS, windows.follow_window),
    **dict.fromkeys(forms.POOLS, pools.follow_pool),
    **dict.fromkeys(forms.PADS, pads.follow_pad),
    **dict.fromkeys(forms.RESHAPES, reshapes.follow_reshape),
    **dict.fromkeys(forms.TRANSPOSED_CONVOLUTIONS, resizes.follow_transposed_convolution),
    "BATCH_TO_SPACE_ND": pads.follow_batch_to_space,
    "CONCATENATION": repeats.follow_concatenation,
    "DEPTH_TO_SPACE": windows.follow_blocks,
    "FULLY_CONNECTED": reshapes.follow_dense,
    "GATHER": gathers.follow_gather,
    "GATHER_ND": gathers.follow_gather_nd,
    "SLICE": slices.follow_slice,
    "SPACE_TO_BATCH_ND": pads.follow_space_to_batch,
    "SPACE_TO_DEPTH": windows.follow_blocks,
    "SPLIT": slices.follow_split,
    "SPLIT_V": slices.follow_split,
    "STRIDED_SLICE": slices.follow_slice,
    "TOPK_V2": slices.follow_top_k,
}
# The shapes of their results owe nothing to the sizes of their operands.
_INDIFFERENT = ("NON_MAX_SUPPRESSION_V4", "NON_MAX_SUPPRESSION_V5", "RANK", "SHAPE", "UNIQUE", "WHERE")
_REASONS = {
    "TFLite_Detection_PostProcess": "its anchors are fixed",
    "WHILE": "a loop has the exported sizes built into its body",
    "IF": "its branches have the exported sizes built in",
    "ASSIGN_VARIABLE": "the state that it keeps has a fixed size",
}


def follow_layer(sweep: Sweep, op: Operator, has_batch: bool) -> None:
    """With `has_batch`, slices and dense layers are brought into the forms that `batch` takes."""
    plan = sweep.plan
    plan.label = op.label
    sizes = [
        size for tensor in op.inputs for size in (*plan.get_shape(tensor), *plan.contents.get(tensor, ()))
    ]
    is_freed = any(size.is_freed for size in sizes)
    is_plain = all(size.kind == "number" for size in sizes) and op.name not in _OPENERS
    is_constant = any(tensor in sweep.exported.constants for tensor in op.outputs)
    is_skipped = is_constant or (is_plain and not has_batch and op.name not in forms.ELEMENTWISE)
    count = len(plan.operators)
    try:
        if is_skipped or op.name in _INDIFFERENT:
            _keep(sweep, op)
        else:
            _RULES.get(op.name, follow_form)(sweep, op)
            _check(sweep, op)
    except RefusalError as error:
        if is_freed and op.name in _REASONS:
            raise RefusalError(_REASONS[op.name] + _suggest_cut(sweep, op), *sizes) from None
        if is_freed or any(sweep.has_met(axis) for axis in range(len(sizes))):
            error.args = (f"{error}{_suggest_cut(sweep, op)}",)
            raise
        del plan.operators[count:]
        _keep(sweep, op)
    if any(size.original > MAX_SIZE for tensor in op.outputs for size in plan.get_shape(tensor)):
        raise RefusalError("its result is too large")
    chains.track_contents(plan, op)
    scalars.track_meanings(sweep, op)


def _keep(sweep: Sweep, op: Operator) -> None:
    shapes = (
        sweep.exported.get_unchanged_shape(tensor, sweep.inputs, (sweep.position, index))
        for index, tensor in enumerate(op.outputs)
    )
    sweep.plan.add(op, *shapes)


def _check(sweep: Sweep, op: Operator) -> None:
    for tensor in op.outputs:
        ours, theirs = get_originals(sweep.plan.get_shape(tensor)), sweep.exported.get_original_shape(tensor)
        if len(ours) != len(theirs) or any(b not in (None, a) for a, b in zip(ours, theirs, strict=True)):
            raise RefusalError(f"no formula explains its shape, {theirs}")


def _suggest_cut(sweep: Sweep, op: Operator) -> str:
    freed = [
        t
        for t in op.inputs
        if t in sweep.exported.writers and any(s.is_freed for s in sweep.plan.get_shape(t))
    ]
    names = ",".join(dict.fromkeys(tensor.name for tensor in freed if tensor))
    return f"; --outputs {names!r} ends the model before it" if names else ""
