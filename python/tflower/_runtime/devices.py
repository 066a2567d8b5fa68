"""The devices that programs run on, and how arrays get to them and back."""

import ctypes
import functools
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from .._errors import UnsupportedError
from .._interface import Array
from . import iree_adapter as iree
from .cpu import Cpu

TARGETS = ("llvm-cpu", "vulkan", "cuda")

_REMEDIES = {"cuda": "it needs an NVIDIA GPU and its driver", "vulkan": "it needs a driver for Vulkan 1.3"}


def parse_target_names(text: object) -> list[str]:
    names = [name.strip().lower() for name in text.split(",")] if isinstance(text, str) else [repr(text)]
    for name in names:
        if name not in TARGETS:
            raise UnsupportedError(f"unknown target {name!r}; the targets are {', '.join(TARGETS)}")
    return list(dict.fromkeys(names))


def keep_forever(*objects: object) -> None:
    """For what a forked process has from its parent: freeing it would wait for threads that it lacks."""
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(objects))


class Device:
    """IREE's device, `hal`. Even one without workers has a thread."""

    has_workers = True
    # The threads that the program is to run itself, in the place of IREE's workers. 0 leaves it to those.
    team_size = 0
    # What copies a result to where the host can read it, if it is not there.
    stage: Callable[[Any], Any] | None = None
    # The last call's arguments and their memory, if the next can use them again.
    _arguments: Any = None
    _memory: Sequence[Array] = ()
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
            keep_forever(self.hal, self.program, self._arguments)
        self._arguments, self._memory, self.stage = None, (), None
        self.hal = None

    def upload(self, arrays: Sequence[Array]) -> Any:
        """Copies the arguments of a call to the device."""
        return iree.upload(self.hal, arrays)

    def forget_sizes(self) -> None:
        """Frees what is kept for inputs of the last call's shapes."""
        # The cache only reuses a buffer at exactly its size.
        self.hal.allocator.trim()


class _Host(Device):
    def __init__(self, threads: int, has_team: bool = False) -> None:
        self.has_workers = threads > 1
        self.team_size = threads if has_team else 0
        driver = _get_cpu_driver(1 if has_team else threads, os.getpid())
        # Fresh pages cost more than most layers do, so buffers are kept between calls.
        super().__init__(driver.create_default_device(allocators=["caching"]))

    def upload(self, arrays: Sequence[Array]) -> Any:
        if self._arguments is None:
            arguments = super().upload(arrays)
            if all(array.size for array in arrays):
                self._memory = iree.map_arguments(arguments, arrays)
                self._arguments = arguments
            return arguments
        for position, memory in enumerate(self._memory):
            memory[...] = arrays[position]
        return self._arguments

    def forget_sizes(self) -> None:
        self._arguments, self._memory = None, ()
        super().forget_sizes()


def open_for_team(threads: int) -> Device:
    return _Host(threads, has_team=True)


class _Gpu(Device):
    def __init__(self, target: str, identifier: int) -> None:
        super().__init__(_get_gpu_driver(target).create_device(identifier))
        self.stage = functools.partial(iree.stage, self.hal)


def find_device(target: str, requirements: Mapping[str, Any], threads: int) -> Callable[[], Device]:
    """Returns what opens a fitting device, or else raises UnsupportedError with the reason alone."""
    if target == "llvm-cpu":
        if requirements and (reason := Cpu.from_json(requirements).why_not_this_machine()):
            raise UnsupportedError(reason)
        return functools.partial(_Host, threads)
    return functools.partial(_Gpu, target, choose_gpu(target, requirements).identifier)


def choose_gpu(target: str, requirements: Mapping[str, Any]) -> iree.GpuInfo:
    try:
        gpus = iree.list_gpus(_get_gpu_driver(target))
    except iree.ERRORS as error:
        raise UnsupportedError(f"{_REMEDIES[target]} ({iree.Status(error).summary})") from None
    if not gpus:
        raise UnsupportedError(f"{_REMEDIES[target]} (no device was found)")
    lacks = []
    for gpu in sorted(gpus, key=lambda gpu: gpu.is_software):
        lack = _find_lack(requirements, gpu)
        if lack is None:
            return gpu
        lacks.append(f"{gpu.name} {lack}")
    raise UnsupportedError("; ".join(lacks))


def _find_lack(requirements: Mapping[str, Any], gpu: iree.GpuInfo) -> str | None:
    if missing := [name for name in requirements.get("features", ()) if name in gpu.missing_features]:
        return f"lacks {', '.join(missing)}"
    # The code would run, and give wrong numbers.
    sizes = requirements.get("subgroup_sizes", ())
    if gpu.subgroup_sizes and not all(size in gpu.subgroup_sizes for size in sizes):
        return f"lacks the subgroups of {requirements['architecture']}; compile without a GPU architecture"
    return None


@functools.cache
def _get_cpu_driver(threads: int, process: int) -> Any:
    """Models share a pool of workers. A forked process has lost its parent's, and makes its own."""
    return iree.create_cpu_driver(threads)


@functools.cache
def _get_gpu_driver(target: str) -> Any:
    return iree.create_gpu_driver(target)
