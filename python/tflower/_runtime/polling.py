"""Lets Python handle signals while a model loops. The pass `tflower-poll-in-loops` is the other half."""

import time
from collections.abc import Callable, Generator
from typing import Any

from .._system.process import stop_if_exiting

# Each poll takes the GIL, which may mean waiting for another thread.
_INTERVAL = 0.05
# The turns of a later loop may be far slower.
_MAX_TURNS = 1000


class Poller:
    """Answers the polls of one session with the number of turns until the next."""

    def __init__(self) -> None:
        # What a signal handler raised. IREE would keep only its text.
        self.raised: BaseException | None = None
        self.start_call()

    def start_call(self) -> None:
        self._turns, self._last_poll = 1, time.monotonic()

    def start(self) -> Callable[[Any], int]:
        """Returns the function that the program is to call."""
        answers = self._answer()
        next(answers)
        return answers.send

    def _answer(self) -> Generator[int, object, None]:
        """A generator, because a handler would run as a function starts, ahead of any `try`."""
        try:
            while True:
                yield self._turns
                stop_if_exiting()
                now = time.monotonic()
                turns = self._turns * _INTERVAL / max(now - self._last_poll, 1e-9)
                self._turns, self._last_poll = max(int(min(turns, _MAX_TURNS)), 1), now
        except GeneratorExit:
            raise
        except BaseException as error:
            self.raised = error
            raise
