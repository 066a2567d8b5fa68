"""Models inside `.litertlm` and `.task` files."""

import io
import zipfile
from pathlib import Path

import numpy as np
import pytest
from litert_lm_builder.litertlm_builder import LitertLmFileBuilder, TfLiteModelType

import sample_models
import tflower


def make_litertlm(folder, **models):
    builder, file = LitertLmFileBuilder(), io.BytesIO()
    for kind, data in models.items():
        Path(folder, kind).write_bytes(data)
        builder.add_tflite_model(str(Path(folder, kind)), TfLiteModelType[kind])
    builder.build(file)
    return file.getvalue()


def make_task(files, padding=0):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return bytes(padding) + file.getvalue()


def get_input(source, **options):
    return tflower.inspect(source, **options).signatures[0].inputs[0].name


def test_litertlm(tmp_path):
    assert get_input(make_litertlm(tmp_path, PREFILL_DECODE=sample_models.subtraction())) == "a"
    both = make_litertlm(
        tmp_path, PREFILL_DECODE=sample_models.subtraction(), EMBEDDER=sample_models.classifier()
    )
    with pytest.raises(tflower.InputError, match=r"several.*'tf_lite_prefill_decode', 'tf_lite_embedder'"):
        tflower.import_model(both)
    assert get_input(both, part="tf_lite_embedder") == "image"
    with pytest.raises(tflower.InputError, match="holds no model 'vision'"):
        tflower.import_model(both, part="vision")
    for length in (20, 60, 17_000):
        with pytest.raises(tflower.ModelFileError, match="damaged or truncated"):
            tflower.import_model(both[:length], part="tf_lite_embedder")


@pytest.mark.parametrize("padding", [0, 2])
def test_task(padding, cli):
    inner = make_task({"detector.tflite": sample_models.classifier(), "labels.txt": "cat"}, padding)
    assert get_input(inner) == "image"
    Path("m.task").write_bytes(
        make_task({"hands.task": inner, "sub.tflite": sample_models.subtraction()}, padding)
    )
    assert "'hands.task/detector.tflite', 'sub.tflite'" in cli("compile", "m.task", status=1)
    np.save("x.npy", np.ones((1, 3), "float32"))
    assert "[[0. 0. 0.]]" in cli("run", "m.task", "--part", "sub", "--input", "x.npy", "x.npy")
    assert tflower.verify("m.task", part="hands.task/detector")


def test_what_is_no_bundle():
    with pytest.raises(tflower.ModelFileError, match="zip archive"):
        tflower.import_model(make_task({"notes.txt": "none"}))
    with pytest.raises(tflower.InputError, match="has no part 'x'"):
        tflower.import_model(sample_models.subtraction(), part="x")
