"""The devices that programs run on, and how arrays get to them and back."""

import abc
import atexit
import ctypes
import functools
import os
import re
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from . import _vulkan
from ._cpu import Cpu
from ._errors import UnsupportedError
from ._interface import Array
from ._iree_runtime import rt
from ._process import ProcessLock

_REMEDIES = {"cuda": "it needs an NVIDIA GPU and its driver", "vulkan": "it needs a driver for Vulkan 1.3"}

_driver_lock = ProcessLock()
# What a daemon thread holds is never freed, which is no leak to report.
atexit.register(rt.disable_leak_checker)


def keep_forever(*objects: object) -> None:
    """For what a forked process has from its parent: freeing it would wait for threads that it lacks."""
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(objects))


class Device(abc.ABC):
    """IREE's device, `hal`. Even one without workers has a thread."""

    has_workers = True
    # None if opening the device has failed.
    _process: int | None = None

    def __init__(self, hal: Any) -> None:
        self.hal = hal
        # The program has to outlive `hal`. A worker thread that freed it would wait for the GIL, whose holder
        # waits for that thread to close the device.
        self.program: Any = None
        self._process = os.getpid()

    @property
    def is_inherited(self) -> bool:
        return self._process not in (None, os.getpid())

    def __del__(self) -> None:
        if self.is_inherited:
            keep_forever(self.hal, self.program)
        self.hal = None

    @abc.abstractmethod
    def download(self, view: Any, dtype: np.dtype[Any]) -> Array:
        """A copy of an output that is not empty. IREE's own buffer would keep the whole device alive."""


class _Host(Device):
    def __init__(self, threads: int) -> None:
        self.has_workers = threads > 1
        # Fresh pages cost more than most layers do, so buffers are kept between calls.
        super().__init__(_get_cpu_driver(threads, os.getpid()).create_default_device(allocators=["caching"]))

    def download(self, view: Any, dtype: np.dtype[Any]) -> Array:
        return np.array(view.map().asarray(view.shape, dtype))


class _Gpu(Device):
    def __init__(self, target: str, identifier: int) -> None:
        super().__init__(_get_gpu_driver(target).create_device(identifier))

    def download(self, view: Any, dtype: np.dtype[Any]) -> Array:
        source = view.get_buffer()
        staging = self.hal.allocator.allocate_buffer(
            rt.MemoryType.HOST_LOCAL | rt.MemoryType.DEVICE_VISIBLE,
            rt.BufferUsage.TRANSFER_TARGET | rt.BufferUsage.MAPPING_SCOPED,
            source.byte_length(),
        )
        copied = self.hal.create_semaphore(0)
        self.hal.queue_copy(source, staging, [(copied, 0)], [(copied, 1)])
        rt.HalFence.create_at(copied, 1).wait()
        return np.array(staging.map().asarray(view.shape, dtype))


def find_device(target: str, requirements: Mapping[str, Any], threads: int) -> Callable[[], Device]:
    """Returns what opens a fitting device, or else raises UnsupportedError with the reason alone."""
    if target == "llvm-cpu":
        if requirements and (reason := Cpu.from_json(requirements).why_not_this_machine()):
            raise UnsupportedError(reason)
        return functools.partial(_Host, threads)

    try:
        driver = _get_gpu_driver(target)
        devices = driver.query_available_devices()
    except (RuntimeError, ValueError, IndexError) as error:
        raise UnsupportedError(f"{_REMEDIES[target]} ({summarize_status(str(error))})") from None
    if not devices:
        raise UnsupportedError(f"{_REMEDIES[target]} (no device was found)")
    lacks = []
    descriptions = [driver.dump_device_info(device["device_id"]) for device in devices]
    # A software driver comes last.
    for device, text in sorted(zip(devices, descriptions, strict=True), key=lambda x: "type: cpu" in x[1]):
        lack = _vulkan.find_lack(requirements, text) if target == "vulkan" else None
        if lack is None:
            return functools.partial(_Gpu, target, device["device_id"])
        lacks.append(f"{device['name']} {lack}")
    raise UnsupportedError("; ".join(lacks))


def summarize_status(status: str) -> str:
    """IREE's status without its source file and stack trace."""
    return re.sub(r"^.*?\.c+:\d+: ", "", status.partition("\n")[0]).rstrip("; ")


@functools.cache
def _get_cpu_driver(threads: int, process: int) -> Any:
    """Models share a pool of workers. A forked process has lost its parent's, and makes its own."""
    if threads == 1:
        return rt.create_hal_driver("local-sync")
    # IREE takes the number of workers from a global flag.
    with _driver_lock.get():
        rt.parse_flags(f"--task_topology_group_count={threads}")
        return rt.create_hal_driver("local-task")


@functools.cache
def _get_gpu_driver(target: str) -> Any:
    return rt.create_hal_driver(target)
