"""Writes a changed graph back into its `.tflite` file, with all that the graph does not hold."""

import contextlib
import copy
import io
import struct
import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from ai_edge_litert import schema_py_generated as objects
from flatbuffers.builder import BuilderSizeError

from ..._errors import InputError, UnsupportedError
from .. import tflite_objects
from . import schema
from .flatbuffer import FormatError, naming_file
from .graph import Operator, Option, Tensor
from .reader import read_model

# These refer to operators or tensors by their index and size.
_STALE_METADATA = {b"OfflineMemoryAllocation", b"model_control_dependencies"}
_ENUMS = {"fused_activation_function": "activation", "padding": "padding", "out_type": "type"}
_LAST_SHORT_CODE = schema.OPERATORS.index("PLACEHOLDER_FOR_GREATER_OP_CODES")


class Editor:
    """One signature of a file. Change its `subgraph` in place, and then `write`.

    An operator is stored like the one whose label it has. Tensors keep their indices.
    """

    def __init__(self, data: bytes, name: str, key: str | None) -> None:
        self._data, self._name = data, name
        with naming_file(name):
            self.graph = read_model(data)
            try:
                self._model = tflite_objects.unpack(data)
            except (struct.error, LookupError, TypeError, ValueError):
                raise FormatError("its description or metadata cannot be read") from None
        signatures = {entry.key or "main": entry for entry in reversed(self.graph.signatures)}
        if key is not None and key not in signatures:
            known = ", ".join(map(repr, reversed(signatures)))
            raise InputError(f"{name} has no signature {key!r}, only {known}")
        self.signature = self.graph.signatures[0] if key is None else signatures[key]
        self.subgraph = self.signature.subgraph
        self._names = {tensor: tensor.name for tensor in self.subgraph.tensors}
        self._tensors: dict[Tensor, Any] = {}
        self._operators: dict[str, tuple[Operator, Any]] = {}
        for subgraph, stored in zip(self.graph.subgraphs, self._model.subgraphs, strict=True):
            self._tensors |= zip(subgraph.tensors, stored.tensors or [], strict=True)
            pairs = zip(subgraph.operators, stored.operators or [], strict=True)
            self._operators |= {operator.label: (operator, entry) for operator, entry in pairs}

    def has_metadata(self, name: bytes) -> bool:
        return any(entry.name == name for entry in self._model.metadata or [])

    def drop_metadata(self, name: bytes) -> None:
        self._model.metadata = [entry for entry in self._model.metadata or [] if entry.name != name]

    def get_stored_shape(self, tensor: Tensor) -> tuple[int, ...]:
        """It has a number even for a dynamic size."""
        return tuple(tflite_objects.to_list(self._tensors[tensor].shape))

    def copy_tensor(self, tensor: Tensor) -> Tensor:
        twin = replace(tensor)
        self._tensors[twin] = self._tensors[tensor]
        return twin

    def set_outputs(self, outputs: Sequence[Tensor], successors: Mapping[Tensor, Tensor]) -> None:
        """In a signature, an output keeps its name, or has that of the one that it succeeds, or its own."""
        self.subgraph.outputs = list(outputs)
        for signature in self.graph.signatures:
            if signature.subgraph is self.subgraph:
                named = [(successors.get(tensor, tensor), name) for tensor, name in signature.named_outputs]
                unnamed = [(tensor, tensor.name) for tensor in outputs if tensor not in dict(named)]
                signature.named_outputs = [entry for entry in named if entry[0] in outputs] + unnamed
        self._drop_unused_operators()

    def _drop_unused_operators(self) -> None:
        """One without results, or with state, counts as used."""
        needed: set[Tensor | None] = set(self.subgraph.outputs)
        kept = []
        for operator in reversed(self.subgraph.operators):
            has_state = any(tensor.is_variable for tensor in operator.outputs)
            if not operator.outputs or has_state or needed.intersection(operator.outputs):
                kept.append(operator)
                needed.update(operator.inputs)
        self.subgraph.operators = kept[::-1]

    def write(self, usual: Mapping[Tensor, Sequence[int]]) -> bytes:
        """The tensors in `usual` have new shapes, and it gives the sizes to store for them."""
        model, subgraph = self._model, self.subgraph
        index = self.graph.subgraphs.index(subgraph)
        stored = model.subgraphs[index]
        operands = [t for op in subgraph.operators for t in (*op.inputs, *op.outputs, *op.intermediates) if t]
        used = dict.fromkeys([*subgraph.inputs, *operands, *subgraph.outputs])
        places = {tensor: i for i, tensor in enumerate(dict.fromkeys([*subgraph.tensors, *used]))}
        stored.tensors = [self._store_tensor(tensor, usual.get(tensor)) for tensor in places]
        stored.operators = [self._store_operator(operator, places) for operator in subgraph.operators]
        stored.inputs = [places[tensor] for tensor in subgraph.inputs]
        stored.outputs = [places[tensor] for tensor in subgraph.outputs]
        for entry in model.signatureDefs or []:
            if entry.subgraphIndex == index:
                key = (entry.signatureKey or b"").decode(errors="replace")
                signature = next((each for each in self.graph.signatures if each.key == key), self.signature)
                entry.outputs = [objects.TensorMapT(name, places[t]) for t, name in signature.named_outputs]
        for name in _STALE_METADATA:
            self.drop_metadata(name)
        self._drop_unused_data(stored.tensors, {places[tensor] for tensor in used})
        self._drop_unused_codes()
        try:
            return self._append_files(tflite_objects.pack(model))
        except BuilderSizeError:
            raise UnsupportedError(f"cannot rewrite {self._name}: it is larger than 2 GB") from None

    def _store_tensor(self, tensor: Tensor, usual: Sequence[int] | None) -> Any:
        if tensor in self._tensors:
            stored = copy.copy(self._tensors[tensor])
        else:
            stored = objects.TensorT(type=schema.TENSOR_TYPES.index(tensor.type))
            usual = [size or 0 for size in tensor.shape or []] if usual is None else usual
            if tensor.quantization:
                stored.quantization = objects.QuantizationParametersT(
                    scale=tensor.quantization.scales.tolist(),
                    zeroPoint=tensor.quantization.zero_points.tolist(),
                )
            if tensor.data is not None:
                stored.buffer = len(self._model.buffers)
                self._model.buffers.append(objects.BufferT(tensor.data))
        if tensor.name != self._names.get(tensor):
            stored.name = tensor.name
        if usual is not None:
            tflite_objects.set_shape(stored, tensor.shape or [], usual)
        return stored

    def _store_operator(self, operator: Operator, places: Mapping[Tensor, int]) -> Any:
        changed: Mapping[str, Option] = operator.options
        if operator.label in self._operators:
            original, stored = self._operators[operator.label]
            stored = copy.deepcopy(stored)
            changed = {key: value for key, value in changed.items() if value != original.options[key]}
        else:
            code = schema.OPERATORS.index(operator.name)
            stored = objects.OperatorT(opcodeIndex=len(self._model.operatorCodes))
            self._model.operatorCodes.append(
                objects.OperatorCodeT(min(code, _LAST_SHORT_CODE), None, operator.version, code)
            )
        stored.inputs = [places[tensor] if tensor else -1 for tensor in operator.inputs]
        stored.outputs = [places[tensor] for tensor in operator.outputs]
        stored.intermediates = [places[tensor] for tensor in operator.intermediates] or None
        if changed:
            layout = schema.OPTIONS[operator.name]
            if stored.builtinOptionsType != layout.tag:
                stored.builtinOptionsType = layout.tag
                stored.builtinOptions = getattr(objects, f"{layout.table}T")()
            fields = {field.lower(): field for field in vars(stored.builtinOptions)}
            for key, value in changed.items():
                number = schema.ENUMS[_ENUMS[key]].index(value) if isinstance(value, str) else value
                setattr(stored.builtinOptions, fields[key.replace("_", "")], number)
        return stored

    def _drop_unused_data(self, tensors: Sequence[Any], used: set[int]) -> None:
        for tensor in (tensors[index] for index in list(used)):
            blocks = tensor.quantization and tensor.quantization.details
            if isinstance(blocks, objects.BlockwiseQuantizationT):
                used |= {blocks.scales, blocks.zeroPoints}
        for index, tensor in enumerate(tensors):
            if index not in used:
                tensor.buffer, tensor.sparsity, tensor.quantization, tensor.isVariable = 0, None, None, False
        model = self._model
        holders = [*(t for subgraph in model.subgraphs for t in subgraph.tensors or []), *model.metadata]
        needed = {*(each.buffer for each in holders), *tflite_objects.to_list(model.metadataBuffer)}
        model.buffers = [each if i in needed else objects.BufferT() for i, each in enumerate(model.buffers)]

    def _drop_unused_codes(self) -> None:
        """LiteRT refuses a file for an operator that it lacks, even if nothing uses it."""
        model = self._model
        codes: dict[tuple[Any, ...], tuple[int, Any]] = {}
        for operator in (each for subgraph in model.subgraphs for each in subgraph.operators or []):
            code = model.operatorCodes[operator.opcodeIndex]
            operator.opcodeIndex, _ = codes.setdefault(tuple(vars(code).values()), (len(codes), code))
        model.operatorCodes = [code for _, code in codes.values()]

    def _append_files(self, data: bytes) -> bytes:
        """The labels and vocabularies that metadata refers to are in a zip archive after the model."""
        with contextlib.suppress(zipfile.BadZipFile), zipfile.ZipFile(io.BytesIO(self._data)) as old:
            file = io.BytesIO(data)
            with zipfile.ZipFile(file, "a") as new:
                for entry in old.infolist():
                    new.writestr(copy.copy(entry), old.read(entry))
            return file.getvalue()
        return data
