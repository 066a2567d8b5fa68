"""Run a model, compiled or not, on arrays from files."""

import argparse
import io
import zipfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from .._compiler import compile
from .._errors import InputError, ModelFileError
from .._files import read_file, replacing
from .._interface import Array, TensorInfo, format_shape
from .._model import Model, load
from . import options

NAME = "run"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a .vmfb file, or a model to compile first")
    parser.add_argument(
        "--input",
        nargs="+",
        action="extend",
        default=[],
        metavar="[NAME=]FILE",
        help="a .npy file for each input, in order or by name, or a .npz file with several",
    )
    parser.add_argument("-o", "--output", metavar="OUT.npz", help="save the outputs, by name")
    options.add_threads_option(parser)
    options.add_compile_options(parser)


def run(arguments: argparse.Namespace) -> int:
    named_files = [_split_name(word) for word in arguments.input]
    if arguments.output:
        options.refuse_to_overwrite(arguments.output, arguments.model, *(path for _, path in named_files))
    args, kwargs = _read_inputs(named_files)
    model = _open_model(arguments)
    outputs = dict(zip(_get_unique_names(model.outputs), model(*args, **kwargs), strict=True))
    if arguments.output:
        _write_npz(arguments.output, outputs)
    for name, array in outputs.items():
        print(f"{name}: {format_shape(array.shape)} {array.dtype}")
        if not arguments.output:
            print(np.array2string(array, threshold=64, edgeitems=2))
    return 0


def _open_model(arguments: argparse.Namespace) -> Model:
    # IREE's files start as a zip archive does.
    if arguments.model.lower().endswith(".vmfb") or read_file(arguments.model).startswith(b"PK"):
        return load(arguments.model, arguments.threads)
    return compile(arguments.model, threads=arguments.threads, **options.get_compile_options(arguments))


def _split_name(word: str) -> tuple[str | None, str]:
    """Both a name and a path may hold `=`, so the file that exists decides."""
    splits: list[tuple[str | None, str]] = [(None, word)]
    splits += [(word[:i], word[i + 1 :]) for i, letter in enumerate(word) if letter == "="]
    return next((split for split in splits if Path(split[1]).exists()), splits[-1])


def _read_inputs(named_files: Sequence[tuple[str | None, str]]) -> tuple[list[Array], dict[str, Array]]:
    args: list[Array] = []
    kwargs: dict[str, Array] = {}
    for name, path in named_files:
        arrays = _read_arrays(path)
        if name is not None and len(arrays) == 1:
            arrays = {name: next(iter(arrays.values()))}
        elif name is not None:
            if name not in arrays:
                raise InputError(f"{path} has no array {name!r}, only {', '.join(map(repr, arrays))}")
            arrays = {name: arrays[name]}
        for key, array in arrays.items():
            # `np.savez` numbers the arrays that it gets no names for.
            if name is None and key.startswith("arr_"):
                args.append(array)
            elif kwargs.setdefault(key, array) is not array:
                raise InputError(f"input {key!r} was given twice")
    return args, kwargs


def _read_arrays(path: str) -> dict[str, Array]:
    try:
        loaded = np.load(io.BytesIO(read_file(path)), allow_pickle=False)
        return {"arr_0": loaded} if isinstance(loaded, np.ndarray) else dict(loaded)
    except (ValueError, OSError, EOFError, zipfile.BadZipFile):
        raise ModelFileError(f"{path} is not a .npy or .npz file of numbers, or is damaged") from None


def _get_unique_names(outputs: Sequence[TensorInfo]) -> list[str]:
    names: list[str] = []
    for position, info in enumerate(outputs):
        name = info.signature_name or info.name
        while name in names:
            name = f"{name}_{position}"
        names.append(name)
    return names


def _write_npz(path: str, arrays: dict[str, Array]) -> None:
    # `np.savez` would take an output called `file` for its own argument.
    with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array)
