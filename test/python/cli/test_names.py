"""A tensor's name is only ever text."""

import json
import zipfile
from pathlib import Path

import numpy as np
import pytest

import tflower
from tools.graph_builder import GraphBuilder

NAMES = ['"} : () -> i1 //\n\\', "{input0[0]} {0} %s {", "../../up/é☃", "file", "a\0b", "long" * 20_000]


@pytest.fixture(scope="module")
def model():
    g = GraphBuilder()
    x, y = g.input([None], name=NAMES[0]), g.input([None], name=NAMES[1])
    results = [g.tensor(name=name) for name in NAMES[1:]]
    for result in results:
        g.add_operator("ADD", [x, y], [result])
    return g.build(*results)


def test_in_ir_and_in_errors(model):
    text = tflower.import_model(model).to_text(locations=True)
    compiled = tflower.compile(tflower.Module.parse(text))
    assert [info.name for info in compiled.inputs + compiled.outputs] == NAMES[:2] + NAMES[1:]
    with pytest.raises(tflower.InputError) as caught:
        compiled({NAMES[0]: [1, 2], NAMES[1]: [1, 2, 3]})
    assert f"(ADD, {NAMES[1]!r}): sizes 2 and 3" in str(caught.value)


def test_in_json_and_in_npz_files(model, cli):
    Path("model.tflite").write_bytes(model)
    np.savez("in.npz", np.ones(2, "float32"), np.ones(2, "float32"))
    (signature,) = json.loads(cli("inspect", "model.tflite", "--json"))["signatures"]
    assert [tensor["name"] for tensor in signature["outputs"]] == NAMES[1:]
    record = json.loads(cli("run", "model.tflite", "--input", "in.npz", "-o", "out.npz", "--json"))
    assert sorted(path.name for path in Path().iterdir()) == ["in.npz", "model.tflite", "out.npz"]
    assert zipfile.ZipFile("out.npz").testzip() is None
    with np.load("out.npz") as saved:
        assert [saved[output["name"]].tolist() for output in record["outputs"]] == [[2, 2]] * 5


def test_no_command_passes_a_control_character_on(cli):
    name = "a\x1b[2J\x07\r\x9b\u202e\nforged"
    g = GraphBuilder()
    x, y = g.input([None], name=name), g.tensor(name=name + "y")
    g.add_operator("RESHAPE", [x, [2]], [y])
    g.add_signature(name, {name: x}, {name + "y": y})
    Path("m.tflite").write_bytes(g.build(y))
    Path("custom.tflite").write_bytes(g.build(g.op(name, y, custom=b"")))
    np.save("good.npy", np.ones(2, "float32"))
    np.save("bad.npy", np.ones(3, "float32"))
    for words, status in [
        ("compile m.tflite", 0),
        ("inspect m.tflite", 0),
        ("verify m.tflite --input-shapes 2", 0),
        ("run m.vmfb --input good.npy", 0),
        ("run m.vmfb --input bad.npy", 1),
        ("run m.vmfb --input other=good.npy", 1),
        ("run m.vmfb", 1),
        ("compile m.tflite --input-shapes other:2", 1),
        ("compile custom.tflite", 1),
        ("inspect custom.tflite", 1),
    ]:
        printed = cli(*words.split(), status=status)
        assert "a\\x1b[2J\\x07\\r\\x9b\\u202e\\nforged" in printed, words
        assert all(line.isprintable() and not line.startswith("forged") for line in printed.split("\n"))
