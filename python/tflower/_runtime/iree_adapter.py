"""All that TFLower relies on and IREE does not promise: its native module, and the text of its statuses.

The package `iree.runtime` around that module takes over a second to import.
"""

import atexit
import functools
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from iree._runtime.libs import _runtime as rt
from iree._runtime_libs.version import VERSION

from .._interface import Array
from .._system.files import ALIGNMENT
from .._system.process import ProcessLock

# IREE raises a status as one of these.
ERRORS = (RuntimeError, ValueError, IndexError, MemoryError)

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

_flag_lock = ProcessLock()
# What a daemon thread holds is never freed, which is no leak to report.
atexit.register(rt.disable_leak_checker)


class Status:
    """What an error of IREE's says."""

    def __init__(self, error: BaseException) -> None:
        text = str(error)
        # The text starts with a source file, and ends with a stack trace.
        self.summary = re.sub(r"^.*?\.c+:\d+: ", "", text.partition("\n")[0]).rstrip("; ")
        check = re.search(r"FAILED_PRECONDITION; (.*?)(; \n|; while invoking|[; ]*$)", text, re.DOTALL)
        self.failed_check = check[1] if check else None
        mismatch = re.search(r"[^;]*(version|signature) mismatch[^;]*(;[^;\n]*)?", text)
        self.version_mismatch = mismatch[0].strip() if mismatch else None
        self.lacks_memory = isinstance(error, MemoryError) or "RESOURCE_EXHAUSTED" in text


def get_version() -> str:
    """Its major and minor number. Asking the package's metadata would take longer than loading a model."""
    return ".".join(VERSION.split(".")[:2])


@functools.cache
def _get_vm() -> Any:
    return rt.VmInstance()


def load_program(program: bytes | memoryview) -> Any:
    """Raises ValueError or RuntimeError unless IREE's verifier accepts the program."""
    if np.frombuffer(program, np.uint8).ctypes.data % ALIGNMENT == 0:
        return rt.VmModule.wrap_buffer(_get_vm(), program)
    return rt.VmModule.copy_buffer(_get_vm(), program)


def create_cpu_driver(threads: int) -> Any:
    if threads == 1:
        return rt.create_hal_driver("local-sync")
    # IREE takes the number of workers from a global flag.
    with _flag_lock.get():
        rt.parse_flags(f"--task_topology_group_count={threads}")
        return rt.create_hal_driver("local-task")


def create_gpu_driver(target: str) -> Any:
    return rt.create_hal_driver(target)


@dataclass(frozen=True)
class GpuInfo:
    identifier: int
    name: str
    is_software: bool
    # The rest is known only for Vulkan.
    missing_features: frozenset[str]
    subgroup_sizes: range | None

    @classmethod
    def parse(cls, identifier: int, name: str, text: str) -> "GpuInfo":
        """`text` is what IREE's driver prints about the device."""
        limits = re.search(r"minSubgroupSize=(\d+) maxSubgroupSize=(\d+)", text)
        sizes = range(int(limits[1]), int(limits[2]) + 1) if limits else None
        if own := re.search(r"^name: (.*)", text, re.MULTILINE):
            name = own[1]
        return cls(identifier, name, "type: cpu" in text, frozenset(re.findall(r"(\w+)=no", text)), sizes)


def list_gpus(driver: Any) -> list[GpuInfo]:
    return [
        GpuInfo.parse(device["device_id"], device["name"], driver.dump_device_info(device["device_id"]))
        for device in driver.query_available_devices()
    ]


def create_context(device: Any, program: Any, poll: Callable[[Any], int] | None) -> Any:
    """`poll` answers the program's import `tflower.poll`."""
    modules = [rt.create_hal_module(_get_vm(), device)]
    if poll:
        interface = rt.PyModuleInterface("tflower", id)
        interface.export("poll", "0v_i", poll)
        modules.append(interface.create())
    return rt.VmContext(_get_vm(), [*modules, program])


def upload(device: Any, arrays: Sequence[Array]) -> Any:
    """Copies the arguments of a call to the device."""
    arguments = rt.VmVariantList(len(arrays))
    for array in arrays:
        arguments.push_ref(
            device.allocator.allocate_buffer_copy(
                rt.MemoryType.DEVICE_LOCAL, rt.BufferUsage.DEFAULT, device, array, _ELEMENT_TYPES[array.dtype]
            )
        )
    return arguments


def map_arguments(arguments: Any, arrays: Sequence[Array]) -> list[Array]:
    """The memory to which `upload` has copied `arrays`, on a CPU."""
    return [
        arguments.get_as_object(position, rt.HalBufferView).map().asarray(array.shape, array.dtype)
        for position, array in enumerate(arrays)
    ]


def invoke(context: Any, function: Any, arguments: Any, count: int) -> list[Any]:
    """Returns IREE's views of the `count` results."""
    results = rt.VmVariantList(count)
    context.invoke(function, arguments, results)
    return [results.get_as_object(position, rt.HalBufferView) for position in range(count)]


def read(views: Sequence[Any], dtypes: Sequence[np.dtype[Any]]) -> list[Array]:
    """Copies of results on a CPU."""
    arrays = []
    for position, view in enumerate(views):
        shape, dtype = view.shape, dtypes[position]
        arrays.append(np.empty(shape, dtype) if 0 in shape else np.ndarray(shape, dtype, view.map()).copy())
    return arrays


def tell(context: Any, function: Any, integers: Sequence[int]) -> None:
    """Calls a function that takes scalars, and has no result."""
    arguments = rt.VmVariantList(len(integers))
    for integer in integers:
        arguments.push_int(integer)
    invoke(context, function, arguments, 0)


def make_arguments(buffers: Sequence[Any], arrays: Sequence[Any]) -> Any:
    """The arguments of a call, from buffers that hold what has the shapes and dtypes of `arrays`."""
    arguments = rt.VmVariantList(len(buffers))
    for buffer, array in zip(buffers, arrays, strict=True):
        arguments.push_ref(rt.HalBufferView(buffer, array.shape, _ELEMENT_TYPES[array.dtype]))
    return arguments


def share(
    device: Any, buffer: Any, shape: Sequence[int], dtype: np.dtype[Any], place: Sequence[int]
) -> object:
    """A DLPack capsule. `place` is DLPack's kind and number of the device."""
    element_type = _ELEMENT_TYPES[dtype]
    if dtype.kind in "iu":
        element_type = getattr(
            rt.HalElementType, f"{'S' if dtype.kind == 'i' else 'U'}INT_{8 * dtype.itemsize}"
        )
    return device.create_dlpack_capsule(rt.HalBufferView(buffer, shape, element_type), *place)


def allocate_staging(device: Any, size: int) -> tuple[Any, Array]:
    """A buffer of the host's that a GPU reaches, and its bytes. Uncached, it would be very slow to read."""
    buffer = device.allocator.allocate_buffer(
        rt.MemoryType.HOST_LOCAL | rt.MemoryType.HOST_CACHED | rt.MemoryType.DEVICE_VISIBLE,
        rt.BufferUsage.TRANSFER | rt.BufferUsage.MAPPING,
        size,
    )
    return buffer, buffer.map().asarray([size], np.dtype("uint8"))


class Copy(NamedTuple):
    source: Any
    target: Any
    source_offset: int
    target_offset: int
    size: int


def allocate(device: Any, size: int) -> Any:
    return device.allocator.allocate_buffer(rt.MemoryType.DEVICE_LOCAL, rt.BufferUsage.DEFAULT, size)


def copy(device: Any, copies: Sequence[Copy]) -> None:
    if not any(each.size for each in copies):
        return
    commands, done = rt.HalCommandBuffer(device), device.create_semaphore(0)
    for each in copies:
        if each.size:
            commands.copy(*each)
    commands.end()
    device.queue_execute(commands, [], [(done, 1)])
    done.wait(1)
