"""Compile a TensorFlow Lite (LiteRT) model once, and run it at any input size."""

from importlib.metadata import version as _version

from ._compiler import compile
from ._errors import CompileError, Error, InputError, ModelFileError, UnsupportedError
from ._interface import TensorInfo
from ._ir import Module, PassManager
from ._model import Model, Signature, load
from ._sources import import_model

__version__ = _version("tflower")

__all__ = [
    "CompileError",
    "Error",
    "InputError",
    "Model",
    "ModelFileError",
    "Module",
    "PassManager",
    "Signature",
    "TensorInfo",
    "UnsupportedError",
    "compile",
    "import_model",
    "load",
]
