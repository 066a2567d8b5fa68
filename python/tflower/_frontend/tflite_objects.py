"""Unpacks a `.tflite` file into the objects of LiteRT's schema, for editing, and packs them again."""

import copy
from collections.abc import Sequence
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema


def unpack(data: bytes) -> Any:
    model = schema.ModelT.InitFromPackedBuf(data, 0)
    for buffer in model.buffers or []:
        if buffer.offset > 1:
            # Data past the end of the flatbuffer would not survive packing.
            buffer.data = np.frombuffer(data, np.uint8, buffer.size, buffer.offset)
            buffer.offset = buffer.size = 0
    return model


class _AlignedBuffer(schema.BufferT):  # type: ignore[misc]
    """LiteRT uses weights where they lie in the file, and its schema asks for this alignment."""

    def Pack(self, builder: Any) -> Any:
        if self.data is not None:
            builder.Prep(16, len(self.data))
        return super().Pack(builder)


def pack(model: Any) -> bytes:
    model = copy.copy(model)
    model.buffers = [_AlignedBuffer(buffer.data) for buffer in model.buffers or []]
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
    return bytes(builder.Output())


def set_shape(tensor: Any, sizes: Sequence[object], usual: Sequence[int]) -> None:
    """Those of `sizes` that are not numbers are dynamic, and `usual` has values for them."""
    tensor.shape = list(usual)
    tensor.shapeSignature = [size if isinstance(size, int) else -1 for size in sizes]
    tensor.hasRank = True


def to_list(numbers: Any) -> list[int]:
    """The schema's lists of numbers are arrays, or None if they are missing."""
    return [] if numbers is None else [int(number) for number in numbers]
