"""Edits the host code that IREE has made for a GPU, between two of its phases.

Earlier there are no buffers or launches yet, and a branch around an op would split the command buffer.
"""

import io
from typing import Any

from iree.compiler import ir

from ..._runtime.devices import PREPARE_GPU
from . import buffers, guards


def edit_host_code(bytecode: bytes, target: str) -> bytes:
    """Takes and returns a module at IREE's `hal` phase."""
    with ir.Context(), ir.Location.unknown():
        module = ir.Module.parse(bytecode)
        top = [op.operation for op in module.body.operations]
        # A model that only hands its inputs on has no device.
        devices = [
            op for op in top if op.name == "util.global" and str(op.attributes["type"]) == "!hal.device"
        ]
        if not devices:
            return bytecode
        slots: list[str] = []
        for function in top:
            if function.name == "util.func" and str(function.opview.sym_visibility) != '"private"':
                buffers.keep_between_calls(function, slots)
            if function.name in ("util.func", "util.initializer"):
                guards.guard_dispatches(function, target)
        _add_globals(top, str(devices[0].attributes["sym_name"]), slots, target)
        output = io.BytesIO()
        module.operation.write_bytecode(output)
        return output.getvalue()


def _add_globals(top: list[Any], device: str, slots: list[str], target: str) -> None:
    text = f"""
    util.global private @DEVICE : !hal.device
    {buffers.declare(slots)}
    {guards.VULKAN_GLOBALS if target == "vulkan" else ""}
    util.func public @{PREPARE_GPU}(%buffer_range: i32) {{
      {buffers.start_anew(slots)}
      {guards.SET_RANGE if target == "vulkan" else ""}
      util.return
    }}
    """
    added = ir.Module.parse(text.replace("DEVICE", device))
    # The device has to exist first, and the initialisers that dispatch come later.
    with_device = next(op for op in top if op.name == "util.initializer")
    for op in reversed(list(added.body.operations)[1:]):
        op.move_after(with_device)
