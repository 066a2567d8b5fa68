"""The option `state`, and what a model does with the variables that it makes."""

import pickle
from pathlib import Path

import numpy as np
import pytest

import language_models
import tflower
from tools.graph_builder import GraphBuilder


def build_adder(total_shape=(None, 2)):
    g = GraphBuilder()
    x, total = g.input([None, 2], name="x"), g.input(total_shape, name="h_in")
    new, doubled = g.tensor(name="h_out", shape=[None, 2]), g.tensor(name="y")
    g.add_operator("ADD", [x, total], [new])
    g.add_operator("ADD", [new, new], [doubled])
    return g.build(new, doubled)


@pytest.fixture(scope="module")
def compiled():
    return tflower.compile(build_adder(), state={"h_in": "h_out"})


@pytest.fixture
def adder(compiled):
    return compiled.copy()


def step(model):
    (doubled,) = model([[1, 10]])
    return doubled.tolist()


def test_state_leaves_the_interface_and_starts_at_zero(adder):
    assert [info.name for info in (*adder.inputs, *adder.outputs)] == ["x", "y"]
    assert list(adder.signatures) == ["main"]
    assert [step(adder), step(adder)] == [[[2, 20]], [[4, 40]]]
    adder.reset()
    assert step(adder) == [[2, 20]]


def test_copies_have_their_own_state_which_can_be_restored(adder):
    step(adder)
    saved, other = adder.get_state(), adder.copy()
    assert {name: array.tolist() for name, array in saved.items()} == {"h_in": [[1, 10]]}
    assert [step(adder), step(other)] == [[[4, 40]], [[2, 20]]]
    for model in (adder, other):
        model.set_state(saved)
        assert [step(model), step(model)] == [[[4, 40]], [[6, 60]]]
    assert saved["h_in"].tolist() == [[1, 10]]
    with pytest.raises(tflower.InputError, match="'h_in' takes shape 1x2"):
        adder.set_state({"h_in": np.zeros((2, 2), "float32")})


def test_a_saved_model_keeps_the_option(adder, tmp_path):
    step(adder)
    adder.save(tmp_path / "m.vmfb")
    for model in (tflower.load(tmp_path / "m.vmfb"), pickle.loads(pickle.dumps(adder))):
        assert [step(model), step(model)] == [[[2, 20]], [[4, 40]]]
        assert model.get_state()["h_in"].tolist() == [[2, 20]]


def test_a_call_that_would_resize_the_state_is_refused(adder):
    with pytest.raises(tflower.InputError, match="h_in"):
        adder(np.ones((3, 2), "float32"))
    assert step(adder) == [[2, 20]]


def test_quantised_state_starts_at_its_zero_point():
    g = GraphBuilder()
    x, total = (g.input([2], "uint8", name=name, quantization=(1.0, 100)) for name in ("x", "h"))
    new = g.tensor("uint8", name="next", quantization=(1.0, 100))
    g.add_operator("ADD", [x, total], [new])
    data = g.build(new, g.op("RELU", new))
    assert tflower.compile(data, state="h=next")([101, 105])[0].tolist() == [101, 105]
    assert tflower.verify(data, state="h=next")


@pytest.mark.parametrize(
    ("state", "message"),
    [
        ("cache*", "has only the inputs 'x', 'h_in'"),
        ("h_in", "write INPUT=OUTPUT.*'h_out', 'y'"),
        ({"h_in": "out"}, "write INPUT=OUTPUT"),
        ("", "has to be names"),
        ({"h_in": 1}, "has to be names"),
        (3, "has to be names"),
    ],
)
def test_bad_state(state, message):
    with pytest.raises(tflower.InputError, match=message):
        tflower.import_model(build_adder(), state=state)


def test_state_has_to_fit_its_output(subtraction):
    with pytest.raises(tflower.InputError, match=r"it is float32 \[2\], and tensor 'h_out'"):
        tflower.import_model(build_adder([2]), state="h_in=h_out")
    with pytest.raises(tflower.UnsupportedError, match="without the option"):
        subtraction.get_state()


def test_verify_compares_state_that_no_output_shows(monkeypatch):
    g = GraphBuilder()
    x, total, new = g.input([2]), g.input([2], name="h"), g.tensor(name="next")
    g.add_operator("ADD", [x, total], [new])
    data = g.build(new)
    (run,) = tflower.verify(data, state="h=next").runs
    assert [(output.name, output.matches) for output in run.outputs] == [("h", True)]
    monkeypatch.setattr(tflower.Model, "get_state", lambda _: {"h": np.zeros(2, "float32")})
    assert not tflower.verify(data, state="h=next")


def test_the_commands(cli):
    Path("m.tflite").write_bytes(language_models.build(axis=0))
    options = ["m.tflite", "--state", "kv_cache_*"]
    assert "in 2 of 2 runs" in cli("verify", *options)
    assert "LiteRT cannot" not in cli("bench", *options, "--seconds", 0, "--signature", "prefill_8")
    assert "tflower." not in cli("inspect", *options)
    assert (
        cli("compile", *options)
        == "m.vmfb: (tokens: 1x1 int32, input_pos: 1 int32) -> (logits: 1x1x96 float32)\n"
    )


def test_a_long_interface_is_summed_up():
    g = GraphBuilder()
    model = tflower.compile(g.build(g.op("ADD_N", *(g.input([2], name=f"part_{i}") for i in range(12)))))
    assert repr(model) == "<tflower.Model (12 of part_*: 2 float32) -> (t12: 2 float32)>"


def test_state_that_is_an_input_outlives_that_input():
    g = GraphBuilder()
    x, last = g.input([4]), g.input([4])
    results = {"change": g.op("SUB", x, last), "next": g.op("RESHAPE", x, [4])}
    g.add_signature("step", {"x": x, "last": last}, results)
    data = g.build(*results.values())
    model = tflower.compile(data, state={"last": "next"})
    assert [model([n] * 4)[0][0] for n in (1, 3, 7, 15)] == [1, 2, 4, 8]


# What the two variables become, and the output, from their old values and from `a` with one row replaced.
UPDATES = {
    "plain": lambda a, b, new: (new, b, new),
    "old value read later": lambda a, b, new: (new, b, a),
    "old value kept": lambda a, b, new: (new, a, b),
    "new value kept twice": lambda a, b, new: (new, new, b),
    "new value not kept": lambda a, b, new: (a, b, new),
    "swapped": lambda a, b, new: (b, new, a),
}


@pytest.mark.parametrize("target", ["llvm-cpu", "vulkan"])
@pytest.mark.parametrize("case", UPDATES)
def test_an_update_in_place_spoils_no_other_value(case, target):
    g = GraphBuilder()
    row, corner, a, b = g.input([1, 4]), g.input([2], "int32"), g.input([3, 4]), g.input([3, 4])
    new = g.op("DYNAMIC_UPDATE_SLICE", a, g.op("NEG", row), corner)
    next_a, next_b, shown = (g.op("RESHAPE", each, [3, 4]) for each in UPDATES[case](a, b, new))
    results = {"y": g.op("ADD", shown, g.op("SUM", new, [0])), "a": next_a, "b": next_b}
    g.add_signature("step", {"row": row, "corner": corner, "a": a, "b": b}, results)
    model = tflower.compile(g.build(*results.values()), target, state="a,b")

    a, b = np.zeros((2, 3, 4), np.float32)
    for turn in range(5):
        new = a.copy()
        new[turn % 3] = -1 - turn
        a, b, shown = UPDATES[case](a, b, new)
        (y,) = model(np.full((1, 4), 1 + turn, np.float32), np.int32([turn % 3, 0]))
        np.testing.assert_array_equal(y, shown + new.sum(0))


def test_a_snapshot_of_one_variable_in_another_stays_as_it_was():
    g = GraphBuilder()
    row, a = g.input([1, 4]), g.input([3, 4])
    results = {"y": g.op("NEG", row), "a": g.op("DYNAMIC_UPDATE_SLICE", a, row, [1, 0])}
    g.add_signature("write", {"row": row, "a": a}, results)
    other = GraphBuilder(parent=g)
    a, b = other.input([3, 4]), other.input([3, 4])
    kept = {"y": other.op("SUM", b, [0, 1]), "b": other.op("RESHAPE", a, [3, 4])}
    other.returns(*kept.values())
    other.add_signature("keep", {"a": a, "b": b}, kept)
    write, keep = tflower.compile(g.build(*results.values()), state="a,b").signatures.values()

    seen = []
    for value in (1, 2, 3):
        write(np.full((1, 4), value, np.float32))
        seen.append(keep()[0].item())
    assert seen == [0, 4, 8]
