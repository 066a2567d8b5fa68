"""Compares compiled models with LiteRT's reference kernels, under the accuracy contract."""

import numpy as np
import pytest

import tflower
from routes import for_each_route
from tools.litert_runner import LiteRT


def exact(ours, reference):
    np.testing.assert_array_equal(ours, reference)


def operator_tolerance(ours, reference):
    if reference.dtype.kind not in "fc":
        return exact(ours, reference)
    if reference.dtype.kind == "f":
        # Infinity may stay infinity where the reference clamps it.
        clamped = np.isinf(ours) & (reference == np.sign(ours) * np.finfo(reference.dtype).max)
        ours = np.where(clamped, reference, ours)
    np.testing.assert_allclose(ours, reference, rtol=1e-4, atol=1e-4)


def model_tolerance(ours, reference, share=1e-3):
    if reference.dtype.kind != "f":
        return exact(ours, reference)
    np.testing.assert_allclose(ours, reference, rtol=0, atol=share * np.abs(reference).max(initial=0))


def random_array(rng, shape, dtype):
    """Narrow integers take all their values. Wide ones stay small, so that their sums and products fit."""
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return np.asarray(rng.random(shape) < 0.5)
    if dtype.kind in "iu":
        limits = np.iinfo(dtype)
        low, high = (limits.min, limits.max) if dtype.itemsize <= 2 else (max(limits.min, -100), 100)
        return np.asarray(rng.integers(low, high, shape, dtype, endpoint=True))
    values = rng.standard_normal(shape) * 2
    return np.asarray(values + 1j * rng.standard_normal(shape) if dtype.kind == "c" else values, dtype)


def make_call(litert, case, rng):
    """A case has an entry for each input: a tuple is a shape to fill at random, and anything else is data."""
    case = [case] if isinstance(case, tuple | np.ndarray) else case
    return [
        random_array(rng, item, details["dtype"])
        if isinstance(item, tuple)
        else np.asarray(item, details["dtype"])
        for item, details in zip(case, litert.inputs, strict=True)
    ]


def assert_same(ours, reference, compare, note):
    assert len(ours) == len(reference)
    for position, (mine, theirs) in enumerate(zip(ours, reference, strict=True)):
        try:
            assert (mine.shape, mine.dtype) == (theirs.shape, theirs.dtype), (
                mine.shape,
                theirs.shape,
                mine.dtype,
            )
            compare(mine, theirs)
        except AssertionError as error:
            error.add_note(f"output {position}; {note}")
            raise


def get_shapes(arrays):
    return [array.shape for array in arrays]


def check(
    model,
    *cases,
    compare=operator_tolerance,
    rejects=(),
    match=r"operator \d+",
    reference=None,
    resets=False,
    routes=None,
):
    """Compiles `model` once for each route, and runs the cases in order. Both sides have to refuse `rejects`.

    LiteRT runs `reference` instead, if there is one. It clears its variable tensors when an input
    changes size; with `resets`, so does the compiled model.
    """
    assert cases
    rng = np.random.default_rng(0)
    litert = LiteRT(reference or model)
    calls = [make_call(litert, case, rng) for case in cases]
    expected = [litert(*call) for call in calls]
    bad_calls = [make_call(litert, case, rng) for case in rejects]
    for call in bad_calls:
        with pytest.raises((RuntimeError, ValueError)):
            LiteRT(model)(*call)

    for compiled in for_each_route(model, routes):
        for call in bad_calls:
            with pytest.raises(tflower.InputError, match=match):
                compiled(*call)
        for position, (call, outputs) in enumerate(zip(calls, expected, strict=True)):
            if resets and get_shapes(call) != get_shapes(calls[position - 1]):
                compiled.reset()
            assert_same(compiled(*call), outputs, compare, get_shapes(call))
