"""The saved form of a model: IREE's `.vmfb`, and a trailer that IREE ignores.

See docs/saved-models.md. Every later release has to read what this one writes.
"""

import json
import struct
import zlib
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

from ._errors import ModelFileError

FORMAT_VERSION = 1

_MAGIC = b"TFLOWER\0"
# The length of the metadata, the CRC-32 of the program and the metadata, and the magic.
_FOOTER = struct.Struct("<II8s")
# IREE writes a zip archive, whose last record has this start and size.
_ZIP_END = b"PK\x05\x06"
_ZIP_END_SIZE = 22


@dataclass(frozen=True)
class Artifact:
    data: bytes
    program_size: int
    # Empty for a program that stock `iree-compile` made from our IR.
    metadata: dict[str, Any]


def pack(program: bytes, requirements: dict[str, object]) -> Artifact:
    metadata = {
        "format": FORMAT_VERSION,
        "tflower": version("tflower"),
        "iree": version("iree-base-compiler"),
        "targets": requirements,
    }
    text = json.dumps(metadata).encode()
    footer = _FOOTER.pack(len(text), zlib.crc32(text, zlib.crc32(program)), _MAGIC)
    return Artifact(program + text + footer, len(program), metadata)


def unpack(data: bytes, name: str) -> Artifact:
    if len(data) < _FOOTER.size or not data.endswith(_MAGIC):
        # Without this, a file that lost its trailer would also lose the check of its CPU features.
        if data.startswith(b"PK") and not data[-_ZIP_END_SIZE:].startswith(_ZIP_END):
            raise ModelFileError(f"{name} is damaged: it is cut short, or has something after its end")
        return Artifact(data, len(data), {})
    end = len(data) - _FOOTER.size
    length, checksum, _ = _FOOTER.unpack_from(data, end)
    if length > end or zlib.crc32(memoryview(data)[:end]) != checksum:
        raise ModelFileError(f"{name} is damaged: its checksum does not match")
    try:
        metadata = json.loads(data[end - length : end])
        is_newer = metadata["format"] > FORMAT_VERSION
    except (ValueError, KeyError, TypeError):
        raise ModelFileError(f"{name} is damaged: its metadata cannot be read") from None
    if is_newer:
        raise ModelFileError(
            f"{name} has format version {metadata['format']}, and this TFLower reads up to "
            f"{FORMAT_VERSION}; upgrade TFLower"
        )
    return Artifact(data, end - length, metadata)
