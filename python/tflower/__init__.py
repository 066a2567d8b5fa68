"""Compile a TensorFlow Lite (LiteRT) model once, and run it at any input size."""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING as _TYPE_CHECKING

from . import _package
from ._errors import CompileError, Error, InputError, ModelFileError, UnsupportedError
from ._interface import TensorInfo
from ._model import Model, Signature, load
from ._runtime.gpu.arrays import DeviceArray

if _TYPE_CHECKING:
    from ._compiler.driver import compile
    from ._compiler.ir import Module, PassManager
    from ._frontend.sources import import_model, unpin
    from ._frontend.unpinning.report import Unpinned
    from ._interpreter.interpreter import Interpreter
    from ._interpreter.options import Delegate, OpResolverType, load_delegate
    from ._workbench.benchmarking import bench
    from ._workbench.inspection import inspect
    from ._workbench.results import Benchmark, Verification
    from ._workbench.summaries import Inspection
    from ._workbench.verification import verify
else:
    # A program that only runs saved models never loads the compiler.
    _LAZY = {
        "Benchmark": "_workbench.results",
        "Delegate": "_interpreter.options",
        "Inspection": "_workbench.summaries",
        "Interpreter": "_interpreter.interpreter",
        "Module": "_compiler.ir",
        "OpResolverType": "_interpreter.options",
        "PassManager": "_compiler.ir",
        "Unpinned": "_frontend.unpinning.report",
        "Verification": "_workbench.results",
        "bench": "_workbench.benchmarking",
        "compile": "_compiler.driver",
        "import_model": "_frontend.sources",
        "inspect": "_workbench.inspection",
        "load_delegate": "_interpreter.options",
        "unpin": "_frontend.sources",
        "verify": "_workbench.verification",
    }
    _IN_RUNTIME = {"Delegate", "Inspection", "Interpreter", "OpResolverType", "inspect", "load_delegate"}

    def __getattr__(name: str) -> object:
        if name not in _LAZY:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        if name not in _IN_RUNTIME:
            _package.require_compiler(f"tflower.{name}")
        return getattr(_import_module(f".{_LAZY[name]}", __name__), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})


__version__ = _package.VERSION

__all__ = [
    "Benchmark",
    "CompileError",
    "Delegate",
    "DeviceArray",
    "Error",
    "InputError",
    "Inspection",
    "Interpreter",
    "Model",
    "ModelFileError",
    "Module",
    "OpResolverType",
    "PassManager",
    "Signature",
    "TensorInfo",
    "Unpinned",
    "UnsupportedError",
    "Verification",
    "bench",
    "compile",
    "import_model",
    "inspect",
    "load",
    "load_delegate",
    "unpin",
    "verify",
]
if not _TYPE_CHECKING and not _package.HAS_COMPILER:
    __all__ = [name for name in __all__ if name not in _LAZY.keys() - _IN_RUNTIME]
