"""Takes a model through the stages, and hands it to IREE."""

from collections.abc import Sequence

from . import _artifact
from ._errors import CompileError
from ._ir import Module, PassManager
from ._iree import run_compiler
from ._model import Model
from ._progress import working_on
from ._runtime import resolve_threads
from ._shapes.layouts import LayoutSpec
from ._shapes.specs import ShapeSpec
from ._sources import import_model
from ._targets import Target

STAGES = ("tfl", "tosa", "linalg", "kernels")


def compile(
    source: object,
    target: str = "llvm-cpu",
    input_shapes: ShapeSpec | None = None,
    layout: LayoutSpec | None = None,
    threads: int | None = None,
    iree_flags: Sequence[str] = (),
    *,
    signature: str | None = None,
    kernels: bool = True,
) -> Model:
    """Compiles a model once, for every input size that it allows.

    Args:
        source: The path or bytes of a `.tflite` or `.mlir` file, a module, which is left unchanged, or
            a TensorFlow or Keras model, as an object or a path.
        target: Where the model will run.
        input_shapes: Fixes, frees or names input sizes: `"image:1x?x?x3"` or `{"image": [1, "h", None, 3]}`.
        layout: How the caller's arrays are laid out, such as `"NCHW"`. The input shapes follow it.
        threads: How many threads a call uses; every core by default. It is not saved with the model.
        iree_flags: `--iree-…` options for IREE's compiler, such as `--iree-llvmcpu-target-cpu=znver4`.
        signature: The only signature to compile.
        kernels: Whether to generate vector kernels for a CPU. Without them, IREE compiles plain Linalg.
    """
    threads = resolve_threads(threads)
    resolved = Target(target, iree_flags)
    module = import_model(source, input_shapes, layout, signature=signature)
    return Model(build(module, resolved, kernels), module._name, threads)


def build(module: Module, target: Target, kernels: bool) -> _artifact.Artifact:
    """Lowers `module` in place, and compiles it."""
    with working_on(f"compiling {module._name}"):
        lower(module, "kernels" if kernels else "linalg", target)
        if "func.func" not in module._native.operation_names():
            raise CompileError(f"cannot compile {module._name}: it has no function")
        program = run_compiler(module.to_bytecode(), target.flags, module._name)
        return _artifact.pack(program, target.requirements)


def lower(module: Module, stage: str, target: Target) -> None:
    """Lowers `module` to one of `STAGES`. A module that is already there stays as it is."""
    position = STAGES.index(stage)
    passes = ["tfl-to-tosa-pipeline", "tosa-to-linalg-pipeline"][:position]
    if stage == "kernels":
        passes += target.kernel_passes
    PassManager(f"builtin.module({','.join(passes)})").run(module)
