"""Runs a compiled program on IREE's runtime."""

import functools
import os
import re
import traceback
from collections.abc import Callable, Sequence
from importlib.metadata import version
from typing import Any

import numpy as np

from ._devices import Device, keep_forever, summarize_status
from ._errors import InputError, UnsupportedError
from ._files import ALIGNMENT
from ._formulas import fill_in
from ._interface import Array, TensorInfo
from ._iree_runtime import rt
from ._polling import Poller

_MAX_THREADS = 64

_IREE_ERRORS = (RuntimeError, ValueError, IndexError, MemoryError)
# The message of a check, within IREE's status with its source file and stack trace.
_FAILED_CHECK = re.compile(r"FAILED_PRECONDITION; (.*?)(; \n|; while invoking|[; ]*$)", re.DOTALL)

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
def get_runtime_version() -> str:
    return version("iree-base-runtime")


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

    def __init__(self, program: Any, open_device: Callable[[], Device], has_loops: bool = False) -> None:
        self._context: Any = None
        self._poller = Poller()
        try:
            self._device = open_device()
            self._device.program = program
            modules = [rt.create_hal_module(_get_vm(), self._device.hal)]
            modules += [self._poller.create_module()] if has_loops else []
            self._context = rt.VmContext(_get_vm(), [*modules, program])
        except _IREE_ERRORS as error:
            if _is_from_signal_handler(error):
                raise
            raise UnsupportedError(
                f"the device cannot load the model: {summarize_status(str(error))}"
            ) from None
        self._shapes: list[tuple[int, ...]] = []
        self._is_running = False
        self._has_failed = False

    def __del__(self) -> None:
        if self._context and self._device.is_inherited:
            keep_forever(self._context)
        self._context = None

    @property
    def fault(self) -> str | None:
        """What has made the session unusable, if anything has."""
        # A forked process lacks the workers of its parent's device, and the thread that was calling.
        if (self._device.has_workers or self._is_running) and self._device.is_inherited:
            return "a fork"
        is_unfinished = self._is_running or self._has_failed or self._poller.raised is not None
        return "a call that did not finish" if is_unfinished else None

    def call(self, function: Any, inputs: Sequence[Array], outputs: Sequence[TensorInfo]) -> list[Array]:
        shapes = [array.shape for array in inputs]
        if shapes != self._shapes:
            # The cache only reuses a buffer at exactly its size.
            self._device.hal.allocator.trim()
            self._shapes = shapes

        arguments = rt.VmVariantList(len(inputs))
        results = rt.VmVariantList(len(outputs))
        has_started = False
        try:
            for array in inputs:
                arguments.push_ref(self._upload(array))
            self._poller.start_call()
            has_started = self._is_running = True
            self._context.invoke(function, arguments, results)
            return [self._download(results, position, info) for position, info in enumerate(outputs)]
        except _IREE_ERRORS as error:
            if self._poller.raised is not None:
                raise self._poller.raised from None
            if _is_from_signal_handler(error):
                raise
            if check := _FAILED_CHECK.search(str(error)):
                raise InputError(fill_in(check[1], shapes)) from None
            lacks_memory = isinstance(error, MemoryError) or "RESOURCE_EXHAUSTED" in str(error)
            self._has_failed = has_started or not lacks_memory
            if lacks_memory:
                raise InputError("there is not enough memory") from None
            raise UnsupportedError(f"IREE's runtime failed: {summarize_status(str(error))}") from None
        finally:
            self._is_running = False

    def _upload(self, array: Array) -> Any:
        return self._device.hal.allocator.allocate_buffer_copy(
            rt.MemoryType.DEVICE_LOCAL,
            rt.BufferUsage.DEFAULT,
            self._device.hal,
            array,
            _ELEMENT_TYPES[array.dtype],
        )

    def _download(self, results: Any, position: int, info: TensorInfo) -> Array:
        view = results.get_as_object(position, rt.HalBufferView)
        return (
            np.empty(view.shape, info.dtype) if 0 in view.shape else self._device.download(view, info.dtype)
        )


def _is_from_signal_handler(error: BaseException) -> bool:
    """A handler runs inside our code, and may raise the same classes as IREE."""
    *_, (frame, _) = traceback.walk_tb(error.__traceback__)
    return bool(frame.f_globals.get("__package__") != __package__)
