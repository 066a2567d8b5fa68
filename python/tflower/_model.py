"""A compiled model."""

from __future__ import annotations

import functools
import json
import os
from collections.abc import Callable, Mapping, Sequence
from types import MappingProxyType
from typing import Any

from . import _artifact
from ._errors import InputError, ModelFileError, UnsupportedError
from ._interface import (
    INTERNAL_ENTRIES,
    READ_STATE,
    WRITE_SEED,
    WRITE_STATE,
    Array,
    TensorInfo,
    bind,
    format_interface,
    format_shape,
    get_unique_names,
    read_tensor_info,
)
from ._package import HAS_COMPILER
from ._runtime import iree_adapter as iree
from ._runtime.cpu import Cpu
from ._runtime.devices import Device, find_device, open_for_team, parse_target_names
from ._runtime.gpu.arrays import adopt
from ._runtime.pools import SessionPool, Sessions, SharedSession
from ._runtime.repeats import read_plan
from ._runtime.session import Form, Session, get_layout
from ._runtime.team import SET_TEAM
from ._runtime.threads import resolve_threads
from ._system.files import PathLike, read_aligned, replacing


class Signature:
    """One entry point of a compiled model."""

    def __init__(self, function: Any, interface: Mapping[str, Any], sessions: Sessions, target: str) -> None:
        """Not public: see `Model.signatures`."""
        self._adopt = functools.partial(adopt, target)
        self._function = function
        self._plan = read_plan(function.reflection)
        self._sessions = sessions
        self._id_inputs: list[int] = interface.get("id_inputs", [])
        self.inputs: tuple[TensorInfo, ...] = tuple(map(read_tensor_info, interface["inputs"]))
        self.outputs: tuple[TensorInfo, ...] = tuple(map(read_tensor_info, interface["outputs"]))
        self._results = [info.dtype for info in self.outputs]
        self._last_form: Form | None = None

    def __call__(self, /, *args: object, **kwargs: object) -> list[Array]:
        """Takes arrays in the order of `inputs` or by name, and returns a list in the order of `outputs`."""
        return self._call(args, kwargs)

    def call_on_device(self, /, *args: object, **kwargs: object) -> list[Any]:
        """Like a call, but a GPU's results stay there, each as a `DeviceArray`."""
        return self._call(args, kwargs, stays=True)

    def _call(self, args: Sequence[Any], kwargs: Mapping[str, object], stays: bool = False) -> list[Array]:
        arrays, form = args, self._last_form
        # Arrays like the last ones need no second look.
        if stays or not form or kwargs or len(args) != len(form.inputs) or get_layout(args) != form.inputs:
            arrays = bind(self.inputs, args, kwargs, self._id_inputs, self._adopt)
            layout = get_layout(arrays)
            if stays or not form or layout != form.inputs:
                form = Form(self._function, layout, self._results, stays, self._plan)
            self._last_form = None if stays or len(form.inputs) != len(arrays) else form
        try:
            return self._sessions.call(form, arrays)
        except InputError as error:
            given = ", ".join(
                f"{info.signature_name or info.name!r} is {format_shape(array.shape)}"
                for info, array in zip(self.inputs, arrays, strict=True)
            )
            raise InputError(f"{error} (input {given})" if given else str(error)) from None


class Model:
    """A compiled model. Call it with NumPy arrays of any size that the model allows."""

    def __init__(
        self, artifact: _artifact.Artifact, name: str, threads: int, target: str | None = None
    ) -> None:
        """Not public: use `tflower.compile` or `tflower.load`."""
        self._artifact = artifact
        self._name = name
        self._threads = threads
        self._wanted_target = target
        chosen, self._open_device, self._obstacle = _choose_program(artifact, name, threads, target)
        self._target = chosen.target
        self._requirements = chosen.requirements
        self._program = _load_program(chosen, artifact, name, None if self._obstacle else self._open_device)
        self._open_sessions()

    def _open_sessions(self) -> None:
        program, open_device, threads = self._program, self._open_device, self._threads
        functions = {symbol: program.lookup_function(symbol) for symbol in program.function_names}
        interfaces = {
            symbol: json.loads(function.reflection["tflower.interface"])
            for symbol, function in functions.items()
            if "tflower.interface" in function.reflection
        }
        offer = None if self._obstacle else functions.get(SET_TEAM)
        if offer is not None and (threads == 1 or "tflower.prefers_workers" not in offer.reflection):
            open_device = functools.partial(open_for_team, threads)
        has_loops = any("tflower.loops" in function.reflection for function in functions.values())
        self._sessions: Sessions
        self._is_stateful = any(interface.get("stateful") for interface in interfaces.values())
        if self._is_stateful:
            seeding = (
                functions[s] for s, entry in interfaces.items() if entry.get("signature") == WRITE_SEED
            )
            self._sessions = SharedSession(program, open_device, has_loops, next(seeding, None))
        else:
            self._sessions = SessionPool(program, open_device, has_loops)
        entries = {
            symbol: Signature(functions[symbol], interface, self._sessions, self._target)
            for symbol, interface in interfaces.items()
        }
        signatures = {interfaces[symbol].get("signature", symbol): entry for symbol, entry in entries.items()}
        self._state_entries = {key: signatures.pop(key) for key in INTERNAL_ENTRIES if key in signatures}
        if not entries:
            raise ModelFileError(f"{self._name} has no public function that TFLower compiled")
        self._main = entries.get("main") or next(iter(entries.values()))
        self._signatures = MappingProxyType(signatures)

    @property
    def inputs(self) -> tuple[TensorInfo, ...]:
        return self._main.inputs

    @property
    def outputs(self) -> tuple[TensorInfo, ...]:
        return self._main.outputs

    @property
    def target(self) -> str:
        """Where calls run: the first of the model's targets that this machine has, or the one asked for."""
        return self._target

    @property
    def cpu(self) -> str | None:
        """Which of the CPUs that were named for the compile it runs as, if any."""
        name: str | None = self._requirements.get("cpu")
        return name

    @property
    def signatures(self) -> Mapping[str, Signature]:
        """The entry points by name. A model without signatures has one, `main`."""
        return self._signatures

    def __call__(self, /, *args: object, **kwargs: object) -> list[Array]:
        """Takes arrays in the order of `inputs` or by name, and returns a list in the order of `outputs`."""
        return self._main._call(args, kwargs)

    def call_on_device(self, /, *args: object, **kwargs: object) -> list[Any]:
        """Like a call, but a GPU's results stay there, each as a `DeviceArray`."""
        return self._main._call(args, kwargs, stays=True)

    def reset(self) -> None:
        """Sets the model's variables, such as the state of an LSTM, back to their first values."""
        self._sessions.reset()

    def copy(self) -> Model:
        """A model that shares this one's weights, and has variables of its own at their first values."""
        twin = object.__new__(Model)
        vars(twin).update(vars(self))
        twin._open_sessions()
        return twin

    def get_state(self) -> dict[str, Array]:
        """Copies of the variables that `state` made, by the names of their inputs."""
        entry = self._get_state_entry(READ_STATE)
        return dict(zip(get_unique_names(entry.outputs), entry(), strict=True))

    def set_state(self, state: Mapping[str, object]) -> None:
        """Takes what `get_state` gave."""
        self._get_state_entry(WRITE_STATE)(state)

    def _get_state_entry(self, key: str) -> Signature:
        if key not in self._state_entries:
            raise UnsupportedError(f"{self._name} was compiled without the option `state`")
        return self._state_entries[key]

    def save(self, path: PathLike) -> None:
        """Writes a `.vmfb` file, for `tflower.load` or any of IREE's runtimes."""
        with replacing(path) as file:
            file.write(self._artifact.data)

    def __reduce__(self) -> tuple[type[Model], tuple[object, ...]]:
        """A copy starts with its variables at their first values."""
        return Model, (self._artifact, self._name, self._threads, self._wanted_target)

    def __repr__(self) -> str:
        return f"<tflower.Model {format_interface(self.inputs, self.outputs)}>"


def load(path: PathLike, threads: int | None = None, *, target: str | None = None) -> Model:
    """Loads a model that `Model.save` or `tflower compile` wrote.

    Args:
        path: The `.vmfb` file.
        threads: How many threads a call on the CPU uses; every core by default.
        target: Which of the file's targets to run on; by default the first that this machine has.
    """
    if not isinstance(path, str | os.PathLike):
        raise ModelFileError(f"load takes the path of a compiled model, not {type(path).__name__}")
    name = os.fspath(path)
    data = read_aligned(path)
    if _artifact.is_tflite(data):
        raise ModelFileError(
            f"{name} is a TensorFlow Lite model; compile it first, with tflower.compile"
            + ("" if HAS_COMPILER else ", which is in the package tflower")
        )
    return open_saved(data, name, resolve_threads(threads), target)


def open_saved(data: bytes | memoryview, name: str, threads: int, target: str | None = None) -> Model:
    model = Model(_artifact.unpack(data, name), name, threads, target)
    if model._obstacle:
        raise UnsupportedError(model._obstacle)
    return model


def _load_program(
    chosen: _artifact.Program,
    artifact: _artifact.Artifact,
    name: str,
    open_device: Callable[[], Device] | None,
) -> Any:
    """Refuses at once what another version of IREE compiled."""

    def refuse(theirs: str) -> UnsupportedError:
        return UnsupportedError(
            f"{name} was compiled by {theirs}, and this TFLower runs IREE {iree.get_version()}; compile "
            "the model again, or load it with the TFLower and the IREE that compiled it"
        )

    recorded = artifact.metadata.get("iree")
    if recorded and str(recorded).split(".")[:2] != iree.get_version().split(".")[:2]:
        raise refuse(f"IREE {recorded}")
    try:
        program = iree.load_program(chosen.get_code())
        if not recorded and open_device:
            # Stock `iree-compile` records no version, so only linking the program can tell.
            Session(program, open_device)
    except (ValueError, RuntimeError, IndexError, UnsupportedError) as error:
        if mismatch := iree.Status(error).version_mismatch:
            raise refuse(f"another version of IREE ({mismatch})") from None
        if isinstance(error, UnsupportedError):
            raise
        raise ModelFileError(f"{name} is not a compiled model, or is damaged") from None
    return program


def _get_merit(program: _artifact.Program) -> tuple[object, ...]:
    is_known = program.target == "llvm-cpu" and program.requirements
    return Cpu.from_json(program.requirements).merit if is_known else ()


def _choose_program(
    artifact: _artifact.Artifact, name: str, threads: int, wanted: str | None
) -> tuple[_artifact.Program, Callable[[], Device], str | None]:
    """The last says why this machine cannot run the model. It can then still be saved."""
    programs = artifact.get_programs()
    known = list(dict.fromkeys(program.target for program in programs))
    targets = known if wanted is None else parse_target_names(wanted)
    programs.sort(key=_get_merit, reverse=True)
    candidates = [each for target in targets for each in programs if each.target == target]
    if not candidates:
        raise UnsupportedError(f"{name} was compiled for {', '.join(known)}, not for {', '.join(targets)}")
    reasons = []
    for program in candidates:
        try:
            return program, find_device(program.target, program.requirements, threads), None
        except UnsupportedError as error:
            reasons.append(f"on {program.requirements.get('cpu', program.target)}: {error}")
    obstacle = f"cannot run {name} " + "; nor ".join(reasons)

    def refuse() -> Device:
        raise UnsupportedError(obstacle)

    return candidates[0], refuse, obstacle
