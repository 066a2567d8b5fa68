import re

import numpy as np
import pytest
from iree.compiler import ir

import sample_models
import tflower
from oracle import model_tolerance
from sample_models import make_array

TO_TOSA = "builtin.module(tfl-to-tosa-pipeline)"
TO_LINALG = "builtin.module(tfl-to-tosa-pipeline,tosa-to-linalg-pipeline)"
IMAGE = make_array(1, 9, 12, 3)


def lower(data, pipeline, **options):
    module = tflower.import_model(data, **options)
    tflower.PassManager.parse(pipeline).run(module)
    return module


def get_dialects(module):
    return set(re.findall(r'"(\w+)\.[\w.]+"\(', module.to_text(generic=True)))


@pytest.mark.parametrize("pipeline", ["builtin.module()", TO_TOSA, TO_LINALG])
def test_the_text_of_each_stage_compiles(convnet, pipeline, tmp_path):
    (tmp_path / "stage.mlir").write_text(str(lower(sample_models.convnet(), pipeline)))
    model = tflower.compile(tmp_path / "stage.mlir")
    assert model.inputs == convnet.inputs
    model_tolerance(model(IMAGE)[0], convnet(IMAGE)[0])


def test_dynamic_tosa_from_another_tool():
    model = tflower.compile(b"""
        func.func @main(%a: tensor<?x?xf32>, %b: tensor<?x?xf32>) -> tensor<?x?xf32> {
          %0 = tosa.sub %a, %b : (tensor<?x?xf32>, tensor<?x?xf32>) -> tensor<?x?xf32>
          return %0 : tensor<?x?xf32>
        }""")
    a, b = make_array(4, 5), make_array(1, 5)
    np.testing.assert_array_equal(model(a, b), [a - b])
    with pytest.raises(tflower.InputError):
        model(a, make_array(3, 5))


@pytest.mark.parametrize(
    ("data", "shapes"),
    [(sample_models.convnet(), "1x9x12x3"), (sample_models.classifier(), None)],
    ids=["convnet", "classifier"],
)
def test_a_static_model_is_pure_and_valid_tosa(data, shapes):
    module = lower(data, TO_TOSA, input_shapes=shapes)
    assert get_dialects(module) == {"builtin", "func", "tosa"}
    target = "tosa-attach-target{profiles=pro_int,pro_fp}"
    tflower.PassManager.parse(f"builtin.module({target},tosa-validate{{strict-op-spec-alignment}})").run(
        module
    )


@pytest.mark.parametrize("pipeline", ["builtin.module()", TO_LINALG])
def test_a_module_goes_to_iree_and_back(pipeline):
    module = lower(sample_models.convnet(), pipeline)
    theirs = module.to_iree()
    assert isinstance(theirs, ir.Module)
    assert str(tflower.Module.from_iree(theirs)) == str(tflower.import_model(theirs)) == str(module)


def test_compiling_leaves_the_module_alone():
    module = tflower.import_model(sample_models.subtraction())
    text = str(module)
    assert tflower.compile(module, input_shapes="a:1x3", kernels=False).inputs[0].shape == (1, 3)
    assert str(module) == text


def test_a_failed_pipeline_leaves_the_module_alone():
    module = tflower.import_model(sample_models.convnet((1, 2, 2, 3)))
    text = str(module)
    with pytest.raises(tflower.CompileError, match="DEPTHWISE_CONV_2D"):
        tflower.PassManager.parse(TO_LINALG).run(module)
    assert str(module) == text


def test_misuse_of_a_pass_manager():
    with pytest.raises(tflower.CompileError, match="no-such-pass"):
        tflower.PassManager.parse("builtin.module(no-such-pass)")
    with pytest.raises(tflower.CompileError, match="not on str"):
        tflower.PassManager.parse(TO_TOSA).run("model.tflite")


def test_stock_iree_compiles_the_linalg_stage(convnet, script, tmp_path):
    flags = ["--iree-hal-target-device=local", "--iree-hal-local-target-device-backends=llvm-cpu"]
    text = str(lower(sample_models.convnet(), TO_LINALG)).encode()
    script("iree-compile", "-", *flags, "-o", tmp_path / "stock.vmfb", input=text)
    model_tolerance(tflower.load(tmp_path / "stock.vmfb")(IMAGE)[0], convnet(IMAGE)[0])
