"""Turns whatever a user calls a model into IR."""

import codecs
import logging
import os
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from .._artifact import is_tflite
from .._compiler.ir import Module
from .._errors import InputError, ModelFileError, UnsupportedError
from .._system.files import read_file
from .._system.progress import working_on
from . import bundles, tensorflow
from .shapes.layouts import LayoutSpec
from .shapes.specs import ShapeSpec
from .state import StateSpec
from .unpinning.report import Unpinned, Unpinning

OutputSpec = str | Sequence[str]

_BYTECODE_MAGIC = b"ML\xefR"

# What people hand over by mistake, by how it starts.
_LOOKALIKES = {
    b"version https://git-lfs": "a Git LFS pointer; fetch the model with `git lfs pull`",
    b"<!doctype html": "a web page; download the raw file instead",
    b"<html": "a web page; download the raw file instead",
    b"\x1f\x8b": "a gzip archive; unpack it first",
    b"\x89hdf": "an HDF5 file; give a Keras model by its path, with the extension .h5",
    b"litertlm": "a .litertlm file without a model",
    b"pk\x03\x04": "a zip archive or a compiled model",
}


@dataclass(frozen=True)
class Source:
    """A model that has been read, and converted if it came from TensorFlow."""

    name: str
    # The bytes of a `.tflite` file, or IR.
    content: bytes | Module
    # What was done to it, if it was unpinned.
    unpinned: Unpinned | None = None
    # It is applied at import, so `content` stays a file that LiteRT runs as the user knows it.
    state: StateSpec | None = None

    @property
    def unpinning(self) -> Unpinning | None:
        return self.unpinned.report if self.unpinned else None

    def to_module(self) -> Module:
        if isinstance(self.content, Module):
            return self.content.copy()
        from .tflite.importer import import_tflite

        with working_on(f"importing {self.name}"):
            return import_tflite(self.content, self.name, self.state)

    def get_tflite(self, user: str) -> bytes:
        if isinstance(self.content, Module):
            raise UnsupportedError(f"{user} needs a model that LiteRT can run, and {self.name} is IR")
        return self.content


def import_model(
    source: object,
    input_shapes: ShapeSpec | None = None,
    layout: LayoutSpec | None = None,
    *,
    signature: str | None = None,
    unpin: bool = False,
    outputs: OutputSpec | None = None,
    state: StateSpec | None = None,
    part: str | None = None,
) -> Module:
    """Reads a model into IR, at the stage that the source is in: `tfl` for a `.tflite` file.

    The arguments are those of `compile`. A module is copied.
    """
    specs = [] if input_shapes is None else [input_shapes]
    module = read_source(source, specs, layout, signature, unpin, outputs, state, part).to_module()
    if input_shapes is None and layout is None and signature is None:
        return module
    from .shapes.adapt import adapt

    return adapt(module, input_shapes, layout, signature)


def unpin(
    source: object,
    input_shapes: ShapeSpec,
    layout: LayoutSpec | None = None,
    *,
    signature: str | None = None,
    outputs: OutputSpec | None = None,
    part: str | None = None,
) -> Unpinned:
    """Frees input sizes that a model has folded into its constants, and gives an ordinary `.tflite` file.

    The arguments are those of `compile`. The file keeps its own layout, and its other signatures.
    """
    specs = [] if input_shapes is None else [input_shapes]
    unpinned = read_source(source, specs, layout, signature, True, outputs, part=part).unpinned
    assert unpinned
    return unpinned


def read_source(
    source: object,
    specs: Sequence[ShapeSpec] = (),
    layout: LayoutSpec | None = None,
    signature: str | None = None,
    unpin: bool = False,
    outputs: OutputSpec | None = None,
    state: StateSpec | None = None,
    part: str | None = None,
) -> Source:
    """The shapes, layout and signature only guide the work here. They are still to be applied."""
    if unpin and not specs:
        raise InputError("unpinning needs the input shapes, to know which sizes to free, as in 1x?x?x3")
    # A TensorFlow model that is to be unpinned may only work at its own size.
    read = _read(source, () if unpin else specs, layout, signature, part)
    if outputs is not None:
        from .cutting import cut

        read = Source(read.name, cut(read.get_tflite("cutting"), read.name, outputs, signature))
    if unpin:
        from .unpinning.driver import unpin_tflite

        with working_on(f"unpinning {read.name}"):
            unpinned = unpin_tflite(read.get_tflite("unpinning"), read.name, specs, layout, signature)
        logging.getLogger("tflower").info("%s", unpinned)
        read = Source(read.name, unpinned.tflite, unpinned)
    if state is not None:
        read.get_tflite("keeping state")
        read = replace(read, state=state)
    return read


def _read(
    source: object,
    specs: Sequence[ShapeSpec],
    layout: LayoutSpec | None,
    signature: str | None,
    part: str | None,
) -> Source:
    if isinstance(source, Source):
        return source
    if isinstance(source, Module):
        return Source(source._name, source)
    if isinstance(source, bytes | bytearray | memoryview):
        return _read_bytes(bytes(source), "the model", "", part)
    if isinstance(source, str | os.PathLike):
        name, path = os.fspath(source), Path(source)
        if path.name in tensorflow.SAVED_MODEL_FILES and os.path.isfile(path):
            path = path.parent
        if not tensorflow.is_saved_model(path):
            data = read_file(source)
            if not tensorflow.is_tensorflow_file(path, data):
                return _read_bytes(data, name, path.suffix.lower(), part)
        return Source(name, tensorflow.convert(path, name, specs, layout, signature))
    iree_ir = sys.modules.get("iree.compiler.ir")
    if iree_ir and isinstance(source, iree_ir.Module):
        return Source("the module", Module.from_iree(source))
    if tensorflow.is_tensorflow_object(source):
        name = f"the {type(source).__name__} object"
        return Source(name, tensorflow.convert(source, name, specs, layout, signature))
    raise ModelFileError(
        f"a model is a path, bytes, a module or a TensorFlow object, not {type(source).__name__}"
    )


def _read_bytes(data: bytes, name: str, suffix: str, part: str | None) -> Source:
    if not is_tflite(data) and bundles.is_bundle(data) and (model := bundles.extract(data, name, part)):
        return Source(name, model)
    if part is not None:
        raise InputError(f"{name} is no .litertlm or .task file with models, so it has no part {part!r}")
    if is_tflite(data):
        return Source(name, data)
    if data.startswith(_BYTECODE_MAGIC) or (data and suffix == ".mlir") or _looks_like_ir(data):
        return Source(name, Module.parse(data.removeprefix(codecs.BOM_UTF8), name))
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
