import pickle

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter as LiteRTInterpreter
from ai_edge_litert.schema_py_generated import TensorType
from sample_models import make_array

import tflower
from graph_builder import GraphBuilder
from oracle import model_tolerance


def build_accumulator(stored_shape=(2,)):
    g = GraphBuilder()

    def get_handle(builder):
        handle = builder.tensor(shape=[], type=TensorType.RESOURCE)
        builder.add_operator("VAR_HANDLE", [], [handle], shared_name="total", container="")
        return handle

    start = GraphBuilder(parent=g)
    start.add_operator("ASSIGN_VARIABLE", [get_handle(start), np.float32([10, 20])], [])
    g.add_operator("CALL_ONCE", [], [], init_subgraph_index=start.returns())
    x, handle, old = g.input([2], name="x"), get_handle(g), g.tensor(shape=[2])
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
