"""Reads `input_shapes`, in the many ways that people write shapes."""

import math
import operator
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ..._errors import InputError
from .ports import Port, Size, Sizes, index_names, split_entries

ShapeSpec = str | Mapping[str, str | Sequence[Size]] | Sequence[Size] | Sequence[Sequence[Size]]

# LiteRT counts elements in an int32.
_MAX_ELEMENTS = 2**31 - 1
_NAME = r"[^\W\d_]\w*"
_FORM = (
    "Write NAME:SIZES for each input, as in image:1x?x?x3,mask:1xhxwx1 or image:[1, max_h, max_w, 3]. "
    "A size is a number, ? if it is free, or a name"
)


class _SpecError(Exception):
    pass


def read_spec(spec: ShapeSpec | None, inputs: Sequence[Port]) -> list[Sizes | None]:
    """The sizes that `spec` gives each input, or None for an input that it leaves alone."""
    chosen: list[Sizes | None] = [None] * len(inputs)
    if spec is None:
        return chosen
    try:
        for position, shape in _find_entries(spec, inputs):
            if chosen[position] is not None:
                raise _SpecError(f"input {inputs[position].label!r} is given twice")
            chosen[position] = _read_shape(shape, inputs[position])
    except _SpecError as error:
        known = (
            f"The model's inputs are {','.join(map(str, inputs))}" if inputs else "The model has no inputs"
        )
        raise InputError(f"cannot use the input shapes {spec!r}: {error}\n  {_FORM}.\n  {known}") from None
    return chosen


def list_specs(specs: ShapeSpec | Sequence[ShapeSpec] | None) -> list[ShapeSpec]:
    """For the functions that take one spec or a list of them."""
    given: Any = specs
    if not _is_list(given):
        return [] if given is None else [given]
    # A list of words is a list of specs, and one that holds numbers is a shape.
    is_list = all(isinstance(item, str | Mapping) or _is_list(item) for item in given)
    return list(given) if is_list else [given]


def cover(inputs: Sequence[Port], requests: Sequence[Sequence[Sizes | None]]) -> list[Sizes | None]:
    """The inputs' own shapes, with a size freed wherever a request departs from it."""
    shapes: list[Sizes | None] = []
    for position, port in enumerate(inputs):
        asked = [sizes for request in requests if (sizes := request[position]) is not None]
        options = asked if port.shape is None or (asked and port.lacks_rank) else [port.shape, *asked]
        if len({len(sizes) for sizes in options}) > 1:
            raise InputError(f"the input shapes give input {port.label!r} different ranks")
        axes = zip(*options, strict=True)
        shape = tuple(axis[0] if len(set(axis)) == 1 and isinstance(axis[0], int) else None for axis in axes)
        shapes.append(shape if options else None)
    return shapes


def _is_list(value: object) -> bool:
    is_scalar_array = getattr(value, "ndim", 1) == 0
    return (
        isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping) and not is_scalar_array
    )


def _find_entries(spec: Any, inputs: Sequence[Port]) -> Iterable[tuple[int, Any]]:
    entries: Sequence[tuple[str | None, Any]]
    if isinstance(spec, str):
        entries = split_entries(spec, inputs)
    elif isinstance(spec, Mapping):
        entries = list(spec.items())
    elif _is_list(spec) and len(shapes := list(spec)) and all(map(_is_list, shapes)):
        if len(shapes) != len(inputs):
            raise _SpecError(f"it has {len(shapes)} shapes for {len(inputs)} inputs")
        yield from enumerate(shapes)
        return
    else:
        entries = [(None, spec)]

    positions = index_names(inputs)
    for name, shape in entries:
        if name is not None and name not in positions:
            raise _SpecError(f"there is no input {name!r}")
        if isinstance(shape, str) and re.search("[:=]", shape):
            unknown = re.split(r"[,;\s]", re.split(r"[:=](?=[^:=]*$)", shape)[0].strip())[-1]
            raise _SpecError(f"there is no input {unknown!r}")
        if name is None and len(inputs) != 1:
            raise _SpecError("a shape needs the name of its input")
        yield (0 if name is None else positions[name]), shape


def _read_shape(shape: Any, port: Port) -> Sizes:
    if not isinstance(shape, str) and not _is_list(shape):
        raise _SpecError(f"{shape!r} is not a shape")
    sizes = tuple(map(_read_size, _split_sizes(shape) if isinstance(shape, str) else shape))
    if port.shape is not None and not port.lacks_rank and len(sizes) != len(port.shape):
        raise _SpecError(f"input {port.label!r} has rank {len(port.shape)}, but got {len(sizes)} sizes")
    if math.prod(size or 1 for size in sizes if isinstance(size, int)) > _MAX_ELEMENTS:
        raise _SpecError(f"input {port.label!r} would have more than {_MAX_ELEMENTS} elements")
    return sizes


def _split_sizes(text: str) -> list[str]:
    text = text.strip().strip("\"'")
    if not text:
        raise _SpecError("a shape is missing")
    is_bracketed = text[0] + text[-1] in ("[]", "()")
    text = text[1:-1].strip() if is_bracketed else text
    if text in ("", "scalar"):
        return []
    if "," in text or (is_bracketed and re.fullmatch(_NAME, text)):
        return text.removesuffix(",").split(",")
    return re.split("[xX×*]", text) if re.search("[xX×*]", text) else text.split()


def _read_size(size: Any) -> Size:
    if isinstance(size, str):
        word = size.strip().strip("\"'")
        if word.lower() in ("?", "none", "null"):
            return None
        if re.fullmatch(r"[-−–+]?\d{1,18}", word):
            size = int(re.sub("[−–]", "-", word))
        elif re.fullmatch(_NAME, word):
            return word
    if size is None:
        return None
    try:
        if not isinstance(size, bool):
            return None if operator.index(size) < 0 else operator.index(size)
    except TypeError:
        pass
    raise _SpecError(f"{size!r} is not a size")
