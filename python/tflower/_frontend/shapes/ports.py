"""A model's inputs and outputs as options refer to them, before anything is converted or compiled."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ..._system.text import escape

# A fixed size, None for a free one, or the name of a free one.
Size = int | str | None
Sizes = tuple[Size, ...]


@dataclass(frozen=True)
class Port:
    name: str
    signature_name: str | None
    # None if even the rank is unknown.
    shape: tuple[int | None, ...] | None
    # Whether it is a scalar only because the file stores no rank.
    lacks_rank: bool = False

    @property
    def label(self) -> str:
        return self.signature_name or self.name

    def __str__(self) -> str:
        sizes = "(any rank)" if self.shape is None or self.lacks_rank else format_sizes(self.shape)
        return f"{escape(self.label)}:{sizes}"


def format_sizes(sizes: Sequence[Size]) -> str:
    """Writes sizes as an option would give them."""
    words = ["?" if size is None else str(size) for size in sizes]
    return "x".join(words) if words and "x" not in "".join(words).lower() else f"[{', '.join(words)}]"


def index_names(ports: Sequence[Port]) -> dict[str, int]:
    """The position of each name. A signature's name beats a tensor's, which may leave out `:0`."""
    names = [(port.signature_name, i) for i, port in enumerate(ports)]
    names += [(port.name, i) for i, port in enumerate(ports)]
    names += [(port.name.removesuffix(":0"), i) for i, port in enumerate(ports)]
    return {name: position for name, position in reversed(names) if name}


def split_entries(text: str, ports: Sequence[Port]) -> list[tuple[str | None, str]]:
    """Splits `a:VALUE,b=VALUE`. Names may hold any character, so only the known ones start an entry."""
    names = "|".join(map(re.escape, sorted(index_names(ports), key=len, reverse=True))) or "(?!)"
    start = rf"""(?:^|(?<=[,;\s]))(["']?)({names})\1(?:\s*[:=]|(?=\s*[\[(]))"""
    unnamed, *rest = re.split(start, text.strip().removeprefix("{").removesuffix("}"))
    entries: list[tuple[str | None, str]] = [(None, unnamed)] if unnamed.strip() or not rest else []
    entries += zip(rest[1::3], rest[2::3], strict=True)
    return [(name, value.strip().rstrip(",;").strip()) for name, value in entries]


def format_spec(shapes: Mapping[str, Sequence[Size]]) -> str:
    """Writes shapes as `--input-shapes` takes them."""
    if len(shapes) == 1:
        return format_sizes(*shapes.values())
    return (
        ",".join(f"{escape(name)}:{format_sizes(sizes)}" for name, sizes in shapes.items()) or "(no inputs)"
    )
