"""Cuts a run of operators out of a `.tflite` file, as a model of its own."""

import copy
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from .._frontend import tflite_objects
from .._frontend.shapes.ports import Sizes
from .._frontend.shapes.search import Shape
from .._frontend.tflite import schema
from .._frontend.tflite_objects import to_list

_OPAQUE_TYPES = {schema.TENSOR_TYPES.index(name) for name in ("RESOURCE", "STRING", "VARIANT")}


class Cutter:
    """Works on the first subgraph. Operators and tensors go by their index."""

    def __init__(self, tflite: bytes) -> None:
        self._model = tflite_objects.unpack(tflite)
        self._subgraph = self._model.subgraphs[0]
        operators = self._subgraph.operators or []
        self._reads = [[i for i in to_list(operator.inputs) if i >= 0] for operator in operators]
        self._writes = [to_list(operator.outputs) for operator in operators]
        self.inputs = to_list(self._subgraph.inputs)
        # The operators that depend on the inputs. The others only prepare weights.
        self.layers: list[int] = []
        # For each tensor that depends on the inputs, the operator that writes it, or -1.
        self._writers = dict.fromkeys(self.inputs, -1)
        for index, reads in enumerate(self._reads):
            if self._writes[index] and any(tensor in self._writers for tensor in reads):
                self.layers.append(index)
                self._writers |= dict.fromkeys(self._writes[index], index)

    def find_live(self, last: int) -> list[int]:
        """What the operators up to `last` have computed that is still needed after it."""
        needed = {*to_list(self._subgraph.outputs), *(i for reads in self._reads[last + 1 :] for i in reads)}
        return [
            tensor
            for tensor, writer in self._writers.items()
            if 0 <= writer <= last
            and tensor in needed
            and self._subgraph.tensors[tensor].type not in _OPAQUE_TYPES
        ]

    def trace(self, first: int, outputs: Sequence[int]) -> tuple[list[int], list[int]]:
        """The operators that compute `outputs` from the tensors before `first`, and those that they read."""
        needed = set(outputs)
        operators: list[int] = []
        for index in reversed(range(len(self._reads))):
            writes = self._writes[index]
            is_layer = any(tensor in self._writers for tensor in writes)
            # One without results sets up or assigns a variable.
            if not writes or (needed.intersection(writes) and (index >= first or not is_layer)):
                operators.append(index)
                needed.update(self._reads[index])
        fed = [tensor for tensor, writer in self._writers.items() if writer < first and tensor in needed]
        return operators[::-1], fed

    def cut(self, first: int, outputs: Sequence[int], shapes: Mapping[int, tuple[Sizes, Shape]]) -> bytes:
        """`shapes` has the sizes to compile and the present shape of each tensor that `trace` finds fed."""
        indices, fed = self.trace(first, outputs)
        operators = [copy.copy(self._subgraph.operators[index]) for index in indices]
        fields = ("inputs", "outputs", "intermediates")
        used = [i for operator in operators for field in fields for i in to_list(getattr(operator, field))]
        places = _renumber(i for i in (*fed, *used, *outputs) if i >= 0)
        for operator in operators:
            for field in fields:
                setattr(operator, field, [places.get(i, -1) for i in to_list(getattr(operator, field))])

        subgraph = copy.copy(self._subgraph)
        subgraph.operators = operators
        subgraph.tensors = [copy.copy(self._subgraph.tensors[index]) for index in places]
        subgraph.inputs, subgraph.outputs = ([places[i] for i in part] for part in (fed, outputs))
        for tensor in fed:
            tflite_objects.set_shape(subgraph.tensors[places[tensor]], *shapes[tensor])
        others = copy.deepcopy(self._model.subgraphs[1:]) if any(map(_calls_subgraphs, operators)) else []
        return self._pack([subgraph, *others])

    def _pack(self, subgraphs: list[Any]) -> bytes:
        """Leaves out the weights and operator codes that `subgraphs` do not use."""
        tensors = [tensor for subgraph in subgraphs for tensor in subgraph.tensors or []]
        operators = [operator for subgraph in subgraphs for operator in subgraph.operators or []]
        buffers = _renumber([0, *(tensor.buffer for tensor in tensors)])
        codes = _renumber(operator.opcodeIndex for operator in operators)
        for tensor in tensors:
            tensor.buffer = buffers[tensor.buffer]
        for operator in operators:
            operator.opcodeIndex = codes[operator.opcodeIndex]
        model = type(self._model)()
        model.version, model.subgraphs = self._model.version, subgraphs
        model.buffers = [self._model.buffers[index] for index in buffers]
        model.operatorCodes = [self._model.operatorCodes[index] for index in codes]
        return tflite_objects.pack(model)


def _renumber(indices: Iterable[int]) -> dict[int, int]:
    return {old: new for new, old in enumerate(dict.fromkeys(indices))}


def _calls_subgraphs(operator: Any) -> bool:
    tables = (operator.builtinOptions, operator.builtinOptions2)
    return any("subgraph" in field.lower() for table in tables if table for field in vars(table))
