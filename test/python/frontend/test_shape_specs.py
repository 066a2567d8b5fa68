import numpy as np
import pytest

import tflower
from tflower._frontend.shapes.ports import Port
from tflower._frontend.shapes.specs import list_specs, read_spec

IMAGE = Port("serving_default_image:0", "image", (1, None, None, 3))
MASK = Port("scope/mask, v2:0", None, (1, None, None, 1))


@pytest.mark.parametrize(
    "spec",
    [
        "1x224x160x3",
        "1X224X160X3",
        "1×224×160×3",
        " 1 x 224 x160 x 3 ",
        "1*224*160*3",
        "1,224,160,3",
        "1 224 160 3",
        "(1, 224, 160, 3,)",
        "１x２２４x160x3",
        "1\u00a0×\u00a0224×160×3",
        "image:1x224x160x3",
        "image : 1x224x160x3,",
        "image:[1, 224, 160, 3]",
        "image[1,224,160,3]",
        "image=1,224,160,3",
        '{"image": [1, 224, 160, 3]}',
        "serving_default_image:0:1x224x160x3",
        "serving_default_image:0=1,224,160,3",
        "serving_default_image:1x224x160x3",
        {"image": "1x224x160x3"},
        {"image": np.array([1, 224, 160, 3])},
        (1, 224, 160, 3),
        [(1, 224, 160, 3)],
    ],
)
def test_spellings_of_one_shape(spec):
    assert read_spec(spec, [IMAGE]) == [(1, 224, 160, 3)]


@pytest.mark.parametrize(
    ("spec", "sizes"),
    [
        ("1x?x?x3", (1, None, None, 3)),
        ("-1x-1x−1x3", (None, None, None, 3)),
        ("[None, -7, ?, 3]", (None, None, None, 3)),
        ("batchxhxwx3", ("batch", "h", "w", 3)),
        ("[1, max_h, max_w, 3]", (1, "max_h", "max_w", 3)),
        ([None, -1, "w", 3], (None, None, "w", 3)),
    ],
)
def test_free_and_named_sizes(spec, sizes):
    assert read_spec(spec, [IMAGE]) == [sizes]


@pytest.mark.parametrize("separator", [",", ", ", ";", " ", "\r\n"])
def test_several_inputs(separator):
    spec = f"scope/mask, v2:0=1,h,w,1{separator}image:1xhxwx3"
    assert read_spec(spec, [IMAGE, MASK]) == [(1, "h", "w", 3), (1, "h", "w", 1)]


def test_an_input_may_be_left_out_or_be_a_scalar():
    assert read_spec("k:[]", [IMAGE, Port("k", None, ())]) == [None, ()]


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("", "needs the name"),
        ("1x2x2x3", "needs the name"),
        ("image:", "a shape is missing"),
        ("photo:1x2x2x3", "no input 'photo'"),
        ("image:1x2x2x3,photo=1,2", "no input 'photo'"),
        ({"photo": [1]}, "no input 'photo'"),
        ("image:2x2x3", "has rank 4, but got 3"),
        ("image:1x2.5x2x3", "'2.5' is not a size"),
        ("image:1xx2x3", "'' is not a size"),
        ("image:[1,2,2,3", "is not a size"),
        ({"image": [1, 2.0, 2, 3]}, "2.0 is not a size"),
        ({"image": [True, 2, 2, 3]}, "True is not a size"),
        ({"image": 4}, "4 is not a shape"),
        ("image:1x2x2x3,serving_default_image:0:1x2x2x3", "given twice"),
        ("image:1x99999x99999x3", "more than 2147483647 elements"),
        ([(1, 2, 2, 3)], "1 shapes for 2 inputs"),
    ],
)
def test_a_refusal_shows_the_cause_the_form_and_the_inputs(spec, cause):
    with pytest.raises(tflower.InputError, match=cause) as caught:
        read_spec(spec, [IMAGE, MASK])
    assert "NAME:SIZES" in str(caught.value)
    assert "inputs are image:1x?x?x3,scope/mask, v2:0:1x?x?x1" in str(caught.value)


def test_one_spec_or_a_list_of_them():
    assert list_specs("1x2") == ["1x2"]
    assert list_specs([1, "n"]) == [[1, "n"]]
    assert list_specs([(1, 2), "1x3", {"x": [1]}]) == [(1, 2), "1x3", {"x": [1]}]
