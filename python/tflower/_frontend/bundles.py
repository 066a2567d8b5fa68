"""Takes a model out of a `.litertlm` file or a MediaPipe `.task` file."""

import io
import struct
import zipfile
import zlib
from collections.abc import Iterator

from .._artifact import is_tflite
from .._errors import InputError, ModelFileError

_LITERTLM_MAGIC = b"LITERTLM"
_ZIP_MAGIC = b"PK\x03\x04"
# A task is a zip archive after a few bytes of padding, and may hold other tasks.
_MAX_PADDING = 8
_MAX_NESTING = 4
_READ_ERRORS = (
    zipfile.BadZipFile,
    zlib.error,
    struct.error,
    EOFError,
    LookupError,
    RuntimeError,
    TypeError,
    ValueError,
)


def is_bundle(data: bytes) -> bool:
    is_zip = _ZIP_MAGIC in data[: _MAX_PADDING + len(_ZIP_MAGIC)] and zipfile.is_zipfile(io.BytesIO(data))
    return is_zip or data.startswith(_LITERTLM_MAGIC)


def extract(data: bytes, name: str, part: str | None) -> bytes | None:
    """The model called `part`, or the only one. None if it has none."""
    try:
        entries = list(_list_sections(data) if data.startswith(_LITERTLM_MAGIC) else _list_files(data))
    except _READ_ERRORS as error:
        raise ModelFileError(f"{name} is damaged or truncated: {error}") from None
    labels = [label for label, _ in entries]
    models = {
        f"{label}_{i}" if labels.count(label) > 1 else label: model
        for i, (label, model) in enumerate(entries)
    }
    if not models or (part is None and len(models) == 1):
        return next(iter(models.values()), None)
    for label, model in models.items():
        if part in (label, label.removesuffix(".tflite")):
            return model
    problem = "holds several models" if part is None else f"holds no model {part!r}"
    raise InputError(f"{name} {problem}; choose with --part, or part=, from {', '.join(map(repr, models))}")


def _list_sections(data: bytes) -> Iterator[tuple[str, bytes]]:
    from litert_lm_builder import litertlm_core as core
    from litert_lm_builder import litertlm_header_schema_py_generated as schema
    from litert_lm_builder.litertlm_peek import get_model_type

    (end,) = struct.unpack_from("<Q", data, core.HEADER_END_LOCATION_BYTE_OFFSET)
    sections = schema.LiteRTLMMetaData.GetRootAs(
        data[core.HEADER_BEGIN_BYTE_OFFSET : end], 0
    ).SectionMetadata()
    for section in map(sections.Objects, range(sections.ObjectsLength())) if sections else ():
        if section.EndOffset() > len(data):
            raise ValueError("a section runs past the end of the file")
        if section.DataType() == schema.AnySectionDataType.TFLiteModel:
            yield get_model_type(section) or "model", data[section.BeginOffset() : section.EndOffset()]


def _list_files(data: bytes, depth: int = 0) -> Iterator[tuple[str, bytes]]:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        for entry in archive.infolist():
            with archive.open(entry) as file:
                start = file.read(_MAX_PADDING + len(_ZIP_MAGIC))
                if is_tflite(start):
                    yield entry.filename, start + file.read()
                elif entry.filename.endswith(".task") and depth < _MAX_NESTING:
                    inner = _list_files(start + file.read(), depth + 1)
                    yield from ((f"{entry.filename}/{label}", model) for label, model in inner)
