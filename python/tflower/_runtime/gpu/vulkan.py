"""What IREE's driver does not tell about Vulkan devices, from Vulkan's own loader."""

import ctypes
import functools
import struct
from typing import NamedTuple

# The places in VkPhysicalDeviceFeatures.
_FEATURES = {"shaderFloat64": 39, "shaderInt64": 40, "shaderInt16": 41}
# The offsets in VkPhysicalDeviceProperties.
_NAME, _STORAGE_BUFFER_RANGE = 20, 324
# Shaders hold an offset in bytes as an int32.
_MAX_RANGE = 2**31 - 1


class Abilities(NamedTuple):
    missing_features: frozenset[str]
    buffer_range: int


@functools.cache
def describe_devices() -> dict[str, Abilities]:
    """By the devices' names."""
    loader, instance = ctypes.CDLL("libvulkan.so.1"), ctypes.c_void_p()
    if status := loader.vkCreateInstance(struct.pack("<I60x", 1), None, ctypes.byref(instance)):
        raise OSError(f"vkCreateInstance gave {status}")
    handles = (ctypes.c_void_p * 64)()
    count = ctypes.c_uint32(len(handles))
    loader.vkEnumeratePhysicalDevices(instance, ctypes.byref(count), handles)
    devices = {}
    for handle in map(ctypes.c_void_p, handles[: count.value]):
        features, properties = (ctypes.c_uint32 * 55)(), ctypes.create_string_buffer(1024)
        loader.vkGetPhysicalDeviceFeatures(handle, features)
        loader.vkGetPhysicalDeviceProperties(handle, properties)
        (limit,) = struct.unpack_from("<I", properties, _STORAGE_BUFFER_RANGE)
        missing = frozenset(name for name, place in _FEATURES.items() if not features[place])
        devices[properties.raw[_NAME:].partition(b"\0")[0].decode()] = Abilities(
            missing, min(limit, _MAX_RANGE)
        )
    loader.vkDestroyInstance(instance, None)
    return devices
