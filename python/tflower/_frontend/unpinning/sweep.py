"""One pass over the layers, which gives each tensor its shape under one reading of the file's constants."""

import collections
import functools
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from enum import IntEnum

from ..tflite.graph import Tensor
from .exported import Exported
from .meanings import Meaning
from .plan import Plan, RefusalError, Shape
from .sizes import Key, Place, Size, multiply, open_size


class Opener(IntEnum):
    """The kinds of layers whose sizes can follow what they meet. Of two, the later kind gives way."""

    TRANSPOSED_CONVOLUTION = 1
    RESIZE = 2
    PAD = 3
    SLICE = 4
    REPEAT = 5


@dataclass(frozen=True)
class Open:
    """A size that is `default` unless it meets another that it `accepts`."""

    opener: Opener
    default: Size
    # The size of the layer's operand.
    source: Size
    accepts: Callable[[Size], bool]


@dataclass
class Reading:
    """What has been decided. The solver changes it between sweeps."""

    choices: dict[Key, int] = field(default_factory=dict)
    # The positions of the layers that may need unlike sizes to be equal, such as a height and a width.
    tolerated: set[int] = field(default_factory=set)
    # Input sizes that have to equal those of another input.
    aliases: dict[Place, Place] = field(default_factory=dict)
    # None for an open size that keeps its default.
    bindings: dict[Key, Size | None] = field(default_factory=dict)
    # The open sizes that met nothing, and are bound only because an output had the size of an input.
    guessed: set[Key] = field(default_factory=set)


class UnlikeSizesError(RefusalError):
    """A layer joins sizes that are equal only by chance, which may mean that a reading is wrong."""


class Sweep:
    def __init__(self, exported: Exported, inputs: Sequence[Shape], reading: Reading) -> None:
        self.exported = exported
        self.reading = reading
        self.inputs = [
            [self._resolve(inputs, (i, axis)) for axis in range(len(shape))] for i, shape in enumerate(inputs)
        ]
        self.plan = Plan(shapes=dict(zip(exported.inputs, self.inputs, strict=True)))
        # That of the present layer.
        self.position = 0
        self.opens: dict[Key, Open] = {}
        # The sizes that open ones have met, in order.
        self.offers: list[tuple[Key, Size]] = []
        self.new_aliases: dict[Place, Place] = {}
        # How many readings each choice has.
        self.alternatives: dict[Key, int] = {}
        # The shapes before and after each reshape.
        self.reshapes: list[tuple[Shape, Shape]] = []
        # Where slices of a length start along an axis of a size.
        self.pieces: dict[tuple[Size, int], set[int]] = collections.defaultdict(set)
        self.meanings: dict[Tensor | None, Meaning] = {}

    def _resolve(self, inputs: Sequence[Shape], place: Place) -> Size:
        while place in self.reading.aliases:
            place = self.reading.aliases[place]
        return inputs[place[0]][place[1]]

    def choose(self, count: int, slot: int = 0) -> tuple[int, Key]:
        """Which of the present layer's readings to take. The first is the likeliest."""
        key = (self.position, slot)
        self.alternatives[key] = count
        return min(self.reading.choices.get(key, 0), count - 1), key

    def open(
        self,
        slot: int,
        opener: Opener,
        default: Size,
        source: Size,
        accepts: Callable[[Size], bool] = lambda _: True,
    ) -> Size:
        key = (self.position, slot)
        self.opens[key] = Open(opener, default, source, accepts)
        if key in self.reading.bindings:
            return self.reading.bindings[key] or default
        return open_size(key, default)

    def has_met(self, slot: int) -> bool:
        """Whether that size of the present layer follows another."""
        key = (self.position, slot)
        return self.reading.bindings.get(key) is not None and key not in self.reading.guessed

    def get_loose(self, size: Size) -> frozenset[Key]:
        """The open sizes in it that are not decided yet."""
        return size.opens.difference(self.reading.bindings)

    def find_sizes(self, original: int, origins: Collection[Place] | None = None) -> list[Size]:
        """The freed sizes so far that had this value, the latest first."""
        found = [size for shape in self.plan.shapes.values() for size in shape if size.original == original]
        return [size for size in reversed(found) if size.is_freed and origins in (None, size.origins)]

    def solve(self, size: Size, target: Size) -> list[tuple[Key, Size]]:
        """What the open sizes in `size` have to be, for it to equal `target`."""
        if not self.get_loose(size) or size.original != target.original:
            return []
        if size.kind == "open":
            if size.tag not in self.get_loose(size):
                return self.solve(size.parts[0], target)
            is_possible = size.tag not in self.get_loose(target) and self.opens[size.tag].accepts(target)
            return [(size.tag, target)] if is_possible else []
        if size.kind == "+" and size.parts[1].kind == "number":
            return self.solve(size.parts[0], target - size.parts[1])
        if size.kind != "*":
            return []
        if len(size.parts) == len(target.factors):
            pairs = list(zip(size.parts, target.factors, strict=True))
            if all(ours.original == theirs.original for ours, theirs in pairs):
                return [offer for pair in pairs for offer in self.solve(*pair)]
        loose, *others = sorted(size.parts, key=lambda part: part.kind == "number")
        rest = multiply(others)
        if rest.kind == "number" and (loose.is_fixed or (target / rest).is_whole):
            return self.solve(loose, target / rest)
        return []

    def settle(self, size: Size) -> None:
        """Has the open sizes in it keep their defaults."""
        self.reading.bindings |= dict.fromkeys(self.get_loose(size))

    def meet_all(self, sizes: Sequence[Size]) -> Size:
        """The size of axes that a layer needs to be equal. The one that gives way least leads."""
        ranked = sorted(sizes, key=lambda size: self._rank(self.get_loose(size)))
        return functools.reduce(self._meet, ranked)

    def _meet(self, first: Size, second: Size) -> Size:
        if first == second and self.get_loose(first) and self.get_loose(second):
            return first
        ways = [(self.solve(a, b), b) for a, b in ((first, second), (second, first))]
        offers, target = max(ways, key=lambda way: self._rank([key for key, _ in way[0]]))
        if offers:
            self.offers += offers
            return target
        if first == second or not (first.is_freed or second.is_freed):
            return second if first.is_fixed and not second.is_fixed else first
        if first.is_fixed or second.is_fixed:
            freed = second if first.is_fixed else first
            raise RefusalError(
                f"it joins {freed} with a size that is fixed at {freed.original}", first, second
            )
        if not first.grows_like(second) and self.position not in self.reading.tolerated:
            self._alias_inputs(first, second)
            raise UnlikeSizesError(f"it joins {first} with {second}", first, second)
        return max(first, second, key=lambda size: (size.is_freed, len(size.factors)))

    def _rank(self, keys: Collection[Key]) -> tuple[float, ...]:
        """How readily the last of these open sizes gives way. Of two resizes, the larger step does."""
        if not keys:
            return ()
        last = self.opens[max(keys)]
        ratio = last.default.original / max(last.source.original, 1)
        return (last.default.is_fixed, last.opener, ratio, *max(keys))

    def _alias_inputs(self, first: Size, second: Size) -> None:
        for kept, other in zip(*sorted([sorted(first.origins), sorted(second.origins)]), strict=False):
            sizes = [self.inputs[position][axis].original for position, axis in (kept, other)]
            if kept[0] < other[0] and sizes[0] == sizes[1]:
                self.new_aliases[other] = kept
