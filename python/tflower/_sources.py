"""Turns whatever a user calls a model into IR."""

import os
import sys
from pathlib import Path

from ._errors import ModelFileError
from ._files import read_file
from ._ir import Module

_BYTECODE_MAGIC = b"ML\xefR"

# What people hand over by mistake, by how it starts.
_LOOKALIKES = {
    b"version https://git-lfs": "a Git LFS pointer; fetch the model with `git lfs pull`",
    b"<!doctype html": "a web page; download the raw file instead",
    b"<html": "a web page; download the raw file instead",
    b"\x1f\x8b": "a gzip archive; unpack it first",
    b"\x89hdf": "an HDF5 file",
    b"pk\x03\x04": "a zip archive or a compiled model",
}


def import_model(source: object) -> Module:
    """Reads a model into IR, at the stage that the source is in: `tfl` for a `.tflite` file.

    `source` is the path or the bytes of a `.tflite` or `.mlir` file, or a module, which is copied.
    """
    if isinstance(source, Module):
        return source.copy()
    if isinstance(source, bytes | bytearray | memoryview):
        return _import_bytes(bytes(source), "the model", None)
    if isinstance(source, str | os.PathLike):
        return _import_bytes(read_file(source), os.fspath(source), Path(source))
    iree_ir = sys.modules.get("iree.compiler.ir")
    if iree_ir and isinstance(source, iree_ir.Module):
        return Module.from_iree(source)
    raise ModelFileError(f"a model is a path, bytes or a module, not {type(source).__name__}")


def is_tflite(data: bytes) -> bool:
    return data[4:8] == b"TFL3"


def _import_bytes(data: bytes, name: str, path: Path | None) -> Module:
    if is_tflite(data):
        from ._importer import import_tflite

        return import_tflite(data, name)
    suffix = path.suffix.lower() if path else ""
    if data.startswith(_BYTECODE_MAGIC) or (data and suffix == ".mlir") or _looks_like_ir(data):
        return Module.parse(data, name)
    raise ModelFileError(f"{name} is not a TensorFlow Lite model: {_describe(data, suffix)}")


def _looks_like_ir(data: bytes) -> bool:
    return b"\0" not in data[:1024] and b"func.func" in data and not data.lstrip().startswith(b"<")


def _describe(data: bytes, suffix: str) -> str:
    if not data:
        return "it is empty"
    start = data[:256].lstrip().lower()
    for prefix, kind in _LOOKALIKES.items():
        if start.startswith(prefix):
            return f"it is {kind}"
    # An ONNX file opens with its IR version, and then a string or its graph.
    if suffix == ".onnx" or (len(data) > 2 and data[0] == 0x08 and data[2] in b"\x12\x1a\x22\x28\x32\x3a"):
        return "it looks like an ONNX model; convert it to .tflite first"
    return "it lacks the TFL3 identifier"
