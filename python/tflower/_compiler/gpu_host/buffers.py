"""Lets a program keep its buffers for the next call.

CUDA's pool gives its memory back after each call, and IREE's cache of buffers frees those of CUDA twice.
"""

from typing import Any

from iree.compiler import ir
from iree.compiler.dialects import arith

from . import ops

# A new buffer has a quarter to grow into.
_HELPERS = """
util.global private mutable @results_are_copied = false
util.func private @reuse(%old: !hal.buffer, %may: i1, %type: i32, %usage: i32, %size: index) -> !hal.buffer
    attributes {inlining_policy = #util.inline.never} {
  %none = util.null : !hal.buffer
  %exists = util.cmp.ne %old, %none : !hal.buffer
  %is_offered = arith.andi %exists, %may : i1
  cf.cond_br %is_offered, ^measure, ^allocate
^measure:
  %length = hal.buffer.length<%old : !hal.buffer> : index
  %fits = arith.cmpi ule, %size, %length : index
  cf.cond_br %fits, ^keep, ^allocate
^keep:
  util.return %old : !hal.buffer
^allocate:
  %any_queue = arith.constant -1 : i64
  %four = arith.constant 4 : index
  %least = arith.constant 256 : index
  %quarter = arith.divui %size, %four : index
  %more = arith.maxui %quarter, %least : index
  %room = arith.addi %size, %more : index
  %device = util.global.load @DEVICE : !hal.device
  %allocator = hal.device.allocator<%device : !hal.device> : !hal.allocator
  %new = hal.allocator.allocate<%allocator : !hal.allocator>
      affinity(%any_queue) type(%type) usage(%usage) : !hal.buffer{%room}
  util.return %new : !hal.buffer
}
util.func private @finish(%fence: !hal.fence) -> i32 {
  %forever = arith.constant -1 : i32
  %status = hal.fence.await until([%fence]) timeout_millis(%forever) flags("None") : i32
  util.status.check_ok %status, "failed to update a variable"
  util.return %status : i32
}
"""
_RESULT = "hal.buffer_view.create"
# Any other op may hand the buffer on, as to a variable.
_MERE_USERS = ("hal.command_buffer.", "hal.device.queue.", "hal.buffer.load", "hal.buffer.store", _RESULT)


def declare(slots: list[str]) -> str:
    return _HELPERS + "".join(f"util.global private mutable @{slot} : !hal.buffer\n" for slot in slots)


def start_anew(slots: list[str]) -> str:
    """Only a runtime that asks for this copies results before the next call."""
    return """
    %true = arith.constant true
    util.global.store %true, @results_are_copied : i1
    %none = util.null : !hal.buffer
    """ + "".join(f"util.global.store %none, @{slot} : !hal.buffer\n" for slot in slots)


def keep_between_calls(function: Any, slots: list[str]) -> None:
    """Adds the names of the globals that it needs to `slots`."""
    _finish_updates(function)
    for allocation in ops.find(function, "hal.device.queue.alloca"):
        buffer = allocation.result
        users = [use.owner.operation for use in buffer.uses]
        if _is_in_loop(allocation.block) or not all(user.name.startswith(_MERE_USERS) for user in users):
            continue
        slots.append(f"kept_buffer_{len(slots)}")
        with ir.InsertionPoint(allocation):
            may = arith.constant(ir.IntegerType.get_signless(1), 1)
            if any(user.name == _RESULT for user in users):
                may = ops.load("results_are_copied", may.type)
            old = ops.load(slots[-1], buffer.type)
            kept = ops.call("reuse", [old, may, *list(allocation.operands)[-3:]], buffer.type)
            ops.store(slots[-1], kept)
        buffer.replace_all_uses_with(kept)
        for op in [allocation, *(user for user in users if user.name == "hal.device.queue.dealloca")]:
            _drop_from_queue(op)


def _finish_updates(function: Any) -> None:
    """IREE would return while a variable is still being computed from buffers that the next call fills."""
    i32, awaited = ir.IntegerType.get_signless(32), set()
    for store in ops.find(function, "util.global.store"):
        fence = store.operands[0]
        if str(fence.type) == "!hal.fence" and (store.block, fence) not in awaited:
            awaited.add((store.block, fence))
            with ir.InsertionPoint(store):
                ops.call("finish", [fence], i32)


def _drop_from_queue(op: Any) -> None:
    """What waited for it waits for what it did."""
    awaited, signalled = op.operands[2], op.operands[3]
    op.erase()
    signalled.replace_all_uses_with(awaited)
    signalled.owner.erase()


def _is_in_loop(block: Any) -> bool:
    reached, waiting = set(), list(block.successors)
    while waiting:
        if (each := waiting.pop()) not in reached:
            reached.add(each)
            waiting += each.successors
    return block in reached
