"""Compares compiled models with LiteRT's reference kernels, under the accuracy contract."""

import numpy as np
import pytest

import tflower
from routes import for_each_route, record
from tools.gpu_pack.cases import Call
from tools.gpu_pack.tolerances import exact, model_tolerance, operator_tolerance
from tools.litert_runner import LiteRT

__all__ = ["exact", "model_tolerance", "operator_tolerance"]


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

    steps = [
        Call(call, outputs, resets and get_shapes(call) != get_shapes(calls[position - 1]))
        for position, (call, outputs) in enumerate(zip(calls, expected, strict=True))
    ]
    if routes is None:
        record(model, [Call(call, None) for call in bad_calls] + steps, compare)

    for compiled in for_each_route(model, routes):
        for call in bad_calls:
            with pytest.raises(tflower.InputError, match=match):
                compiled(*call)
        for step in steps:
            if step.resets:
                compiled.reset()
            assert_same(compiled(*step.inputs), step.outputs, compare, get_shapes(step.inputs))
            if compiled.target == "llvm-cpu" and not compiled._is_stateful:
                assert_same(compiled(*step.inputs), step.outputs, compare, "when the call is repeated")
