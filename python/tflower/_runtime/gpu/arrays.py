"""Arrays in a GPU's memory: the results that stay there, and other libraries' through DLPack."""

from __future__ import annotations

import ctypes
from typing import TYPE_CHECKING, Any

import numpy as np

from ..._interface import Array, format_shape

if TYPE_CHECKING:
    from .transfers import Gpu

# DLPack's numbers for devices.
CUDA, VULKAN = 2, 7
_KINDS = {0: "int", 1: "uint", 2: "float", 5: "complex"}
_BOOL = 6


class DeviceArray:
    """A result that `call_on_device` has left on the GPU. `np.asarray` copies it to the host."""

    def __init__(self, device: Gpu, buffer: Any, shape: tuple[int, ...], dtype: np.dtype[Any]) -> None:
        """Not public: see `Model.call_on_device`."""
        self._device, self._buffer = device, buffer
        self._is_shared = False
        self.shape, self.dtype = shape, dtype

    def __del__(self) -> None:
        with self._device:
            if not self._is_shared or self._device.is_inherited:
                self._device.take_back(self._buffer)
            self._buffer = None

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        if copy is False:
            raise ValueError("the array is on the GPU, so it has to be copied")
        with self._device:
            return np.asarray(self._device.fetch([self._buffer], [(self.shape, self.dtype)])[0], dtype)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self._device.dlpack_device

    def __dlpack__(self, *, stream: object = None, **wishes: object) -> object:
        """The call has ended, so no stream has to wait."""
        if wishes.get("copy") or wishes.get("dl_device") not in (None, self.__dlpack_device__()):
            raise BufferError("the array can only be shared where it is; np.asarray copies it to the host")
        self._is_shared = True
        return self._device.share(self._buffer, self.shape, self.dtype)

    def __reduce__(self) -> tuple[Any, ...]:
        return np.asarray, (np.asarray(self),)

    def __repr__(self) -> str:
        return f"<tflower.DeviceArray {format_shape(self.shape)} {self.dtype}>"


class _Tensor(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_uint64),
        ("device", ctypes.c_int32 * 2),
        ("rank", ctypes.c_int32),
        ("kind", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("offset", ctypes.c_uint64),
    )


_open_capsule = ctypes.PYFUNCTYPE(ctypes.POINTER(_Tensor), ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class SharedArray:
    """What a DLPack capsule describes. Raises ValueError unless that is a plain, contiguous array."""

    def __init__(self, capsule: object) -> None:
        self._capsule = capsule
        tensor = _open_capsule(capsule, b"dltensor").contents
        self.address: int = tensor.data + tensor.offset
        self.device: tuple[int, ...] = tuple(tensor.device)
        self.shape: tuple[int, ...] = tuple(tensor.shape[: tensor.rank]) if tensor.rank else ()
        if tensor.lanes != 1 or tensor.kind not in (*_KINDS, _BOOL):
            raise ValueError("NumPy lacks its type")
        self.dtype = np.dtype(bool if tensor.kind == _BOOL else f"{_KINDS[tensor.kind]}{tensor.bits}")
        step = 1
        for axis in reversed(range(tensor.rank if tensor.strides and all(self.shape) else 0)):
            if self.shape[axis] > 1 and tensor.strides[axis] != step:
                raise ValueError("it is on the GPU and not contiguous")
            step *= self.shape[axis]


def adopt(target: str, value: Any) -> DeviceArray | SharedArray | None:
    """`value` as a call on the target can read it from the GPU, if it can."""
    if isinstance(value, DeviceArray):
        return value if value.__dlpack_device__()[0] == {"cuda": CUDA, "vulkan": VULKAN}.get(target) else None
    if target == "cuda" and hasattr(value, "__dlpack_device__") and value.__dlpack_device__()[0] == CUDA:
        # The owner makes CUDA's default stream, on which the array is copied, wait for its own.
        return SharedArray(value.__dlpack__(stream=1))
    return None
