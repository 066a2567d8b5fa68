"""Reads a `.tflite` file into the tfl dialect."""

from .._errors import ModelFileError
from .._ir import Module
from .builder import build_module
from .flatbuffer import FormatError
from .reader import read_model


def import_tflite(data: bytes, name: str) -> Module:
    try:
        return build_module(read_model(data), name)
    except FormatError as error:
        raise ModelFileError(f"{name} is damaged or truncated: {error}") from None
