"""Builds the ops of a subgraph. The subgraphs that it calls are inlined, as regions or in place."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

from iree.compiler import ir

from . import operators, schema, tensors
from .calls import get_callee
from .flatbuffer import FormatError
from .graph import Graph, Operator, Subgraph, Tensor
from .variables import Variable, Variables

# The handle of a resource variable never becomes a value: it is followed here.
Value: TypeAlias = ir.Value | Variable


@dataclass
class Model:
    """What the subgraphs of one import share."""

    graph: Graph
    problems: list[str] = field(default_factory=list)
    variables: Variables = field(default_factory=Variables)


def inline(model: Model, subgraph: Subgraph, arguments: Sequence[Value], depth: int = 0) -> list[Value]:
    """Builds the subgraph at the insertion point, and returns its outputs."""
    if len(arguments) != len(subgraph.inputs):
        raise FormatError(f"a subgraph with {len(subgraph.inputs)} inputs is called with {len(arguments)}")
    builder = _Builder(model, dict(zip(subgraph.inputs, arguments, strict=True)), depth)
    for operator in subgraph.operators:
        with ir.Location.name(operator.label):
            builder.add(operator)
    return [builder.get(tensor, "a subgraph's output") for tensor in subgraph.outputs]


def without_handles(values: Sequence[Value]) -> list[ir.Value]:
    return [value for value in values if not isinstance(value, Variable)]


def get_stand_in_type(tensor: Tensor) -> ir.Type:
    """Even a model that will be refused is built whole, so that the verifier finds its other problems."""
    return ir.NoneType.get() if tensors.find_problem(tensor) else tensors.get_type(tensor)


def _get_resource(model: Model, operator: Operator) -> Variable:
    container, name = str(operator.options["container"]), str(operator.options["shared_name"])
    return model.variables.get((container, name), name)


class _Builder:
    def __init__(self, model: Model, values: dict[Tensor, Value], depth: int) -> None:
        self._model = model
        self._values = values
        self._depth = depth

    def get(self, tensor: Tensor | None, user: str) -> Value:
        if tensor in self._values:
            return self._values[tensor]
        if tensor is None or tensors.find_problem(tensor):
            return ir.Operation.create(
                "tfl.no_value", [ir.NoneType.get()], [], {"value": ir.UnitAttr.get()}
            ).result
        if tensor.is_variable:
            return self._model.variables.get_for_tensor(tensor).read(tensor)
        if not tensors.is_constant(tensor):
            raise FormatError(f"{user} reads tensor {tensor.name!r}, which nothing has written")
        self._values[tensor] = tensors.create_constant(tensor)
        return self._values[tensor]

    def _set(self, tensor: Tensor, value: Value) -> None:
        if tensor.is_variable and tensor not in self._values and not tensors.find_problem(tensor):
            self._model.variables.get_for_tensor(tensor).assign(tensor, value)
        else:
            self._values[tensor] = value

    def add(self, operator: Operator) -> None:
        if problem := operators.find_problem(operator):
            results = self._refuse(operator, problem)
        else:
            results = self._build(operator)
        if len(results) != len(operator.outputs):
            raise FormatError(
                f"{operator.label} has {len(operator.outputs)} outputs instead of {len(results)}"
            )
        for tensor, value in zip(operator.outputs, results, strict=True):
            self._set(tensor, value)

    def _refuse(self, operator: Operator, problem: str) -> list[Value]:
        self._model.problems.append(f"{operator.label}: {problem}")
        types = [get_stand_in_type(tensor) for tensor in operator.outputs]
        return list(ir.Operation.create("builtin.unrealized_conversion_cast", types).results) if types else []

    def _build(self, operator: Operator) -> list[Value]:
        inputs, options = operators.normalize(operator)
        operands = [self.get(tensor, operator.label) for tensor in inputs]
        match "" if operator.is_custom else operator.name, operands:
            case "DENSIFY", _:
                return operands
            case "STABLEHLO_COMPOSITE", _:
                return self._call(operator, "decomposition", operands)
            case "VAR_HANDLE", []:
                return [_get_resource(self._model, operator)]
            case "READ_VARIABLE", [Variable() as variable] if all(
                t.type != "RESOURCE" for t in operator.outputs
            ):
                return [variable.read(tensor) for tensor in operator.outputs]
            case "ASSIGN_VARIABLE", [Variable() as variable, ir.Value() as value] if inputs[1]:
                variable.assign(inputs[1], value)
                return []
            case "READ_VARIABLE" | "ASSIGN_VARIABLE" | "VAR_HANDLE", _:
                return self._refuse(operator, "its variable is not known at compile time")
            case "CALL_ONCE", _:
                self._call_once(operator)
                return []
            case "IF", [ir.Value() as condition, *arguments]:
                return self._build_if(operator, condition, arguments)
            case "WHILE", _:
                return self._build_while(operator, operands)

        positions = schema.STATE_OPERANDS.get(operator.name, [])
        states = [tensor for i, tensor in enumerate(inputs) if tensor and i in positions]
        types = [get_stand_in_type(tensor) for tensor in (*operator.outputs, *states)]
        attributes = {key: operators.get_attribute(value) for key, value in options.items()}
        attributes |= operators.get_intermediates(operator)
        op = ir.Operation.create(
            operators.get_op_name(operator), types, without_handles(operands), attributes
        )
        results = list(op.results)
        for tensor, value in zip(states, results[len(operator.outputs) :], strict=True):
            self._set(tensor, value)
        return results[: len(operator.outputs)]

    def _call(self, operator: Operator, role: str, arguments: Sequence[Value]) -> list[Value]:
        return inline(self._model, get_callee(self._model.graph, operator, role), arguments, self._depth + 1)

    def _create_with_regions(
        self, name: str, operands: Sequence[Value], outputs: Sequence[Tensor]
    ) -> ir.Operation:
        types = [get_stand_in_type(tensor) for tensor in outputs if tensor.type != "RESOURCE"]
        return ir.Operation.create(name, types, without_handles(operands), regions=2)

    def _build_if(self, operator: Operator, condition: ir.Value, arguments: Sequence[Value]) -> list[Value]:
        if any(tensor.type == "RESOURCE" for tensor in operator.outputs):
            return self._refuse(operator, "it chooses between variables")
        op = self._create_with_regions("tfl.if", [condition], operator.outputs)
        for region, role in zip(op.regions, ("then", "else"), strict=True):
            with ir.InsertionPoint(ir.Block.create_at_start(region)):
                ir.Operation.create(
                    "tfl.yield", operands=without_handles(self._call(operator, role, arguments))
                )
        return list(op.results)

    def _build_while(self, operator: Operator, operands: Sequence[Value]) -> list[Value]:
        def among_handles(values: Sequence[ir.Value]) -> list[Value]:
            rest = iter(values)
            return [operand if isinstance(operand, Variable) else next(rest) for operand in operands]

        def get_handles(values: Sequence[Value]) -> list[Value | None]:
            return [value if isinstance(value, Variable) else None for value in values]

        if [tensor.type == "RESOURCE" for tensor in operator.outputs] != list(
            map(bool, get_handles(operands))
        ):
            return self._refuse(operator, "its outputs do not match its inputs")
        op = self._create_with_regions("tfl.while", operands, operator.outputs)
        for region, role in zip(op.regions, ("cond", "body"), strict=True):
            block = ir.Block.create_at_start(region, [operand.type for operand in op.operands])
            with ir.InsertionPoint(block):
                results = self._call(operator, role, among_handles(list(block.arguments)))
                ir.Operation.create("tfl.yield", operands=without_handles(results))
        if get_handles(results) != get_handles(operands):
            return self._refuse(operator, "its body swaps one variable for another")
        return among_handles(list(op.results))

    def _call_once(self, operator: Operator) -> None:
        subgraph = get_callee(self._model.graph, operator, "init")
        if self._depth == 0 and self._take_initial_values(subgraph):
            return
        with self._model.variables.only_once(subgraph):
            self._call(operator, "init", [])

    def _take_initial_values(self, subgraph: Subgraph) -> bool:
        """If the subgraph only assigns constants, they become the variables' first values."""
        handles: dict[Tensor | None, Variable] = {}
        initial: dict[Variable, Tensor] = {}
        for operator in subgraph.operators:
            match operators.find_problem(operator) or operator.name, operator.inputs, operator.outputs:
                case "VAR_HANDLE", [], [handle]:
                    handles[handle] = _get_resource(self._model, operator)
                case "ASSIGN_VARIABLE", [target, Tensor() as value], [] if (
                    target in handles and value.data is not None
                ):
                    initial[handles[target]] = value
                case _:
                    return False
        for variable, value in initial.items():
            variable.initial = value
        return True
