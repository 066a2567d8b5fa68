"""The option `--input`, which gives a model its inputs from files."""

import argparse
import os
from collections.abc import Sequence
from typing import Any

from .._errors import InputError
from .._interface import Array, TensorInfo, bind, describe_inputs, find_input
from .._system.files import read_file
from .._workbench.array_files import is_numpy_file, read_arrays
from . import images, options


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--input",
        nargs="+",
        action="extend",
        default=[],
        metavar="[NAME=]FILE",
        help="a .npy file or an image for each input, in order or by name, or a .npz file with several",
    )
    parser.add_argument(
        "--image-range",
        nargs=2,
        type=options.finite_number,
        metavar=("BLACK", "WHITE"),
        help="the real values of an image's pixels; default: 0 1, or all the values of an 8-bit input",
    )


class InputFiles:
    """Reads the files at once, so that a wrong path is refused ahead of a compile."""

    def __init__(self, arguments: argparse.Namespace) -> None:
        self._span = tuple(arguments.image_range) if arguments.image_range else None
        self.paths: list[str] = []
        # The name of the input, if there is one, the file, and an array or an image.
        self._items: list[tuple[str | None, str, Any]] = []
        for name, path in map(_split_name, arguments.input):
            self.paths.append(path)
            self._items += [(key, path, value) for key, value in _read(name, path)]

    def __call__(self, inputs: Sequence[TensorInfo]) -> list[Array]:
        """The arrays, in the order of `inputs`."""
        args: list[Array] = []
        kwargs: dict[str, Array] = {}
        for name, path, value in self._items:
            if name is None and len(args) == len(inputs):
                raise InputError(f"{path} is an input too many for the model; {describe_inputs(inputs)}")
            if name in kwargs:
                raise InputError(f"input {name!r} was given twice")
            if not hasattr(value, "dtype"):
                info = inputs[len(args) if name is None else find_input(inputs, name)]
                value = images.to_array(value, path, info, self._span)
            if name is None:
                args.append(value)
            else:
                kwargs[name] = value
        return bind(inputs, args, kwargs)


def _split_name(word: str) -> tuple[str | None, str]:
    """Both a name and a path may hold `=`, so the file that exists decides."""
    splits: list[tuple[str | None, str]] = [(None, word)]
    splits += [
        (word[:i], os.path.expanduser(word[i + 1 :])) for i, letter in enumerate(word) if letter == "="
    ]
    return next((split for split in splits if os.path.exists(split[1])), splits[-1])


def _read(name: str | None, path: str) -> list[tuple[str | None, Any]]:
    data = read_file(path)
    if not is_numpy_file(data):
        return [(name, images.open_image(data, path))]
    arrays = read_arrays(data, path)
    if name is None:
        return [(None if key.startswith("arr_") else key, array) for key, array in arrays.items()]
    if len(arrays) == 1:
        return [(name, next(iter(arrays.values())))]
    if name not in arrays:
        raise InputError(f"{path} has no array {name!r}, only {', '.join(map(repr, arrays))}")
    return [(name, arrays[name])]
