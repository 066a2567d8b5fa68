"""Keeps dispatches within what a GPU's driver takes."""

import functools
from typing import Any

from iree.compiler import ir
from iree.compiler.dialects import arith, cf

from .ops import find, index, load

_SPARE_BYTES = 256
VULKAN_GLOBALS = f"""
util.global private mutable @buffer_range = {2**31 - 1} : index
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
SET_RANGE = """
%range = arith.index_cast %buffer_range : i32 to index
util.global.store %range, @buffer_range : index
"""
_TOO_LONG = (
    "the call needs a larger buffer than this Vulkan device can bind; CUDA and the CPU have no such limit"
)


def guard_dispatches(function: Any, target: str) -> None:
    checked: set[tuple[Any, Any]] = set()
    for dispatch in find(function, "hal.command_buffer.dispatch"):
        with ir.InsertionPoint(dispatch):
            if target == "cuda":
                _skip_empty_grid(dispatch)
            else:
                _guard_bindings(dispatch, checked)


def _is_never_zero(value: Any) -> bool:
    return isinstance(value.owner, arith.ConstantOp) and value.owner.literal_value != 0


def _is_zero(value: Any) -> Any:
    return arith.cmpi(arith.CmpIPredicate.eq, value, index(0))


def _skip_empty_grid(dispatch: Any) -> None:
    """CUDA refuses a grid without blocks, and IREE skips one only if all three counts are 0."""
    operands, grid = dispatch.operands, range(3, 6)
    if counts := [operands[i] for i in grid if not _is_never_zero(operands[i])]:
        is_empty = _is_zero(functools.reduce(arith.muli, counts))
        for i in grid:
            operands[i] = arith.select(is_empty, index(0), operands[i])


def _guard_bindings(dispatch: Any, checked: set[tuple[Any, Any]]) -> None:
    """Vulkan binds neither zero bytes nor more than the device's range. `checked` has blocks and lengths."""
    operands = dispatch.operands
    count = list(dispatch.attributes["operandSegmentSizes"])[-1]
    for buffer in range(len(operands) - 3 * count, len(operands) - 2 * count):
        offset, length = buffer + count, buffer + 2 * count
        if (key := (dispatch.block, operands[length])) not in checked:
            checked.add(key)
            limit = load("buffer_range", ir.IndexType.get())
            cf.AssertOp(arith.cmpi(arith.CmpIPredicate.sle, operands[length], limit), _TOO_LONG)
        if not _is_never_zero(operands[length]):
            is_empty = _is_zero(operands[length])
            spare = load("spare_buffer", operands[buffer].type)
            for position, value in ((buffer, spare), (offset, index(0)), (length, index(_SPARE_BYTES))):
                operands[position] = arith.select(is_empty, value, operands[position])
