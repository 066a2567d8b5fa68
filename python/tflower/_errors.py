"""The exceptions that a user can cause."""

from collections.abc import Iterable

from ._system.text import escape_lines, shorten

_MAX_LINE = 400


class Error(Exception):
    """The base of every error that TFLower raises."""

    def __str__(self) -> str:
        return escape_lines(super().__str__())


class ModelFileError(Error):
    """A file cannot be read or written, or is not what it should be."""


class UnsupportedError(Error):
    """A valid model or option needs something that TFLower or this machine lacks."""


class CompileError(Error):
    """A pass or IREE refused the model."""


class InputError(Error):
    """The arguments of a call do not fit the model."""


def list_problems(heading: str, problems: Iterable[str]) -> str:
    """One problem on the heading's line, or several on lines of their own."""
    lines = [shorten(line, _MAX_LINE) for line in problems]
    if len(lines) == 1:
        return f"{heading}: {lines[0]}"
    return "\n  ".join([f"{heading}:", *lines])
