"""Each network is built at one size and unpinned, and has to equal itself built at other sizes."""

import numpy as np
import pytest

import tflower
from oracle import assert_same, operator_tolerance, random_array
from tflower._frontend import tflite_objects
from tools.graph_builder import GraphBuilder, get_tensor_type, get_window_options
from tools.litert_runner import LiteRT

IMAGES = [(1, 8, 8, 8), (1, 13, 6, 8), (1, 3, 20, 8)]
TOKENS = [(1, 8, 8), (1, 5, 8), (1, 19, 8)]
INT8 = {"dtype": "int8", "quantization": (0.05, -3)}


def build(network, shape, from_pytorch=False, **details):
    g = GraphBuilder()
    if from_pytorch:
        g.model.metadata = [tflite_objects.schema.MetadataT("keep_stablehlo_constant", 0)]
    result = network(g, g.input(shape, **details), *shape)
    return g.build(*(result if isinstance(result, list) else [result]))


def get_free(shapes):
    return [size[0] if len(set(size)) == 1 else None for size in zip(*shapes, strict=True)]


def check(network, shapes, rejects=(), reference=None, **details):
    """Items of a batch are compared with single runs. Returns the report."""
    unpinned = tflower.unpin(build(network, shapes[0], **details), get_free([*shapes, *rejects]))
    model, rng = tflower.compile(unpinned.tflite), np.random.default_rng(0)
    for shape in shapes:
        x = random_array(rng, shape, model.inputs[0].dtype)
        items = np.split(x, len(x)) if shapes[0][0] == 1 else [x]
        litert = LiteRT(build(reference or network, items[0].shape, **details))
        expected = [np.concatenate(parts) for parts in zip(*map(litert, items), strict=True)]
        for run in (model, LiteRT(unpinned.tflite)):
            assert_same(run(x), expected, operator_tolerance, shape)
    for shape in rejects:
        x = np.zeros(shape, model.inputs[0].dtype)
        with pytest.raises(tflower.InputError, match=r"operator \d+"):
            model(x)
        with pytest.raises(RuntimeError):
            LiteRT(unpinned.tflite)(x)
    return unpinned.report


def refuse(network, shape, free, reason, **details):
    with pytest.raises(tflower.CompileError, match=rf"cannot unpin the model: .*{reason}"):
        tflower.unpin(build(network, shape, **details), free)


@pytest.mark.parametrize("dtype", ["float32", "int8", "uint8", "int16"])
def test_pools_over_the_whole_image(dtype):
    def network(g, x, _, h, w, __):
        return [
            g.pool("AVERAGE_POOL_2D", x, (h, w), padding="VALID"),
            g.pool("MAX_POOL_2D", x, (h, w), stride=(h, w)),
            g.pool("AVERAGE_POOL_2D", x, (1, w), padding="VALID", activation="RELU"),
        ]

    quantization = None if dtype == "float32" else (0.05, 0 if dtype == "int16" else 3)
    check(network, [*IMAGES, (2, 2, 2, 8)], dtype=dtype, quantization=quantization)


def test_the_last_of_several_pools_keeps_its_window():
    def network(g, x, *_):
        for _ in range(3):
            x = g.pool("AVERAGE_POOL_2D", x, 2, stride=2)
        return x

    assert check(network, IMAGES).changes[0].is_guess


def test_a_pyramid_keeps_its_windows():
    def network(g, x, _, h, w, __):
        levels = [
            g.op("MEAN", x, [1, 2], keep_dims=True),
            *(g.pool("AVERAGE_POOL_2D", x, k, stride=k) for k in (4, 8)),
        ]
        return g.op("CONCATENATION", x, *(g.op("RESIZE_BILINEAR", each, [h, w]) for each in levels), axis=3)

    check(network, [(1, 16, 16, 2), (1, 37, 20, 2)])


def test_an_output_keeps_the_size_of_the_input():
    def network(g, x, _, h, w, __):
        return g.op("RESIZE_BILINEAR", g.conv(x, 2, 3, stride=2), [h, w])

    assert check(network, IMAGES).changes[0].is_guess


def test_a_resize_before_the_first_layer_may_stay_fixed():
    def network(g, x, *_):
        flat = g.op("RESHAPE", g.conv(g.op("RESIZE_BILINEAR", x, [4, 4]), 2), [1, 32])
        return g.op("FULLY_CONNECTED", flat, g.weights(3, 32), None)

    check(network, IMAGES)


def test_resizes_that_meet_follow_the_finest():
    def network(g, x, _, h, w, __):
        levels = [g.conv(x, 2, stride=stride) for stride in (8, 4, 2)]
        size = [(h + 1) // 2, (w + 1) // 2]
        return g.op("CONCATENATION", *(g.op("RESIZE_BILINEAR", each, size) for each in levels), axis=3)

    check(network, [(1, 16, 16, 2), (1, 37, 21, 2)])


def test_a_dilated_convolution_in_three_layers():
    def network(g, x, _, h, w, __):
        extra = [-(h + 6) % 3, -(w + 6) % 3]
        blocks = g.op("SPACE_TO_BATCH_ND", x, [3, 3], [[3, 3 + each] for each in extra])
        return g.op(
            "BATCH_TO_SPACE_ND", g.conv(blocks, 2, 3, padding="VALID"), [3, 3], [[0, each] for each in extra]
        )

    check(network, [*IMAGES, (2, 9, 7, 8)])


def test_pytorch_pads_by_fixed_amounts():
    def exported(g, x, *_):
        return g.pool("MAX_POOL_2D", g.conv(x, 2, 3, stride=2), 3, stride=2)

    def meant(g, x, *_):
        border = [[0, 0], [1, 1], [1, 1], [0, 0]]
        x = g.conv(g.op("PAD", x, border), 2, 3, stride=2, padding="VALID")
        return g.pool("MAX_POOL_2D", g.op("PADV2", x, border, -np.inf), 3, stride=2, padding="VALID")

    check(exported, [(1, 9, 9, 3), (1, 16, 14, 3)], reference=meant, from_pytorch=True)


def test_slices_count_from_the_nearer_end():
    def network(g, x, _, n, __):
        return [
            g.op("SLICE", x, [0, 1, 0], [1, n - 2, 8]),
            g.op("STRIDED_SLICE", x, [0, n - 1], [1, n], [1, 1], shrink_axis_mask=2),
            g.op(
                "STRIDED_SLICE",
                x,
                [0, 0, 1],
                [0, 0, n],
                [1, 1, 1],
                ellipsis_mask=0,
                new_axis_mask=2,
                end_mask=1,
            ),
            g.op("GATHER", x, n - 2, axis=1),
            g.op("STRIDED_SLICE", x, [0, 0], [1, 3], [1, 1]),
        ]

    check(network, [*TOKENS, (3, 4, 8)], rejects=[(1, 2, 8)])


@pytest.mark.parametrize(
    "ramp",
    [
        lambda n: np.arange(n) * 3 + 2,
        lambda n: np.arange(n)[::-1],
        lambda n: np.arange(n) / n,
        lambda n: np.linspace(-1, 1, n),
        lambda n: np.linspace(0, 10, n),
        lambda n: (np.arange(n) + 0.5) / n * 2 - 1,
        lambda n: np.full(n, 2.5),
    ],
)
def test_ramps(ramp):
    check(lambda g, x, _, n, __: g.op("ADD", x, g.constant(ramp(n)[:, None], "float32")), TOKENS)


@pytest.mark.parametrize("details", [{}, INT8])
@pytest.mark.parametrize("mask", [np.tri, lambda n: np.tri(n, k=2) - np.tri(n, k=-3)])
def test_masks(mask, details):
    def network(g, x, _, n, __):
        scores = g.op("BATCH_MATMUL", x, x, adj_y=True)
        return g.op("ADD", scores, g.constant(mask(n) * 90 - 100, x.dtype, quantization=x.quantization))

    check(network, TOKENS, **details)


def test_a_mask_that_the_exporter_left_unfolded():
    def network(g, x, _, n, __):
        distances = g.op("ABS", g.constant(np.subtract.outer(range(n), range(n)), "float32"))
        bias = g.op("SELECT_V2", g.constant(np.tri(n, dtype=bool)), 0.0, -9.0, dtype="float32")
        return g.op("ADD", g.op("ADD", g.op("BATCH_MATMUL", x, x, adj_y=True), bias), g.op("NEG", distances))

    check(network, TOKENS)


@pytest.mark.parametrize("kind", ["float32", "float16", "int8"])
def test_a_table_of_positions_is_a_limit(kind):
    def network(g, x, _, n, __):
        table = (g.rng.standard_normal((8, 8)) * 20)[:n].astype(kind)
        constant = g.constant(table, quantization=x.quantization)
        return g.op(
            "ADD", x, g.op("DEQUANTIZE", constant, dtype="float32") if kind == "float16" else constant
        )

    report = check(network, [*TOKENS[:2], (2, 1, 8)], rejects=[(1, 9, 8)], **INT8 if kind == "int8" else {})
    assert report.limits == {"n": "any size", "a": "at most 8"}


def test_sums_are_divided_by_the_new_count():
    def network(g, x, _, n, __):
        total, gram = g.op("SUM", x, [1]), g.op("BATCH_MATMUL", x, x, adj_x=True)
        scaled = [g.op("MUL", total, 1 / (n - 1)), g.op("DIV", gram, 8.0 * n), g.op("MUL", gram, n**-0.5)]
        return [*scaled, g.op("MUL", x, 1 / 8)]

    check(network, TOKENS)


def test_scalars_around_sums_and_means():
    def network(g, x, _, n, __):
        attended = g.op("BATCH_MATMUL", g.op("SOFTMAX", g.op("BATCH_MATMUL", x, x, adj_y=True), beta=1.0), x)
        return [
            g.op("SUM", g.op("MUL", x, 1 / n), [1]),
            g.op("SUM", g.op("MUL", x, 1 / 8), [2]),
            g.op("MUL", g.op("MEAN", x, [1]), n / (n - 1)),
            g.op("MUL", attended, 1 / 8),
        ]

    check(network, TOKENS)


def test_an_index_is_split_by_the_new_width():
    def network(g, x, _, h, w, c):
        options = {"dtype": "int32", "output_type": get_tensor_type("int32")}
        index = g.op("ARG_MAX", g.op("RESHAPE", x, [1, h * w, c]), 1, **options)
        row = g.op("FLOOR_DIV", index, w)
        column = g.op("SUB", index, g.op("MUL", row, w))
        return [
            g.op("DIV", g.op("CAST", each, dtype="float32"), float(n)) for each, n in ((row, h), (column, w))
        ]

    check(network, IMAGES)


def test_a_broadcast_follows_what_it_meets():
    def network(g, x, _, h, w, c):
        mean = g.op("MEAN", x, [1, 2], keep_dims=True)
        parts = [g.op("TILE", mean, [1, h, w, 1]), g.op("BROADCAST_TO", mean, [1, h, w, c])]
        return g.op("CONCATENATION", x, *parts, g.op("FILL", [1, h, w, 8], 1.5), axis=3)

    check(network, [*IMAGES, (2, 3, 4, 8)])


def test_a_feature_map_of_one_pixel():
    def network(g, x, _, h, w, __):
        coarse, count = g.conv(x, 8, stride=8), -(-h // 8) * -(-w // 8)
        heads = [g.op("RESHAPE", x, [1, h * w * 2, 1, 4]), g.op("RESHAPE", coarse, [1, count * 2, 1, 4])]
        return g.op("CONCATENATION", *heads, axis=1)

    check(network, [*IMAGES, (2, 17, 9, 8)])


def test_a_batch_whose_axis_was_dropped():
    def network(g, x, _, n, c):
        rows = g.op("RESHAPE", x, [n, c])
        mean = g.op("RESHAPE", g.op("MEAN", x, [0, 2]), [n, 1])
        gram = g.op("FULLY_CONNECTED", g.op("SUB", rows, mean), rows, None)
        best = g.op("ARG_MAX", gram, 0, dtype="int32", output_type=get_tensor_type("int32"))
        picked = [g.op("GATHER", rows, best, axis=0), g.op("GATHER_ND", rows, g.op("RESHAPE", best, [n, 1]))]
        return g.op("RESHAPE", g.op("ADD", *picked), [1, n, c])

    check(network, [*TOKENS, (3, 8, 8), (2, 5, 8)], from_pytorch=True)


def test_a_composite_operator():
    def network(g, x, _, n, c):
        inner = GraphBuilder(parent=g)
        inner.returns(inner.op("RESHAPE", inner.input([1, n, c]), [1, n * 2, c // 2]))
        options = {"name": "halves", "decomposition_subgraph_index": inner.index, "composite_attributes": [0]}
        once = g.op("STABLEHLO_COMPOSITE", x, **options)
        return g.op("ADD", once, g.op("STABLEHLO_COMPOSITE", g.op("TANH", x), **options))

    check(network, [*TOKENS, (2, 3, 8)])


def test_a_transposed_convolution_takes_the_size_of_its_skip():
    def network(g, x, _, h, w, c):
        options = {key: value for key, value in get_window_options(2).items() if "dilation" not in key}
        coarse = g.conv(x, 4, 3, stride=2)
        return g.op("ADD", x, g.op("TRANSPOSE_CONV", [1, h, w, c], g.weights(c, 3, 3, 4), coarse, **options))

    assert not any(change.is_guess for change in check(network, [*IMAGES, (2, 5, 5, 8)]).changes)


FREE_IMAGE, FREE_TOKENS = [1, None, None, 8], [1, None, 8]


@pytest.mark.parametrize("side", [8, 1])
@pytest.mark.parametrize("flat", [None, 1, -1])
def test_a_dense_layer_after_a_flatten_is_refused(side, flat):
    def network(g, x, _, h, w, c):
        x = g.op("RESHAPE", x, [flat, h * w * c]) if flat else x
        return g.op("FULLY_CONNECTED", x, g.weights(3, h * w * c), None)

    refuse(network, (1, side, side, 8), FREE_IMAGE, r"FULLY_CONNECTED.*weights are made for \d+ elements")


def test_anchors_are_refused():
    def network(g, x, _, h, w, c):
        return g.op("ADD", g.op("RESHAPE", x, [1, h * w, c]), g.weights(h * w, c))

    refuse(network, IMAGES[0], FREE_IMAGE, "operator 1 .*flattened table.*--outputs 't1'")
    refuse(network, IMAGES[0], [1, None, 8, 8], "flattened table")
    refuse(lambda g, x, *_: g.op("ADD", x, g.weights(8, 8, 8)), IMAGES[0], FREE_IMAGE, "neither uniform")
    refuse(
        lambda g, x, *_: [x, g.op("ABS", g.weights(8, 4))], IMAGES[0], FREE_IMAGE, "output .* is a constant"
    )


@pytest.mark.parametrize(
    ("table", "reason"),
    [
        (np.hanning(8), "neither uniform"),
        (np.arange(8) < 7, "neither uniform"),
        (np.arange(8) - 3.5, "coordinates"),
    ],
)
def test_a_constant_that_is_tied_to_both_ends_is_refused(table, reason):
    refuse(
        lambda g, x, *_: g.op("MUL", x, g.constant(table[:, None], "float32")), TOKENS[0], FREE_TOKENS, reason
    )


def test_an_unrolled_loop_is_refused():
    def by_slices(g, x, _, n, c):
        return g.op("ADD_N", *(g.op("SLICE", x, [0, step, 0], [1, 1, c]) for step in range(n)))

    def by_a_split(g, x, _, n, __):
        return g.op("ADD_N", *g.ops("SPLIT", [1, x], [x] * n, num_splits=n))

    refuse(by_slices, TOKENS[0], FREE_TOKENS, "one of 8 steps")
    refuse(by_a_split, TOKENS[0], FREE_TOKENS, "one of 8 steps")
    refuse(lambda g, x, *_: g.ops("UNPACK", [x], [x] * 8, num=8, axis=1), TOKENS[0], FREE_TOKENS, "stay 8")


def test_constant_indices_are_refused():
    refuse(
        lambda g, x, *_: g.op("GATHER", x, [0, 3, 5, 7], axis=1),
        TOKENS[0],
        FREE_TOKENS,
        "indices are made for 8",
    )


def test_a_layer_that_may_mix_a_batch_is_refused():
    def network(g, x, *_):
        return g.op("SUB", x, g.op("MEAN", x, [0, 1, 2], keep_dims=True))

    refuse(network, IMAGES[0], [None, 8, 8, 8], "MEAN.*mix the items")


def test_a_reshape_that_may_only_reorder_is_refused():
    refuse(lambda g, x, *_: g.op("RESHAPE", x, [1, 4, 16]), (1, 16, 4), [1, None, 4], "or only reorder them")


def test_a_scalar_that_may_be_the_size_is_refused():
    def normalized(g, x, _, h, w, __):
        grid = g.constant(np.moveaxis(np.indices((h, w)), 0, -1), "float32")
        return g.op("DIV", g.op("ADD", x, grid), g.constant([h, w], "float32"))

    refuse(normalized, (1, 8, 8, 2), [1, None, None, 2], "scales a position by 8")
    refuse(lambda g, x, *_: g.op("MUL", x, 48.0), (1, 48, 8), FREE_TOKENS, "48 may stand for a")
    assert check(lambda g, x, *_: g.op("MUL", x, 16.0), [(1, 16, 8), (1, 5, 8)]).changes[0].is_guess
