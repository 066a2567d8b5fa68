"""Calls functions in a Python process of its own, which may crash, and whose memory can be measured."""

import contextlib
import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Callable
from typing import ParamSpec, Self, TypeVar

from .._errors import Error, InputError
from .._system.process import tie_to_parent

P = ParamSpec("P")
T = TypeVar("T")


class CrashError(Error):
    """The process died during a call."""


class Worker:
    """Unlike `multiprocessing`, it neither forks our threads nor imports the user's script again."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def call(self, function: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        """After a crash, the next call starts a new process."""
        if self._process is None:
            code = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import _serve; _serve()"
            self._process = subprocess.Popen(
                tie_to_parent([sys.executable, "-c", code, *map(str, sys.path)]),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
            )
        process = self._process
        assert process.stdin is not None
        assert process.stdout is not None
        result: T
        try:
            pickle.dump((function, args, kwargs), process.stdin)
            process.stdin.flush()
            result, error = pickle.load(process.stdout)
        except (BrokenPipeError, EOFError, pickle.UnpicklingError):
            status = process.wait()
            self.close()
            cause = signal.Signals(-status).name if status < 0 else f"exit status {status}"
            raise CrashError(f"it crashed with {cause}") from None
        if error is not None:
            raise error
        return result

    def close(self) -> None:
        process, self._process = self._process, None
        if process is not None:
            with contextlib.suppress(BrokenPipeError), process:
                process.kill()


def _serve() -> None:
    # What a library prints must not get into the replies.
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    with contextlib.suppress(EOFError):
        while True:
            function, args, kwargs = pickle.load(sys.stdin.buffer)
            reply: tuple[object, Exception | None]
            try:
                reply = (function(*args, **kwargs), None)
            except MemoryError:
                reply = (None, InputError("there is not enough memory"))
            except Exception as error:
                reply = (None, error)
            pickle.dump(reply, replies)
            replies.flush()
