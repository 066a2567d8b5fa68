"""A size as a formula of the input sizes, which remembers the factors and parts that it was made of.

Formulas are compared by their values at some probes, so they need no normal form.
"""

from __future__ import annotations

import ast
import functools
import itertools
import operator
import random
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

# The position of an operator, and which of its sizes or choices is meant.
Key = tuple[int, int]
# An input and one of its axes.
Place = tuple[int, int]

MAX_SIZE = 2**31 - 1

# The first probes are the exported size, the size to store in the file, and a huge one. Then come all the
# remainders of a division by this.
_PERIOD = 64
_ORIGINAL, _STORED, _HUGE = range(3)

_OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    # A division that the layer needs to come out even.
    "/": lambda a, b: Fraction(a, b or 1) if a % (b or 1) else a // (b or 1),
    "//": lambda a, b: a // (b or 1),
    "min": min,
    "max": max,
    # A sum whose parts lie along an axis in this order.
    "joined": operator.add,
}


@dataclass(frozen=True, eq=False, repr=False)
class Size:
    # One of the operators, or `number`, `input`, `opaque` or `open`.
    kind: str
    values: tuple[Any, ...]
    parts: tuple[Size, ...] = ()
    # What an input size is called, or the key of an open one.
    tag: Any = None
    # The freed input sizes that it depends on.
    origins: frozenset[Place] = frozenset()
    # The open sizes in it, which take the size of what they meet.
    opens: frozenset[Key] = frozenset()
    # The choices between readings that led to it.
    causes: frozenset[Key] = frozenset()

    def __eq__(self, other: object) -> bool:
        if isinstance(other, int):
            return self.is_fixed and self.original == other
        return isinstance(other, Size) and self.values == other.values

    def __hash__(self) -> int:
        return hash(self.original if self.is_fixed else self.values)

    def __repr__(self) -> str:
        return ast.unparse(ast.parse(self._spell()))

    def __add__(self, other: Size | int) -> Size:
        other = to_size(other)
        if self.kind == "number" and other.kind != "number":
            return other + self
        if other.kind == "number" and self.kind == "+" and self.parts[1].kind == "number":
            return self.parts[0] + (self.parts[1] + other)
        return self if other.kind == "number" and other == 0 else combine("+", self, other)

    def __sub__(self, other: Size | int) -> Size:
        other = to_size(other)
        return self + other * -1 if other.kind == "number" else combine("-", self, other)

    def __mul__(self, other: Size | int) -> Size:
        return multiply([self, to_size(other)])

    def __truediv__(self, other: Size | int) -> Size:
        return self if other == 1 else combine("/", self, to_size(other))

    def __floordiv__(self, other: Size | int) -> Size:
        if other == 1:
            return self
        inner, offset = self.parts if self.kind == "+" else (self, number(0))
        if inner.kind == "//" and inner.parts[1].kind == offset.kind == "number":
            dividend, divisor = inner.parts
            return (dividend + offset * divisor) // (divisor * other)
        return combine("//", self, to_size(other))

    @property
    def original(self) -> int:
        return int(self.values[_ORIGINAL])

    @property
    def stored(self) -> int:
        return self.original if self.is_fixed else min(max(int(self.values[_STORED]), 1), MAX_SIZE)

    @functools.cached_property
    def is_fixed(self) -> bool:
        return len(set(self.values)) == 1

    @property
    def is_freed(self) -> bool:
        """Whether it varies where the file had a number. A size that was dynamic already is not freed."""
        return bool(self.origins) and not self.is_fixed

    @property
    def is_whole(self) -> bool:
        return all(value % 1 == 0 for value in self.values)

    @property
    def factors(self) -> tuple[Size, ...]:
        """The outermost comes first."""
        if self.kind == "joined" and len(set(self.parts)) == 1:
            return (number(len(self.parts)), *self.parts[0].factors)
        return self.parts if self.kind == "*" else (self,)

    def grows_like(self, other: Size) -> bool:
        """Whether the two differ by no more than roundings and borders."""
        ours, theirs = self.values[_HUGE], other.values[_HUGE]
        return bool(abs(ours - theirs) * 1000 <= abs(ours))

    def round_up(self, multiple: int) -> Size:
        return (self + (multiple - 1)) // multiple * multiple

    def because_of(self, choice: Key) -> Size:
        return replace(self, causes=self.causes | {choice})

    def _spell(self) -> str:
        words = [f"({part._spell()})" for part in self.parts]
        if self.is_fixed:
            return str(self.original)
        if self.kind in ("input", "opaque"):
            return str(self.tag)
        if self.kind in ("min", "max"):
            return f"{self.kind}({', '.join(words)})"
        if self.kind == "+" and self.parts[1].is_fixed and self.parts[1].original < 0:
            return f"{words[0]} - {-self.parts[1].original}"
        return {"joined": "+", "open": ""}.get(self.kind, self.kind).join(words)


@functools.lru_cache(maxsize=4096)
def number(value: int) -> Size:
    return Size("number", (value,) * (_HUGE + 1 + _PERIOD))


def to_size(size: Size | int) -> Size:
    return size if isinstance(size, Size) else number(int(size))


def variable(name: str, place: Place, original: int, stored: int, is_freed: bool) -> Size:
    rng = random.Random(str(place))
    start, step = rng.randrange(5000, 9000), rng.randrange(1, 100, 2)
    huge = original * (100_000 + 7_000 * place[1] + 50_000 * place[0])
    values = (original, stored, huge, *range(start, start + step * _PERIOD, step))
    return Size("input", values, tag=name, origins=frozenset([place] if is_freed else []))


def opaque(key: Key, original: int, origins: Iterable[Place] = ()) -> Size:
    """A size that only the tensor that has it can tell."""
    values = variable("", (-1 - key[0], key[1]), original, 1, is_freed=False).values
    return Size("opaque", values, tag="unknown", origins=frozenset(origins))


def open_size(key: Key, default: Size) -> Size:
    return replace(default, kind="open", parts=(default,), tag=key, opens=default.opens | {key})


def combine(kind: str, *parts: Size) -> Size:
    opens = frozenset[Key]().union(*(part.opens for part in parts))
    causes = frozenset[Key]().union(*(part.causes for part in parts))
    columns = zip(*(part.values for part in parts), strict=True)
    values = tuple(functools.reduce(_OPERATORS[kind], column) for column in columns)
    if len(set(values)) == 1 and not opens:
        return Size("number", number(int(values[0])).values, causes=causes)
    return Size(kind, values, parts, None, get_origins(parts), opens, causes)


def get_origins(sizes: Iterable[Size]) -> frozenset[Place]:
    return frozenset[Place]().union(*(size.origins for size in sizes))


def list_factors(sizes: Iterable[Size]) -> list[Size]:
    """Neighbouring numbers become one, and a size that was split is whole again."""
    factors: list[Size] = []
    for factor in (factor for size in sizes for factor in size.factors):
        last = factors[-1] if factors else None
        if last and last.kind == factor.kind == "number":
            factors[-1] = combine("*", last, factor)
        elif factor.kind != "number" or factor != 1:
            factors.append(factor)
    for index, (first, second) in enumerate(itertools.pairwise(factors)):
        for quotient, divisor in ((first, second), (second, first)):
            if quotient.kind == "/" and quotient.parts[1] == divisor:
                return list_factors([*factors[:index], quotient.parts[0], *factors[index + 2 :]])
    return factors


def multiply(sizes: Iterable[Size]) -> Size:
    sizes = [size for size in sizes if size.kind != "number" or size != 1]
    factors = sizes if len(sizes) == 1 else list_factors(sizes)
    return combine("*", *factors) if factors[1:] else next(iter(factors), number(1))


def join(sizes: Sequence[Size]) -> Size:
    return combine("joined", *sizes) if sizes[1:] else sizes[0]


def get_originals(sizes: Iterable[Size]) -> list[int]:
    return [size.original for size in sizes]
