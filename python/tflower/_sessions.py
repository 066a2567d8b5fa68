"""Shares a program among the threads that call it."""

import contextlib
import threading
import traceback
from collections.abc import Callable, Sequence
from typing import Any

from ._devices import Device
from ._interface import Array, TensorInfo
from ._runtime import Session


class Sessions:
    """Gives each running call a session of its own, and keeps them for later calls.

    Variables live in a session, so a model that has some gets only one, and its calls take turns.
    """

    def __init__(self, program: Any, open_device: Callable[[], Device], is_stateful: bool) -> None:
        self._program = program
        self._open_device = open_device
        self._turn = threading.Lock() if is_stateful else contextlib.nullcontext()
        self._idle: list[Session] = []

    def call(self, function: Any, inputs: Sequence[Array], outputs: Sequence[TensorInfo]) -> list[Array]:
        with self._turn:
            try:
                session = self._idle.pop()
            except IndexError:
                session = Session(self._program, self._open_device)
            try:
                return session.call(function, inputs, outputs)
            except BaseException as error:
                # Its frames hold buffers, and IREE crashes if those are collected after their device.
                traceback.clear_frames(error.__traceback__)
                raise
            finally:
                self._idle.append(session)

    def reset(self) -> None:
        with self._turn:
            self._idle.clear()
