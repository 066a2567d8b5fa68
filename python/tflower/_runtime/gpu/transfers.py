"""What all GPUs have in common, and transfers through IREE's queue."""

import math
import threading
from collections import deque
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..._interface import Array
from .. import iree_adapter as iree
from ..devices import Device
from .arrays import VULKAN, DeviceArray

_ALIGNMENT = 256
_MAX_SPARE = 16

# An array's shape and dtype.
Kind = tuple[tuple[int, ...], np.dtype[Any]]


def count_bytes(shape: Sequence[int], dtype: np.dtype[Any]) -> int:
    return math.prod(shape) * dtype.itemsize


def _describe(views: Sequence[Any], dtypes: Sequence[np.dtype[Any]]) -> list[Kind]:
    return [(tuple(view.shape), dtype) for view, dtype in zip(views, dtypes, strict=True)]


class Gpu(Device):
    is_gpu = True
    dlpack_device = (VULKAN, 0)

    def __init__(self, hal: Any, buffer_range: int = 0) -> None:
        super().__init__(hal)
        self.buffer_range = buffer_range
        self._staging: Any = None
        self._staged: Any = ()
        # Those of deleted arrays, and of the last inputs. Allocating one takes longer than most layers do.
        self._spare: deque[Any] = deque(maxlen=_MAX_SPARE)
        self._inputs: list[Any] = []
        # A result that has stayed may be fetched during a call.
        self._turn = threading.RLock()

    def _get_held(self) -> tuple[object, ...]:
        return (*super()._get_held(), dict(vars(self)))

    def _release(self) -> None:
        self._staged = self._staging = None
        self._spare, self._inputs = deque(), []
        super()._release()

    def drop_inputs(self) -> None:
        self._inputs = []

    def upload(self, arrays: Sequence[Any]) -> Any:
        buffers, transfers = [], []
        arrays = [
            self._borrow(each) if isinstance(each, DeviceArray) and each._device is not self else each
            for each in arrays
        ]
        with self._turn:
            spare, self._inputs = deque(self._inputs), []
            for array in arrays:
                if isinstance(array, DeviceArray):
                    buffers.append(array._buffer)
                    continue
                buffers.append(self._allocate(spare, array.shape, array.dtype))
                self._inputs.append(buffers[-1])
                transfers.append((buffers[-1], array))
            self._fill(transfers)
        return iree.make_arguments(buffers, arrays)

    def download(self, views: Sequence[Any], dtypes: Sequence[np.dtype[Any]]) -> list[Array]:
        return self.fetch([view.get_buffer() for view in views], _describe(views, dtypes))

    def fetch(self, buffers: Sequence[Any], kinds: Sequence[Kind]) -> list[Array]:
        with self._turn:
            places = self._stage(kinds)
            pairs = zip(buffers, places, strict=True)
            iree.copy(self.hal, [iree.Copy(own, self._staging, 0, at, to.nbytes) for own, (at, to) in pairs])
            return [staged.copy() for _, staged in places]

    def keep(self, views: Sequence[Any], dtypes: Sequence[np.dtype[Any]]) -> list[Any]:
        """Copies, since the program writes over its results in the next call."""
        arrays, copies = [], []
        with self._turn:
            for view, kind in zip(views, _describe(views, dtypes), strict=True):
                arrays.append(DeviceArray(self, self._allocate(self._spare, *kind), *kind))
                copies.append(iree.Copy(view.get_buffer(), arrays[-1]._buffer, 0, 0, count_bytes(*kind)))
        iree.copy(self.hal, copies)
        return arrays

    def take_back(self, buffer: Any) -> None:
        self._spare.append(buffer)

    def share(self, buffer: Any, shape: Sequence[int], dtype: np.dtype[Any]) -> object:
        """A DLPack capsule."""
        raise BufferError("only arrays on CUDA can be shared; np.asarray copies this one to the host")

    def _borrow(self, array: DeviceArray) -> Any:
        """Another device's array, as `_fill` takes it."""
        return np.asarray(array)

    def _allocate(self, spare: deque[Any], shape: Sequence[int], dtype: np.dtype[Any]) -> Any:
        size = max(count_bytes(shape, dtype), _ALIGNMENT)
        for _ in range(len(spare)):
            buffer = spare.popleft()
            if size <= buffer.byte_length() <= 16 * size:
                return buffer
            spare.append(buffer)
        return iree.allocate(self.hal, size + size // 4)

    def _fill(self, transfers: Sequence[tuple[Any, Any]]) -> None:
        """Takes buffers, each with the array that it is to hold."""
        places, copies = self._stage([(array.shape, array.dtype) for _, array in transfers]), []
        for (buffer, array), (offset, staged) in zip(transfers, places, strict=True):
            staged[...] = array
            copies.append(iree.Copy(self._staging, buffer, offset, 0, staged.nbytes))
        iree.copy(self.hal, copies)

    def _stage(self, kinds: Sequence[Kind]) -> list[tuple[int, Array]]:
        """An array of each shape and dtype in memory that both sides reach, and its offset there."""
        sizes = [-(-count_bytes(*kind) // _ALIGNMENT) * _ALIGNMENT for kind in kinds]
        if len(self._staged) <= sum(sizes):
            # Pinning memory takes milliseconds, so there is room to grow.
            self._staging, self._staged = iree.allocate_staging(self.hal, sum(sizes) * 3 // 2 + _ALIGNMENT)
        offset, places = 0, []
        for (shape, dtype), size in zip(kinds, sizes, strict=True):
            places.append((offset, np.ndarray(shape, dtype, self._staged, offset)))
            offset += size
        return places
