"""Lines up rows of text."""

import itertools
from collections.abc import Iterable, Sequence

from .._system.text import escape


def format_table(rows: Iterable[Sequence[str]], indent: str = "") -> list[str]:
    cells = [[escape(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in itertools.zip_longest(*cells, fillvalue="")]
    return [(indent + "  ".join(map(str.ljust, row, widths))).rstrip() for row in cells]
