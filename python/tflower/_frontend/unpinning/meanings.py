"""What the numbers in a tensor can have to do with a freed size."""

from dataclasses import dataclass

from .sizes import Size


@dataclass(frozen=True)
class Sum:
    count: Size


@dataclass(frozen=True)
class Mean:
    count: Size


@dataclass(frozen=True)
class Share:
    """They were divided by a whole number, which a sum after it may show to be its count."""

    divisor: Size


@dataclass(frozen=True)
class Weights:
    """They add up to 1, so a sum with them does not grow with the size."""


@dataclass(frozen=True)
class Index:
    extent: Size
    # How many elements of the flattened axis a step stands for.
    stride: Size


@dataclass(frozen=True)
class Coordinate:
    """They come from a ramp that counts along these sizes."""

    sizes: tuple[Size, ...]


Meaning = Sum | Mean | Share | Weights | Index | Coordinate
