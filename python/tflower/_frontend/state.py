"""Applies `state`, which makes one variable of an input and the output that is fed back into it."""

import fnmatch
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from .._errors import InputError
from .._interface import READ_STATE, WRITE_STATE
from .tflite.graph import Graph, Operator, Signature, Subgraph, Tensor

StateSpec = str | Sequence[str] | Mapping[str, str]


@dataclass(frozen=True)
class Feedback:
    """One variable in one signature, by its positions in the model as it was."""

    name: str
    input: int
    # None if the signature only reads it.
    output: int | None


def find_feedback(graph: Graph, spec: StateSpec, name: str) -> dict[str, list[Feedback]]:
    """For the key of each signature."""
    patterns, matched = _read_spec(spec), set()
    found: dict[str, list[Feedback]] = {}
    for signature in graph.signatures:
        subgraph, own = signature.subgraph, found.setdefault(signature.key or "main", [])
        outputs = {
            label: i
            for i, t in enumerate(subgraph.outputs)
            for label in _list_names(t, signature.named_outputs)
        }
        for position, tensor in enumerate(subgraph.inputs):
            labels = _list_names(tensor, signature.named_inputs)
            for pattern, output in patterns.items():
                if label := next(
                    (x for x in labels if x == pattern or fnmatch.fnmatchcase(x, pattern)), None
                ):
                    matched.add(pattern)
                    own.append(Feedback(labels[0], position, outputs.get(output or label)))
                    break
    if unknown := [pattern for pattern in patterns if pattern not in matched]:
        inputs = dict.fromkeys(
            _list_names(t, s.named_inputs)[0] for s in graph.signatures for t in s.subgraph.inputs
        )
        raise InputError(f"cannot keep {unknown[0]!r} as state: {name} has only the inputs {_join(inputs)}")
    updated = {each.name for own in found.values() for each in own if each.output is not None}
    if idle := next((each.name for own in found.values() for each in own if each.name not in updated), None):
        known = dict.fromkeys(
            _list_names(t, s.named_outputs)[0] for s in graph.signatures for t in s.subgraph.outputs
        )
        raise InputError(
            f"cannot keep {idle!r} as state: write INPUT=OUTPUT to update it by one of {_join(known)}"
        )
    return found


def _read_spec(spec: StateSpec) -> dict[str, str | None]:
    """The output for each pattern of inputs, if it has another name."""
    entries = spec.split(",") if isinstance(spec, str) else spec
    words = [*entries, *entries.values()] if isinstance(entries, Mapping) else entries
    if (
        not isinstance(words, Sequence)
        or not words
        or not all(isinstance(w, str) and w.strip() for w in words)
    ):
        raise InputError(f"the state has to be names or patterns of inputs, or INPUT=OUTPUT, not {spec!r}")
    if isinstance(entries, Mapping):
        return dict(entries)
    parts = (entry.partition("=") for entry in entries)
    return {pattern.strip(): output.strip() or None for pattern, _, output in parts}


def _list_names(tensor: Tensor, named: Sequence[tuple[Tensor, str]]) -> list[str]:
    return [*(name for each, name in named if each is tensor), tensor.name, tensor.name.removesuffix(":0")]


def _join(names: Mapping[str, None]) -> str:
    shown = list(map(repr, names))
    return ", ".join(shown[:8]) + f" and {len(shown) - 8} more" * bool(shown[8:])


def keep_state(graph: Graph, spec: StateSpec, name: str) -> None:
    """Also adds the signatures that read and write all of it."""
    feedback = find_feedback(graph, spec, name)
    variables: dict[str, Tensor] = {}
    for signature in graph.signatures:
        old, own = signature.subgraph, feedback[signature.key or "main"]
        reads, writes = [], []
        for each in own:
            tensor = old.inputs[each.input]
            # That is the size that LiteRT starts with.
            tensor.shape = [1 if size is None else size for size in tensor.shape or []]
            kept = variables.setdefault(each.name, tensor)
            reads += _access("READ_VARIABLE", each.name, tensor)
            _check_fit(each.name, kept, tensor, name)
            if each.output is not None:
                update = old.outputs[each.output]
                _check_fit(each.name, kept, update, name)
                update.shape = tensor.shape
                writes += _access("ASSIGN_VARIABLE", each.name, update)
        signature.subgraph = Subgraph(
            [tensor for i, tensor in enumerate(old.inputs) if all(each.input != i for each in own)],
            [tensor for i, tensor in enumerate(old.outputs) if all(each.output != i for each in own)],
            [*reads, *old.operators, *writes],
            old.tensors,
        )

    named = [(replace(tensor), label) for label, tensor in variables.items()]
    tensors = [tensor for tensor, _ in named]
    reads, writes = (
        [op for tensor, label in named for op in _access(kind, label, tensor)]
        for kind in ("READ_VARIABLE", "ASSIGN_VARIABLE")
    )
    graph.signatures.append(Signature(READ_STATE, Subgraph([], tensors, reads, tensors), [], named))
    graph.signatures.append(Signature(WRITE_STATE, Subgraph(tensors, [], writes, tensors), named, []))


def _access(kind: str, name: str, tensor: Tensor) -> list[Operator]:
    handle, label = Tensor(name, "RESOURCE", []), f"the state {name!r}"
    operands = ([handle], [tensor]) if kind == "READ_VARIABLE" else ([handle, tensor], [])
    return [
        Operator("VAR_HANDLE", False, 1, label, [], [handle], {"container": READ_STATE, "shared_name": name}),
        Operator(kind, False, 1, label, [*operands[0]], operands[1], {}),
    ]


def _check_fit(label: str, kept: Tensor, other: Tensor, name: str) -> None:
    shape, sizes = kept.shape or [], (kept.shape if other.shape is None else other.shape) or []
    fits = len(shape) == len(sizes) and all(b in (a, None) for a, b in zip(shape, sizes, strict=True))
    scales = [
        t.quantization and (t.quantization.scales.tolist(), t.quantization.zero_points.tolist())
        for t in (kept, other)
    ]
    if not fits or kept.type != other.type or scales[0] != scales[1]:
        rest = ", with another scale" if scales[0] != scales[1] else ""
        raise InputError(
            f"cannot keep {label!r} as state: in {name} it is {kept.type.lower()} {kept.shape}, and tensor "
            f"{other.name!r} is {other.type.lower()} {other.shape}{rest}"
        )
