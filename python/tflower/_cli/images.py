"""Turns a picture into the array that an input takes."""

import io
import sys
from typing import TYPE_CHECKING

import numpy as np

from .._errors import InputError, ModelFileError, UnsupportedError
from .._interface import Array, TensorInfo

if TYPE_CHECKING:
    from PIL.Image import Image

_MODES = {1: "L", 3: "RGB", 4: "RGBA"}


def open_image(data: bytes, path: str) -> "Image":
    try:
        from PIL import Image, ImageOps
    except ImportError:
        raise UnsupportedError(f"reading {path} needs Pillow; install it with `pip install pillow`") from None
    try:
        image = ImageOps.exif_transpose(Image.open(io.BytesIO(data)))
        image.load()
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        raise ModelFileError(f"{path} is not a .npy file, a .npz file or an image, or is damaged") from None
    if image.mode.startswith("I;16"):
        return Image.fromarray(np.round(np.asarray(image) / 257).astype(np.uint8))
    if image.mode in ("I", "F"):
        raise UnsupportedError(f"{path} has 32-bit pixels of no fixed range; give them as a .npy file")
    return image


def to_array(image: "Image", path: str, info: TensorInfo, span: tuple[float, float] | None) -> Array:
    """`span` has the real values of black and white."""
    from PIL.Image import Resampling

    has_batch = len(info.shape) == 4 or (
        len(info.shape) == 3 and info.shape[0] == 1 and info.shape[2] not in _MODES
    )
    sizes = list(info.shape[has_batch:])
    is_planar = len(sizes) == 3 and sizes[2] not in _MODES and sizes[0] in _MODES
    if is_planar:
        sizes.append(sizes.pop(0))
    channels = (sizes[2] or 3) if len(sizes) == 3 else 1
    if (
        len(sizes) not in (2, 3)
        or channels not in _MODES
        or 0 in sizes
        or (has_batch and info.shape[0] not in (1, None))
    ):
        raise InputError(f"{path} is an image, which does not fit the input {info}")

    size = (sizes[1] or image.width, sizes[0] or image.height)
    image = image.convert(_MODES[channels])
    if size != image.size:
        note = f"resizing {path} from {image.height}x{image.width} to {size[1]}x{size[0]}"
        print(f"tflower: {note}", file=sys.stderr)
        image = image.resize(size, Resampling.BILINEAR)
    pixels = np.asarray(image).reshape([image.height, image.width, channels][: len(sizes)])
    pixels = pixels.transpose(2, 0, 1) if is_planar else pixels
    return _scale(pixels[None] if has_batch else pixels, info, span)


def _scale(pixels: Array, info: TensorInfo, span: tuple[float, float] | None) -> Array:
    if span is None and info.dtype.kind in "iu" and (info.dtype.itemsize == 1 or info.scale is None):
        return (pixels.astype(np.int16) - (128 if info.dtype == np.int8 else 0)).astype(info.dtype)
    low, high = span or (0, 1)
    values: Array = low + pixels * ((high - low) / 255)
    if info.dtype.kind in "iu":
        limits = np.iinfo(info.dtype)
        values = np.clip(
            np.round(values / (info.scale or 1)) + (info.zero_point or 0), limits.min, limits.max
        )
    return values.astype(info.dtype)
