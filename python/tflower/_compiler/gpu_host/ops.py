"""The few of IREE's ops that the edits make."""

from typing import Any

from iree.compiler import ir
from iree.compiler.dialects import arith


def find(function: Any, name: str) -> list[Any]:
    blocks = function.regions[0].blocks
    return [op.operation for block in blocks for op in block.operations if op.operation.name == name]


def index(value: int) -> Any:
    return arith.constant(ir.IndexType.get(), value)


def load(name: str, kind: Any) -> Any:
    return ir.Operation.create(
        "util.global.load", [kind], [], {"global": ir.FlatSymbolRefAttr.get(name)}
    ).result


def store(name: str, value: Any) -> None:
    ir.Operation.create("util.global.store", [], [value], {"global": ir.FlatSymbolRefAttr.get(name)})


def call(name: str, arguments: list[Any], kind: Any) -> Any:
    return ir.Operation.create(
        "util.call", [kind], arguments, {"callee": ir.FlatSymbolRefAttr.get(name)}
    ).result
