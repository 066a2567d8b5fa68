"""Finds the GPU that a program runs on."""

import functools
from collections.abc import Callable, Mapping
from typing import Any

from ..._errors import UnsupportedError
from .. import iree_adapter as iree
from . import cuda, vulkan
from .transfers import Gpu

_REMEDIES = {"cuda": "it needs an NVIDIA GPU and its driver", "vulkan": "it needs a driver for Vulkan 1.3"}


def find_gpu(target: str, requirements: Mapping[str, Any]) -> Callable[[], Gpu]:
    gpu = choose_gpu(target, requirements)
    if target == "cuda":
        return functools.partial(cuda.CudaGpu, _get_driver(target), gpu.identifier)
    buffer_range = vulkan.describe_devices()[gpu.name].buffer_range
    return lambda: Gpu(_get_driver(target).create_device(gpu.identifier), buffer_range)


def choose_gpu(target: str, requirements: Mapping[str, Any]) -> iree.GpuInfo:
    try:
        gpus = iree.list_gpus(_get_driver(target))
        abilities = vulkan.describe_devices() if gpus and target == "vulkan" else {}
    except (*iree.ERRORS, OSError) as error:
        raise UnsupportedError(f"{_REMEDIES[target]} ({iree.Status(error).summary})") from None
    if not gpus:
        raise UnsupportedError(f"{_REMEDIES[target]} (no device was found)")
    lacks = []
    for gpu in sorted(gpus, key=lambda gpu: gpu.is_software):
        missing = gpu.missing_features | (abilities[gpu.name].missing_features if abilities else set())
        lack = _find_lack(requirements, missing, gpu.subgroup_sizes)
        if lack is None:
            return gpu
        lacks.append(f"{gpu.name} {lack}")
    raise UnsupportedError("; ".join(lacks))


def _find_lack(
    requirements: Mapping[str, Any], missing: frozenset[str], subgroups: range | None
) -> str | None:
    if names := [name for name in requirements.get("features", ()) if name in missing]:
        return f"lacks {', '.join(names)}"
    # The code would run, and give wrong numbers.
    if subgroups and not all(size in subgroups for size in requirements.get("subgroup_sizes", ())):
        return f"lacks the subgroups of {requirements['architecture']}; compile without a GPU architecture"
    return None


@functools.cache
def _get_driver(target: str) -> Any:
    if target == "cuda":
        cuda.load_library()
    return iree.create_gpu_driver(target)
