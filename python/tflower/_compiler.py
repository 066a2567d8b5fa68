"""Takes a model through the stages, and hands it to IREE."""

from collections.abc import Sequence

from . import _artifact
from ._errors import CompileError
from ._ir import Module, PassManager
from ._iree import run_compiler
from ._model import Model
from ._runtime import resolve_threads
from ._sources import import_model
from ._targets import Target

STAGES = ("tfl", "tosa", "linalg", "kernels")


def compile(
    source: object,
    target: str = "llvm-cpu",
    *,
    threads: int | None = None,
    iree_flags: Sequence[str] = (),
    kernels: bool = True,
) -> Model:
    """Compiles a model once, for every input size that it allows.

    Args:
        source: The path or bytes of a `.tflite` or `.mlir` file, or a module, which is left unchanged.
        target: Where the model will run.
        threads: How many threads a call uses; every core by default. It is not saved with the model.
        iree_flags: `--iree-…` options for IREE's compiler, such as `--iree-llvmcpu-target-cpu=znver4`.
        kernels: Whether to generate vector kernels for a CPU. Without them, IREE compiles plain Linalg.
    """
    threads = resolve_threads(threads)
    resolved = Target(target, iree_flags)
    module = import_model(source)
    lower(module, "kernels" if kernels else "linalg", resolved)
    if "func.func" not in module._native.operation_names():
        raise CompileError(f"cannot compile {module._name}: it has no function")
    program = run_compiler(module.to_bytecode(), resolved.flags, module._name)
    return Model(_artifact.pack(program, resolved.requirements), module._name, threads)


def lower(module: Module, stage: str, target: Target) -> None:
    """Lowers `module` to one of `STAGES`. A module that is already there stays as it is."""
    position = STAGES.index(stage)
    passes = ["tfl-to-tosa-pipeline", "tosa-to-linalg-pipeline"][:position]
    if stage == "kernels":
        passes += target.kernel_passes
    PassManager(f"builtin.module({','.join(passes)})").run(module)
