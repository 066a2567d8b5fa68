"""Finds out whether a model with a loop is quicker without its worker threads.

Each turn of a loop is handed to the workers anew, which takes longer than small layers do. Whether the other
layers make up for that depends on the machine and the sizes, so the user's first calls try both ways.
"""

from collections import defaultdict

# The first call of each way also warms it up.
_HEATS = 3


class Race:
    """Calls whose inputs are within a factor of two in size share a result."""

    def __init__(self) -> None:
        self._times: dict[tuple[int, bool], list[float]] = defaultdict(list)

    def goes_alone(self, elements: int) -> bool:
        shared, alone = (self._times[elements.bit_length(), way] for way in (False, True))
        if len(shared) < _HEATS:
            return False
        if len(alone) < _HEATS:
            return not alone[1:] or min(alone) < 1.5 * min(shared)
        return min(alone) < min(shared)

    def record(self, elements: int, was_alone: bool, seconds: float) -> None:
        times = self._times[elements.bit_length(), was_alone]
        if len(times) < _HEATS:
            times.append(seconds / max(elements, 1))
