"""Builds tfl IR from a graph, with the Python bindings of IREE's MLIR."""

import functools
import re
from collections.abc import Mapping, Sequence

import numpy as np
from iree.compiler import ir

from .. import _native
from .._errors import UnsupportedError, list_problems
from .._ir import Module, bytecode_from_iree
from . import schema, tensors
from .flatbuffer import FormatError
from .graph import Graph, Operator, Option, Signature, Tensor


@functools.cache
def _get_supported_ops() -> frozenset[str]:
    return frozenset(_native.tfl_operation_names())


def build_module(graph: Graph, name: str) -> Module:
    """Raises one error for all the operators that are not supported."""
    problems: list[str] = []
    with ir.Context() as context, ir.Location.unknown():
        context.allow_unregistered_dialects = True
        module = ir.Module.create()
        symbols: set[str] = set()
        for signature in graph.signatures:
            with ir.InsertionPoint(module.body):
                _FunctionBuilder(problems).build(signature, _choose_symbol(signature, symbols))
        bytecode = bytecode_from_iree(module)

    try:
        native = _native.Module.parse(bytecode)
        if not problems:
            return Module(native, name)
    except _native.DiagnosticError as error:
        problems += [re.sub(r"'tfl\.\w+' op ", "", line) for line in str(error).splitlines()]
    in_order = sorted(dict.fromkeys(problems), key=_get_position)
    raise UnsupportedError(list_problems(f"{name} has what TFLower does not support", in_order))


def _get_position(problem: str) -> tuple[int, int]:
    found = re.match(r"operator (\d+)(?: of subgraph (\d+))?", problem)
    return (int(found[2] or 0), int(found[1])) if found else (-1, 0)


def _choose_symbol(signature: Signature, taken: set[str]) -> str:
    symbol = re.sub(r"[^A-Za-z0-9_]", "_", signature.key or "").strip("_") if taken else "main"
    while not symbol or symbol in taken:
        symbol = f"signature_{symbol}"
    taken.add(symbol)
    return symbol


def _get_attribute(value: Option) -> ir.Attribute:
    match value:
        case bool():
            return ir.BoolAttr.get(value)
        case int():
            return ir.IntegerAttr.get(ir.IntegerType.get_signless(32), value)
        case float():
            return ir.FloatAttr.get_f32(value)
        case str():
            return ir.StringAttr.get(value)
    i64 = ir.IntegerType.get_signless(64)
    return ir.ArrayAttr.get(
        [ir.IntegerAttr.get(i64, item) if isinstance(item, int) else _get_attribute(item) for item in value]
    )


def _describe(boundary: Sequence[Tensor], signature_names: Mapping[Tensor, str]) -> ir.Attribute:
    names = [
        {"tfl.name": tensor.name, "tfl.signature_name": signature_names.get(tensor)} for tensor in boundary
    ]
    return ir.ArrayAttr.get(
        [
            ir.DictAttr.get({key: ir.StringAttr.get(text) for key, text in entry.items() if text})
            for entry in names
        ]
    )


def _get_stand_in_type(tensor: Tensor) -> ir.Type:
    """Even a model that will be refused is built whole, so that the verifier finds its other problems."""
    return ir.NoneType.get() if tensors.find_problem(tensor) else tensors.get_type(tensor)


class _FunctionBuilder:
    def __init__(self, problems: list[str]) -> None:
        self._problems = problems
        self._values: dict[Tensor, ir.Value] = {}

    def build(self, signature: Signature, symbol: str) -> None:
        subgraph = signature.subgraph
        for tensor in subgraph.inputs:
            # Old converters wrote no `has_rank`, and LiteRT runs such an input as a scalar.
            tensor.shape = tensor.shape or []
        used = {tensor for operator in subgraph.operators for tensor in (*operator.inputs, *operator.outputs)}
        for tensor in (*subgraph.inputs, *subgraph.outputs):
            if tensor not in used and (problem := tensors.find_problem(tensor)):
                self._problems.append(problem)

        function = ir.Operation.create("func.func", regions=1)
        input_types = [_get_stand_in_type(tensor) for tensor in subgraph.inputs]
        block = ir.Block.create_at_start(function.regions[0], input_types)
        self._values.update(zip(subgraph.inputs, block.arguments, strict=True))
        with ir.InsertionPoint(block):
            for operator in subgraph.operators:
                with ir.Location.name(operator.label):
                    self._add_operator(operator)
            results = [self._get_value(tensor, "the model's output") for tensor in subgraph.outputs]
            ir.Operation.create("func.return", operands=results)

        function_type = ir.FunctionType.get(input_types, [result.type for result in results])
        function.attributes["sym_name"] = ir.StringAttr.get(symbol)
        function.attributes["function_type"] = ir.TypeAttr.get(function_type)
        function.attributes["arg_attrs"] = _describe(subgraph.inputs, signature.input_names)
        function.attributes["res_attrs"] = _describe(subgraph.outputs, signature.output_names)
        if signature.key is not None:
            function.attributes["tfl.signature"] = ir.StringAttr.get(signature.key)

    def _get_value(self, tensor: Tensor | None, user: str) -> ir.Value:
        if tensor is None or tensors.find_problem(tensor):
            return ir.Operation.create(
                "tfl.no_value", [ir.NoneType.get()], [], {"value": ir.UnitAttr.get()}
            ).result
        if tensor not in self._values:
            if not tensors.is_constant(tensor):
                raise FormatError(f"{user} reads tensor {tensor.name!r}, which nothing has written")
            attributes = {"value": tensors.get_value(tensor)}
            constant = ir.Operation.create("tfl.pseudo_const", [tensors.get_type(tensor)], [], attributes)
            self._values[tensor] = constant.result
        return self._values[tensor]

    def _add_operator(self, operator: Operator) -> None:
        types = [_get_stand_in_type(tensor) for tensor in operator.outputs]
        if problem := _find_problem(operator):
            self._problems.append(f"{operator.label}: {problem}")
            op = ir.Operation.create("builtin.unrealized_conversion_cast", types) if types else None
        else:
            inputs, options = _normalize(operator)
            operands = [self._get_value(tensor, operator.label) for tensor in inputs]
            attributes = {key: _get_attribute(value) for key, value in options.items()}
            op = ir.Operation.create(f"tfl.{operator.name.lower()}", types, operands, attributes)
        self._values.update(zip(operator.outputs, op.results if op else [], strict=True))


def _find_problem(operator: Operator) -> str | None:
    if operator.is_custom and operator.name.startswith("Flex"):
        return "a TensorFlow (Flex) operator; convert the model again with TFLITE_BUILTINS only"
    if operator.is_custom:
        return "an unknown custom operator; cut it out of the model and do its work in your own code"
    if f"tfl.{operator.name.lower()}" not in _get_supported_ops():
        is_known = operator.name in schema.OPERATORS
        return "this operator is not supported" if is_known else "an operator from a newer version of LiteRT"
    problems = (tensors.find_problem(tensor) for tensor in (*operator.inputs, *operator.outputs) if tensor)
    return next(filter(None, problems), None)


def _normalize(operator: Operator) -> tuple[list[Tensor | None], dict[str, Option]]:
    """The operands and attributes of the op, where the file format allows several spellings."""
    inputs = list(operator.inputs)
    options = dict(operator.options)
    inputs += [None] * (schema.OPERAND_COUNTS.get(operator.name, 0) - len(inputs))
    if operator.name == "RESHAPE":
        sizes = options.pop("new_shape")
        given = inputs[1] if len(inputs) == 2 else None
        if not given or given.type != "INT32" or (given.shape is not None and len(given.shape) != 1):
            # Old files spell the shape of a scalar as [0].
            data = np.array([] if sizes == [0] else sizes, "<i4")
            inputs[1:] = [Tensor("new_shape", "INT32", [len(data)], data=data.view(np.uint8))]
    return inputs, options
