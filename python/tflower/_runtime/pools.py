"""Shares a program among the threads that call it."""

import functools
import os
import traceback
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .._errors import UnsupportedError
from .._interface import Array
from .._system.process import ProcessLock, delays_exit
from .devices import Device
from .session import Form, Session, get_layout
from .team import Team


class SessionPool:
    """Gives each running call a session of its own, and keeps the sound ones for later calls."""

    def __init__(self, program: Any, open_device: Callable[[], Device], has_loops: bool) -> None:
        self._open = functools.partial(Session, program, open_device, has_loops)
        self._idle: list[Session] = []

    def call(self, form: Form, inputs: Sequence[Array]) -> list[Array]:
        try:
            session = self._idle.pop()
        except IndexError:
            return self._call_iree(form, inputs)
        try:
            if session.repeated is form:
                return session.repeat(inputs)
        finally:
            self._idle.append(session)
            del session
        return self._call_iree(form, inputs)

    @delays_exit
    def _call_iree(self, form: Form, inputs: Sequence[Array]) -> list[Array]:
        session = self._take()
        try:
            results = _call(session, form, inputs)
        except BaseException:
            if not session.fault:
                self._idle.append(session)
            del session
            raise
        self._idle.append(session)
        return results

    def reset(self) -> None:
        self._idle.clear()

    def get_team(self) -> Team | None:
        """That of the last call."""
        return self._idle[-1].team

    def _take(self) -> Session:
        try:
            while (session := self._idle.pop()).fault:
                pass
        except IndexError:
            return self._open()
        return session


class SharedSession:
    """Variables live in a session, so a model that has some gets only one, and its calls take turns."""

    def __init__(
        self, program: Any, open_device: Callable[[], Device], has_loops: bool, write_seed: Any
    ) -> None:
        """`write_seed` is the program's function that takes a key for its random numbers, or None."""
        self._open = functools.partial(Session, program, open_device, has_loops)
        self._write_seed = write_seed
        self._session: Session | None = None
        self._turn = ProcessLock()

    def call(self, form: Form, inputs: Sequence[Array]) -> list[Array]:
        with self._turn.get():
            if self._session and self._session.repeated is form:
                return self._session.repeat(inputs)
        return self._call_iree(form, inputs)

    @delays_exit
    def _call_iree(self, form: Form, inputs: Sequence[Array]) -> list[Array]:
        with self._turn.get():
            if not self._session:
                self._session = self._open()
                if self._write_seed:
                    key = [np.frombuffer(os.urandom(8), np.int32)]
                    _call(self._session, Form(self._write_seed, get_layout(key), []), key)
            if fault := self._session.fault:
                raise UnsupportedError(f"{fault} has lost the model's variables; call reset() to start again")
            return _call(self._session, form, inputs)

    def reset(self) -> None:
        with self._turn.get():
            self._session = None

    def get_team(self) -> Team | None:
        return self._session.team if self._session else None


Sessions = SessionPool | SharedSession


def _call(session: Session, form: Form, inputs: Sequence[Array]) -> list[Array]:
    try:
        return session.call(form, inputs)
    except BaseException as error:
        # Its frames hold buffers, and IREE crashes if those are collected after their device. Nor should an
        # error that is kept keep the session.
        for each in filter(None, [error, error.__context__]):
            traceback.clear_frames(each.__traceback__)
        del session
        raise
