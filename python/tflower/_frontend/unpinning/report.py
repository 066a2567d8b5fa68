"""What unpinning reports."""

import collections
import dataclasses
import re
from dataclasses import dataclass, field
from typing import Any

from ..._system.files import PathLike, replacing

_MAX_NUMBERS = 6
_MAX_LINES = 3


@dataclass(frozen=True)
class Change:
    """What unpinning did to one layer."""

    layer: str
    description: str
    is_guess: bool
    """Whether another reading gives the same results at the exported size."""


@dataclass(frozen=True)
class Unpinning:
    """What unpinning did. In its text, layers of one kind with the same change share a line."""

    changes: list[Change]
    limits: dict[str, str]
    """For the name of each freed size, the values that it may take."""

    def __str__(self) -> str:
        groups: dict[tuple[str, str, bool], list[str]] = collections.defaultdict(list)
        for change in self.changes:
            found = re.match(r"operator (\d+(?: of subgraph \d+)?) \((\w+)", change.layer)
            place, kind = found.groups() if found else ("", change.layer)
            groups[kind, change.description, change.is_guess].append(place)
        # A transformer has a dozen kinds of reshapes. Guesses are never summed up.
        for kind in dict.fromkeys(kind for kind, _, _ in groups):
            alike = [key for key in groups if key[0] == kind and not key[2]]
            if len(alike) > _MAX_LINES:
                places = [place for key in alike for place in groups.pop(key)]
                groups[kind, f"{alike[0][1]}, and the like", False] = list(dict.fromkeys(places))
        lines = ["Unpinned layers" if groups else "No layer had to be unpinned"]
        for (kind, description, is_guess), places in groups.items():
            more = f" and {len(places) - _MAX_NUMBERS} more" if places[_MAX_NUMBERS:] else ""
            layers = f"{kind} {', '.join(places[:_MAX_NUMBERS])}{more}".strip()
            lines.append(f"  {layers}: {description}{' (a guess)' * is_guess}")
        lines += ["Freed sizes"] * bool(self.limits)
        return "\n".join([*lines, *(f"  {name}: {text}" for name, text in self.limits.items())])


@dataclass(frozen=True)
class Unpinned:
    """What `tflower.unpin` made. `str()` gives the command's text, and `to_json()` its JSON."""

    model: str
    tflite: bytes = field(repr=False)
    """An ordinary `.tflite` file."""
    report: Unpinning

    def save(self, path: PathLike) -> None:
        """Writes the file."""
        with replacing(path) as file:
            file.write(self.tflite)

    def to_json(self) -> dict[str, Any]:
        return {"model": self.model, "unpinning": dataclasses.asdict(self.report)}

    def __str__(self) -> str:
        return str(self.report)
