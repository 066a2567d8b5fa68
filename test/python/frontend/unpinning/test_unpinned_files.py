"""The functions and commands that unpin and cut, and the files that they write."""

import io
import json
import logging
import zipfile
from pathlib import Path

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter

import sample_models
import tflower
from sample_models import make_array, segmenter
from tflower._frontend import tflite_objects
from tools.graph_builder import GraphBuilder
from tools.litert_runner import LiteRT

FREE = "1x?x?x3"


def with_metadata(data):
    model = tflite_objects.unpack(data)
    model.description, model.metadata = "a segmenter", []
    for name in ("TFLITE_METADATA", "OfflineMemoryAllocation"):
        model.metadata.append(schema.MetadataT(name, len(model.buffers)))
        model.buffers.append(schema.BufferT(np.frombuffer(name.lower().encode(), np.uint8)))
    file = io.BytesIO(tflite_objects.pack(model))
    with zipfile.ZipFile(file, "a") as archive:
        archive.writestr("labels.txt", "cat\ndog\n")
    return file.getvalue()


def read_metadata(data):
    model = tflite_objects.unpack(data)
    return {entry.name: model.buffers[entry.buffer].data.tobytes() for entry in model.metadata}


def test_the_file_keeps_its_signature_and_metadata():
    data = tflower.unpin(with_metadata(segmenter()), "?x?x?x3").tflite
    assert read_metadata(data) == {b"TFLITE_METADATA": b"tflite_metadata"}
    assert tflite_objects.unpack(data).description == b"a segmenter"
    assert zipfile.ZipFile(io.BytesIO(data)).read("labels.txt") == b"cat\ndog\n"

    interpreter = Interpreter(model_content=data)
    (details,) = interpreter.get_input_details()
    assert (details["shape"].tolist(), details["shape_signature"].tolist()) == (
        [1, 32, 32, 3],
        [-1, -1, -1, 3],
    )
    assert interpreter.get_output_details()[0]["name"] == "StatefulPartitionedCall:0"
    runner = interpreter.get_signature_runner("serving_default")
    assert runner(image=make_array(2, 6, 10, 3))["scores"].shape == (2, 15, 16)


def test_weights_are_aligned_in_the_file():
    data = tflower.unpin(segmenter(), FREE).tflite
    start = np.frombuffer(data, np.uint8).ctypes.data
    buffers = [each.data for each in schema.ModelT.InitFromPackedBuf(data).buffers if each.data is not None]
    assert {(buffer.ctypes.data - start) % 16 for buffer in buffers} == {0}


def test_other_signatures_stay():
    g = GraphBuilder()
    x = g.input([4], name="x")
    negated = g.op("NEG", x)
    g.add_signature("negate", {"x": x}, {"negated": negated})
    other = GraphBuilder(parent=g)
    y = other.input([6], name="y")
    pairs = other.op("RESHAPE", y, [3, 2])
    other.returns(pairs)
    other.add_signature("pair", {"y": y}, {"pairs": pairs})
    other.add_signature("couple", {"y": y}, {"couples": pairs})
    data = g.build(negated)

    interpreter = Interpreter(model_content=tflower.unpin(data, "?", signature="pair").tflite)
    assert interpreter.get_signature_runner("pair")(y=make_array(10))["pairs"].shape == (5, 2)
    assert list(interpreter.get_signature_runner("couple")(y=make_array(2))) == ["couples"]
    assert interpreter.get_signature_runner("negate").get_input_details()["x"][
        "shape_signature"
    ].tolist() == [4]
    assert tflower.compile(data, input_shapes="?", signature="pair", unpin=True)(make_array(8))[0].shape == (
        4,
        2,
    )
    with pytest.raises(tflower.InputError, match="no signature 'triple'"):
        tflower.unpin(data, "?", signature="triple")


def test_a_fixed_size_in_another_layout(caplog):
    with caplog.at_level(logging.INFO, "tflower"):
        model = tflower.compile(segmenter(), input_shapes="2x3x6x10", layout="NCHW", unpin=True)
    assert "RESIZE_BILINEAR 2: resizes to h by w" in caplog.text
    assert (model.inputs[0].shape, model.outputs[0].shape) == ((2, 3, 6, 10), (2, 15, 16))
    x = make_array(2, 3, 6, 10)
    (expected,) = LiteRT(tflower.unpin(segmenter(), "?x?x?x3").tflite)(x.transpose(0, 2, 3, 1))
    np.testing.assert_allclose(model(x)[0], expected, atol=1e-4)
    with pytest.raises(tflower.CompileError, match="SPACE_TO_DEPTH"):
        tflower.unpin(segmenter(), "1x7x8x3")


def test_inputs_that_meet_share_their_sizes():
    g = GraphBuilder()
    total = g.op("ADD", g.input([1, 6, 4], name="a"), g.input([1, 6, 4], name="b"))
    result = tflower.unpin(g.build(g.op("RESHAPE", total, [1, 3, 8])), "a:1xlengthx4,b:1xlengthx4")
    assert result.report.limits == {"length": "a multiple of 2"}


def test_nothing_to_free_changes_nothing():
    for data, shapes in ((segmenter(), "1x32x32x3"), (sample_models.convnet(), FREE)):
        assert tflower.unpin(data, shapes).tflite == data


def test_what_unpinning_needs():
    with pytest.raises(tflower.InputError, match="needs the input shapes"):
        tflower.compile(segmenter(), unpin=True)
    with pytest.raises(tflower.UnsupportedError, match="is IR"):
        tflower.unpin(tflower.import_model(segmenter()), FREE)
    with pytest.raises(tflower.CompileError, match=r"a layer pins it.*--unpin"):
        tflower.compile(segmenter(), input_shapes=FREE)


def test_verify_also_runs_the_original(plant_bug):
    result = tflower.verify(segmenter(), ["1x6x10x3", "2x4x4x3"], unpin=True)
    assert result
    assert [run.shapes["image"] for run in result.runs] == [
        (1, 32, 32, 3),
        (1, 6, 10, 3),
        (2, 4, 4, 3),
    ]
    assert result.runs[0].note == "with the file as it was exported"

    g = GraphBuilder()
    data = g.build(g.op("RESHAPE", g.op("TANH", g.input([6])), [3, 2]))
    plant_bug()
    result = tflower.verify(data, "10", unpin=True)
    assert [run.status for run in result.runs] == ["mismatch"] * 2
    assert "TANH" in result.culprit.layer


def test_inspect_gives_formulas_limits_and_refusals():
    result = tflower.inspect(segmenter(), FREE, unpin=True)
    assert result.unpinning.limits == dict.fromkeys("hw", "a multiple of 2")
    assert eval(result.signatures[0].outputs[0].shape[1], {"h": 6, "w": 10}) == 15
    refused = tflower.inspect(sample_models.classifier(), FREE, unpin=True)
    assert not refused.supported
    assert "FULLY_CONNECTED" in refused.problems[0]


def test_the_commands(cli):
    Path("m.tflite").write_bytes(segmenter())
    np.save("x.npy", make_array(1, 6, 10, 3))
    record = json.loads(cli("unpin", "m.tflite", "--input-shapes", FREE, "--json"))
    assert record["output"] == "m.unpinned.tflite"
    assert record["unpinning"]["changes"][0] == {
        "layer": "operator 2 (RESIZE_BILINEAR, 't7')",
        "description": "resizes to h by w",
        "is_guess": False,
    }
    assert "scores: 1x15x16" in cli("run", "m.unpinned.tflite", "--input", "x.npy")
    options = ["m.tflite", "--input-shapes", FREE, "--unpin"]
    for words in (
        ["run", "--input", "x.npy"],
        ["compile"],
        ["inspect"],
        ["verify"],
        ["bench", "--seconds", "0"],
    ):
        assert "RESHAPE 5: reshapes to" in cli(words[0], *options, *words[1:])
    assert cli("compile", *options, "--emit", "tfl").startswith("module")

    assert "--input-shapes" in cli("compile", "m.tflite", "--unpin", status=2)
    assert "--input-shapes" in cli("unpin", "m.tflite", status=2)
    assert "compiled already" in cli("run", "m.vmfb", "--unpin", "--input", "x.npy", status=2)
    assert "overwrite" in cli("unpin", "m.tflite", "--input-shapes", FREE, "-o", "m.tflite", status=1)


def test_outputs_cut_a_model(cli):
    Path("m.tflite").write_bytes(with_metadata(segmenter()))
    x = make_array(1, 32, 32, 3)
    model = tflower.compile("m.tflite", outputs="features, scores")
    assert [info.signature_name for info in model.outputs] == ["features", "scores"]
    features, scores = model(x)
    np.testing.assert_allclose(scores, LiteRT(segmenter())(x)[0], atol=1e-4)
    np.testing.assert_array_equal(features[0, 0, 0], scores[0, 0, :4])

    cli("unpin", "m.tflite", "--input-shapes", FREE, "--outputs", "features", "-o", "cut.tflite")
    data = Path("cut.tflite").read_bytes()
    assert not read_metadata(data)
    assert Interpreter(model_content=data).get_signature_runner()(image=x[:, :7, :5])["features"].shape == (
        1,
        7,
        5,
        4,
    )
    assert "did you mean 'features'?" in cli("inspect", "m.tflite", "--outputs", "feature", status=1)
    for outputs in ("", [], [3], 3):
        with pytest.raises(tflower.InputError, match="one or more names"):
            tflower.import_model("m.tflite", outputs=outputs)


def test_outputs_leave_out_what_is_not_supported():
    g = GraphBuilder()
    kept = g.tensor(name="a,b;c")
    g.add_operator("RELU", [g.input([3])], [kept])
    data = g.build(g.op("Teleport", kept, g.weights(1000), custom=b""))
    assert tflower.verify(data, outputs="a,b;c")
    assert len(tflower.unpin(data, "?", outputs=["a,b;c"]).tflite) < 1000
