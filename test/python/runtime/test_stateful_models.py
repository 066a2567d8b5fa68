import pickle

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter as LiteRTInterpreter

import tflower
from oracle import model_tolerance
from sample_models import make_array
from tools.graph_builder import GraphBuilder


def build_accumulator(stored_shape=(2,)):
    g = GraphBuilder()
    start = GraphBuilder(parent=g)
    start.add_operator("ASSIGN_VARIABLE", [start.variable("total"), np.float32([10, 20])], [])
    g.add_operator("CALL_ONCE", [], [], init_subgraph_index=start.returns())
    x, handle, old = g.input([2], name="x"), g.variable("total"), g.tensor(shape=[2])
    g.add_operator("READ_VARIABLE", [handle], [old])
    total = g.tensor(shape=stored_shape)
    g.add_operator("ADD", [old, g.op("TANH", x)], [total])
    g.add_operator("ASSIGN_VARIABLE", [handle, total], [])
    return g.build(total)


def test_a_variable_whose_assigned_shape_is_not_stored():
    assert tflower.compile(build_accumulator(stored_shape=None))([0, 0])[0].tolist() == [10, 20]


def test_verify_follows_the_state():
    assert tflower.verify(build_accumulator())


def test_verify_finds_the_layer_among_variables(plant_bug):
    plant_bug()
    assert "TANH" in tflower.verify(build_accumulator()).culprit.layer


def test_an_interpreter_keeps_its_state_until_it_is_reset():
    interpreter = tflower.Interpreter(model_content=build_accumulator())
    interpreter.allocate_tensors()
    interpreter.set_tensor(interpreter.get_input_details()[0]["index"], np.float32([100, 0]))

    def step():
        interpreter.invoke()
        return interpreter.get_tensor(interpreter.get_output_details()[0]["index"]).round().tolist()

    assert [step(), step()] == [[11, 20], [12, 20]]
    interpreter.reset_all_variables()
    assert step() == [11, 20]


def test_a_pickled_copy_starts_afresh():
    model = tflower.compile(build_accumulator())
    (first,) = model([1, 2])
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model))([1, 2]), [first])


def test_a_resize_clears_the_state_of_a_recurrent_layer_as_in_litert():
    g = GraphBuilder()
    x, state = g.input([1, None, 2]), g.tensor(shape=[1, 3], isVariable=True)
    data = g.build(
        g.op("UNIDIRECTIONAL_SEQUENCE_RNN", x, g.weights(3, 2), g.weights(3, 3), g.weights(3), state)
    )

    def run(interpreter):
        for steps in (2, 2, 3):
            interpreter.resize_tensor_input(x.index, [1, steps, 2])
            interpreter.allocate_tensors()
            interpreter.set_tensor(x.index, make_array(1, steps, 2))
            interpreter.invoke()
            yield interpreter.get_tensor(interpreter.get_output_details()[0]["index"])

    results = (run(kind(model_content=data)) for kind in (tflower.Interpreter, LiteRTInterpreter))
    for ours, theirs in zip(*results, strict=True):
        model_tolerance(ours, theirs)


def test_a_refused_call_leaves_the_variables_alone():
    g = GraphBuilder()
    state, table = g.tensor(shape=[2], isVariable=True), g.input([None])
    picks = [g.op("GATHER", table, g.input([2], "int32")) for _ in range(3)]
    total = g.op("ADD", state, g.op("ADD_N", *picks))
    g.add_operator("RESHAPE", [total, [2]], [state])
    model = tflower.compile(g.build(total))
    for position in range(3):
        indices = [[0, 9 if other == position else 1] for other in range(3)]
        with pytest.raises(tflower.InputError, match=f"operator {position} "):
            model([1, 2], *indices)
    assert [model([1, 2], *[[0, 1]] * 3)[0].tolist() for _ in range(2)] == [[3, 6], [6, 12]]


def test_an_output_is_not_the_variable_s_own_memory():
    g = GraphBuilder()
    x, handle, old = g.input([None]), g.variable("last"), g.tensor(shape=[None])
    start = GraphBuilder(parent=g)
    start.add_operator("ASSIGN_VARIABLE", [start.variable("last"), [0.0]], [])
    g.add_operator("CALL_ONCE", [], [], init_subgraph_index=start.returns())
    g.add_operator("READ_VARIABLE", [handle], [old])
    new = g.tensor(shape=[None])
    g.add_operator("ADD", [old, x], [new])
    g.add_operator("ASSIGN_VARIABLE", [handle, new], [])
    model, ones = tflower.compile(g.build(new)), np.ones(50_000, "float32")
    (first,) = model(ones)
    first[:] = 9
    assert set(model(ones)[0]) == {2}
    assert set(first) == {9}


def test_variables_after_a_fork(python, tmp_path):
    tflower.compile(build_accumulator()).save(tmp_path / "m.vmfb")
    python("""
        import os, signal, sys, pytest, tflower
        alone, shared = (tflower.load("m.vmfb", threads) for threads in (1, 2))
        def step(model):
            return model([100, 0])[0].round().tolist()
        assert step(alone) == step(shared) == [11, 20]
        if os.fork():
            assert os.wait()[1] == 0
            assert step(alone) == step(shared) == [12, 20]
            sys.exit()
        signal.alarm(60)
        assert step(alone) == [12, 20]
        with pytest.raises(tflower.UnsupportedError, match="a fork has lost the model's variables"):
            step(shared)
        shared.reset()
        assert step(shared) == [11, 20]
    """)
