"""The inputs and outputs of a compiled function, and how a call's arguments are checked against them."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._errors import InputError, UnsupportedError
from ._system.text import escape

# The entry points by which a model hands out and takes back what `state` made variables of.
READ_STATE = "tflower.read_state"
WRITE_STATE = "tflower.write_state"
# The one by which it takes a key for its random operators, if any of them has no seed.
WRITE_SEED = "tflower.write_seed"
INTERNAL_ENTRIES = (READ_STATE, WRITE_STATE, WRITE_SEED)

Array = NDArray[Any]

# LiteRT holds sizes as int32, and the compiled size arithmetic relies on it.
_MAX_SIZE = 2**31 - 1
_MAX_KEY_LENGTH = 16_000
_MAX_ALIKE = 4


@dataclass(frozen=True)
class TensorInfo:
    """An input or output of a model."""

    name: str
    """The name of the tensor."""
    dtype: np.dtype[Any]
    shape: tuple[int | None, ...]
    """`None` stands for a dynamic size."""
    signature_name: str | None = None
    """The name that the model's signature gives it, if there is one."""
    scale: float | None = None
    """A quantised tensor stands for the real values `scale * (tensor - zero_point)`."""
    zero_point: int | None = None

    def __str__(self) -> str:
        return f"{escape(self.signature_name or self.name)}: {format_shape(self.shape)} {self.dtype}"


def format_shape(shape: Sequence[int | None]) -> str:
    return "x".join("?" if size is None else str(size) for size in shape) or "scalar"


def format_interface(inputs: Sequence[TensorInfo], outputs: Sequence[TensorInfo]) -> str:
    return " -> ".join(f"({', '.join(_summarize(infos))})" for infos in (inputs, outputs))


def _summarize(infos: Sequence[TensorInfo]) -> list[str]:
    """Many tensors that differ only by a number in their names, as a cache's do, count as one."""
    kinds = [
        str(replace(info, signature_name=re.sub(r"\d+", "*", info.signature_name or info.name)))
        for info in infos
    ]
    counts = Counter(kinds)
    texts = []
    for position, (info, kind) in enumerate(zip(infos, kinds, strict=True)):
        if counts[kind] <= _MAX_ALIKE:
            texts.append(str(info))
        elif position == kinds.index(kind):
            texts.append(f"{counts[kind]} of {kind}")
    return texts


def read_tensor_info(record: Mapping[str, Any]) -> TensorInfo:
    """Reads an entry of the JSON that the pass `tflower-record-interface` writes."""
    try:
        dtype = np.dtype(record["dtype"])
    except TypeError:
        raise UnsupportedError(f"{record['name']!r} has type {record['dtype']}, which NumPy lacks") from None
    optional = {key: record.get(key) for key in ("signature_name", "scale", "zero_point")}
    return TensorInfo(record["name"], dtype, tuple(record["shape"]), **optional)


def find_input(inputs: Sequence[TensorInfo], name: str) -> int:
    for names in ([info.signature_name for info in inputs], [info.name for info in inputs]):
        if name in names:
            return names.index(name)
    raise InputError(f"the model has no input {name!r}; {describe_inputs(inputs)}")


def describe_inputs(inputs: Sequence[TensorInfo]) -> str:
    return "its inputs are " + ", ".join(map(str, inputs)) if inputs else "it takes no inputs"


def bind(
    inputs: Sequence[TensorInfo],
    args: Sequence[object],
    kwargs: Mapping[str, object],
    id_inputs: Sequence[int] = (),
    adopt: Callable[[object], Any] = lambda _: None,
) -> list[Array]:
    """The arguments of a call as contiguous arrays, in the order of `inputs`.

    `id_inputs` are the positions of float inputs that the model turns into integers, and that take those too.
    For a value that is to be read from a GPU, `adopt` gives something with its shape and dtype.
    """
    if len(args) == 1 and isinstance(named := args[0], Mapping):
        args, kwargs = [], {**named, **kwargs}
    if len(args) > len(inputs):
        raise InputError(f"the model got {len(args)} inputs, but {describe_inputs(inputs)}")
    given = dict(enumerate(args))
    for name, value in kwargs.items():
        position = find_input(inputs, name)
        if position in given:
            raise InputError(f"input {name!r} was given twice")
        given[position] = value
    for position, info in enumerate(inputs):
        if position not in given:
            raise InputError(f"input {_label(info)} is missing; {describe_inputs(inputs)}")
    return [
        _check_shape(info, _adopt(info, given[i], adopt) or _convert(info, given[i], i in id_inputs))
        for i, info in enumerate(inputs)
    ]


def _label(info: TensorInfo) -> str:
    return repr(info.signature_name or info.name)


def _adopt(info: TensorInfo, value: object, adopt: Callable[[object], Any]) -> Any:
    try:
        array = adopt(value)
    except (ValueError, TypeError, BufferError, RuntimeError) as error:
        raise InputError(f"input {_label(info)} cannot be read: {error}") from None
    if array and array.dtype != info.dtype:
        raise InputError(f"input {_label(info)} takes {info.dtype}, but got {array.dtype}")
    return array


def _convert(info: TensorInfo, value: object, holds_ids: bool) -> Array:
    try:
        array = np.asarray(value, order="C")
    except (ValueError, TypeError) as error:
        raise InputError(f"input {_label(info)} is not an array: {error}") from None
    if array.dtype == info.dtype:
        return array
    if array.dtype.newbyteorder() == info.dtype:
        return array.astype(info.dtype)
    if holds_ids and array.dtype.kind in "iu" and np.array_equal(array.astype(info.dtype), array):
        return array.astype(info.dtype)
    # Python's own numbers have no width, so they take the input's, if they fit.
    if not hasattr(value, "dtype") and array.dtype.kind in "biufc":
        if info.dtype.kind in "fc" and np.can_cast(array.dtype, info.dtype, "same_kind"):
            return array.astype(info.dtype)
        if (array.dtype.kind in "iu" or not array.size) and np.array_equal(array.astype(info.dtype), array):
            return array.astype(info.dtype)
    advice = f"convert it with .astype(np.{info.dtype})"
    if info.scale is not None and array.dtype.kind == "f":
        limits = np.iinfo(info.dtype)
        rounded = f"np.round(x / {info.scale:.9g}) + {info.zero_point}"
        advice = f"quantise it with np.clip({rounded}, {limits.min}, {limits.max}).astype(np.{info.dtype})"
    raise InputError(f"input {_label(info)} takes {info.dtype}, but got {array.dtype}; {advice}")


def _check_shape(info: TensorInfo, array: Array) -> Array:
    fits = len(array.shape) == len(info.shape) and all(
        size <= _MAX_SIZE if expected is None else size == expected
        for size, expected in zip(array.shape, info.shape, strict=True)
    )
    if not fits:
        expected, given = format_shape(info.shape), format_shape(array.shape)
        advice = "" if info.shape else "; if the file stores no rank for it, the input shapes can give one"
        raise InputError(f"input {_label(info)} takes shape {expected}, but got {given}{advice}")
    return array


def get_unique_names(tensors: Sequence[TensorInfo]) -> list[str]:
    """Keys for a dictionary or a `.npz` file. A model may give two tensors one name, or none."""
    names: list[str] = []
    for position, info in enumerate(tensors):
        # A zip archive ends a name at a zero byte, and has no room for a very long one.
        name = (info.signature_name or info.name).replace("\0", "\\0")[:_MAX_KEY_LENGTH]
        while name in names:
            name = f"{name}_{position}"
        names.append(name)
    return names
