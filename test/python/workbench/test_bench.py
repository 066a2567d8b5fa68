import json
from pathlib import Path

import pytest

import sample_models
import tflower
from tflower._workbench import benchmarking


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
