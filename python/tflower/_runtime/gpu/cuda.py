"""What a CUDA device needs beside IREE's driver, from NVIDIA's own library."""

import ctypes
import functools
import os
import struct
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..._errors import InputError
from .. import iree_adapter as iree
from .arrays import CUDA, DeviceArray, SharedArray
from .transfers import Gpu, count_bytes

_LIBRARY = "libcuda.so.1"


def _make_alias(name: str, library: str) -> bytes:
    """A shared library called `name` that has nothing but a need for `library`."""
    strings = f"\0{name}\0{library}\0".encode()
    dynamic, symbols = 232, 344
    hashes = symbols + 24
    text = hashes + 16
    size = text + len(strings)
    with open("/proc/self/exe", "rb") as python:
        header = python.read(20)
    # DT_SONAME, DT_NEEDED, DT_HASH, DT_STRTAB, DT_SYMTAB, DT_STRSZ and the end.
    entries = (14, 1, 1, len(name) + 2, 4, hashes, 5, text, 6, symbols, 10, len(strings), 0, 0)
    return b"".join(
        [
            header[:16] + struct.pack("<H", 3) + header[18:],
            struct.pack("<IQQQIHHHHHH", 1, 0, 64, 0, 0, 64, 56, 3, 0, 0, 0),
            # PT_LOAD, PT_DYNAMIC and PT_GNU_STACK.
            struct.pack("<II6Q", 1, 6, 0, 0, 0, size, size, 1 << 16),
            struct.pack("<II6Q", 2, 6, dynamic, dynamic, dynamic, symbols - dynamic, symbols - dynamic, 8),
            struct.pack("<II6Q", 0x6474E551, 6, 0, 0, 0, 0, 0, 16),
            struct.pack("<14Q24x4I", *entries, 1, 1, 0, 0),
            strings,
        ]
    )


@functools.cache
def load_library() -> ctypes.CDLL:
    """Raises OSError without a driver. IREE asks for `libcuda.so`, which containers often lack."""
    library = ctypes.CDLL(_LIBRARY)
    alias = os.memfd_create("libcuda.so")
    os.write(alias, _make_alias("libcuda.so", _LIBRARY))
    ctypes.CDLL(f"/proc/self/fd/{alias}")
    return library


def _call(name: str, *arguments: object) -> None:
    if status := getattr(load_library(), name)(*arguments):
        text = ctypes.c_char_p()
        load_library().cuGetErrorName(status, ctypes.byref(text))
        raise RuntimeError(f"{name} gave {(text.value or b'an unknown error').decode()}")


@functools.cache
def _get_context(ordinal: int) -> ctypes.c_void_p:
    """The one that IREE and other libraries use too. It stays, since making it takes long."""
    context = ctypes.c_void_p()
    _call("cuDevicePrimaryCtxRetain", ctypes.byref(context), ordinal)
    return context


class CudaGpu(Gpu):
    _context: ctypes.c_void_p | None = None

    def __init__(self, driver: Any, identifier: int) -> None:
        self.dlpack_device = (CUDA, identifier - 1)
        self._context = _get_context(identifier - 1)
        with self:
            super().__init__(driver.create_device(identifier))

    def __enter__(self) -> None:
        """IREE makes the context current only on the thread that opens the device."""
        if self._context and not self.is_inherited:
            load_library().cuCtxPushCurrent_v2(self._context)

    def __exit__(self, *error: object) -> None:
        if self._context and not self.is_inherited:
            load_library().cuCtxPopCurrent_v2(ctypes.byref(ctypes.c_void_p()))

    def _borrow(self, array: DeviceArray) -> SharedArray:
        return SharedArray(array._device.share(array._buffer, array.shape, array.dtype))

    def _fill(self, transfers: Sequence[tuple[Any, Any]]) -> None:
        """CUDA's own copy takes any address, and needs no round trip through the threads of IREE's queue."""
        for buffer, array in transfers:
            if isinstance(array, SharedArray) and array.device != self.dlpack_device:
                raise InputError(f"an input is on GPU {array.device[1]}, not on GPU {self.dlpack_device[1]}")
            source = array.address if isinstance(array, SharedArray) else array.ctypes.data
            target = SharedArray(self.share(buffer, [1], np.dtype("uint8"))).address
            if size := count_bytes(array.shape, array.dtype):
                _call("cuMemcpy", ctypes.c_uint64(target), ctypes.c_uint64(source), ctypes.c_size_t(size))
        _call("cuStreamSynchronize", None)

    def share(self, buffer: Any, shape: Sequence[int], dtype: np.dtype[Any]) -> object:
        return iree.share(self.hal, buffer, shape, dtype, self.dlpack_device)
