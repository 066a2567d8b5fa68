"""What a command hands back to be printed, once the line of progress is gone."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Outcome:
    # Bytes go out as they are.
    text: str | bytes
    # What `--json` prints instead.
    record: Mapping[str, object]
    status: int = 0
    # It goes to standard error, where standard output holds data.
    remark: str = ""
