"""Calls at the sizes of the last one, which run the program without IREE's machine."""

import numpy as np
import pytest

import tflower
from oracle import check
from tflower._runtime import iree_adapter
from tools.graph_builder import GraphBuilder


@pytest.fixture
def invocations(monkeypatch):
    """Grows with each call of a signature that goes through IREE."""
    seen, invoke = [], iree_adapter.invoke

    def count(context, function, arguments, results):
        if "tflower.interface" in function.reflection:
            seen.append(function.name)
        return invoke(context, function, arguments, results)

    monkeypatch.setattr(iree_adapter, "invoke", count)
    return seen


@pytest.fixture(scope="module")
def arithmetic():
    g = GraphBuilder()
    x, y = g.input([None, None], name="x"), g.input([None, None], name="y")
    return tflower.compile(g.build(g.op("MUL", x, y), g.op("LESS", x, y, dtype="bool")))


@pytest.mark.parametrize("side", [0, 3, 300])
@pytest.mark.parametrize("arrange", [np.asarray, np.asfortranarray, np.flipud])
def test_each_call_reads_its_own_inputs_and_has_its_own_results(arithmetic, invocations, side, arrange):
    model, rng = arithmetic.copy(), np.random.default_rng(0)
    calls = [[arrange(rng.random((side, side), np.float32)) for _ in "xy"] for _ in range(4)]
    calls[2][0].flags.writeable = False
    results = [model(*calls[0]), model(*calls[1]), model(*calls[2]), model(y=calls[3][1], x=calls[3][0])]
    for (x, y), (product, less) in zip(calls, results, strict=True):
        np.testing.assert_array_equal(product, x * y, strict=True)
        np.testing.assert_array_equal(less, x < y, strict=True)
    assert len(invocations) == 1 or side == 0


def test_other_sizes_go_through_iree_again(arithmetic, invocations):
    model = arithmetic.copy()
    for side in (2, 2, 2, 200, 200, 2, 2):
        x = np.full((side, 1), side, np.float32)
        np.testing.assert_array_equal(model(x, x.T)[0], x * x.T, strict=True)
    assert len(invocations) == 3


def test_denormals_are_flushed_as_in_the_first_call_and_only_inside_it(arithmetic):
    model, tiny = arithmetic.copy(), np.float32([[1e-20]])
    assert [model(tiny, tiny)[0].item() for _ in range(3)] == [0, 0, 0]
    assert tiny * tiny > 0


def test_a_failed_check_names_its_layer(invocations):
    g = GraphBuilder()
    model = tflower.compile(g.build(g.op("GATHER", g.input([None]), g.input([1], "int32"))))
    errors = []
    for index in (2, 0, 1, 2, 1):
        try:
            assert model([5, 6], [index])[0] == 5 + index
        except tflower.InputError as error:
            errors.append(str(error))
    assert errors[0] == errors[1]
    assert "operator 0 (GATHER" in errors[0]
    assert len(invocations) == 2


def test_a_stream_keeps_its_window(invocations):
    g = GraphBuilder()
    state = g.tensor(shape=[3], isVariable=True)
    window = g.op("CONCATENATION", state, g.input([2]), axis=0)
    g.add_operator("SLICE", [window, [2], [3]], [state])
    check(g.build(g.op("MUL", window, g.weights(5))), *[(2,)] * 5, routes=["kernels"])
    assert len(invocations) == 1


def test_state_can_be_read_and_set_between_repeats(invocations):
    g = GraphBuilder()
    x, total, new = g.input([2], name="x"), g.input([2], name="h_in"), g.tensor(name="h_out")
    g.add_operator("ADD", [x, total], [new])
    model = tflower.compile(g.build(new, g.op("NEG", new)), state={"h_in": "h_out"})

    def run():
        return [model([1, 10])[0].tolist() for _ in range(3)]

    assert run() == [[-1, -10], [-2, -20], [-3, -30]]
    saved = model.get_state()
    assert run() == [[-4, -40], [-5, -50], [-6, -60]]
    model.set_state(saved)
    assert run() == [[-4, -40], [-5, -50], [-6, -60]]
    assert saved["h_in"].tolist() == [3, 30]
    assert invocations.count("main") == 3


def test_sizes_that_depend_on_data_are_never_repeated():
    g = GraphBuilder()
    model = tflower.compile(g.build(g.op("FILL", g.input([1], "int32"), np.float32(7), dtype="float32")))
    assert [model([length])[0].tolist() for length in (1, 2, 3)] == [[7], [7, 7], [7, 7, 7]]
