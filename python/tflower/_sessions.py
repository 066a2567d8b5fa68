"""Shares a program among the threads that call it."""

import contextlib
import threading
import time
import traceback
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

from ._devices import Device
from ._errors import UnsupportedError
from ._interface import Array, TensorInfo
from ._race import Race
from ._runtime import Session


class Sessions:
    """Gives each running call a session of its own, and keeps them for later calls.

    Variables live in a session, so a model that has some gets only one, and its calls take turns.
    """

    def __init__(
        self,
        program: Any,
        open_device: Callable[[], Device],
        is_stateful: bool,
        open_alone: Callable[[], Device] | None = None,
    ) -> None:
        """`open_alone` is for a device without worker threads, if that is worth trying."""
        self._program = program
        self._openers = {False: open_device, True: open_alone or open_device}
        self._is_stateful = is_stateful
        self._may_go_alone = open_alone is not None and not is_stateful
        self._turn = threading.Lock() if is_stateful else contextlib.nullcontext()
        self._idle: dict[bool, list[Session]] = {False: [], True: []}
        self._races: dict[Any, Race] = defaultdict(Race)

    def call(self, function: Any, inputs: Sequence[Array], outputs: Sequence[TensorInfo]) -> list[Array]:
        race = self._races[function] if self._may_go_alone else None
        elements = sum(array.size for array in inputs) if race else 0
        is_alone = race is not None and race.goes_alone(elements)
        with self._turn:
            session = self._take(is_alone)
            try:
                start = time.perf_counter()
                results = session.call(function, inputs, outputs, may_share=not self._is_stateful)
            except BaseException as error:
                # Its frames hold buffers, and IREE crashes if those are collected after their device.
                traceback.clear_frames(error.__traceback__)
                raise
            finally:
                self._idle[is_alone].append(session)
        if race:
            race.record(elements, is_alone, time.perf_counter() - start)
        return results

    def reset(self) -> None:
        with self._turn:
            for idle in self._idle.values():
                idle.clear()

    def _take(self, is_alone: bool) -> Session:
        with contextlib.suppress(IndexError):
            while not (session := self._idle[is_alone].pop()).is_usable:
                if self._is_stateful:
                    self._idle[is_alone].append(session)
                    raise UnsupportedError(
                        "a fork has lost the model's variables; call reset(), or load it with threads=1"
                    )
            return session
        return Session(self._program, self._openers[is_alone])
