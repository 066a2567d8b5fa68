"""A compiled model."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from types import MappingProxyType
from typing import Any

from . import _artifact
from ._cpu import Cpu
from ._errors import InputError, ModelFileError, UnsupportedError
from ._files import PathLike, read_file, replacing
from ._interface import Array, TensorInfo, bind, format_shape, read_tensor_info
from ._runtime import load_program, resolve_threads
from ._sessions import Sessions


class Signature:
    """One entry point of a compiled model."""

    def __init__(self, function: Any, interface: Mapping[str, Any], sessions: Sessions) -> None:
        """Not public: see `Model.signatures`."""
        self._function = function
        self._sessions = sessions
        self.inputs: tuple[TensorInfo, ...] = tuple(map(read_tensor_info, interface["inputs"]))
        self.outputs: tuple[TensorInfo, ...] = tuple(map(read_tensor_info, interface["outputs"]))

    def __call__(self, /, *args: object, **kwargs: object) -> list[Array]:
        """Takes arrays in the order of `inputs` or by name, and returns a list in the order of `outputs`."""
        arrays = bind(self.inputs, args, kwargs)
        try:
            return self._sessions.call(self._function, arrays, self.outputs)
        except InputError as error:
            given = ", ".join(
                f"{info.signature_name or info.name!r} is {format_shape(array.shape)}"
                for info, array in zip(self.inputs, arrays, strict=True)
            )
            raise InputError(f"{error} (input {given})" if given else str(error)) from None


class Model:
    """A compiled model. Call it with NumPy arrays of any size that the model allows."""

    def __init__(self, artifact: _artifact.Artifact, name: str, threads: int) -> None:
        """Not public: use `tflower.compile` or `tflower.load`."""
        self._artifact = artifact
        self._name = name
        self._threads = threads
        try:
            program = load_program(memoryview(artifact.data)[: artifact.program_size])
        except (ValueError, RuntimeError, IndexError):
            raise ModelFileError(f"{name} is not a compiled model, or is damaged") from None

        functions = {symbol: program.lookup_function(symbol) for symbol in program.function_names}
        interfaces = {
            symbol: json.loads(function.reflection["tflower.interface"])
            for symbol, function in functions.items()
            if "tflower.interface" in function.reflection
        }
        self._is_stateful = any(interface.get("stateful") for interface in interfaces.values())
        self._sessions = Sessions(program, threads, self._is_stateful, _find_obstacle(artifact, name))
        entries = {
            symbol: Signature(functions[symbol], interface, self._sessions)
            for symbol, interface in interfaces.items()
        }
        signatures = {interfaces[symbol].get("signature", symbol): entry for symbol, entry in entries.items()}
        if not entries:
            raise ModelFileError(f"{name} has no public function that TFLower compiled")
        self._main = entries.get("main") or next(iter(entries.values()))
        self._signatures = MappingProxyType(signatures)

    @property
    def inputs(self) -> tuple[TensorInfo, ...]:
        return self._main.inputs

    @property
    def outputs(self) -> tuple[TensorInfo, ...]:
        return self._main.outputs

    @property
    def signatures(self) -> Mapping[str, Signature]:
        """The entry points by name. A model without signatures has one, `main`."""
        return self._signatures

    def __call__(self, /, *args: object, **kwargs: object) -> list[Array]:
        """Takes arrays in the order of `inputs` or by name, and returns a list in the order of `outputs`."""
        return self._main(*args, **kwargs)

    def reset(self) -> None:
        """Sets the model's variables, such as the state of an LSTM, back to their first values."""
        self._sessions.reset()

    def save(self, path: PathLike) -> None:
        """Writes a `.vmfb` file, for `tflower.load` or any of IREE's runtimes."""
        with replacing(path) as file:
            file.write(self._artifact.data)

    def __reduce__(self) -> tuple[type[Model], tuple[object, ...]]:
        """A copy starts with its variables at their first values."""
        return Model, (self._artifact, self._name, self._threads)

    def __repr__(self) -> str:
        inputs, outputs = (", ".join(map(str, infos)) for infos in (self.inputs, self.outputs))
        return f"<tflower.Model ({inputs}) -> ({outputs})>"


def load(path: PathLike, threads: int | None = None) -> Model:
    """Loads a model that `Model.save` or `tflower compile` wrote. By default a call uses every core."""
    if not isinstance(path, str | os.PathLike):
        raise ModelFileError(f"load takes the path of a compiled model, not {type(path).__name__}")
    name = os.fspath(path)
    data = read_file(path)
    if data[4:8] == b"TFL3":
        raise ModelFileError(f"{name} is a TensorFlow Lite model; compile it first, with tflower.compile")
    artifact = _artifact.unpack(data, name)
    if obstacle := _find_obstacle(artifact, name):
        raise UnsupportedError(obstacle)
    return Model(artifact, name, resolve_threads(threads))


def _find_obstacle(artifact: _artifact.Artifact, name: str) -> str | None:
    """Why this machine cannot run the model. A cross-compiled one can still be saved."""
    cpu = artifact.metadata.get("targets", {}).get("llvm-cpu")
    reason = Cpu.from_json(cpu).why_not_this_machine() if cpu else None
    return f"cannot run {name}: {reason}" if reason else None
