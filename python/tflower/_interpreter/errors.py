"""Scripts that were written for LiteRT catch its kinds of error, so ours are of both kinds."""

import contextlib
from collections.abc import Iterator

from .._errors import CompileError, InputError, ModelFileError


class InputValueError(InputError, ValueError):
    pass


class InputRuntimeError(InputError, RuntimeError):
    pass


class ModelValueError(ModelFileError, ValueError):
    pass


@contextlib.contextmanager
def opening() -> Iterator[None]:
    try:
        yield
    except ModelFileError as error:
        raise ModelValueError(str(error)) from None
    except InputError as error:
        raise InputValueError(str(error)) from None


@contextlib.contextmanager
def running() -> Iterator[None]:
    try:
        yield
    except (InputError, CompileError) as error:
        raise InputRuntimeError(str(error)) from None
