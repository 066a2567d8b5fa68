"""What Vulkan code is compiled for, and which features it uses."""

import re
import struct

# Any Vulkan 1.3 device. IREE's own default emulates every type but the 32-bit ones, and gets some wrong. A
# shader asks only for the types that it uses.
COMMON_DEVICE = (
    '#hal.device.target<"vulkan", [#hal.executable.target<"vulkan-spirv", "vulkan-spirv-fb", '
    '{iree_codegen.target_info = #iree_gpu.target<arch = "common", features = "spirv:v1.6,cap:Shader", '
    "wgp = <compute = fp64|fp32|fp16|int64|int32|int16|int8, storage = b64|b32|b16|b8, subgroup = none, "
    "subgroup_size_choices = [64], max_workgroup_sizes = [128, 128, 64], "
    "max_thread_count_per_workgroup = 128, max_workgroup_memory_bytes = 16384, "
    "max_workgroup_counts = [65535, 65535, 65535]>>}>]> : !hal.device"
)

# SPIR-V's capabilities, and the device features behind them.
_FEATURE_NAMES = {
    9: "shaderFloat16",
    10: "shaderFloat64",
    11: "shaderInt64",
    22: "shaderInt16",
    39: "shaderInt8",
    4433: "storageBuffer16BitAccess",
    4448: "storageBuffer8BitAccess",
    6019: "shaderIntegerDotProduct",
    6022: "cooperativeMatrix",
}
# The magic number, the rest of the header, and the OpCapability instructions. IREE cannot list them.
_SHADER_START = re.compile(rb"\x03\x02\x23\x07.{16}((?:\x11\0\x02\0.{4})+)", re.DOTALL)


def find_features(program: bytes) -> list[str]:
    used = {
        number for found in _SHADER_START.findall(program) for _, number in struct.iter_unpack("<II", found)
    }
    return sorted(name for number, name in _FEATURE_NAMES.items() if number in used)
