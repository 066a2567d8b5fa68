"""Runs a compiled program on IREE's runtime."""

import traceback
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._errors import InputError, UnsupportedError
from .._interface import Array
from . import iree_adapter as iree
from .devices import PREPARE_GPU, Device, keep_forever
from .formulas import fill_in
from .polling import Poller
from .repeats import Plan, Record, Repeater
from .team import SET_TEAM, Team

Layout = list[tuple[np.dtype[Any], tuple[int, ...], tuple[int, ...]]]


def get_layout(arrays: Sequence[object]) -> Layout:
    """The dtype, shape and strides of those that are plain arrays."""
    return [(each.dtype, each.shape, each.strides) for each in arrays if type(each) is np.ndarray]


class Form(NamedTuple):
    """What calls of one function at the same sizes have in common."""

    function: Any
    inputs: Layout
    results: Sequence[np.dtype[Any]]
    # Whether the results stay on the device.
    stays: bool = False
    # How its calls can be repeated, if they can.
    plan: Plan | None = None


class Session:
    """A program on a device, with its buffers. One call may use it at a time."""

    def __init__(self, program: Any, open_device: Callable[[], Device], has_loops: bool = False) -> None:
        self._context: Any = None
        self.team: Team | None = None
        self._has_loops = has_loops
        self._poller = Poller()
        try:
            self._device = open_device()
            self._device.program = program
            poll = self._poller.start() if has_loops else None
            with self._device:
                self._context = iree.create_context(self._device.hal, program, poll)
            if threads := self._device.team_size:
                self.team = Team(threads)
                iree.tell(self._context, program.lookup_function(SET_TEAM), [self.team.address, threads])
        except iree.ERRORS as error:
            if _is_from_signal_handler(error):
                raise
            raise UnsupportedError(
                f"the device cannot load the model: {iree.Status(error).summary}"
            ) from None
        self._form: Form | None = None
        # The form that `repeat` may be called for.
        self.repeated: Form | None = None
        self._repeater: Repeater | None = None
        # What the last call has left, if it went well.
        self._record: Record | None = None
        self._is_running = False
        self._has_failed = False
        self._prepare = program.lookup_function(PREPARE_GPU)
        self._keeps_buffers = False

    def __del__(self) -> None:
        if not self._context:
            return
        if self._device.is_inherited:
            keep_forever(self._context)
        elif self.team:
            self.team.dismiss()
        with self._device:
            self._context = None

    @property
    def fault(self) -> str | None:
        """What has made the session unusable, if anything has."""
        # A forked process lacks the workers of its parent's device, and the thread that was calling.
        if (self._device.has_workers or self._is_running) and self._device.is_inherited:
            return "a fork"
        is_unfinished = self._is_running or self._has_failed or self._poller.raised is not None
        return "a call that did not finish" if is_unfinished else None

    def call(self, form: Form, inputs: Sequence[Array]) -> list[Array]:
        try:
            return self._run_on_gpu(form, inputs) if self._device.is_gpu else self._run(form, inputs)
        except iree.ERRORS as error:
            if self._poller.raised is not None:
                raise self._poller.raised from None
            if _is_from_signal_handler(error):
                raise
            status = iree.Status(error)
            if status.failed_check is not None:
                raise InputError(fill_in(status.failed_check, [array.shape for array in inputs])) from None
            self._has_failed = self._is_running or not status.lacks_memory
            if status.lacks_memory:
                raise InputError("there is not enough memory") from None
            raise UnsupportedError(f"IREE's runtime failed: {status.summary}") from None
        finally:
            self._is_running = False

    def _run_on_gpu(self, form: Form, inputs: Sequence[Array]) -> list[Array]:
        with self._device:
            if not self._keeps_buffers:
                self._device.drop_inputs()
                if self._prepare:
                    iree.tell(self._context, self._prepare, [self._device.buffer_range])
            # The device may still be at work in them after a failed check, or with an older file's program.
            self._keeps_buffers = False
            results = self._run(form, inputs)
            self._keeps_buffers = bool(self._prepare)
            return results

    def _run(self, form: Form, inputs: Sequence[Array]) -> list[Array]:
        device = self._device
        record, self._record, self._repeater, self.repeated = self._record, None, None, None
        if form is not self._form:
            if not (self._form and form.inputs == self._form.inputs):
                device.forget_sizes()
            self._form = form
        elif record:
            device.forget_sizes()
            self._repeater = Repeater(record, inputs, form.results)
            return self.repeat(inputs)
        arguments = device.upload(inputs)
        if self._has_loops:
            self._poller.start_call()
        if self.team:
            record = Record(form.plan) if form.plan else None
            self.team.set_record(record.words if record else None)
        self._is_running = True
        views = iree.invoke(self._context, form.function, arguments, len(form.results))
        results = (device.keep if form.stays else device.download)(views, form.results)
        if record and record.words[0]:
            record.shapes = [result.shape for result in results]
            self._record = record
        return results

    def repeat(self, inputs: Sequence[Array]) -> list[Array]:
        """A call of the form `repeated`. An exiting Python may end the thread at any point of it."""
        assert self._repeater
        self.repeated, self._is_running = None, True
        try:
            return self._repeater(inputs)
        except MemoryError:
            raise InputError("there is not enough memory") from None
        finally:
            self.repeated, self._is_running = self._form, False


def _is_from_signal_handler(error: BaseException) -> bool:
    """A handler runs inside our code, and may raise the same classes as IREE."""
    *_, (frame, _) = traceback.walk_tb(error.__traceback__)
    return not str(frame.f_globals.get("__package__")).startswith(__package__)
