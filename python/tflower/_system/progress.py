"""One line on a terminal that says what long work is going on. Only the command line turns it on."""

import contextlib
import os
import threading
import time
from collections.abc import Iterator
from contextvars import ContextVar
from typing import TextIO

from .text import escape

_INTERVAL = 0.25
_CLEAR = "\r\x1b[K"

_steps: ContextVar[list[str] | None] = ContextVar("steps", default=None)


@contextlib.contextmanager
def working_on(step: str) -> Iterator[None]:
    steps = _steps.get()
    steps = [] if steps is None else steps
    steps.append(step)
    try:
        yield
    finally:
        steps.pop()


@contextlib.contextmanager
def showing_progress(stream: TextIO) -> Iterator[None]:
    """Shows the steps of the work inside, if `stream` is a terminal, and wipes the line afterwards."""
    if not stream.isatty() or os.environ.get("TERM") == "dumb":
        yield
        return
    steps: list[str] = []
    done = threading.Event()
    start = time.monotonic()

    def draw() -> None:
        while not done.wait(_INTERVAL):
            width = os.get_terminal_size(stream.fileno()).columns or 80
            line = f"[{time.monotonic() - start:.0f} s] {escape(': '.join(steps))}"
            print(_CLEAR + line[: width - 1], end="", file=stream, flush=True)

    token = _steps.set(steps)
    painter = threading.Thread(target=draw, daemon=True)
    painter.start()
    try:
        yield
    finally:
        done.set()
        painter.join()
        _steps.reset(token)
        print(_CLEAR, end="", file=stream, flush=True)
