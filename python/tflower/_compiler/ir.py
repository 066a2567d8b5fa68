"""A model's IR, and the pass manager that transforms it."""

from __future__ import annotations

import ctypes
import io
import threading
from typing import TYPE_CHECKING, BinaryIO

from .. import _native
from .._errors import CompileError, ModelFileError, list_problems
from .._system.process import delays_exit, stop_if_exiting

if TYPE_CHECKING:
    from iree.compiler import ir

# The newest versions of MLIR's bytecode that our MLIR and IREE's read from each other.
_BYTECODE_FOR_IREE = 4
_BYTECODE_FROM_IREE = 0


class Module:
    """A model at some stage: tfl, TOSA, Linalg, or Linalg with kernels. `str(module)` is its text."""

    def __init__(self, native: _native.Module, name: str) -> None:
        """Not public: use `Module.parse`, `Module.from_iree` or `tflower.import_model`."""
        self._native = native
        self._name = name
        self._lock = threading.Lock()

    @classmethod
    def parse(cls, source: str | bytes, name: str = "the module") -> Module:
        """Reads MLIR text or bytecode. Errors refer to it by `name`."""
        try:
            return cls(parse_native(source.encode() if isinstance(source, str) else source), name)
        except _native.DiagnosticError as error:
            raise ModelFileError(list_problems(f"{name} is not valid IR", str(error).splitlines())) from None

    @classmethod
    def from_iree(cls, module: ir.Module) -> Module:
        """Copies a module of `iree.compiler.ir`."""
        try:
            return cls.parse(bytecode_from_iree(module))
        except ModelFileError:
            # The old bytecode cannot hold the affine maps of Linalg.
            return cls.parse(module.operation.get_asm(print_generic_op_form=True, enable_debug_info=True))

    def to_iree(self, context: ir.Context | None = None) -> ir.Module:
        """Copies the module into `iree.compiler.ir`, where tfl ops are unregistered ops."""
        from iree.compiler import ir

        context = context or ir.Context()
        context.allow_unregistered_dialects = True
        return ir.Module.parse(self.to_bytecode(), context)

    def to_bytecode(self) -> bytes:
        """Bytecode that both `tflower-opt` and `iree-compile` read."""
        with self._lock:
            return self._native.get_bytecode(_BYTECODE_FOR_IREE)

    def _move_to(self, file: BinaryIO) -> None:
        """Writes bytecode and leaves the module empty, so that its weights are not held while IREE runs."""
        try:
            with self._lock:
                self._native.write_bytecode(file.fileno(), _BYTECODE_FOR_IREE)
                self._native = parse_native(b"module {}")
        except _native.DiagnosticError as error:
            raise CompileError(f"cannot compile {self._name}: {error}") from None
        # The C library would keep the freed weights' pages.
        ctypes.CDLL(None).malloc_trim(0)

    def _detach_kernels(self) -> bytes:
        """The bytecode of its programs' kernels, of which it keeps only the declarations."""
        with self._lock:
            return self._native.detach_kernels(_BYTECODE_FOR_IREE)

    def to_text(self, *, generic: bool = False, locations: bool = False) -> str:
        """The IR as text. Its `locations` name the layers of the model."""
        with self._lock:
            return self._native.print(generic, locations)

    def copy(self) -> Module:
        return Module.parse(self.to_bytecode(), self._name)

    def __str__(self) -> str:
        return self.to_text()

    def __repr__(self) -> str:
        return f"<tflower.Module of {self._name}>"


class PassManager:
    """A pipeline of passes, in the syntax of `tflower-opt --pass-pipeline`."""

    def __init__(self, pipeline: str) -> None:
        try:
            _native.check_pipeline(pipeline)
        except _native.DiagnosticError as error:
            raise CompileError(f"cannot parse the pipeline {pipeline!r}: {error}") from None
        self._pipeline = pipeline

    @classmethod
    def parse(cls, pipeline: str) -> PassManager:
        """For example, `builtin.module(tfl-to-tosa-pipeline,tosa-to-linalg-pipeline)`."""
        return cls(pipeline)

    def run(self, module: Module) -> None:
        """Transforms `module` in place. If a pass fails, the module stays as it was."""
        if not isinstance(module, Module):
            raise CompileError(
                f"a pass manager runs on a tflower.Module, not on {type(module).__name__}; "
                "see tflower.import_model and Module.from_iree"
            )
        run_pipeline(self._pipeline, module, verifies_each=True)

    def __str__(self) -> str:
        return self._pipeline


@delays_exit
def run_pipeline(pipeline: str, module: Module, *, verifies_each: bool) -> None:
    try:
        with module._lock:
            module._native.run(pipeline, verifies_each, stop_if_exiting)
    except _native.DiagnosticError as error:
        problems = str(error).splitlines()
        raise CompileError(list_problems(f"cannot compile {module._name}", problems)) from None


@delays_exit
def parse_native(source: bytes) -> _native.Module:
    return _native.Module.parse(source)


def bytecode_from_iree(module: ir.Module) -> bytes:
    stream = io.BytesIO()
    module.operation.write_bytecode(stream, desired_version=_BYTECODE_FROM_IREE)
    return stream.getvalue()
