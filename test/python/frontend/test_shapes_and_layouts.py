import numpy as np
import pytest

import sample_models
import tflower
from oracle import model_tolerance
from sample_models import make_array
from tools.graph_builder import GraphBuilder
from tools.litert_runner import LiteRT


def test_fixed_sizes_make_a_static_model(convnet):
    model = tflower.compile(sample_models.convnet(), "llvm-cpu", "image:1x9x12x3")
    assert (model.inputs[0].shape, model.outputs[0].shape) == ((1, 9, 12, 3), (1, 3, 4, 4))
    image = make_array(1, 9, 12, 3)
    model_tolerance(model(image)[0], convnet(image)[0])


def test_freed_sizes_with_channels_first():
    data = sample_models.convnet((1, 8, 8, 3))
    model = tflower.compile(data, input_shapes="?x3x?x?", layout="nchw")
    assert (model.inputs[0].shape, model.outputs[0].shape) == ((None, 3, None, None), (None, 4, None, None))
    for image in (make_array(1, 8, 8, 3), make_array(2, 13, 6, 3)):
        (ours,) = model(image=image.transpose(0, 3, 1, 2))
        model_tolerance(ours.transpose(0, 2, 3, 1), LiteRT(data)(image)[0])


def test_named_sizes_have_to_be_equal():
    model = tflower.compile(sample_models.subtraction(), input_shapes="a:rowsx3,b:rowsx3")
    np.testing.assert_array_equal(model(make_array(2, 3), make_array(2, 3))[0], np.zeros((2, 3)))
    with pytest.raises(tflower.InputError, match="the size named rows is both 2 and 1"):
        model(make_array(2, 3), make_array(1, 3))


@pytest.mark.parametrize("spec", ["?x4x4x3", "1x?x4x3", "1x?x?x3", "1xnxnx3"])
def test_freeing_a_pinned_size_names_the_layer(spec):
    with pytest.raises(tflower.CompileError, match=r"cannot be freed.*operator 1 \(RESHAPE"):
        tflower.compile(sample_models.classifier(), input_shapes=spec)


def test_sizes_that_only_move_together_are_not_pinned():
    g = GraphBuilder()
    large, small = g.input([1, 8, 8, 1], name="large"), g.input([1, 4, 4, 1], name="small")
    data = g.build(g.op("CONCATENATION", g.pool("MAX_POOL_2D", large, stride=2), small, axis=3))
    assert "tensor<1x?x4x1xf32>" in str(tflower.import_model(data, "large:1x?x8x1,small:1x?x4x1"))
    with pytest.raises(tflower.CompileError, match="CONCATENATION"):
        tflower.import_model(data, "large:1x?x8x1")


def test_a_fixed_size_that_does_not_fit_names_the_layer():
    with pytest.raises(tflower.CompileError, match=r"operator 1 \(DEPTHWISE_CONV_2D"):
        tflower.compile(sample_models.convnet(), input_shapes="1x2x2x3")


@pytest.mark.parametrize(
    ("layout", "expected"),
    [
        ("NWC", [1, 2, 3]),
        ("NCW", [1, 3, 2]),
        ("NHWC", [1, 2, 3, 4]),
        ("NCHW", [1, 4, 2, 3]),
        ("NDHWC", [1, 2, 3, 4, 5]),
        ("NCDHW", [1, 5, 2, 3, 4]),
    ],
)
def test_each_layout(layout, expected):
    g = GraphBuilder()
    data = g.build(g.op("RELU", g.input(sorted(expected))))
    (signature,) = tflower.inspect(data, layout=layout).signatures
    assert signature.inputs[0].shape == signature.outputs[0].shape == expected


def test_a_layout_by_name_leaves_the_other_tensors_alone():
    (signature,) = tflower.inspect(sample_models.convnet((1, 9, 9, 3)), layout="image=NCHW").signatures
    assert (signature.inputs[0].shape, signature.outputs[0].shape) == ([1, 3, 9, 9], [1, 3, 3, 4])


@pytest.mark.parametrize(
    ("layout", "message"),
    [
        ("NCW", "layout NCW has rank 3, but input 'image' has rank 4"),
        ({"features": "NCW"}, "layout NCW has rank 3, but output 'features' has rank 4"),
        ("HWC", "one of NWC, NCW, NHWC"),
        ("photo:NCHW", "'image', 'features'"),
        (4, "cannot use the layout 4"),
    ],
)
def test_a_layout_that_does_not_fit(layout, message):
    with pytest.raises(tflower.InputError, match=message):
        tflower.compile(sample_models.convnet(), layout=layout)


def test_choosing_a_signature():
    model = tflower.compile(sample_models.two_signatures(), input_shapes="?", signature="double")
    assert list(model.signatures) == ["double"]
    assert model(y=[1, 2, 3])[0].tolist() == [2, 4, 6]
    with pytest.raises(tflower.InputError, match="no signature 'halve', only 'negate', 'double'"):
        tflower.compile(sample_models.two_signatures(), signature="halve")


def test_shapes_are_settled_after_the_tfl_stage():
    module = tflower.import_model(sample_models.subtraction())
    tflower.PassManager.parse("builtin.module(tfl-to-tosa-pipeline)").run(module)
    with pytest.raises(tflower.UnsupportedError, match="past the tfl stage"):
        tflower.compile(module, input_shapes="a:1x3")


def test_an_input_without_a_stored_rank_is_a_scalar_until_it_is_given_one():
    g = GraphBuilder()
    x = g.input(None, name="x")
    doubled = g.build(g.op("ADD", x, x))
    pooled = g.build(g.pool("MAX_POOL_2D", x, stride=2))

    assert "the file stores no rank" in str(tflower.inspect(doubled))
    scalar = tflower.compile(doubled)
    assert scalar(2)[0].tolist() == 4
    with pytest.raises(tflower.InputError, match="stores no rank"):
        scalar([1, 2])
    with pytest.raises(tflower.CompileError, match="input 'x' counts as a scalar"):
        tflower.compile(pooled)
    with pytest.raises(tflower.InputError, match="layout NCHW has rank 4, but input 'x' has rank 2"):
        tflower.import_model(pooled, "?x?", "NCHW")

    assert "stores no rank" not in str(tflower.inspect(pooled, "1x?x?x3"))
    image = np.arange(8, dtype="float32").reshape(1, 2, 2, 2)
    assert tflower.compile(pooled, "llvm-cpu", "1x2x?x?", "NCHW")(image)[0].ravel().tolist() == [3, 7]
    assert tflower.verify(pooled, ["1x4x6x3", "1x2x2x3"])
