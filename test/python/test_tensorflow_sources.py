import numpy as np
import pytest
from sample_models import make_array

import tflower
from oracle import model_tolerance

tf = pytest.importorskip("tensorflow")
keras = pytest.importorskip("keras")

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")

IMAGE_SIZES = [(1, 6, 9, 3), (2, 11, 4, 3)]


@pytest.fixture(scope="module")
def functional():
    """Neither its inputs nor its outputs are in the order of their names."""
    keras.utils.set_random_seed(0)
    photo, gain = keras.Input((None, None, 3), name="photo"), keras.Input((4,), name="Gain")
    x = keras.layers.Dropout(0.5)(keras.layers.Conv2D(4, 3, 2, "same")(photo))
    scores = keras.layers.Multiply(name="scores")([keras.layers.GlobalAveragePooling2D()(x), gain])
    return keras.Model([photo, gain], [scores, keras.layers.ReLU(name="features")(x)])


@pytest.fixture(scope="module")
def sequential():
    keras.utils.set_random_seed(0)
    layers = [
        keras.layers.Conv2D(2, 3, padding="same"),
        keras.layers.UpSampling2D(interpolation="bilinear", name="large"),
    ]
    return keras.Sequential([keras.Input((8, 8, 3), name="image"), *layers])


def get_names(model):
    return [[info.signature_name for info in side] for side in (model.inputs, model.outputs)]


def assert_agrees(ours, theirs):
    for mine, other in zip(ours, theirs, strict=True):
        assert mine.shape == tuple(other.shape)
        model_tolerance(mine, np.asarray(other))


def subtract(z, a):
    return {"sum": z + a, "difference": z - a}


@pytest.mark.parametrize("kind", ["object", "model.keras", "saved model"])
def test_functional_model(functional, kind, tmp_path):
    source = functional if kind == "object" else tmp_path / kind
    if kind == "saved model":
        functional.export(source, verbose=False)
    elif kind != "object":
        functional.save(source)
    model = tflower.compile(source)
    outputs = ["output_0", "output_1"] if kind == "saved model" else ["scores", "features"]
    assert get_names(model) == [["photo", "Gain"], outputs]
    assert model.inputs[0].shape == (None, None, None, 3)
    for shape in IMAGE_SIZES:
        inputs = [make_array(*shape), make_array(shape[0], 4)]
        assert_agrees(model(*inputs), functional(inputs))


def test_sequential_model_from_h5(sequential, tmp_path):
    sequential.save(tmp_path / "model.h5")
    model = tflower.compile((tmp_path / "model.h5").rename(tmp_path / "MODEL.H5"))
    assert get_names(model) == [["image"], ["large"]]
    assert_agrees(model(make_array(2, 8, 8, 3)), [sequential(make_array(2, 8, 8, 3))])


def test_a_static_keras_model_is_traced_again_at_free_sizes(sequential):
    model = tflower.compile(sequential, input_shapes="1x3x?x?", layout="NCHW")
    image = make_array(1, 5, 12, 3)
    expected = sequential.layers[1](sequential.layers[0](image))
    assert_agrees(model(image.transpose(0, 3, 1, 2)), [np.transpose(expected, (0, 3, 1, 2))])


@pytest.mark.parametrize("shapes", ["1x?x?x1", "1x8x8x1"])
def test_a_keras_layer_that_pins_a_size_is_named(shapes):
    layers = [keras.Input((4, 4, 1)), keras.layers.Flatten(), keras.layers.Dense(2, name="head")]
    with pytest.raises(tflower.CompileError, match=r"(?s)a layer pins.*head"):
        tflower.compile(keras.Sequential(layers), input_shapes=shapes)


def test_a_recurrent_layer_asks_for_a_fixed_batch_size():
    with pytest.raises(tflower.CompileError, match="needs a fixed batch size"):
        tflower.compile(keras.Sequential([keras.Input((None, 4)), keras.layers.LSTM(3)]))


def test_keras_dictionaries_keep_their_keys_and_order():
    z, a = keras.Input((2,), name="z"), keras.Input((2,), name="a")
    (signature,) = tflower.inspect(keras.Model({"z": z, "a": a}, subtract(z, a))).signatures
    assert [each.name for each in signature.inputs + signature.outputs] == ["z", "a", "sum", "difference"]


def test_a_bad_layout_is_refused_before_the_conversion(sequential, monkeypatch):
    monkeypatch.setattr("tflower._frontends.converter._trace_and_convert", None)
    with pytest.raises(tflower.InputError, match="layout NCW has rank 3, but input 'image' has rank 4"):
        tflower.compile(sequential, layout="NCW")


@pytest.mark.parametrize("kind", ["function", "concrete", "untraced"])
def test_functions(kind):
    specs = [tf.TensorSpec([None, 2])] * 2
    function = tf.function(subtract, input_signature=None if kind == "untraced" else specs)
    source = function.get_concrete_function() if kind == "concrete" else function
    model = tflower.compile(source, input_shapes="z:?x2,a:?x2" if kind == "untraced" else None)
    assert get_names(model) == [["z", "a"], ["sum", "difference"]]
    z, a = make_array(3, 2), make_array(3, 2)[::-1]
    assert_agrees(model(a=a, z=z), [function(z, a)[key] for key in ("sum", "difference")])


def test_a_function_without_shapes_asks_for_them():
    with pytest.raises(tflower.InputError, match="what shape input 'z' has"):
        tflower.compile(tf.function(subtract))


def test_choosing_the_signature_of_a_saved_model(tmp_path):
    root = tf.Module()
    root.weight = tf.Variable([2.0, 3.0])
    spec = [tf.TensorSpec([None, 2], name="x")]
    root.scale = tf.function(lambda x: {"scaled": x * root.weight}, input_signature=spec)
    root.shift = tf.function(lambda x: {"shifted": x + root.weight}, input_signature=spec)
    tf.saved_model.save(root, tmp_path, signatures={"scale": root.scale, "shift": root.shift})
    with pytest.raises(tflower.InputError, match="choose one of 'scale', 'shift'"):
        tflower.compile(tmp_path)
    model = tflower.compile(tmp_path / "saved_model.pb", signature="shift")
    assert (list(model.signatures), get_names(model)) == (["shift"], [["x"], ["shifted"]])
    assert_agrees(model(make_array(3, 2)), root.shift(make_array(3, 2)).values())


def test_frozen_graph(tmp_path):
    with tf.Graph().as_default() as graph:
        image = tf.compat.v1.placeholder(tf.float32, [None, None, None, 3], name="in/image")
        features = tf.nn.conv2d(image, make_array(3, 3, 3, 2), 2, "SAME")
        outputs = [tf.tanh(features, name="z"), tf.nn.relu(features, name="a")]
    (tmp_path / "frozen.pb").write_bytes(graph.as_graph_def().SerializeToString())
    model = tflower.compile(tmp_path / "frozen.pb")
    assert get_names(model) == [["in/image"], ["z", "a"]]
    with tf.compat.v1.Session(graph=graph) as session:
        for array in (make_array(*shape) for shape in IMAGE_SIZES):
            assert_agrees(model(array), session.run(outputs, {image: array}))
    assert tflower.inspect(graph.as_graph_def()).supported


def test_what_tensorflow_refuses_is_our_error(tmp_path):
    (tmp_path / "broken.keras").write_bytes(b"PK\x03\x04 and no more")
    with pytest.raises(tflower.ModelFileError, match=r"cannot read .*broken\.keras"):
        tflower.compile(tmp_path / "broken.keras")
    with pytest.raises(tflower.ModelFileError, match="is not a Keras model"):
        tflower.compile(tf.constant(1))
    with pytest.raises(tflower.CompileError, match="MatrixDeterminant"):
        tflower.compile(tf.function(lambda x: tf.linalg.det(x)), input_shapes="3x3")
