"""Lets Vulkan code work on empty tensors.

Vulkan cannot bind zero bytes. A branch around each op would undo fusion and split the command buffer, so
this edits IREE's host code instead, between two of its phases: an empty range becomes a small spare buffer.
"""

import io
from typing import Any

from iree.compiler import ir
from iree.compiler.dialects import arith

_SPARE_BYTES = 256
_SPARE = f"""
util.global private @DEVICE : !hal.device
util.global private @spare_buffer : !hal.buffer
util.initializer {{
  %any_queue = arith.constant -1 : i64
  %size = arith.constant {_SPARE_BYTES} : index
  %device = util.global.load @DEVICE : !hal.device
  %allocator = hal.device.allocator<%device : !hal.device> : !hal.allocator
  %type = hal.memory_type<"DeviceLocal"> : i32
  %usage = hal.buffer_usage<"DispatchStorage"> : i32
  %buffer = hal.allocator.allocate<%allocator : !hal.allocator>
      affinity(%any_queue) type(%type) usage(%usage) : !hal.buffer{{%size}}
  util.global.store %buffer, @spare_buffer : !hal.buffer
  util.return
}}
"""


def replace_empty_bindings(bytecode: bytes) -> bytes:
    """Takes and returns a module at IREE's `hal` phase."""
    with ir.Context(), ir.Location.unknown():
        module = ir.Module.parse(bytecode)
        dispatches: list[Any] = []

        def collect(op: Any) -> Any:
            if op.name == "hal.command_buffer.dispatch":
                dispatches.append(op)
            return ir.WalkResult.ADVANCE

        module.operation.walk(collect)
        if sum(map(_guard, dispatches)) == 0:
            return bytecode
        # The device has to exist first, and the initialisers that dispatch come later.
        device = next(
            str(op.attributes["sym_name"])
            for op in module.body.operations
            if op.operation.name == "util.global" and str(op.attributes["type"]) == "!hal.device"
        )
        spare = ir.Module.parse(_SPARE.replace("DEVICE", device))
        with_device = next(op for op in module.body.operations if op.operation.name == "util.initializer")
        for op in reversed(list(spare.body.operations)[1:]):
            op.move_after(with_device)
        output = io.BytesIO()
        module.operation.write_bytecode(output)
        return output.getvalue()


def _guard(dispatch: Any) -> bool:
    """Returns whether a binding might be empty."""
    operands = dispatch.operands
    count = list(dispatch.attributes["operandSegmentSizes"])[-1]
    is_guarded = False
    for buffer in range(len(operands) - 3 * count, len(operands) - 2 * count):
        offset, length = buffer + count, buffer + 2 * count
        source = operands[length].owner
        if isinstance(source, arith.ConstantOp) and source.literal_value != 0:
            continue
        with ir.InsertionPoint(dispatch):
            zero, size = (arith.constant(ir.IndexType.get(), value) for value in (0, _SPARE_BYTES))
            is_empty = arith.cmpi(arith.CmpIPredicate.eq, operands[length], zero)
            spare = ir.Operation.create(
                "util.global.load",
                [operands[buffer].type],
                [],
                {"global": ir.FlatSymbolRefAttr.get("spare_buffer")},
            ).result
            for position, value in ((buffer, spare), (offset, zero), (length, size)):
                operands[position] = arith.select(is_empty, value, operands[position])
        is_guarded = True
    return is_guarded
