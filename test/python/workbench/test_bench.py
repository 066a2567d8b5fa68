import json
from pathlib import Path

import pytest

import sample_models
import tflower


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
