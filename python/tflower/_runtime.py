"""Runs a compiled program on IREE's runtime."""

import functools
import os
import re
import threading
from collections.abc import Sequence
from typing import Any

import iree.runtime as rt
import numpy as np
from iree.runtime._binding import create_hal_driver

from ._errors import InputError, UnsupportedError
from ._formulas import fill_in
from ._interface import Array, TensorInfo

_MAX_THREADS = 64
# Below this, copying an output is quicker than keeping IREE's buffer alive.
_MIN_SHARED_BYTES = 1 << 15

_ELEMENT_TYPES = {
    np.dtype(name): getattr(rt.HalElementType, element_type)
    for names, element_type in [
        ("bool", "BOOL_8"),
        ("int8 uint8", "INT_8"),
        ("int16 uint16", "INT_16"),
        ("int32 uint32", "INT_32"),
        ("int64 uint64", "INT_64"),
        ("float16", "FLOAT_16"),
        ("float32", "FLOAT_32"),
        ("float64", "FLOAT_64"),
        ("complex64", "COMPLEX_64"),
    ]
    for name in names.split()
}

_driver_lock = threading.Lock()


def resolve_threads(threads: int | None) -> int:
    if threads is None:
        return min(len(os.sched_getaffinity(0)), _MAX_THREADS)
    if isinstance(threads, bool) or not isinstance(threads, int | np.integer) or threads < 1:
        raise InputError(f"threads has to be a positive integer or None, not {threads!r}")
    return min(int(threads), _MAX_THREADS)


@functools.cache
def _get_vm() -> Any:
    return rt.VmInstance()


@functools.cache
def _get_driver(threads: int, process: int) -> Any:
    """Models share a pool of workers. A forked process has lost its parent's, and makes its own."""
    if threads == 1:
        return create_hal_driver("local-sync")
    # IREE takes the number of workers from a global flag.
    with _driver_lock:
        rt.flags.parse_flags(f"--task_topology_group_count={threads}")
        return create_hal_driver("local-task")


def load_program(program: memoryview) -> Any:
    """Raises ValueError or RuntimeError unless IREE's verifier accepts the program."""
    return rt.VmModule.copy_buffer(_get_vm(), program)


class _SharedOutput:
    """Lends NumPy the memory of an output, and keeps the allocator alive for as long."""

    def __init__(self, mapped: Array, device: Any) -> None:
        self.__array_interface__ = mapped.__array_interface__
        self._mapped: Array | None = mapped
        self._device = device

    def __del__(self) -> None:
        # The buffer goes back to the device's allocator, so it has to go first.
        self._mapped = None


class Session:
    """A program on a device, with its buffers. One call may use it at a time."""

    def __init__(self, program: Any, threads: int) -> None:
        # Fresh pages cost more than most layers do, so buffers are kept between calls.
        self._device = _get_driver(threads, os.getpid()).create_default_device(allocators=["caching"])
        self._context = rt.VmContext(_get_vm(), [rt.create_hal_module(_get_vm(), self._device), program])
        self._shapes: list[tuple[int, ...]] = []

    def __del__(self) -> None:
        self._context = None

    def call(self, function: Any, inputs: Sequence[Array], outputs: Sequence[TensorInfo]) -> list[Array]:
        shapes = [array.shape for array in inputs]
        if shapes != self._shapes:
            # The cache only reuses a buffer at exactly its size.
            self._device.allocator.trim()
            self._shapes = shapes

        arguments = rt.VmVariantList(len(inputs))
        results = rt.VmVariantList(len(outputs))
        try:
            for array in inputs:
                arguments.push_ref(self._upload(array))
            self._context.invoke(function, arguments, results)
        except (RuntimeError, ValueError, IndexError, MemoryError) as error:
            raise _explain(str(error), shapes) from None

        arrays: list[Array] = []
        for position, info in enumerate(outputs):
            arrays.append(self._download(results.get_as_object(position, rt.HalBufferView), info, arrays))
        return arrays

    def _upload(self, array: Array) -> Any:
        return self._device.allocator.allocate_buffer_copy(
            rt.MemoryType.DEVICE_LOCAL,
            rt.BufferUsage.DEFAULT,
            self._device,
            array,
            _ELEMENT_TYPES[array.dtype],
        )

    def _download(self, view: Any, info: TensorInfo, earlier: Sequence[Array]) -> Array:
        if 0 in view.shape:
            return np.empty(view.shape, info.dtype)
        mapped: Array = view.map().asarray(view.shape, info.dtype)
        # A model may return one tensor twice, or a constant.
        if (
            mapped.nbytes < _MIN_SHARED_BYTES
            or None not in info.shape
            or any(np.may_share_memory(mapped, other) for other in earlier)
        ):
            return mapped.copy()
        return np.asarray(_SharedOutput(mapped, self._device))


def _explain(status: str, shapes: Sequence[Sequence[int]]) -> Exception:
    """Turns IREE's status, with its source file and stack trace, into the user's error."""
    check = re.search(r"FAILED_PRECONDITION; (.*?)(; \n|; while invoking|[; ]*$)", status, re.DOTALL)
    if check:
        return InputError(fill_in(check[1], shapes))
    if "RESOURCE_EXHAUSTED" in status:
        return InputError("there is not enough memory")
    return UnsupportedError(f"IREE's runtime failed: {status.splitlines()[0]}")
