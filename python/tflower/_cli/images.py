"""Turns a picture into the array that an input takes."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from .._errors import InputError, UnsupportedError
from .._interface import Array, TensorInfo
from .image_files import DeepImage, Picture, note, open_image

if TYPE_CHECKING:
    from PIL.Image import Image

__all__ = ["open_image", "to_array"]

_MODES = {1: "L", 3: "RGB", 4: "RGBA"}
# The weights of red, green and blue with which Pillow makes grey.
_LUMA = (0.299, 0.587, 0.114)
# Arithmetic goes strip by strip, because its temporaries are many times the size of the pixels.
_STRIP_PIXELS = 2**18


def to_array(image: Picture, path: str, info: TensorInfo, span: tuple[float, float] | None) -> Array:
    """`span` has the real values of black and white."""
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

    own = image.levels.shape[:2] if isinstance(image, DeepImage) else (image.height, image.width)
    height, width = sizes[0] or own[0], sizes[1] or own[1]
    if (height, width) != own:
        note(f"resizing {path} from {own[0]}x{own[1]} to {height}x{width}")
    if isinstance(image, DeepImage):
        white, strips = image.white, _adapt_deep(image, height, width, channels)
    else:
        white, strips = 255, _adapt(image, height, width, channels)
    try:
        array = np.empty((channels, height, width) if is_planar else (height, width, channels), info.dtype)
        pixels = array.transpose(1, 2, 0) if is_planar else array
        for rows, strip in zip(_split_rows(height, width), strips, strict=True):
            with np.errstate(over="raise", invalid="raise"):
                pixels[rows] = _scale(strip, white, info, span)
    except MemoryError:
        raise UnsupportedError(f"there is not enough memory to give {path} to the input {info}") from None
    except FloatingPointError:
        raise InputError(f"the image range does not fit the type of the input {info}") from None
    array = array if len(sizes) == 3 else array[..., 0]
    return array[None] if has_batch else array


def _split_rows(height: int, width: int) -> list[slice]:
    step = max(_STRIP_PIXELS // width, 1)
    return [slice(top, min(top + step, height)) for top in range(0, height, step)]


def _adapt(image: "Image", height: int, width: int, channels: int) -> Iterator[Array]:
    """The strips of an 8-bit image, at the input's size and with its channels."""
    from PIL.Image import Resampling

    mode = _MODES[channels]
    if image.mode == "LAB":
        # Pillow has no way from it to grey, and is slow to set up the one to colour for each strip.
        image = image.convert("RGB")
    if image.size != (width, height):
        # Grey gives the same values whenever it is widened, and takes a quarter of the memory until then.
        is_grey = image.mode in ("1", "L") and "transparency" not in image.info
        image = _convert(image, "L" if is_grey else mode).resize((width, height), Resampling.BILINEAR)
    for rows in _split_rows(height, width):
        strip = _convert(image.crop((0, rows.start, width, rows.stop)), mode)
        yield np.asarray(strip).reshape(-1, width, channels)


def _convert(image: "Image", mode: str) -> "Image":
    if image.mode == "P" and mode != "RGBA":
        # Pillow warns when it drops a palette's alpha.
        image = image.copy()
        image.info.pop("transparency", None)
    return image if image.mode == mode else image.convert(mode)


def _adapt_deep(image: DeepImage, height: int, width: int, channels: int) -> Iterator[Array]:
    """Does to a deep image what Pillow does to an 8-bit one, but without rounding."""
    levels = image.levels
    strips = (_choose_channels(levels[rows], channels) for rows in _split_rows(*levels.shape[:2]))
    if levels.shape[:2] != (height, width):
        narrow = np.concatenate([_resize(strip, len(strip), width) for strip in strips])
        levels = _resize(narrow, height, width)
        strips = (levels[rows] for rows in _split_rows(height, width))
    for strip in strips:
        colours, alpha = _split_alpha(strip)
        colours = np.broadcast_to(colours, (*strip.shape[:2], min(channels, 3)))
        alpha = np.full(strip.shape[:2], image.white) if alpha is None else alpha
        yield np.dstack([colours, alpha]) if channels == 4 else colours


def _split_alpha(levels: Array) -> tuple[Array, Array | None]:
    return (levels, None) if levels.shape[2] % 2 else (levels[..., :-1], levels[..., -1:])


def _choose_channels(levels: Array, channels: int) -> Array:
    """Drops what an input with so many channels has no room for."""
    colours, _ = _split_alpha(levels)
    if channels == 1 and colours.shape[2] == 3:
        return np.expand_dims(np.dot(colours, _LUMA), 2)
    return levels if channels == 4 else colours


def _resize(levels: Array, height: int, width: int) -> Array:
    from PIL import Image

    def resize(bands: Array) -> Array:
        images = [Image.fromarray(band) for band in bands.transpose(2, 0, 1)]
        resized = [image.resize((width, height), Image.Resampling.BILINEAR) for image in images]
        return np.dstack([np.asarray(image) for image in resized])

    colours, alpha = _split_alpha(levels.astype(np.float32, copy=False))
    if alpha is None:
        return resize(colours)
    # Weighting by alpha keeps the colour of a transparent pixel out of its neighbours.
    colours, alpha = resize(colours * alpha), resize(alpha)
    return np.dstack([np.divide(colours, alpha, out=colours, where=alpha > 0), alpha])


def _scale(levels: Array, white: int, info: TensorInfo, span: tuple[float, float] | None) -> Array:
    scale, zero_point = info.scale or 1, info.zero_point or 0
    if span is None and info.dtype.kind in "iu" and (info.dtype.itemsize == 1 or info.scale is None):
        # The image's own 8 or 16 bits, or as many as fit. A signed type that they fill starts below zero.
        top = 255 if white == 255 or info.dtype.itemsize == 1 else 65535
        span, scale = (0, top), 1
        zero_point = np.iinfo(info.dtype).min if top > np.iinfo(info.dtype).max else 0
    low, high = span or (0, 1)
    values: Array = low + levels.astype(np.float64) * ((high - low) / white)
    if info.dtype.kind in "iu":
        limits = np.iinfo(info.dtype)
        values = np.clip(np.round(values / scale) + zero_point, limits.min, limits.max)
    return values.astype(info.dtype)
