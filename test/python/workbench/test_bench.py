import json
import re
from pathlib import Path

import pytest

import sample_models
import tflower
from tflower._workbench import benchmarking
from tflower._workbench.results import LayerTime, Profile
from tools.graph_builder import GraphBuilder


def test_both_runtimes_get_every_figure(cli):
    Path("m.tflite").write_bytes(sample_models.subtraction((2, 3)))
    sizes = ["--input-shapes", "a:2x3", "--input-shapes", "a:9x3,b:9x3"]
    record = json.loads(cli("bench", "m.tflite", *sizes, "--seconds", 0, "--threads", 1, "--json"))
    assert record["shapes"] == [{"a": [2, 3], "b": [2, 3]}, {"a": [9, 3], "b": [9, 3]}]
    assert record["threads"] == 1
    for side in (record["tflower"], record["litert"]):
        assert len(side["steady"]) == 2
        assert all(isinstance(side[figure], float) for figure in ("load", "first_call", "changing"))
        assert isinstance(side["memory"], int)


def test_a_size_that_does_not_fit_names_the_layer():
    with pytest.raises(tflower.InputError, match="SUB"):
        tflower.bench(sample_models.subtraction(), "a:2x3,b:3x3", seconds=0)


def test_a_late_crash_of_litert_is_reported(monkeypatch):
    time_in_turn = benchmarking.time_in_turn

    def crash_litert(runners, *arguments):
        for runner in runners[1:]:
            runner._worker._process.kill()
        return time_in_turn(runners, *arguments)

    monkeypatch.setattr(benchmarking, "time_in_turn", crash_litert)
    result = tflower.bench(sample_models.subtraction((2, 3)), seconds=0)
    assert (result.litert, result.litert_problem) == (None, "it crashed with SIGKILL")
    assert len(result.tflower.steady) == 1


def test_the_profile_prints_the_ends_of_a_long_name():
    layer = f"operator 3 (ADD, '{'torch.nn.Module/' * 100}last')"
    profile = Profile(1, 1.0, [LayerTime([layer], ["map"], 0.5, 0.5)], 0.5)
    (line,) = (line for line in str(profile).splitlines() if "ADD" in line)
    assert len(line) < 140
    assert line.endswith("/last')")


def test_the_profile_has_each_layer_and_its_kernel(cli):
    g = GraphBuilder()
    x = g.op("TANH", g.conv(g.input([1, 20, 20, 4]), 8, size=3))
    Path("m.tflite").write_bytes(g.build(g.op("SOFTMAX", x, beta=1.0)))
    words = ["bench", "m.tflite", "--profile", "--seconds", 0]
    profile = json.loads(cli(*words, "--json"))["profile"]
    rows = {
        tuple(re.search(r"\((\w+)", layer)[1] for layer in row["layers"]): row["kernels"]
        for row in profile["layers"]
    }
    assert rows == {("CONV_2D", "TANH"): ["convolution"], ("SOFTMAX",): ["normalize"]}
    assert all(0 < row["share"] < 1 for row in profile["layers"])
    assert re.search(r"% +convolution +operator 0 .*\n +with operator 1 \(TANH", cli(*words))
    assert "can be profiled" in cli(*words, "--no-kernels", status=1)
