"""The accuracy contract, as assertions on one output."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def exact(ours: Array, reference: Array) -> None:
    np.testing.assert_array_equal(ours, reference)


def operator_tolerance(ours: Array, reference: Array) -> None:
    if reference.dtype.kind not in "fc":
        return exact(ours, reference)
    if reference.dtype.kind == "f":
        # Infinity may stay infinity where the reference clamps it.
        clamped = np.isinf(ours) & (reference == np.sign(ours) * np.finfo(reference.dtype).max)
        ours = np.where(clamped, reference, ours)
    np.testing.assert_allclose(ours, reference, rtol=1e-4, atol=1e-4)


def model_tolerance(ours: Array, reference: Array, share: float = 1e-3) -> None:
    if reference.dtype.kind != "f":
        return exact(ours, reference)
    np.testing.assert_allclose(ours, reference, rtol=0, atol=share * np.abs(reference).max(initial=0))


TOLERANCES = {each.__name__: each for each in (exact, operator_tolerance, model_tolerance)}
