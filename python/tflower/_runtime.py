"""Runs a compiled program on IREE's runtime."""

import contextlib
import functools
import os
import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ._devices import Device, keep_forever, summarize_status
from ._errors import InputError, UnsupportedError
from ._files import ALIGNMENT
from ._formulas import fill_in
from ._interface import Array, TensorInfo
from ._iree_runtime import rt
from ._scheduling import without_preempting

_MAX_THREADS = 64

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


def resolve_threads(threads: int | None) -> int:
    if threads is None:
        return min(len(os.sched_getaffinity(0)), _MAX_THREADS)
    if isinstance(threads, bool) or not isinstance(threads, int | np.integer) or threads < 1:
        raise InputError(f"threads has to be a positive integer or None, not {threads!r}")
    return min(int(threads), _MAX_THREADS)


@functools.cache
def _get_vm() -> Any:
    return rt.VmInstance()


def load_program(program: bytes | memoryview) -> Any:
    """Raises ValueError or RuntimeError unless IREE's verifier accepts the program."""
    if np.frombuffer(program, np.uint8).ctypes.data % ALIGNMENT == 0:
        return rt.VmModule.wrap_buffer(_get_vm(), program)
    return rt.VmModule.copy_buffer(_get_vm(), program)


class Session:
    """A program on a device, with its buffers. One call may use it at a time."""

    def __init__(self, program: Any, open_device: Callable[[], Device]) -> None:
        self._context: Any = None
        try:
            self._device = open_device()
            self._device.program = program
            self._context = rt.VmContext(
                _get_vm(), [rt.create_hal_module(_get_vm(), self._device.hal), program]
            )
        except (RuntimeError, ValueError, IndexError, MemoryError) as error:
            raise UnsupportedError(
                f"the device cannot load the model: {summarize_status(str(error))}"
            ) from None
        self._shapes: list[tuple[int, ...]] = []

    def __del__(self) -> None:
        if self._context and self._device.is_inherited:
            keep_forever(self._context)
        self._context = None

    @property
    def is_usable(self) -> bool:
        """A forked process lacks the workers of its parent's device."""
        return not (self._device.has_workers and self._device.is_inherited)

    def call(
        self, function: Any, inputs: Sequence[Array], outputs: Sequence[TensorInfo], may_share: bool
    ) -> list[Array]:
        """Unless `may_share`, the outputs are copies: one of them might be a variable."""
        shapes = [array.shape for array in inputs]
        if shapes != self._shapes:
            # The cache only reuses a buffer at exactly its size.
            self._device.hal.allocator.trim()
            self._shapes = shapes

        arguments = rt.VmVariantList(len(inputs))
        results = rt.VmVariantList(len(outputs))
        try:
            for array in inputs:
                arguments.push_ref(self._upload(array))
            with without_preempting() if self._device.has_workers else contextlib.nullcontext():
                self._context.invoke(function, arguments, results)
        except (RuntimeError, ValueError, IndexError, MemoryError) as error:
            raise _explain(str(error), shapes) from None

        arrays: list[Array] = []
        for position, info in enumerate(outputs):
            view = results.get_as_object(position, rt.HalBufferView)
            if 0 in view.shape:
                arrays.append(np.empty(view.shape, info.dtype))
            else:
                arrays.append(self._device.download(view, info, arrays, may_share))
        return arrays

    def _upload(self, array: Array) -> Any:
        return self._device.hal.allocator.allocate_buffer_copy(
            rt.MemoryType.DEVICE_LOCAL,
            rt.BufferUsage.DEFAULT,
            self._device.hal,
            array,
            _ELEMENT_TYPES[array.dtype],
        )


def _explain(status: str, shapes: Sequence[Sequence[int]]) -> Exception:
    """Turns IREE's status, with its source file and stack trace, into the user's error."""
    check = re.search(r"FAILED_PRECONDITION; (.*?)(; \n|; while invoking|[; ]*$)", status, re.DOTALL)
    if check:
        return InputError(fill_in(check[1], shapes))
    if "RESOURCE_EXHAUSTED" in status:
        return InputError("there is not enough memory")
    return UnsupportedError(f"IREE's runtime failed: {summarize_status(status)}")
