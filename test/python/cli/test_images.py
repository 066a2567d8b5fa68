import io
import struct
import tracemalloc
import zlib

import numpy as np
import pytest
from PIL import ExifTags, Image, features

import tflower
from oracle import model_tolerance
from tflower._cli.images import open_image, to_array

pytestmark = pytest.mark.filterwarnings("error")

PIXELS = np.random.default_rng(0).integers(0, 256, (6, 8, 3), np.uint8)
LEVELS = np.random.default_rng(0).integers(0, 65536, (6, 8, 4), np.uint16)
RGB = (None, None, 3)
RGBA = (None, None, 4)


def save(image, kind="PNG", **options):
    stream = io.BytesIO()
    image.save(stream, kind, **options)
    return stream.getvalue()


def make_png(levels, size=None, **chunks):
    """Pillow cannot write 16-bit colour."""
    height, width, channels = levels.shape
    header = struct.pack(">2I5B", *(size or (width, height)), 16, [0, 4, 2, 6][channels - 1], 0, 0, 0)
    rows = b"".join(b"\0" + row.astype(">u2").tobytes() for row in levels)
    data = b"\x89PNG\r\n\x1a\n"
    for kind, body in {"IHDR": header, **chunks, "IDAT": zlib.compress(rows), "IEND": b""}.items():
        chunk = kind.encode() + body
        data += struct.pack(">I", len(body)) + chunk + struct.pack(">I", zlib.crc32(chunk))
    return data


def make_tiff(levels, order="<", deflate=False, planar=False, **changes):
    height, width, channels = levels.shape
    strips = [
        each.astype(order + "u2").tobytes() for each in (levels.transpose(2, 0, 1) if planar else [levels])
    ]
    strips = [zlib.compress(strip) if deflate else strip for strip in strips]
    offsets = np.cumsum([8, *map(len, strips)]).tolist()
    tags = {
        "ImageWidth": width,
        "ImageLength": height,
        "BitsPerSample": (16,) * channels,
        "Compression": 8 if deflate else 1,
        "PhotometricInterpretation": 1 if channels == 1 else 2,
        "StripOffsets": offsets[:-1],
        "SamplesPerPixel": channels,
        "StripByteCounts": list(map(len, strips)),
        "PlanarConfiguration": 2 if planar else 1,
        **changes,
    }
    body, entries = b"".join(strips), []
    for number, value in sorted((ExifTags.Base[name], value) for name, value in tags.items()):
        values = np.array(value, order + "u2").tobytes()
        field = values if len(values) <= 4 else struct.pack(order + "I", 8 + len(body))
        entries.append(struct.pack(order + "HHI4s", number, 3, len(values) // 2, field))
        body += values
    header = struct.pack(order + "2sHI", b"II" if order == "<" else b"MM", 42, 8 + len(body))
    return header + body + struct.pack(order + "H", len(entries)) + b"".join(entries) + bytes(4)


def make_netpbm(levels, white=65535, plain=False):
    height, width, channels = levels.shape
    header = f"P{(2 if plain else 5) + (channels == 3)} {width} {height} {white}\n".encode()
    text = " # a comment\n".join(map(str, levels.flat)).encode()
    return header + (text if plain else levels.astype(">u2" if white > 255 else "u1").tobytes())


def read(shape, dtype="float32", span=None, pixels=PIXELS, quantization=(), **saving):
    """`pixels` may be a whole file."""
    data = pixels if isinstance(pixels, bytes) else save(Image.fromarray(pixels), **saving)
    info = tflower.TensorInfo("image", np.dtype(dtype), shape, None, *quantization)
    array = to_array(open_image(data, "photo.png"), "photo.png", info, span)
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


@pytest.mark.parametrize("mode", ["1", "L", "LA", "P", "PA", "RGB", "RGBA", "CMYK", "YCbCr", "LAB"])
def test_eight_bits_are_converted_and_then_resized_as_pillow_does(mode, monkeypatch):
    monkeypatch.setattr("tflower._cli.images._STRIP_PIXELS", 32)
    image = Image.fromarray(np.uint8(LEVELS >> 8))
    data = save((image if mode[-1] == "A" else image.convert("RGB")).convert(mode), "TIFF")
    image = Image.open(io.BytesIO(data))
    for channels, target in {1: "L", 3: "RGB", 4: "RGBA"}.items():
        converted = (image.convert("RGB") if mode == "LAB" else image).convert(target)
        for size in [(8, 6), (5, 9)]:
            expected = np.atleast_3d(converted.resize(size, Image.Resampling.BILINEAR))
            np.testing.assert_array_equal(read((*size[::-1], channels), "uint8", pixels=data), expected)


def test_a_palette_with_alpha():
    data = save(Image.fromarray(np.uint8(LEVELS >> 8)).quantize())
    expected = np.asarray(Image.open(io.BytesIO(data)).convert("RGBA"))
    np.testing.assert_array_equal(read(RGB, "uint8", pixels=data), expected[..., :3])
    np.testing.assert_array_equal(read(RGBA, "uint8", pixels=data), expected)


@pytest.mark.parametrize(
    ("make", "options", "channel_counts"),
    [
        (make_png, {}, [1, 2, 3, 4]),
        (make_tiff, {}, [1, 3, 4]),
        (make_tiff, {"order": ">"}, [1, 3, 4]),
        (make_tiff, {"deflate": True}, [1, 3, 4]),
        (make_tiff, {"deflate": True, "order": ">"}, [1, 3, 4]),
        (make_tiff, {"planar": True}, [3, 4]),
        (make_tiff, {"planar": True, "order": ">"}, [3]),
        (make_netpbm, {}, [1, 3]),
        (make_netpbm, {"plain": True}, [1, 3]),
    ],
)
def test_sixteen_bits_keep_every_level(make, options, channel_counts, capsys):
    for count in channel_counts:
        data = make(LEVELS[..., :count], **options)
        colours = LEVELS[..., [0, 0, 0] if count < 3 else [0, 1, 2]]
        expected = np.dstack([colours, np.full((6, 8), 65535) if count % 2 else LEVELS[..., count - 1]])
        np.testing.assert_array_equal(read(RGBA, "uint16", pixels=data), expected)
        np.testing.assert_allclose(read(RGB, pixels=data), colours / 65535, rtol=1e-6)
        grey = colours @ [0.299, 0.587, 0.114] / 65535
        np.testing.assert_allclose(read((None, None), pixels=data), grey, rtol=1e-6)
    assert not capsys.readouterr().err


def test_sixteen_bits_follow_the_data_type():
    data, levels = make_png(LEVELS), LEVELS.astype(int)
    np.testing.assert_array_equal(read(RGBA, "int8", pixels=data), np.round(levels / 257) - 128)
    np.testing.assert_array_equal(read(RGBA, "int16", pixels=data), levels - 32768)
    np.testing.assert_array_equal(read(RGBA, "int32", pixels=data), levels)
    np.testing.assert_array_equal(read(RGBA, "int16", None, data, (1 / 65535, -32768)), levels - 32768)
    np.testing.assert_allclose(read(RGBA, "float32", (-1, 1), data), levels / 32767.5 - 1, rtol=1e-6)


@pytest.mark.parametrize("white", [15, 256, 4095])
@pytest.mark.parametrize("channels", [1, 3])
def test_the_maximum_of_a_netpbm_file_is_white(white, channels):
    levels = LEVELS[..., :channels] % (white + 1)
    array = read((None, None, channels), pixels=make_netpbm(levels, white))
    np.testing.assert_allclose(array, levels / white, rtol=1e-6)


def test_the_metadata_of_sixteen_bits():
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    for data in (make_png(LEVELS, eXIf=exif.tobytes()[6:]), make_tiff(LEVELS, Orientation=6)):
        np.testing.assert_array_equal(read(RGBA, "uint16", pixels=data), np.rot90(LEVELS, -1))
    negative = make_tiff(LEVELS[..., :1], PhotometricInterpretation=0)
    np.testing.assert_array_equal(read((None, None), "uint16", pixels=negative), ~LEVELS[..., 0])
    keyed = make_png(LEVELS[..., :3], tRNS=LEVELS[0, 0, :3].astype(">u2").tobytes())
    np.testing.assert_array_equal(read(RGBA, pixels=keyed)[..., 3].flat, [0] + [1] * 47)


def test_sixteen_bits_are_resized_without_rounding(monkeypatch):
    monkeypatch.setattr("tflower._cli.images._STRIP_PIXELS", 32)
    bands = [Image.fromarray(np.float32(LEVELS[..., band] / 65535)) for band in range(3)]
    expected = np.dstack([band.resize((5, 9), Image.Resampling.BILINEAR) for band in bands])
    np.testing.assert_allclose(read((9, 5, 3), pixels=make_png(LEVELS)), expected, rtol=1e-6)
    half_hidden = make_png(np.array([[[1001, 65534], [50000, 0]]]))
    np.testing.assert_array_equal(
        read((1, 1, 4), "uint16", pixels=half_hidden), [[[1001, 1001, 1001, 32767]]]
    )


def test_bits_that_pillow_cuts_are_noted(capsys):
    sgi = save(Image.fromarray(PIXELS), "SGI", bpc=2)
    tiff = make_tiff(PIXELS * np.uint16(257), deflate=True, planar=True)
    for data in (sgi, tiff):
        np.testing.assert_array_equal(read(RGB, "uint8", pixels=data), PIXELS)
        assert "only 8 of the 16 bits of photo.png" in capsys.readouterr().err


@pytest.mark.parametrize("kind", ["AVIF", "BMP", "GIF", "JPEG", "JPEG2000", "PPM", "SGI", "WEBP"])
def test_other_formats_are_read_in_silence(kind, capsys):
    if kind == "AVIF" and not features.check("avif"):
        pytest.skip("this Pillow lacks AVIF")
    data = save(Image.fromarray(PIXELS), kind)
    np.testing.assert_array_equal(
        read(RGB, "uint8", pixels=data), Image.open(io.BytesIO(data)).convert("RGB")
    )
    assert not capsys.readouterr().err


@pytest.mark.parametrize("kind", ["GIF", "PNG", "TIFF"])
def test_only_the_first_frame_is_read(kind, capsys):
    data = save(Image.fromarray(PIXELS), kind, save_all=True, append_images=[Image.fromarray(~PIXELS)])
    np.testing.assert_array_equal(read(RGB, "uint8", pixels=data), PIXELS)
    assert "only the first frame of photo.png" in capsys.readouterr().err


def test_damaged_exif_data_does_not_refuse_a_photo(capsys):
    np.testing.assert_array_equal(read(RGB, "uint8", exif=b"Exif\0\0nonsense"), PIXELS)
    assert "may not be upright" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (save(Image.fromarray(PIXELS))[:-40], "damaged.*truncated"),
        (make_png(LEVELS)[:-40], "damaged.*truncated"),
        (make_netpbm(LEVELS[..., :3])[:-1], "damaged.*truncated"),
        (make_netpbm(LEVELS[..., :1], 300), "damaged.*exceeds the maximum of 300"),
        (make_png(LEVELS, size=(50_000, 50_000)), "has more than 1,073,741,824 pixels"),
        (make_tiff(LEVELS[..., :1], SampleFormat=2), "signed or 32-bit integer pixels"),
        (save(Image.new("F", (2, 2)), "TIFF"), "floating-point pixels"),
        (make_tiff(LEVELS[..., :3], SampleFormat=3), "TIFF file with a type of pixels"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_names_the_cause(data, cause):
    with pytest.raises(tflower.Error, match=cause):
        read(RGB, pixels=data)


def test_a_range_that_the_type_cannot_hold():
    with pytest.raises(tflower.InputError, match="image range does not fit"):
        read(RGB, "float16", (0, 1e6))


def test_two_hundred_megapixels():
    data = save(Image.new("1", (20_000, 10_000), 1), compress_level=1)
    np.testing.assert_array_equal(read((4, 4, 3), pixels=data), 1)


def test_a_large_image_needs_little_more_memory_than_its_array():
    data = save(Image.new("L", (3000, 2000)), compress_level=1)
    tracemalloc.start()
    try:
        size = read(RGB, pixels=data).nbytes
        assert tracemalloc.get_traced_memory()[1] < 1.5 * size
    finally:
        tracemalloc.stop()
