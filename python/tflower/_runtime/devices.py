"""The devices that programs run on, and how arrays get to them and back."""

import ctypes
import functools
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from .._errors import UnsupportedError
from .._interface import Array
from . import iree_adapter as iree
from .cpu import Cpu

TARGETS = ("llvm-cpu", "vulkan", "cuda")

# A GPU's program has this function. It takes the device's buffer range, drops the buffers that the program
# has kept, and lets it write over its last results.
PREPARE_GPU = "tflower.prepare_gpu"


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
    """IREE's device, `hal`. Even one without workers has a thread. A thread enters a GPU to use it."""

    has_workers = True
    # The threads that the program is to run itself, in the place of IREE's workers. 0 leaves it to those.
    team_size = 0
    is_gpu = False
    # The most bytes that a kernel can reach in one buffer, or 0 for any number.
    buffer_range = 0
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

    def __enter__(self) -> None:
        pass

    def __exit__(self, *error: object) -> None:
        pass

    def __del__(self) -> None:
        if self.is_inherited:
            keep_forever(*self._get_held())
        with self:
            self._release()

    def _get_held(self) -> tuple[object, ...]:
        return self.hal, self.program, self._arguments

    def _release(self) -> None:
        self._arguments, self._memory = None, ()
        self.hal = None

    def upload(self, arrays: Sequence[Array]) -> Any:
        """Copies the arguments of a call to the device."""
        return iree.upload(self.hal, arrays)

    def download(self, views: Sequence[Any], dtypes: Sequence[np.dtype[Any]]) -> list[Array]:
        """Copies of the results, since an array over IREE's memory would keep the whole device alive."""
        return iree.read(views, dtypes)

    def keep(self, views: Sequence[Any], dtypes: Sequence[np.dtype[Any]]) -> list[Any]:
        """The results, where they are."""
        return self.download(views, dtypes)

    def forget_sizes(self) -> None:
        """Frees what is kept for inputs of the last call's shapes."""

    def drop_inputs(self) -> None:
        """Keeps the next call's inputs out of the buffers of the last one's."""
        self._arguments, self._memory = None, ()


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
        self.drop_inputs()
        # The cache only reuses a buffer at exactly its size.
        self.hal.allocator.trim()


def open_for_team(threads: int) -> Device:
    return _Host(threads, has_team=True)


def find_device(target: str, requirements: Mapping[str, Any], threads: int) -> Callable[[], Device]:
    """Returns what opens a fitting device, or else raises UnsupportedError with the reason alone."""
    if target == "llvm-cpu":
        if requirements and (reason := Cpu.from_json(requirements).why_not_this_machine()):
            raise UnsupportedError(reason)
        return functools.partial(_Host, threads)
    from .gpu.choice import find_gpu

    return find_gpu(target, requirements)


@functools.cache
def _get_cpu_driver(threads: int, process: int) -> Any:
    """Models share a pool of workers. A forked process has lost its parent's, and makes its own."""
    return iree.create_cpu_driver(threads)
