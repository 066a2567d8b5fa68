import io

import numpy as np
import pytest
from PIL import Image

import tflower
from oracle import model_tolerance
from tflower._cli.images import open_image, to_array

PIXELS = np.random.default_rng(0).integers(0, 256, (6, 8, 3), np.uint8)


def read(shape, dtype="float32", span=None, pixels=PIXELS, quantization=(), **saving):
    stream = io.BytesIO()
    Image.fromarray(pixels).save(stream, "PNG", **saving)
    info = tflower.TensorInfo("image", np.dtype(dtype), shape, None, *quantization)
    array = to_array(open_image(stream.getvalue(), "photo.png"), "photo.png", info, span)
    assert array.dtype == dtype
    return array


def test_run_reads_an_image_at_its_own_size(cli, convnet):
    convnet.save("net.vmfb")
    Image.fromarray(PIXELS).save("photo.png")
    cli("run", "net.vmfb", "--input", "image=photo.png", "--image-range", "-1", "1", "-o", "out.npz")
    model_tolerance(np.load("out.npz")["features"], convnet(np.float32(PIXELS[None] / 127.5 - 1))[0])


def test_the_values_follow_the_data_type():
    shape = (None, None, 3)
    np.testing.assert_allclose(read(shape), PIXELS / 255, rtol=1e-6)
    np.testing.assert_array_equal(read(shape, "uint8"), PIXELS)
    np.testing.assert_array_equal(read(shape, "int8", quantization=(0.3, 5)), PIXELS.astype(int) - 128)
    np.testing.assert_array_equal(
        read(shape, "int16", (0, 510), quantization=(0.5, 1)), PIXELS.astype(int) * 4 + 1
    )


def test_channels_first():
    np.testing.assert_array_equal(read((None, 3, None, None), "uint8")[0], PIXELS.transpose(2, 0, 1))


@pytest.mark.parametrize("shape", [(1, 5, 7, 3), (1, 5, 7, 1), (1, 5, 7, 4), (1, 5, 7), (5, 7)])
def test_a_static_input_gets_a_resized_image_and_says_so(shape, capsys):
    assert read(shape).shape == shape
    assert "resizing photo.png from 6x8 to 5x7" in capsys.readouterr().err


def test_a_photo_is_turned_upright():
    exif = Image.Exif()
    exif[0x0112] = 6
    np.testing.assert_array_equal(read((None, None, 3), "uint8", exif=exif), np.rot90(PIXELS, -1))


def test_sixteen_bits_are_scaled_and_not_clipped():
    grey = PIXELS[..., 0]
    np.testing.assert_array_equal(read((None, None), "uint8", pixels=grey.astype(np.uint16) * 257), grey)


@pytest.mark.parametrize("shape", [(10,), (2, 6, 8, 3), (1, 6, 8, 7)])
def test_an_input_that_is_no_image(shape):
    with pytest.raises(tflower.InputError, match="does not fit the input image"):
        read(shape)
