"""Reads a `.tflite` file into the tfl dialect."""

from ..._compiler.ir import Module
from .builder import build_module
from .flatbuffer import naming_file
from .reader import read_model


def import_tflite(data: bytes, name: str) -> Module:
    with naming_file(name):
        return build_module(read_model(data), name)
