"""Small networks that TensorFlow exports both at one size and with free sizes.

The exported sizes are square, and equal a channel count, so that a size's number does not tell what it is.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import tensorflow as tf

from tools.bench.models import NETWORKS, VOCABULARY, Layers

IMAGE = (1, 16, 16, 3)
TOKENS = (1, 16, 16)
ANY_IMAGES = [(1, 32, 48, 3), (2, 21, 13, 3), (3, 16, 16, 3)]
ROUND_IMAGES = [(1, 32, 48, 3), (2, 48, 16, 3), (3, 16, 16, 3)]
ANY_TOKENS = [(1, 5, 16), (3, 16, 16), (2, 33, 16), (1, 1, 16)]
FEWER_TOKENS = [(1, 5, 16), (3, 16, 16), (2, 1, 16)]


@dataclass(frozen=True)
class Architecture:
    network: Callable
    shape: tuple
    # Other input shapes to run it at. The axes where they differ from `shape` are the free ones.
    others: list
    dtype: str = "float32"
    is_quantized: bool = False

    @property
    def free_shape(self):
        return [
            size[0] if len(set(size)) == 1 else None for size in zip(self.shape, *self.others, strict=True)
        ]

    def export(self, shape):
        function = tf.function(lambda x: self.network(Layers(tf), x), autograph=False)
        traced = function.get_concrete_function(tf.TensorSpec(shape, self.dtype, "x"))
        converter = tf.lite.TFLiteConverter.from_concrete_functions([traced], tf.Module())
        if self.is_quantized:
            rng = np.random.default_rng(1)
            converter.optimizations = [tf.lite.Optimize.DEFAULT]
            converter.representative_dataset = lambda: [[rng.uniform(-1, 1, self.shape).astype("float32")]]
            converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS_INT8]
            converter.inference_input_type = converter.inference_output_type = tf.int8
        return bytes(converter.convert())


ARCHITECTURES = {
    "ssd": Architecture(NETWORKS["ssd"], (1, 128, 128, 3), [(1, 97, 211, 3), (1, 160, 64, 3)]),
    "ssd_int8": Architecture(
        NETWORKS["ssd"], (1, 128, 128, 3), [(1, 97, 131, 3), (1, 160, 64, 3)], is_quantized=True
    ),
    "unet": Architecture(NETWORKS["unet"], (1, 32, 32, 3), ANY_IMAGES),
    "encoder": Architecture(NETWORKS["encoder"], (1, 32), [(1, 12), (3, 32), (2, 1)], "int32"),
}


def architecture(shape=IMAGE, others=ANY_IMAGES, *, also_int8=False, dtype="float32"):
    def add(network):
        ARCHITECTURES[network.__name__] = Architecture(network, shape, others, dtype)
        if also_int8:
            ARCHITECTURES[network.__name__ + "_int8"] = Architecture(network, shape, others, dtype, True)

    return add


def sizes(x):
    """As model code takes them: numbers where they are known."""
    return [size or tf.shape(x)[axis] for axis, size in enumerate(x.shape)]


def resize_like(x, other, method="bilinear"):
    return tf.image.resize(x, sizes(other)[1:3], method)


def attend(layers, x, heads=2, bias=0.0):
    batch, length, width = sizes(x)
    query, key, value = (
        tf.transpose(tf.reshape(layers.dense(x, width), [batch, length, heads, width // heads]), [0, 2, 1, 3])
        for _ in range(3)
    )
    weights = tf.nn.softmax(tf.matmul(query, key, transpose_b=True) * (width // heads) ** -0.5 + bias)
    return x + tf.reshape(tf.transpose(tf.matmul(weights, value), [0, 2, 1, 3]), [batch, length, width])


def transposed_conv(layers, x, channels, size, shape, padding="SAME"):
    weights = layers.weights(size, size, channels, x.shape[-1], scale=0.2)
    result = tf.nn.conv2d_transpose(x, weights, [sizes(x)[0], *shape, channels], 2, padding)
    return tf.ensure_shape(result, [None, None, None, channels])


def pool_whole(x, reduce=tf.reduce_mean, pool=tf.nn.avg_pool2d):
    """As TF-Slim does it: with a window where the size is known."""
    return reduce(x, [1, 2], keepdims=True) if x.shape[1] is None else pool(x, x.shape[1:3], 1, "VALID")


@architecture()
def classifier(layers, x):
    x = pool_whole(layers.conv(layers.conv(x, 8, 3, 2, tf.nn.relu), 16, 3, 2))
    return [layers.dense(tf.reshape(x, [-1, 16]), 4)]


@architecture()
def squeeze_and_excite(layers, x):
    x = layers.conv(x, 16, 3)
    both = pool_whole(x) + pool_whole(x, tf.reduce_max, tf.nn.max_pool2d)
    return [x * tf.sigmoid(layers.conv(both, 16))]


@architecture(also_int8=True)
def pyramid_pooling(layers, image):
    x = layers.conv(image, 8, 3, 2)
    levels = [tf.reduce_mean(x, [1, 2], keepdims=True), *(tf.nn.avg_pool2d(x, k, k, "SAME") for k in (2, 4))]
    x = tf.concat([x, *(resize_like(layers.conv(level, 8), x) for level in levels)], -1)
    return [resize_like(layers.conv(x, 16), image)]


@architecture((1, 12, 12, 3), [(1, 24, 18, 3), (2, 6, 36, 3)])
def pyramid_pooling_in_bins(layers, x):
    x = layers.conv(x, 12, 3)
    batch, height, width, channels = sizes(x)
    levels = [x]
    for bins in (1, 2, 3, 6):
        if isinstance(height, int):
            level = tf.nn.avg_pool2d(x, height // bins, height // bins, "VALID")
        else:
            parts = tf.reshape(x, [batch, bins, height // bins, bins, width // bins, channels])
            level = tf.reduce_mean(parts, [2, 4])
        levels.append(resize_like(layers.conv(level, 3), x))
    return [tf.concat(levels, -1)]


@architecture()
def atrous_pyramid(layers, image):
    x = layers.conv(image, 8, 3, 2)
    dilated = [tf.nn.conv2d(x, layers.weights(3, 3, 8, 8, scale=0.1), 1, "SAME", dilations=d) for d in (2, 3)]
    overall = tf.broadcast_to(tf.reduce_mean(x, [1, 2], keepdims=True), sizes(x))
    return [resize_like(layers.conv(tf.concat([*dilated, overall], -1), 8), image)]


@architecture(also_int8=True)
def pixel_shuffle(layers, x):
    x = layers.conv(x, 16, 3)
    batch, height, width, _ = sizes(x)
    x = tf.transpose(tf.reshape(x, [batch, height, width, 2, 2, 4]), [0, 1, 3, 2, 4, 5])
    return [tf.nn.depth_to_space(layers.conv(tf.reshape(x, [batch, height * 2, width * 2, 4]), 12), 2)]


@architecture(others=ROUND_IMAGES)
def pixel_unshuffle(layers, x):
    batch, height, width, _ = sizes(x)
    x = tf.transpose(tf.reshape(x, [batch, height // 4, 4, width // 4, 4, 3]), [0, 1, 3, 2, 4, 5])
    return [layers.conv(tf.reshape(x, [batch, height // 4, width // 4, 48]), 4)]


@architecture(also_int8=True)
def channel_shuffle(layers, x):
    x = layers.conv(x, 16, 3)
    batch, height, width, _ = sizes(x)
    x = tf.transpose(tf.reshape(x, [batch, height * width, 4, 4]), [0, 1, 3, 2])
    left, right = tf.split(tf.reshape(x, [batch, height, width, 16]), 2, -1)
    return [tf.concat([layers.conv(left, 8, 3), right], -1)]


@architecture((1, 3, 16, 16), [(1, 3, 32, 48), (2, 3, 21, 13)])
def channels_first(layers, x):
    x = tf.transpose(layers.conv(tf.transpose(x, [0, 2, 3, 1]), 16, 3), [0, 3, 1, 2])
    batch, _, height, width = sizes(x)
    x = tf.transpose(tf.reshape(x, [batch, 4, 4, height, width]), [0, 2, 1, 3, 4])
    return [tf.reshape(tf.nn.softmax(tf.reshape(x, [batch, 16, -1])), [batch, 16, height, width])]


@architecture(also_int8=True)
def transposed_decoder(layers, x):
    skips = [layers.conv(x, 16, 3)]
    for channels in (8, 4):
        skips.append(layers.conv(skips[-1], channels, 3, 2, tf.nn.relu))
    x = skips.pop()
    for skip in reversed(skips):
        x = tf.concat([tf.nn.relu(transposed_conv(layers, x, 8, 3, sizes(skip)[1:3])), skip], -1)
    return [layers.conv(x, 2)]


@architecture()
def autoencoder(layers, x):
    x = layers.conv(layers.conv(x, 8, 3, 2), 4, 3, 2)
    for size in (3, 4):
        x = transposed_conv(layers, x, 8, size, [2 * side for side in sizes(x)[1:3]])
    return [x]


@architecture()
def generator(layers, x):
    x = transposed_conv(layers, x, 16, 4, [2 * side + 2 for side in sizes(x)[1:3]], "VALID")[:, 1:-1, 1:-1]
    return [tf.image.resize(layers.conv(x, 3), [3 * side for side in sizes(x)[1:3]], "nearest")]


@architecture(others=ROUND_IMAGES)
def upsampling_by_repeats(layers, x):
    coarse = layers.conv(x, 8, 3, 2)
    return [tf.repeat(tf.repeat(coarse, 2, 1), 2, 2) + layers.conv(x, 8)]


@architecture(also_int8=True)
def detection_heads(layers, x):
    heads = []
    for _ in range(4):
        x = layers.conv(x, 8, 3, 2, tf.nn.relu)
        heads.append(tf.reshape(layers.conv(x, 8), [sizes(x)[0], sizes(x)[1] * sizes(x)[2] * 2, 4]))
    return [tf.concat(heads, 1)]


@architecture()
def channels_first_heads(layers, x):
    heads = []
    for _ in range(2):
        x = layers.conv(x, 16, 3, 2)
        heads.append(tf.reshape(tf.transpose(x, [0, 3, 1, 2]), [sizes(x)[0], 16, -1]))
    boxes, scores = tf.split(tf.concat(heads, 2), [12, 4], 1)
    boxes = tf.nn.softmax(tf.reshape(boxes, [sizes(x)[0], 4, 3, -1]), 2)
    return [tf.concat([tf.reduce_max(boxes, 2), tf.sigmoid(scores)], 1)]


@architecture()
def attention_over_pixels(layers, x):
    x = layers.conv(x, 64, 3, 2)
    batch, height, width, _ = sizes(x)
    return [tf.reshape(attend(layers, tf.reshape(x, [batch, height * width, 64]), 8), sizes(x))]


@architecture()
def attention_over_channels(layers, x):
    x = layers.conv(x, 16, 3, 4)
    pixels = tf.reshape(x, [sizes(x)[0], -1, 16])
    weights = tf.nn.softmax(tf.matmul(pixels, pixels, transpose_a=True))
    return [x + tf.reshape(tf.matmul(pixels, weights), sizes(x))]


@architecture()
def axial_attention(layers, x):
    x = layers.conv(x, 16, 3)
    for _ in range(2):
        batch, height, width, _ = sizes(x)
        rows = attend(layers, tf.reshape(x, [batch * height, width, 16]))
        x = tf.transpose(tf.reshape(rows, [batch, height, width, 16]), [0, 2, 1, 3])
    return [x]


@architecture((1, 14, 14, 3), ANY_IMAGES)
def attention_in_windows(layers, image):
    batch, height, width, _ = sizes(image)
    x = tf.pad(layers.conv(image, 16), [[0, 0], [0, -height % 4], [0, -width % 4], [0, 0]])
    rows, columns = (side // 4 for side in sizes(x)[1:3])
    x = tf.transpose(tf.reshape(x, [batch, rows, 4, columns, 4, 16]), [0, 1, 3, 2, 4, 5])
    x = attend(layers, tf.reshape(x, [-1, 16, 16]), bias=layers.weights(2, 16, 16, scale=1))
    x = tf.transpose(tf.reshape(x, [batch, rows, columns, 4, 4, 16]), [0, 1, 3, 2, 4, 5])
    return [tf.reshape(x, [batch, rows * 4, columns * 4, 16])[:, :height, :width]]


@architecture(others=ROUND_IMAGES)
def attention_over_a_grid(layers, x):
    batch, height, width, _ = sizes(x)
    x = tf.reshape(layers.conv(x, 16), [batch, 4, height // 4, 4, width // 4, 16])
    x = tf.reshape(tf.transpose(x, [0, 2, 4, 1, 3, 5]), [-1, 16, 16])
    x = attend(layers, x, bias=layers.weights(2, 16, 16, scale=1))
    x = tf.transpose(tf.reshape(x, [batch, height // 4, width // 4, 4, 4, 16]), [0, 3, 1, 4, 2, 5])
    return [tf.reshape(x, [batch, height, width, 16])]


@architecture()
def patches_with_a_class_token(layers, x):
    x = layers.conv(x, 16, 4, 4)
    token = tf.tile(layers.weights(1, 1, 16, scale=1), [sizes(x)[0], 1, 1])
    tokens = attend(layers, tf.concat([token, tf.reshape(x, [sizes(x)[0], -1, 16])], 1))
    return [layers.dense(tokens[:, 0], 3), tf.reshape(tokens[:, 1:], sizes(x))]


@architecture()
def coordinate_attention(layers, x):
    x = layers.conv(x, 16)
    rows, columns = tf.reduce_mean(x, 2, keepdims=True), tf.reduce_mean(x, 1, keepdims=True)
    both = layers.conv(tf.concat([rows, tf.transpose(columns, [0, 2, 1, 3])], 1), 16)
    rows, columns = tf.split(tf.sigmoid(both), sizes(x)[1:3], 1)
    return [x * rows * tf.transpose(columns, [0, 2, 1, 3])]


@architecture()
def coordinate_channels(layers, x):
    batch, height, width, _ = sizes(x)
    grid = tf.meshgrid(tf.linspace(-1.0, 1.0, height), tf.cast(tf.range(width), "float32"), indexing="ij")
    return [layers.conv(tf.concat([x, tf.tile(tf.stack(grid, -1)[None], [batch, 1, 1, 1])], -1), 4)]


@architecture()
def group_norm(layers, x):
    x = layers.conv(x, 16, 3)
    groups = tf.reshape(x, [*sizes(x)[:3], 4, 4])
    mean, variance = tf.nn.moments(groups, [1, 2, 4], keepdims=True)
    return [tf.reshape((groups - mean) * tf.math.rsqrt(variance + 1e-5), sizes(x))]


@architecture()
def gram_matrix(layers, x):
    x = layers.conv(x, 16, 3)
    count = tf.cast(sizes(x)[1] * sizes(x)[2], "float32")
    return [tf.einsum("bhwc,bhwd->bcd", x, x) / count, tf.reduce_sum(tf.square(x), [1, 2]) / count]


@architecture()
def heatmap_peaks(layers, x):
    x = layers.conv(x, 16, 3)
    peaks = tf.argmax(tf.reshape(x, [sizes(x)[0], -1, 16]), 1, "int32")
    return [tf.stack([peaks // sizes(x)[2], peaks % sizes(x)[2]], -1)]


@architecture(others=ROUND_IMAGES)
def focus(layers, x):
    return [layers.conv(tf.concat([x[:, i::2, j::2] for i in (0, 1) for j in (0, 1)], -1), 8, 3)]


@architecture((1, 20, 20, 3), [(1, 28, 36, 3), (2, 23, 21, 3)])
def cropped_skips(layers, x):
    skip = layers.conv(x, 8, 3)
    x = tf.nn.conv2d(tf.nn.max_pool2d(skip, 2, 2, "VALID"), layers.weights(3, 3, 8, 8, scale=0.1), 1, "VALID")
    x = tf.image.resize(x, [2 * side for side in sizes(x)[1:3]], "nearest")
    top, left = ((sizes(skip)[axis] - sizes(x)[axis]) // 2 for axis in (1, 2))
    return [tf.concat([tf.slice(skip, [0, top, left, 0], sizes(x)), x], -1)]


@architecture((1, 30, 30, 3), ANY_IMAGES)
def padded_to_a_multiple(layers, image):
    _, height, width, _ = sizes(image)
    x = tf.pad(image, [[0, 0], [0, -height % 4], [0, -width % 4], [0, 0]])
    skip = layers.conv(tf.reshape(x, [*sizes(x)[:3], 3]), 8, 3)
    x = tf.nn.depth_to_space(layers.conv(tf.nn.space_to_depth(skip, 4), 128), 4)
    return [(x + skip)[:, :height, :width]]


@architecture(TOKENS, FEWER_TOKENS)
def attention_over_tokens(layers, x):
    x = layers.layer_norm(attend(layers, x + layers.weights(16, 16, scale=1)[: sizes(x)[1]]))
    return [x, tf.reduce_mean(x, 1)]


@architecture((4, 4, 16), ANY_TOKENS)
def attention_in_a_batch_of_four(layers, x):
    return [attend(layers, x, heads=4)]


@architecture(TOKENS, ANY_TOKENS)
def causal_attention(layers, x):
    length = sizes(x)[1]
    distances = tf.range(length)[None] - tf.range(length)[:, None]
    x = attend(layers, x, bias=tf.where(distances > 0, -1e9, 0.0))
    x = attend(layers, x, bias=tf.cast(distances, "float32") * tf.constant([[[0.25]], [[0.5]]]))
    return [x[:, -1]]


@architecture((1, 16), [(1, 5), (3, 16)], dtype="int32")
def masked_pooling(layers, tokens):
    x = tf.gather(layers.weights(VOCABULARY, 16, scale=1), tokens)
    kept = tf.cast(tokens > 2, "float32")
    x = attend(layers, x, bias=(tf.expand_dims(tf.expand_dims(kept, 1), 1) - 1) * 1e4)
    return [tf.reduce_sum(x * tf.expand_dims(kept, 2), 1) / (tf.reduce_sum(kept, 1, keepdims=True) + 1)]


@architecture(TOKENS, ANY_TOKENS)
def causal_convolutions(layers, x):
    for dilation in (1, 2, 4):
        padded = tf.pad(x, [[0, 0], [2 * dilation, 0], [0, 0]])
        x = x + tf.tanh(
            tf.nn.conv1d(padded, layers.weights(3, 16, 16, scale=0.1), 1, "VALID", "NWC", dilation)
        )
    return [x - tf.concat([tf.zeros_like(x[:, :1]), x[:, :-1]], 1)]


@architecture((1, 256), [(1, 400), (2, 96)])
def spectrogram(layers, x):
    return [layers.dense(tf.abs(tf.signal.rfft(tf.signal.frame(x, 32, 16))), 16)]
