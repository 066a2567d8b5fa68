"""What IREE is told about the machine that a model is compiled for."""

import functools
import re
from collections.abc import Sequence

from ._cpu import Cpu
from ._errors import CompileError, UnsupportedError
from ._iree import run_compiler

TARGETS = ("llvm-cpu",)

# Right answers depend on these, so no flag of the user's replaces them.
_FIXED_FLAGS = ("--iree-opt-strip-assertions=false",)
_DEFAULT_FLAGS = (
    "--iree-input-demote-f64-to-f32=false",
    # What follows from constants is computed once, at load, so weights stay narrow in the file.
    "--iree-opt-const-eval=false",
    f"--iree-opt-const-expr-max-size-increase-threshold={2**30}",
)
_CPU_FLAGS = (
    "--iree-hal-target-device=local",
    "--iree-hal-local-target-device-backends=llvm-cpu",
    "--iree-llvmcpu-debug-symbols=false",
)
_CPU_CHOICES = {
    "--iree-llvmcpu-target-cpu",
    "--iree-llvmcpu-target-cpu-features",
    "--iree-llvmcpu-target-triple",
}


class Target:
    """A target and the user's flags, resolved into all that a compile needs to know."""

    def __init__(self, name: str, iree_flags: Sequence[str]) -> None:
        if name not in TARGETS:
            raise UnsupportedError(f"unknown target {name!r}; the targets are {', '.join(TARGETS)}")
        given = _check_flags(iree_flags)
        defaults = [*_DEFAULT_FLAGS, *_CPU_FLAGS]
        if not _names(given) & _CPU_CHOICES:
            defaults.append("--iree-llvmcpu-target-cpu=host")
        self.flags = _override(_override(defaults, given), _FIXED_FLAGS)

    @property
    def kernel_passes(self) -> list[str]:
        cpu = _ask_for_cpu(self.flags)
        options = {
            "vector-bits": cpu.vector_bits,
            "registers": cpu.registers,
            "fma": cpu.has_fma,
            "pmaddwd": cpu.has_pmaddwd,
            "dot": cpu.byte_product,
        }
        text = " ".join(f"{key}={value}".lower() for key, value in options.items())
        return [f"tflower-generate-kernels{{{text}}}"]

    @property
    def requirements(self) -> dict[str, object]:
        """What a machine needs to run the model, as a saved model records it."""
        return {"llvm-cpu": _ask_for_cpu(self.flags).to_json()}


def _check_flags(flags: Sequence[str]) -> tuple[str, ...]:
    checked = tuple(flags.split() if isinstance(flags, str) else flags)
    for flag in checked:
        if not isinstance(flag, str) or not flag.startswith("--iree-"):
            raise CompileError(f"{flag!r} is not an option for IREE; those have the form --iree-NAME[=VALUE]")
    return checked


def _names(flags: Sequence[str]) -> set[str]:
    return {flag.partition("=")[0] for flag in flags}


def _override(flags: Sequence[str], overrides: Sequence[str]) -> tuple[str, ...]:
    replaced = _names(overrides)
    return (*(flag for flag in flags if flag.partition("=")[0] not in replaced), *overrides)


@functools.cache
def _ask_for_cpu(flags: tuple[str, ...]) -> Cpu:
    """IREE knows best what its flags mean: an empty module comes back with the target spelled out."""
    text = run_compiler(b"module {}", [*flags, "--compile-to=preprocessing"], "with these flags").decode()
    triple = re.search(r'target_triple = "([^"]*)"', text)
    if not triple:
        raise CompileError("the --iree-… flags select no CPU; choose other devices with the target instead")
    features = re.search(r'cpu_features = "([^"]*)"', text)
    return Cpu.from_llvm(triple[1], features[1] if features else "")
